//! The query parameters that filter and page a list, in both the API and the dashboard.

use scheduled_runtime::{JobOrder, JobQuery};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use utoipa::openapi::path::{Parameter, ParameterIn};
use utoipa::openapi::{ObjectBuilder, Type};

use crate::error::HttpError;
use crate::names::{ORDERS, STATES, enum_schema, names_in, parse_name};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 500;
const MAX_OFFSET: usize = u32::MAX as usize;

/// Every field is text, because a form also sends the fields that were left empty. An empty one counts as absent.
#[derive(Clone, Default, Deserialize, Serialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ListParams {
    /// Part of the name, in any letter case.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) search: String,
    /// Only the jobs of this group.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) group: String,
    /// Only the jobs of this pool.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) pool: String,
    #[param(schema_with = state_schema)]
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) state: String,
    /// Only the jobs that have failed and not succeeded since, or only the others.
    #[param(value_type = bool)]
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) failing: String,
    #[param(schema_with = order_schema)]
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) order: String,
    #[param(schema_with = offset_schema)]
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) offset: String,
    #[param(schema_with = limit_schema)]
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) limit: String,
    /// The action that a dashboard form has just performed, for the page to confirm.
    #[param(ignore)]
    #[serde(skip_serializing)]
    pub(crate) done: String,
}

impl ListParams {
    pub(crate) fn query(&self) -> Result<JobQuery, HttpError> {
        let order =
            non_blank(&self.order).map_or(Ok(JobOrder::FailingFirst), |text| parse_name(ORDERS, "order", text))?;
        let mut query = JobQuery::new().search(&self.search).order(order).offset(self.offset()?).limit(self.limit()?);
        if let Some(group) = non_blank(&self.group) {
            query = query.group(group);
        }
        if let Some(pool) = non_blank(&self.pool) {
            query = query.pool(pool);
        }
        if let Some(state) = non_blank(&self.state) {
            query = query.state(parse_name(STATES, "state", state)?);
        }
        if let Some(failing) = non_blank(&self.failing) {
            query = query.failing(parse_name(&[("true", true), ("false", false)], "failing", failing)?);
        }
        Ok(query)
    }

    pub(crate) fn offset(&self) -> Result<usize, HttpError> {
        parse_number("offset", &self.offset, 0, MAX_OFFSET)
    }

    pub(crate) fn limit(&self) -> Result<usize, HttpError> {
        parse_number("limit", &self.limit, DEFAULT_LIMIT, MAX_LIMIT)
    }

    pub(crate) fn is_filtered(&self) -> bool {
        [&self.search, &self.group, &self.pool, &self.state, &self.failing].iter().any(|text| non_blank(text).is_some())
    }
}

/// For the OpenAPI document: the part of [`ListParams`] that a list with no filters takes.
pub(crate) struct PageParams;

impl IntoParams for PageParams {
    fn into_params(location: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let mut parameters = ListParams::into_params(location);
        parameters.retain(|parameter| matches!(parameter.name.as_str(), "offset" | "limit"));
        parameters
    }
}

pub(crate) fn non_blank(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

pub(crate) fn parse_number(what: &str, text: &str, default: usize, max: usize) -> Result<usize, HttpError> {
    let Some(text) = non_blank(text) else { return Ok(default) };
    text.parse().ok().filter(|number| *number <= max).ok_or_else(|| {
        HttpError::invalid(format!("`{what}` is a whole number from 0 to {max}, not {:?}", format!("{text:.100}")))
    })
}

/// The OpenAPI schema of what [`parse_number`] accepts.
pub(crate) fn number_schema(default: usize, max: usize) -> ObjectBuilder {
    ObjectBuilder::new().schema_type(Type::Integer).minimum(Some(0)).maximum(Some(max)).default(Some(default.into()))
}

fn offset_schema() -> ObjectBuilder {
    number_schema(0, MAX_OFFSET).description(Some("How many items to skip."))
}

fn limit_schema() -> ObjectBuilder {
    number_schema(DEFAULT_LIMIT, MAX_LIMIT).description(Some("The most items to return."))
}

fn state_schema() -> ObjectBuilder {
    enum_schema(names_in(STATES)).description(Some("Only the jobs in this state."))
}

fn order_schema() -> ObjectBuilder {
    enum_schema(names_in(ORDERS)).description(Some("By default, failing jobs come first."))
}
