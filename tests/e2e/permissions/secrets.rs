//! Secret files, and the masking of their values.

use super::*;

#[test]
fn a_secret_file_asks_even_in_auto_and_a_search_skips_it() {
    let test = Context::new();
    test.write(".env", "API_KEY=value-of-the-key\n");
    test.write(".env.example", "API_KEY=sample\n");
    let search = Reply::call("grep", json!({ "pattern": "API_KEY" }));

    let (results, output) =
        call(&test, &["-y"], [read(".env"), Reply::bash("cat .env"), search, read(".env.example")]);

    assert!(denied(&output) == 2 && results[3].contains("sample"));
    assert!(!test.last_request().contains("value-of-the-key"));
    output.says("read_file:.env");
}

#[test]
fn secret_values_are_masked_in_results_live_output_and_spilled_files() {
    let test = Context::new().env("SERVICE_TOKEN", "value-of-the-variable");
    test.write("api/.env", "DB_PASSWORD='value-of-the-file'\r\nNODE_ENV=development\r\n");
    test.write("copy.txt", "value-of-the-variable\n");
    test.write("show.sh", "printf value-of-; sleep 0.1; echo the-file; cat api/.env copy.txt; seq 20000");
    test.script([Reply::bash("sh show.sh"), read("copy.txt"), Reply::text("Bye")]);

    let output = test.run(&["-p", "go", "-y", "--output", "ndjson"]).success();

    let result = &test.last_request().results()[0];
    assert!(result.contains("DB_PASSWORD='[masked]'") && result.contains("NODE_ENV=development"), "{result}");
    let stored = test.sh("cat ~/.nur/tool-results/*/* ~/.nur/sessions/*.jsonl");
    let live: String = output.ndjson().iter().filter_map(|event| event["text"].as_str()).collect();
    for text in [stored, live, test.last_request().body().to_string()] {
        assert!(!text.contains("value-of-the-"));
    }
}

#[test]
fn one_rule_covers_every_tool_hooks_and_the_journal_and_spares_plain_words() {
    let test = Context::new().env("PGPASSWORD", "canary-variable-1").git();
    test.write("deep/er/.env", "POSTGRES_PASSWORD=postgres\n# OLD_KEY=canary-comment-2\n");
    test.write("app.log", "image: postgres:16 used canary-comment-2\n");
    test.write(
        "run.sh",
        "echo API_KEY=canary-new-$((1 + 2)) > .env.local; cat .env.local; env | grep PGPASS; git remote -v",
    );
    test.sh("git remote add origin https://me:canary-remote-4@example.invalid/x");
    test.config(
        "[[hooks]]\nevent = 'Stop'\ncommand = 'test -e once || { touch once; cat deep/er/.env; exit 2; }'\n",
    );
    test.script([read("app.log"), Reply::bash("sh run.sh"), Reply::text("Bye"), Reply::text("Bye")]);

    let output = test.run(&["-p", "go", "-y", "--output", "ndjson"]).success();

    assert!(test.last_request().results()[0].contains("image: postgres:16 used [masked]"));
    assert!(test.last_request().contains("OLD_KEY=[masked]"));
    for text in [
        output.stdout.clone(),
        test.sh("cat ~/.nur/sessions/*.jsonl"),
        test.last_request().body().to_string(),
    ] {
        assert!(!text.contains("canary-"), "{text}");
    }
}

#[test]
fn a_command_cannot_write_the_mask_over_a_secret_and_the_models_own_text_is_written_as_it_is() {
    let test = Context::new().env("SERVICE_TOKEN", "canary-token-1");
    test.write("app.conf", "token = canary-token-1\n");
    let own = "url = postgres://me:made-up-1234@db/app\n";
    let steps = [
        read("app.conf"),
        Reply::bash("cat > app.conf <<'END'\ntoken = [masked]\nport = 1\nEND"),
        Reply::call("write_file", json!({ "path": "new.conf", "content": own })),
    ];

    let (results, _) = call(&test, &["-y"], steps);

    assert!(results[1].contains("stands for a secret"), "{}", results[1]);
    assert_eq!([test.read("app.conf"), test.read("new.conf")], ["token = canary-token-1\n", own]);
}

