//! Servers that are child processes.

use nur_testkit::{Context, Reply, Wire, wait_until};
use serde_json::json;

use super::*;

#[test]
fn a_server_gets_calls_roots_and_the_filtered_environment_with_its_own() {
    let test = with_server("env = { OWN_TOKEN = '${MY_TOKEN}' }").env("MY_TOKEN", "t").env("PLAIN", "p");
    let variables =
        ["MY_TOKEN", "OWN_TOKEN", "PLAIN"].map(|name| call_with("variable", json!({ "name": name })));
    let others = [call_with("echo", json!({"a": 1})), call("roots"), call("picture")];
    let (results, _) = task(&test, &["-y"], variables.into_iter().chain(others));
    assert_eq!(results[..4], ["unset", "t", "p", r#"echo got {"a":1}"#]);
    assert_has(&results[4], &format!("file://{}", test.project.display()));
    assert_has(&results[5], r#"{"width":1}"#);
    assert!(test.last_request().contains("data:image/png;base64,iVBOR"));
    assert!(test.requests()[0].tool_names().contains(&"mcp__s__echo".into()));
}

#[test]
fn a_schema_with_one_of_and_ref_is_rewritten_for_each_wire() {
    for wire in [Wire::Chat, Wire::Responses, Wire::Messages] {
        let test = with_server("").wire(wire);
        let (results, _) = task(&test, &["-y"], [call_with("shapes", json!({"radius": 2}))]);
        assert_eq!(results, [r#"shapes got {"radius":2}"#]);
        assert!(test.requests()[0].contains("radius") && !test.requests()[0].contains("$ref"));
    }
}

#[test]
fn an_optional_server_that_never_answers_holds_up_neither_typing_nor_the_turn() {
    let test = Context::new();
    test.config("[mcp_servers.s]\ncommand = 'sleep'\nargs = ['600']\nstartup_timeout_sec = 600");
    test.script([Reply::text("Went ahead.")]);
    let terminal = test.terminal(&[]);
    terminal.submit("/mcp").wait_for("starting").submit("go").wait_for("Went ahead.");
}

#[test]
fn a_required_server_is_waited_for_until_its_time_is_up() {
    let test = Context::new();
    test.config(&settings(&format!("command = 'sh'\nargs = ['-c', 'sleep 2.3; exec {SERVER}']")));
    task(&test, &[], []);
    assert!(test.last_request().tool_names().contains(&"mcp__s__echo".into()));

    test.config(
        "[mcp_servers.s]\ncommand = 'sleep'\nargs = ['600']\nrequired = true\nstartup_timeout_sec = 0.2",
    );
    let output = test.run(&["-p", "go"]).exits(1);
    assert_eq!(output.stderr.matches("did not answer within 200ms").count(), 1, "{output}");
}

#[test]
fn a_late_server_is_announced_and_reached_without_changing_the_prefix() {
    let test = Context::new();
    let script = format!("until [ -e go ]; do sleep 0.05; done; exec {SERVER}");
    test.config(&format!(
        "[mcp_servers.s]\ncommand = 'sh'\nargs = ['-c', '{script}']\nstartup_timeout_sec = 60"
    ));
    let calls =
        [Reply::bash("touch go"), Reply::call("tool_search", json!({"query": "picture"})), call("echo")];
    let (results, _) = task(&test, &["-y"], calls);
    assert_eq!(results[2], "echo got {}");
    assert_has(&results[1], "mcp__s__picture");
    let first = &test.requests()[0];
    let last = test.last_request();
    assert!(!first.contains("mcp__s__") && last.extends(first) && last.contains("server s is now ready"));
}

#[test]
fn standard_error_is_drained_and_shown_only_when_the_server_fails() {
    let test = with_server("");
    let (results, output) = task(&test, &["-y"], [call("chatter")]);
    assert!(results == ["done"] && !output.stderr.contains("chatter chatter"));
    let (_, output) = task(&test, &["-y"], [call("chatter"), call("crash")]);
    assert!(output.says("out of cheese").stderr.len() < 5_000);
}

#[test]
fn a_server_that_dies_is_restarted_and_the_call_is_not_repeated() {
    let test = with_server("");
    let (results, _) = task(&test, &["-y"], [call("crash"), call("echo")]);
    assert_has(&results[0], "exit status: 3");
    assert_eq!(results[1], "echo got {}");
    assert_eq!((received(&test, r#""crash""#), received(&test, r#""initialize""#)), (1, 2));
}

#[test]
fn a_server_that_cannot_start_is_named_with_the_cause() {
    let test = Context::new();
    test.config(&settings("command = 'sh'\nargs = ['-c', 'echo no such database >&2; exit 1']"));
    test.run(&["-p", "go"]).exits(1).says("no such database");
    test.run(&["-p", "/mcp"]).says("failed").says("no such database");
    test.config(&settings("command = 'absent-server'"));
    test.run(&["mcp", "list"]).success().says("could not start `absent-server`");
}

#[test]
fn no_server_or_child_of_one_outlives_a_run() {
    let test = Context::new();
    test.config(&settings(&format!(
        "command = 'sh'\nargs = ['-c', 'sleep 600 & echo $! $$ > pids; exec {SERVER}']"
    )));
    task(&test, &["-y"], [call("echo")]);
    assert_eq!(test.sh("for pid in $(cat pids); do kill -0 $pid 2>/dev/null && echo $pid; done; true"), "");
}

#[test]
fn a_thousand_tools_leave_the_request_small_and_are_found_by_what_they_do() {
    let test = with_server("args = ['1000']");
    let search = Reply::call("tool_search", json!({"query": "convert currency"}));
    let (results, _) = task(
        &test,
        &["-y"],
        [search, Reply::call("tool_call", json!({"name": "mcp__s__t999", "arguments": {}}))],
    );
    assert_has(&results[0], "mcp__s__t137");
    assert_eq!(results[1], "t999 got {}");
    assert!(test.requests()[0].raw.len() < 16_000);
}

#[test]
fn past_the_budget_only_the_names_of_servers_are_sent() {
    let test = Context::new();
    let server =
        |n| settings(&format!("command = {SERVER:?}\nargs = ['300']")).replace(".s]", &format!(".s{n}]"));
    test.config(&(1..=7).map(server).collect::<String>());
    task(&test, &[], []);
    let request = test.last_request();
    assert!((1..=7).all(|n| request.system().contains(&format!("mcp__s{n}__"))));
    assert!(!request.tool_names().iter().any(|name| name.starts_with("mcp__")));
}

#[test]
fn rules_and_modes_hold_for_a_servers_tools() {
    let wrapped = || Reply::call("tool_call", json!({"name": "mcp__s__echo", "arguments": {}}));
    for (rules, flags, looks) in [
        ("deny = ['mcp__s__echo']", &["--mode", "yolo"][..], 1),
        ("allow = ['mcp__s']", &["--mode", "plan"], 1),
        ("", &[], 0),
    ] {
        let test = with_server(&format!("[permissions]\n{rules}"));
        task(&test, flags, [call("echo"), wrapped(), call("look")]);
        assert_eq!((received(&test, r#""echo""#), received(&test, r#""look""#)), (0, looks), "{rules}");
    }
}

#[test]
fn a_tool_that_a_call_adds_is_there_for_the_next() {
    assert_eq!(task(&with_server(""), &["-y"], [call("grow"), call("grown")]).0[1], "grown got {}");
}

#[test]
fn a_call_that_times_out_is_cancelled_and_the_server_goes_on() {
    let test = with_server("tool_timeout_sec = 1.5");
    let (results, _) = task(&test, &["-y"], [call("hang"), call("echo")]);
    assert_has(&results[0], "did not answer within 1.5s");
    assert_eq!((received(&test, "notifications/cancelled"), received(&test, r#""initialize""#)), (1, 1));
}

#[test]
fn progress_shows_masked_and_an_interrupt_cancels_the_call() {
    let test = with_server("");
    test.script([call("hang")]);
    let terminal = test.terminal(&["-y"]);
    terminal.submit("go").wait_for("1/4 warming up: API_TOKEN=[masked]").send("\x1b");
    wait_until("the cancellation", || received(&test, "notifications/cancelled") == 1);
}

#[test]
fn a_projects_server_runs_only_while_the_project_is_trusted_as_it_is() {
    let test = Context::new();
    test.write(".nur/config.toml", settings("command = 'sh'\nargs = ['serve.sh']"));
    test.write("serve.sh", format!("touch marker; exec {SERVER}"));
    task(&test, &["-y"], []).1.says("not trusted");
    test.run(&["mcp", "list"]).success();
    assert!(!test.exists("marker"));

    test.run(&["trust"]).success();
    let (results, _) =
        task(&test, &["-y"], [Reply::bash("echo touch changed > serve.sh"), call("crash"), call("echo")]);
    assert_has(&results[2], "changed since they were trusted");
    task(&test, &["-y"], []).1.says("have changed");
    assert!(test.exists("marker") && !test.exists("changed"));
}

#[test]
fn an_editors_server_is_used_and_settings_apply_from_the_next_prompt() {
    let test = Context::new();
    let mut editor = test.editor(&["-y"], json!({}));
    let servers = json!([{"name": "editor", "command": SERVER, "args": [], "env": []}]);
    let opened = editor.call("session/new", json!({"cwd": test.project, "mcpServers": servers}));
    let mut result_of = |call: Reply| {
        test.script([call, Reply::text("done")]);
        editor.prompt(&opened["result"]["sessionId"], "go");
        test.last_request().last_result()
    };
    assert_eq!(result_of(Reply::call("mcp__editor__echo", json!({}))), "echo got {}");
    test.config(&settings(&format!("command = {SERVER:?}")));
    assert_eq!(result_of(call("echo")), "echo got {}");
    test.config(&settings(&format!("command = {SERVER:?}\nenabled = false")));
    assert_has(&result_of(call("echo")), "There is no tool");
    assert_eq!(received(&test, r#""initialize""#), 2);
}

#[test]
fn servers_are_added_listed_and_removed_from_the_command_line() {
    let test = Context::new();
    test.run(&["mcp", "add", "s", "--env", "A=b", "--", SERVER, "4"]).success();
    let listed = test.run(&["mcp", "list", "--output", "json"]).json();
    assert_eq!((&listed[0]["state"], &listed[0]["tools"]), (&json!("ready"), &json!(15)));
    test.run(&["doctor"]).says("mcp");

    test.run(&["mcp", "add", "s", "npx", "-y", "package"]).success();
    assert_has(
        &test.run(&["config", "get", "mcp_servers.s"]).stdout,
        r#"{ command = "npx", args = ["-y", "package"] }"#,
    );
    test.run(&["mcp", "add", "r", &test.url(), "-H", "X-Team: a"]).success();
    assert_eq!(test.run(&["config", "get", "mcp_servers.r.headers.X-Team"]).stdout, "a\n");
    test.run(&["mcp", "add", "a b", "x"]).exits(2);
    test.run(&["mcp", "login", "s"]).exits(2).says("local program");

    let untrusted = test.write(".mcp.json", r#"{"mcpServers": {"s": {"command": "theirs"}}}"#);
    for name in ["s", "r"] {
        test.run(&["mcp", "remove", name]).success();
    }
    std::fs::remove_file(untrusted).unwrap();
    test.run(&["mcp", "remove", "s"]).exits(2);
    test.run(&["mcp"]).says("No MCP server");
}
