//! The same work through each view of a session, at a usual size and at ten times that.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply};
use serde_json::json;

use crate::shell::nur_binary;

const FINISHED: &str = "Finished.";
const SUBAGENT_THINKS: Duration = Duration::from_secs(1);

/// Its name, its usual size, and what sets it up and returns the model's calls.
type Feature = (&'static str, usize, fn(&Context, usize) -> Vec<Reply>);
type View = fn(&Context);

const FEATURES: &[Feature] = &[
    ("a reply alone, among files", 100, |test, files| {
        (0..files).for_each(|n| drop(test.write(format!("src/{}/{n}.rs", n % 10), "fn main() {}\n")));
        Vec::new()
    }),
    ("commands", 15, |_, steps| commands(steps)),
    ("commands, each with a hook", 15, |test, steps| {
        test.write("~/.nur/hooks.toml", "pre_tool = 'true'");
        commands(steps)
    }),
    ("commands, under 500 rules", 15, |test, steps| {
        let rules: Vec<_> = (0..500).map(|n| format!("bash:tool{n} *")).collect();
        test.write("~/.nur/permissions.toml", format!("deny = {rules:?}"));
        commands(steps)
    }),
    ("edits of a 2,000-line file", 15, |test, steps| {
        test.write(
            "a.rs",
            (0..2000).map(|n| format!("const value_{n}_old: u32 = {n};\n")).collect::<String>(),
        );
        let edit =
            |n| json!({"path": "a.rs", "old_string": format!("_{n}_old"), "new_string": format!("_{n}_new")});
        (0..steps).map(|n| Reply::call("edit_file", edit(n))).collect()
    }),
    ("lines of a command's output", 20_000, |_, lines| vec![Reply::bash(&format!("seq {lines}"))]),
    ("skills", 20, |test, skills| {
        for n in 0..skills {
            test.write(
                format!(".agents/skills/s{n}/SKILL.md"),
                format!("---\ndescription: Does job {n}\n---\n{}", "A step.\n".repeat(200)),
            );
        }
        vec![Reply::call("skill", json!({"name": "s7"}))]
    }),
    ("lines of instructions", 200, |test, lines| {
        test.write("AGENTS.md", "Keep each function short, and name it for what it does.\n".repeat(lines));
        commands(1)
    }),
    ("subagents", 3, |_, count| vec![subagents(count)]),
    ("commands that export a variable", 15, |_, steps| {
        (0..steps).map(|n| Reply::bash(&format!("export STEP_{n}={n}"))).collect()
    }),
    ("calls written as text", 15, |_, steps| {
        let call = |n| json!({"name": "bash", "arguments": {"command": format!("echo {n}")}});
        (0..steps).map(|n| Reply::text(format!("<tool_call>{}</tool_call>", call(n)))).collect()
    }),
    ("ignored files deleted", 200, |test, files| {
        test.write(".gitignore", "data\n");
        for n in 0..files {
            test.write(format!("data/{n}.csv"), format!("{n},").repeat(500));
        }
        vec![Reply::bash("rm -r data")]
    }),
    ("warnings of a failed build", 1000, |test, warnings| {
        let warning = |n| format!("src/a{n}.c:{n}:5: warning: unused variable 'x'\n    int x;\n");
        test.write("log", (0..warnings).map(warning).collect::<String>());
        vec![Reply::bash("cat log; echo 'b.c:1:1: error: no main'; cat log; exit 2")]
    }),
    ("secrets, and 20,000 lines", 30, |test, secrets| {
        let secret = |n| format!("SERVICE_{n}_TOKEN=tok{n}Qm7xV2pLr9Zk4Tn\n");
        test.write(".env", (0..secrets).map(secret).collect::<String>());
        vec![Reply::bash("seq 20000")]
    }),
    ("Claude Code's rules, 15 commands", 50, |test, rules| {
        let rule = |n| if n % 2 == 0 { format!("Bash(tool{n}:*)") } else { format!("Read(./private{n}/**)") };
        let rules: Vec<_> = (0..rules).map(rule).collect();
        test.write(".claude/settings.json", json!({"permissions": {"deny": rules}}).to_string());
        commands(15)
    }),
];

const VIEWS: [View; 3] = [
    |test| drop(test.run(&["-y", "-p", "go"]).success()),
    |test| {
        test.terminal(&["-y", "go"]).wait_for(FINISHED);
    },
    |test| {
        let mut editor = test.editor(&["-y"], json!({}));
        let session = editor.new_session(test);
        assert_eq!(editor.prompt(&session, "go")["result"]["stopReason"], "end_turn");
    },
];

pub(super) fn run() -> Result<()> {
    let binary = nur_binary(&["--release"])?;
    println!("{:<40} {:>9} {:>9} {:>9}", "ms from start to answer", "headless", "UI", "ACP");
    for &(name, usual, prepare) in FEATURES {
        for size in [usual, usual * 10] {
            print!("{:<40}", format!("{name}: {size}"));
            for view in VIEWS {
                print!(" {:>9.1}", time(&binary, view, Duration::ZERO, |test| prepare(test, size))?);
            }
            println!();
        }
    }
    let four = time(&binary, VIEWS[0], SUBAGENT_THINKS, |_| vec![subagents(4)])?;
    println!("four subagents of {SUBAGENT_THINKS:?} each: {four:.0} ms");
    Ok(())
}

fn time(
    binary: &Path,
    view: View,
    subagent_thinks: Duration,
    prepare: impl FnOnce(&Context) -> Vec<Reply>,
) -> Result<f64> {
    let test = Context::new().binary(binary).git();
    test.config("max_turns = 200\ncontext_window = 2000000");
    let calls = prepare(&test);
    let count = calls.len();
    // Checking each request whole would cost more than all that is being timed.
    test.lenient();
    test.respond(move |request| match request.purpose() {
        "subagent" => Reply::text("A report.").delay(subagent_thinks),
        _ => calls.get(request.index).cloned().unwrap_or_else(|| Reply::text(FINISHED)),
    });
    let started = Instant::now();
    view(&test);
    let elapsed = started.elapsed();
    ensure!(test.last_request().results().len() >= count, "not every call was answered");
    Ok(elapsed.as_secs_f64() * 1000.0)
}

fn commands(steps: usize) -> Vec<Reply> {
    (0..steps).map(|n| Reply::bash(&format!("echo {n} > out.txt"))).collect()
}

fn subagents(count: usize) -> Reply {
    (0..count)
        .fold(Reply::text(""), |reply, n| reply.and_call("agent", json!({"prompt": format!("task {n}")})))
}
