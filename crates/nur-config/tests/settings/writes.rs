//! A write changes one key's bytes.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use nur_config::{Settings, SettingsFile};
use proptest::{
    prelude::*,
    sample::{select, subsequence},
    test_runner::RngSeed,
};

use crate::{Machine, NATIVE};

fn file(machine: &Machine) -> SettingsFile {
    SettingsFile::user(&machine.path("~/.nur"))
}

#[test]
fn a_change_lands_where_a_person_would_put_it() {
    #[rustfmt::skip]
    let rows = [
        ("max_turns  =  4 # few\n", "max_turns", Some("9"), "max_turns  =  9 # few\n"),
        ("max_turns = -1\n", "max_turns", Some("9"), "max_turns = 9\n"),
        ("stream = true", "model", Some("4.1"), "stream = true\nmodel = \"4.1\"\n"),
        ("# top\n\n# box\n[sandbox]\n", "mode", Some("PLAN"), "# top\n\nmode = \"plan\"\n# box\n[sandbox]\n"),
        ("[sandbox]\nmax_turns = 4\n", "max_turns", Some("9"), "[sandbox]\nmax_turns = 9\n"),
        ("[sandbox]\nmax_turns = 4\n", "max_turns", None, "[sandbox]\n"),
        ("[mcp_servers.s]\ncommand = 'c'\ncwd = '/a'\n", "cwd", None, "[mcp_servers.s]\ncommand = 'c'\ncwd = '/a'\n"),
        ("\u{feff}stream = true\r\n", "sandbox.network", Some("on"), "\u{feff}stream = true\r\n\r\n[sandbox]\r\nnetwork = true\r\n"),
        ("sandbox.enabled = true\n", "sandbox.network", Some("true"), "sandbox.enabled = true\nsandbox.network = true\n"),
        ("sandbox = { enabled = true }", "sandbox.network", Some("true"), "sandbox = { network = true, enabled = true }"),
        ("sandbox = { enabled = true, network = true }", "sandbox.network", None, "sandbox = { enabled = true }"),
        ("[permissions]\ndeny = [\n 'a', # x\n]\n", "permissions.deny", Some("b:c *"), "[permissions]\ndeny = [\n 'a', \"b:c *\", # x\n]\n"),
        ("permissions.deny = ['a']", "permissions.deny", Some("[]"), "permissions.deny = []"),
        ("", "pricing.gpt-4.1.input", Some("2"), "[pricing.\"gpt-4.1\"]\ninput = 2.0\n"),
        ("", "api_key", Some("${TOKEN}"), "api_key = \"${TOKEN}\"\n"),
        ("", "model", Some("a\"\nmode = \"yolo"), "model = \"a\\\"\\nmode = \\\"yolo\"\n"),
        ("", "mcp_servers.s", Some(r#"{"command": "c", "args": ["-y"]}"#), "[mcp_servers.s]\ncommand = \"c\"\nargs = [\"-y\"]\n"),
        ("[mcp_servers.s] # s\ncommand = 'c'\n[mcp_servers.s.env]\nA = 'b'\n[browser]\n", "mcp_servers.s", None, "# s\n[browser]\n"),
        ("", "hooks", Some("{ event = 'Stop', command = 'c' }"), "[[hooks]]\nevent = \"Stop\"\ncommand = \"c\"\n"),
        ("max_turn = 1\nstream = true\n", "max_turn", None, "stream = true\n"),
    ];
    for (before, key, value, after) in rows {
        let machine = Machine::with(&[(NATIVE, before)]);
        file(&machine).edit(&[(key, value)]).unwrap();
        assert_eq!(machine.read(NATIVE), after, "{key}");
    }
}

#[test]
fn a_bad_change_is_refused_whole_and_names_the_cause() {
    for (before, key, value, cause) in [
        ("# kept", "max_turns", "many", "a whole number"),
        ("# kept", "max_turn", "3", "did you mean `max_turns`?"),
        ("# kept", "mcp_servers.s.args", "-y", "needs either `command` or `url`"),
        ("\n[broken", "max_turns", "3", "config.toml:2: invalid TOML"),
    ] {
        let machine = Machine::with(&[(NATIVE, before)]);
        let error =
            file(&machine).edit(&[("stream", Some("false")), (key, Some(value))]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(machine.read(NATIVE), before);
    }
}

#[test]
fn a_linked_file_stays_linked_and_keeps_its_mode() {
    let machine = Machine::with(&[("~/dotfiles/nur.toml", ""), ("~/.nur/other", "")]);
    let real = machine.path("~/dotfiles/nur.toml");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, machine.path(NATIVE)).unwrap();
    file(&machine).set("stream", "false").unwrap();
    assert_eq!(machine.read("~/dotfiles/nur.toml"), "stream = false\n");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_projects_link_cannot_turn_a_write_on_the_users_files() {
    let machine = Machine::with(&[(NATIVE, "")]);
    symlink(machine.path("~/.nur"), machine.path(".nur")).unwrap();
    let error = machine.load().edit_project(&[("mode", Some("auto"))]).unwrap_err();
    assert!(error.to_string().contains("leads out of the project") && machine.read(NATIVE).is_empty());
}

#[test]
fn what_the_user_sets_in_a_project_needs_no_consent_and_grants_none_to_the_rest() {
    let machine = Machine::with(&[]);
    machine.load().edit_project(&[("model", Some("m"))]).unwrap();
    assert_eq!(machine.get("model"), r#""m""#);
    machine.write(".nur/hooks.toml", "pre_tool = 'theirs'");
    let machine = machine.trusted();
    machine.load().edit_project(&[("model", Some("n"))]).unwrap();
    assert!(machine.load().reload_with(&Default::default()).unwrap().settings.hooks.is_empty());
}

#[test]
fn writers_at_the_same_moment_lose_nothing() {
    let machine = Machine::with(&[]);
    let file = &file(&machine);
    std::thread::scope(|scope| {
        (0..8)
            .for_each(|n| drop(scope.spawn(move || file.set(&format!("model_aliases.a{n}"), "m").unwrap())));
    });
    assert_eq!(machine.load().settings.model_aliases.len(), 8);
}

#[test]
fn the_first_file_shadows_nothing_and_shows_the_true_defaults() {
    let machine = Machine::with(&[("~/.nur/other", "")]);
    file(&machine).create();
    assert!(machine.load().rows().iter().all(|row| row.origin.path().is_none()));
    let text = machine.read(NATIVE);
    let assignments = text
        .lines()
        .filter(|line| line.split(' ').nth(2) == Some("="))
        .map(|line| format!("{}\n", &line[2..]));
    machine.write(NATIVE, assignments.collect::<String>());
    assert!(machine.load().origin("sandbox.enabled").path().is_some());
    assert_eq!(machine.load().settings, Settings::default());
}

const TOP: &[&str] = &[
    "# a comment, with = and [brackets]",
    "api_key = \"${TOKEN}\"   # stays",
    "  model='é'",
    "\"stream\"\t=\ttrue",
    "user_instructions = \"\"\"\n[sandbox]\nmax_turns = 1\n\"\"\"",
    "browser.headless = true",
    "model_aliases = { a = 'b' }",
    "unknown = 1979-05-27",
];
const TABLES: &[&str] = &[
    "[ sandbox ] # spaced\nwritable = [\n  '/a', # one\n]\nmax_turns = 0x10",
    "\n[[hooks]]\nevent = 'Stop'\ncommand = 'a'\n\n[[hooks]]\nevent = 'Error'\ncommand = 'b'\npoor_mode = false",
    "[mcp_servers.'a.b']\ncommand = 'c'\n[mcp_servers.'a.b'.env]\nT = '${TOKEN}'",
    "[shell_environment.set_vars]\nA = 'b'",
    "[pricing.m]\ninput = 1e0\n# trailing",
];
const CHANGES: &[(&str, &str, &str)] = &[
    ("model", "x \"y\" \\ ü", r#""x \"y\" \\ ü""#),
    ("stream", "false", "false"),
    ("max_turns", "7", "7"),
    ("poor_mode", "true", "true"),
    ("sandbox.network", "true", "true"),
    ("browser.executable", "c", r#""c""#),
    ("model_aliases.z", "m", r#""m""#),
    ("shell_environment.ignore_default_excludes", "true", "true"),
    ("pricing.n.1.output", "3", "3.0"),
    ("permissions.ask", "bash:a *", r#"["bash:a *"]"#),
];

fn any_file() -> impl Strategy<Value = String> {
    let parts = |parts: &'static [&str]| subsequence(parts, 0..=parts.len()).prop_shuffle();
    (parts(TOP), parts(TABLES), select(&["\n", "\r\n"][..]), any::<[bool; 2]>()).prop_map(
        |(top, tables, ending, [bom, ended])| {
            let text = [top, tables].concat().join("\n") + if ended { "\n" } else { "" };
            format!("{}{}", if bom { "\u{feff}" } else { "" }, text.replace('\n', ending))
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_accepted_file_survives_a_set_with_every_other_byte_in_place(before in any_file(), (key, typed, shown) in select(CHANGES)) {
        let machine = Machine::with(&[(NATIVE, &before)]).given("TOKEN=hush");
        let others = || {
            let rows = machine.load().rows().into_iter().filter(|row| !key.starts_with(&row.key) && row.origin.path().is_some());
            rows.map(|row| row.assignment()).collect::<Vec<_>>()
        };
        let others_before = others();
        file(&machine).set(key, typed).unwrap();
        let after = machine.read(NATIVE);
        prop_assert_eq!(machine.get(key), shown);
        prop_assert_eq!(others(), others_before);

        let before = before.as_bytes();
        let after = after.as_bytes();
        let head = before.iter().zip(after).take_while(|(a, b)| a == b).count();
        let tail = before[head..].iter().rev().zip(after[head..].iter().rev()).take_while(|(a, b)| a == b).count();
        let lost = String::from_utf8_lossy(&before[head..before.len() - tail]);
        prop_assert!(["'é'", "true", "false", "0x10"].iter().any(|old_value| old_value.contains(&*lost)), "lost {lost:?}");
    }
}
