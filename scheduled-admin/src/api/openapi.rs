//! The document at `/api/openapi.json`. The tests hold every answer against it.

use serde_json::{Map, Value, json};

use crate::names::{BROKEN, ORDERS, RESULTS, STATES};
use crate::params::{DEFAULT_LIMIT, MAX_LIMIT};

pub(super) fn document() -> Value {
    json!({
        "openapi": "3.1.0",
        "info": { "title": "scheduled admin", "version": env!("CARGO_PKG_VERSION") },
        "servers": [{ "url": ".." }],
        "security": [{ "token": [] }],
        "paths": paths(),
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": schemas(),
        },
    })
}

fn paths() -> Value {
    let name = json!([{ "name": "name", "in": "path", "required": true, "schema": text("Percent-encoded.") }]);
    let control = |id, summary| json!({ "parameters": name, "post": call(id, summary, 200, &nullable(named("Job"))) });
    let paging = json!({
        "offset": { "type": "integer", "minimum": 0, "maximum": u32::MAX, "default": 0 },
        "limit": { "type": "integer", "minimum": 0, "maximum": MAX_LIMIT, "default": DEFAULT_LIMIT },
    });
    let filters = json!({
        "search": text("Part of the name, in any letter case."),
        "group": text("Only this group."),
        "pool": text("Only this pool."),
        "state": one_of(STATES),
        "failing": flag("Only jobs that have failed and not succeeded since, or only the others."),
        "order": one_of(ORDERS),
    });
    let page = |key: &str, item| {
        let place = count("As asked for.");
        object(&json!({ key: list(&named(item)), "total": count("On all pages."), "offset": place, "limit": place }))
    };
    let all = |id, summary, key: &str, item| json!({ "get": call(id, summary, 200, &object(&json!({ key: list(&named(item)) }))) });
    let previewed = merged(
        &settings(),
        &json!({
            "job": text("Preview within this job's zone, bounds and calendar."),
            "count": { "type": "integer", "minimum": 0, "maximum": super::overview::MAX_PREVIEWED, "default": crate::schedule::UPCOMING_SHOWN },
        }),
    );
    let preview = |id| call(id, "Say what a schedule means, and when it would fire", 200, &named("Preview"));
    let changed = nullable(named("Job"));
    json!({
        "/api/jobs": {
            "get": with_query(&call("listJobs", "List jobs", 200, &page("jobs", "Job")), &merged(&filters, &paging)),
            "post": with_body(&call("createJob", "Create a job from a task", 201, &changed), &named("NewJob")),
        },
        "/api/jobs/{name}": {
            "parameters": name,
            "get": call("getJob", "Read a job", 200, &named("Job")),
            "delete": call("removeJob", "Remove a job, and cancel its runs", 204, &Value::Null),
        },
        "/api/jobs/{name}/runs": {
            "parameters": name,
            "get": with_query(&call("listRuns", "List ended attempts, newest first", 200, &page("runs", "Run")), &paging),
        },
        "/api/jobs/{name}/pause": control("pauseJob", "Start no more runs"),
        "/api/jobs/{name}/resume": control("resumeJob", "Let a paused job fire again"),
        "/api/jobs/{name}/run": control("runJob", "Ask for a run now, without waiting for it"),
        "/api/jobs/{name}/cancel": control("cancelRuns", "Cancel the runs in progress"),
        "/api/jobs/{name}/schedule": {
            "parameters": name,
            "put": with_body(&call("setSchedule", "Replace the job's triggers", 200, &changed), &named("Schedule")),
            "delete": call("resetSchedule", "Return to the declared schedule", 200, &changed),
        },
        "/api/tasks": all("listTasks", "List the tasks that a new job can name", "tasks", "Task"),
        "/api/pools": all("listPools", "List this node's pools", "pools", "Pool"),
        "/api/nodes": all("listNodes", "List the nodes that share the store", "nodes", "Node"),
        "/api/forecast": all("getForecast", "List the minutes of the coming day in which jobs start", "minutes", "Minute"),
        "/api/preview": {
            "get": with_query(&preview("previewQuery"), &previewed),
            "post": with_body(&preview("previewBody"), &json!({ "type": "object", "properties": previewed })),
        },
        "/api/health": { "get": call("getHealth", "Answer 503 after shutdown, or with the store down", 200, &named("Health")) },
        "/api/openapi.json": { "get": call("getOpenApi", "This document", 200, &json!({ "type": "object" })) },
    })
}

