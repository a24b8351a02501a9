use std::sync::{Arc, Mutex};

use scheduled_core::rules::{Class, Run};
use tokio::sync::oneshot;

use crate::config::PoolIndex;
use crate::executor::Report;
use crate::job::{Code, Source};
use crate::memory::ExternalRun;
use crate::mutex::lock;
use crate::{Error, ErrorKind, Reply, Scheduler};

/// A pool: a limit on how many runs are in progress at once, sync or async. It also runs closures.
///
/// ```
/// # use scheduled_runtime::Scheduler;
/// # #[tokio::main] async fn main() -> Result<(), scheduled_runtime::Error> {
/// let scheduler = Scheduler::builder().without_annotated_jobs().pool("reports", 2).start()?;
/// let reports = scheduler.pool("reports")?;
/// assert_eq!(reports.submit_blocking(|| 6 * 7).await?, 42);
/// assert_eq!(reports.submit(async { "done" }).await?, "done");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Pool {
    scheduler: Scheduler,
    index: PoolIndex,
}

impl Scheduler {
    /// The pool with this name. There is always one named `"default"`, and with a store one named `"transactions"`.
    ///
    /// # Errors
    ///
    /// The builder made no such pool.
    pub fn pool(&self, name: impl Into<String>) -> Result<Pool, Error> {
        Ok(Pool { scheduler: self.clone(), index: self.0.config.find_pool(Some(name.into().trim()))? })
    }

    /// Every pool, with the default one first.
    pub fn pools(&self) -> impl Iterator<Item = Pool> {
        (1..).zip(&self.0.config.pools).map(|(index, _)| Pool { scheduler: self.clone(), index })
    }
}

impl Pool {
    /// Its name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.scheduler.0.config.pool(self.index).name
    }

    /// How many runs it allows at once.
    #[must_use]
    pub fn size(&self) -> usize {
        self.scheduler.0.config.pool(self.index).size
    }

    /// How many runs and closures are in progress.
    #[must_use]
    pub fn active(&self) -> usize {
        self.scheduler.with_engine(|engine, now| engine.load(self.index, now).0)
    }

    /// How many due jobs and closures wait for a slot.
    #[must_use]
    pub fn waiting(&self) -> usize {
        self.scheduler.with_engine(|engine, now| engine.load(self.index, now).1)
    }

    /// Runs a future when the pool has a slot, whether or not the reply is awaited.
    ///
    /// The reply is an error if the pool's queue is full, the future panics, or shutdown comes first. A job that awaits
    /// a closure on its own pool holds one slot and needs a second.
    pub fn submit<T: Send + 'static>(&self, future: impl Future<Output = T> + Send + 'static) -> Reply<T> {
        self.submit_as(future, |submission| {
            Code::asynchronous(move |_| {
                let submission = take(&submission);
                async move {
                    let (future, result) = submission;
                    _ = result.send(future.await);
                    Ok(())
                }
            })
        })
    }

    /// Like [`submit`](Self::submit), for sync code.
    pub fn submit_blocking<T: Send + 'static>(&self, closure: impl FnOnce() -> T + Send + 'static) -> Reply<T> {
        self.submit_as(closure, |submission| {
            Code::blocking(move |_| {
                let (closure, result) = take(&submission);
                _ = result.send(closure());
                Ok(())
            })
        })
    }

    fn submit_as<W, T: Send + 'static>(&self, work: W, code: impl FnOnce(Submission<W, T>) -> Arc<Code>) -> Reply<T> {
        let (result, returned) = oneshot::channel();
        let (report, reported) = oneshot::channel::<Option<Report>>();
        let mut code = code(Mutex::new(Some((work, result))));
        let label = code.label_mut();
        (label.source, label.name) = (Source::Submitted, Some("a submitted closure".into()));
        let queued = self.scheduler.with_engine(|engine, now| {
            engine.admits_closure(self.index)?;
            let (code, run, done) = (code.clone(), Run::first(now.wall), Box::new(|ended| _ = report.send(ended)));
            let external = ExternalRun {
                code,
                key: 0,
                run,
                zone: None,
                pool: self.index,
                priority: 0,
                class: Class::OneShot,
                timeout: None,
                has_retry: false,
                done,
            };
            engine.enqueue(external, now);
            Ok(())
        });
        if let Err(error) = queued {
            return Err(error).into();
        }
        Reply::later(async {
            let panic = reported.await.ok().flatten().and_then(|report| report.record.error);
            returned.await.map_err(|_| match panic {
                Some(panic) => Error::new(ErrorKind::Panicked, format!("the closure {panic}")),
                None => Error::shut_down(),
            })
        })
    }
}

/// The work and where its result goes. It is taken out to run, since a job's function is `Fn` and not `FnOnce`.
type Submission<W, T> = Mutex<Option<(W, oneshot::Sender<T>)>>;

fn take<W, T>(submission: &Submission<W, T>) -> (W, oneshot::Sender<T>) {
    lock(submission).take().expect("a submitted closure has one attempt")
}
