//! Small programs, each with a `main` of another shape. The first argument says which one to be.

mod blocked;
mod commands;
mod properties;
#[cfg(feature = "metrics")]
mod scrape;
mod short_runtime;
mod stacks;

fn main() -> anyhow::Result<()> {
    cluster_tests::exit_with_the_test();
    match std::env::args().nth(1).unwrap_or_default().as_str() {
        "blocked" => blocked::main(),
        "command" => commands::with_tokio_main(),
        "command-with-static-runtime" => commands::with_static_runtime(),
        "properties" => properties::main(),
        #[cfg(feature = "metrics")]
        "scrape" => scrape::main(),
        "short-runtime-then-signal" => short_runtime::then_wait_for_a_signal(),
        "short-runtime-then-sleep" => short_runtime::then_sleep(),
        "deep-on-the-programs-runtime" => stacks::async_job_on_the_programs_runtime(),
        "deep-on-the-schedulers-runtime" => stacks::async_job_on_the_schedulers_runtime(),
        "deep-sync" => stacks::sync_job(),
        other => anyhow::bail!("there is no program {other:?}"),
    }
}
