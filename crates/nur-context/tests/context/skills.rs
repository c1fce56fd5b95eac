use std::os::unix::fs::symlink;

use nur_context::Skills;

use crate::Machine;

#[test]
fn commands_prompts_and_skills_are_found_by_their_own_products_names() {
    let machine = Machine::with(&[
        ("~/.claude/commands/fix.md", "# Fix an issue\nFix it."),
        ("~/.codex/prompts/draft.md", "---\ndescription: Drafts\n---\nDraft."),
        ("~/.codex/skills/lint/SKILL.md", "---\nname: lint\ndescription: Lints\n---\nLint."),
        (".claude/commands/README.md", "About these"),
        (
            ".claude/commands/web/test.md",
            "---\ndescription: [Beta] Tests\nallowed-tools: Bash(npm:*)\n---\nTest.",
        ),
        (".claude/skills/ship/SKILL.md", "---\nname: Ship It\ndisallowed-tools: Bash\n---\nShips the work."),
        (".agents/skills/shared/SKILL.md", "---\nname: common\ndescription: Shared\n---\n"),
    ]);
    symlink(machine.path(".agents/skills/shared"), machine.path(".claude/skills/shared")).unwrap();
    let found = Skills::find(&machine.places);
    for (typed, name) in [
        ("prompts:draft", "draft"),
        ("test", "web:test"),
        ("project:fix", "fix"),
        ("ship-it", "ship"),
        ("shared", "common"),
    ] {
        assert_eq!(found.value.get(typed).unwrap().name, name);
    }
    let own = found.value.iter().filter(|skill| skill.file.is_some());
    let lines: Vec<_> = own
        .map(|skill| format!("{} (manual: {}): {}", skill.name, skill.manual, skill.description))
        .collect();
    insta::assert_snapshot!(format!("{}\n\n{}", lines.join("\n"), machine.describe(&found.problems)));
}

#[test]
fn arguments_fill_each_products_placeholders() {
    let claude = ".claude/commands/a.md";
    for (file, text, arguments, expected) in [
        (claude, "Fix $ARGUMENTS!", "a  $1", "Fix a  $1!\n</skill>"),
        (claude, "$1 then $2", "\"a b\" it's", "a b then it's\n</skill>"),
        (claude, "$0 then $1 for \\$1 or $5", "a b", "a then b for $1 or $5\n</skill>"),
        (claude, "Only $1", "a b", "Only a\n</skill>\n\nArguments: a b"),
        (
            claude,
            "---\narguments: [issue, branch]\n---\n$issue on $branch, $PATH",
            "7",
            "7 on , $PATH\n</skill>",
        ),
        ("~/.codex/prompts/a.md", "$FILE costs $$1", "FILE=\"a b\"", "a b costs $1\n</skill>"),
        (
            ".nur/skills/a/SKILL.md",
            "---\ndescription: a\n---\nawk '{print $1}' $ARGUMENTS[0]",
            "f",
            "awk '{print $1}' f\n</skill>",
        ),
    ] {
        let machine = Machine::with(&[(file, text)]);
        let instructions = Skills::find(&machine.places).value.get("a").unwrap().instructions(arguments);
        assert!(instructions.ends_with(&format!("\n{expected}")), "{instructions}");
    }
}
