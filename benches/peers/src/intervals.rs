//! One tokio task for each job.

use std::time::Duration;

use tokio::time::{Instant, interval_at, sleep, sleep_until};
use workload::{Body, Contender, HOUR, NAP, Slot};

pub struct Intervals;

impl Contender for Intervals {
    fn add_recurring(&mut self, slot: Slot, body: Body) {
        tokio::spawn(async move {
            let mut interval = interval_at(slot.due(0).into(), slot.period());
            loop {
                interval.tick().await;
                match body {
                    Body::Async => slot.record(),
                    Body::Sync => tokio::task::spawn_blocking(move || slot.record()).await.unwrap(),
                    Body::Yield => {
                        slot.record();
                        tokio::task::yield_now().await;
                    }
                    Body::Wait => {
                        slot.record();
                        sleep(NAP).await;
                    }
                }
            }
        });
    }

    fn add_once(&mut self, slot: Slot, round: usize) {
        tokio::spawn(async move {
            sleep_until(slot.due(round).into()).await;
            slot.record();
        });
    }

    fn add_cron(&mut self, slot: Slot, expression: &str, zone: &str) {
        let (schedule, zone): (cron::Schedule, chrono_tz::Tz) = (expression.parse().unwrap(), zone.parse().unwrap());
        tokio::spawn(async move {
            for next in schedule.upcoming(zone) {
                sleep((next.to_utc() - chrono::Utc::now()).to_std().unwrap_or_default()).await;
                slot.record();
            }
        });
    }

    fn add_waiting(&mut self, delay: Duration, recurs: bool) {
        if !recurs {
            return drop(tokio::spawn(sleep(delay)));
        }
        tokio::spawn(async move {
            let mut interval = interval_at(Instant::now() + delay, HOUR);
            loop {
                interval.tick().await;
            }
        });
    }
}
