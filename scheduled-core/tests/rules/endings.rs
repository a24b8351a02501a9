use scheduled_core::rules::{Blame, Crash, Event, Recovery, Run, SuspectLimit};

use crate::job::{Job, second, spec};

#[test]
fn a_one_shot_has_failed_once_its_last_attempt_has() {
    let rows = [
        ("after 1s", "1 start fail", true),
        ("after 1s, retries=1", "1 start fail", false),
        ("after 1s, retries=1", "1 start fail 9 start fail", true),
        ("after 1s, retries=1", "1 start refuse", true),
        ("after 1s, retries=1", "1 start cancel fail", false),
        ("after 1s", "1 start replace fail 2 start succeed", false),
        ("after 1s", "1 start fail retry start succeed", false),
        ("after 1s; after 2s", "1 start fail 2 start succeed", false),
        ("fixed_rate 1s, repeat=1", "start fail", false),
    ];
    for (text, script, is_failed) in rows {
        assert_eq!(Job::after(text, script).state.is_failed(), is_failed, "{text}: {script}");
    }
}

#[test]
fn only_a_tasks_one_shot_has_retries_by_default() {
    let rows = [
        ("after 1s", 20),
        ("after 1s, retries=0", 0),
        ("after 1s, retries=3", 3),
        ("after 1s, recover=false", 0),
        ("fixed_rate 1s", 0),
    ];
    for (text, retries) in rows {
        let mut spec = spec(text);
        spec.retry_by_default();
        assert_eq!((1..100).filter(|attempt| spec.retries_after(*attempt)).count(), retries, "{text}");
    }
    let mut rescheduled = spec("after 1s");
    rescheduled.retry_by_default();
    assert!(!rescheduled.with_triggers([spec("fixed_rate 1s").triggers()[0].clone()].into()).unwrap().retries_after(1));
}

#[test]
fn a_spread_retry_waits_up_to_a_tenth_longer() {
    let mut job = Job::after("after 0s, retries=100, backoff=fixed 100s", "");
    let mut waits = Vec::new();
    for round in 0..50 {
        job.play(&format!("{} start fail", round * 1000));
        job.step(Event::SpreadRetry { run: 1 });
        waits.push(job.state.runs()[0].retry_at.unwrap().since(job.now).as_secs());
    }
    assert_eq!((waits.iter().min(), waits.iter().max()), (Some(&100), Some(&109)));
}

#[test]
fn a_run_is_lost_only_through_its_own_crashes() {
    let suspect = Blame::Suspect(SuspectLimit::at_most(4));
    let rows: [(_, &[Blame], _); _] = [
        ("after 1s", &[Blame::None; 50], false),
        ("after 1s", &[suspect; 50], false),
        ("after 1s", &[Blame::OnlySuspect, suspect, Blame::OnlySuspect, Blame::None], false),
        ("after 1s", &[Blame::OnlySuspect; 3], true),
        ("after 1s", &[Blame::OwnFault; 3], true),
        ("after 1s, recover=false", &[Blame::None], true),
    ];
    for (text, blames, is_lost) in rows {
        let mut job = Job::after(text, "1");
        for blame in blames {
            job.play("start");
            job.step(Event::CutOff { run: 1, blame: *blame });
        }
        assert_eq!((job.lost, job.state.is_failed()), (usize::from(is_lost), is_lost), "{text}: {blames:?}");
    }
}

/// Runs all the jobs on one node, as the poller would, and restarts it until each has ended.
#[test]
fn crashes_single_out_the_culprits() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.usize(1..300);
        let culprits: Vec<usize> = (0..random.usize(1..4)).map(|_| random.usize(..count)).collect();
        let mut jobs: Vec<Job> = (0..count).map(|_| Job::after("after 0s", "")).collect();
        let mut crashes = 0;
        while let Some(limit) =
            jobs.iter().filter(|job| !job.state.is_finished()).map(|job| job.state.next_suspect()).max()
        {
            let next = (0..count).filter(|n| !jobs[*n].state.is_finished() && jobs[*n].state.next_suspect() == limit);
            let running: Vec<usize> = next.take(limit.map_or(count, |limit| limit.room_beside(&[]))).collect();
            let mut crash = Crash::default();
            for number in &running {
                jobs[*number].play("start");
                crash.add(&jobs[*number].state.runs()[0]);
            }
            let has_crashed = running.iter().any(|number| culprits.contains(number));
            crashes += usize::from(has_crashed);
            for number in running {
                let blame = crash.blame(&jobs[number].state.runs()[0]);
                if has_crashed {
                    jobs[number].step(Event::CutOff { run: 1, blame });
                } else {
                    jobs[number].play("succeed");
                }
            }
        }
        assert!((0..count).all(|number| jobs[number].state.is_failed() == culprits.contains(&number)), "seed {seed}");
        assert!(crashes <= 9 * culprits.len(), "seed {seed}: {crashes} crashes");
    }
}

#[test]
fn a_suspect_runs_beside_no_more_than_any_of_them_allows() {
    let [one, four, many] = [1, 7, 1000].map(SuspectLimit::at_most);
    assert_eq!([four.room_beside(&[]), four.room_beside(&[many]), many.room_beside(&[four, four])], [4, 3, 2]);
    assert_eq!([many.room_beside(&[one]), one.room_beside(&[many])], [0, 0]);
    assert!(SuspectLimit::at_most(usize::MAX).room_beside(&[one]) > 1000, "after one crash a run waits for no other");
    let mut alone = Crash::default();
    alone.add(&Run::first(second(0)));
    assert_eq!(alone.blame(&Run::first(second(0))), Blame::OnlySuspect);
}

#[test]
fn a_job_is_paused_for_its_own_crashes_and_backs_off_from_interruptions() {
    let suspect = Blame::Suspect(SuspectLimit::at_most(4));
    for (blame, is_rerun, pauses) in
        [(Blame::OnlySuspect, true, true), (suspect, true, false), (suspect, false, true), (Blame::None, false, false)]
    {
        let mut recovery = Recovery::default();
        (0..9).for_each(|_| recovery.crashed(blame, is_rerun));
        assert_eq!(recovery.lost().is_some(), pauses, "{blame:?}");
    }
    let mut recovery = Recovery::default();
    let blames: Vec<_> = (0..16).map(|_| recovery.interrupted(recovery.held_until, recovery.held_until)).collect();
    assert_eq!(blames.iter().position(|blame| *blame == Blame::OwnFault), Some(15));
    let before = recovery;
    recovery.interrupted(0, 1);
    assert_eq!(recovery, before, "runs that one outage interrupts count once");
}
