//! An annotated function's code as a job.
//!
//! These take function pointers, so they are compiled once for each list of parameters and not for each function.

use crate::job::{Code, Function, Started};
use crate::reply::BoxFuture;
use crate::{Job, JobContext, JobError};

/// A sync function, with the sources of its arguments.
pub fn blocking<S: Send + Sync + 'static>(sources: S, run: fn(&S, JobContext) -> Result<(), JobError>) -> Job {
    Job::blocking(move |cx| run(&sources, cx))
}

/// An async function, with the sources of its arguments.
pub fn asynchronous<S: Clone + Send + Sync + 'static>(sources: S, run: Start<S>) -> Job {
    Job::with_code(Code::of(Boxed { sources, run }))
}

type Start<S> = fn(S, JobContext) -> BoxFuture<Result<(), JobError>>;

/// [`Job::new`] would box the future a second time.
struct Boxed<S> {
    sources: S,
    run: Start<S>,
}

impl<S: Clone + Send + Sync> Function for Boxed<S> {
    fn call(&self, cx: JobContext) -> Started {
        Started::Future((self.run)(self.sources.clone(), cx))
    }

    fn is_blocking(&self) -> bool {
        false
    }
}
