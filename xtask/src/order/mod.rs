//! Lists the functions of a usual run, which the binary's build script has the linker put side by side.
//!
//! The kernel maps a program in runs of 64 kB. Scattered, those functions bring in nearly all of it.
//!
//! Only a hash tells the copies of a generic function apart. Their names are listed once more without
//! it, so that a build with other hashes still has them near one another.

mod symbols;
pub(crate) mod trace;

use std::{
    collections::{BTreeSet, HashSet},
    env, fs,
    path::Path,
    process::Command,
    time::Duration,
};

use anyhow::Result;
use nur_testkit::{Context, Reply, Running, Terminal};
use serde_json::json;

use self::symbols::Symbol;
use crate::shell::{nur_binary_from, root};

const LIST: &str = "crates/nur/order.txt";
/// One pattern stands for several functions if it takes in no more than this of others.
const SLACK_BYTES: u64 = 400;

pub(crate) fn write() -> Result<()> {
    let nur =
        nur_binary_from(&["rustc", "--release", "--package=nur", "--bin=nur", "--", "-Cstrip=none"], &[])?;
    let steps = trace(&nur, some_steps)?;
    let groups = [
        (trace::HELPER, &steps),
        // All that the UI's stand-in runs.
        (trace::MAIN, &trace(&nur, only_arguments)?),
        (trace::MAIN, &trace(&nur, one_reply)?),
        (trace::MAIN, &steps),
        (trace::MAIN, &trace(&nur, the_ui)?),
    ];
    let mut rest = symbols::of(&nur)?;
    let mut list = "# Written by `cargo xtask order`. Each line is the start of a symbol.\n".to_owned();
    let mut unhashed = String::new();
    for (process, log) in groups {
        let called = log.lines().filter_map(|line| line.strip_prefix(process)).map(str::trim).collect();
        let mut prefixes = Vec::new();
        cover(&rest, 1, &called, &mut prefixes);
        rest.retain(|function| !prefixes.iter().any(|prefix| function.name.starts_with(prefix)));
        list += &format!("\n{}\n", prefixes.join("\n"));
        let names = prefixes.iter().map(|prefix| symbols::without_hash(prefix));
        let new: BTreeSet<_> =
            names.filter(|name| rest.iter().any(|other| other.name.starts_with(name))).collect();
        let new: Vec<_> =
            new.into_iter().filter(|name| !unhashed.lines().any(|line| line == *name)).collect();
        if !new.is_empty() {
            unhashed += &format!("\n{}\n", new.join("\n"));
        }
    }
    fs::write(root().join(LIST), list + &unhashed)?;
    println!("Wrote {LIST}");
    Ok(())
}

/// Adds the shortest prefixes, of `length` or more, that take in the called functions and few others.
fn cover(functions: &[Symbol], length: usize, called: &HashSet<&str>, prefixes: &mut Vec<String>) {
    for alike in functions.chunk_by(|a, b| a.name.get(..length) == b.name.get(..length)) {
        let (used, unused): (Vec<_>, Vec<_>) =
            alike.iter().partition(|function| called.contains(&*function.name));
        let Some(first) = used.first() else { continue };
        if length >= first.name.len()
            || unused.iter().map(|function| function.bytes).sum::<u64>() <= SLACK_BYTES
        {
            prefixes.push(first.name[..length.min(first.name.len())].into());
        } else {
            cover(alike, length + 1, called, prefixes);
        }
    }
}

/// `run` is given nur under the tracer, to add its own arguments to. Returns the tracer's log.
fn trace(nur: &Path, run: fn(&Context, Command)) -> Result<String> {
    let test = Context::new().env("TERM", "xterm-256color").binary(nur);
    test.write("main.py", "print(1)\n");
    test.write(".env", "REGION=north\nAPI_KEY=Zq81xLpT7vB2\n");
    test.config("max_turns = 200\ncontext_window = 200000\n");
    let test = test.git();
    let log = test.root.join("calls");
    let mut command = test.program(env::current_exe()?);
    command.arg("trace").arg(&log).arg(nur.canonicalize()?).args(["--mode", "auto"]);
    run(&test, command);
    Ok(fs::read_to_string(log)?)
}

fn only_arguments(_: &Context, mut nur: Command) {
    // With no terminal, it stops where the UI would split in two.
    Running::start(&mut nur, None).wait();
}

fn one_reply(_: &Context, mut nur: Command) {
    Running::start(nur.args(["-p", "hello"]), None).wait().success();
}

fn some_steps(test: &Context, nur: Command) {
    test.script([
        Reply::bash("export A=1; seq 2000 | tee numbers.txt"),
        Reply::bash("cat main.py").delay(Duration::from_millis(300)),
        Reply::call("read_file", json!({ "path": "main.py" })),
        Reply::text("Done."),
    ]);
    one_reply(test, nur);
}

fn the_ui(test: &Context, nur: Command) {
    // Few people start it with no history.
    test.script([Reply::text("Earlier."), Reply::text("It is **fine**.")]);
    test.terminal(&[]).wait_for("mock").submit("earlier").wait_for_done("Earlier.");
    let mut terminal = Terminal::start(&nur, 100, 30);
    terminal.wait_for("mock").submit("hello").wait_for_done("fine").submit("/exit");
    terminal.wait();
}
