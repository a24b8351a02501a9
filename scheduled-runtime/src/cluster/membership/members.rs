//! The nodes of the cluster, and what each can run.

use std::collections::BTreeMap;
use std::sync::Mutex;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::cluster::db::Db;
use crate::cluster::record::QueueKind;
use crate::cluster::time::moment;
use crate::mutex::lock;
use crate::store::{Activity, JobRow, Liveness, NodeRow};

/// The `abilities` column.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Abilities {
    /// The highest format of a job that it knows.
    pub(super) format: i64,
    pub(super) pools: Vec<String>,
    pub(super) pool_sizes: Vec<usize>,
    pub(super) tasks: Vec<String>,
    /// For each annotated job, the number of its declaration. A higher one is newer.
    pub(super) jobs: BTreeMap<String, i64>,
    /// The annotated jobs that it has turned off.
    pub(super) turned_off: Vec<String>,
}

pub(crate) struct Member {
    pub(crate) row: NodeRow,
    pub(super) abilities: Abilities,
}

impl Member {
    /// Leaves out nodes that are known to be dead.
    pub(crate) fn all(rows: Vec<NodeRow>) -> Vec<Self> {
        let read = |row: NodeRow| Self { abilities: serde_json::from_str(&row.abilities).unwrap_or_default(), row };
        rows.into_iter().filter(|row| row.liveness != Liveness::Dead).map(read).collect()
    }

    pub(crate) fn has_code_for(&self, job: &JobRow) -> bool {
        match &job.definition.task {
            _ if job.progress.format > self.abilities.format => false,
            Some(task) => self.abilities.tasks.contains(task),
            None => self.declaration_of(&job.name).is_some(),
        }
    }

    pub(crate) fn has_pool(&self, pool: &str) -> bool {
        self.abilities.pools.iter().any(|own| own == pool)
    }

    pub(crate) fn declaration_of(&self, job: &str) -> Option<i64> {
        self.abilities.jobs.get(job).copied()
    }

    pub(crate) fn status(self, this_node: i64) -> NodeStatus {
        let NodeRow { id, name, started_at, heartbeat_at, .. } = self.row;
        let (started_at, last_heartbeat) = (moment(started_at).timestamp(), moment(heartbeat_at).timestamp());
        NodeStatus { name, started_at, last_heartbeat, is_this_node: id == this_node }
    }
}

/// The nodes as they were last read, for sharing work among them.
#[derive(Default)]
pub(crate) struct Peers(Mutex<Vec<Member>>);

impl Peers {
    /// Says whether a node has come, gone or changed its activity since.
    pub(crate) fn update(&self, rows: Vec<NodeRow>) -> bool {
        let (new, mut known) = (Member::all(rows), lock(&self.0));
        let summary = |member: &Member| (member.row.id, member.row.activity);
        let has_changed = !new.iter().map(summary).eq(known.iter().map(summary));
        *known = new;
        has_changed
    }

    pub(super) fn note_heartbeats(&self, rows: &[NodeRow]) {
        lock(&self.0).retain_mut(|member| {
            let row = rows.iter().find(|row| row.id == member.row.id && row.liveness != Liveness::Dead);
            row.map(|row| (member.row.activity, member.row.heartbeat_at) = (row.activity, row.heartbeat_at)).is_some()
        });
    }

    /// How many slots the other nodes have in this pool, counting those that can run all that this node can in these queues.
    pub(crate) fn slots(&self, db: &Db, pool: &str, queues: &[QueueKind<'_>]) -> usize {
        let (this_node, now) = (db.lease.node(), db.lease.database_time());
        let slots = |Member { row, abilities }: &Member| {
            let is_silent = matches!(row.liveness, Liveness::Lease(lease) if now - row.heartbeat_at > lease / 2);
            let has_code = |queue: &QueueKind<'_>| {
                let declares_all = || db.catalog.declared_names.iter().all(|name| abilities.jobs.contains_key(name));
                queue.task.map_or_else(declares_all, |task| abilities.tasks.iter().any(|own| own == task))
            };
            let claims = row.id != this_node && row.activity == Activity::Active && !is_silent;
            let index = abilities.pools.iter().position(|own| claims && own == pool && queues.iter().all(has_code))?;
            abilities.pool_sizes.get(index).copied()
        };
        lock(&self.0).iter().filter_map(slots).fold(0, usize::saturating_add)
    }
}

/// A node of the cluster, from [`Scheduler::nodes`](crate::Scheduler::nodes).
#[derive(Clone, Debug)]
pub struct NodeStatus {
    name: String,
    started_at: Timestamp,
    last_heartbeat: Timestamp,
    is_this_node: bool,
}

impl NodeStatus {
    /// Its [`node_name`](crate::Builder::node_name).
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// When it joined.
    #[must_use]
    pub fn started_at(&self) -> Timestamp {
        self.started_at
    }

    /// When it last renewed its lease, on the database's clock.
    #[must_use]
    pub fn last_heartbeat(&self) -> Timestamp {
        self.last_heartbeat
    }

    /// Whether it is the scheduler that was asked.
    #[must_use]
    pub fn is_this_node(&self) -> bool {
        self.is_this_node
    }
}
