use nur_testkit::{Context, Reply, Site};
use serde_json::json;

use super::{assert_has, results};

fn open(url: impl AsRef<str>) -> Reply {
    Reply::call("browser", json!({ "action": "open", "url": url.as_ref() }))
}

fn page(test: &Context) -> Reply {
    open(format!("file://{}", test.write("index.html", "<p>hello").display()))
}

/// A test whose browser is this script.
fn with_browser(script: &str) -> Context {
    let test = Context::new();
    test.write("~/browser", format!("#!/bin/sh\n{script}\n"));
    test.sh("chmod +x ~/browser");
    test.config("[browser]\nexecutable = '~/browser'\n");
    test
}

#[test]
fn without_a_browser_the_model_and_the_doctor_say_how_to_get_one() {
    let test = Context::new();
    test.config("[browser]\nexecutable = 'no-such-browser'\n");
    let [missing] = results(&test, [page(&test)]);
    assert_has(&missing, "Install Chromium");
    assert_has(&test.run(&["doctor"]).stdout, "Install Chromium");
}

#[test]
fn a_browser_in_the_project_is_not_picked_from_the_path() {
    let test = Context::new();
    let planted = test.write("bin/chromium", "#!/bin/sh\n");
    test.sh("chmod +x bin/chromium");
    let report = test.env("PATH", planted.parent().unwrap()).run(&["doctor"]).stdout;
    assert!(report.contains("browser") && !report.contains("bin/chromium"), "{report}");
}

#[test]
fn a_browser_that_fails_to_start_is_quoted_and_its_profile_removed() {
    let test = with_browser("pwd > ~/profile; echo 'no display' >&2");
    let [failure] = results(&test, [page(&test)]);
    assert_has(&failure, "did not start: no display");
    assert!(!test.exists(test.read("~/profile").trim()));
}

#[test]
fn what_the_rules_refuse_starts_no_browser() {
    let test = with_browser("touch ~/started");
    let site = Site::of("text/html", "");
    let secret = format!("file://{}", test.write(".env", "A=1").display());
    let snapshot = Reply::call("browser", json!({ "action": "snapshot" }));
    let calls = [open(&secret), open(format!("view-source:{secret}")), open(site.url("/")), snapshot];
    let [file, source, private, early] = results(&test, calls);
    assert_has(&file, "Permission denied");
    assert_has(&source, "only http, https and local file");
    assert_has(&private, &site.rule());
    assert_has(&early, "No page is open");
    assert!(!test.exists("~/started"));
}
