//! What is measured. Each checks that the agent really did the work.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use nur_testkit::Reply;

use super::{
    table::Figure,
    track::{Run, Track, end_leftovers},
};
use crate::{
    process::memory_kb,
    shell::output,
    statistics::{median, milliseconds},
};

const REQUESTS: usize = 200;
/// A figure for early or late steps is the median of this many.
const STEPS_SAMPLED: usize = 20;
const REPEATS: usize = 7;
const UI_REPEATS: usize = 3;
const DELTAS: usize = 50_000;
const LIMIT: Duration = Duration::from_secs(240);
const SHORT_LIMIT: Duration = Duration::from_secs(30);
const WORDS: [&str; 8] = ["every", "step", "reads", "some", "code", "and", "then", "tests"];

/// The last two fill the repository, so the order matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Measure {
    Version,
    Reply,
    Echo,
    Output,
    Stream,
    Ui,
    Large,
    Huge,
}

impl Measure {
    pub(super) fn take(self, track: &Track) -> Result<Vec<Figure>> {
        match self {
            Self::Version => version(track),
            Self::Reply => one_reply(track),
            Self::Echo => echo(track),
            Self::Output => long_output(track),
            Self::Stream => stream(track),
            Self::Ui => ui(track),
            Self::Large => large_repository(track),
            Self::Huge => huge_repository(track),
        }
    }
}

fn mb(kb: u64) -> f64 {
    kb as f64 * 1024.0 / 1e6
}

fn to_request(run: &Run, index: usize) -> f64 {
    milliseconds(run.steps[index].request.arrived - run.started)
}

/// From each reply to the next request.
fn step_times(run: &Run) -> impl DoubleEndedIterator<Item = f64> {
    run.steps.windows(2).map(|pair| milliseconds(pair[1].request.arrived - pair[0].answered))
}

fn late_step(run: &Run) -> f64 {
    median(step_times(run).rev().take(STEPS_SAMPLED))
}

