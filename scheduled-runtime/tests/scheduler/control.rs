use std::sync::Arc;

use scheduled_runtime::{ErrorKind, IfExists, Job, JobQuery, JobState, Reply, RunResult, trigger};

use crate::support::{DAY, HOUR, Sim, cron, rate, secs};

fn refusal<T>(reply: Reply<T>) -> Option<ErrorKind> {
    reply.wait().err().map(|error| error.kind())
}

#[tokio::test(start_paused = true)]
async fn a_handle_cancels_and_dropping_one_stops_nothing() {
    let sim = Sim::new();
    let kept = sim.scheduler.schedule(rate(10), |_| async { Ok(()) }).unwrap().name();
    let cancelled = sim.scheduler.schedule_blocking(rate(10), |_| Ok(())).unwrap();
    sim.until(15).await;
    cancelled.cancel();
    // Takes the cancelled job's place, where its stale handle must not reach.
    sim.add(sim.job().trigger(rate(10)));
    cancelled.cancel();
    sim.until(30).await;
    assert_eq!(sim.scheduler.status(kept).await.unwrap().runs(), 4);
    assert_eq!((refusal(cancelled.status()), sim.starts()), (Some(ErrorKind::UnknownJob), vec![15, 25]));
}

#[tokio::test(start_paused = true)]
async fn every_call_refuses_an_unknown_job() {
    let sim = Sim::new();
    sim.add(sim.job().trigger(rate(1)));
    let s = sim.scheduler;
    let replies = [s.pause("x"), s.resume("x"), s.run_now("x"), s.cancel_runs("x"), s.remove("x"), s.reset("x")];
    for reply in replies.into_iter().chain([s.reschedule("unnamed#0", rate(1))]) {
        assert_eq!(refusal(reply), Some(ErrorKind::UnknownJob));
    }
}

#[tokio::test(start_paused = true)]
async fn a_taken_name_is_an_error_unless_the_caller_replaces_or_keeps() {
    let sim = Sim::new();
    sim.add(sim.taking(&[15]).trigger(rate(100)));
    sim.at(5).await;
    assert_eq!(refusal(sim.scheduler.add(sim.job().trigger(rate(1)))), Some(ErrorKind::NameTaken));
    sim.add(sim.job().trigger(rate(1)).if_exists(IfExists::Keep));
    assert_eq!(sim.status().schedule(), "every 1 minute 40 seconds");
    sim.add(sim.job().trigger(rate(20)).repeat(2).if_exists(IfExists::Replace));
    sim.until(200).await;
    assert_eq!((sim.starts(), sim.ends()), (vec![0, 20, 40], vec![15, 20, 40]));

    sim.add(sim.job().trigger(trigger::after(secs(10))));
    sim.until(300).await;
    assert_eq!(sim.starts()[3..], [210]);
}

