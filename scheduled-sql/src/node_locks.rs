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

use scheduled_runtime::store::{Activity, Liveness, NodeRow};

use crate::tables::nodes::activity;

pub(crate) struct NodeLocks {
    database: PathBuf,
    folder: PathBuf,
    held: Mutex<HashMap<i64, File>>,
}

impl NodeLocks {
    pub(crate) fn new(database: &Path, prefix: &str) -> io::Result<Self> {
        let database = database.canonicalize()?;
        let mut folder = database.clone().into_os_string();
        folder.push(format!("-{prefix}nodes"));
        Ok(Self { database, folder: folder.into(), held: Mutex::default() })
    }

    pub(crate) fn lock(&self, node: i64) -> io::Result<()> {
        let file = match self.create(node) {
            // Another user made the folder. Once its nodes have left, it is empty and can be made anew.
            Err(error) if error.kind() == ErrorKind::PermissionDenied && fs::remove_dir(&self.folder).is_ok() => {
                self.create(node)
            }
            created => created,
        };
        let file = file.map_err(|error| self.with_fix(&error))?;
        file.lock()?;
        self.held().insert(node, file);
        Ok(())
    }

    fn create(&self, node: i64) -> io::Result<File> {
        match fs::create_dir(&self.folder) {
            Ok(()) => self.share(&self.folder),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
        // A database that was restored from a backup gives out the same ids again.
        _ = fs::remove_file(self.path(node));
        let file = File::create_new(self.path(node))?;
        self.share(&self.path(node));
        Ok(file)
    }

    /// Gives a new file or folder the database's owner and permissions, as SQLite does with its own files. A command that
    /// is run as root then leaves nothing that the service cannot use. Other users may not be allowed all of this.
    #[cfg(unix)]
    fn share(&self, path: &Path) {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

        let (Ok(database), Ok(file)) = (self.database.metadata(), File::open(path)) else { return };
        let (Ok(opened), Ok(named)) = (file.metadata(), path.symlink_metadata()) else { return };
        // Root must not give away what a link leads to.
        if (opened.dev(), opened.ino()) != (named.dev(), named.ino()) {
            return;
        }
        let mode = database.mode() & 0o666;
        let search = if opened.is_dir() { (mode & 0o444) >> 2 } else { 0 };
        _ = file.set_permissions(fs::Permissions::from_mode(mode | search));
        _ = fchown(&file, None, Some(database.gid()));
        _ = fchown(&file, Some(database.uid()), None);
    }

    #[cfg(not(unix))]
    fn share(&self, _: &Path) {}

    fn with_fix(&self, error: &io::Error) -> io::Error {
        let (folder, database) = (self.folder.display(), self.database.display());
        let fix = format!("give it to the owner of {database}, or delete it while no node runs");
        io::Error::new(error.kind(), format!("cannot use the nodes' folder {folder}: {error}; {fix}"))
    }

    /// Records a heartbeat as the file's modification time, and the node's activity as its length.
    pub(crate) fn touch(&self, node: i64, activity: Activity) -> io::Result<()> {
        let record = |file: &File| file.set_len(activity as u64).and_then(|()| file.set_modified(SystemTime::now()));
        self.held().get(&node).map_or(Ok(()), record)
    }

    pub(crate) fn unlock(&self, node: i64) {
        self.held().remove(&node);
        // Another node may have removed it first, and a file left behind does no harm.
        _ = fs::remove_file(self.path(node));
    }

    pub(crate) fn read_liveness(&self, nodes: &mut [NodeRow]) -> io::Result<()> {
        for node in nodes {
            // A file that is gone was removed by a node that left, or by one that has dealt with its crash.
            (node.liveness, node.activity) = (Liveness::Dead, Activity::Stopping);
            let file = match File::open(self.path(node.id)) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                opened => opened.map_err(|error| self.with_fix(&error))?,
            };
            match file.try_lock_shared() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => node.liveness = Liveness::Alive,
                Err(TryLockError::Error(error)) => return Err(error),
            }
            let metadata = file.metadata()?;
            node.activity = activity(metadata.len().cast_signed());
            let touched = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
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
