//! The worker under a simulated clock. It sleeps on tokio's timer, so paused time leaps to the next run.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use super::{Executor, Timetable};

/// tokio's timer reaches about two years ahead.
const LONGEST_SLEEP: Duration = Duration::from_hours(365 * 24);

pub(super) async fn work<T: Timetable>(executor: Arc<Executor<T>>) {
    let Some(wakeup) = &executor.simulated else { return };
    let mut steps = executor.clock.steps();
    loop {
        let wait = {
            let (locked, now) = executor.work(executor.lock());
            if locked.timetable.is_stopped() {
                return;
            }
            locked.next_wake(now).map(|tick| Duration::from_nanos(tick.saturating_sub(now.tick)))
        };
        let (mut notified, mut stepped) = (pin!(wakeup.notified()), pin!(steps.changed()));
        let woken = poll_fn(|cx| {
            let is_woken = notified.as_mut().poll(cx).is_ready() || stepped.as_mut().poll(cx).is_ready();
            if is_woken { Poll::Ready(()) } else { Poll::Pending }
        });
        match wait {
            Some(wait) => _ = tokio::time::timeout(wait.min(LONGEST_SLEEP), woken).await,
            None => woken.await,
        }
    }
}