fn settings() -> Value {
    let duration =
        |what| json!({ "type": ["string", "integer"], "description": format!("{what}: \"90s\", or milliseconds.") });
    json!({
        "cron": text("An expression, such as \"0 0 3 * * *\". \"-\" never fires."),
        "fixed_rate": duration("From start to start"),
        "fixed_delay": duration("From finish to start"),
        "at": text("A time that has not passed: \"2030-01-01T09:00Z\", or \"2030-01-01 09:00\" with `zone`."),
        "trigger": text("Triggers in their text form, with \";\" between them."),
        "initial_delay": duration("How long nothing fires. Alone, when to run once"),
        "zone": text("An IANA name. The default is the job's."),
        "dialect": { "type": "string", "enum": ["unix", "spring", "quartz"] },
    })
}

fn schemas() -> Value {
    let new_job = json!({
        "name": text("Not the name of another job."),
        "task": text("One of /api/tasks."),
        "payload": { "description": "What the task takes, up to 1 MiB." },
    });
    json!({
        "Schedule": {
            "type": "object",
            "description": "One of cron, fixed_rate, fixed_delay, at and trigger, or initial_delay alone.",
            "properties": settings(),
            "additionalProperties": false,
        },
        "NewJob": {
            "type": "object",
            "description": "Beside the schedule may stand any option of the attribute, such as retries or group.",
            "required": ["name", "task"],
            "properties": merged(&new_job, &settings()),
            "additionalProperties": { "type": ["string", "integer", "boolean"] },
        },
        "Job": job(),
        "Run": object(&json!({
            "run_id": text("The same for each attempt of a run."),
            "attempt": count("From 1."),
            "scheduled_at": instant(),
            "started_at": instant(),
            "lateness_ms": { "type": "number" },
            "duration_ms": { "type": "number" },
            "result": one_of(RESULTS),
            "error": nullable(text("Cut to 4 KiB.")),
            "node": nullable(text("Where it ran, if the job is stored.")),
        })),
        "Task": object(&json!({
            "name": text("What a new job calls it."),
            "description": nullable(text("From its doc comment.")),
            "payload_type": nullable(text("The Rust type of its payload.")),
        })),
        "Pool": object(&json!({
            "name": text("What jobs call it."),
            "size": count("How many runs it allows at once."),
            "active": count("Runs in progress."),
            "waiting": count("Due runs that wait for a slot."),
        })),
        "Node": object(&json!({
            "name": text("Its name in the cluster."),
            "started_at": instant(),
            "last_heartbeat": instant(),
            "this_node": flag("Whether it is the one that answers."),
        })),
        "Minute": object(&json!({
            "start": instant(),
            "count": count("Jobs with an occurrence in this minute."),
            "examples": list(&text("The name of one of them.")),
        })),
        "Preview": object(&json!({
            "schedule": text("In English."),
            "zone": nullable(text("The zone that it is read in.")),
            "upcoming": list(&instant()),
        })),
        "Health": object(&json!({
            "status": { "type": "string", "enum": ["ok", "standby"] },
            "node": nullable(text("This node, if there is a store.")),
            "time": instant(),
            "read_only": flag("Whether changes are refused."),
        })),
        "Error": object(&json!({ "error": text("What is wrong, and how to fix it.") })),
    })
}

