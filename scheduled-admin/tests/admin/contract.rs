//! Makes every call in `/api/openapi.json`, and holds its answer against that document.

use scheduled_runtime::Schedule;
use serde_json::{Value, json};

use crate::stored::stored_site;
use crate::support::{Site, settle};

fn fits(value: &Value, schema: &Value, document: &Value) -> bool {
    if let Some(reference) = schema["$ref"].as_str() {
        return fits(value, document.pointer(&reference[1..]).unwrap(), document);
    }
    if let Some(choices) = schema["oneOf"].as_array() {
        return choices.iter().any(|choice| fits(value, choice, document));
    }
    match &schema["type"] {
        Value::Array(kinds) => kinds.iter().any(|kind| fits_type(value, kind, schema, document)),
        // Only a schema with no constraint may accept anything, so that an unknown keyword cannot pass unchecked.
        Value::Null => schema.as_object().is_none_or(|keywords| keywords.keys().all(|key| key == "description")),
        kind => fits_type(value, kind, schema, document),
    }
}

fn fits_type(value: &Value, kind: &Value, schema: &Value, document: &Value) -> bool {
    match (kind.as_str().unwrap(), value) {
        ("object", Value::Object(members)) if schema["properties"].is_object() => {
            let is_described = |(key, value)| schema["properties"].get(key).is_some_and(|s| fits(value, s, document));
            let mut required = schema["required"].as_array().unwrap().iter();
            members.iter().all(is_described) && required.all(|key| members.contains_key(key.as_str().unwrap()))
        }
        ("object", Value::Object(members)) => {
            members.values().all(|value| fits(value, &schema["additionalProperties"], document))
        }
        ("array", Value::Array(items)) => items.iter().all(|item| fits(item, &schema["items"], document)),
        ("string", Value::String(_)) => schema["enum"].as_array().is_none_or(|names| names.contains(value)),
        ("integer", Value::Number(number)) => number.is_u64(),
        ("number", Value::Number(_)) | ("boolean", Value::Bool(_)) | ("null", Value::Null) => true,
        _ => false,
    }
}

#[tokio::test(start_paused = true)]
async fn every_call_needs_the_token_and_answers_as_described() {
    let folder = tempfile::tempdir().unwrap();
    let site = stored_site(&folder, |builder| builder).await;
    let document = site.call("GET /api/openapi.json").await.json(200);
    let mut calls = 0;
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, call) in item.as_object().unwrap().iter().filter(|(key, _)| *key != "parameters") {
            calls += 1;
            let job = |name: String| json!({ "name": name, "task": "complain", "payload": "no", "fixed_rate": "1h" });
            let fails_once = json!({ "name": calls.to_string(), "task": "complain", "payload": "no", "initial_delay": 0, "retries": 0 });
            let subject = if call["operationId"] == "retryJob" { fails_once } else { job(calls.to_string()) };
            site.call_with("POST /api/jobs", subject).await.json(201);
            settle().await;
            let query = if call["operationId"] == "previewQuery" { "?cron=@daily" } else { "" };
            let line = format!("{} {}{query}", method.to_uppercase(), path.replace("{name}", &calls.to_string()));
            let body = if call["operationId"] == "createJob" { job("new".into()) } else { json!({ "cron": "@daily" }) };
            let refusal = site.send(&line, &[], &body.to_string()).await.says(401, "Bearer").json(401);
            assert!(fits(&refusal, &call["responses"]["4XX"]["content"]["application/json"]["schema"], &document));

            let answer = site.call_with(&line, body).await;
            let described = call["responses"].get(answer.status.to_string());
            let schema =
                &described.unwrap_or_else(|| panic!("{line}: {answer:?}"))["content"]["application/json"]["schema"];
            let value = serde_json::from_str(&answer.text).unwrap_or_default();
            assert!(answer.status < 300 && fits(&value, schema, &document), "{line}: {value}");
        }
    }
    assert_eq!(calls, 20);
}

#[tokio::test(start_paused = true)]
async fn the_document_is_strict_about_a_job() {
    let site = Site::new();
    let document = site.call("GET /api/openapi.json").await.json(200);
    let schema = &document["components"]["schemas"]["Job"];
    let job = site.call("GET /api/jobs/backup").await.json(200);
    assert!(fits(&job, schema, &document));
    for key in job.as_object().unwrap().keys().filter(|key| *key != "payload") {
        let mut wrong = job.clone();
        wrong[key] = json!([[]]);
        assert!(!fits(&wrong, schema, &document), "{key} may have any type");
        wrong.as_object_mut().unwrap().remove(key);
        assert!(!fits(&wrong, schema, &document), "{key} may be left out");
    }
}

#[tokio::test(start_paused = true)]
async fn the_document_has_the_schedule_keys_that_the_parser_takes() {
    let document = Site::new().call("GET /api/openapi.json").await.json(200);
    let described = document["components"]["schemas"]["Schedule"]["properties"].as_object().unwrap();
    assert_eq!(described.len(), Schedule::SETTINGS.len());
    assert!(Schedule::SETTINGS.iter().all(|key| described.contains_key(*key)), "{described:?}");
}

#[tokio::test(start_paused = true)]
async fn every_reference_in_the_document_resolves() {
    let answer = Site::new().call("GET /api/openapi.json").await;
    let document = answer.json(200);
    let references: Vec<_> = answer.text.split('"').filter_map(|text| text.strip_prefix("#/")).collect();
    assert!(!references.is_empty());
    for reference in references {
        assert!(document.pointer(&format!("/{reference}")).is_some(), "{reference}");
    }
}
