//! Skills and packs.

use nur_testkit::{Context, Reply, wait_until};
use serde_json::json;

const PDF: &str = "\u{feff}---\r\nname: PDF Forms\r\ndescription: Use when: a form must be filled\r\n\
    allowed-tools: Bash(sh:*)\r\nargument-hint: [file] [page]\r\n---\r\nRun scripts/fill.sh on $ARGUMENTS. See notes.md.\r\n";

#[test]
fn a_skill_written_for_another_agent_loads_on_demand_with_its_files() {
    let test = Context::new();
    test.write("~/.nur/skills/pdf/SKILL.md", PDF);
    let script = test.write("~/.nur/skills/pdf/scripts/fill.sh", "echo FILLED");
    let notes = test.write("~/.nur/skills/pdf/notes.md", "FIELD-NAMES");
    test.script([
        Reply::call("skill", json!({"name": "pdf-forms"})),
        Reply::call("read_file", json!({"path": notes})),
        Reply::bash(&format!("sh {}", script.display())),
        Reply::text("ok"),
    ]);
    test.run(&["-p", "fill it", "-y"]).success();

    let first = &test.requests()[0];
    assert!(
        first.system().contains("- pdf-forms: Use when: a form must be filled") && !first.contains("fill.sh")
    );
    let results = test.last_request().results();
    assert!(
        results[0].contains(notes.parent().unwrap().to_str().unwrap())
            && results[0].contains("Run scripts/fill.sh")
    );
    assert!(results[1].contains("FIELD-NAMES") && results[2].contains("FILLED"), "{results:?}");
}

#[test]
fn each_skill_is_a_slash_command_until_it_is_deactivated() {
    let test = Context::new();
    test.write(".agents/skills/pdf/SKILL.md", PDF);
    test.respond(|_| Reply::text("ok"));
    test.run(&["-p", "/pdf-forms tax.pdf"]).success();
    assert!(test.last_request().contains("fill.sh on tax.pdf"));
    test.run(&["-p", "/review"]).success();
    assert!(test.last_request().contains("List the findings"));

    test.run(&["-p", "/skills deactivate pdf-forms"]).success();
    test.run(&["-p", "/pdf-forms"]).exits(2);
    test.run(&["-p", "hi"]).success();
    assert!(!test.last_request().contains("pdf-forms"));
    test.run(&["-p", "/skills Activate pdf-forms"]).success();
    test.run(&["-p", "/pdf-forms"]).success();
}

#[test]
fn a_malformed_skill_is_skipped_by_name_and_poor_mode_drops_the_list() {
    let test = Context::new();
    test.write(".nur/skills/bad/SKILL.md", "---\nname: [bad\ndescription: x\n---\n");
    test.respond(|_| Reply::text("ok"));
    test.run(&["-p", "hi"]).success().says("bad/SKILL.md: `name` is not valid YAML");
    assert!(test.last_request().system().contains("- review:"));
    test.run(&["-p", "hi", "--set", "poor_mode=true"]).success();
    assert!(!test.last_request().system().contains("- review:"));
}

fn pack_in_git() -> Context {
    let test = Context::new();
    test.write("skills/pdf/SKILL.md", PDF);
    test.write("skills/pdf/notes.md", "first");
    test.write("~/secret", "CANARY");
    test.sh("ln -s ~/secret skills/pdf/link");
    test.git()
}

#[test]
fn a_pack_is_pinned_and_repaired_as_it_was_installed() {
    for from_git in [true, false] {
        let test = pack_in_git();
        let source = format!("{}{}", if from_git { "file://" } else { "" }, test.project.display());
        assert!(test.run(&["install", &source]).success().stdout.contains("pdf-forms"));
        assert_eq!(test.sh("grep -Rl CANARY ~/.nur || true"), "");
        assert!(test.run(&["install"]).success().stdout.contains("intact"));

        test.sh("echo second > skills/pdf/notes.md && git commit -qam next");
        test.sh("cd ~/.nur/skills/project/skills/pdf && rm SKILL.md && echo mine > notes.md");
        if from_git {
            test.sh("rm -r ~/.nur/skill-packs/project");
        }
        assert!(test.run(&["install"]).success().stdout.contains("repaired"));
        let installed = |name| test.read(format!("~/.nur/skills/project/skills/pdf/{name}"));
        assert_eq!(["SKILL.md", "notes.md", "notes.md.edited"].map(installed), [PDF, "first", "mine\n"]);

        test.run(&["install", &source]).success();
        assert_eq!(installed("notes.md"), "second\n");
        test.run(&["install", "--remove", "project"]).success();
        assert!(!test.exists("~/.nur/skills/project/skills/pdf/SKILL.md"));
    }
}

#[test]
fn the_ui_brings_back_a_packs_missing_files_in_the_background() {
    let test = pack_in_git();
    test.run(&["install", "."]).success();
    test.sh("rm -r ~/.nur/skills/project");
    let _terminal = test.terminal(&[]);
    wait_until("the repair", || test.exists("~/.nur/skills/project/skills/pdf/notes.md"));
}

#[test]
fn a_source_that_is_no_pack_is_refused_with_the_cause() {
    let test = Context::new();
    test.run(&["install", "."]).exits(2).says("no usable SKILL.md");
    test.run(&["install", "nowhere"]).exits(2).says("neither a folder nor a git URL");
    test.run(&["install", "ext::sh -c touch% ~/ran"]).exits(2).says("could not fetch");
    assert!(!test.exists("~/ran"));
}

#[test]
fn packs_of_one_name_from_two_sources_both_install_and_take_arguments_by_position() {
    let test = Context::new();
    for owner in ["one", "two"] {
        let skill = "---\ndescription: Moves\n---\nMove $ARGUMENTS[0] to $ARGUMENTS[1]. Asked: $ARGUMENTS.";
        test.write(format!("{owner}/skills/{owner}/SKILL.md"), skill);
    }
    for source in ["one/skills", "two/skills", "two/skills"] {
        test.run(&["install", source]).success();
    }
    assert_eq!(test.sh("cd ~/.nur/skills; echo */*").trim(), "skills-2/two skills/one");
    test.script([Reply::text("ok")]);
    test.run(&["-p", "/two here there"]).success();
    assert!(test.last_request().contains("Move here to there. Asked: here there."));
}
