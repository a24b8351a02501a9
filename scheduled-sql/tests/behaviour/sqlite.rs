//! SQLite's files and URL.

#![cfg(feature = "sqlite")]

use std::fs;
use std::path::PathBuf;

use scheduled_sql::SchedulerExt;

use crate::site::{Site, finished, in_real_time};
use crate::support::{Db, Kind};
use crate::world::job;

fn nodes_folder(site: &Site) -> PathBuf {
    site.db.folder.path().join(format!("jobs.db-{}nodes", site.db.prefix))
}

#[cfg(unix)]
#[test]
fn the_nodes_files_belong_to_whoever_may_use_the_database() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    in_real_time(Kind::Sqlite, async |site| {
        let database = site.db.folder.path().join("jobs.db");
        fs::set_permissions(&database, fs::Permissions::from_mode(0o660)).unwrap();
        if database.metadata().unwrap().uid() == 0 {
            chown(&database, Some(65534), Some(65534)).unwrap();
        }
        let node = site.node().await;
        let rights = |path: PathBuf| path.metadata().map(|file| (file.uid(), file.gid(), file.mode() & 0o777)).unwrap();
        let (user, group, _) = rights(database);
        assert_eq!(rights(nodes_folder(site)), (user, group, 0o770));
        assert_eq!(rights(nodes_folder(site).join("1")), (user, group, 0o660));
        node.shutdown().await;
    });
}

#[test]
fn a_nodes_folder_that_cannot_be_used_is_named_at_start() {
    in_real_time(Kind::Sqlite, async |site| {
        fs::write(nodes_folder(site), "").unwrap();
        let error = site.builder().start_with(site.db.open().await.unwrap()).await.unwrap_err().to_string();
        assert!(error.contains(&format!("{}nodes", site.db.prefix)) && error.contains("delete it"), "{error}");
    });
}

/// In a shared cache, the read would wait for the program's transaction.
#[test]
fn a_shared_cache_is_ignored() {
    in_real_time(Kind::Sqlite, async |site| {
        let db = Db { url: format!("{}&cache=shared", site.db.url), ..site.db.clone() };
        let node = site.builder().start_with(db.open().await.unwrap()).await.unwrap();
        node.add(job("read", "after 1h")).await.unwrap();
        let mut tx = sqlx::SqlitePool::connect(&db.url).await.unwrap().begin().await.unwrap();
        node.add_in(&mut tx, job("written", "after 0s")).await.unwrap();
        node.status("read").await.unwrap();
        tx.commit().await.unwrap();
        finished(&node, "written").await;
        node.shutdown().await;
    });
}

#[test]
fn a_file_that_cannot_be_written_is_explained_at_start() {
    in_real_time(Kind::Sqlite, async |site| {
        // An immutable file is read without locks, so the checkpoint that closing makes must be over.
        scheduled_runtime::store::Store::close(&site.db.open().await.unwrap()).await;
        let db = Db { url: site.db.url.replace("mode=rwc", "immutable=true"), ..site.db.clone() };
        let error = site.builder().start_with(db.open().await.unwrap()).await.unwrap_err().to_string();
        assert!(error.contains("another user such as root"), "{error}");
    });
}
