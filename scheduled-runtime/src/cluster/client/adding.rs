//! Adding task jobs.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use scheduled_core::rules::{Addition, Conflict, Env, Event, Existing, State, superseded_name};
use scheduled_core::spec::Spec;

use super::Client;
use crate::cluster::db::{Abort, Db, NoAnswer, Written, insert, write_back};
use crate::cluster::record::{StoredJob, check_storable, new_key};
use crate::cluster::stored_spec::define;
use crate::cluster::time::moment;
use crate::job::{Checked, TaskCall, annotated_name, name_taken, never_runs};
use crate::store::{JobRow, Session, store_failed};
use crate::{Error, IfExists};

/// A job that has passed every check that needs no database.
pub(crate) struct NewJob {
    pub(crate) name: Arc<str>,
    row: JobRow,
    /// Chosen ahead, so that a second try can tell that the first has committed after all.
    key: u64,
    spec: Spec,
    if_exists: IfExists,
    unique_for: Option<Duration>,
}

/// The key of the job that has the name afterwards, and whether that is the new one.
pub(crate) type Added = (u64, bool);

impl Client {
    pub(crate) fn prepare(&self, job: Checked) -> Result<NewJob, Error> {
        let (catalog, label) = (&self.db.catalog, job.code.label());
        let TaskCall { name: task, payload } = label.task.as_ref().expect("only task jobs are stored");
        if self.is_closed.load(Ordering::Acquire) {
            return Err(Error::shut_down());
        }
        if label.on_error.is_some() {
            let why = "`on_error` is code, so it cannot be stored; use the builder's `error_handler`, or `Scope::Node`";
            return Err(Error::invalid(why));
        }
        catalog.config.find_pool(job.spec.options().pool.as_deref())?;
        check_storable(job.spec.triggers())?;
        crate::cluster::check_zone(&job.spec, &catalog.config)?;
        let (now, zone) = (moment(self.db.now()), &catalog.config.zone);
        if !State::would_run(&Env { spec: &job.spec, now, zone, misfire_threshold: Duration::MAX, seed: 0 }) {
            return Err(never_runs());
        }
        let key = new_key();
        let name = label.name.clone().unwrap_or_else(|| superseded_name(task, key).into());
        let definition = define(&job.spec, catalog.tasks.task(task));
        let row =
            JobRow { name: name.to_string(), definition, payload: Some(payload.to_string()), ..JobRow::default() };
        Ok(NewJob { name, row, key, spec: job.spec, if_exists: job.if_exists, unique_for: job.unique_for })
    }

    /// Nearly always the name is free, and one statement does it.
    pub(crate) async fn add(&self, new: NewJob) -> Result<Added, Error> {
        let (db, permit) = (&self.db, self.while_in_reach(self.writing.acquire()).await?);
        let mut job = new.job(db, false);
        let (row, notify) = (job.new_row(), db.is_urgent(&job));
        match db.when_free(|| db.store.insert(&row, notify)).await {
            Ok(true) => {
                self.effects.apply(&mut [job]);
                return Ok((new.key, true));
            }
            Err(error) if error.is::<NoAnswer>() || db.is_busy(&error) => return Err(store_failed(error)),
            Ok(false) | Err(_) => drop(permit),
        }
        self.write(1, [new], |db, session, new| Box::pin(store_jobs(db, session, new))).await
    }

    pub(crate) async fn add_all(&self, jobs: Vec<NewJob>) -> Result<(), Error> {
        self.write(jobs.len(), jobs, |db, session, jobs| Box::pin(store_jobs(db, session, jobs))).await.map(drop)
    }

    /// Nothing is announced, since the program may yet roll back.
    pub(crate) async fn add_through(&self, session: &mut dyn Session, new: NewJob) -> Result<Added, Error> {
        let (added, jobs) = store_jobs(&self.db, session, &[new]).await?;
        self.db.notify_if_urgent(session, &jobs).await.map(|()| added).map_err(store_failed)
    }
}

