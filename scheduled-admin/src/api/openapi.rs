//! The parts of the OpenAPI document that all calls share. The rest comes from the handlers and their types.

use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{IntoResponses, Modify, OpenApi};

use crate::error::ErrorBody;

#[derive(OpenApi)]
#[openapi(
    info(title = "scheduled admin"),
    // Relative to `/api/openapi.json`, this is the prefix that the admin is under.
    servers((url = "..")),
    security(("token" = [])),
    components(schemas(ErrorBody)),
    modifiers(&BearerToken),
)]
pub(super) struct BaseDocument;

struct BearerToken;

impl Modify for BearerToken {
    fn modify(&self, document: &mut utoipa::openapi::OpenApi) {
        let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        document.components.get_or_insert_default().add_security_scheme("token", scheme);
    }
}

/// The error responses of every call.
#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the responses")]
pub(super) enum Errors {
    /// Nothing has changed. 400: the request cannot be read. 401: no valid token. 403: read-only, or a cross-site
    /// request. 404: no such job. 409: the name is taken or ambiguous, or the job does not allow the call. 413: the body
    /// is over 2 MiB. 422: a bad schedule, option or payload.
    #[response(status = "4XX")]
    Refused(ErrorBody),
    /// The scheduler has been shut down, or its store does not answer.
    #[response(status = 503)]
    Unavailable(ErrorBody),
}
