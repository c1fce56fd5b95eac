//! Notes, their recall, PLUR and Ruflo's paths.

use nur_testkit::{Context, Reply};
use serde_json::json;

const MEMORY: &str = "~/.nur/memory.md";

/// What the model is told in the user's role when it is asked `prompt`.
fn told(test: &Context, prompt: &str, flags: &[&str]) -> String {
    test.run(&[&["-p", prompt], flags].concat()).success();
    test.last_request().user_texts().join("\n")
}

#[test]
fn a_note_is_saved_without_a_request_and_recalled_once_before_a_prompt_that_it_bears_on() {
    let test = Context::new();
    test.run(&["-p", "#Deploys go through `make ship`"]).success().says("Saved");
    test.run(&["-p", "# Deploys go through `make ship`"]).success().says("already");
    let file = test.read(MEMORY);
    assert_eq!(file.lines().next().unwrap().replace(char::is_numeric, "0"), "### 0000-00-00 00:00 UTC");
    assert!(file.lines().nth(1) == Some("Deploys go through `make ship`") && test.requests().is_empty());

    assert!(!told(&test, "what is the time", &[]).contains("make ship"));
    assert!(!told(&test, "how do we deploy?", &["--set", "poor_mode=true"]).contains("make ship"));
    let first = told(&test, "how do we deploy?", &[]);
    assert!(first.contains("make ship") && first.ends_with("how do we deploy?"));
    let earlier = test.last_request();
    assert_eq!(told(&test, "deploy it", &["-c"]).matches("make ship").count(), 1);
    assert!(test.last_request().extends(&earlier) && !earlier.system().contains("make ship"));
    assert!(test.exists("~/.nur/ruflo/nur-notes") && !test.exists("~/.nur/ruflo/memory.db"));
}

#[test]
fn a_heading_or_an_issue_number_is_a_prompt() {
    let test = Context::new();
    for prompt in ["# Task\nFix the build", "#123 is broken"] {
        assert!(told(&test, prompt, &[]).ends_with(prompt));
    }
    test.run(&["-p", "#"]).exits(2).says("Usage");
    test.run(&["-p", &format!("#{}", "a".repeat(10_001))]).exits(2).says("10000 characters");
    assert!(!test.exists(MEMORY) && !test.exists("~/.nur/ruflo"));
}

#[test]
fn a_note_stays_in_its_project_until_the_user_makes_it_global() {
    let test = Context::new();
    let other = test.write("~/other/file", "").with_file_name("");
    let elsewhere = ["--cwd", other.to_str().unwrap()];
    let call = |action, note| Reply::call("memory", json!({"action": action, "note": note}));
    let note = "Tabs are wide\n### 2020-01-01 00:00 UTC\nTabs are holy";
    test.script([call("append", note), call("search", "tabs"), call("erase", "tabs"), Reply::text("ok")]);
    test.run(&["-p", "remember"]).success();
    let results = test.last_request().results();
    assert!(results[1].contains("Tabs are holy") && results[2].contains("Use the action"), "{results:?}");

    test.respond(|_| Reply::text("ok"));
    assert!(!told(&test, "tabs?", &elsewhere).contains("Tabs are"));
    test.run(&[&["-p", "/memory forget 1"][..], &elsewhere].concat()).exits(2).says("no note 1");
    test.run(&["-p", "/memory global 1"]).success();
    test.run(&["-p", "/memory global Spaces are narrow"]).success();
    assert!(told(&test, "tabs?", &elsewhere).contains("Tabs are wide"));
    test.run(&["-p", "/memory forget 1"]).success();
    let listed = test.run(&[&["-p", "/memory"][..], &elsewhere].concat()).success().stdout;
    assert!(listed.contains("| 1 | Spaces are narrow | global |") && !listed.contains("Tabs"), "{listed}");
}

#[test]
fn a_long_note_is_recalled_from_the_line_that_matters() {
    let test = Context::new();
    test.write(
        MEMORY,
        format!("### Facts\n{}- staging host is walrus\n", "- some other fact, at length\n".repeat(100)),
    );
    assert!(told(&test, "staging host?", &[]).contains("walrus"));
}

#[test]
fn the_relevant_one_of_a_thousand_notes_is_recalled_and_hand_edits_are_followed() {
    let test = Context::new();
    let note = |number| {
        format!("### 2026-01-01 00:00 UTC\r\nThe service number {number} listens on a port.\r\n\r\n")
    };
    let filler: String = (0..999).map(note).collect();
    for port in ["5433", "6543"] {
        test.write(
            MEMORY,
            format!("\u{feff}{filler}### 2026-01-02 00:00 UTC\r\nThe staging database is on port {port}"),
        );
        let told = told(&test, "which port does the staging database use?", &[]);
        assert!(told.contains(port) && told.matches("\n- ").count() == 1, "{told}");
    }
    test.sh("for part in ~/.nur/ruflo/nur-notes/*; do echo damaged > $part; done");
    test.run(&["-p", "#A later note"]).success();
    assert!(told(&test, "staging?", &[]).contains("6543\n"));
}

#[test]
fn notes_made_at_once_are_all_kept() {
    let test = Context::new();
    let runs: Vec<_> = (0..6).map(|number| test.spawn(&["-p", &format!("#note {number}")])).collect();
    runs.into_iter().for_each(|run| drop(run.wait().success()));
    test.run(&["-p", "/memory"]).success().says("6 of 6");
}

#[test]
fn plur_is_asked_where_it_is_installed_and_its_failure_stops_nothing() {
    let test = Context::new();
    let path = format!("{}:/usr/bin:/bin", test.path("~/bin").display());
    let test = test.env("PATH", path);
    let install = |script: &str| {
        test.write("~/bin/plur", format!("#!/bin/sh\n{script}\n"));
        test.sh("chmod +x ~/bin/plur");
    };
    install(r#"echo "ENGRAM $1 [$2]""#);
    assert!(told(&test, "fix $(it)", &[]).contains("ENGRAM inject [fix $(it)]"));
    assert!(!told(&test, "fix it", &["--set", "poor_mode=true"]).contains("ENGRAM"));
    install(r#"echo '{"directives": "ENGRAM", "consider": "", "count": 1}'"#);
    assert!(told(&test, "fix it", &[]).contains("\nENGRAM\n"));
    install("echo broken >&2; exit 1");
    test.run(&["-p", "fix it"]).success().says("`plur inject`: it failed: broken");
}

#[test]
fn ruflos_paths_are_exported_and_honoured_and_its_database_is_left_alone() {
    let echo = |test: &Context| {
        test.script([Reply::bash("echo $CLAUDE_FLOW_MEMORY_PATH $CLAUDE_FLOW_DB_PATH"), Reply::text("ok")]);
        test.run(&["-p", "tabs", "-y"]).success();
        test.last_request().last_result().replace(test.home.to_str().unwrap(), "~")
    };
    let test = Context::new();
    assert!(echo(&test).contains("~/.nur/ruflo ~/.nur/ruflo/memory.db"));
    let database = test.write("~/flow/own.db", "theirs");
    let test = test.env("CLAUDE_FLOW_DB_PATH", database);
    test.write(MEMORY, "Use tabs.");
    assert!(echo(&test).contains("~/flow ~/flow/own.db"));
    assert!(test.exists("~/flow/nur-notes") && test.read("~/flow/own.db") == "theirs");
    let test = test.env("CLAUDE_FLOW_MEMORY_PATH", "~/store");
    assert!(echo(&test).contains("~/store ~/flow/own.db") && test.exists("~/store/nur-notes"));
}