impl NewJob {
    fn addition(&self) -> Addition<'_> {
        Addition { spec: &self.spec, if_exists: self.if_exists, unique_for: self.unique_for }
    }

    fn job(&self, db: &Db, keeps_pause: bool) -> StoredJob {
        let mut row = self.row.clone();
        row.definition.paused = keeps_pause;
        let mut job = StoredJob::new(row, self.key, self.spec.options().paused, &db.catalog, db.now());
        self.addition().remembered().into_iter().for_each(|event| job.step(event));
        job
    }

    fn conflict(&self, old: &StoredJob) -> Conflict {
        let is_annotated = old.row.definition.task.is_none();
        match self.if_exists {
            // The rules cannot judge a row that cannot be read. It has not ended, and `Replace` repairs it.
            IfExists::Replace if old.problem.is_some() && !is_annotated => Conflict::Restart,
            IfExists::Keep | IfExists::KeepWaiting if old.problem.is_some() => Conflict::Keep,
            _ if old.problem.is_some() => Conflict::Refuse,
            _ => {
                let (state, declared, ended_at) = (&old.state.rules, old.declared_spec(), moment(old.ended_at()));
                let declared = declared.as_ref().unwrap_or(&old.stored.spec);
                self.addition().against(&Existing { state, declared, is_annotated, ended_at }, &old.env())
            }
        }
    }
}

/// Answers for the last job that it dealt with.
async fn store_jobs(db: &Db, session: &mut dyn Session, jobs: &[NewJob]) -> Written<Added> {
    // In the order of their names, so that two calls cannot deadlock.
    let mut by_name: BTreeMap<&str, &NewJob> = BTreeMap::new();
    for new in jobs {
        match (by_name.contains_key(&*new.name), new.if_exists) {
            (true, IfExists::Fail) => return Err(name_taken(&new.name).into()),
            (true, IfExists::Keep | IfExists::KeepWaiting) => {}
            _ => _ = by_name.insert(&new.name, new),
        }
    }
    let (mut answer, mut written) = ((0, false), Vec::with_capacity(jobs.len()));
    let mut to_insert: Vec<StoredJob> = by_name.values().map(|new| new.job(db, false)).collect();
    while !to_insert.is_empty() {
        let (inserted, existing) = insert(session, std::mem::take(&mut to_insert)).await?;
        answer = inserted.last().map_or(answer, |job| (job.state.key, true));
        let mut existing: HashMap<_, _> =
            db.load(existing).into_iter().map(|old| (old.row.name.clone(), old)).collect();
        let mut changed = Vec::new();
        for (new, mut old) in by_name.iter().filter_map(|(name, new)| Some((*new, existing.remove(*name)?))) {
            let was_added = resolve(new, &mut old, db, &mut to_insert)?;
            answer = (old.state.key, was_added);
            changed.push(old);
        }
        write_back(session, &mut changed).await?;
        written.extend(inserted.into_iter().chain(changed));
    }
    Ok((answer, written))
}

/// Does to the `old` job what the rules say. Returns whether the new one takes its place, or goes into `to_insert`.
fn resolve(new: &NewJob, old: &mut StoredJob, db: &Db, to_insert: &mut Vec<StoredJob>) -> Result<bool, Abort> {
    let is_own = old.state.key == new.key;
    let conflict = if is_own { Conflict::Keep } else { new.conflict(old) };
    match conflict {
        Conflict::Refuse if old.row.definition.task.is_none() => return Err(annotated_name(&new.name).into()),
        Conflict::Refuse => return Err(name_taken(&new.name).into()),
        Conflict::Keep => {}
        Conflict::Restart | Conflict::Redeclare => {
            old.check_format()?;
            old.replace(&new.row, new.spec.options().paused, conflict);
        }
        Conflict::Delete { keeps_pause } => {
            old.changed.is_removed = true;
            to_insert.push(new.job(db, keeps_pause));
        }
        Conflict::Rename => {
            old.rename(superseded_name(&new.name, old.state.key));
            old.step(Event::Superseded);
            to_insert.push(new.job(db, false));
        }
    }
    if conflict != Conflict::Rename && old.row.definition.task.is_some() && old.problem.is_none() {
        new.addition().remembered().into_iter().for_each(|event| old.step(event));
    }
    Ok(is_own || conflict != Conflict::Keep)
}
