//! A day's work in `auto`, with real package managers, on both Linux back ends. It may ask for a
//! new host, for another local port and to leave the sandbox, and no command may fail.

mod projects;
mod registry;

use std::{
    env,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, System, Terminal, wait_until};
use serde_json::json;

use self::projects::{PROJECTS, Project};
use super::install::conda;
use crate::shell::{self, nur_binary, output};

const TOOLCHAINS: &[&str] = &[
    "bun",
    "go-nocgo",
    "gradle",
    "maven",
    "openjdk=21",
    "pnpm",
    "pre-commit",
    "redis-server",
    "ruby",
    "uv",
    "yarn=1",
];
/// Names some of the projects, with commas between them.
const ONLY: &str = "NUR_INTEROP_PROJECTS";
const JAVA_PROXY: &str = "-Daether.connector.http.useSystemProperties=true -Dhttp.proxyHost=127.0.0.1";
const TIMEOUT: Duration = Duration::from_secs(300);
const REGISTRIES_OFFER: &str = "ask about each host";
const FINISHED: &str = "All is pushed.";
/// Every file of the user's that a package manager might write.
const USERS_FILES: &str = "find ~ -path ~/.nur -prune -o -type f -print0 | sort -z | xargs -0 cksum";

pub(super) fn run() -> Result<()> {
    let tools = conda("toolchains", TOOLCHAINS)?.join("bin");
    let dotnet = conda("dotnet", &["dotnet-sdk=8"])?.join("lib/dotnet");
    let rust = output(Command::new("rustc").args(["--print", "sysroot"]))?;
    let python = output(Command::new("python3").args(["-c", "import sys; print(sys.base_prefix)"]))?;
    let toolchains = format!("{}:{}", tools.display(), dotnet.display());
    let path = format!("{}/bin:{}/bin:{toolchains}:{}", rust.trim(), python.trim(), env::var("PATH")?);
    let binary = nur_binary(&[])?;
    let database = Database::start(&tools)?;
    let mut failures = 0;
    let only = env::var(ONLY).ok();
    let is_chosen =
        |project: &&Project| only.as_ref().is_none_or(|only| only.split(',').any(|it| it == project.name));
    for project in PROJECTS.iter().filter(is_chosen) {
        for (back_end, system) in [("namespaces", System::Full), ("Landlock", System::Container)] {
            let test = prepare(Context::new().binary(&binary).env("PATH", &path), project);
            let outcome = test.and_then(|test| work(&test, project, system, database.port));
            failures += usize::from(outcome.is_err());
            let outcome = outcome.map(|asked| format!("{} questions: {}", asked.len(), asked.join(", ")));
            println!(
                "{} with {back_end}: {}",
                project.name,
                outcome.unwrap_or_else(|error| error.to_string())
            );
        }
    }
    ensure!(failures == 0, "{failures} runs failed");
    Ok(())
}

fn prepare(test: Context, project: &Project) -> Result<Context> {
    let folder = test.root.join("registry");
    let port = registry::serve(folder.clone())?;
    let proxy = format!("http://127.0.0.1:{port}");
    let test = test.env("JAVA_PROXY", format!("{JAVA_PROXY} -Dhttp.proxyPort={port}"));
    let test = test.env("REGISTRY", folder).env("http_proxy", &proxy).env("https_proxy", &proxy);
    // Run by root, Yarn would otherwise keep its cache outside the home.
    let caches = test.path("~/.cache");
    let test = test.env("XDG_CACHE_HOME", caches);
    // The JVM takes the home from the system's list of users.
    let java_home = format!("-Duser.home={}", test.home.display());
    let test = test.env("JAVA_TOOL_OPTIONS", java_home);
    // .NET would otherwise need a system library for locales.
    let test = test.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
    let test = test.env("PORT", free_port()?.to_string());
    for name in ["early", "later"] {
        test.sh(&format!(
            "set -e; mkdir -p $REGISTRY ../{name}; cd ../{name}; name={name}\n{}",
            project.publish
        ));
    }
    let script = format!(
        "set -e; exec 3>&2 >../log 2>&1; trap '[ $? = 0 ] || cat ../log >&3' EXIT\n{}",
        project.prepare
    );
    shell::run(test.program("sh").args(["-c", &script]))?;
    test.sh("rm -r $REGISTRY/early.download*");
    let test = test.git();
    test.sh("git init -q --bare ../remote && git remote add origin ../remote");
    Ok(test)
}

/// Returns the subject of each question.
fn work(test: &Context, project: &Project, system: System, database: u16) -> Result<Vec<String>> {
    let before = test.sh(USERS_FILES);
    let query = format!("redis-cli -p {database} ping | grep PONG");
    let fetch =
        "curl -fsS --retry 30 --retry-delay 1 --retry-connrefused -o /dev/null http://localhost:$PORT/";
    let rest = ["git add -A && git commit -m work", fetch, &query, "git push origin HEAD:main"];
    let server = Reply::call("bash", json!({ "command": project.server, "background": true }));
    let commands = project.work.iter().chain(&rest).map(|command| Reply::bash(command));
    test.script([server].into_iter().chain(commands).chain([Reply::text(FINISHED)]));

    let terminal = system.run(|| Terminal::start(&test.command(&["-y", "work"]), 100, 50));
    let questions = approve_everything(&terminal)?;
    for result in test.last_request().results() {
        ensure!(!result.replace("[exit code 0", "").contains("[exit code"), "a command failed:\n{result}");
    }
    ensure!(questions.len() == 3, "only the registry, the database and the push should ask: {questions:?}");
    let mut browser = TcpStream::connect(format!("127.0.0.1:{}", test.sh("printf $PORT")))?;
    browser.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
    let mut page = String::new();
    browser.read_to_string(&mut page)?;
    ensure!(page.contains("200 OK"), "the server did not answer from outside: {page}");
    ensure!(test.sh("git -C ../remote log -1 --format=%s main") == "work\n", "the commit was not pushed");
    ensure!(test.sh(USERS_FILES) == before, "the user's own caches changed");
    Ok(questions)
}

fn approve_everything(terminal: &Terminal) -> Result<Vec<String>> {
    let offer = |screen: &str| Some(screen.split_once("This session")?.1.lines().next()?.trim().to_owned());
    let started = Instant::now();
    let mut questions = Vec::new();
    loop {
        let screen = terminal.screen();
        if screen.contains(FINISHED) {
            return Ok(questions);
        }
        ensure!(started.elapsed() < TIMEOUT, "the work did not finish:\n{screen}");
        if screen.contains(REGISTRIES_OFFER) {
            terminal.choose("No");
        } else if let Some(rule) = offer(&screen).filter(|rule| questions.last() != Some(rule)) {
            questions.push(rule);
            // An arrow first, or a key so soon after the prompt would count as typing.
            terminal.send("\x1b[B").send("s");
        }
        thread::sleep(Duration::from_millis(50));
    }
}

fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

/// Redis, outside the sandbox.
struct Database {
    port: u16,
    process: Child,
}

impl Database {
    fn start(tools: &Path) -> Result<Self> {
        let port = free_port()?;
        let mut redis = Command::new(tools.join("redis-server"));
        redis.args(["--bind", "127.0.0.1", "--save", "", "--port", &port.to_string()]).stdout(Stdio::null());
        let database = Self { port, process: redis.spawn()? };
        wait_until("Redis is up", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Ok(database)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
