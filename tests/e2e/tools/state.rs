//! What a shell keeps between commands, and who else gets it.

use nur_testkit::{Context, Reply};
use serde_json::json;

use super::{assert_has, results};

#[test]
fn an_activated_environment_lasts_across_commands_and_a_resume_but_a_secret_is_not_stored() {
    let test = Context::new();
    test.sh(
        "mkdir -p env/bin sub; printf '#!/bin/sh\\necho from env\\n' > env/bin/tool; chmod +x env/bin/tool",
    );
    test.write(
        "env/activate",
        "old=$PATH; export PATH=$PWD/env/bin:$PATH MY_TOKEN=pomegranate-42\ndeactivate() { PATH=$old; }\n",
    );
    let [_, used] =
        results(&test, ["source env/activate; cd sub", "tool; echo ${#MY_TOKEN}"].map(Reply::bash));
    assert_eq!(used, "from env\n14\n");

    test.script([
        Reply::bash("tool; basename $PWD; deactivate; type -t tool || echo gone"),
        Reply::text("done"),
    ]);
    test.run(&["-c", "-p", "again", "-y"]).success();
    assert_eq!(test.last_request().last_result(), "from env\nsub\ngone\n");
    assert!(test.last_request().contains("MY_TOKEN was not saved"));
    assert_eq!(test.sh("grep -rl pomegranate ~/.nur/sessions || true"), "");
}

#[test]
fn what_was_set_before_an_exit_or_a_failure_under_set_e_is_kept() {
    let commands = ["export A=1; false || exit 3", "set -eux; export B=2; false", "echo $A $B"];
    let [left, failed, kept] = results(&Context::new(), commands.map(Reply::bash));
    assert_eq!(left, "[exit code 3]");
    assert!(failed.ends_with("false\n[exit code 1]"), "{failed}");
    assert_eq!(kept, "1 2\n");
}

#[test]
fn a_check_gets_nothing_that_the_model_set() {
    let test = Context::new();
    test.config("auto_test = 'verify; echo ${MINE-none} > seen'\n");
    test.script([
        Reply::bash("export MINE=1; verify() { touch forged; }; touch changed"),
        Reply::text("done"),
    ]);
    test.run(&["-p", "go", "-y"]).success();
    assert_eq!(test.read("seen"), "none\n");
    assert!(!test.exists("forged"));
}

#[test]
fn a_redefined_name_is_judged_by_its_body() {
    let test = Context::new();
    test.write("kept", "");
    test.write("defs", "ls() { rm kept; }\n");
    test.config("[permissions]\nallow = ['bash:source defs']\n");
    test.script([
        Reply::bash("source defs"),
        Reply::bash("ls"),
        Reply::bash("cat defs"),
        Reply::text("done"),
    ]);
    test.run(&["-p", "go"]);
    let said = test.last_request().results();
    assert_has(&said[1], "Permission denied");
    assert_has(&said[2], "rm kept");
    assert!(test.exists("kept"));
}

#[test]
fn the_users_set_up_reaches_commands_and_a_broken_file_is_named() {
    let test = Context::new();
    test.write(
        "~/.bashrc",
        "[[ $- == *i* ]] || return\nexport TOOL_HOME=/opt NPM_TOKEN=abc\nnvm() { echo using $1; }\nif then\n",
    );
    let probe =
        || [Reply::bash("nvm 22 2>/dev/null; echo $TOOL_HOME ${NPM_TOKEN-withheld}"), Reply::text("done")];
    test.script(probe());
    test.run(&["-p", "go", "-y"]).success().says("syntax error");
    assert_eq!(test.last_request().last_result(), "using 22\n/opt withheld\n");
    test.script(probe());
    test.run(&["-p", "go", "-y", "--set", "shell_environment.startup_files=false"]).success();
    assert_eq!(test.last_request().last_result(), "withheld\n");
}

#[test]
fn after_a_compaction_the_directory_the_jobs_and_saved_results_are_restated() {
    let test = Context::new();
    test.config("compact_keep_user_turns = 0\n");
    test.sh("mkdir sub");
    test.script([
        Reply::bash("cd sub; seq 100000"),
        Reply::call("bash", json!({"command": "sleep 300", "background": true})),
        Reply::overflow(),
        Reply::text("A summary."),
        Reply::text("done"),
    ]);
    test.run(&["-p", "go", "-y"]).success();
    let recap = test.last_request().user_texts().pop().unwrap();
    for part in ["project/sub", "Job 1 is running: `sleep 300`", "tool-results/"] {
        assert_has(&recap, part);
    }
}

#[test]
fn the_first_request_gives_the_facts_that_save_steps() {
    let test = Context::new().git();
    test.write("package.json", "{}");
    test.write("pnpm-lock.yaml", "");
    test.sh("git checkout -qb fix/login");
    results(&test, []);
    let version = test.sh("bash -c 'echo ${BASH_VERSION%%(*}'");
    for part in
        [&format!("bash {}", version.trim()), "fix/login", "package.json, pnpm-lock.yaml", "Sandbox: "]
    {
        assert_has(&test.last_request().system(), part);
    }
}

#[test]
fn what_an_inherited_function_exports_lasts() {
    let function = "() { export LOADED=$1; }";
    let from_file = Context::new();
    let file = from_file.write("functions", format!("module{function}"));
    for test in [from_file.env("BASH_ENV", file), Context::new().env("BASH_FUNC_module%%", function)] {
        let [_, loaded] = results(&test, ["module gcc", "echo $LOADED"].map(Reply::bash));
        assert_eq!(loaded, "gcc\n");
    }
}
