//! Joins the API, the pages and the middleware into one router.

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use scheduled_runtime::Scheduler;

use crate::auth::Auth;
use crate::state::AppState;
use crate::{api, log, middleware, pages};

/// Room for a payload of 1 MiB and the rest of its job.
const MAX_BODY_BYTES: usize = 2 * 1024 * 1024;

/// The dashboard at `/` and the API at `/api`.
///
/// Every link in it is relative, so it works under any prefix, even one that a proxy strips. Mount it with
/// `nest_service`, which answers both `/admin` and `/admin/`. `nest` answers only the one that it was given.
pub fn router(scheduler: Scheduler, auth: Auth) -> Router {
    if let Some(error) = auth.config_error() {
        log::emit!(ERROR, "{error}");
    }
    let admin = AppState { scheduler, auth };
    // A layer wraps only the routes above it, so the public routes need no token.
    Router::new()
        .merge(api::routes())
        .merge(pages::routes())
        .route_layer(from_fn_with_state(admin.clone(), middleware::require_auth))
        .merge(pages::public_routes())
        .route_layer(from_fn(middleware::render_error_page))
        .route_layer(from_fn(middleware::reject_cross_site))
        .route_layer(map_response(middleware::add_security_headers))
        .route_layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(admin)
}
