//! Reading a request's JSON object.

use std::collections::BTreeMap;
use std::fmt;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use serde::de::{self, Deserializer, MapAccess};
use serde_json::Value;

use crate::error::HttpError;

/// The members of the body. `Content-Type` is ignored, because `curl -d` labels every body as a form.
pub(super) struct JsonObject(BTreeMap<String, Value>);

impl<S: Send + Sync> FromRequest<S> for JsonObject {
    type Rejection = HttpError;

    async fn from_request(request: Request, state: &S) -> Result<Self, HttpError> {
        let bytes = Bytes::from_request(request, state).await?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        serde_json::from_slice(json).map_err(|error| {
            let status = if error.is_data() { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::BAD_REQUEST };
            HttpError::new(status, format!("the body must be one JSON object in UTF-8: {:.300}", error.to_string()))
        })
    }
}

impl JsonObject {
    pub(super) fn take(&mut self, key: &str) -> Value {
        self.0.remove(key).unwrap_or_default()
    }

    pub(super) fn take_optional_text(&mut self, key: &str) -> Result<Option<String>, HttpError> {
        text(key, self.take(key))
    }

    pub(super) fn take_text(&mut self, key: &str) -> Result<String, HttpError> {
        self.take_optional_text(key)?.ok_or_else(|| HttpError::invalid(format!("`{key}` is missing")))
    }

    /// The members that have not been taken, as text for the runtime's parsers. A `null` counts as absent.
    pub(super) fn settings(self) -> Result<Vec<(String, String)>, HttpError> {
        let setting = |(key, value): (String, Value)| text(&key, value).map(|text| Some((key, text?))).transpose();
        self.0.into_iter().filter_map(setting).collect()
    }
}

fn text(key: &str, value: Value) -> Result<Option<String>, HttpError> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text)),
        // Some languages write 3 as 3.0.
        Value::Number(number) if number.is_f64() => Ok(number.as_f64().map(|number| number.to_string())),
        Value::Number(_) | Value::Bool(_) => Ok(Some(value.to_string())),
        Value::Array(_) | Value::Object(_) => Err(HttpError::invalid(format!(
            "`{key:.100}` cannot hold a list or an object; settings stand side by side, as in \
             {{\"cron\": \"0 0 3 * * *\", \"zone\": \"UTC\"}}"
        ))),
    }
}

/// Rejects a duplicate key, where a plain map would silently keep the last value.
impl<'de> de::Deserialize<'de> for JsonObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(BTreeMap::new()))
    }
}

impl<'de> de::Visitor<'de> for JsonObject {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = members.next_entry::<String, Value>()? {
            if self.0.insert(key.clone(), value).is_some() {
                return Err(de::Error::custom(format!("`{key}` is given twice")));
            }
        }
        Ok(self)
    }
}
