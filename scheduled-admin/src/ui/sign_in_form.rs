//! The sign-in form, which is shown in place of any page until the browser has a session.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::html;

use super::{components, layout};

/// A 401 with the form. `next` is the page to go to after signing in.
pub(crate) fn response(next: &str, error: Option<&str>) -> Response {
    let form = html! {
        h1 { "Sign in" }
        @if let Some(error) = error { (components::error_banner(error)) }
        form.fields method="post" action="sign-in" {
            input type="hidden" name="next" value=(next);
            label { "Admin token" input type="password" name="token" required autofocus autocomplete="current-password"; }
            button.primary { "Sign in" }
        }
    };
    (StatusCode::UNAUTHORIZED, layout::standalone("Sign in", &form)).into_response()
}
