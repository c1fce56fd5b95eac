use std::time::Duration;

use nur_process::{Command, Environment, Limits, Supervisor};
use tokio::io::AsyncReadExt;

nur_process::warden_in_tests!();

/// Leaves its process group and its parent, ignores `SIGTERM`, and keeps the output open.
#[cfg(target_os = "linux")]
const RUNAWAY: &str =
    r#"perl -e 'use POSIX; fork and exit; setsid; $SIG{TERM}="IGNORE"; $|=1; print "up"; sleep 300'"#;

fn sh(script: &str) -> Command {
    Command::new("sh", "/", &Environment::from_iter([("PATH", "/usr/bin:/bin")])).args(["-c", script])
}

#[cfg(target_os = "linux")]
async fn start_runaway(supervisor: &Supervisor) -> nur_process::Child {
    let mut child = supervisor.spawn(sh(RUNAWAY)).await.unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 2]).await.unwrap();
    child
}

#[cfg(target_os = "linux")]
async fn assert_no_writer_is_left(mut output: nur_process::Pipe) {
    let ended = tokio::time::timeout(Duration::from_secs(30), output.read_to_end(&mut Vec::new())).await;
    assert!(ended.is_ok(), "something still holds the pipe");
}

#[tokio::test]
async fn input_output_and_status_arrive_each_time() {
    let supervisor = Supervisor::default();
    for _ in 0..3 {
        let output =
            supervisor.run(sh("cat; echo oops >&2; exit 3"), b"hello", Limits::default()).await.unwrap();
        assert_eq!((&*output.stdout.text(), &*output.stderr.text()), ("hello", "oops\n"));
        assert_eq!(output.status.unwrap().code(), Some(3));
    }
}

#[tokio::test]
async fn endless_output_is_capped_and_timed_out() {
    let limits = Limits { timeout: Duration::from_millis(300), output_bytes: 100 };
    let output = Supervisor::default().run(sh("yes"), b"", limits).await.unwrap();
    assert!(output.status.is_none() && output.stdout.text().len() < 200);
}

#[tokio::test]
async fn a_background_process_does_not_hold_up_the_result() {
    let output = Supervisor::default().run(sh("sleep 300 & echo ok"), b"", Limits::default()).await.unwrap();
    assert!(output.success());
    assert_eq!(output.stdout.text(), "ok\n");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn killing_a_child_ends_its_runaway_and_spares_anothers() {
    let supervisor = Supervisor::default();
    let mut doomed = start_runaway(&supervisor).await;
    let mut spared = start_runaway(&supervisor).await;
    doomed.kill().await;
    assert_no_writer_is_left(doomed.stdout.take().unwrap()).await;
    assert!(tokio::time::timeout(Duration::from_millis(50), spared.wait_for_tree()).await.is_err());
    drop(supervisor);
    assert_no_writer_is_left(spared.stdout.take().unwrap()).await;
}

#[tokio::test]
async fn a_child_that_kills_its_keeper_does_not_stop_the_next() {
    let supervisor = Supervisor::default();
    let output = supervisor.run(sh("read go; kill -9 $PPID"), b"\n", Limits::default()).await.unwrap();
    assert!(!output.success());
    assert!(supervisor.run(sh("true"), b"", Limits::default()).await.unwrap().success());
}

#[tokio::test]
async fn failures_to_start_name_their_cause() {
    let none = Environment::default();
    let broken = Supervisor::new(|| {
        let mut command = std::process::Command::new("sh");
        command.args(["-c", "echo no namespaces >&2"]);
        Ok(command)
    });
    for (supervisor, command, expected) in [
        (
            Supervisor::default(),
            Command::new("no-such-program", "/", &none),
            "could not start `no-such-program`",
        ),
        (Supervisor::default(), Command::new("sh", "/no/such/place", &none), "/no/such/place does not exist"),
        (Supervisor::default(), sh("a\0b"), "NUL"),
        (broken, sh("true"), "no namespaces"),
    ] {
        let error = supervisor.spawn(command).await.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_tag_outlasts_an_emptied_environment_and_does_not_pass_to_the_next_child() {
    let supervisor = Supervisor::default();
    let plain = Environment::from_iter([("PATH", "/usr/bin:/bin")]);
    for tag in [Some(7), None] {
        let environment = tag.map_or_else(|| plain.clone(), |tag| plain.clone().tagged(tag));
        let script = "env | grep -c TAG; env -i sh -c 'printf %10d $$; read line'";
        let command = Command::new("sh", "/", &environment).args(["-c", script]).pipe_stdin();
        let mut child = supervisor.spawn(command).await.unwrap();
        let mut said = [0; 12];
        child.stdout.as_mut().unwrap().read_exact(&mut said).await.unwrap();
        let (variables, process) = str::from_utf8(&said).unwrap().split_once('\n').unwrap();
        assert_eq!(variables, "0");
        assert_eq!(nur_process::tag_of(process.trim().parse().unwrap()), tag);
        child.stdin = None;
        child.wait_for_tree().await;
    }
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_child_is_the_first_to_go_when_memory_runs_out_and_cannot_take_every_process() {
    let environment = Environment::from_iter([("PATH", "/usr/bin:/bin")]);
    let script = "cat /proc/self/oom_score_adj; grep processes /proc/self/limits";
    let command = Command::new("sh", "/", &environment).args(["-c", script]);
    let output = Supervisor::default().run(command, b"", nur_process::Limits::default()).await.unwrap();
    let text = output.stdout.text();
    let words: Vec<_> = text.split_whitespace().collect();
    assert_eq!(words[0], "1000");
    assert!(words[3].parse::<u64>().unwrap() < words[4].parse().unwrap_or(u64::MAX), "{text}");
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_tree_with_too_many_processes_is_ended() {
    let environment = Environment::from_iter([("PATH", "/usr/bin:/bin")]);
    // The children end at once and are never collected, so they count and take no memory.
    let script =
        format!("<STDIN>; fork or POSIX::_exit 0 for 1..{}; sleep 100", nur_process::MAX_PROCESSES + 50);
    let supervisor = Supervisor::default();
    let command = Command::new("perl", "/", &environment).args(["-MPOSIX", "-e", &script]).pipe_stdin();
    let mut child = supervisor.spawn(command).await.unwrap();
    child.set_idle(true).await;
    child.set_idle(false).await;
    child.stdin.take();
    assert!(!child.wait_for_tree().await.success() && child.ran_away());
}

#[tokio::test]
async fn an_idle_child_can_be_ended_and_a_late_order_does_not_trouble_the_next() {
    let supervisor = Supervisor::default();
    let mut child = supervisor.spawn(sh("exec sleep 300")).await.unwrap();
    child.set_idle(true).await;
    assert!(!child.kill().await.success());
    for _ in 0..20 {
        let mut child = supervisor.spawn(sh("true")).await.unwrap();
        child.stdout.take().unwrap().read_to_end(&mut Vec::new()).await.unwrap();
        child.set_idle(true).await;
        assert!(child.wait_for_tree().await.success());
    }
}
