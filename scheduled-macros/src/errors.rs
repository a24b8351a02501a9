//! Joins errors, so that one compilation reports every mistake.

/// Like `collect`, but it fails with all of the errors, not only the first.
pub(crate) fn collect_all<T>(results: impl IntoIterator<Item = syn::Result<T>>) -> syn::Result<Vec<T>> {
    let mut errors = Vec::new();
    let values = results.into_iter().filter_map(|result| result.map_err(|error| errors.push(error)).ok()).collect();
    if errors.is_empty() { Ok(values) } else { Err(combine(errors)) }
}

pub(crate) fn combine(errors: impl IntoIterator<Item = syn::Error>) -> syn::Error {
    let mut errors = errors.into_iter();
    let mut first = errors.next().expect("a failure has at least one error");
    first.extend(errors);
    first
}
