//! The threads that talk to databases. No job runs on them, so a busy or blocked program cannot starve them.

use std::sync::{LazyLock, mpsc};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::oneshot;

/// Claims, completions and control calls. One thread can read a claim while the other writes completions.
pub(crate) static WORK: LazyLock<Runtime> = LazyLock::new(|| runtime("scheduled-store", 2));
/// Leases alone, so that no large batch can make one late.
pub(crate) static LEASES: LazyLock<Runtime> = LazyLock::new(|| runtime("scheduled-lease", 1));

fn runtime(name: &str, threads: usize) -> Runtime {
    let runtime = Builder::new_multi_thread().worker_threads(threads).thread_name(name).enable_all().build();
    runtime.expect("the system can start a thread")
}

/// Keeps a test's paused tokio clock from leaping ahead while the database works, until it is dropped.
pub(crate) struct ClockHold {
    _until_dropped: mpsc::Sender<()>,
}

impl ClockHold {
    pub(crate) fn of(runtime: &Handle) -> Self {
        // Paused time waits for blocking tasks, and for nothing else.
        let (sender, dropped) = mpsc::channel();
        runtime.spawn_blocking(move || dropped.recv());
        Self { _until_dropped: sender }
    }
}

/// Starts `work` now. Its answer can be awaited on any thread, with or without a runtime.
pub(crate) fn spawn<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
    hold: Option<ClockHold>,
    work: F,
) -> impl Future<Output = T> + use<T, F> {
    let (sender, answer) = oneshot::channel();
    WORK.spawn(async move {
        _ = sender.send(work.await);
        drop(hold);
    });
    async { answer.await.expect("the store's work does not panic") }
}

/// Runs `work` where stores do their I/O, in real time. A paused tokio clock stands still until it is done.
pub async fn on_store_thread<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    spawn(Handle::try_current().ok().as_ref().map(ClockHold::of), work).await
}
