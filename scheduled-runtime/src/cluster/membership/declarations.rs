//! Storing the annotated cluster jobs.
//!
//! During a deploy, nodes may declare a job differently. The declaration that the store saw last holds for as long as a
//! live node has it, so an old node's restart changes nothing, and a rollback takes effect once the new nodes are gone.

use std::sync::Arc;
use std::time::Duration;

use scheduled_core::rules::Event;
use scheduled_core::spec::Spec;

use super::members::{Abilities, Member};
use crate::cluster::Catalog;
use crate::cluster::db::{Db, Written, insert, write_back};
use crate::cluster::effects::Effects;
use crate::cluster::record::{StoredJob, new_key};
use crate::cluster::stored_spec::{define, digest};
use crate::cluster::time::{length, moment};
use crate::store::{self, Definition, FORMAT, JobRow, Selection, Session};
use crate::{Error, ErrorKind};

/// Some nodes may have a job turned off for good, while others run it. If those others are back within this time, they
/// were only restarting, and what fell due meanwhile was missed.
const LONGEST_RESTART: Duration = Duration::from_hours(1);

pub(crate) struct Declarer {
    pub(crate) db: Arc<Db>,
    pub(crate) effects: Arc<Effects>,
}

impl Declarer {
    /// Stores the jobs that are new, and the declarations that this node has the newest of.
    pub(crate) async fn declare(&self) -> Result<(), Error> {
        let count = self.db.catalog.declared.len() + self.db.catalog.turned_off.len();
        if count > 0 {
            let _hold = self.db.hold_clock();
            let ((), mut jobs) = self.db.transact(count, (), |db, session, ()| Box::pin(declare(db, session))).await?;
            self.effects.apply(&mut jobs);
            self.effects.rows_unlocked();
        }
        Ok(())
    }

    /// Whether an operator has deleted one. If the database cannot say, a later sweep asks again.
    pub(crate) async fn misses_a_job(&self) -> bool {
        let names = &self.db.catalog.declared_names;
        !names.is_empty() && self.db.read(Selection::Names(names)).await.is_ok_and(|rows| rows.len() < names.len())
    }
}

/// What this node tells the others of itself.
pub(super) async fn abilities(db: &Db) -> store::Result<String> {
    let catalog = &db.catalog;
    let digested = |(name, job): (&String, &crate::job::Checked)| {
        let Definition { schedule, options, .. } = define(&job.spec, None);
        let texts = [schedule, options.unwrap_or_default()].into_iter().chain(declared_zone(catalog, &job.spec));
        (name.clone(), digest(texts).cast_signed())
    };
    let declarations: Vec<_> = catalog.declared.iter().map(digested).collect();
    let number = || db.when_free(|| db.store.number_declarations(&declarations));
    // Nodes that start together can deadlock on their first insert.
    let numbers = match number().await {
        Err(_) => number().await?,
        Ok(numbers) => numbers,
    };
    let (pools, pool_sizes) = catalog.config.pools.iter().map(|pool| (pool.name.clone(), pool.size)).unzip();
    let jobs = catalog.declared_names.iter().cloned().zip(numbers).collect();
    let (tasks, turned_off) =
        (catalog.tasks.tasks().map(|task| task.name().to_owned()).collect(), catalog.turned_off.clone());
    Ok(serde_json::to_string(&Abilities { format: FORMAT, pools, pool_sizes, tasks, jobs, turned_off })?)
}

fn declared_zone(catalog: &Catalog, spec: &Spec) -> Option<String> {
    catalog.declared_zone.clone().filter(|_| spec.options().zone.is_none())
}

async fn declare(db: &Db, session: &mut dyn Session) -> Written<()> {
    let catalog = &db.catalog;
    let new = |(name, job): (&String, &crate::job::Checked)| {
        let row = JobRow { name: name.clone(), definition: define(&job.spec, None), ..JobRow::default() };
        let mut new = StoredJob::new(row, new_key(), job.spec.options().paused, catalog, db.now());
        new.state.declared_zone = declared_zone(catalog, &job.spec);
        new
    };
    let (inserted, mut existing) = insert(session, catalog.declared.iter().map(new).collect()).await?;
    if let Some(task) = existing.iter().find(|row| row.definition.task.is_some()) {
        let why = format!("a stored task job is named {:?}; remove it, or rename the annotated job", task.name);
        return Err(Error::new(ErrorKind::NameTaken, why).into());
    }
    if !catalog.turned_off.is_empty() {
        existing.extend(session.lock(Selection::Names(&catalog.turned_off)).await?);
    }
    // Read under the rows' locks: a newer node that joins after this will wait for them, and write last.
    let members = Member::all(session.nodes().await?);
    existing.retain(|row| !row.is_newer() && row.definition.task.is_none());
    let mut changed = db.load(existing);
    changed.retain_mut(|job| follow_off_switch(job, &members) | redeclare(job, &members, db));
    write_back(session, &mut changed).await?;
    changed.extend(inserted);
    Ok(((), changed))
}

/// Returns whether the job has changed.
fn redeclare(job: &mut StoredJob, members: &[Member], db: &Db) -> bool {
    let Some(own) = db.catalog.declared.get(&job.row.name) else { return false };
    let (Definition { schedule, options, .. }, zone) = (define(&own.spec, None), declared_zone(&db.catalog, &own.spec));
    let newest = members.iter().filter_map(|member| member.declaration_of(&job.row.name)).max();
    let is_newest =
        |member: &Member| member.row.id == db.lease.node() && member.declaration_of(&job.row.name) == newest;
    let is_same = (&schedule, &options, &zone)
        == (&job.row.definition.schedule, &job.row.definition.options, &job.state.declared_zone);
    if is_same || !members.iter().any(is_newest) {
        return false;
    }
    if zone != job.state.declared_zone {
        job.definition_mut().zone = zone.clone().or_else(|| db.catalog.zone_name());
        job.state.declared_zone = zone;
    }
    let definition = job.definition_mut();
    (definition.schedule, definition.options) = (schedule, options);
    job.follow_definition(Event::Redeclared { since: moment(job.state.stored_at) });
    true
}

/// Time during which a job was turned off on every node is not missed. Returns whether the job has changed.
fn follow_off_switch(job: &mut StoredJob, members: &[Member]) -> bool {
    let is_on = members.iter().any(|member| member.declaration_of(&job.row.name).is_some());
    if is_on == (job.state.off_since == 0) {
        return false;
    }
    let off_since = std::mem::replace(&mut job.state.off_since, if is_on { 0 } else { job.now });
    let is_still_off_elsewhere = members.iter().any(|member| member.abilities.turned_off.contains(&job.row.name));
    if is_on && (!is_still_off_elsewhere || job.now - off_since > length(LONGEST_RESTART)) {
        job.step(Event::Hold);
        job.step(Event::Release);
    }
    true
}