/// Lines of 80 bytes, no two alike.
fn lines(count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut line = || {
        format!(
            "{:.78}.\n",
            (0..20).map(|_| WORDS[random.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
        )
    };
    (0..count).map(|_| line()).collect()
}

fn version(track: &Track) -> Result<Vec<Figure>> {
    let time = |_| {
        let started = Instant::now();
        output(track.command(&[]).arg("--version")).map(|_| milliseconds(started.elapsed()))
    };
    let times = (0..2 * REPEATS).map(time).collect::<Result<Vec<_>>>()?;
    let sizes = output(
        track.test.program("find").arg(&track.agent.installed).args(["-type", "f", "-printf", "%s\\n"]),
    )?;
    let bytes: f64 = sizes.lines().map(str::parse::<f64>).sum::<Result<_, _>>()?;
    Ok(vec![("Installed size, MB", bytes / 1e6), ("`--version`, ms", median(times))])
}

fn one_reply(track: &Track) -> Result<Vec<Figure>> {
    let runs =
        (0..=REPEATS).map(|_| track.run(vec![Reply::text("Done.")], LIMIT)).collect::<Result<Vec<_>>>()?;
    // The first run sets the agent's home up.
    let of = |figure: fn(&Run) -> f64| median(runs[1..].iter().map(figure));
    Ok(vec![
        ("Start to first request, ms", of(|run| to_request(run, 0))),
        ("First request, bytes", of(|run| run.steps[0].request.raw.len() as f64)),
        ("One reply, start to exit, ms", of(|run| milliseconds(run.wall))),
        ("One reply, peak memory, MB", of(|run| mb(run.peak_kb))),
    ])
}

/// Each step echoes a number and goes on with `rest`, after which the model must see `printed`.
fn steps(track: &Track, rest: &str, printed: &str) -> Result<Run> {
    let numbers = || (1..REQUESTS).map(|step| 50_000 + step);
    let calls = numbers().map(|number| track.agent.command(&format!("echo {number}{rest}")));
    let run = track.run(calls.chain([Reply::text("Done.")]).collect(), LIMIT)?;
    let results = run.steps.last().context("no request came")?.request.results();
    for (number, index) in numbers().zip(0..) {
        let is_whole =
            results.get(index).is_some_and(|result| result.contains(&format!("{number}{printed}")));
        ensure!(is_whole, "the model did not get the whole output of step {}", index + 1);
    }
    Ok(run)
}

fn echo(track: &Track) -> Result<Vec<Figure>> {
    let run = steps(track, "", "")?;
    Ok(vec![
        ("`echo`, steps 1–20, ms a step", median(step_times(&run).take(STEPS_SAMPLED))),
        ("`echo`, steps 180–200, ms a step", late_step(&run)),
        ("`echo`, 200 steps, CPU s", run.cpu.as_secs_f64()),
        ("`echo`, memory of all processes, MB", mb(run.steps[REQUESTS - 1].memory_kb)),
    ])
}

fn long_output(track: &Track) -> Result<Vec<Figure>> {
    let text = lines(100);
    track.test.write("output.txt", &text);
    let run = steps(track, "; cat output.txt", &format!("\n{}", text.trim_end()))?;
    Ok(vec![
        ("8 kB of output, steps 180–200, ms a step", late_step(&run)),
        ("8 kB of output, 200 steps, CPU s", run.cpu.as_secs_f64()),
        ("8 kB of output, peak memory, MB", mb(run.peak_kb)),
    ])
}

fn stream(track: &Track) -> Result<Vec<Figure>> {
    let word = |index: usize| {
        format!("{}{}", WORDS[index % WORDS.len()], if index % 50 == 49 { ".\n\n" } else { " " })
    };
    let text: String = (0..DELTAS).map(word).collect();
    let run = track.run(vec![Reply::text(&text).deltas(DELTAS)], SHORT_LIMIT)?;
    ensure!(run.output.contains(text.trim()), "the reply was not printed whole");
    Ok(vec![("A reply of 50,000 deltas, CPU s", run.cpu.as_secs_f64())])
}

fn ui(track: &Track) -> Result<Vec<Figure>> {
    let figures = ui_in_tmux(track);
    end_leftovers();
    figures
}

/// The UI is usable once a key that is typed shows on a screen that it has drawn.
fn ui_in_tmux(track: &Track) -> Result<Vec<Figure>> {
    const KEY: &str = "¤";
    let socket = track.test.root.join("tmux").display().to_string();
    let server = ["tmux", "-f", "/dev/null", "-S", &socket];
    let tmux = |words: &[&str]| output(track.test.program(server[0]).args(&server[1..]).args(words));
    tmux(&["new-session", "-d", "-x120", "-y40", "sleep 600"])?;
    // With echo on, the terminal itself would show the key.
    let window = ["new-window", "-PF", "#{pane_pid}", "sh", "-c", r#"stty -echo; exec "$@""#, "sh"];
    let open = || -> Result<(u32, f64)> {
        let started = Instant::now();
        let pid = output(track.command(&[&server[..], &window].concat()).args(track.agent.interactive))?;
        loop {
            let screen = tmux(&["capture-pane", "-p"])?;
            if screen.contains(KEY) {
                return Ok((pid.trim().parse()?, milliseconds(started.elapsed())));
            }
            ensure!(started.elapsed() < SHORT_LIMIT, "it took no key:\n{screen}");
            if !screen.trim().is_empty() {
                tmux(&["send-keys", "-l", KEY])?;
            }
            sleep(Duration::from_millis(2));
        }
    };
    let mut times = Vec::new();
    for _ in 1..UI_REPEATS {
        times.push(open()?.1);
        tmux(&["kill-window"])?;
        sleep(Duration::from_secs(1));
    }
    let (pid, last) = open()?;
    times.push(last);
    sleep(Duration::from_secs(10));
    Ok(vec![("UI usable, ms", median(times)), ("UI idle memory, MB", mb(memory_kb(pid, "Rss:")?))])
}

fn fill(track: &Track, files: usize) -> Result<()> {
    let text = lines(25);
    for file in 0..files {
        track.test.write(
            format!("part{}/module{}/{file}.rs", file / 1000, file / 20),
            format!("// {file}\n{text}"),
        );
    }
    let commit = "git add -A && git -c gc.auto=0 -c maintenance.auto=false commit -qm files && sync";
    output(track.test.program("sh").args(["-c", commit])).map(drop)
}

fn large_repository(track: &Track) -> Result<Vec<Figure>> {
    fill(track, 20_000)?;
    let run = steps(track, " | tee -a steps.txt", "")?;
    ensure!(track.test.sh("cat steps.txt || true").lines().count() == REQUESTS - 1, "not every step wrote");
    Ok(vec![
        ("20,000 files, first request, ms", to_request(&run, 0)),
        ("20,000 files, a step that writes, ms", late_step(&run)),
        ("20,000 files, 200 such steps, CPU s", run.cpu.as_secs_f64()),
    ])
}

fn huge_repository(track: &Track) -> Result<Vec<Figure>> {
    fill(track, 100_000)?;
    let run =
        track.run(vec![track.agent.command("echo written > first.txt"), Reply::text("Done.")], LIMIT)?;
    ensure!(track.test.exists("first.txt"), "the command did not run");
    Ok(vec![("100,000 files, start to first write, ms", to_request(&run, 1))])
}
