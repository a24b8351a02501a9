//! Whether a job belongs in the store or in memory.

use super::{Address, Node};
use crate::job::Checked;
use crate::job::{Target, annotated_name};
use crate::{Error, ErrorKind, Scheduler, Scope};

impl Scheduler {
    /// The node, if the job goes into its store.
    #[inline]
    pub(crate) fn node_for(&self, job: &Checked) -> Option<Node> {
        job.code
            .label()
            .task
            .as_ref()
            .filter(|_| job.spec.options().scope != Some(Scope::Node))
            .and_then(|_| self.node())
    }

    /// Where to look in the store, unless the target is in memory.
    pub(crate) fn address_in_store(&self, target: Target<'_>) -> Option<(Node, Address)> {
        let Target::Name(name) = target else { return None };
        let node = self.node().filter(|_| !self.read_engine(|engine| engine.directory.owns(name)))?;
        Some((node, Address::Name(name.to_owned())))
    }

    /// Refuses a job that could not run where it is about to go, or that would hide a cluster job from calls.
    pub(crate) fn check_place(&self, job: &Checked) -> Result<(), Error> {
        let (label, node) = (job.code.label(), self.node_for(job));
        if let Some(task) = label.task.as_ref().and_then(|call| self.0.declarations.task(&call.name)) {
            let refuse = |why| Error::new(ErrorKind::Invalid, format!("task {:?}: {why}", task.name()));
            task.store_need.check(node.as_ref().map(|node| &*node.store as _)).map_err(refuse)?;
        }
        match (&label.name, &self.0.cluster) {
            (Some(name), Some(cluster)) if node.is_none() && cluster.declared.spec(name).is_some() => {
                Err(annotated_name(name))
            }
            _ => Ok(()),
        }
    }
}
