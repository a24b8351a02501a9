//! Jobs by the thousand, too many to log.

use scheduled_runtime::{ErrorKind, Job, Payload, Scheduler, task};

use crate::world::{World, eventually, sleep, trigger};

#[task]
async fn filler(Payload(seconds): Payload<u64>) {
    sleep(seconds).await;
}

/// One-shots that are due at once, and take this many seconds each.
pub(crate) fn crowd(count: usize, seconds: u64) -> impl Iterator<Item = Job> {
    let now = trigger("after 0s");
    (0..count).map(move |n| Job::call(filler, &seconds).name(format!("filler-{n}")).trigger(now.clone()))
}

/// Runs more jobs than either memory or a store keeps once they have ended, and waits until the oldest is gone.
/// It takes a minute, and returns the node to go on with.
pub(crate) async fn push_out_ended_jobs(world: &World, node: Scheduler) -> Scheduler {
    node.add(Job::call(filler, &0).name("oldest").trigger(trigger("after 0s"))).await.unwrap();
    node.add_all(crowd(10_100, 1)).await.unwrap();
    sleep(60).await;
    // A store prunes when a node starts.
    let node = world.restart(node).await;
    eventually(async || node.status("oldest").await.is_err_and(|error| error.kind() == ErrorKind::UnknownJob)).await;
    node
}
