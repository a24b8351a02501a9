//! The bodies of the API's requests. Their doc comments are published in the OpenAPI document.
//!
//! These types only describe the bodies. A handler reads its body as a [`JsonObject`](super::body::JsonObject) and
//! passes the members to the runtime's parser, so that a mistake gets the same message as in the attribute.
#![expect(dead_code, reason = "only the schemas of these types are used")]

use std::collections::BTreeMap;

use serde_json::Value;
use utoipa::openapi::ObjectBuilder;
use utoipa::{IntoParams, ToSchema};

use crate::names::{IF_EXISTS, enum_schema, names_in};
use crate::params::number_schema;
use crate::schedule::{MAX_PREVIEW_COUNT, UPCOMING_SHOWN};

/// Defines a struct that has a schedule's fields after its own. `#[serde(flatten)]` would give an `allOf`, which cannot
/// be combined with `additionalProperties: false`.
macro_rules! with_schedule_fields {
    ($(#[$attribute:meta])* struct $name:ident { $($fields:tt)* }) => {
        $(#[$attribute])*
        pub(super) struct $name {
            $($fields)*
            /// An expression, such as "0 0 3 * * *". "-" never fires.
            cron: Option<String>,
            /// The time from the start of one run to the start of the next.
            fixed_rate: Option<Duration>,
            /// The time from the end of one run to the start of the next.
            fixed_delay: Option<Duration>,
            /// A time that has not passed: "2030-01-01T09:00Z", or "2030-01-01 09:00" with `zone`.
            at: Option<String>,
            /// Triggers in their text form, with ";" between them.
            trigger: Option<String>,
            /// How long to wait before anything fires. With no other trigger, the job runs once after this time.
            initial_delay: Option<Duration>,
            /// An IANA name. The default is the job's zone.
            zone: Option<String>,
            dialect: Option<Dialect>,
        }
    };
}

with_schedule_fields! {
    /// One of `cron`, `fixed_rate`, `fixed_delay`, `at` and `trigger`, or `initial_delay` alone.
    #[derive(ToSchema)]
    #[serde(deny_unknown_fields)]
    struct Schedule {}
}

with_schedule_fields! {
    /// A name, a task and a schedule. Any other option of the attribute, such as `retries` or `group`, may be added.
    #[derive(ToSchema)]
    struct NewJob {
        /// The job's name. If another job has it, `if_exists` decides.
        name: String,
        /// One of those that `/api/tasks` lists.
        task: String,
        /// The value that the task takes, up to 1 MiB.
        payload: Option<Value>,
        #[schema(schema_with = if_exists_schema)]
        if_exists: Option<String>,
        #[serde(flatten)]
        options: BTreeMap<String, OptionValue>,
    }
}

with_schedule_fields! {
    /// A schedule to preview.
    #[derive(ToSchema, IntoParams)]
    #[into_params(parameter_in = Query)]
    struct PreviewRequest {
        /// The name of a job whose zone, bounds and calendar apply.
        job: Option<String>,
        #[schema(schema_with = count_schema)]
        #[param(schema_with = count_schema)]
        count: Option<usize>,
    }
}

fn if_exists_schema() -> ObjectBuilder {
    enum_schema(names_in(IF_EXISTS)).description(Some("What to do if the name is taken. The default is `fail`."))
}

fn count_schema() -> ObjectBuilder {
    number_schema(UPCOMING_SHOWN, MAX_PREVIEW_COUNT).description(Some("How many occurrences to list."))
}

/// Text such as "90s", or a number of milliseconds.
#[derive(ToSchema)]
#[serde(untagged)]
enum Duration {
    Text(String),
    Milliseconds(u64),
}

/// How to read `cron`. By default, the number of its fields decides.
#[derive(ToSchema)]
#[serde(rename_all = "snake_case")]
enum Dialect {
    Unix,
    Spring,
    Quartz,
}

/// The value of one of the attribute's options.
#[derive(ToSchema)]
#[serde(untagged)]
enum OptionValue {
    Text(String),
    Number(i64),
    Flag(bool),
}
