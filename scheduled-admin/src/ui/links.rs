//! Links between pages. They are relative, so that the dashboard works under any prefix.

/// A relative link with a query string.
pub(crate) fn link(page: &str, query: &impl serde::Serialize) -> String {
    match serde_urlencoded::to_string(query).expect("a query is made of text") {
        query if query.is_empty() => page.to_owned(),
        query => format!("{page}?{query}"),
    }
}

pub(crate) fn job_link(name: &str) -> String {
    link("job", &[("name", name)])
}
