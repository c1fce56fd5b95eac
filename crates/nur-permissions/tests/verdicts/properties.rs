use std::{
    fs,
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use nur_permissions::{Decision, Mode};
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use crate::Home;

const SPELLINGS: &[&str] =
    &["zap -rf x", "\\zap -fr x", "'z'ap -r -f x", "/bin/zap x -rf", "A=1 z\\\nap -rf x", "{zap,-rf,x}"];
/// `CODE` stands for a command, and `WORD` for that command quoted as one word.
#[rustfmt::skip]
const CONSTRUCTS: &[&str] = &[
    "ls; CODE", "CODE\nls", "ls && CODE", "false || CODE", "ls | CODE", "( CODE\n)", "{ CODE\n}", "echo $( CODE\n)",
    "echo \"a $( CODE\n)\"", "x=$( CODE\n)", "echo ${x:-$( CODE\n)}", "cat <( CODE\n)", "if CODE\nthen ls; fi",
    "for x in 1; do CODE\ndone", "case x in x) CODE\n;; esac", "f() { CODE\n}; f", "cat <<E\n $( CODE\n)\nE",
    "bash <<'F'\nCODE\nF", "bash -c WORD", "eval WORD", "sh <<< WORD", "trap WORD EXIT", "echo WORD | sh",
    "sudo sh -c WORD", "timeout 5 env A=1 bash -ec WORD", "find . -exec sh -c WORD \\;", "xargs sh -c WORD",
    "forward WORD", "x=WORD; $x",
];
/// The stuff of quoting mistakes.
#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "zap", "zap", " zap ", "echo ", "echo ", "cat ", " ", " ", "\n", ";", "|", "&&", "'", "\"", "\\", "\\\n", "#", "$", "$(", "(", ")",
    "`", "${x:-", "{", "}", "<<E\n", "<<'E'\n", "\nE\n", "<<<", "<(", "2>&1", "x=", "!", "[[ ", " ]]", "$'", ",", "é", "\t", "\r",
];

#[rustfmt::skip]
const BRACKETS: &[(&str, &str)] = &[
    ("", ""), ("'", "'"), ("\"", "\""), ("$'", "'"), ("${x:-", "}"), ("\"${x:-", "}\""), ("${x/", "}"), ("$(echo ", ")"),
    ("`echo ", "`"), ("$[", "]"), ("<<E\n", "\nE"), ("<<'E'", "\nE"), ("; [[ a =~ ", " ]]"), ("; [ ", " ]"), ("; x=", ""),
    ("; case a in ", ") ;; esac"), (">", ""), ("# ", ""),
];

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() }
}

fn soup(most: usize) -> impl Strategy<Value = String> {
    vec(select(TOKENS), 1..most).prop_map(|tokens| tokens.concat())
}

#[test]
fn a_denied_command_inside_any_construct_is_never_allowed() {
    let home = Home::new();
    let policies =
        [Mode::Auto, Mode::Yolo].map(|mode| home.policy(mode, &["deny bash:zap -rf *", "allow bash"]));
    proptest!(config(500), |(denied in select(SPELLINGS), constructs in vec(select(CONSTRUCTS), 1..5))| {
        let wrap = |code: String, construct: &&str| match construct.contains("WORD") {
            true => construct.replace("WORD", &format!("'{}'", code.replace('\'', r"'\''"))),
            false => construct.replace("CODE", &code),
        };
        let command = constructs.iter().fold(denied.to_owned(), wrap);
        for policy in &policies {
            prop_assert_ne!(policy.decide_command(&command).decision, Decision::Allow, "{}", command);
        }
    });
}

#[test]
fn bash_never_starts_a_denied_program_in_a_line_that_was_allowed() {
    let home = Home::new();
    let policy = home.policy(Mode::Auto, &["deny bash:zap *"]);
    let program = home.root().join("zap");
    let marker = home.root().join("ran");
    fs::write(&program, format!("#!/bin/sh\n: > {}\n", marker.display())).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let script = |command: &str| format!("PATH={}\n{command}\nwait", home.root().display());
    proptest!(config(600), |((opening, closing) in select(BRACKETS), before in soup(4), after in soup(3))| {
        let command = format!("echo {opening}{before}zap{after}{closing}");
        if policy.decide_command(&command).decision == Decision::Allow {
            let mut bash = Command::new("bash");
            bash.args(["--norc", "-c", &script(&command)]).current_dir(home.root()).stdin(Stdio::null()).output().unwrap();
            prop_assert!(fs::remove_file(&marker).is_err(), "{:?}", command);
        }
    });
}

#[test]
fn no_text_makes_the_parser_panic() {
    let home = Home::new();
    let policy =
        home.policy(Mode::Manual, &["deny bash:zap -rf *", "allow bash:cat *", "deny read_file:foo.txt"]);
    proptest!(config(1000), |(command in prop_oneof![soup(30), any::<String>()])| {
        prop_assert!(!policy.decide_command(&command).reason.is_empty());
    });
}
