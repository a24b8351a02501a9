//! State, the context, and parameter types from outside the runtime.

use std::sync::Arc;
use std::time::Duration;

use scheduled_runtime::{JobContext, JobError, Parameter, ParameterSetup, scheduled};

use crate::{Log, builder, problems, run};

struct Greeting(&'static str);

#[scheduled(fixed_rate = "1m")]
async fn every_form(borrowed: &Greeting, owned: Arc<Greeting>, borrowed_arc: &Arc<Greeting>, log: &Log) {
    tokio::task::yield_now().await;
    assert!(Arc::ptr_eq(&owned, borrowed_arc) && std::ptr::eq(borrowed, &raw const *owned));
    log.push(borrowed.0);
}

#[tokio::test(start_paused = true)]
async fn state_is_found_however_it_is_given_and_taken() {
    let ways: [fn(_) -> _; 3] = [
        |builder: scheduled_runtime::Builder| builder.state(Greeting("hello")),
        |builder| builder.state(Arc::new(Greeting("hello"))),
        |builder| builder.shared_state(Arc::new(Greeting("hello"))),
    ];
    for give in ways {
        let (builder, log) = builder(&["every_form"]);
        give(builder).start().unwrap();
        assert_eq!(log.after(0).await, ["hello"]);
    }
}

trait Mailer: Send + Sync {
    fn sender(&self) -> &'static str;
}

impl Mailer for Greeting {
    fn sender(&self) -> &'static str {
        self.0
    }
}

#[scheduled(fixed_rate = "1m")]
async fn mails(borrowed: &dyn Mailer, owned: Arc<dyn Mailer>, log: &Log) {
    tokio::task::yield_now().await;
    log.push(format!("{} {}", borrowed.sender(), owned.sender()));
}

#[tokio::test(start_paused = true)]
async fn state_may_be_a_trait_object() {
    let (builder, log) = builder(&["mails"]);
    builder.shared_state::<dyn Mailer>(Arc::new(Greeting("post"))).start().unwrap();
    assert_eq!(log.after(0).await, ["post post"]);
}

#[tokio::test(start_paused = true)]
async fn two_states_of_one_type_are_refused() {
    let [problem] = problems(builder(&[]).0.state(Greeting("a")).state(Greeting("b"))).try_into().unwrap();
    assert!(problem.starts_with("the builder has two states of type `macros::parameters::Greeting`"), "{problem}");
}

/// Takes two seconds to open, and fails on a run's first attempt.
struct Connection<'run>(&'run Log);

impl Parameter for Connection<'_> {
    type Prepared = Arc<Log>;
    type Value<'run> = Connection<'run>;

    fn prepare(setup: &mut ParameterSetup<'_>) -> Result<Arc<Log>, JobError> {
        if setup.is_async() { setup.state() } else { Err("a connection needs an async function".into()) }
    }

    async fn extract<'run>(log: &'run Arc<Log>, cx: &'run JobContext) -> Result<Connection<'run>, JobError> {
        tokio::time::sleep(Duration::from_secs(2)).await;
        if cx.attempt() == 1 { Err("refused".into()) } else { Ok(Connection(log)) }
    }
}

#[scheduled(fixed_rate = "1m", retries = 1)]
async fn connects(connection: Connection<'_>) {
    connection.0.push("connected");
}

#[scheduled(fixed_rate = "1m")]
fn connects_in_sync(_: Connection<'_>) {}

#[tokio::test(start_paused = true)]
async fn a_foreign_parameter_can_wait_fail_and_refuse_a_function() {
    assert_eq!(run("connects", 1).await, [""; 0]);
    assert_eq!(run("connects", 10).await, ["failed: refused", "connected"]);
    let [problem] = problems(builder(&["connects_in_sync"]).0).try_into().unwrap();
    assert!(problem.ends_with("connects_in_sync\": a connection needs an async function"), "{problem}");
}
