//! Calls on the same job take effect in the order that they were made, even if none is awaited.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use crate::mutex::lock;

/// Which jobs a call concerns.
pub(crate) enum Touches {
    Nothing,
    /// It reads the job with this name.
    Reads(Arc<str>),
    /// It changes the jobs with these names.
    Changes(Vec<Arc<str>>),
    /// It gives these names to jobs in memory, and only reads the store.
    Takes(Vec<Arc<str>>),
    /// It may change any job, in one transaction.
    ChangesAny,
    /// The same in many transactions. That may take long, so later calls do not wait for it.
    ChangesAnySlowly,
}

impl Touches {
    pub(super) fn writes(&self) -> bool {
        !matches!(self, Self::Nothing | Self::Reads(_) | Self::Takes(_))
    }
}

/// Closes when its call has ended. It changes each time that a call which is retried without limit fails.
type Done = watch::Receiver<()>;

#[derive(Default)]
pub(super) struct CallOrder(Mutex<Latest>);

#[derive(Default)]
struct Latest {
    by_name: HashMap<Arc<str>, Done>,
    on_any: Option<Done>,
}

/// A call's place in the order. Dropping it lets the next ones go.
pub(super) struct Turn {
    order: Arc<CallOrder>,
    earlier: Vec<Done>,
    names: Vec<Arc<str>>,
    done: watch::Sender<()>,
}

impl CallOrder {
    pub(super) fn has_calls_on(&self, name: &str) -> bool {
        lock(&self.0).by_name.contains_key(name)
    }

    pub(super) fn enter(self: &Arc<Self>, touches: Touches) -> Turn {
        let mut turn =
            Turn { order: self.clone(), earlier: Vec::new(), names: Vec::new(), done: watch::Sender::new(()) };
        let Latest { by_name, on_any } = &mut *lock(&self.0);
        turn.earlier.extend(on_any.clone().filter(|_| !matches!(touches, Touches::Nothing)));
        match touches {
            Touches::Nothing => {}
            Touches::Reads(name) => turn.earlier.extend(by_name.get(&name).cloned()),
            Touches::Changes(names) | Touches::Takes(names) => {
                let own = turn.done.subscribe();
                let earlier = names.iter().filter_map(|name| by_name.insert(name.clone(), own.clone()));
                turn.earlier.extend(earlier.filter(|earlier| !earlier.same_channel(&own)));
                turn.names = names;
            }
            Touches::ChangesAny => {
                turn.earlier.extend(std::mem::take(by_name).into_values());
                *on_any = Some(turn.done.subscribe());
            }
            Touches::ChangesAnySlowly => turn.earlier.extend(by_name.values().cloned()),
        }
        turn.earlier.iter_mut().for_each(Done::mark_unchanged);
        turn
    }
}

impl Turn {
    /// Returns `false` if an earlier call has just failed and will be tried again, which may go on for long.
    pub(super) async fn wait(&mut self) -> bool {
        while let Some(earlier) = self.earlier.last_mut() {
            if earlier.changed().await.is_ok() {
                return false;
            }
            self.earlier.pop();
        }
        true
    }

    pub(super) async fn wait_without_limit(&mut self) {
        while !self.wait().await {
            self.report_failure();
        }
    }

    pub(super) fn report_failure(&self) {
        self.done.send_replace(());
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if !self.earlier.is_empty()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            // It gave up before its turn, and the calls behind it must still follow those ahead of it.
            let done = std::mem::replace(&mut self.done, watch::Sender::new(()));
            let (order, earlier, names) =
                (self.order.clone(), std::mem::take(&mut self.earlier), std::mem::take(&mut self.names));
            let mut rest = Self { order, earlier, names, done };
            return drop(runtime.spawn(async move { rest.wait_without_limit().await }));
        }
        let (own, by_name) = (self.done.subscribe(), &mut lock(&self.order.0).by_name);
        for name in &self.names {
            if by_name.get(name).is_some_and(|latest| latest.same_channel(&own)) {
                by_name.remove(name);
            }
        }
        // A large `add_all` would otherwise leave its room behind.
        by_name.shrink_to(1024.max(by_name.len() * 4));
    }
}
