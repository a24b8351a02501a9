//! Has settings of its own, as from a file, and prints those that are in force.

use cluster_tests::announce;
use scheduled_runtime::Scheduler;

pub(crate) fn main() -> anyhow::Result<()> {
    let standby = std::env::var("STANDBY_IN_FILE")?;
    let builder = Scheduler::builder().without_annotated_jobs().properties(move |key| match key {
        "scheduled.standby" => Some(standby.clone()),
        "shop.source" => Some("file".to_owned()),
        _ => None,
    });
    let scheduler = builder.start()?;
    announce(&scheduler.resolve_placeholders("${shop.source}")?);
    announce(if scheduler.is_in_standby() { "standby" } else { "active" });
    Ok(())
}
