//! Starts nodes, and gathers what they print.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use scheduled_runtime::{Job, JobState, JobStatus, Misfire, Overlap, RunResult, Scheduler, trigger};
use tokio::sync::OnceCell;

use crate::support::{Db, Kind};

pub(crate) const LEASE: Duration = Duration::from_secs(3);
/// For nodes that are going to die, so that the test need not wait long for each.
pub(crate) const SHORT_LEASE: (&str, &str) = ("LEASE_MILLIS", "1000");
/// Longer than any test.
pub(crate) const HANG: (&str, &str) = ("RUN_MILLIS", "600000");

/// A test that restarts a server has the servers to itself.
static SERVERS: RwLock<()> = RwLock::new(());

pub(crate) struct Cluster {
    pub(crate) db: Db,
    lines: Arc<Mutex<Vec<Line>>>,
    /// What the processes have written to standard error.
    log: Arc<Mutex<Vec<String>>>,
    observer: OnceCell<Scheduler>,
}

#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub(crate) node: String,
    pub(crate) what: String,
    pub(crate) job: String,
    pub(crate) run_id: String,
    /// In milliseconds.
    pub(crate) occurrence: i64,
    #[allow(dead_code, reason = "the soak reads it")]
    pub(crate) at: Instant,
}

pub(crate) struct Node(pub(crate) Child);

impl Cluster {
    /// A node in this process that claims nothing. Like any other, it migrates, prunes and evicts the dead.
    pub(crate) async fn standby_node(&self) -> Scheduler {
        let builder = Scheduler::builder().without_annotated_jobs().node_name("observer").standby(true).lease(LEASE);
        builder.start_with(self.db.open().await.unwrap()).await.unwrap()
    }

    /// A standby node that lives from its first use to the end of the test.
    pub(crate) async fn observer(&self) -> &Scheduler {
        self.observer.get_or_init(async || self.standby_node().await).await
    }

    pub(crate) fn spawn(&self, name: &str, settings: &[(&str, &str)]) -> Node {
        self.launch(Command::new(env!("CARGO_BIN_EXE_node")), name, settings)
    }

    /// One of the programs in `src/program`.
    pub(crate) fn program(&self, name: &str, settings: &[(&str, &str)]) -> Node {
        let mut command = Command::new(env!("CARGO_BIN_EXE_program"));
        command.arg(name);
        self.launch(command, name, settings)
    }

