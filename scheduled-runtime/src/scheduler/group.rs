use crate::job::Command;
use crate::{Reply, Scheduler};

/// The jobs that have one `group`. Each call applies to those there are now, and answers with how many that is.
///
/// Jobs that have ended are passed over, except that `remove` removes them and `resume` ends their pause.
///
/// ```
/// # use scheduled_runtime::{Job, Scheduler, trigger};
/// # #[tokio::main] async fn main() -> Result<(), scheduled_runtime::Error> {
/// # let scheduler = Scheduler::builder().without_annotated_jobs().start()?;
/// scheduler.add(Job::blocking(|_| Ok(())).group("reports").trigger(trigger::cron("@daily")?)).await?;
/// assert_eq!(scheduler.group("reports").pause().await?, 1);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Group {
    scheduler: Scheduler,
    name: String,
}

impl Scheduler {
    /// Controls all the jobs of a group at once.
    pub fn group(&self, name: impl Into<String>) -> Group {
        Group { scheduler: self.clone(), name: name.into() }
    }
}

impl Group {
    /// See [`Scheduler::pause`].
    pub fn pause(&self) -> Reply<usize> {
        self.command(&Command::Pause)
    }

    /// See [`Scheduler::resume`].
    pub fn resume(&self) -> Reply<usize> {
        self.command(&Command::Resume)
    }

    /// See [`Scheduler::run_now`].
    pub fn run_now(&self) -> Reply<usize> {
        self.command(&Command::RunNow)
    }

    /// See [`Scheduler::cancel_runs`].
    pub fn cancel_runs(&self) -> Reply<usize> {
        self.command(&Command::Cancel)
    }

    /// See [`Scheduler::reset`].
    pub fn reset(&self) -> Reply<usize> {
        self.command(&Command::Reset)
    }

    /// See [`Scheduler::remove`].
    pub fn remove(&self) -> Reply<usize> {
        self.command(&Command::Remove)
    }

    fn command(&self, command: &Command) -> Reply<usize> {
        let local = self.scheduler.with_engine(|engine, now| engine.command_group(self.name.trim(), command, now));
        #[cfg(feature = "store")]
        if let Some((node, &local)) = self.scheduler.node().zip(local.as_ref().ok()) {
            let (touches, name, command) =
                (crate::cluster::Touches::ChangesAny, self.name.trim().to_owned(), command.clone());
            return node
                .client
                .call(touches, |client| async move { Ok(local + client.command_group(name, command).await?) });
        }
        local.into()
    }
}
