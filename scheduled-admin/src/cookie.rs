//! Reading a request's cookies.

use axum::http::HeaderMap;
use axum::http::header::COOKIE;

/// Every value of the cookie `name`. A browser sends several when one admin is nested under another's prefix.
pub(crate) fn values<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = &'a str> {
    let pairs = headers.get_all(COOKIE).iter().flat_map(|header| header.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(move |pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('='))
}
