//! Subagents.

use std::{
    sync::{Arc, Barrier},
    time::Duration,
};

use nur_testkit::{Context, Reply, Request};
use serde_json::json;

fn agents(count: usize, kind: &str) -> Reply {
    let call =
        |reply: Reply, n| reply.and_call("agent", json!({"prompt": format!("task {n}"), "type": kind}));
    (0..count).fold(Reply::text(""), call)
}

/// The main agent starts `count` subagents and then finishes; `subagent` plays each of them.
fn delegate(
    test: &Context,
    count: usize,
    kind: &'static str,
    subagent: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) {
    test.respond(move |request| match request.purpose() {
        "subagent" => subagent(request),
        _ if request.results().is_empty() => agents(count, kind),
        _ => Reply::text("done"),
    });
}

/// Makes one call, and reports its result.
fn relay(call: Reply) -> impl Fn(&Request) -> Reply {
    move |request| {
        request.results().pop().map_or_else(|| call.clone(), |result| Reply::text(format!("Saw: {result}")))
    }
}

#[test]
fn four_run_at_once_and_report_in_order_and_their_spend_counts() {
    let test = Context::new();
    let all_started = Arc::new(Barrier::new(4));
    delegate(&test, 4, "explore", move |request| {
        all_started.wait();
        Reply::text(format!("did {}", request.user_texts()[0])).usage(10_000, 0)
    });
    let outcome = test.run(&["-p", "PARENT-ONLY", "--output", "json"]).success().json();
    assert_eq!(test.last_request().results(), ["did task 0", "did task 1", "did task 2", "did task 3"]);
    assert!(outcome["usage"]["total_tokens"].as_u64().unwrap() >= 40_000);
    assert!(!test.requests()[1].contains("PARENT-ONLY"));
}

#[test]
fn what_a_subagent_changes_can_be_undone() {
    let test = Context::new();
    delegate(&test, 1, "general", relay(Reply::bash("echo 1 > made")));
    assert_eq!(
        test.run(&["-p", "go", "-y", "--output", "json"]).success().json()["changed_files"],
        json!(["made"])
    );
    test.run(&["undo"]).success();
    assert!(!test.exists("made"));
}

#[test]
fn rules_plan_mode_and_the_sandbox_hold_for_a_subagent() {
    for (kind, mode, command, file) in [
        ("general", "auto", "touch denied", "denied"),
        ("general", "plan", "cat > made <<EOF\nx\nEOF", "made"),
        ("explore", "auto", "sh -c 'echo > made'", "made"),
        ("general", "auto", "sh escape.sh", "~/escaped"),
    ] {
        let test = Context::new();
        test.write("escape.sh", "touch ~/escaped");
        test.write("~/.nur/permissions.toml", "deny = ['bash:touch denied']");
        delegate(&test, 1, kind, relay(Reply::bash(command)));
        test.run(&["-p", "go", "--mode", mode]).success();
        assert!(
            test.last_request().last_result().starts_with("Saw: ") && !test.exists(file),
            "{kind} {mode} {command}"
        );
    }
}

#[test]
fn a_subagent_that_repeats_itself_is_warned_and_then_stopped() {
    let test = Context::new();
    delegate(&test, 1, "explore", |_| Reply::call("list_dir", json!({"path": "."})));
    test.run(&["-p", "go"]).success();
    let own = test.requests().into_iter().filter(|request| request.purpose() == "subagent");
    assert_eq!(
        own.map(|request| request.contains("you have repeated")).collect::<Vec<_>>(),
        [false, false, false, true, true]
    );
    assert!(test.last_request().last_result().contains("repeated the same list_dir call 5 times"));
}

#[test]
fn depth_and_count_are_capped_for_the_whole_tree() {
    let test = Context::new();
    delegate(&test, 40, "general", relay(agents(3, "general")));
    test.run(&["-p", "go", "-y"]).success();
    let own: Vec<_> = test.requests().into_iter().filter(|request| request.purpose() == "subagent").collect();
    assert_eq!(own.len(), 32 * 2);
    assert!(!own[0].tool_names().contains(&"agent".into()));
    assert!(test.last_request().last_result().contains("32 subagents at most"));
}

