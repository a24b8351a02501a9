//! Controlling stored jobs. Each call is one transaction.

use std::sync::Arc;

use scheduled_core::rules::{Env, Event};

use super::adding::check_storable;
use super::job::{Cause, StoredJob};
use super::members::Member;
use super::store::{JobRow, Selection, Session};
use super::transacting::{Attempt, Refusal};
use super::{Node, Ticket, store_failed};
use crate::job::{Command, Target, find_path, never_fires, unknown_job};
use crate::{Error, ErrorKind, Reply};

/// A group's size is not known before it is locked.
const LARGE_GROUP: usize = 100_000;

/// Which stored job a call is for.
#[derive(Clone)]
pub(crate) enum Address {
    Name(String),
    Ticket(Arc<Ticket>),
}

impl Node {
    pub(crate) fn command(&self, address: Address, command: Command) -> Reply<()> {
        self.reply(|node| async move {
            let to_store = |address| node.command_stored(address, command.clone());
            match (to_store(address.clone()).await, address) {
                (Err(error), Address::Name(name)) if error.kind() == ErrorKind::UnknownJob => {
                    match node.find_by_suffix(&name)? {
                        Some(name) => to_store(Address::Name(name)).await,
                        None => node.scheduler.command_in_memory(Target::Name(&name), &command),
                    }
                }
                (answer, _) => answer,
            }
        })
    }

    /// For a name that no job has exactly: the cluster job that ends in it, or `None` if memory must answer.
    pub(super) fn find_by_suffix(&self, name: &str) -> Result<Option<String>, Error> {
        let local = self.scheduler.read_engine(|engine| engine.directory.paths_like(name).cloned().collect::<Vec<_>>());
        let found =
            find_path(name, self.handlers.jobs.iter().map(String::as_str).chain(local.iter().map(|path| &**path)))?;
        Ok(self.declared.spec(found).map(|_| found.to_owned()))
    }

    pub(super) async fn command_stored(&self, address: Address, command: Command) -> Result<(), Error> {
        self.transact(1, (address, command), |node, session, (address, command)| {
            Box::pin(node.command_in(session, address, command))
        })
        .await
    }

    /// Nodes that run the job stop once they see that the program has committed.
    pub(super) async fn remove_through(&self, session: &mut dyn Session, address: &Address) -> Result<(), Error> {
        let ((), jobs) = self.command_in(session, address, &Command::Remove).await.map_err(Refusal::into_error)?;
        self.hint_of_cancellations(session, &jobs).await.map_err(store_failed)
    }

    async fn command_in(&self, session: &mut dyn Session, address: &Address, command: &Command) -> Attempt<()> {
        let rows = session.lock(Selection::Names(&[address.name().to_owned()])).await?;
        let mut job = self.addressed(address, rows)?;
        job.check_format()?;
        let refusal = match command {
            Command::Remove if is_declared(&job.row, &Member::all(session.nodes().await?)) => {
                Some("is annotated, and a live node declares it, so it would come back; `pause` it instead")
            }
            Command::RunNow if !Member::all(session.nodes().await?).iter().any(|node| node.has_code_for(&job.row)) => {
                Some("cannot run now: no live node has its code, or all have it turned off")
            }
            _ => None,
        };
        if let Some(why) = refusal {
            return Err(Error::new(ErrorKind::Refused, format!("job {:?} {why}", address.name())).into());
        }
        job.obey(command, self)?;
        let mut jobs = vec![job];
        self.write_back(session, &mut jobs).await?;
        Ok(((), jobs))
    }

    /// `local` is how many of the group's jobs in memory got the command. Removal passes over declared jobs.
    pub(crate) fn command_group(&self, group: String, command: Command, local: usize) -> Reply<usize> {
        self.reply(|node| async move {
            let stored = node.transact(LARGE_GROUP, (group, command), |node, session, (group, command)| {
                Box::pin(async move {
                    let mut rows = session.lock(Selection::Group(group)).await?;
                    if matches!(command, Command::Remove) {
                        let members = Member::all(session.nodes().await?);
                        rows.retain(|row| !is_declared(row, &members));
                    }
                    let mut jobs = node.load_all(rows);
                    jobs.iter().try_for_each(StoredJob::check_format)?;
                    if matches!(command, Command::RunNow) {
                        jobs.retain(|job| !job.is_broken());
                    }
                    jobs.iter_mut().try_for_each(|job| job.obey(command, node))?;
                    node.write_back(session, &mut jobs).await?;
                    Ok((jobs.len(), jobs))
                })
            });
            Ok(local + stored.await?)
        })
    }

    pub(super) fn load_all(&self, rows: Vec<JobRow>) -> Vec<StoredJob> {
        let now = self.now();
        rows.into_iter().map(|row| StoredJob::load(row, self, now)).collect()
    }

    /// The job at the address, from the rows that have its name.
    pub(super) fn addressed(&self, address: &Address, rows: Vec<JobRow>) -> Result<StoredJob, Error> {
        let job = self.load_all(rows).pop();
        match address {
            Address::Name(name) => job.ok_or_else(|| unknown_job(name)),
            Address::Ticket(ticket) => {
                job.filter(|job| job.memory.key == ticket.key).ok_or_else(crate::job::job_is_gone)
            }
        }
    }
}

impl StoredJob {
    pub(super) fn obey(&mut self, command: &Command, node: &Node) -> Result<(), Error> {
        match (command, &self.row.progress.problem) {
            (Command::Pause | Command::Resume, _) => self.definition_mut().paused = matches!(command, Command::Pause),
            (Command::RunNow, Some(problem)) => return Err(Error::new(ErrorKind::Refused, problem)),
            (Command::RunNow, None) => self.step(Event::RunNow, node),
            (Command::Retry, _) => self.step(Event::Retry, node),
            (Command::Cancel, _) => self.step(Event::Cancel, node),
            (Command::End, _) => self.step(Event::End, node),
            (Command::Remove, _) => self.changed.is_removed = true,
            (Command::Reschedule(triggers), _) => {
                check_storable(triggers)?;
                let spec = self.plan.spec.with_triggers(triggers.clone())?;
                if !self.memory.rules.would_run_again(&Env { spec: &spec, ..self.env(node) }) {
                    return Err(never_fires());
                }
                self.definition_mut().schedule_override = Some(spec.triggers_text());
                // The same text again, such as `after 30m`, also counts from now.
                self.memory.timing = 0;
            }
            (Command::Reset, _) => {
                if self.definition_mut().schedule_override.take().is_some() {
                    self.memory.timing = 0;
                }
            }
        }
        self.settle(node, Cause::Operator);
        Ok(())
    }
}

fn is_declared(job: &JobRow, members: &[Member]) -> bool {
    job.definition.task.is_none() && members.iter().any(|member| member.has_code_for(job))
}

impl Address {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Name(name) => name,
            Self::Ticket(ticket) => &ticket.name,
        }
    }
}
