//! Sending each call to memory or to the store, and joining their answers.

use std::collections::HashMap;
use std::sync::Arc;

use crate::cluster::{Client, NewJob, Node, NodeStatus, Touches};
use crate::job::{Checked, Command, JobId, StoredJobRef, Summary, Target, annotated_name, find_path, name_taken};
use crate::store::Selection;
use crate::{Error, ErrorKind, IfExists, JobHandle, JobPage, JobQuery, JobStatus, Reply, Scheduler, Scope};

/// Where a call's job is.
pub(super) enum JobRef<'a> {
    Memory,
    Stored(&'a Arc<Node>, StoredJobRef),
}

impl Scheduler {
    /// The nodes that share this scheduler's store, oldest first. With no store there are none.
    ///
    /// A node that has died stays in the list until its lease has run out.
    pub fn nodes(&self) -> Reply<Vec<NodeStatus>> {
        let Some(node) = self.node() else { return Ok(Vec::new()).into() };
        node.client.call(Touches::Nothing, |client| async move { client.nodes().await })
    }

    /// Whether this node has been unable to renew its lease, and so runs no stored job for now. It keeps trying.
    #[must_use]
    pub fn has_lost_lease(&self) -> bool {
        self.node().is_some_and(|node| !node.has_lease())
    }

    /// This node's name in its cluster. `None` with no store.
    #[must_use]
    pub fn node_name(&self) -> Option<&str> {
        Some(&self.node()?.catalog.node_name)
    }

    #[inline]
    pub(crate) fn node(&self) -> Option<&Arc<Node>> {
        self.0.node.as_ref()
    }

    /// The node, if the job goes into its store.
    pub(super) fn node_for(&self, job: &Checked) -> Option<&Arc<Node>> {
        self.node().filter(|_| job.code.label().task.is_some() && job.spec.options().scope != Some(Scope::Node))
    }

    pub(super) fn locate(&self, target: Target<'_>) -> JobRef<'_> {
        match (target, self.node()) {
            // Calls that were made before a job reached memory are still on their way there, and must stay ahead.
            (Target::Name(name), Some(node)) if !self.has_in_memory(name) || node.client.has_calls_on(name) => {
                JobRef::Stored(node, StoredJobRef::named(name))
            }
            _ => JobRef::Memory,
        }
    }

    fn has_in_memory(&self, name: &str) -> bool {
        self.read_engine(|engine| engine.directory.owns(name))
    }

    /// Refuses a job that could not run where it is about to go, or that would hide a cluster job from calls.
    pub(super) fn check_place(&self, job: &Checked) -> Result<(), Error> {
        let (label, node) = (job.code.label(), self.node_for(job));
        if let Some(task) = label.task.as_ref().and_then(|call| self.0.declarations.task(&call.name)) {
            let refuse = |why| Error::invalid(format!("task {:?}: {why}", task.name()));
            task.store_need.check(node.map(|node| &**node.store() as _)).map_err(refuse)?;
        }
        match (&label.name, node) {
            (Some(name), Some(_)) if self.has_in_memory(name) => {
                Err(Error::new(ErrorKind::NameTaken, format!("the name {name:?} belongs to a job of this process")))
            }
            (Some(name), None) if self.node().is_some_and(|node| node.catalog.declares(name)) => {
                Err(annotated_name(name))
            }
            _ => Ok(()),
        }
    }

    /// Whether adding the job takes a call to the store: to put it there, or to see that its name is free there.
    pub(super) fn needs_store(&self, job: &Checked) -> bool {
        let has_new_name = || job.code.label().name.as_ref().is_some_and(|name| !self.has_in_memory(name));
        self.node().is_some() && (self.node_for(job).is_some() || has_new_name())
    }

    pub(super) fn add_with_store(&self, node: &Node, job: Checked) -> Result<Reply<JobHandle>, Error> {
        let this = self.clone();
        if self.node_for(&job).is_some() {
            let new = node.client.prepare(job)?;
            return Ok(node.client.call(Touches::Changes(vec![new.name.clone()]), |client| async move {
                let name = new.name.clone();
                client.add(new).await.map(|added| JobHandle::stored(this, name, added))
            }));
        }
        self.with_engine(|engine, now| engine.admits(&job, now))?;
        Ok(node.client.call(Touches::Takes(job.code.label().name.iter().cloned().collect()), |client| async move {
            match stored_holders(&client, std::slice::from_ref(&job)).await?.pop() {
                Some((name, key)) => Ok(JobHandle::stored(this, name.into(), (key, false))),
                None => this.add_in_memory(job),
            }
        }))
    }

    /// The jobs that stay in memory are added once the others have committed.
    pub(super) fn add_all_with_store(&self, node: &Node, jobs: Vec<Checked>) -> Result<Reply<()>, Error> {
        let (stored, mut local): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| self.node_for(job).is_some());
        self.with_engine(|engine, now| engine.admits_all(&local, now))?;
        let stored: Vec<NewJob> = stored.into_iter().map(|job| node.client.prepare(job)).collect::<Result<_, _>>()?;
        let names = stored
            .iter()
            .map(|new| new.name.clone())
            .chain(local.iter().filter_map(|job| job.code.label().name.clone()));
        let touches =
            if stored.is_empty() { Touches::Takes(names.collect()) } else { Touches::Changes(names.collect()) };
        let this = self.clone();
        Ok(node.client.call(touches, |client| async move {
            let kept = stored_holders(&client, &local).await?;
            local.retain(|job| !kept.iter().any(|(name, _)| job.code.label().name.as_deref() == Some(name)));
            if !stored.is_empty() {
                client.add_all(stored).await?;
            }
            this.add_all_in_memory(local)
        }))
    }

