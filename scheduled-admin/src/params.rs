//! The query parameters that filter and page a list, in both the API and the dashboard.

use scheduled_runtime::{JobOrder, JobQuery};
use serde::{Deserialize, Serialize};

use crate::names::{ORDERS, STATES, parse_name};
use crate::problem::Problem;

pub(crate) const DEFAULT_LIMIT: usize = 50;
pub(crate) const MAX_LIMIT: usize = 500;

/// Every field is text, because a form also sends the fields that were left empty. An empty one counts as absent.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ListParams {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) search: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) group: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) pool: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) state: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) failing: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) order: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) offset: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) limit: String,
    /// The action that a dashboard form has just performed, for the page to confirm.
    #[serde(skip_serializing)]
    pub(crate) done: String,
}

impl ListParams {
    pub(crate) fn query(&self) -> Result<JobQuery, Problem> {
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

    pub(crate) fn offset(&self) -> Result<usize, Problem> {
        parse_number("offset", &self.offset, 0, u32::MAX as usize)
    }

    pub(crate) fn limit(&self) -> Result<usize, Problem> {
        parse_number("limit", &self.limit, DEFAULT_LIMIT, MAX_LIMIT)
    }

    pub(crate) fn is_filtered(&self) -> bool {
        [&self.search, &self.group, &self.pool, &self.state, &self.failing].iter().any(|text| non_blank(text).is_some())
    }
}

pub(crate) fn non_blank(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

pub(crate) fn parse_number(what: &str, text: &str, default: usize, max: usize) -> Result<usize, Problem> {
    let Some(text) = non_blank(text) else { return Ok(default) };
    text.parse().ok().filter(|number| *number <= max).ok_or_else(|| {
        Problem::invalid(format!("`{what}` is a whole number from 0 to {max}, not {:?}", format!("{text:.100}")))
    })
}