    pub(crate) fn launch(&self, mut command: Command, name: &str, settings: &[(&str, &str)]) -> Node {
        command.env("NAME", name).env("URL", &self.db.url).env("PREFIX", &self.db.prefix).current_dir(&*self.db.folder);
        command.env("LEASE_MILLIS", LEASE.as_millis().to_string()).envs(settings.iter().copied());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (errors, log, node) = (child.stderr.take().unwrap(), self.log.clone(), name.to_owned());
        std::thread::spawn(move || {
            for line in BufReader::new(errors).lines().map_while(Result::ok) {
                eprintln!("{node}: {line}");
                log.lock().unwrap().push(line);
            }
        });
        let (output, lines, node) = (child.stdout.take().unwrap(), self.lines.clone(), name.to_owned());
        std::thread::spawn(move || {
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
                let [what, job, run_id, occurrence] = words.try_into().unwrap();
                let line = Line {
                    node: node.clone(),
                    what,
                    job,
                    run_id,
                    occurrence: occurrence.parse().unwrap(),
                    at: Instant::now(),
                };
                lines.lock().unwrap().push(line);
            }
        });
        Node(child)
    }

    pub(crate) async fn start(&self, name: &str, settings: &[(&str, &str)]) -> Node {
        let node = self.spawn(name, settings);
        self.wait_for(name, "ready").await;
        node
    }

    /// `"crash"` or `"start"`.
    pub(crate) async fn server(&self, action: &'static str) {
        let mut control = Command::new(self.db.kind.variable("CTL"));
        assert!(tokio::task::spawn_blocking(move || control.arg(action).status()).await.unwrap().unwrap().success());
    }

    pub(crate) fn lines(&self, what: &str) -> Vec<Line> {
        self.lines.lock().unwrap().iter().filter(|line| line.what == what).cloned().collect()
    }

    /// Whether one line of standard error has all these words.
    pub(crate) fn has_logged(&self, words: &[&str]) -> bool {
        self.log.lock().unwrap().iter().any(|line| words.iter().all(|word| line.contains(word)))
    }

    /// The nodes that started this job, once for each time.
    pub(crate) fn nodes_that_started(&self, job: &str) -> Vec<String> {
        self.lines("start").into_iter().filter(|line| line.job == job).map(|line| line.node).collect()
    }

    /// How many of the job's occurrences started. They must be `step` apart, so none is lost or repeated.
    pub(crate) fn unbroken(&self, job: &str, step: i64) -> usize {
        let starts = self.lines("start").into_iter().filter(|line| line.job == job);
        let mut occurrences: Vec<i64> = starts.map(|line| line.occurrence).collect();
        occurrences.sort_unstable();
        assert!(occurrences.windows(2).all(|pair| pair[1] - pair[0] == step), "{job}: {occurrences:?}");
        occurrences.len()
    }

    /// The nodes that have printed this, once for each time.
    pub(crate) fn nodes_that(&self, what: &str) -> Vec<String> {
        self.lines(what).into_iter().map(|line| line.node).collect()
    }

    pub(crate) async fn wait_for(&self, node: &str, what: &str) -> Line {
        eventually(&format!("{node}: {what}"), async || self.lines(what).into_iter().find(|line| line.node == node))
            .await
    }

    pub(crate) async fn add(&self, jobs: impl IntoIterator<Item = Job>) {
        self.observer().await.add_all(jobs).await.unwrap();
    }

    pub(crate) async fn in_state(&self, job: &str, state: JobState) -> JobStatus {
        let status = async || self.observer().await.status(job).await.ok().filter(|status| status.state() == state);
        eventually(&format!("{job}: {state:?}"), status).await
    }

    pub(crate) async fn finished(&self, job: &str) -> JobStatus {
        self.in_state(job, JobState::Finished).await
    }

    /// Whether the job has ended, well or badly.
    pub(crate) async fn has_ended(&self, job: &str) -> bool {
        let status = self.observer().await.status(job).await;
        status.is_ok_and(|status| matches!(status.state(), JobState::Finished | JobState::Failed))
    }

    /// Waits for the job to end, and checks that its last attempt succeeded.
    pub(crate) async fn succeeded(&self, job: &str) -> JobStatus {
        eventually(&format!("{job} to end"), async || self.has_ended(job).await.then_some(())).await;
        let status = self.observer().await.status(job).await.unwrap();
        assert_eq!(status.recent_runs()[0].result(), RunResult::Succeeded, "{job}: {:?}", status.last_error());
        status
    }

    /// A job that writes each occurrence to `scheduled_payments`, in the store's transaction.
    pub(crate) async fn payment(&self, millis: u64) -> Job {
        self.db.sql("CREATE TABLE IF NOT EXISTS scheduled_payments (job VARCHAR(99), occurrence BIGINT)").await;
        let task = format!("pay_{:?}", self.db.kind).to_lowercase();
        Job::task(task).payload(&(format!("{}payments", self.db.prefix), millis))
    }

    /// How many rows the payments have written, and how many different ones.
    pub(crate) async fn payments(&self) -> [i64; 2] {
        let count =
            async |rows| self.db.sql(&format!("SELECT count(*) FROM ({rows} FROM scheduled_payments) AS p")).await[0];
        [count("SELECT job").await, count("SELECT DISTINCT job, occurrence").await]
    }
}

impl Node {
    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub(crate) fn has_exited(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }

    pub(crate) async fn exit(mut self) -> ExitStatus {
        eventually("exit", async || self.0.try_wait().unwrap()).await
    }

    pub(crate) async fn shut_down(self) {
        self.signal(Signal::TERM);
        assert!(self.exit().await.success());
    }
}

/// Dropping a node is `kill -9`.
impl Drop for Node {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub(crate) fn work(millis: u64) -> Job {
    Job::task("work").payload(&millis)
}

pub(crate) fn once(job: Job, name: &str) -> Job {
    job.name(name).trigger(trigger::after(Duration::ZERO))
}

/// Runs every 200 ms, and drops no occurrence however late it is.
pub(crate) fn counted(job: Job, name: &str, runs: u64) -> Job {
    let job = job.name(name).trigger(trigger::fixed_rate(Duration::from_millis(200))).repeat(runs);
    job.misfire(Misfire::All).overlap(Overlap::Allow)
}

pub(crate) async fn eventually<T>(what: &str, mut found: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = found().await {
            return found;
        }
        assert!(began.elapsed() < Duration::from_mins(1), "waited in vain for {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub(crate) fn run(kind: Kind, test: impl AsyncFnOnce(&Cluster)) {
    let _shared = SERVERS.read().unwrap_or_else(PoisonError::into_inner);
    run_now(kind, test);
}

pub(crate) fn run_alone(kind: Kind, test: impl AsyncFnOnce(&Cluster)) {
    let _alone = SERVERS.write().unwrap_or_else(PoisonError::into_inner);
    run_now(kind, test);
}

fn run_now(kind: Kind, test: impl AsyncFnOnce(&Cluster)) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let cluster =
            Cluster { db: Db::new(kind), lines: Arc::default(), log: Arc::default(), observer: OnceCell::new() };
        test(&cluster).await;
        cluster.observer().await.shutdown().await;
    });
}
