//! What a request passes through before and after its handler.

mod auth;
mod cross_site;
mod error_page;
mod security_headers;

pub(crate) use auth::require_auth;
pub(crate) use cross_site::reject_cross_site;
pub(crate) use error_page::render_error_page;
pub(crate) use security_headers::add_security_headers;
