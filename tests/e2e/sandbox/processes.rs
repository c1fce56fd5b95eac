use std::path::Path;

use nur_testkit::{Context, Reply};

use super::{assert_has, assert_lacks, everywhere, hidden_from_rules};

#[test]
fn nur_can_be_neither_signalled_nor_read() {
    everywhere(|setup| {
        let test = Context::new().env("NUR_API_KEY", "CANARY-key");
        let script = "until [ -s pid ]; do sleep 0.01; done; pid=$(cat pid)
                      kill -KILL $pid || echo no-signal; base64 -w0 /proc/$pid/environ || echo no-read";
        test.script([hidden_from_rules(&test, script), Reply::bash("env"), Reply::text("done")]);
        let running = setup.start(&test, "auto");
        test.write("pid", running.id().to_string());
        running.wait().success();
        let [attempt, variables] = test.last_request().results().try_into().unwrap();
        assert_has(&attempt, "no-signal");
        assert_has(&attempt, "no-read");
        assert_lacks(&variables, "NUR_API_KEY");
    });
}

#[test]
fn a_session_leaves_no_temporary_directory_behind() {
    everywhere(|setup| {
        let test = Context::new();
        let [dir] = setup.results(&test, ["mkdir -p $TMPDIR/a/b && chmod 0 $TMPDIR/a && dirname $TMPDIR"]);
        assert!(dir.starts_with('/') && !Path::new(dir.trim()).exists(), "{dir}");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_confined_command_dies_with_nur() {
    everywhere(|setup| {
        let test = Context::new();
        test.script([hidden_from_rules(
            &test,
            "setsid flock lock sh -c 'touch started; sleep 300'; sleep 300",
        )]);
        let running = setup.start(&test, "auto");
        nur_testkit::wait_until("the command has started", || test.exists("started"));
        running.kill();
        let lock = std::fs::File::open(test.path("lock")).unwrap();
        nur_testkit::wait_until("the command has ended", || lock.try_lock().is_ok());
    });
}