fn job() -> Value {
    let mut job = object(&json!({
        "name": text("Its full name."),
        "description": nullable(text("From its doc comment.")),
        "group": nullable(text("Its group.")),
        "pool": text("The pool that it runs on."),
        "scope": { "type": "string", "enum": ["node", "cluster"] },
        "annotated": flag("Whether #[scheduled] declares it."),
        "task": nullable(text("The task that it runs.")),
        "orphaned": flag("It is stored, and no live node has its code and its pool."),
        "problem": nullable(text("Why its row in the store cannot be used. Its schedule and options are then null.")),
        "running_on": list(&text("A node that holds an attempt in progress.")),
        "outdated_nodes": list(&text("A live node with an older declaration of it.")),
        "state": { "type": "string", "enum": STATES.iter().map(|(name, _)| *name).chain([BROKEN]).collect::<Vec<_>>() },
        "paused": flag("A run may still be in progress."),
        "failing": flag("It has failed, and not succeeded since."),
        "running": count("Runs in progress or waiting for a retry."),
        "schedule": nullable(text("In English.")),
        "trigger": nullable(text("The text form, which a schedule's `trigger` takes back.")),
        "zone": nullable(text("The zone of triggers that name none.")),
        "overridden": flag("Whether another schedule than the declared one is in force."),
        "declared_schedule": nullable(text("In English, while it is overridden.")),
        "next_run": nullable(instant()),
        "upcoming": list(&instant()),
        "last_run": nullable(instant()),
        "last_result": nullable(one_of(RESULTS)),
        "last_error": nullable(text("Its latest failure, even if it has succeeded since.")),
        "runs": count("Runs that have started."),
        "failures": count("Attempts that have failed."),
        "skipped": count("Occurrences dropped by the overlap policy, a pause or a predicate."),
        "missed": count("Occurrences dropped by the misfire policy."),
        "options": nullable(json!({ "type": "object", "additionalProperties": text("An option that differs from its default.") })),
    }));
    job["properties"]["payload"] = json!({ "description": "Its task's payload. A listing leaves it out." });
    job
}

fn call(id: &str, summary: &str, status: u16, answer: &Value) -> Value {
    let mut success = json!({ "description": "Done." });
    if !answer.is_null() {
        success["content"] = content(answer);
    }
    let refusal = json!({
        "description": "Nothing has changed. 400: unreadable. 401: no token. 403: read-only, or from another site. \
            404: no such job. 409: the name is taken or ambiguous, or the job does not allow it. 413: over 2 MiB. \
            422: a bad schedule, option or payload.",
        "content": content(&named("Error")),
    });
    let outage = json!({ "description": "Shut down, or the store is down.", "content": content(&named("Error")) });
    let responses = json!({ status.to_string(): success, "4XX": refusal, "503": outage });
    json!({ "operationId": id, "summary": summary, "responses": responses })
}

fn with_query(call: &Value, parameters: &Value) -> Value {
    let parameters = members(parameters).map(|(name, schema)| json!({ "name": name, "in": "query", "schema": schema }));
    merged(call, &json!({ "parameters": parameters.collect::<Vec<_>>() }))
}

fn with_body(call: &Value, schema: &Value) -> Value {
    merged(call, &json!({ "requestBody": { "required": true, "content": content(schema) } }))
}

fn content(schema: &Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}

fn members(object: &Value) -> impl Iterator<Item = (String, Value)> {
    object.as_object().cloned().unwrap_or_default().into_iter()
}

fn merged(first: &Value, second: &Value) -> Value {
    members(first).chain(members(second)).collect::<Map<_, _>>().into()
}

fn object(properties: &Value) -> Value {
    let required: Vec<String> = members(properties).map(|(name, _)| name).collect();
    json!({ "type": "object", "required": required, "properties": properties })
}

fn named(schema: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{schema}") })
}

fn nullable(schema: Value) -> Value {
    json!({ "oneOf": Value::Array(vec![schema, json!({ "type": "null" })]) })
}

fn list(items: &Value) -> Value {
    json!({ "type": "array", "items": items })
}

fn one_of<T>(names: &[(&str, T)]) -> Value {
    json!({ "type": "string", "enum": names.iter().map(|(name, _)| name).collect::<Vec<_>>() })
}

fn text(description: &str) -> Value {
    json!({ "type": "string", "description": description })
}

fn count(description: &str) -> Value {
    json!({ "type": "integer", "minimum": 0, "description": description })
}

fn flag(description: &str) -> Value {
    json!({ "type": "boolean", "description": description })
}

fn instant() -> Value {
    json!({ "type": "string", "format": "date-time" })
}
