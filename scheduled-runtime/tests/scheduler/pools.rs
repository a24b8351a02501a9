use scheduled_runtime::{ErrorKind, Scheduler, trigger};
use tokio::time::sleep;

use crate::support::{Sim, rate, secs};

#[tokio::test(start_paused = true)]
async fn a_pool_limits_runs_and_leaves_other_pools_alone() {
    let sim = Sim::with(|builder| builder.pool("reports", 2));
    for n in 0..5 {
        sim.add(sim.planned(|_| (10, Ok(()))).name(n.to_string()).pool("reports").trigger(rate(100)));
    }
    sim.add(sim.job().trigger(trigger::after(secs(3))));
    sim.until(5).await;
    let reports = sim.scheduler.pool("reports").unwrap();
    assert_eq!((reports.size(), reports.active(), reports.waiting()), (2, 2, 3));
    sim.until(50).await;
    assert_eq!((sim.starts(), reports.active(), reports.waiting()), (vec![0, 0, 3, 10, 10, 20], 0, 0));
}

#[tokio::test(start_paused = true)]
async fn in_a_full_pool_priority_goes_first_and_then_the_longest_wait() {
    let sim = Sim::with(|builder| builder.pool_size(1));
    sim.occupy(10);
    for (due, priority) in [(1, -1), (3, 0), (2, 0), (4, 5)] {
        sim.add(sim.job().name(due.to_string()).priority(priority).trigger(trigger::after(secs(due))));
    }
    sim.until(10).await;
    assert_eq!(sim.scheduled(), [4, 2, 3, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_pool_runs_closures_and_refuses_when_its_queue_is_full() {
    let sim = Sim::with(|builder| builder.pool("small", 2).pool_queue_limit("small", 1));
    let pool = sim.scheduler.pool("small").unwrap();
    let slow = |n: u32| {
        pool.submit(async move {
            sleep(secs(10)).await;
            n
        })
    };
    let accepted = [slow(1), slow(2), slow(3)];
    for second in [0, 1] {
        sim.at(second).await;
        let refusal = slow(4).await.unwrap_err();
        assert_eq!((refusal.kind(), refusal.to_string().contains("\"small\" is full")), (ErrorKind::QueueFull, true));
    }
    assert_eq!((pool.active(), pool.waiting()), (2, 1));
    for (reply, expected) in accepted.into_iter().zip(1..) {
        assert_eq!(reply.await.unwrap(), expected);
    }
    assert_eq!((sim.clock.now(), pool.submit_blocking(|| "sync").await.unwrap()), (sim.wall(20), "sync"));
}

#[tokio::test(start_paused = true)]
async fn a_closures_panic_goes_to_its_caller_alone() {
    let sim = Sim::new();
    let error = sim.scheduler.pool("default").unwrap().submit_blocking(|| -> u8 { panic!("boom") }).await.unwrap_err();
    assert_eq!((error.kind(), error.to_string()), (ErrorKind::Panicked, "the closure panicked: boom".to_owned()));
    assert_eq!(sim.failures(), []);
}

#[test]
fn start_lists_every_mistake_in_the_settings() {
    let builder =
        Scheduler::builder().pool("reports", 0).pool_queue_limit("report", 1).zone("Berlin").only(["nothing"]);
    let message = builder.properties(|_| Some("maybe".to_owned())).start().unwrap_err().to_string();
    for part in ["has size 0", "did you mean \"reports\"", "\"Europe/Berlin\"", "\"nothing\"", "SCHEDULED_STANDBY"] {
        assert!(message.contains(part), "{part} is not in: {message}");
    }
}
