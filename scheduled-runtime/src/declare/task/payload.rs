use std::any::type_name;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::declare::registration::Role;
use crate::job::TaskCall;
use crate::{JobContext, JobError, Parameter, ParameterSetup};

/// The parameter through which a [`task`](crate::task) gets the value that its job was given.
///
/// It is kept as JSON, and read again for each attempt. A `Payload<Option<T>>` makes it optional.
///
/// ```standalone_crate
/// use scheduled_runtime::{Payload, task};
///
/// #[derive(serde::Deserialize)]
/// struct Reminder {
///     user: u64,
///     text: String,
/// }
///
/// #[task]
/// fn remind(Payload(reminder): Payload<Reminder>) {
///     println!("to {}: {}", reminder.user, reminder.text);
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Payload<T>(pub T);

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + Send> Parameter for Payload<T> {
    type Prepared = Arc<str>;
    type Value<'run> = Self;

    fn prepare(setup: &mut ParameterSetup<'_>) -> Result<Arc<str>, JobError> {
        if matches!(setup.function.role, Role::Job { .. }) {
            return Err("a scheduled function gets no `Payload`; make it a `#[task]`".into());
        }
        setup.payload_type = Some(type_name::<T>());
        match &setup.payload {
            Some(json) => read::<T>(json).map(|_| Arc::clone(json)),
            None => Ok(TaskCall::NO_PAYLOAD.into()),
        }
    }

    async fn extract(json: &Arc<str>, _: &JobContext) -> Result<Self, JobError> {
        read(json).map(Self)
    }
}

fn read<T: DeserializeOwned>(json: &str) -> Result<T, JobError> {
    serde_json::from_str(json).map_err(|error| {
        let expected = type_name::<T>();
        // Not permanent: during a deploy, a newer node may be able to read it.
        JobError::from(match json {
            TaskCall::NO_PAYLOAD => {
                format!("it needs a payload of type `{expected}`; give the job one with `.payload(..)`")
            }
            // The cause quotes the payload, which may be long.
            _ => format!("the payload is no `{expected}`: {:.300}", error.to_string()),
        })
    })
}
