//! Prompts, resources and questions.

use super::*;

#[test]
fn a_prompt_is_a_slash_command() {
    let test = with_server("");
    for command in ["/s:greet the team", "/mcp__s__greet who=the team", "/greet the team"] {
        test.run(&["-p", command]).success();
        assert_has(&test.last_request().user_texts().concat(), "Greet \"the team\".");
    }
    test.run(&["-p", "/s:greet"]).exits(2).says("`who` is missing");
    test.run(&["-p", "/s:gret"]).exits(2).says("Did you mean /s:greet?");
}

#[test]
fn a_resource_is_a_mention_that_deny_rules_cover() {
    let test = with_server("");
    for prompt in ["see @s:memo://plan.", "see @memo://plan"] {
        test.run(&["-p", prompt]).success();
        assert!(test.last_request().contains("Ship on Friday."));
    }
    let test = with_server("[permissions]\ndeny = ['mcp__s']");
    test.run(&["-p", "see @s:memo://plan"]).exits(2).says("deny rule");
    assert!(test.requests().is_empty());
}

#[test]
fn the_terminal_completes_resources_and_puts_a_servers_question_to_the_person() {
    let test = with_server("");
    test.script([call("ask"), Reply::text("Booked.")]);
    let terminal = test.terminal(&["-y"]);
    terminal.submit("go").wait_for("Where to?").choose("Answer").wait_for("city");
    terminal.send("Oslo\r").wait_for_done("Booked.");
    assert_eq!(test.last_request().last_result(), r#"{"action":"accept","content":{"city":"Oslo"}}"#);
    terminal.send("@memo").wait_for("s:memo://plan");
}

#[test]
fn with_nobody_there_a_question_is_cancelled() {
    assert_eq!(task(&with_server(""), &["-y"], [call("ask")]).0, [r#"{"action":"cancel"}"#]);
}
