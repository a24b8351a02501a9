//! Commands that nobody awaits, such as a handle's `cancel`. Nobody would hear of a failure, so they must not fail.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::control::Address;
use super::job::StoredJob;
use super::{Node, Ticket, lock};
use crate::ErrorKind;
use crate::job::Command;
use crate::log::must_see;

/// The tickets whose commands have yet to commit, by their jobs' keys, once for each command.
#[derive(Default)]
pub(super) struct Telling(Mutex<HashMap<u64, Vec<Arc<Ticket>>>>);

impl Telling {
    pub(super) fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    fn remove(&self, ticket: &Arc<Ticket>) {
        let mut all = lock(&self.0);
        let tickets = all.entry(ticket.key).or_default();
        tickets.extract_if(.., |other| Arc::ptr_eq(other, ticket)).take(1).for_each(drop);
        if tickets.is_empty() {
            all.remove(&ticket.key);
        }
    }
}

impl Node {
    pub(crate) fn tell(&self, ticket: &Arc<Ticket>, command: Command) {
        lock(&ticket.told).push(command.clone());
        let will_be_refused = matches!(command, Command::Remove) && self.declared.spec(&ticket.name).is_some();
        // A removal that came before the run's own transaction would undo it, so the run's ending obeys instead.
        if ticket.has_loan() && !will_be_refused {
            return;
        }
        lock(&self.telling.0).entry(ticket.key).or_default().push(ticket.clone());
        drop(self.spawn(self.clone().keep_telling(ticket.clone(), command)));
    }

    async fn keep_telling(self, ticket: Arc<Ticket>, command: Command) {
        let answer = loop {
            match self.command_stored(Address::Ticket(ticket.clone()), command.clone()).await {
                Err(error) if error.kind() == ErrorKind::Store && !*self.has_left.borrow() => {
                    self.back_off(error.into()).await;
                }
                answer => break answer,
            }
        };
        match answer {
            Ok(()) => {
                lock(&ticket.told).retain(|told| std::mem::discriminant(told) != std::mem::discriminant(&command));
            }
            Err(error) if error.kind() == ErrorKind::UnknownJob => {}
            Err(error) => must_see!(WARN, "a command to job {:?} failed: {error}", ticket.name),
        }
        self.telling.remove(&ticket);
    }

    /// A claim may reach a job's row before a command that was given earlier.
    pub(super) fn obey_waiting_commands(&self, job: &mut StoredJob) {
        let tickets = lock(&self.telling.0).get(&job.memory.key).cloned();
        for ticket in tickets.into_iter().flatten() {
            job.obey_told(&ticket, true, self);
        }
    }
}

impl StoredJob {
    pub(super) fn obey_told(&mut self, ticket: &Ticket, may_remove: bool, node: &Node) {
        // That an annotated job may not be removed is in the log.
        let may_remove = may_remove && self.row.definition.task.is_some();
        let told = lock(&ticket.told).clone();
        for command in told.iter().filter(|command| may_remove || !matches!(command, Command::Remove)) {
            _ = self.obey(command, node);
        }
    }
}
