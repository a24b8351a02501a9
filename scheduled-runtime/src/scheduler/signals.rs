//! Listening for Ctrl-C and SIGTERM, on a thread of our own so that a job that blocks the runtime cannot hide them.

use std::future::poll_fn;
use std::io;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("scheduled-signal").enable_all().build()
});

/// Calls `on_signal` for each signal from now on, until the returned value is dropped.
pub(super) fn listen(mut on_signal: impl FnMut() + Send + 'static) -> io::Result<JoinSet<()>> {
    let _inside = RUNTIME.as_ref().map_err(io::Error::other)?.enter();
    let (mut signals, mut listener) = (Signals::new()?, JoinSet::new());
    listener.spawn(poll_fn(move |cx| {
        while signals.has_next(cx) {
            on_signal();
        }
        Poll::Pending
    }));
    Ok(listener)
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    fn has_next(&mut self, cx: &mut Context<'_>) -> bool {
        self.0.iter_mut().any(|signal| signal.poll_recv(cx) == Poll::Ready(Some(())))
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlShutdown);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        Ok(Self(tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_shutdown()?))
    }

    fn has_next(&mut self, cx: &mut Context<'_>) -> bool {
        self.0.poll_recv(cx) == Poll::Ready(Some(())) || self.1.poll_recv(cx) == Poll::Ready(Some(()))
    }
}