#[test]
fn no_request_starts_once_the_budget_is_spent() {
    let test = Context::new();
    delegate(&test, 1, "general", |request| {
        Reply::bash(&format!("echo {}", request.index)).usage(600_000, 0)
    });
    test.run(&["-p", "go", "-y", "--set", "max_session_tokens=1000000", "--set", "context_window=2000000"])
        .exits(3);
    assert_eq!(test.requests().len(), 3);
}

#[test]
fn no_request_starts_after_an_interrupt() {
    let test = Context::new();
    delegate(&test, 12, "general", |_| Reply::text("late").delay(Duration::from_secs(60)));
    let running = test.spawn(&["-p", "go", "-y"]);
    test.wait_for_requests(1 + 8);
    running.interrupt();
    running.wait().exits(130);
    assert_eq!(test.requests().len(), 1 + 8);
}

#[test]
fn a_projects_own_agent_waits_for_trust_and_keeps_to_its_tools() {
    let test = Context::new();
    test.write(
        ".nur/agents/auditor.md",
        "---\ndescription: Audits\ntools: Read, grep\nmodel: small\n---\nAUDIT-ROLE",
    );
    delegate(&test, 1, "auditor", relay(Reply::bash("touch made")));
    test.run(&["-p", "go", "-y"]).success();
    assert!(test.last_request().last_result().contains("No subagent is called `auditor`"));

    assert!(test.run(&["-p", "/agents trust auditor"]).success().stdout.contains("| `auditor` | ready"));
    test.run(&["-p", "go", "-y"]).success();
    let own = test.requests().into_iter().find(|request| request.purpose() == "subagent").unwrap();
    assert!(own.system().ends_with("AUDIT-ROLE") && !test.exists("made"));
    assert_eq!((own.model(), own.tool_names()), ("small".into(), vec!["read_file".into(), "grep".into()]));
    assert!(test.run(&["-p", "/agents untrust auditor"]).success().stdout.contains("not trusted"));
}

#[test]
fn explore_is_offered_no_tool_that_writes() {
    let test = Context::new();
    delegate(&test, 1, "explore", |request| Reply::text(request.tool_names().join(" ")));
    test.run(&["-p", "go"]).success();
    let offered = test.last_request().last_result();
    assert!(offered.contains("grep") && !offered.contains("write_file") && !offered.contains("edit_file"));
}

#[test]
fn another_agents_names_for_types_and_models_work() {
    for kind in ["", "general-purpose", "auditor"] {
        let test = Context::new();
        test.write("~/.nur/agents/auditor.md", "---\ndescription: Audits\nmodel: sonnet\n---\nAudit.");
        delegate(&test, 1, kind, |request| Reply::text(request.model()));
        test.run(&["-p", "go"]).success();
        assert_eq!(test.last_request().last_result(), test.last_request().model());
    }
}

#[test]
fn a_trajectory_holds_each_subagents_steps() {
    let test = Context::new();
    let delegate = Reply::call("agent", json!({"prompt": "Count"}));
    let replies = [delegate, Reply::bash("echo 3"), Reply::text("Three."), Reply::text("Done.")];
    test.script(replies.map(|reply| reply.usage(100, 10)));
    test.run(&["-p", "go", "-y"]).success();
    let exported = test.run(&["sessions", "export", "--format", "atif"]);
    let trajectory: serde_json::Value = serde_json::from_str(&exported.success().stdout).unwrap();
    let sources: Vec<_> =
        trajectory["steps"].as_array().unwrap().iter().map(|step| &step["source"]).collect();
    assert_eq!(sources, ["system", "user", "agent", "agent"]);
    let subagent = &trajectory["subagent_trajectories"][0];
    let result = &trajectory["steps"][2]["observation"]["results"][0];
    assert_eq!(result["subagent_trajectory_ref"][0]["trajectory_id"], subagent["trajectory_id"]);
    assert_eq!(subagent["steps"][1]["observation"]["results"][0]["content"], "3\n");
    assert_eq!(trajectory["final_metrics"]["total_prompt_tokens"], 400);
}
