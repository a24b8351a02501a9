//! One page of jobs.

use scheduled_runtime::store::{Listed, Listing, Order, Result};

use super::Fields;
use crate::database::Wire;
use crate::statement::{Statement, Tables};

impl Tables {
    pub(crate) async fn list(&self, wire: &mut dyn Wire, listing: &Listing) -> Result<(Vec<Listed>, u64)> {
        let order = match listing.order {
            Order::Name => "name".to_owned(),
            Order::FailingFirst => "failing DESC, name".to_owned(),
            Order::NextRun => format!("coalesce(next_run_at, {}), name", i64::MAX),
        };
        let select = self.matching("id, name, failing, next_run_at", listing).sql(" ORDER BY ").sql(&order);
        let jobs =
            wire.all(select.sql(" LIMIT ").count(listing.limit).sql(" OFFSET ").count(listing.offset), |record| {
                let mut row = Fields::of(record);
                Ok(Listed {
                    id: row.int()?,
                    name: row.text()?,
                    is_failing: row.int()? != 0,
                    next_run_at: row.maybe_int()?,
                })
            });
        let jobs = jobs.await?;
        let is_last_page = jobs.len() < listing.limit && (listing.offset == 0 || !jobs.is_empty());
        if is_last_page {
            let total = listing.offset + jobs.len();
            return Ok((jobs, total.try_into()?));
        }
        let total = wire.ints(self.matching("count(*)", listing)).await?.pop().unwrap_or_default();
        Ok((jobs, total.try_into()?))
    }

    fn matching<'a>(&'a self, columns: &str, listing: &'a Listing) -> Statement<'a> {
        let mut select = self.statement("SELECT ").sql(columns).sql(" FROM {prefix}jobs WHERE TRUE");
        // The best plan depends on the values.
        select.recurs = false;
        if let Some(search) = &listing.search {
            let position = self.pick(" AND instr(", " AND strpos(", " AND instr(");
            select = select.sql(position).sql("coalesce(folded_name, name), ").text(search).sql(") > 0");
        }
        if let Some(group) = &listing.group {
            select = select.sql(" AND job_group = ").text(group);
        }
        if let Some((pool, default)) = &listing.pool {
            select = select.sql(" AND coalesce(pool, ").text(default).sql(") = ").text(pool);
        }
        if let Some(status) = listing.status {
            select = select.sql(" AND status = ").text(status);
        }
        match listing.failing {
            Some(true) => select.sql(" AND failing"),
            Some(false) => select.sql(" AND NOT failing"),
            None => select,
        }
    }
}
