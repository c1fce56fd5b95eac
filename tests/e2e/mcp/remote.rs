//! Servers at a URL, and logins.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use nur_testkit::mcp::Remote;

use super::*;

fn at(remote: &Remote, path: &str) -> Context {
    let test = Context::new().env("BROWSER", "curl -sL");
    test.config(&settings(&format!("url = {:?}", remote.url(path))));
    test
}

fn saved_login(test: &Context) -> PathBuf {
    let mut files = fs::read_dir(test.path("~/.nur/mcp-auth")).unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.extension().unwrap() == "json").unwrap()
}

#[test]
fn the_transport_is_found_by_trying_the_url() {
    let remote = Remote::start();
    for path in ["/open", "/moved", "/sse"] {
        assert_eq!(task(&at(&remote, path), &["-y"], [call("echo")]).0, ["echo got {}"], "{path}");
    }
    at(&remote, "/nothing").run(&["-p", "go"]).exits(1).says("HTTP 405");
}

#[test]
fn a_login_is_private_hidden_from_commands_and_ends_with_logout() {
    let test = at(&Remote::start(), "/mcp");
    test.run(&["-p", "go"]).exits(1).says("nur mcp login s");
    test.run(&["mcp", "login", "s"]).success().says("Logged in");
    let file = saved_login(&test);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let (results, _) = task(&test, &["-y"], [call("echo"), Reply::bash(&format!("cat {}", file.display()))]);
    assert_eq!(results[0], "echo got {}");
    assert!(!results[1].contains("access-1"));
    test.run(&["mcp", "logout", "s"]).success();
    test.run(&["mcp", "list"]).says("needs login");
}

#[test]
fn three_processes_that_find_a_token_expired_refresh_it_once() {
    let remote = Remote::start();
    let test = at(&remote, "/mcp");
    test.run(&["mcp", "login", "s"]).success();
    remote.expire();
    for running in [(); 3].map(|()| test.spawn(&["mcp", "list"])) {
        running.wait().says("ready");
    }
    assert_eq!(remote.refreshes(), 1);
}

#[test]
fn a_login_of_a_newer_version_is_refused_and_kept() {
    let test = at(&Remote::start(), "/mcp");
    test.run(&["-p", "/mcp login s"]).success();
    let file = test.write(saved_login(&test), r#"{"version": 2}"#);
    test.run(&["mcp", "login", "s"]).exits(1).says("newer version");
    assert_eq!(test.read(file), r#"{"version": 2}"#);
}

#[test]
fn a_refused_header_is_not_taken_for_a_missing_login() {
    let test = Context::new();
    let remote = Remote::start();
    test.config(&settings(&format!(
        "url = {:?}\nheaders.Authorization = 'Bearer wrong'",
        remote.url("/mcp")
    )));
    test.run(&["mcp", "list"]).says("refused the `Authorization` header");
}

#[test]
fn a_running_session_takes_up_a_login_made_elsewhere() {
    let test = at(&Remote::start(), "/mcp");
    let mut editor = test.editor(&["-y"], json!({}));
    let session = editor.new_session(&test);
    editor.prompt(&session, "hello");
    test.run(&["mcp", "login", "s"]).success();
    test.script([call("echo"), Reply::text("done")]);
    editor.prompt(&session, "go");
    assert_eq!(test.last_request().last_result(), "echo got {}");
}
