//! What a private copy costs, on each Linux back end and on the file system of `$TMPDIR`.

use std::{
    env, fs,
    path::Path,
    process::Command,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context as _, Result, ensure};
use nur_testkit::{Context, Reply, System};

use super::median;
use crate::shell::{nur_binary, output, root};

const TRACKED: usize = 20_000;
const IGNORED: usize = 50_000;
const ROUNDS: usize = 3;
const AT_ONCE: usize = 8;
const BACK_ENDS: [(&str, System); 2] = [("namespaces", System::Full), ("Landlock", System::NoNamespaces)];

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    let file_system = output(Command::new("df").arg("--output=fstype").arg(env::temp_dir()))?;
    println!("On {}:", file_system.lines().last().unwrap_or_default());
    for (name, system) in BACK_ENDS {
        println!("{name:>10}: {}", rebuilds(&binary, system)?);
    }
    at_once(&binary)?;
    large_tree(&binary)
}

/// Each is the time from the start of `nur task`.
#[derive(Default)]
struct Figures {
    request: Vec<Duration>,
    returned: Vec<Duration>,
    command: Vec<Duration>,
    request_with_goal: Vec<Duration>,
}

fn large_tree(binary: &Path) -> Result<()> {
    let test = Context::new().binary(binary);
    test.write(".gitignore", "node_modules\n");
    for (folder, count, bytes) in [("src", TRACKED, 2_000), ("node_modules", IGNORED, 4_000)] {
        for number in 0..count {
            test.write(
                format!("{folder}/p{}/m{}/f{number}.js", number / 1000, number / 50),
                format!("{number:bytes$}"),
            );
        }
    }
    let test = test.git();
    test.respond(|request| {
        if request.results().is_empty() {
            Reply::bash("date +%s%N; ls node_modules/p0/m0/f0.js")
        } else {
            Reply::text("Done.")
        }
    });
    let mut worktree = Vec::new();
    let mut figures = BACK_ENDS.map(|_| Figures::default());
    // In turns, so that a busy spell of the machine falls on all alike.
    for round in 0..ROUNDS {
        test.sh("sync");
        let start = Instant::now();
        test.sh(&format!("git worktree add -q --detach ../worktree{round}"));
        worktree.push(start.elapsed());
        for ((_, system), figures) in BACK_ENDS.iter().zip(&mut figures) {
            let [request, returned, command] = time_task(&test, *system, &[])?;
            figures.request.push(request);
            figures.returned.push(returned);
            figures.command.push(command);
            let [request, ..] = time_task(&test, *system, &["--until", "true"])?;
            figures.request_with_goal.push(request);
        }
    }
    println!(
        "{TRACKED} tracked and {IGNORED} ignored files; git worktree add takes {:.2?}",
        median(worktree)
    );
    for ((name, _), figures) in BACK_ENDS.iter().zip(figures) {
        println!(
            "{name:>10}: first request {:.1?} ({:.1?} with --until), nur task returns {:.2?}, first command starts {:.2?}",
            median(figures.request),
            median(figures.request_with_goal),
            median(figures.returned),
            median(figures.command),
        );
    }
    Ok(())
}

/// How long until the first request, until `nur task` returns, and until the first command starts.
fn time_task(test: &Context, system: System, flags: &[&str]) -> Result<[Duration; 3]> {
    test.sh("sync");
    let earlier = test.requests().len();
    let clock = SystemTime::UNIX_EPOCH.elapsed()?;
    let start = Instant::now();
    let id = system.run(|| test.run(&[&["task", "work"], flags].concat())).success().stdout;
    let returned = start.elapsed();
    test.run(&["wait", id.trim()]).success();
    let requests = test.requests().split_off(earlier);
    let said = requests[1].last_result();
    let (began, _) = said.split_once("\nnode_modules").context("the command did not run")?;
    Ok([requests[0].arrived - start, returned, Duration::from_nanos(began.parse()?) - clock])
}

/// Builds a project of each kind, and then counts what a task's first build does again.
fn rebuilds(binary: &Path, system: System) -> Result<String> {
    let home = env::home_dir().context("there is no home directory")?;
    let toolchains = env::var_os("RUSTUP_HOME").unwrap_or_else(|| home.join(".rustup").into());
    let test = Context::new().binary(binary).env("RUSTUP_HOME", toolchains);
    test.write("../library/Cargo.toml", "[package]\nname = 'library'\nedition = '2024'\n");
    test.write("../library/src/lib.rs", "");
    test.write(
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2024'\n[dependencies]\nlibrary.path = '../library'\n",
    );
    test.write("src/main.rs", "fn main() {}");
    test.write("package.json", r#"{"scripts": {"test": "node -p \"require('dependency')\""}}"#);
    test.write("node_modules/dependency/index.js", "module.exports = 'installed'");
    for number in 0..1000 {
        test.write(format!("target/filler/{number}"), "");
        test.write(format!("node_modules/filler/{number}"), "");
    }
    test.write(".gitignore", "target\nnode_modules\n");
    test.sh("cargo build --offline");
    let test = test.git();
    test.script([Reply::bash("cargo build --offline"), Reply::bash("npm test"), Reply::text("Done.")]);
    let id = system.run(|| test.run(&["task", "work"])).success().stdout;
    test.run(&["wait", id.trim()]).success();
    let told = test.last_request().results();
    ensure!(told[0].contains("Finished") && told[1].contains("installed"), "a build failed: {told:?}");
    Ok(format!(
        "cargo build compiles {} of 2 crates again, and npm test needs no install",
        told[0].matches("Compiling").count()
    ))
}

/// On a clone of this repository.
fn at_once(binary: &Path) -> Result<()> {
    let test = Context::new().binary(binary);
    output(test.program("git").args(["clone", "--quiet", "--no-local"]).arg(root()).arg("."))?;
    let test = test.git();
    let mut pages: Vec<_> = fs::read_dir(test.path("docs"))?.flatten().map(|page| page.file_name()).collect();
    pages.retain(|page| Path::new(page).extension().is_some_and(|ending| ending == "md"));
    test.respond(|request| {
        let page = request.user_texts().into_iter().find(|text| text.ends_with(".md")).unwrap_or_default();
        let work = format!("echo Changed. >> docs/{page} && git commit -qam work");
        if request.results().is_empty() { Reply::bash(&work) } else { Reply::text("Done.") }
    });
    let state = || test.sh("find . -type f -exec cksum {} + | sort");
    let before = state();
    let start = Instant::now();
    let starting: Vec<_> = pages[..AT_ONCE]
        .iter()
        .map(|page| {
            test.spawn(&["task", &page.to_string_lossy(), "--until", "git grep -q '^Changed.$' docs"])
        })
        .collect();
    let ids: Vec<_> = starting.into_iter().map(|task| task.wait().success().stdout).collect();
    for id in &ids {
        test.run(&["wait", id.trim()]).success();
    }
    let verified = start.elapsed();
    ensure!(state() == before, "a task changed the project");
    let start = Instant::now();
    for id in &ids {
        test.run(&["land", id.trim()]).success();
    }
    let landed = start.elapsed();
    ensure!(
        test.sh("git status --short").lines().count() == AT_ONCE,
        "not every task's work is in the project"
    );
    println!(
        "{AT_ONCE} tasks at once: all verified in {verified:.1?}, the project untouched, all checked and landed in {landed:.1?}"
    );
    Ok(())
}
