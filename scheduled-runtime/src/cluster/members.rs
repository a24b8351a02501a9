//! The nodes of the cluster, and what each can run.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Node;
use super::store::{Handlers, JobRow, Liveness, NodeRow};
use super::time::moment;
use crate::{Error, Reply, Scheduler};

/// The `abilities` column.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Abilities {
    /// The highest format of a job that it knows.
    pub(super) format: i64,
    pub(super) pools: Vec<String>,
    pub(super) tasks: Vec<String>,
    /// For each annotated job, the number of its declaration. A higher one is newer.
    pub(super) jobs: BTreeMap<String, i64>,
}

pub(super) struct Member {
    pub(super) row: NodeRow,
    pub(super) abilities: Abilities,
}

impl Member {
    pub(super) fn all(rows: Vec<NodeRow>) -> Vec<Self> {
        let read = |row: NodeRow| Self { abilities: serde_json::from_str(&row.abilities).unwrap_or_default(), row };
        rows.into_iter().filter(|row| row.liveness != Liveness::Dead).map(read).collect()
    }

    /// All that any of them has code for.
    pub(super) fn handlers_of(members: &[Self]) -> Handlers {
        let tasks: BTreeSet<&String> = members.iter().flat_map(|member| &member.abilities.tasks).collect();
        let jobs: BTreeSet<&String> = members.iter().flat_map(|member| member.abilities.jobs.keys()).collect();
        Handlers { tasks: tasks.into_iter().cloned().collect(), jobs: jobs.into_iter().cloned().collect() }
    }

    pub(super) fn has_code_for(&self, job: &JobRow) -> bool {
        match &job.definition.task {
            _ if job.format > self.abilities.format => false,
            Some(task) => self.abilities.tasks.contains(task),
            None => self.declaration_of(&job.name).is_some(),
        }
    }

    pub(super) fn declaration_of(&self, job: &str) -> Option<i64> {
        self.abilities.jobs.get(job).copied()
    }
}

/// A node of the cluster, from [`Scheduler::nodes`].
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

impl Scheduler {
    /// The nodes that share this scheduler's store, oldest first. With no store there are none.
    ///
    /// A node that has died stays in the list until its lease has run out.
    pub fn nodes(&self) -> Reply<Vec<NodeStatus>> {
        let Some(node) = self.node() else { return Ok(Vec::new()).into() };
        node.reply(|node| async move {
            let status = |Member { row, .. }| NodeStatus {
                is_this_node: row.id == node.lease.id(),
                started_at: moment(row.started_at).timestamp(),
                last_heartbeat: moment(row.heartbeat_at).timestamp(),
                name: row.name,
            };
            Ok(node.members().await?.into_iter().map(status).collect())
        })
    }

    /// Whether this node has been unable to renew its lease, and so runs no stored job for now. It keeps trying.
    #[must_use]
    pub fn has_lost_lease(&self) -> bool {
        self.0.cluster.as_ref().is_some_and(|cluster| cluster.lease.holder().is_none())
    }

    /// This node's name in its cluster. `None` with no store.
    #[must_use]
    pub fn node_name(&self) -> Option<&str> {
        Some(&self.0.cluster.as_ref()?.name)
    }
}

impl Node {
    pub(super) async fn members(&self) -> Result<Vec<Member>, Error> {
        self.read_in_turn(self.store.nodes()).await.map(Member::all)
    }
}
