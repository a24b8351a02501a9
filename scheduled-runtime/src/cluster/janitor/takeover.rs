//! Taking over the runs of nodes that are gone.

use std::collections::HashMap;
use std::sync::Arc;

use scheduled_core::rules::Crash;

use crate::cluster::client::PendingCommands;
use crate::cluster::completer::end_claims;
use crate::cluster::db::Db;
use crate::cluster::effects::Effects;
use crate::cluster::membership::{Findings, Member, Membership};
use crate::cluster::record::{Claim, Ending, StoredState, Verdict};
use crate::log::must_see;
use crate::store::{self, Activity, NodeRow, Selection};

pub(super) struct Takeover {
    db: Arc<Db>,
    effects: Arc<Effects>,
    membership: Arc<Membership>,
    /// The nodes as they were last seen, since eviction deletes their rows.
    known: HashMap<i64, NodeRow>,
    /// What each dead node was running when that was first read. A later read misses what has been taken over.
    crashes: HashMap<i64, Crash>,
}

impl Takeover {
    pub(super) fn new(db: Arc<Db>, effects: Arc<Effects>, membership: Arc<Membership>) -> Self {
        Self { db, effects, membership, known: HashMap::new(), crashes: HashMap::new() }
    }

    /// Evicts the dead, then cuts off every attempt whose node is gone. Returns the nodes that are left.
    pub(super) async fn take_over(&mut self) -> store::Result<Vec<Member>> {
        let db = self.db.clone();
        self.known.extend(db.bounded(db.store.nodes()).await?.into_iter().map(|node| (node.id, node)));
        let Findings { dead, silent } = self.membership.take_findings();
        for node in silent {
            db.bounded(db.store.mark_silent(node)).await?;
        }
        for node in dead {
            // Another node may have evicted it since it was last read here, so the heartbeat has the later word.
            self.known.entry(node.id).and_modify(|known| known.activity = node.activity);
            db.bounded(db.store.evict(node.id, Some(node.heartbeat_at))).await?;
        }
        // Claims first: a node joins before it claims, so one that is missing afterwards is gone for good.
        let running = db.read(Selection::Running).await?;
        let nodes = db.bounded(db.store.nodes()).await?;
        self.membership.peers.update(nodes.clone());
        let members = Member::all(nodes);
        let is_member = |node: i64| members.iter().any(|member| member.row.id == node);

        let (mut claims, mut crashes) = (Vec::new(), HashMap::<i64, Crash>::new());
        for (job, state) in running.iter().filter_map(|row| Some((row.id, StoredState::read(row).ok()??))) {
            for claim in state.claims.iter().filter(|claim| !is_member(claim.node)) {
                state.run_of(claim).inspect(|run| crashes.entry(claim.node).or_default().add(run));
                claims.push((job, *claim));
            }
        }
        crashes.extend(self.crashes.drain());
        self.crashes = crashes;
        if !claims.is_empty() {
            self.cut_off(claims.into_iter().map(|(job, claim)| self.ending(job, claim)).collect()).await?;
        }
        self.known.retain(|node, _| is_member(*node));
        self.crashes.clear();
        Ok(members)
    }

    /// Nobody is blamed where it is not known that the node crashed.
    fn ending(&self, job: i64, claim: Claim) -> Ending {
        let known = self.known.get(&claim.node);
        let unknown = || (format!("node {}", claim.node), claim.at);
        let (node, heartbeat_at) = known.map_or_else(unknown, |node| (node.name.clone(), node.heartbeat_at));
        let crash =
            known.filter(|node| node.activity != Activity::Stopping).and(self.crashes.get(&claim.node).copied());
        Ending::new(job, claim, Verdict::NodeGone { node, heartbeat_at, crash }, self.db.now())
    }

    async fn cut_off(&self, endings: Vec<Ending>) -> store::Result<()> {
        let _hold = self.db.hold_clock();
        let taken = self.db.transact(endings.len(), endings, |db, session, endings: &Vec<Ending>| {
            Box::pin(async move {
                let ended =
                    end_claims(db, session, &endings.iter().collect::<Vec<_>>(), &PendingCommands::default()).await?;
                Ok((ended.locked.len(), ended.jobs))
            })
        });
        let (locked, mut jobs) = taken.await?;
        self.effects.apply(&mut jobs);
        if !jobs.is_empty() {
            must_see!(WARN, "took over the runs of {} job(s) from a node that has died", jobs.len());
        }
        if locked > 0 {
            return Err(format!("{locked} job(s) of a node that has died are locked by another transaction").into());
        }
        Ok(())
    }
}
