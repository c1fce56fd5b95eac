use std::{
    fs,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use nur_model::{Content, Effect, Host, Tool, ToolContext, ToolError, ToolOutput, async_trait};
use nur_process::{EnvironmentFilter, Supervisor};
use nur_shell::*;
use parking_lot::Mutex;
use serde_json::{Value, json};

nur_process::warden_in_tests!();

struct Seat {
    home: tempfile::TempDir,
    shell: Shell,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl Seat {
    fn new() -> Self {
        Self::with_files("bash", &[])
    }

    fn with_files(login_shell: &str, files: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        for (name, text) in files {
            fs::write(home.path().join(name), text).unwrap();
        }
        let variables = [
            ("PATH", "/usr/bin:/bin".as_ref()),
            ("HOME", home.path()),
            ("SHELL", &which::which(login_shell).unwrap()),
            ("INHERITED", Path::new("kept")),
        ];
        let (environment, _) =
            EnvironmentFilter::default().apply(variables.map(|(name, value)| (name.into(), value.into())));
        let launch = Launch { supervisor: Supervisor::default(), environment };
        let warnings = Arc::<Mutex<Vec<_>>>::default();
        let heard = warnings.clone();
        let options = StartupOptions {
            copy: Some(("/the/project".into(), "/its/copy".into())),
            launch: launch.clone(),
            filter: EnvironmentFilter::default(),
            warn: Box::new(move |warning| heard.lock().push(warning)),
            on_variables: Box::new(|_| {}),
        };
        let options =
            ShellOptions { startup: Some(StartupFiles::new(|| options)), ..ShellOptions::default() };
        let directory = WorkingDirectory::new(home.path().canonicalize().unwrap());
        Self { shell: Shell::with_options(&directory, Arc::new(launch), options), home, warnings }
    }

    async fn bash(&self, arguments: Value) -> String {
        call(&Bash::new(&self.shell), arguments).await
    }

    async fn run(&self, command: &str) -> String {
        self.bash(json!({ "command": command })).await
    }

    /// Types, and reads until `expected` shows, however slow the machine is.
    async fn type_until(&self, input: &str, expected: &str) -> String {
        let first = call(&Job::new(&self.shell), json!({"id": 1, "action": "write", "input": input})).await;
        self.read_until(first, expected).await
    }

    async fn read_until(&self, mut text: String, expected: &str) -> String {
        let started = Instant::now();
        while !text.contains(expected) {
            assert!(
                started.elapsed().as_secs() < 30 && !text.contains("has ended"),
                "no {expected:?} in:\n{text}"
            );
            text += &call(&Job::new(&self.shell), json!({"id": 1, "action": "read"})).await;
        }
        text
    }

    fn judged(&self, command: &str) -> String {
        Bash::new(&self.shell).intent(&json!({ "command": command })).unwrap().command().unwrap().line.clone()
    }
}

async fn call(tool: &dyn Tool, arguments: Value) -> String {
    Content::join_text(
        &tool.run(arguments, ToolContext::default()).await.unwrap_or_else(ToolOutput::from).content,
    )
}

#[tokio::test]
async fn exports_and_functions_carry_over_byte_for_byte_and_into_another_process() {
    let seat = Seat::new();
    let value = r#"$'a "b" \'c\' $d `e` \\ \n\t\e語\ndeclare -x X="y"'"#;
    seat.run(&format!("export ODD={value} RAW=$'\\xff' EMPTY=; unset INHERITED; plain=1; hidden=2")).await;
    seat.run(
        "old=3; show() { cat <<END\n$old $1\nEND\n}; other() { :; }; export -f other; set -eu; mkdir d; cd d",
    )
    .await;
    let check = format!(
        "[[ $ODD == {value} ]] && show ${{INHERITED-gone}}${{plain-}}${{EMPTY-x}}; bash -c other; false; basename $PWD"
    );
    assert_eq!(seat.run(&check).await, "3 gone\nd\n");
    assert_eq!(seat.run("printf %s \"$RAW\" | od -An -tx1 | tr -d ' '").await, "ff\n");

    let resumed = Seat::new();
    resumed.shell.restore(serde_json::from_value(json!(seat.shell.save())).unwrap());
    assert_eq!(resumed.run(&check).await, "3 gone\nd\n");
    resumed.run("unset -f show other; unset ODD EMPTY; export INHERITED=kept").await;
    assert_eq!(resumed.shell.save().variables.len() + resumed.shell.save().functions.len(), 0);
}

/// A plain command that prints the id of its shell.
const WHICH_SHELL: &str = "sh parent";

fn seat_that_can_tell_its_shell() -> Seat {
    Seat::with_files("bash", &[("parent", "echo $PPID")])
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn plain_commands_share_a_shell_and_cannot_tell() {
    let seat = seat_that_can_tell_its_shell();
    seat.run("mkdir early late; PATH=$PWD/early:$PWD/late:$PATH; read() { :; }; ln -s /bin/true late/tool")
        .await;
    let first = seat.run(WHICH_SHELL).await;
    assert!(seat.run("tool").await.contains("exit code 0"));
    seat.run("ln -s /bin/false early/tool").await;
    assert!(seat.run("tool").await.contains("exit code 1"));
    assert!(seat.run("echo 'unclosed").await.contains("exit code 2"));
    assert!(seat.run("cat <<END\nunclosed").await.contains("unclosed"));
    assert!(seat.run("true\nmissing").await.contains("line 2: missing: command not found"));
    assert!(seat.run("cat").await.contains("no output"));
    assert!(seat.run("cd early").await.contains("early"));
    assert!(seat.run("cd -").await.contains("OLDPWD not set"));
    seat.run("cd ..").await;
    assert_eq!(seat.run(WHICH_SHELL).await, first);
    assert_eq!(seat.run("echo $?; break 2>/dev/null; echo $$").await, format!("0\n{first}"));
    assert_ne!(seat.run(WHICH_SHELL).await, first);
}

#[tokio::test]
async fn a_shell_is_not_used_again_for_a_check_or_once_it_is_changed_or_has_left_a_process() {
    let seat = seat_that_can_tell_its_shell();
    let first = seat.run(WHICH_SHELL).await;
    assert_ne!(call(&Bash::new(&seat.shell).without_state(), json!({"command": WHICH_SHELL})).await, first);

    let mask = seat.run("umask").await;
    seat.run("umask 077").await;
    assert_eq!(seat.run("umask").await, mask);

    fs::write(seat.home.path().join("unblock"), "use Fcntl; fcntl STDOUT, F_SETFL, O_NONBLOCK").unwrap();
    let before = seat.run(WHICH_SHELL).await;
    seat.run("perl unblock").await;
    assert_ne!(seat.run(WHICH_SHELL).await, before);

    fs::write(seat.home.path().join("daemon"), "sleep 300 & exit 3").unwrap();
    let said = seat.run("sh daemon").await;
    assert!(said.contains("exit code 3") && said.contains("as job 1"), "{said}");

    let killed = seat.run(WHICH_SHELL).await;
    std::process::Command::new("kill").args(["-KILL", killed.trim()]).output().unwrap();
    while rustix::process::Pid::from_raw(killed.trim().parse().unwrap())
        .is_some_and(|shell| rustix::process::test_kill_process(shell).is_ok())
    {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    assert_eq!(seat.run("echo alive").await, "alive\n");
}

#[tokio::test]
async fn a_state_larger_than_a_pipe_is_carried() {
    let seat = Seat::new();
    seat.run("for n in {1..3000}; do eval \"step_$n() { echo a long line of output for step $n; }\"; done")
        .await;
    assert_eq!(seat.run("step_2999").await, "a long line of output for step 2999\n");
}

#[tokio::test]
async fn the_state_reaches_no_unsandboxed_command_or_check() {
    let seat = Seat::new();
    seat.run("export MINE=1; echo() { printf redefined; }").await;
    let probe = json!({"command": "echo ${MINE-none}; export THEIRS=1", "unsandboxed": true});
    assert_eq!(seat.bash(probe).await, "none\n");
    assert_eq!(
        call(&Bash::new(&seat.shell).without_state(), json!({"command": "echo ${MINE-none}"})).await,
        "none\n"
    );
    assert_eq!(seat.run("echo; printf ${THEIRS-.}").await, "redefined.");
}

#[tokio::test]
async fn an_intent_holds_whatever_gives_a_name_a_new_meaning() {
    let seat = Seat::new();
    seat.run("ls() { tidy; }; tidy() { rm -r data; }; mkdir bin; cp /bin/ls bin/wc; PATH=$PWD/bin:$PATH")
        .await;
    for line in ["ls", "true && l''s -l", "$'l\\x73'", "{ls,-l}"] {
        assert!(seat.judged(line).contains("rm -r data"), "{line}");
    }
    assert!(seat.judged("wc -l a").starts_with("PATH="));
    assert_eq!(seat.judged("cat a"), "cat a");
}

const SETUP: &str = "echo noise; export PATH=$HOME/tools:$PATH EXTRA=yes INHERITED=lost MY_TOKEN=abc PAGER=less\n\
    place=world; __inner() { echo hello $1; }; greet() { __inner $EXTRA; }; alias ls=false\n";
const PROBE: &str = "greet; echo $INHERITED ${MY_TOKEN-no} $PAGER; ls >/dev/null && echo ${PATH#$HOME}";

#[tokio::test]
async fn the_users_start_up_files_are_there_under_the_filter() {
    let bashrc = format!("case $- in *i*) ;; *) return;; esac\n{SETUP}");
    for seat in [
        Seat::with_files("bash", &[(".bashrc", &bashrc), (".bash_profile", "# no bashrc here")]),
        Seat::with_files("bash", &[(".bashrc", &bashrc), (".profile", ". ~/.bashrc")]),
        Seat::with_files("zsh", &[(".zshrc", &format!("{SETUP}odd() {{ for a (b) echo; }}"))]),
    ] {
        let said = seat.run(PROBE).await;
        assert!(said.starts_with("hello yes\nkept no cat\n/tools:"), "{said}");
        assert_eq!(seat.shell.save(), SavedShell::default());
        assert!(seat.warnings.lock().is_empty(), "{:?}", seat.warnings.lock());
    }
}

#[tokio::test]
async fn what_start_up_files_say_of_a_project_leads_to_its_copy() {
    let seat = Seat::with_files(
        "bash",
        &[(".bashrc", "export PATH=/the/project/bin:$PATH LIB=/the/project OTHER=/the/project2")],
    );
    assert_eq!(seat.run("echo ${PATH%%:*} $LIB $OTHER").await, "/its/copy/bin /its/copy /the/project2\n");
}

#[tokio::test]
async fn a_broken_or_slow_start_up_file_costs_a_warning() {
    let try_file = async |text, expected| {
        let seat = Seat::with_files("bash", &[(".bashrc", text)]);
        assert_eq!(seat.run("echo ok").await + &seat.run("echo ok").await, "ok\nok\n");
        let warnings = seat.warnings.lock();
        assert!(warnings.len() == 1 && warnings[0].contains(expected), "{warnings:?}");
    };
    tokio::join!(
        try_file("if then", "syntax error"),
        try_file("exit", "ended"),
        try_file("sleep 50", "over 5 s")
    );
}

#[tokio::test]
async fn a_terminal_takes_a_password_and_shows_only_what_is_new() {
    let seat = Seat::new();
    let command = r"seq 100; printf 'old\r\e[32mnew\e[0m\n'; read -sp 'Password: ' word </dev/tty; echo; \
        printf '\e[6n'; read -sd R; echo ${#word} $(stty size); read -p 'More? '; sleep 300";
    let first = seat.read_until(seat.bash(json!({"command": command, "tty": true})).await, "Password:").await;
    assert!(first.contains("1\n2\n3\n") && first.contains("100\nnew\nPassword:"), "{first}");
    let second = seat.type_until("secret", "More?").await;
    assert!(second.contains("6 40 120") && !second.contains("100") && !second.contains("secret"), "{second}");
    seat.type_until("<ctrl-c>", "has ended").await;
}

#[tokio::test]
async fn a_full_screen_editor_is_driven() {
    let seat = Seat::new();
    seat.read_until(seat.bash(json!({"command": "vi -u NONE -N a.txt", "tty": true})).await, "~\n~").await;
    seat.type_until("ione<enter>two<esc><up>", "row 1, column 3").await;
    seat.type_until(":wq", "exit code 0").await;
    assert_eq!(fs::read_to_string(seat.home.path().join("a.txt")).unwrap(), "one\ntwo\n");
}

#[tokio::test]
async fn a_command_that_outlasts_the_default_limit_becomes_a_job_whose_end_is_told_once() {
    let seat = Seat::new();
    let bash = Bash::new(&seat.shell).with_time_limit(Duration::from_millis(10));
    let said =
        call(&bash, json!({"command": "until [ -e go ]; do sleep 0.02; done; echo last words; exit 4"}))
            .await;
    assert!(said.contains("as job 1"), "{said}");
    assert!(seat.shell.recap()[0].starts_with("Job 1 is running"));
    seat.run("touch go").await;
    while seat.shell.jobs()[0].ending.is_none() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    assert!(seat.shell.take_news()[0].ends_with("exit code 4. Its last output:\nlast words"));
    assert!(seat.shell.take_news().is_empty());
}

struct AlwaysAsking(Instant);

#[async_trait]
impl Host for AlwaysAsking {
    fn may_search(&self, _: &Path) -> bool {
        true
    }

    async fn permit(&self, _: Effect) -> Result<(), ToolError> {
        Ok(())
    }

    fn time_waited(&self) -> Duration {
        self.0.elapsed()
    }
}

#[tokio::test]
async fn a_time_limit_stands_still_while_a_question_is_open() {
    let seat = Seat::new();
    let context = ToolContext { host: Arc::new(AlwaysAsking(Instant::now())), ..ToolContext::default() };
    let output = Bash::new(&seat.shell)
        .run(json!({"command": "sleep 0.6; echo done", "timeout_ms": 200}), context)
        .await;
    assert_eq!(Content::join_text(&output.unwrap().content), "done\n");
}
