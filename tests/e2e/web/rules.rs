use nur_testkit::{Context, Reply, Site};

use super::{allowing, assert_has, get, results};

fn redirecting_to(url: String) -> Site {
    Site::serve(move |_, answer| answer.redirect(&url))
}

#[test]
fn a_private_address_needs_a_rule_that_names_it_even_behind_a_redirect() {
    let private = Site::of("text/plain", "inside");
    let known = redirecting_to(private.url("/"));
    let test = allowing(&["web_fetch", "net:*", &known.rule()]);
    let by_name =
        ["localhost", "app.localhost", "2130706433"].map(|name| format!("http://{name}:{}/", private.port));
    let [a, b, c] = by_name.map(get);
    for refusal in results(&test, [get(known.url("/")), a, b, c]) {
        assert_has(&refusal, "is a private address");
        assert_has(&refusal, &private.rule());
    }
    assert!(known.requests().len() == 1 && private.requests().is_empty());
}

#[test]
fn a_deny_rule_holds_for_the_target_of_a_redirect() {
    let site = redirecting_to("/admin".into());
    let test = Context::new();
    test.config(&format!("[permissions]\nallow = ['{}']\ndeny = ['web_fetch:*/admin']\n", site.rule()));
    let [refusal] = results(&test, [get(site.url("/"))]);
    assert_has(&refusal, "the deny rule");
    assert_eq!(site.requests().len(), 1);
}

#[test]
fn one_yes_covers_a_redirect_within_the_site_and_no_other_site() {
    let other = Site::of("text/plain", "elsewhere");
    let away = other.url("/");
    let site =
        Site::serve(move |request, answer| answer.redirect(if request.path == "/" { "/on" } else { &away }));
    let test = Context::new();
    test.script([get(site.url("/")), Reply::text("All read.")]);
    let terminal = test.terminal(&["-y"]);
    terminal.submit("go").wait_for(&site.rule()).send("y").wait_for(&other.rule());
    assert!(other.requests().is_empty());
    terminal.send("y").wait_for_done("All read.");
    assert_has(&test.last_request().last_result(), "elsewhere");
}

#[test]
fn this_machine_is_reached_without_the_users_proxy() {
    let site = Site::of("text/plain", "direct");
    let proxy = Site::of("text/plain", "proxied");
    let test = allowing(&[&site.rule()]).env("http_proxy", proxy.url("")).env("no_proxy", "127.0.0.1");
    let [page] = results(&test, [get(format!("localhost:{}", site.port))]);
    assert_has(&page, "direct");
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_that_a_command_started_needs_no_rule() {
    let test = Context::new();
    test.write("hello.txt", "from the sandbox");
    test.write("serve.sh", "python3 -u -m http.server --bind 127.0.0.1 0 > log");
    test.server.respond(|request| match request.results().as_slice() {
        [] => Reply::call("bash", serde_json::json!({ "command": "sh serve.sh", "background": true })),
        [_] => Reply::bash("until grep -so 'http:[^)]*' log; do sleep 0.05; done"),
        [_, url] => get(format!("{}hello.txt", url.trim())),
        _ => Reply::text("done"),
    });
    test.run(&["-p", "go", "-y"]).success();
    assert_has(&test.last_request().last_result(), "from the sandbox");
}