    pub(super) fn command_stored(&self, node: &Node, job: StoredJobRef, command: Command) -> Reply<()> {
        let (this, job) = (self.clone(), node.client.with_caller(job));
        node.client.call(Touches::Changes(vec![job.name.clone()]), |client| async move {
            match this.or_elsewhere(&job, client.command(&job, &command).await)? {
                Ok(()) => Ok(()),
                Err(Some(found)) => client.command(&found, &command).await,
                Err(None) => this.command_in_memory(Target::Name(&job.name), &command),
            }
        })
    }

    pub(super) fn status_stored(&self, node: &Node, job: StoredJobRef) -> Reply<JobStatus> {
        let this = self.clone();
        node.client.call(Touches::Reads(job.name.clone()), |client| async move {
            match this.or_elsewhere(&job, client.status(&job).await)? {
                Ok(status) => Ok(status),
                Err(Some(found)) => client.status(&found).await,
                Err(None) => this.status_in_memory(Target::Name(&job.name)),
            }
        })
    }

    /// The store's answer or, if no stored job has exactly that name, where to try next: the cluster job whose name ends
    /// in it, or else memory.
    fn or_elsewhere<T>(
        &self,
        job: &StoredJobRef,
        answer: Result<T, Error>,
    ) -> Result<Result<T, Option<StoredJobRef>>, Error> {
        let is_unknown = job.key.is_none() && answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::UnknownJob);
        let Some(node) = self.node().filter(|_| is_unknown) else { return answer.map(Ok) };
        if self.has_in_memory(&job.name) {
            return Ok(Err(None));
        }
        let local: Vec<_> = self.read_engine(|engine| engine.directory.paths_like(&job.name).cloned().collect());
        let found = find_path(
            &job.name,
            node.catalog.declared_names.iter().map(String::as_str).chain(local.iter().map(|path| &**path)),
        )?;
        Ok(Err(node.catalog.declares(found).then(|| StoredJobRef { name: found.into(), ..job.clone() })))
    }

    /// One page of the stored jobs and those in `local` together.
    pub(super) fn list_with_store(&self, node: &Node, query: JobQuery, mut local: Vec<Summary>) -> Reply<JobPage> {
        let this = self.clone();
        node.client.call(Touches::Nothing, |client| async move {
            // However the two lists interleave, the stored jobs before this one come before the page.
            let passed = query.offset.saturating_sub(local.len());
            let (stored, total) =
                client.list(&query, passed, (query.offset - passed).saturating_add(query.limit)).await?;
            let total = total.saturating_add(local.len());
            let ids: HashMap<_, _> = stored.iter().map(|(id, job)| (job.name.clone(), *id)).collect();
            local.extend(stored.into_iter().map(|(_, job)| job));
            let page = query.page(&mut local, query.offset - passed);

            let on_page =
                page.iter().filter(|job| job.id == JobId::STORED).filter_map(|job| ids.get(&job.name).copied());
            let statuses = client.statuses(Selection::Ids(&on_page.collect::<Vec<_>>())).await?;
            let mut stored: HashMap<_, _> = statuses.into_iter().map(|status| (status.name.clone(), status)).collect();
            let status = |job: &Summary| match job.id {
                JobId::STORED => stored.remove(job.name.as_deref()?),
                id => this.status_in_memory(Target::Id(id)).ok(),
            };
            Ok(JobPage { jobs: page.iter().filter_map(status).collect(), total })
        })
    }
}

/// The stored jobs that hold the names of these jobs, which are for memory. It is an error unless those ask to keep them.
///
/// While the database is out of reach there are none, since jobs in memory must not depend on it.
async fn stored_holders(client: &Client, jobs: &[Checked]) -> Result<Vec<(String, u64)>, Error> {
    let if_exists: HashMap<_, _> =
        jobs.iter().filter_map(|job| Some((job.code.label().name.as_deref()?.to_owned(), job.if_exists))).collect();
    let names: Vec<String> = if_exists.keys().cloned().collect();
    let holders = if names.is_empty() { Vec::new() } else { client.holders(&names).await.unwrap_or_default() };
    match holders.iter().find(|(name, _)| !matches!(if_exists.get(name), Some(IfExists::Keep | IfExists::KeepWaiting)))
    {
        Some((name, _)) if if_exists.get(name) == Some(&IfExists::Fail) => Err(name_taken(name)),
        Some((name, _)) => Err(Error::new(
            ErrorKind::NameTaken,
            format!("a stored job is named {name:?}, and only a task's job can replace it"),
        )),
        None => Ok(holders),
    }
}
