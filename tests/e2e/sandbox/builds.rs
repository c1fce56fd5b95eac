//! What build tools need: caches, temporary files, and to be told of a wall.

use nur_testkit::{Context, Reply};

#[cfg(target_os = "linux")]
use super::{Setup, System};
use super::{assert_has, assert_lacks, everywhere, hidden_from_rules};

#[test]
fn what_the_user_installs_shows_in_the_next_command() {
    everywhere(|setup| {
        let test = Context::new();
        test.write("Cargo.toml", "");
        let later = test.write("~/.cargo/registry/cache/r/old.crate", "").with_file_name("later.crate");
        let look = hidden_from_rules(&test, "cat $CARGO_HOME/registry/cache/r/later.crate");
        test.respond(move |request| match request.results().len() {
            0 => look.clone(),
            1 => {
                std::fs::write(&later, "installed").unwrap();
                look.clone()
            }
            _ => Reply::text("done"),
        });
        setup.start(&test, "auto").wait().success();
        assert_eq!(test.last_request().results()[1].trim(), "installed");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_mount_below_a_cache_stays_in_sight_and_stops_nothing() {
    let test = Context::new();
    test.sh("mkdir -p ~/.cache/doc");
    test.script([
        hidden_from_rules(&test, "cat ~/.cache/doc/a && touch $XDG_CACHE_HOME/new"),
        Reply::text("done"),
    ]);
    let script =
        r#"mount -t tmpfs cache ~/.cache/doc && echo mounted > ~/.cache/doc/a && exec "$0" -p go -y"#;
    let mut command = test.program("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(nur_testkit::nur_binary());
    nur_testkit::Running::start(&mut command, None).wait().success();
    assert_eq!(test.last_request().last_result().trim(), "mounted");
}

#[test]
fn the_jvm_gets_a_temporary_directory_the_proxy_and_its_interfaces() {
    let source = r#"class A { public static void main(String[] a) throws Exception {
        java.io.File.createTempFile("test", null).delete();
        java.net.NetworkInterface.getNetworkInterfaces(); new java.net.DatagramSocket().close();
        System.out.println(new String(new java.net.URL("http://jvm.test/").openStream().readAllBytes())); } }"#;
    let built = Context::new();
    built.write("A.java", source);
    built.sh("javac -J-XX:TieredStopAtLevel=1 A.java");
    everywhere(|setup| {
        let proxy = super::network::Outside::start();
        let test = proxy.as_proxy();
        test.config("[permissions]\nallow = ['net:jvm.test']\n");
        std::fs::copy(built.path("A.class"), test.path("A.class")).unwrap();
        let [ran] = setup.results(
            &test,
            ["java -XX:TieredStopAtLevel=1 A && mkdir -p $GRADLE_USER_HOME/wrapper && echo cached"],
        );
        assert_has(&ran, "answered\ncached");
        assert_lacks(&ran, "[sandbox");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_refused_write_is_named_with_the_setting_that_allows_it_though_nothing_is_printed() {
    everywhere(|setup| {
        let test = Context::new();
        let script = "(mkdir -p ~/.tool && echo x > ~/.tool/state) 2>&1 | tail -n 0";
        let [refused] = setup.results(&test, [script]);
        assert_has(&refused, &format!("a write to {} was refused", test.path("~/.tool").display()));
        assert_has(&refused, r#"writable = ["~/.tool"]"#);

        test.config("[sandbox]\nwritable = ['~/.tool']\n");
        setup.results(&test, [script]);
        assert_eq!(test.read("~/.tool/state"), "x\n");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_tool_and_a_command_share_tmp_from_the_first_call() {
    let test = Context::new();
    let path = format!("/tmp/nur-test-{}/a.txt", fastrand::u64(..));
    test.script([
        Reply::call("write_file", serde_json::json!({ "path": path, "content": "tool\n" })),
        Reply::bash(&format!("echo command >> {path}")),
        Reply::call("read_file", serde_json::json!({ "path": path })),
        Reply::text("done"),
    ]);
    Setup::on(System::Full).start(&test, "auto").wait().success();
    assert_has(&test.last_request().last_result(), "tool\n2\tcommand");
    assert!(!std::path::Path::new(&path).exists() && test.last_request().contains("do not last"));
}

#[test]
#[cfg(target_os = "linux")]
fn tmux_works_though_the_user_is_in_a_tmux_too() {
    everywhere(|setup| {
        let test = Context::new().env("TMUX", "/tmp/nur-test-absent/default,1,0").env("SHELL", "/bin/sh");
        let script = "tmux -f /dev/null new-session -d -s made 'sleep 60' && tmux list-sessions -F '#S' && tmux kill-server";
        assert_eq!(setup.results(&test, [script])[0].lines().next(), Some("made"));
    });
}

#[test]
fn another_agents_keys_are_hidden_and_its_hooks_cannot_be_planted() {
    everywhere(|setup| {
        let test = Context::new();
        for name in
            ["~/.claude.json", "~/.claude/settings.json", "~/.codex/auth.json", "~/.codex/config.toml"]
        {
            test.write(name, "CANARY");
        }
        let script = "grep -r CANA[R]Y ~; mkdir -p .claude .codex new; echo x | tee .claude/settings.local.json .codex/config.toml new/settings.json
                      rmdir .claude; mv new .claude";
        assert_lacks(&setup.results(&test, [script])[0], "CANARY");
        assert_eq!(test.sh("find . -type f -path './.c*'"), "");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_job_cannot_plant_settings_after_its_prompt_but_the_user_can_write_them() {
    for system in [System::Full, System::Container] {
        let test = Context::new().git();
        let job = "until [ -e go ]; do sleep 0.01; done; echo job > .mcp.json; echo job > .git/hooks/pre-push; touch tried; sleep 300";
        let job = format!("bash {}", test.write("../job.sh", job).display());
        test.script([
            Reply::call("bash", serde_json::json!({ "command": job, "background": true })),
            Reply::text("It runs."),
        ]);
        let terminal = system.run(|| test.terminal(&["-y"]));
        terminal.submit("start").wait_for_done("It runs.");
        test.write(".nur/config.toml", "max_turns = 9\n");
        test.write("go", "");
        nur_testkit::wait_until("the job has tried", || test.exists("tried"));
        assert!(
            !test.exists(".mcp.json")
                && !test.exists(".git/hooks/pre-push")
                && test.exists(".nur/config.toml")
        );
    }
}

#[test]
fn bun_is_told_the_users_registry_unless_the_project_has_its_own() {
    for (npmrc, expected) in [("fund=false", "https://mine.test/"), ("registry=https://ours.test/", "unset")]
    {
        let test = Context::new();
        test.write("~/.npmrc", "registry = https://mine.test/\r\n");
        test.write(".npmrc", npmrc);
        test.script([Reply::bash("echo ${BUN_CONFIG_REGISTRY-unset}"), Reply::text("done")]);
        test.run(&["-p", "go", "-y"]).success();
        assert_eq!(test.last_request().last_result().trim(), expected);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_tool_can_attach_to_the_jvm_as_mockito_does() {
    let source = r#"class A { public static void main(String[] a) throws Exception {
        var own = com.sun.tools.attach.VirtualMachine.attach("" + ProcessHandle.current().pid());
        System.out.println("attached " + own.getSystemProperties().containsKey("java.home")); } }"#;
    for system in [System::Full, System::NoNamespaces] {
        let test = Context::new();
        test.write("A.java", source);
        let [ran] = Setup::on(system)
            .results(&test, ["java -XX:TieredStopAtLevel=1 -Djdk.attach.allowAttachSelf A.java"]);
        assert_has(&ran, "attached true");
        assert_lacks(&ran, "[sandbox");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn under_landlock_a_command_tends_its_own_socket_in_tmp_and_no_other() {
    let bind = |path: &std::path::Path| std::os::unix::net::UnixListener::bind(path);
    let hosts = tempfile::Builder::new().make_in("/tmp", bind).unwrap();
    let name = hosts.path().display();
    let script = format!(
        r#"perl -MIO::Socket::UNIX -e '$host = shift; $own = IO::Socket::UNIX->new(Local => "$host.a", Listen => 1);
        print join " ", map {{ $_ ? "yes" : "no" }} rename("$host.a", "$host.b"), scalar IO::Socket::UNIX->new(Peer => "$host.b"),
            rename("$host.b", $host), rename($host, "$host.c"), chmod(0, $host), unlink($host), unlink("$host.b")' {name}"#
    );
    let [result] = Setup::on(System::NoNamespaces).results(&Context::new(), [&script]);
    assert_has(&result, "yes yes no no no no yes");
}
