//! The bodies of the API's responses. Their doc comments are published in the OpenAPI document.
//!
//! A field with no value is `null`, not left out, so each `Option` is marked `required`.

use std::collections::BTreeMap;
use std::time::Duration;

use scheduled_runtime::jiff::Timestamp;
use scheduled_runtime::{self as runtime, ForecastMinute, JobStatus, NodeStatus, RunRecord, TaskInfo};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::names::{ResultName, StateName};
use crate::schedule::{self, UPCOMING_SHOWN};

/// A job, with its schedule, state and counters.
#[derive(Serialize, ToSchema)]
#[expect(clippy::struct_excessive_bools, reason = "the flags are independent")]
pub(super) struct Job {
    /// Its full name.
    name: String,
    /// From its doc comment.
    #[schema(required)]
    description: Option<String>,
    /// Its group.
    #[schema(required)]
    group: Option<String>,
    /// The pool that it runs on.
    pool: String,
    #[schema(inline)]
    scope: Scope,
    /// Whether `#[scheduled]` declares it.
    annotated: bool,
    /// The task that it runs.
    #[schema(required)]
    task: Option<String>,
    /// Whether it is stored, but no live node has both its code and its pool.
    orphaned: bool,
    /// Why its stored row cannot be read. Its schedule, zone and options are then null.
    #[schema(required)]
    problem: Option<String>,
    /// The nodes on which an attempt is in progress.
    running_on: Vec<String>,
    /// The live nodes that have an older declaration of it.
    outdated_nodes: Vec<String>,
    state: StateName,
    /// Whether it is paused. A run may still be in progress.
    paused: bool,
    /// Whether it has failed, and not succeeded since.
    failing: bool,
    /// Whether it failed and a newer job took its name. It has a generated name now, and only a retry runs it.
    superseded: bool,
    /// How many runs are in progress or waiting for a retry.
    running: usize,
    /// Its schedule in English.
    #[schema(required)]
    schedule: Option<String>,
    /// Its schedule in the text form, which can be sent back as a schedule's `trigger`.
    #[schema(required)]
    trigger: Option<String>,
    /// The zone for triggers that have none of their own.
    #[schema(required)]
    zone: Option<String>,
    /// Whether its declared schedule has been replaced.
    overridden: bool,
    /// The declared schedule in English, while it is overridden.
    #[schema(required)]
    declared_schedule: Option<String>,
    #[schema(required)]
    next_run: Option<Instant>,
    /// Its next few occurrences.
    upcoming: Vec<Instant>,
    #[schema(required)]
    last_run: Option<Instant>,
    #[schema(required)]
    last_result: Option<ResultName>,
    /// Its latest failure, even if it has succeeded since.
    #[schema(required)]
    last_error: Option<String>,
    /// How many runs have started.
    runs: u64,
    /// How many attempts have failed.
    failures: u64,
    /// How many occurrences the overlap policy, a pause or a predicate has dropped.
    skipped: u64,
    /// How many occurrences the misfire policy has dropped.
    missed: u64,
    /// The options that differ from their defaults.
    #[schema(required)]
    options: Option<BTreeMap<String, String>>,
    /// Its task's payload. A list of jobs leaves this field out.
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<Value>,
}

impl Job {
    /// For a list, in which payloads of up to 1 MiB each would add up.
    pub(super) fn without_payload(job: &JobStatus) -> Self {
        // For a row that cannot be read, the runtime reports placeholder values. The API reports null instead.
        let readable = Some(job).filter(|job| job.problem().is_none());
        let upcoming = readable.into_iter().flat_map(JobStatus::upcoming).take(UPCOMING_SHOWN);
        Self {
            name: job.name().to_owned(),
            description: job.description().map(str::to_owned),
            group: job.group().map(str::to_owned),
            pool: job.pool().to_owned(),
            scope: if job.scope() == runtime::Scope::Cluster { Scope::Cluster } else { Scope::Node },
            annotated: job.is_annotated(),
            task: job.task().map(str::to_owned),
            orphaned: job.is_orphaned(),
            problem: job.problem().map(str::to_owned),
            running_on: job.running_on().to_vec(),
            outdated_nodes: job.outdated_nodes().to_vec(),
            state: StateName::of(job),
            paused: job.is_paused(),
            failing: job.is_failing(),
            superseded: job.is_superseded(),
            running: job.active_runs(),
            schedule: readable.map(JobStatus::schedule),
            trigger: readable.map(|job| schedule::text(job.triggers())),
            zone: readable.and_then(|job| job.zone().iana_name()).map(str::to_owned),
            overridden: job.is_overridden(),
            declared_schedule: job.declared_schedule(),
            next_run: readable.and_then(JobStatus::next_run).map(Instant::from),
            upcoming: upcoming.map(Instant::from).collect(),
            last_run: job.last_run().map(Instant::from),
            last_result: job.recent_runs().first().map(|run| run.result().into()),
            last_error: job.last_error().map(str::to_owned),
            runs: job.runs(),
            failures: job.failures(),
            skipped: job.skipped(),
            missed: job.missed(),
            options: readable.map(|job| job.options().map(|(key, value)| (key.to_owned(), value)).collect()),
            payload: None,
        }
    }

    pub(super) fn with_payload(job: &JobStatus) -> Self {
        let parse = |text| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
        Self { payload: Some(job.payload().map_or(Value::Null, parse)), ..Self::without_payload(job) }
    }
}

/// Whether a job runs in each process that has it, or on one node of the cluster.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Scope {
    Node,
    Cluster,
}