#[tokio::test(start_paused = true)]
async fn add_all_adds_all_or_none() {
    let sim = Sim::new();
    let named = |names: [&'static str; 3]| names.map(|name| sim.job().name(name).trigger(rate(10)));
    assert_eq!(refusal(sim.scheduler.add_all(named(["a", "b", "a"]))), Some(ErrorKind::NameTaken));
    assert_eq!(refusal(sim.scheduler.add_all(named(["a", "b", " "]))), Some(ErrorKind::Invalid));
    sim.scheduler.add_all(named(["a", "b", "c"])).await.unwrap();
    sim.until(0).await;
    assert_eq!(sim.starts(), [0; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_job_that_starts_paused_runs_only_when_asked_or_resumed() {
    let sim = Sim::new();
    sim.add(sim.job().trigger(rate(10)).paused(true));
    sim.at(15).await;
    sim.scheduler.run_now("job").await.unwrap();
    sim.at(25).await;
    assert_eq!((sim.status().state(), sim.status().next_run()), (JobState::Paused, None));
    sim.scheduler.resume("job").await.unwrap();
    sim.until(35).await;
    assert_eq!(sim.starts(), [15, 25, 35]);
}

#[tokio::test(start_paused = true)]
async fn a_pause_drops_the_queued_run_but_loses_no_one_shot() {
    let sim = Sim::new();
    sim.add(sim.taking(&[15]).trigger(rate(10)).group("all"));
    sim.add(sim.job().name("once").trigger(trigger::after(secs(20))).group("all"));
    sim.at(12).await;
    assert_eq!(sim.scheduler.group("all").pause().await.unwrap(), 2);
    sim.at(33).await;
    sim.scheduler.group("all").resume().await.unwrap();
    sim.until(40).await;
    assert_eq!((sim.starts(), sim.ends()), (vec![0, 33, 40], vec![15, 33, 40]));
}

#[tokio::test(start_paused = true)]
async fn a_handle_sets_several_triggers_and_resets_them() {
    let sim = Sim::new();
    let handle = sim.scheduler.add(sim.job().trigger(cron("50 * * * * *"))).await.unwrap();
    handle.set_triggers([cron("10 * * * * *"), cron("20 * * * * *")]).await.unwrap();
    sim.until(60).await;
    handle.reset().await.unwrap();
    sim.until(120).await;
    assert_eq!(sim.starts(), [10, 20, 110]);
}

#[tokio::test(start_paused = true)]
async fn reschedule_replaces_all_triggers_keeps_the_zone_and_can_be_reset() {
    let sim = Sim::new();
    sim.add(sim.job().trigger(cron("0 0 10 * * *")).trigger(cron("0 0 11 * * *")).zone("Asia/Tokyo"));
    sim.scheduler.reschedule("job", cron("0 0 12 * * *")).await.unwrap();
    assert_eq!(refusal(sim.scheduler.reschedule("job", rate(0))), Some(ErrorKind::Invalid));
    assert_eq!(sim.status().schedule(), "at 12:00 every day (Asia/Tokyo)");
    assert!(sim.status().is_overridden());
    sim.at(DAY).await;
    sim.scheduler.reset("job").await.unwrap();
    sim.until(2 * DAY).await;
    assert_eq!((sim.starts(), sim.status().declared_schedule()), (vec![3 * HOUR, 25 * HOUR, 26 * HOUR], None));
}

#[tokio::test(start_paused = true)]
async fn a_new_rate_counts_from_the_last_run_and_a_pause_outlives_it() {
    let sim = Sim::new();
    sim.add(sim.job().trigger(rate(100)));
    sim.at(5).await;
    sim.scheduler.reschedule("job", rate(20)).await.unwrap();
    sim.at(35).await;
    sim.scheduler.reschedule("job", trigger::fixed_delay(secs(10))).await.unwrap();
    sim.at(50).await;
    sim.scheduler.pause("job").await.unwrap();
    sim.scheduler.reschedule("job", rate(1)).await.unwrap();
    sim.until(99).await;
    assert_eq!(sim.starts(), [0, 20, 35, 45]);
}

#[tokio::test(start_paused = true)]
async fn cancel_ends_the_run_and_its_retries_but_not_the_schedule() {
    let sim = Sim::new();
    let plan = |n| if n == 0 { (99, Ok(())) } else { (0, Err("no".into())) };
    sim.add(sim.planned(plan).trigger(rate(10)).retries(1).backoff(secs(5)));
    for second in [3, 12] {
        sim.at(second).await;
        sim.scheduler.cancel_runs("job").await.unwrap();
    }
    sim.until(20).await;
    assert_eq!((sim.starts(), sim.failures().len()), (vec![0, 10, 20], 2));
    assert_eq!(sim.status().recent_runs()[2].result(), RunResult::Cancelled);
}

#[tokio::test(start_paused = true)]
async fn remove_cancels_the_run_and_frees_the_closure() {
    let (sim, token) = (Sim::new(), Arc::new(()));
    let held = token.clone();
    let job = Job::new(move |_| {
        let held = held.clone();
        async move {
            tokio::time::sleep(secs(99)).await;
            Err(format!("{held:?}").into())
        }
    });
    sim.add(job.name("job").trigger(rate(10)));
    sim.at(5).await;
    sim.scheduler.remove("job").await.unwrap();
    assert_eq!(refusal(sim.scheduler.status("job")), Some(ErrorKind::UnknownJob));
    sim.until(5).await;
    assert_eq!((Arc::strong_count(&token), sim.failures()), (1, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_group_call_reaches_its_members_only() {
    let sim = Sim::new();
    for (name, group) in [("a", "x"), ("b", "x"), ("c", "y")] {
        sim.add(sim.job().name(name).group(group).trigger(cron("@daily")));
    }
    assert_eq!(sim.scheduler.group("x").run_now().await.unwrap(), 2);
    sim.until(1).await;
    assert_eq!(sim.scheduler.group("x").remove().await.unwrap(), 2);
    assert_eq!(sim.scheduler.group("x").pause().await.unwrap(), 0);
    sim.until(DAY).await;
    assert_eq!(sim.starts(), [0, 0, DAY]);
}

#[tokio::test(start_paused = true)]
async fn standby_is_a_pause_of_its_own_for_every_job() {
    let sim = Sim::new();
    sim.add(sim.job().trigger(rate(10)));
    sim.add(sim.job().name("paused").trigger(rate(1)).paused(true));
    sim.add(sim.job().name("once").trigger(trigger::after(secs(20))));
    sim.at(5).await;
    sim.scheduler.standby();
    sim.at(22).await;
    sim.scheduler.run_now("job").await.unwrap();
    sim.at(45).await;
    sim.scheduler.activate();
    sim.until(50).await;
    assert_eq!((sim.starts(), sim.status().missed()), (vec![0, 22, 45, 50], 0));
}

#[tokio::test(start_paused = true)]
async fn one_property_starts_a_process_with_nothing_firing() {
    let sim = Sim::with(|builder| builder.properties(|key| (key == "scheduled.standby").then(|| " TRUE\n".to_owned())));
    sim.add(sim.job().trigger(cron("@daily")).run_on_start(true));
    sim.add(sim.job().name("boot").trigger(cron("@reboot")));
    sim.at(2 * DAY + 5).await;
    assert_eq!((sim.scheduler.is_in_standby(), sim.starts()), (true, vec![]));
    sim.scheduler.activate();
    sim.until(2 * DAY + 9).await;
    assert_eq!(sim.starts(), [2 * DAY + 5; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_job_can_control_itself() {
    let sim = Sim::new();
    let own = |name: &str, act: fn(&scheduled_runtime::JobContext) -> Reply<()>| {
        Job::blocking(move |cx| Ok(act(&cx).wait()?)).name(name).trigger(rate(10))
    };
    sim.add(own("pauses", |cx| cx.scheduler().pause(cx.name())));
    sim.add(own("removes", |cx| cx.scheduler().remove(cx.name())));
    sim.add(own("slows", |cx| cx.handle().reschedule(rate(30))));
    let ends = Job::new(|cx| async move {
        cx.end_schedule();
        tokio::time::sleep(secs(15)).await;
        Ok(())
    });
    sim.add(ends.name("ends").trigger(rate(10)));
    sim.until(60).await;
    let page = sim.scheduler.jobs(JobQuery::new()).await.unwrap();
    let seen: Vec<_> = page.jobs().iter().map(|job| (job.name(), job.runs(), job.state())).collect();
    assert_eq!(
        seen,
        [("ends", 1, JobState::Finished), ("pauses", 1, JobState::Paused), ("slows", 3, JobState::Scheduled)]
    );
    assert_eq!((page.jobs()[0].recent_runs()[0].result(), sim.failures()), (RunResult::Succeeded, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_closures_destructor_may_call_the_scheduler() {
    struct CallsBack(scheduled_runtime::Scheduler);
    impl Drop for CallsBack {
        fn drop(&mut self) {
            self.0.run_now("job").wait().unwrap();
        }
    }
    let sim = Sim::new();
    sim.add(sim.job().trigger(cron("-")));
    let holder = || {
        let held = CallsBack(sim.scheduler.clone());
        Job::blocking(move |_| Ok(_ = &held))
    };
    sim.add(holder().trigger(trigger::after(secs(1))));
    sim.at(2).await;
    assert_eq!(refusal(sim.scheduler.add(holder().name("job").trigger(rate(1)))), Some(ErrorKind::NameTaken));
    sim.at(3).await;
    sim.scheduler.add(holder().trigger(cron("@daily"))).await.unwrap().cancel();
    sim.at(4).await;
    // Replaced and then removed while it runs, so that its attempt holds the last reference.
    let held = CallsBack(sim.scheduler.clone());
    let hangs = Job::new(move |_| {
        let _ = &held;
        std::future::pending()
    });
    sim.add(hangs.name("hangs").trigger(rate(100)));
    sim.at(5).await;
    sim.add(Job::blocking(|_| Ok(())).name("hangs").trigger(rate(100)).if_exists(IfExists::Replace));
    sim.scheduler.remove("hangs").await.unwrap();
    sim.until(6).await;
    assert_eq!(sim.starts(), [1, 2, 3, 5]);
}

#[tokio::test(start_paused = true)]
async fn reloading_the_same_schedule_loses_no_occurrence_to_its_jitter() {
    for (trigger, reload) in [cron("0 0 2 * * *"), rate(DAY)].iter().flat_map(|t| (0..3).map(move |way| (t, way))) {
        let sim = Sim::new();
        let job = || sim.job().trigger(trigger.clone()).jitter(secs(HOUR)).if_exists(IfExists::Replace);
        sim.add(job());
        for second in (1..3 * DAY).step_by(300) {
            sim.at(second).await;
            match reload {
                0 => sim.add(job()),
                1 => sim.scheduler.reschedule("job", trigger.clone()).await.unwrap(),
                _ => sim.scheduler.pause("job").wait().and(sim.scheduler.resume("job").wait()).unwrap(),
            }
        }
        let gaps: Vec<i64> = sim.scheduled().windows(2).map(|pair| pair[1] - pair[0]).collect();
        assert_eq!((gaps, sim.status().missed()), (vec![86_400; 2], 0), "{trigger} {reload}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_due_occurrence_that_the_new_schedule_lacks_is_counted() {
    let sim = Sim::with(|builder| builder.pool_size(1));
    sim.occupy(30);
    sim.add(sim.job().trigger(cron("10 0 * * * *")));
    sim.at(20).await;
    sim.scheduler.reschedule("job", cron("40 0 * * * *")).await.unwrap();
    sim.until(99).await;
    assert_eq!((sim.starts(), sim.status().missed()), (vec![40], 1));
}

#[tokio::test(start_paused = true)]
async fn reset_does_not_repeat_a_one_shot() {
    for declared in [trigger::at(crate::support::instant("2027-03-01T00:00Z")), cron("@reboot")] {
        let sim = Sim::new();
        sim.add(sim.job().trigger(declared));
        sim.at(5).await;
        sim.scheduler.reschedule("job", cron("10 0 * * * *")).await.unwrap();
        sim.at(20).await;
        sim.scheduler.reset("job").await.unwrap();
        sim.until(2 * HOUR).await;
        assert_eq!(sim.starts(), [0, 10]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_schedule_that_repeat_leaves_no_run_is_refused() {
    let sim = Sim::new();
    sim.add(sim.job().trigger(rate(1)).repeat(1));
    sim.at(5).await;
    assert_eq!(refusal(sim.scheduler.reschedule("job", rate(2))), Some(ErrorKind::Invalid));
}

#[tokio::test(start_paused = true)]
async fn time_in_standby_behind_a_full_pool_is_not_missed() {
    let sim = Sim::with(|builder| builder.pool_size(1));
    sim.occupy(340);
    sim.add(sim.job().trigger(cron("0 * * * * *")).misfire(scheduled_runtime::Misfire::All));
    sim.at(1).await;
    sim.scheduler.standby();
    sim.at(330).await;
    sim.scheduler.activate();
    sim.until(360).await;
    assert_eq!(sim.starts(), [360]);
}

#[tokio::test(start_paused = true)]
async fn a_rate_that_starts_in_standby_has_its_first_run_on_activation() {
    let sim = Sim::with(|builder| builder.standby(true));
    sim.add(sim.job().trigger(rate(HOUR)));
    sim.at(5).await;
    sim.scheduler.activate();
    sim.until(HOUR + 5).await;
    assert_eq!(sim.starts(), [5, HOUR + 5]);
}

#[tokio::test(start_paused = true)]
async fn placeholders_in_a_job_are_filled_in_only_when_asked() {
    let sim = Sim::with(|builder| builder.properties(|key| (key == "secret").then(|| "7".to_owned())));
    let retries = sim.scheduler.resolve_placeholders("${secret}${other:0}").unwrap();
    sim.add(sim.job().trigger(rate(1)).option("description", "${secret}").option("retries", &retries));
    assert_eq!(
        sim.status().options().collect::<Vec<_>>(),
        [("description", "${secret}".to_owned()), ("retries", "70".to_owned())]
    );
    assert!(sim.scheduler.resolve_placeholders("${no.such.key}").unwrap_err().to_string().contains("NO_SUCH_KEY"));
}

#[tokio::test(start_paused = true)]
async fn unique_for_goes_with_keep_alone() {
    let sim = Sim::new();
    let add = |if_exists| sim.scheduler.add(sim.job().trigger(rate(10)).unique_for(secs(5)).if_exists(if_exists));
    for if_exists in [IfExists::Fail, IfExists::Replace, IfExists::KeepWaiting] {
        assert_eq!(add(if_exists).await.unwrap_err().kind(), ErrorKind::Invalid);
    }
    assert!(add(IfExists::Keep).await.unwrap().was_added());
}

#[tokio::test(start_paused = true)]
async fn a_sync_job_that_removes_itself_is_not_cancelled() {
    let (sim, seen) = (Sim::new(), crate::support::Shared::new());
    let cancelled = seen.clone();
    let job = Job::blocking(move |cx| {
        cx.handle().cancel();
        cancelled.push(cx.is_cancelled());
        Ok(())
    });
    sim.add(job.trigger(rate(10)));
    sim.until(25).await;
    assert_eq!(seen.get(), [false]);
}

#[tokio::test(start_paused = true)]
async fn an_unnamed_job_that_runs_on_start_waits_out_standby() {
    let sim = Sim::new();
    sim.scheduler.standby();
    let job = sim.scheduler.add(Job::blocking(|_| Ok(())).trigger(cron("@daily")).run_on_start(true)).await.unwrap();
    sim.at(5).await;
    sim.scheduler.activate();
    sim.until(6).await;
    assert_eq!(job.status().await.unwrap().last_run(), Some(sim.wall(5)));
}
