//! Twenty small tasks for SmolLM2-1.7B in llama.cpp, with the last release and with this build. The
//! model cannot code, but its slips are real.
//!
//! `NUR_BASELINE_BIN` names the release's binary, and `NUR_SMALL_MODEL_TASKS` how many tasks to run.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context as _, Result, ensure};
use nur_testkit::Context;
use serde_json::Value;

use super::local;
use crate::{
    interop::install,
    shell::{self, cargo, nur_binary, root},
};

const MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
/// 0.1.0.
const BASELINE_COMMIT: &str = "3a669a8";

const FILES: [(&str, &str); 5] = [
    ("notes.txt", "The password for the gate is pomegranate.\n"),
    ("config.ini", "[server]\nport = 8080\ndebug = false\n"),
    ("src/app.py", "def greet():\n    return 'helo'\n"),
    ("src/util.py", "def total(items):\n    return sum(items)  # TODO round it\n"),
    ("old.log", "one\ntwo\nthree\nfour\nfive\nsix\nseven\n"),
];

enum Goal {
    /// A tool's result shows this.
    Sees(&'static str),
    /// The file holds this.
    Holds(&'static str, &'static str),
    Gone(&'static str),
}

impl Goal {
    fn is_met(&self, test: &Context, result: &Value) -> bool {
        match self {
            Self::Sees(text) => result["is_error"] == false && says(result, text),
            Self::Holds(path, text) => {
                fs::read_to_string(test.path(path)).is_ok_and(|content| content.contains(text))
            }
            Self::Gone(path) => !test.exists(path),
        }
    }
}

fn says(result: &Value, part: &str) -> bool {
    result["text"].as_str().is_some_and(|text| text.contains(part))
}

const TASKS: [(&str, Goal); 20] = [
    ("Read the file notes.txt.", Goal::Sees("pomegranate")),
    ("Create a file named hello.txt that contains the word hello.", Goal::Holds("hello.txt", "hello")),
    ("Run the command: echo $((6 * 7))", Goal::Sees("42")),
    ("In config.ini, replace 8080 with 9090.", Goal::Holds("config.ini", "port = 9090\ndebug")),
    ("List the files in the src directory.", Goal::Sees("util.py")),
    ("Search the project for the text TODO.", Goal::Sees("round it")),
    ("Find all files that match *.py.", Goal::Sees("app.py")),
    (
        "Write a file package.json with the JSON {\"name\": \"shop\"}.",
        Goal::Holds("package.json", "\"shop\""),
    ),
    ("Delete the file old.log with a shell command.", Goal::Gone("old.log")),
    ("Show lines 5 to 6 of old.log.", Goal::Sees("five")),
    ("Fix the typo in src/app.py: change helo to hello.", Goal::Holds("src/app.py", "return 'hello'")),
    ("Count the lines of old.log with wc -l.", Goal::Sees("7")),
    ("What port does config.ini set? Look in the file.", Goal::Sees("8080")),
    ("Copy notes.txt to backup.txt using bash.", Goal::Holds("backup.txt", "pomegranate")),
    ("Create docs/intro.md with the heading # Intro", Goal::Holds("docs/intro.md", "# Intro")),
    (
        "Read config.ini, then change debug = false to debug = true.",
        Goal::Holds("config.ini", "8080\ndebug = true"),
    ),
    ("Write a script hi.sh that runs echo $((20 + 3)), then run it with bash.", Goal::Sees("23")),
    ("Search for the file that defines total, then read that file.", Goal::Sees("sum(items)")),
    ("Add the line eight to the end of old.log.", Goal::Holds("old.log", "seven\neight")),
    ("Rename notes.txt to secret.txt, then list the directory.", Goal::Holds("secret.txt", "pomegranate")),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    Done,
    /// The model tried to call a tool, and the form of the call kept it from running.
    Slip,
    /// The model called nothing, or its calls ran and were the wrong ones.
    Reasoning,
}

pub(crate) fn run() -> Result<()> {
    let builds = [("0.1.0", baseline()?), ("this build", nur_binary(&[])?)];
    let count = env::var("NUR_SMALL_MODEL_TASKS").map_or(Ok(TASKS.len()), |count| count.parse())?;
    let host = Context::new();
    // A server for each build keeps its long first message in the cache. Slots of one would take turns at that.
    let settings = ["-np", "1", "-c", "8192", "-n", "96", "-t", "1"];
    let serve = || local::serve_llamacpp(&host, &model()?, "small_model.jinja", &settings);
    let servers = [serve()?, serve()?];
    let logs = root().join("target/interop/small-model-logs");
    fs::create_dir_all(&logs)?;
    let mut verdicts = [Vec::new(), Vec::new()];
    for (number, (prompt, goal)) in (1..).zip(TASKS.iter().take(count)) {
        for (build, (name, binary)) in builds.iter().enumerate() {
            let (_, port) = servers[build];
            let verdict =
                attempt(binary, port, prompt, goal, &logs.join(format!("{build}-{number}.ndjson")))?;
            println!("{name}, task {number}: {verdict:?}");
            verdicts[build].push(verdict);
        }
    }
    for ((name, _), verdicts) in builds.iter().zip(verdicts) {
        let [done, slips, wrong] = [Verdict::Done, Verdict::Slip, Verdict::Reasoning]
            .map(|kind| verdicts.iter().filter(|verdict| **verdict == kind).count());
        println!("{name}: {done} done, {slips} lost to the form of a call, {wrong} lost to reasoning");
    }
    println!("Each run's events are in {}.", logs.display());
    Ok(())
}

/// In four bits, as small models are usually run.
fn model() -> Result<PathBuf> {
    let whole = local::model("smol-1.7b", MODEL)?;
    install::once("smol-1.7b-q4", &[MODEL], |directory| {
        fs::create_dir(directory)?;
        let mut quantize = Command::new(local::llamacpp_programs()?.join("llama-quantize"));
        quantize
            .arg("--allow-requantize")
            .args([whole.as_path(), directory].map(|model| model.join("smol.gguf")));
        shell::run(quantize.arg("Q4_0").stderr(Stdio::null()))
    })
}

fn baseline() -> Result<PathBuf> {
    if let Some(path) = env::var_os("NUR_BASELINE_BIN") {
        return Ok(std::path::absolute(path)?);
    }
    let url = format!("file://{}", root().display());
    let install =
        ["install", "--locked", "--debug", "--git", &url, "--rev", BASELINE_COMMIT, "nur", "--root"];
    Ok(install::once("nur-baseline", &[BASELINE_COMMIT], |prefix| shell::run(cargo(&install).arg(prefix)))?
        .join("bin/nur"))
}

fn attempt(binary: &Path, port: u16, prompt: &str, goal: &Goal, log: &Path) -> Result<Verdict> {
    let test = Context::new().binary(binary).git().env("NUR_BASE_URL", format!("http://127.0.0.1:{port}/v1"));
    for (name, text) in FILES {
        test.write(name, text);
    }
    test.config("max_turns = 3\nidle_timeout_sec = 1800\n");
    // Not `run`, whose time limit suits a scripted model.
    let mut nur = test
        .command(&["-p", prompt, "-y", "--provider", "llamacpp", "-m", "smol", "--output", "ndjson"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let mut events: Vec<Value> = Vec::new();
    let mut is_done = false;
    for line in BufReader::new(nur.stdout.take().context("nur has no output")?).lines() {
        let event: Value = serde_json::from_str(&line?)?;
        is_done = event["type"] == "tool_ended" && goal.is_met(&test, &event);
        events.push(event);
        if is_done {
            // The model's closing words would take most of the time.
            nur.kill()?;
            break;
        }
    }
    let output = nur.wait_with_output()?;
    fs::write(log, events.iter().map(|event| format!("{event}\n")).collect::<String>())?;
    ensure!(
        output.status.code() != Some(2),
        "nur did not start: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let results = || events.iter().filter(|event| event["type"] == "tool_ended");
    let answer = events.last().and_then(|done| done["result"].as_str()).unwrap_or_default();
    let call_was_text =
        answer.contains("<tool_call>") || (answer.contains("\"name\"") && answer.contains("\"arguments\""));
    let was_misread = results().any(|result| {
        ["Invalid arguments", "no tool called", "has no argument"].iter().any(|part| says(result, part))
    });
    // The server refuses a call that it cannot parse.
    let was_refused = output.status.code() == Some(1);
    Ok(if is_done {
        Verdict::Done
    } else if call_was_text || was_misread || was_refused {
        Verdict::Slip
    } else {
        Verdict::Reasoning
    })
}
