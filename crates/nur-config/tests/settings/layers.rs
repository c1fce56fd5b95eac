//! Which layer wins, and what adds up.

use std::fs;

use nur_config::Mode;

use crate::{FLUX, LURUS, Machine, NATIVE};

#[test]
fn each_layer_outranks_all_before_it() {
    let mut machine = Machine::with(&[("sub/file", "")]).trusted();
    let files = [
        FLUX,
        LURUS,
        NATIVE,
        ".flux-cli/config.toml",
        ".meta/config.toml",
        ".nur/config.toml",
        "sub/.meta/config.toml",
    ];
    for file in files {
        machine.write(
            file,
            if file == LURUS { format!("{{\"model\": \"{file}\"}}") } else { format!("model = '{file}'") },
        );
        assert_eq!(machine.load_in("sub").unwrap().settings.model.as_deref(), Some(file));
    }
    assert_eq!(machine.load_in("sub").unwrap().files, files.map(|file| machine.path(file)));
    for name in ["LURUS_MODEL", "MUSE_MODEL", "META_MODEL", "NUR_MODEL", "--model"] {
        machine = machine.given(&format!("{name}={name}"));
        assert_eq!(machine.load_in("sub").unwrap().settings.model.as_deref(), Some(name));
    }
}

#[test]
fn rules_and_hooks_add_up_aliases_merge_and_a_server_replaces_its_namesake() {
    let layer = |name: &str, server: &str| {
        format!(
            "permissions.deny = ['{name}']\nmodel_aliases = {{ {name} = 'x', both = '{name}' }}\n\
             hooks = [{{ event = 'Stop', command = '{name}' }}]\nmcp_servers.s = {{ {server} }}"
        )
    };
    let machine = Machine::with(&[
        (NATIVE, &layer("a", "command = 'a', args = ['1']")),
        (".nur/config.toml", &layer("b", "command = 'b'")),
    ]);
    assert_eq!(
        machine.get("mcp_servers.s.command"),
        r#""a""#,
        "the user's server starts in place of a refused one"
    );
    let machine = machine.trusted();
    assert_eq!(machine.get("permissions.deny"), r#"["a", "b"]"#);
    assert_eq!(machine.get("model_aliases"), r#"{ a = "x", b = "x", both = "b" }"#);
    assert_eq!(machine.get("mcp_servers.s"), r#"{ command = "b" }"#);
    assert_eq!(machine.load().settings.hooks.len(), 2);
}

#[test]
fn the_other_products_readers_can_be_turned_off_by_the_user_alone() {
    let files = [(FLUX, "max_turns = 5"), (".nur/config.toml", "read_settings_of = []")];
    assert_eq!(Machine::with(&files).trusted().get("max_turns"), "5");
    let machine = Machine::with(&[files[0], (LURUS, "broken"), (NATIVE, "read_settings_of = []")]);
    assert_eq!(machine.load().files, [machine.path(NATIVE)]);
}

#[test]
fn the_home_directory_is_never_a_project_nor_a_git_root() {
    let machine = Machine::with(&[
        ("~/.git/HEAD", ""),
        ("~/.meta/config.toml", "max_turns = 1"),
        ("~/work/a", ""),
        ("a/b/c", ""),
    ]);
    let root = |dir| machine.load_in(dir).unwrap().root;
    assert_eq!((root("~/"), root("..")), (None, None));
    assert_eq!(root("~/work"), Some(machine.path("~/work")));
    assert_eq!(root("a/b"), Some(machine.path("")));
    assert!(machine.load_in("~/").unwrap().files.is_empty());
}

#[test]
fn the_data_home_and_working_directory_follow_their_variables_and_legacy_names() {
    for name in ["NUR_HOME", "META_HOME", "MUSE_HOME"] {
        let machine =
            Machine::with(&[("~/other/config.toml", "max_turns = 9")]).given(&format!("{name}=~/other"));
        assert_eq!(machine.get("max_turns"), "9");
    }
    for name in ["NUR_CWD", "META_CWD"] {
        let machine =
            Machine::with(&[("sub/.nur/config.toml", "max_turns = 9")]).given(&format!("{name}=sub"));
        assert_eq!((machine.load().cwd, machine.get("max_turns")), (machine.path("sub"), "9".into()));
    }
    for name in ["NUR_BASE_URL", "META_BASE_URL", "LURUS_API_URL"] {
        assert_eq!(Machine::with(&[]).given(&format!("{name}=http://h")).get("base_url"), r#""http://h""#);
    }
}

#[test]
fn another_provider_does_not_inherit_the_files_address_or_model() {
    let machine = Machine::with(&[(NATIVE, include_str!("fixtures/nurcli.toml"))]).given("--provider=openai");
    let settings = machine.load().settings;
    assert_eq!((settings.base_url, settings.model, settings.context_window), (None, None, Some(1_000_000)));
}

#[test]
fn flux_variables_count_only_when_the_endpoint_is_its_files() {
    let url = |files: &[(&str, &str)], words| Machine::with(files).given(words).load().settings.base_url;
    let flux = (FLUX, "[model]\nname = 'm'");
    assert_eq!(url(&[], "BASE_URL=http://app"), None);
    assert_eq!(url(&[flux], "BASE_URL=http://app").unwrap(), "http://app");
    assert_eq!(url(&[flux], "API_KEY=k").unwrap(), "https://openrouter.ai/api/v1");
    assert_eq!(
        url(&[flux, (NATIVE, "base_url = 'http://own'")], "BASE_URL=http://app").unwrap(),
        "http://own"
    );
}

#[test]
fn a_general_limit_takes_the_place_of_those_that_a_lurus_file_implies() {
    let shell = |file| {
        Machine::with(&[(LURUS, "{}"), (file, "tool_result_max_chars = 6000")])
            .load()
            .settings
            .output_limits
            .shell
    };
    assert_eq!((shell("unread"), shell(NATIVE), shell(".nur/config.toml")), (Some(40_000), None, None));
}

#[test]
fn yolo_in_a_flux_file_is_auto_until_it_is_confirmed() {
    let machine = Machine::with(&[(FLUX, "approval = 'YOLO'")]);
    let config = machine.load();
    assert_eq!((config.settings.mode, config.unconfirmed_yolo.is_some()), (Mode::Auto, true));
    config.confirm_yolo().unwrap();
    assert_eq!((machine.load().settings.mode, machine.load().unconfirmed_yolo), (Mode::Yolo, None));
}

#[test]
fn approvals_are_saved_for_one_project_and_hosts_for_all_even_from_many_writers() {
    let machine = Machine::with(&[("~/elsewhere/a", "")]);
    let config = machine.load();
    std::thread::scope(|scope| {
        for rule in (0..8).map(|n| format!("bash:make {n}")).chain(["net:example.com".into()]) {
            let config = &config;
            scope.spawn(move || config.save_approval(&rule).unwrap());
        }
    });
    config.forget_approval("bash:make 0").unwrap();
    assert_eq!(machine.load().settings.permissions.allow.len(), 8);
    assert_eq!(
        machine.load_in("~/elsewhere").unwrap().get("permissions.allow").unwrap()[0],
        "net:example.com"
    );
    assert_eq!(machine.load_in("~/elsewhere").unwrap().saved_approvals.len(), 1);
}

#[test]
fn a_skill_that_the_user_turns_on_or_off_outranks_the_files() {
    let machine = Machine::with(&[(NATIVE, "skills.inactive = ['a', 'b']")]);
    machine.load().set_skill_active("a", true).unwrap();
    machine.load().set_skill_active("c", false).unwrap();
    assert_eq!(machine.load().settings.skills.inactive, ["b", "c"]);
}

#[test]
fn state_from_a_newer_nur_is_neither_used_nor_overwritten() {
    let newer = r#"{"version": 2, "approvals": ["net:*"]}"#;
    let machine = Machine::with(&[("~/.nur/state/user.json", newer)]);
    let config = machine.load();
    assert!(config.saved_approvals.is_empty() && config.warnings[0].message.contains("newer nur"));
    assert!(config.save_approval("net:a").is_err());
    assert_eq!(fs::read_to_string(machine.path("~/.nur/state/user.json")).unwrap(), newer);
}
