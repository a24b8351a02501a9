//! Serving the admin in a program that has no web server.

use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};

use scheduled_runtime::Scheduler;
use tokio::sync::oneshot;

use crate::auth::Auth;
use crate::log;
use crate::router::router;

/// The server that [`serve`] started. Dropping it stops nothing.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    stop: oneshot::Sender<()>,
}

impl Server {
    /// The address that it listens on. If port 0 was asked for, this has the port that the system chose.
    #[must_use]
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Closes the port and every connection, without waiting for either. The scheduler goes on.
    pub fn stop(self) {
        _ = self.stop.send(());
    }
}

/// Serves the dashboard and the API over plain HTTP, and returns once the address is bound.
///
/// It runs on a thread of its own, so it works in a plain `fn main`, and still answers if the program's own
/// async runtime is blocked.
///
/// ```
/// use scheduled_admin::Auth;
///
/// # let scheduler = scheduled_runtime::Scheduler::builder().without_annotated_jobs().start()?;
/// let server = scheduled_admin::serve(scheduler.clone(), Auth::token("a long random secret"), "127.0.0.1:0")?;
/// println!("the dashboard is at http://{}", server.address());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// The address cannot be bound, the token is too short, or `auth` is [`Auth::handled_by_app`]. That relies on your own
/// middleware, which `serve` cannot run.
pub fn serve(scheduler: Scheduler, auth: Auth, address: impl ToSocketAddrs) -> io::Result<Server> {
    let no_token = "`serve` has no place for your middleware, so it needs `Auth::token`; or nest `router` in your app";
    if let Some(error) = auth.config_error().or(auth.key().is_none().then_some(no_token)) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, error));
    }
    let listener = TcpListener::bind(address)
        .map_err(|error| io::Error::new(error.kind(), format!("the admin cannot listen on its address: {error}")))?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    let app = router(scheduler, auth).into_make_service_with_connect_info::<SocketAddr>();
    let (stop, stopped) = oneshot::channel();
    let serving = async move {
        let server = tokio::spawn(axum::serve(tokio::net::TcpListener::from_std(listener)?, app).into_future());
        // The receiver fails when the `Server` is dropped, and then serving goes on.
        if stopped.await.is_ok() { Ok(()) } else { server.await? }
    };
    std::thread::Builder::new().name("scheduled-admin".to_owned()).spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        if let Err(error) = runtime.and_then(|runtime| runtime.block_on(serving)) {
            log::emit!(ERROR, "the admin on {address} has stopped: {error}");
        }
    })?;
    Ok(Server { address, stop })
}
