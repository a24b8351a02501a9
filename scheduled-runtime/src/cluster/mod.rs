//! Jobs in a store, shared by the nodes of a cluster.
//!
//! There is no leader. A node locks a job's row, steps it through the same rules as in memory, and writes it back.
//! `docs/architecture.md` follows one run through these parts, and gives the order of the locks.
//!
//! | Part | Owns |
//! |---|---|
//! | `record` | Turning a row into a job and back |
//! | `db` | Transactions, time limits and retries |
//! | `client` | The program's calls: add, control and read |
//! | `membership` | The lease, the other nodes, and the annotated jobs that each declares |
//! | `poller` | Claiming what is due |
//! | `in_flight` | The runs that this node has claimed |
//! | `completer` | Writing how runs ended |
//! | `effects` | What follows a commit |
//! | `janitor` | Taking over from dead nodes, and deleting old jobs |
//! | `node` | Wiring the parts up, supervising them, and stopping them in order |

mod catalog;
mod client;
mod completer;
mod db;
mod effects;
mod in_flight;
mod janitor;
mod lease;
mod membership;
mod node;
mod poller;
mod record;
mod stored_spec;
mod time;
mod wakeups;

pub(crate) use catalog::{Catalog, Settings, TRANSACTION_POOL, check_zone};
pub(crate) use client::{Client, NewJob, Touches};
pub use in_flight::JobTransaction;
pub use membership::NodeStatus;
pub(crate) use node::Node;

/// This process's executor and pools, which run what the node claims.
type Local = std::sync::Arc<crate::executor::Executor<crate::memory::Engine>>;
