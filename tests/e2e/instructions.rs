//! Instruction files.

use nur_testkit::{Context, Reply};
use serde_json::json;

#[test]
fn every_file_from_the_data_home_down_to_the_directory_is_loaded_once() {
    let test = Context::new().git();
    let files =
        ["~/.nur/AGENTS.md", "NUR.md", "AGENTS.md", "AGENT.md", "LURUS.md", "MUSE.md", "app/AGENTS.md"];
    for (number, file) in files.iter().enumerate() {
        test.write(file, format!("Rule {number}.\nCafé.\n"));
    }
    test.write("CLAUDE.md", "\u{feff}Rule 2.\r\nCafé.\r\n\r\n");
    test.write("other/AGENTS.md", "Rule 9.");
    test.script([Reply::text("ok")]);
    test.run(&["-p", "hi", "--cwd", "app", "--set", "user_instructions=Rule 7."]).success();

    let system = test.last_request().system();
    let order: String = system.split("Rule ").skip(1).filter_map(|rest| rest.chars().next()).collect();
    assert_eq!(order, "01234567");
}

#[test]
fn a_deeper_file_is_appended_when_the_agent_first_works_there() {
    let test = Context::new();
    test.write("lib/AGENTS.md", "DEEP-RULE");
    test.write("lib/src/a.rs", "");
    let read = || Reply::call("read_file", json!({"path": "lib/src/a.rs"}));
    test.script([read(), read(), Reply::text("ok"), read(), Reply::text("ok")]);
    test.run(&["-p", "hi"]).success();
    test.run(&["-c", "-p", "again"]).success();

    let requests = test.requests();
    let counts: Vec<_> = requests.iter().map(|request| request.raw.matches("DEEP-RULE").count()).collect();
    assert_eq!(counts, [0, 1, 1, 1, 1]);
    assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn a_changed_or_removed_file_is_appended_and_the_prefix_stands() {
    let test = Context::new();
    test.write("AGENTS.md", "OLD-RULE");
    let removed = test.write("NUR.md", "Other.");
    test.respond(|_| Reply::text("ok"));
    test.run(&["-p", "one"]).success();
    test.write("AGENTS.md", "NEW-RULE");
    std::fs::remove_file(removed).unwrap();
    test.run(&["-c", "-p", "two"]).success();

    let request = test.last_request();
    assert!(request.extends(&test.requests()[0]));
    assert!(request.contains("NEW-RULE") && request.contains("NUR.md is gone"));
}

#[test]
fn a_projects_files_never_follow_a_link_out_of_it() {
    let test = Context::new();
    test.write("~/private/SKILL.md", "---\ndescription: CANARY\n---\nCANARY");
    test.write("docs/rules.md", "INSIDE-RULE");
    test.sh("ln -s ~/private/SKILL.md AGENTS.md; ln -s docs/rules.md CLAUDE.md");
    test.sh("mkdir -p .agents/skills/b; ln -s ~/private .agents/skills/a; ln -s ~/private/SKILL.md .agents/skills/b");
    test.script([Reply::text("ok")]);
    test.run(&["-p", "hi"]).success().says("AGENTS.md: it links to a place outside");
    assert!(test.last_request().contains("INSIDE-RULE") && !test.last_request().contains("CANARY"));
}
