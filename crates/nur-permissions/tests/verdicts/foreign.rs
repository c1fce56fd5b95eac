//! Rules on paths that keep the meaning that they have in Claude Code.

use std::path::Path;

use nur_permissions::{Access, Action, Call, Decision, Mode, Place, Policy, Rule};
use nur_rule::{Anchors, PathGlob};

const ROOT: &str = "/work-of-a-test/app";

fn denying(tool: &str, pattern: &str) -> Policy {
    let root = Path::new(ROOT);
    let home = Path::new("/home-of-a-test");
    let glob = PathGlob::parse(pattern, Anchors { directory: root, source: root, home }, true);
    let rule = Rule::parse(Decision::Deny, &format!("{tool}({pattern})"), "settings.json").unwrap();
    let mut policy = Policy::new(Mode::Yolo, Place::project(root, home));
    policy.add(rule.with_path_glob(Some(glob)));
    policy
}

#[test]
fn a_pattern_matches_as_in_gitignore() {
    for (pattern, path, is_denied) in [
        ("./.env", ".env", true),
        (".env", "api/.env", true),
        (".env", "api/prod.env", false),
        (".env", "../.env", false),
        (".env.*", "a/.env.local", true),
        ("secrets/**", "vendor/secrets/a/b", true),
        ("/secrets/**", "vendor/secrets/a", false),
        ("src/*.ts", "src/a.ts", true),
        ("src/*.ts", "src/deep/a.ts", false),
        ("**/keys/**/*.pem", "a/keys/x.pem", true),
        ("id_?sa", "id_rsa", true),
        ("*.[ch]", "a/b.h", true),
        ("*.[ch]", "a/b.o", false),
        (r"app/\[id\]/*", "app/[id]/page.tsx", true),
        ("~/.aws/**", "/home-of-a-test/.aws/config", true),
        ("//**/*.key", "/etc/a.key", true),
    ] {
        let policy = denying("Read", pattern);
        for action in [Action::Read(path.into()), Action::Write(path.into())] {
            let verdict = policy.decide(Call { tool: "read_file", subject: path, actions: &[action] });
            assert_eq!(verdict.decision == Decision::Deny, is_denied, "{pattern} on {path}");
        }
    }
}

#[test]
fn it_binds_the_paths_that_a_line_names_and_hides_nothing_from_programs() {
    let policy = denying("Read", "./notes.txt");
    for (command, expected) in [
        ("cat notes.txt", Decision::Deny),
        ("wc < docs/notes.txt", Decision::Deny),
        ("npm run build", Decision::Allow),
        ("cat $FILE", Decision::Allow),
    ] {
        assert_eq!(policy.decide_command(command).decision, expected, "{command}");
    }
    assert!(!policy.may_search("docs/notes.txt".as_ref()));
    assert_eq!(policy.denied_paths(Access::Read), Vec::<std::path::PathBuf>::new());
}
