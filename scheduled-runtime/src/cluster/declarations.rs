//! Storing the annotated cluster jobs.
//!
//! During a deploy, nodes may declare a job differently. The declaration that the store saw last holds for as long as a
//! live node has it, so an old node's restart changes nothing, and a rollback takes effect once the new nodes are gone.

use std::collections::BTreeMap;
use std::sync::Arc;

use scheduled_core::spec::Spec;

use super::job::{Cause, StoredJob};
use super::members::{Abilities, Member};
use super::plan::{define, digest};
use super::store::{Definition, FORMAT, JobRow, Selection, Session};
use super::transacting::Attempt;
use super::{Node, store_failed};
use crate::job::{Checked, Code};
use crate::{Error, ErrorKind};

/// This node's annotated cluster jobs.
pub(super) struct Declared(BTreeMap<String, Checked>);

impl Declared {
    /// A job that is turned off here is left to the other nodes.
    pub(super) fn new(jobs: Vec<Checked>) -> Self {
        let named = |job: Checked| Some((job.code.label().name.as_deref()?.to_owned(), job));
        Self(jobs.into_iter().filter(|job| !job.spec.is_off()).filter_map(named).collect())
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    pub(super) fn spec(&self, name: &str) -> Option<&Spec> {
        Some(&self.0.get(name)?.spec)
    }

    pub(super) fn code(&self, name: &str) -> Option<&Arc<Code>> {
        Some(&self.0.get(name)?.code)
    }
}

impl Node {
    /// What this node tells the others of itself.
    pub(super) async fn abilities(&self) -> Result<String, Error> {
        let digested = |(name, job): (&String, &Checked)| {
            let Definition { schedule, options, .. } = define(&job.spec, None);
            (name.clone(), digest([schedule, options.unwrap_or_default()]).cast_signed())
        };
        let declarations: Vec<_> = self.declared.0.iter().map(digested).collect();
        let number = || self.when_free(|| self.store.number_declarations(&declarations));
        // Nodes that start together can deadlock on their first insert.
        let numbers = match number().await {
            Err(_) => number().await,
            numbers => numbers,
        };
        let abilities = Abilities {
            format: FORMAT,
            pools: self.scheduler.0.config.pools.iter().map(|pool| pool.name.clone()).collect(),
            tasks: self.handlers.tasks.clone(),
            jobs: self.declared.names().into_iter().zip(numbers.map_err(store_failed)?).collect(),
        };
        Ok(serde_json::json!(abilities).to_string())
    }

    /// Stores the jobs that are new, and the declarations that this node has the newest of.
    pub(super) async fn store_declarations(&self) -> Result<(), Error> {
        if self.declared.0.is_empty() {
            return Ok(());
        }
        let _standstill = self.standstill();
        self.transact_now(self.declared.0.len(), (), |node, session, ()| Box::pin(node.declare(session))).await?;
        self.note_unlocked();
        Ok(())
    }

    /// Whether an operator has deleted one. If the database cannot say, a later sweep asks again.
    pub(super) async fn misses_a_declared_job(&self) -> bool {
        let names = &self.handlers.jobs;
        !names.is_empty()
            && self.bounded(self.store.read(Selection::Names(names))).await.is_ok_and(|rows| rows.len() < names.len())
    }

    async fn declare(&self, session: &mut dyn Session) -> Attempt<()> {
        let new = |(name, job): (&String, &Checked)| {
            self.new_job(JobRow { name: name.clone(), definition: define(&job.spec, None), ..JobRow::default() })
        };
        let (inserted, existing) = self.insert(session, self.declared.0.iter().map(new).collect()).await?;
        // Read under the rows' locks: a newer node that joins after this will wait for them, and write last.
        let members = Member::all(session.nodes().await?);
        let own = members.iter().find(|member| member.row.id == self.lease.id());
        let mut changed = Vec::new();
        for row in existing {
            if row.definition.task.is_some() {
                let why = format!("a stored task job is named {:?}; remove it, or rename the annotated job", row.name);
                return Err(Error::new(ErrorKind::NameTaken, why).into());
            }
            let newest = members.iter().filter_map(|member| member.declaration_of(&row.name)).max();
            let Some(Definition { schedule, options, .. }) =
                self.declared.spec(&row.name).map(|spec| define(spec, None))
            else {
                continue;
            };
            let differs = (&schedule, &options) != (&row.definition.schedule, &row.definition.options);
            if differs && !row.is_newer() && own.is_some_and(|own| own.declaration_of(&row.name) == newest) {
                let mut job = StoredJob::load(row, self, self.now());
                let definition = job.definition_mut();
                (definition.schedule, definition.options) = (schedule, options);
                job.settle(self, Cause::Deploy);
                changed.push(job);
            }
        }
        self.write_back(session, &mut changed).await?;
        changed.extend(inserted);
        Ok(((), changed))
    }
}
