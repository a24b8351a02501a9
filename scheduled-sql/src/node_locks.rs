//! File locks that show which nodes are alive, on SQLite.
//!
//! A job's transaction can hold the only write lock for longer than any lease, so a heartbeat cannot be a write. Each
//! node locks a file beside the database instead, and the operating system frees it when the process ends.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use scheduled_runtime::store::{Liveness, NodeRow};

pub(crate) struct NodeLocks {
    folder: PathBuf,
    held: Mutex<HashMap<i64, File>>,
}

impl NodeLocks {
    pub(crate) fn new(database: &Path, prefix: &str) -> io::Result<Self> {
        let mut folder = database.canonicalize()?.into_os_string();
        folder.push(format!("-{prefix}nodes"));
        Ok(Self { folder: folder.into(), held: Mutex::default() })
    }

    pub(crate) fn lock(&self, node: i64) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let file = File::create(self.path(node))?;
        file.lock()?;
        self.held().insert(node, file);
        Ok(())
    }

    /// Records a heartbeat, as the file's modification time.
    pub(crate) fn touch(&self, node: i64) -> io::Result<()> {
        self.held().get(&node).map_or(Ok(()), |file| file.set_modified(SystemTime::now()))
    }

    pub(crate) fn unlock(&self, node: i64) {
        self.held().remove(&node);
        // Another node may have removed it first, and a file left behind does no harm.
        _ = fs::remove_file(self.path(node));
    }

    pub(crate) fn read_liveness(&self, nodes: &mut [NodeRow]) -> io::Result<()> {
        for node in nodes {
            node.liveness = Liveness::Dead;
            let file = match File::open(self.path(node.id)) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                opened => opened?,
            };
            match file.try_lock_shared() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => node.liveness = Liveness::Alive,
                Err(TryLockError::Error(error)) => return Err(error),
            }
            let touched = file.metadata()?.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
            node.heartbeat_at = node.heartbeat_at.max(touched.as_micros().try_into().unwrap_or_default());
        }
        Ok(())
    }

    fn path(&self, node: i64) -> PathBuf {
        self.folder.join(node.to_string())
    }

    fn held(&self) -> MutexGuard<'_, HashMap<i64, File>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