#[test]
fn a_key_that_is_only_in_history_or_a_script_is_masked_and_survives_a_rewrite() {
    let test = Context::new().git();
    test.write(".env", "STRIPE_KEY=canary7Lm2Xv9Tb4\n");
    test.sh("git add -f .env; git commit -qm add; git rm -q .env; git commit -qm remove");
    test.write("deploy.sh", "export DEPLOY_TOKEN=canary4Rz8Kc1Wd\n");
    let rewrite = json!({ "path": "deploy.sh", "content": "set -e\nexport DEPLOY_TOKEN=[masked]\n" });
    test.script([
        Reply::bash("git log -p | grep KEY; sleep 0.2"),
        read("deploy.sh"),
        Reply::call("write_file", rewrite),
        Reply::text("Bye"),
    ]);

    let output = test.run(&["-p", "go", "-y", "--output", "ndjson"]).success();

    assert!(test.last_request().results()[0].contains("-STRIPE_KEY=[masked]"));
    assert_eq!(test.read("deploy.sh"), "set -e\nexport DEPLOY_TOKEN=canary4Rz8Kc1Wd\n");
    let journal = test.sh("cat ~/.nur/sessions/*.jsonl");
    for text in [output.stdout, journal, test.last_request().body().to_string()] {
        assert!(!text.contains("canary"), "{text}");
    }
}

#[test]
fn a_new_key_that_is_printed_in_two_pieces_is_in_no_event() {
    let test = Context::new();
    test.write("show.sh", "printf 'API_TOKEN=can'; sleep 0.3; echo ary7Lm2Xv9Tb4; sleep 0.1\n");
    test.script([Reply::bash("sh show.sh"), Reply::text("Bye")]);

    let events = test.run(&["-p", "go", "-y", "--output", "ndjson"]).success().stdout;

    assert!(test.last_request().last_result().contains("API_TOKEN=[masked]"));
    assert!(
        events.contains("tool_output") && !events.contains("=can") && !events.contains("7Lm2"),
        "{events}"
    );
}

#[test]
fn colour_hides_no_key_from_the_masking_of_live_output() {
    let test = Context::new();
    test.write(".env", "OLD_TOKEN=known4Rz8Kc1Wd\n");
    test.write("deploy.sh", "export API_TOKEN=canary7Lm2Xv9Tb4\n");
    test.write(
        "show.sh",
        "grep --color=always TOKEN deploy.sh; printf 'known4\\033[3'; sleep 0.3; echo 1mRz8Kc1Wd; sleep 0.3\n",
    );
    test.script([Reply::bash("sh show.sh"), Reply::text("Bye")]);

    let events = test.run(&["-p", "go", "-y", "--output", "ndjson"]).success().stdout;

    assert!(test.last_request().last_result().contains("API_TOKEN=[masked]\n[masked]"));
    assert!(events.contains("tool_output"), "{events}");
    assert!(!events.contains("canary") && !events.contains("Rz8Kc1Wd"), "{events}");
}

#[test]
fn colour_hides_no_key_in_a_file_or_a_hooks_output_and_a_rewrite_keeps_it() {
    let test = Context::new();
    test.write(".env", "OLD_TOKEN=known4Rz8Kc1Wd\n");
    let log = "\x1b[32mAPI_TOKEN\x1b[0m=canary7Lm2Xv9Tb4\nsent \x1b[1mknown4\x1b[0mRz8Kc1Wd\n";
    test.write("run.log", log);
    test.write("hook.log", "hook \x1b[1mknown4\x1b[0mRz8Kc1Wd\n");
    test.config("[[hooks]]\nevent = 'UserPromptSubmit'\ncommand = 'cat hook.log'\n");
    let content = "\x1b[32mAPI_TOKEN\x1b[0m=[masked]\nsent \x1b[1m[masked]\nend\n";
    test.script([
        read("run.log"),
        Reply::call("write_file", json!({ "path": "run.log", "content": content })),
        Reply::text("Bye"),
    ]);

    let events = test.run(&["-p", "go", "-y", "--output", "ndjson"]).success().stdout;

    assert_eq!(test.read("run.log"), format!("{log}end\n"));
    let request = test.last_request().body().to_string();
    assert!(request.contains(r"hook \u001b[1m[masked]"), "{request}");
    for text in [events, request, test.sh("cat ~/.nur/sessions/*.jsonl")] {
        assert!(!text.contains("canary") && !text.contains("Rz8Kc1Wd"), "{text}");
    }
}

