//! Taking over the runs of nodes that have died.

use std::collections::{HashMap, HashSet};

use super::ending::{Ending, Verdict};
use super::members::Member;
use super::memory::Memory;
use super::store::{self, NodeRow, Selection};
use super::{Node, lock};
use crate::log::must_see;

impl Node {
    /// Evicts the dead, then cuts off every attempt whose node is gone. `known` has the nodes last seen.
    pub(super) async fn take_over(&self, known: &mut HashMap<i64, NodeRow>) -> store::Result<()> {
        known.extend(self.bounded(self.store.nodes()).await?.into_iter().map(|node| (node.id, node)));
        let dead = std::mem::take(&mut *lock(&self.upkeep.dead));
        for dead in dead {
            self.bounded(self.store.evict(dead.id, Some(dead.heartbeat_at))).await?;
        }
        // Claims first: a node joins before it claims, so one that is missing afterwards is gone for good.
        let running = self.bounded(self.store.read(Selection::Running)).await?;
        let members = Member::all(self.bounded(self.store.nodes()).await?);
        let living: HashSet<i64> = members.iter().map(|member| member.row.id).collect();
        let mut endings = Vec::new();
        for (job, memory) in running.iter().filter_map(|row| Some((row.id, Memory::read(row).ok()??))) {
            for claim in memory.claims.into_iter().filter(|claim| !living.contains(&claim.node)) {
                let unknown = || (format!("node {}", claim.node), claim.at);
                let (node, heartbeat_at) =
                    known.get(&claim.node).map_or_else(unknown, |node| (node.name.clone(), node.heartbeat_at));
                endings.push(self.ending(job, claim, Verdict::Died { node, heartbeat_at }));
            }
        }
        if !endings.is_empty() {
            let taken = self.transact_now(endings.len(), endings, |node, session, endings: &Vec<Ending>| {
                Box::pin(async move {
                    let (jobs, locked) = node.write_endings(session, &endings.iter().collect::<Vec<_>>()).await?;
                    Ok(((jobs.len(), locked.len()), jobs))
                })
            });
            let (taken, locked) = taken.await?;
            if taken > 0 {
                must_see!(WARN, "took over the runs of {taken} job(s) from a node that has died");
            }
            if locked > 0 {
                return Err(format!("{locked} job(s) of a node that has died are locked by another transaction").into());
            }
        }
        known.retain(|id, _| living.contains(id));
        Ok(())
    }
}
