//! The binary cannot be made to panic, so this test runs itself on a terminal and does.

use std::{env, process::Command};

use nur_protocol::{Connection, SessionEnd};
use nur_testkit::Terminal;

const INSIDE: &str = "NUR_TUI_TEST_INSIDE";

#[tokio::test]
async fn a_panic_is_reported_on_a_restored_terminal() {
    if env::var_os(INSIDE).is_some() {
        let (view, session) = Connection::pair();
        let _ = tokio::join!(nur_tui::run(view, nur_tui::Options::default()), fail_when_asked(session));
        return;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    let mut terminal = Terminal::start(command.arg("--nocapture").env(INSIDE, "1").current_dir("/"), 80, 24);

    terminal.wait_for("Ask anything").send("\x1b");

    assert_eq!(terminal.wait(), 101);
    assert!(terminal.is_restored());
    assert!(terminal.screen().contains("\nfirst line\nsecond line\n"), "{}", terminal.screen());
}

async fn fail_when_asked(mut session: SessionEnd) {
    session.ops.recv().await;
    panic!("first line\nsecond line");
}
