//! The runtime's values as JSON. Instants are RFC 3339 in UTC, and durations are milliseconds.

use std::collections::BTreeMap;
use std::time::Duration;

use scheduled_runtime::jiff::Timestamp;
use scheduled_runtime::{ForecastMinute, JobStatus, NodeStatus, Pool, Preview, RunRecord, TaskInfo};
use serde_json::{Value, json};

use crate::names::{RESULTS, name_of, state_of};
use crate::schedule::{self, UPCOMING_SHOWN};

pub(super) fn job(job: &JobStatus) -> Value {
    // A row that cannot be read has stand-ins for these, which must not be taken for its own.
    let readable = Some(job).filter(|job| job.problem().is_none());
    json!({
        "name": job.name(),
        "description": job.description(),
        "group": job.group(),
        "pool": job.pool(),
        "scope": job.scope().to_string(),
        "annotated": job.is_annotated(),
        "task": job.task(),
        "orphaned": job.is_orphaned(),
        "problem": job.problem(),
        "running_on": job.running_on(),
        "outdated_nodes": job.outdated_nodes(),
        "state": state_of(job),
        "paused": job.is_paused(),
        "failing": job.is_failing(),
        "running": job.active_runs(),
        "schedule": readable.map(JobStatus::schedule),
        "trigger": readable.map(|job| schedule::text(job.triggers())),
        "zone": readable.and_then(|job| job.zone().iana_name()),
        "overridden": job.is_overridden(),
        "declared_schedule": job.declared_schedule(),
        "next_run": readable.and_then(JobStatus::next_run).map(instant),
        "upcoming": readable.into_iter().flat_map(JobStatus::upcoming).take(UPCOMING_SHOWN).map(instant).collect::<Vec<_>>(),
        "last_run": job.last_run().map(instant),
        "last_result": job.recent_runs().first().map(|run| name_of(RESULTS, &run.result())),
        "last_error": job.last_error(),
        "runs": job.runs(),
        "failures": job.failures(),
        "skipped": job.skipped(),
        "missed": job.missed(),
        "options": readable.map(|job| job.options().collect::<BTreeMap<_, _>>()),
    })
}

/// A listing leaves payloads out, since each may be 1 MiB.
pub(super) fn job_with_payload(status: &JobStatus) -> Value {
    let mut json = job(status);
    json["payload"] =
        status.payload().map_or(Value::Null, |text| serde_json::from_str(text).unwrap_or_else(|_| text.into()));
    json
}

pub(super) fn run(run: &RunRecord) -> Value {
    json!({
        "run_id": run.run_id().to_string(),
        "attempt": run.attempt(),
        "scheduled_at": instant(run.scheduled_at()),
        "started_at": instant(run.started_at()),
        "lateness_ms": milliseconds(run.lateness()),
        "duration_ms": milliseconds(run.duration()),
        "result": name_of(RESULTS, &run.result()),
        "error": run.error(),
        "node": run.node(),
    })
}

pub(super) fn task(task: &TaskInfo) -> Value {
    json!({ "name": task.name(), "description": task.description(), "payload_type": task.payload_type() })
}

pub(super) fn pool(pool: &Pool) -> Value {
    json!({ "name": pool.name(), "size": pool.size(), "active": pool.active(), "waiting": pool.waiting() })
}

pub(super) fn node(node: &NodeStatus) -> Value {
    json!({
        "name": node.name(),
        "started_at": instant(node.started_at()),
        "last_heartbeat": instant(node.last_heartbeat()),
        "this_node": node.is_this_node(),
    })
}

pub(super) fn minute(minute: &ForecastMinute) -> Value {
    json!({ "start": instant(minute.start()), "count": minute.count(), "examples": minute.examples().collect::<Vec<_>>() })
}

pub(super) fn preview(preview: &Preview, count: usize) -> Value {
    json!({
        "schedule": preview.describe(),
        "zone": preview.zone().iana_name(),
        "upcoming": preview.upcoming().take(count).map(instant).collect::<Vec<_>>(),
    })
}

fn instant(instant: Timestamp) -> String {
    instant.to_string()
}

fn milliseconds(duration: Duration) -> f64 {
    (duration.as_secs_f64() * 1e6).round() / 1e3
}