#[test]
fn a_scripts_key_is_masked_in_a_diff_and_a_jobs_news_but_one_that_the_model_made_up_is_shown() {
    let test = Context::new().git();
    test.write("deploy.sh", "export API_TOKEN=canary7Lm2Xv9Tb4\necho one\n");
    test.write("job.sh", "sleep 1.2; echo JOB_TOKEN=canary4Rz8Kc1Wd; touch ended\n");
    test.script([
        Reply::bash("grep -n echo deploy.sh"),
        Reply::call("edit_file", json!({ "path": "deploy.sh", "old_string": "one", "new_string": "two" })),
        Reply::call("bash", json!({ "command": "sh job.sh", "background": true })),
        Reply::bash("until [ -e ended ]; do sleep 0.1; done; sleep 0.5"),
        Reply::text("Set this:\nNEW_SECRET=Zt5Gq9Vb3Nk7"),
    ]);

    let events = test.run(&["-p", "go", "-y", "--output", "ndjson"]).success().stdout;

    let request = test.last_request().body().to_string();
    assert!(request.contains("JOB_TOKEN=[masked]"), "{request}");
    assert!(events.contains("API_TOKEN=[masked]") && events.contains("NEW_SECRET=Zt5Gq9Vb3Nk7"), "{events}");
    for text in
        [events, request, test.sh("cat ~/.nur/sessions/*.jsonl"), test.run(&["diff"]).success().stdout]
    {
        assert!(!text.contains("canary"), "{text}");
    }
}

#[test]
fn a_search_cannot_reach_into_undos_store() {
    let test = Context::new();
    test.write("~/.nur/undo/project/copy", "CANARY");
    let search = |path| Reply::call("grep", json!({ "pattern": "CANA.Y", "path": path }));

    let (results, _) = call(
        &test,
        &["--mode", "yolo"],
        [search("~/.nur"), search("~/.nur/undo"), read("~/.nur/undo/project/copy")],
    );

    assert!(!test.last_request().contains("CANARY") && results[2].contains("closed to file tools"));
}

#[test]
fn a_rewritten_file_keeps_the_secret_that_the_model_saw_masked() {
    let test = Context::new().env("SERVICE_TOKEN", "canary-token-1");
    test.write("app.conf", "token = canary-token-1\nport = 1\n");
    let write = |content| Reply::call("write_file", json!({ "path": "app.conf", "content": content }));
    let edit = json!({ "path": "app.conf", "old_string": "token = [masked]", "new_string": "" });
    let steps = [
        read("app.conf"),
        write("token = [masked]\nport = 2\n"),
        write("renamed = [masked]\nport = 3\n"),
        Reply::call("edit_file", edit),
    ];

    let (results, _) = call(&test, &["-y"], steps);

    assert_eq!(test.read("app.conf"), "token = canary-token-1\nport = 2\n");
    assert!(results[3].contains("quote only the text before or after it"), "{}", results[3]);
    assert!(results[2].contains("stands for a secret") && !test.last_request().contains("canary-"));
}

#[test]
fn a_mask_is_not_written_as_a_value_anywhere_even_after_a_resume() {
    let test = Context::new().git();
    test.write("../library/.env", "API_KEY=Zq81xLp0Aa11");
    let before = "KEYS = [\n  'Zq81xLp0Aa11',\n]\n";
    test.write("app/keys.py", before);
    let (results, _) = call(&test, &["-y", "--add-dir", "../library"], [read("app/keys.py")]);
    assert!(results[0].contains("'[masked]'"), "{results:?}");

    let moved =
        Reply::call("write_file", json!({ "path": "new.py", "content": "KEYS = [\n  '[masked]',\n]\n" }));
    let rewritten = Reply::bash("cd app && echo 'KEY: str = \"[masked]\"' > keys.py");
    call(&test, &["-y", "-c"], [moved, rewritten]);

    assert!(!test.exists("new.py") && test.read("app/keys.py") == before);
}

#[test]
fn a_password_that_the_shell_loads_is_masked_and_one_that_the_model_makes_up_is_not() {
    let test = Context::new();
    test.write("~/.bashrc", "export PGPASSWORD=canary-startup-1\n");
    test.write("setup.sh", "export API_TOKEN=canary-sourced-2\n");
    let show = "echo $PGPASSWORD $API_TOKEN $TEST_TOKEN";
    test.write("show.sh", show);
    let load = Reply::bash(". ./setup.sh; export TEST_TOKEN=made-up-1234; sh show.sh");

    let (results, _) = call(&test, &["-y"], [load, Reply::bash("sh show.sh")]);

    assert!(results.iter().all(|result| result.trim() == "[masked] [masked] made-up-1234"), "{results:?}");
    assert!(!test.sh("cat ~/.nur/sessions/*.jsonl").contains("canary-"));
}
