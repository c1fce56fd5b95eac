use std::{os::unix::fs::symlink, path::Path};

use nur_context::{Found, Instruction, InstructionFiles};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::Machine;

fn may_read(path: &Path) -> bool {
    !path.ends_with(".env")
}

fn at_start(machine: &Machine) -> Found<Vec<Instruction>> {
    InstructionFiles::new(machine.places.clone()).at_start(&may_read)
}

/// The last word of each.
fn marks(found: &Found<Vec<Instruction>>) -> String {
    found.value.iter().filter_map(|file| file.text.split_whitespace().last()).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_place_is_read_from_the_widest_to_the_nearest() {
    let mut machine = Machine::with(&[
        ("~/.codex/AGENTS.md", "replaced"),
        ("~/.codex/AGENTS.override.md", "1"),
        ("~/.claude/CLAUDE.md", "2"),
        ("~/.claude/rules/style/a.md", "3"),
        ("~/.nur/AGENTS.md", "4"),
        ("~/code/CLAUDE.md", "5"),
        ("AGENTS.override.md", " \n"),
        ("AGENTS.md", "6"),
        ("CLAUDE.md", "7"),
        (".claude/CLAUDE.md", "8"),
        (".claude/rules/b.md", "---\ndescription: any\n---\n9"),
        ("CLAUDE.local.md", "10"),
        ("GEMINI.md", "unused"),
    ]);
    assert_eq!(marks(&at_start(&machine)), "1 2 3 4 5 6 7 8 9 10");
    machine.places.claude_home = None;
    machine.places.codex_home = None;
    assert_eq!(marks(&at_start(&machine)), "4 6 7");
}

#[test]
fn other_agents_files_stand_in_where_the_project_has_no_other() {
    let machine = Machine::with(&[
        ("~/.claude/CLAUDE.md", "own"),
        (".cursorrules", "1"),
        (".cursor/rules/a.mdc", "---\ndescription:\nglobs: *.py\nalwaysApply: true\n---\n2"),
        (".cursor/rules/b.mdc", "---\ndescription: Migrations\nglobs:\nalwaysApply: false\n---\nlong"),
        (".cursor/rules/c.mdc", "---\nalwaysApply: false\n---\nmanual"),
        ("GEMINI.md", "3"),
        (".github/copilot-instructions.md", "4"),
        (".github/instructions/all.instructions.md", "---\napplyTo: '**'\n---\n5"),
    ]);
    let found = at_start(&machine);
    assert_eq!(marks(&found), "own 1 2 Migrations 3 4 5");
    assert!(machine.describe(&found.problems).starts_with("Unsupported: .cursor/rules/c.mdc"));
}

#[test]
fn a_rule_for_some_files_comes_once_when_one_is_reached() {
    for paths in [
        "\n  - \"src/**/*.{ts,tsx}\"\n  - docs",
        " src/**/*.{ts,tsx}, docs/",
        " ['**/*.tsx']",
        "\n- **/*.tsx # all",
        " *.tsx",
    ] {
        let machine =
            Machine::with(&[(".claude/rules/ui.md", &format!("---\r\npaths:{paths}\r\n---\r\nUI"))]);
        let mut files = InstructionFiles::new(machine.places.clone());
        assert_eq!(marks(&files.at_start(&may_read)), "");
        let reached = ["src/a.rs", "src/ui/a.tsx", "src/b.tsx"]
            .map(|path| marks(&files.reach(&machine.path(path), &may_read)));
        assert_eq!(reached, ["", "UI", ""], "{paths}");
    }
}

#[test]
fn an_import_is_found_however_the_sentence_holds_it() {
    for (text, imports) in [
        ("@docs/a_b.md", true),
        ("See @./docs/a_b.md.", true),
        ("- **@docs/a_b.md**: the rules", true),
        ("(@docs/a_b.md#part), and", true),
        ("[@docs/a_b.md](docs/a_b.md)", true),
        ("参见@docs/a_b.md，然后", true),
        ("@docs/my\\ rules.md", true),
        ("`@docs/a_b.md`", false),
        ("```\n@docs/a_b.md\n```", false),
        ("<!-- @docs/a_b.md -->", false),
        ("me@docs/a_b.md and @types/node", false),
    ] {
        let machine = Machine::with(&[
            ("AGENTS.md", text),
            ("docs/a_b.md", "IMPORTED"),
            ("docs/my rules.md", "IMPORTED"),
        ]);
        let found = at_start(&machine);
        assert_eq!((marks(&found).ends_with("IMPORTED"), found.problems), (imports, vec![]), "{text}");
    }
}

#[test]
fn a_projects_import_reaches_nothing_outside_secret_or_too_deep() {
    let machine = Machine::with(&[
        (
            "CLAUDE.md",
            "@~/private.md @../near.md @link.md @.env @alias.md @.git/config @logo.png @gone.md @CLAUDE.md @1.md start",
        ),
        ("~/.claude/CLAUDE.md", "@~/mine.md @~/code/app/link.md own"),
        ("~/mine.md", "mine"),
        ("~/private.md", "LEAK"),
        ("~/code/near.md", "LEAK"),
        (".env", "LEAK"),
        (".git/config", "LEAK"),
        ("logo.png", "\0"),
    ]);
    symlink(machine.path("~/private.md"), machine.path("link.md")).unwrap();
    symlink(".env", machine.path("alias.md")).unwrap();
    for number in 1..9 {
        machine.write(&format!("{number}.md"), format!("@{}.md {number}", number + 1));
    }
    let found = at_start(&machine);
    assert_eq!(marks(&found), "own mine start 1 2 3 4 5");
    insta::assert_snapshot!(machine.describe(&found.problems[1..]));
}

#[test]
fn a_file_that_is_not_utf_8_is_used_and_named() {
    let machine = Machine::with(&[]);
    machine.write("AGENTS.md", b"R\xe9pondez vite");
    machine.write("NUR.md", "\u{feff}été".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let found = at_start(&machine);
    assert_eq!(marks(&found), "été vite");
    assert!(machine.describe(&found.problems).starts_with("Incomplete: AGENTS.md: it is not UTF-8"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_imports_from_outside(text in r"(@|\.\./|\./|~/|/|code/|out\.md|[ \n`\\é#(\]]|---\n|paths: ){0,16}") {
        let machine = Machine::with(&[(".claude/rules/a.md", &text), ("AGENTS.md", &text), ("~/out.md", "LEAK"), ("~/code/out.md", "LEAK")]);
        prop_assert!(!marks(&at_start(&machine)).contains("LEAK"));
    }
}
