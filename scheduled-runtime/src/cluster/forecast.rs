//! Stored jobs in a forecast.

use std::sync::Arc;

use scheduled_core::rules::{Env, State};

use super::plan::Plans;
use super::store::{ForecastGroup, Selection};
use super::time::{micros, moment};
use super::{Node, store_failed};
use crate::{Forecast, Reply};

/// A database may need a parameter for each id, and limits their number.
const IDS_PER_READ: usize = 10_000;

impl Node {
    /// Adds the stored jobs to the forecast of those in memory.
    pub(crate) fn forecast(&self, mut forecast: Forecast) -> Reply<Forecast> {
        self.reply(|node| async move {
            let forecast_groups = node.read_in_turn(node.store.forecast_groups(micros(forecast.end()))).await?;
            let id = |cohort: &ForecastGroup| if let ForecastGroup::Alone(id) = cohort { Some(*id) } else { None };
            let mut rows = Vec::new();
            for ids in forecast_groups.iter().filter_map(id).collect::<Vec<_>>().chunks(IDS_PER_READ) {
                rows.extend(node.read_in_turn(node.store.read(Selection::Ids(ids))).await?);
            }
            // Off the threads that claim jobs.
            let counted = tokio::task::spawn_blocking(move || {
                for job in node.load_all(rows).into_iter().filter(|job| !job.is_broken()) {
                    forecast.add(&job.memory.rules, job.env(&node), 1, &[job.row.name.as_str().into()]);
                }
                node.add_alike(forecast_groups, &mut forecast);
                forecast
            });
            counted.await.map_err(|error| store_failed(error.into()))
        })
    }

    fn add_alike(&self, forecast_groups: Vec<ForecastGroup>, forecast: &mut Forecast) {
        let (config, now, mut plans) = (&self.scheduler.0.config, moment(self.now()), Plans::default());
        for cohort in forecast_groups {
            let ForecastGroup::Alike { like, count, names } = cohort else { continue };
            let (Ok(plan), Some(next)) = (plans.read(&like, None, &config.zone), like.progress.next_run_at) else {
                continue;
            };
            let env =
                Env { spec: &plan.spec, now, zone: &plan.zone, misfire_threshold: config.misfire_threshold, seed: 0 };
            let names: Vec<Arc<str>> = names.into_iter().map(Into::into).collect();
            forecast.add(&State::next_at(moment(next)), env, count, &names);
        }
    }
}
