//! A small value that a job keeps from one run to the next.

use std::sync::Mutex;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::mutex::lock;
use crate::{JobContext, JobError};

const MAX_KEPT_BYTES: usize = 64 * 1024;

impl JobContext {
    /// The value that the job last [kept](Self::keep), or `None` if it has kept none.
    ///
    /// ```
    /// use scheduled_runtime::{JobContext, JobError, scheduled};
    ///
    /// #[scheduled(fixed_delay = "1m")]
    /// async fn import_orders(cx: JobContext) -> Result<(), JobError> {
    ///     let cursor: u64 = cx.kept()?.unwrap_or(0);
    ///     println!("importing the orders after {cursor}");
    ///     cx.keep(&(cursor + 100))
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// The value is no `T`.
    pub fn kept<T: DeserializeOwned>(&self) -> Result<Option<T>, JobError> {
        let read = |json: Box<str>| serde_json::from_str(&json);
        let value = self.0.kept().or_else(|| self.kept_by_earlier_run()).map(read).transpose();
        let expected = std::any::type_name::<T>();
        // Not permanent: during a deploy, a newer node may be able to read it.
        value.map_err(|error| format!("the kept value is no `{expected}`: {:.300}", error.to_string()).into())
    }

    /// Keeps a value, such as a cursor, for the job's later runs. It is saved only if this attempt succeeds.
    ///
    /// A stored job's value commits with the run's completion, and so outlives the process. Of runs that overlap, the
    /// last to succeed wins.
    ///
    /// # Errors
    ///
    /// The value cannot be written as JSON, or that is over 64 KiB.
    pub fn keep(&self, value: &(impl Serialize + ?Sized)) -> Result<(), JobError> {
        let json = serde_json::to_string(value).map_err(JobError::permanent)?;
        if json.len() > MAX_KEPT_BYTES {
            let size = json.len();
            return Err(JobError::permanent(format!(
                "the value to keep is {size} bytes of JSON; the limit is {MAX_KEPT_BYTES}"
            )));
        }
        *lock(self.0.kept.get_or_init(Mutex::default)) = Some(json.into());
        Ok(())
    }

    fn kept_by_earlier_run(&self) -> Option<Box<str>> {
        match &self.0.plan.code.label().stored {
            Some(stored) => stored.kept().map(Into::into),
            None => self.0.scheduler.kept(self.0.plan.id),
        }
    }
}
