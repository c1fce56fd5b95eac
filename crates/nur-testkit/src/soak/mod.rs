//! Long runs that panic when a promise about sessions is broken. The tests run them briefly, and
//! `cargo xtask soak` at length.

mod night;

use std::{
    collections::BTreeSet,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

pub use night::{Night, night};

use crate::{Context, Reply, Request, Terminal, Wire, wait_until};

const WINDOW: usize = 16_000;
const KILLS_PER_SESSION: usize = 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Kills {
    pub calls_run: usize,
    pub messages_checked: usize,
    pub compactions: usize,
}

/// Kills nur at random moments, and resumes it each time. Every request must be one that a vendor
/// accepts, whatever the model was shown must stay in the session, and no call may run twice.
pub fn kills(binary: &Path, count: usize, seed: u64) -> Kills {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut totals = Kills::default();
    for (session, done) in (0..count).step_by(KILLS_PER_SESSION).enumerate() {
        let test = small_window(binary).wire(Wire::ALL[session % Wire::ALL.len()]);
        test.run(&["-p", "start"]).success();
        let arrived = work_for_ever(&test);
        for kill in 0..KILLS_PER_SESSION.min(count - done) {
            let before = arrived.load(SeqCst);
            let steps = random.usize(0..5);
            let mut running = test.spawn(&["-p", &format!("<prompt {kill}>"), "-c", "-y"]);
            wait_until("the resumed run to go on", || {
                arrived.load(SeqCst) >= before + steps || running.has_ended()
            });
            thread::sleep(Duration::from_micros(random.u64(0..if steps == 0 { 15_000 } else { 5_000 })));
            let output = running.kill();
            assert!(output.code == -1, "a resumed run failed\n{output}");
        }
        check_nothing_lost_or_repeated(&test, &mut totals);
    }
    totals
}

fn small_window(binary: &Path) -> Context {
    let test = Context::new().binary(binary);
    test.config(&format!("context_window = {WINDOW}\nmax_turns = 200\n"));
    test
}

/// Returns the count of requests.
fn work_for_ever(test: &Context) -> Arc<AtomicUsize> {
    let arrived = Arc::<AtomicUsize>::default();
    let counter = arrived.clone();
    test.respond(move |request| {
        counter.fetch_add(1, SeqCst);
        let command = format!("echo {0} >> calls.log; printf '<result %s>\\n' {0}; seq 900", request.index);
        if is_compaction(request) {
            Reply::text("A summary.")
        } else {
            Reply::bash(&command).reasoning("Next.")
        }
    });
    arrived
}

fn check_nothing_lost_or_repeated(test: &Context, totals: &mut Kills) {
    test.respond(|_| Reply::text("Finished."));
    let id = test.run(&["-p", "finish", "-c", "--output", "json"]).success().json()["session_id"].take();
    let transcript = test.run(&["sessions", "export", id.as_str().expect("an id")]).success().stdout;
    let requests = test.requests();
    let shown: BTreeSet<_> = requests.iter().flat_map(|request| markers(&request.raw)).collect();
    let kept: BTreeSet<_> = markers(&transcript).collect();
    assert!(shown.is_subset(&kept), "lost: {:?}", shown.difference(&kept));

    let log = test.sh("touch calls.log; cat calls.log");
    assert_eq!(log.lines().count(), log.lines().collect::<BTreeSet<_>>().len(), "a call ran twice:\n{log}");
    totals.calls_run += log.lines().count();
    totals.messages_checked += shown.len();
    totals.compactions += requests.iter().filter(|request| is_compaction(request)).count();
}

/// Each `<prompt N>` and `<result N>`.
fn markers(text: &str) -> impl Iterator<Item = &str> {
    let is_marker = |inside: &&str| match inside.split_once(' ') {
        Some(("prompt" | "result", number)) => number.parse::<usize>().is_ok(),
        _ => false,
    };
    text.split('<').filter_map(|rest| Some(rest.split_once('>')?.0)).filter(is_marker)
}

fn is_compaction(request: &Request) -> bool {
    request.purpose() == "compaction"
}

/// One prompt of a long session.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub median_step: Duration,
    /// At its end.
    pub resident_kb: u64,
    pub compactions: usize,
}

/// One session, in one process with its UI, through a 16,000-token window. No request may outgrow
/// the window or lose the prompt.
pub fn long_session(binary: &Path, prompts: usize, steps_each: usize) -> Vec<Stretch> {
    let test = small_window(binary);
    let terminal = test.terminal(&["-y"]);
    (0..prompts).map(|prompt| stretch(&test, &terminal, &format!("<prompt {prompt}>"), steps_each)).collect()
}

fn stretch(test: &Context, terminal: &Terminal, prompt: &str, steps: usize) -> Stretch {
    let taken = AtomicUsize::new(0);
    let finished = format!("Finished {}.", prompt.trim_matches(['<', '>']));
    let answer = Reply::text(&finished);
    test.respond(move |request| match is_compaction(request) {
        true => Reply::text("A summary. ".repeat(100)),
        false if taken.fetch_add(1, SeqCst) + 1 < steps => {
            Reply::bash(&format!("echo {}; seq 500", request.index))
        }
        false => answer.clone(),
    });
    let before = test.requests().len();
    terminal.submit(prompt).wait_for_done(&finished);

    let requests = test.requests().split_off(before);
    for request in &requests {
        assert!(request.raw.len() / 4 <= WINDOW, "request {} outgrew the window", request.index);
        assert!(
            is_compaction(request) || request.contains(prompt),
            "request {} lost the prompt",
            request.index
        );
    }
    let mut gaps: Vec<_> = requests.windows(2).map(|pair| pair[1].arrived - pair[0].arrived).collect();
    gaps.sort();
    let resident_kb = test
        .sh(&format!("ps -o rss= -p $(pgrep -P {})", terminal.id()))
        .trim()
        .parse()
        .expect("a size from ps");
    let compactions = requests.iter().filter(|request| is_compaction(request)).count();
    Stretch { median_step: gaps[gaps.len() / 2], resident_kb, compactions }
}