/// One page of a list of jobs.
#[derive(Serialize, ToSchema)]
pub(super) struct JobList {
    pub(super) jobs: Vec<Job>,
    /// How many jobs match, on all pages.
    pub(super) total: usize,
    pub(super) offset: usize,
    pub(super) limit: usize,
}

/// An attempt that has ended.
#[derive(Serialize, ToSchema)]
#[expect(clippy::struct_field_names, reason = "the names are the API's")]
pub(super) struct Run {
    /// The same for each attempt of a run.
    run_id: String,
    /// Counted from 1.
    attempt: u32,
    scheduled_at: Instant,
    started_at: Instant,
    lateness_ms: f64,
    duration_ms: f64,
    result: ResultName,
    /// Why it failed, cut to 4 KiB.
    #[schema(required)]
    error: Option<String>,
    /// Where it ran, if the job is stored.
    #[schema(required)]
    node: Option<String>,
}

impl From<&RunRecord> for Run {
    fn from(run: &RunRecord) -> Self {
        Self {
            run_id: run.run_id().to_string(),
            attempt: run.attempt(),
            scheduled_at: run.scheduled_at().into(),
            started_at: run.started_at().into(),
            lateness_ms: milliseconds(run.lateness()),
            duration_ms: milliseconds(run.duration()),
            result: run.result().into(),
            error: run.error().map(str::to_owned),
            node: run.node().map(str::to_owned),
        }
    }
}

/// One page of a job's history.
#[derive(Serialize, ToSchema)]
pub(super) struct RunList {
    pub(super) runs: Vec<Run>,
    /// How many attempts the history has, on all pages.
    pub(super) total: usize,
    pub(super) offset: usize,
    pub(super) limit: usize,
}

/// A function that a new job can run.
#[derive(Serialize, ToSchema)]
pub(super) struct Task {
    /// The value for a new job's `task`.
    name: String,
    /// From its doc comment.
    #[schema(required)]
    description: Option<String>,
    /// The Rust type of its payload.
    #[schema(required)]
    payload_type: Option<String>,
}

impl From<&TaskInfo> for Task {
    fn from(task: &TaskInfo) -> Self {
        Self {
            name: task.name().to_owned(),
            description: task.description().map(str::to_owned),
            payload_type: task.payload_type().map(str::to_owned),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct TaskList {
    pub(super) tasks: Vec<Task>,
}

/// A pool of this process.
#[derive(Serialize, ToSchema)]
pub(super) struct Pool {
    /// The value for a job's `pool`.
    name: String,
    /// How many runs it allows at once.
    size: usize,
    /// How many runs are in progress.
    active: usize,
    /// How many due runs are waiting for a slot.
    waiting: usize,
}

impl From<runtime::Pool> for Pool {
    fn from(pool: runtime::Pool) -> Self {
        Self { name: pool.name().to_owned(), size: pool.size(), active: pool.active(), waiting: pool.waiting() }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct PoolList {
    pub(super) pools: Vec<Pool>,
}

/// A process that shares the store.
#[derive(Serialize, ToSchema)]
#[expect(clippy::struct_field_names, reason = "the names are the API's")]
pub(super) struct Node {
    /// Its name in the cluster.
    name: String,
    started_at: Instant,
    last_heartbeat: Instant,
    /// Whether it is the node that answered this request.
    this_node: bool,
}

impl From<&NodeStatus> for Node {
    fn from(node: &NodeStatus) -> Self {
        Self {
            name: node.name().to_owned(),
            started_at: node.started_at().into(),
            last_heartbeat: node.last_heartbeat().into(),
            this_node: node.is_this_node(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct NodeList {
    pub(super) nodes: Vec<Node>,
}

/// A minute in which jobs are due.
#[derive(Serialize, ToSchema)]
pub(super) struct Minute {
    start: Instant,
    /// How many jobs have an occurrence in it.
    count: usize,
    /// The names of some of those jobs.
    examples: Vec<String>,
}

impl From<&ForecastMinute> for Minute {
    fn from(minute: &ForecastMinute) -> Self {
        let examples = minute.examples().map(str::to_owned).collect();
        Self { start: minute.start().into(), count: minute.count(), examples }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct Forecast {
    pub(super) minutes: Vec<Minute>,
}

/// What a schedule means, and when it would fire.
#[derive(Serialize, ToSchema)]
pub(super) struct Preview {
    /// The schedule in English.
    schedule: String,
    /// The zone that it is read in.
    #[schema(required)]
    zone: Option<String>,
    upcoming: Vec<Instant>,
}

impl Preview {
    pub(super) fn new(preview: &runtime::Preview, count: usize) -> Self {
        Self {
            schedule: preview.describe(),
            zone: preview.zone().iana_name().map(str::to_owned),
            upcoming: preview.upcoming().take(count).map(Instant::from).collect(),
        }
    }
}

/// The state of a scheduler that is healthy.
#[derive(Serialize, ToSchema)]
pub(super) struct Health {
    #[schema(inline)]
    pub(super) status: HealthStatus,
    /// This node's name, if there is a store.
    #[schema(required)]
    pub(super) node: Option<String>,
    pub(super) time: Instant,
    /// Whether changes are refused.
    pub(super) read_only: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum HealthStatus {
    Ok,
    Standby,
}

/// RFC 3339, in UTC.
#[derive(Serialize, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub(super) struct Instant(String);

impl From<Timestamp> for Instant {
    fn from(instant: Timestamp) -> Self {
        Self(instant.to_string())
    }
}

/// Rounded to the microsecond.
fn milliseconds(duration: Duration) -> f64 {
    (duration.as_secs_f64() * 1e6).round() / 1e3
}
