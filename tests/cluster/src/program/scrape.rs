//! A node in standby that prints its counters and gauges as soon as it has started.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use metrics::{Counter, Gauge, Histogram, Key, KeyName, Metadata, Recorder, SharedString, Unit};
use scheduled_runtime::Scheduler;

/// Each series by its name and its job. A gauge holds the bits of an `f64`.
#[derive(Default)]
struct Series(Mutex<BTreeMap<(String, String), Arc<AtomicU64>>>);

#[tokio::main]
pub(crate) async fn main() -> anyhow::Result<()> {
    let series = Arc::new(Series::default());
    metrics::set_global_recorder(series.clone())?;
    let _scheduler = cluster_tests::join(Scheduler::builder().standby(true)).await?;
    for ((name, job), value) in series.0.lock().expect("no panic").iter() {
        let value = value.load(Ordering::Relaxed);
        if name.ends_with("_total") {
            println!("{name} {job} - {value}");
        } else {
            println!("{name} {job} - {:.0}", f64::from_bits(value) * 1000.0);
        }
    }
    cluster_tests::announce("scraped");
    Ok(())
}

impl Series {
    fn get(&self, key: &Key) -> Arc<AtomicU64> {
        let job = key.labels().find(|label| label.key() == "job_name").expect("a job's name").value().to_owned();
        self.0.lock().expect("no panic").entry((key.name().to_owned(), job)).or_default().clone()
    }
}

impl Recorder for Series {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(self.get(key))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(self.get(key))
    }

    fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::noop()
    }
}
