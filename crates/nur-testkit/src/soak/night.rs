//! One long prompt through everything that goes wrong in a night.

use std::{
    collections::BTreeSet,
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::is_compaction;
use crate::{Context, Reply, Request, wait_until};

const TOKENS_EACH: u64 = 1_000;

#[derive(Clone, Copy, Debug)]
pub struct Night {
    pub calls_run: usize,
    pub refused_requests: usize,
    pub fallback_requests: usize,
    pub tokens: u64,
    pub budget_tokens: u64,
}

/// What befalls each sixth of the steps.
struct Script {
    steps: usize,
    outage: Duration,
    outside: String,
    taken: AtomicUsize,
    answered: AtomicUsize,
    refused: AtomicUsize,
    outage_began: OnceLock<Instant>,
}

impl Script {
    fn reply(&self, request: &Request) -> Reply {
        let step = self.taken.load(SeqCst);
        let sixth = self.steps / 6;
        if step == 3 * sixth && self.outage_began.get_or_init(Instant::now).elapsed() <= self.outage {
            self.refused.fetch_add(1, SeqCst);
            return Reply::error(529, "Overloaded");
        }
        if step >= 4 * sixth && request.model() == "mock" {
            return Reply::json(
                429,
                json!({ "error": { "code": "insufficient_quota", "message": "No quota" } }),
            );
        }
        self.answered.fetch_add(1, SeqCst);
        let reply = if is_compaction(request) { Reply::text("A summary.") } else { self.step(sixth) };
        reply.usage(TOKENS_EACH - 10, 10)
    }

    fn step(&self, sixth: usize) -> Reply {
        let step = self.taken.fetch_add(1, SeqCst);
        let log = format!("echo {step} >> calls.log");
        let hold = |name| {
            Reply::bash(&format!("{log}; touch {name}; until [ -e {name}.over ]; do sleep 0.02; done"))
        };
        match step {
            _ if step == sixth => hold("hangup"),
            _ if step == 2 * sixth => hold("kill"),
            _ if step == 5 * sixth || step == self.steps + 1 => {
                Reply::call("write_file", json!({ "path": self.outside, "content": "approved" }))
            }
            _ if step == self.steps => Reply::text("One thing waits."),
            _ if step > self.steps => Reply::text("Finished."),
            _ => Reply::bash(&log),
        }
    }
}

/// `steps` steps through a hang-up, a kill and resume, an `outage` of 529s, a fallback and a parked
/// question. The work must finish, run no call twice, and count every token against its budget.
pub fn night(binary: &Path, steps: usize, outage: Duration) -> Night {
    let test = Context::new().binary(binary);
    let budget_tokens = (steps as u64 + 100) * TOKENS_EACH;
    test.config(&format!(
        "max_turns = 0\nmax_session_tokens = {budget_tokens}\n[[fallback]]\nmodel = 'spare'\n"
    ));
    let script = Arc::new(Script {
        steps,
        outage,
        outside: test.root.join("outside").display().to_string(),
        taken: AtomicUsize::new(0),
        answered: AtomicUsize::new(0),
        refused: AtomicUsize::new(0),
        outage_began: OnceLock::new(),
    });
    let model = script.clone();
    test.respond(move |request| model.reply(request));
    // Each wait is for the next step alone, so that a long run is not taken for a stuck one.
    let reach =
        |step: usize| (0..=step).for_each(|step| wait_until("a step", || script.taken.load(SeqCst) > step));

    let mut terminal = test.terminal(&["-y", "work all night"]);
    reach(steps / 6);
    wait_until("the held command", || test.exists("hangup"));
    terminal.hang_up();
    terminal.wait();
    let session = test.only_session();
    test.write("hangup.over", "");

    reach(steps / 6 * 2);
    wait_until("the held command", || test.exists("kill"));
    session.crash();
    let mut attached = test.terminal(&["attach"]);
    attached.wait_for("mock").send("\x04");
    attached.wait();

    reach(steps / 6 * 3 - 1);
    let deadline = Instant::now() + outage + Duration::from_secs(180);
    while script.taken.load(SeqCst) == steps / 6 * 3 {
        assert!(Instant::now() < deadline, "the work did not go on after the outage");
        sleep(Duration::from_millis(50));
    }
    reach(steps);
    session.wait().exits(5);
    session.answer("yes").success();
    assert_eq!(session.wait().success().stdout, "Finished.\n");
    assert_eq!(test.read(&script.outside), "approved");

    let log = test.read("calls.log");
    let calls_run = log.lines().collect::<BTreeSet<_>>().len();
    assert_eq!((log.lines().count(), calls_run), (steps - 1, steps - 1), "a call ran twice, or never");
    let status: Value = serde_json::from_str(&test.read("~/.nur/status.json")).expect("a status");
    let tokens = status["usage_session"]["total_tokens"].as_u64().expect("a count");
    assert_eq!(tokens, script.answered.load(SeqCst) as u64 * TOKENS_EACH, "the budget lost count");
    assert!(tokens <= budget_tokens);
    let fallback_requests = test.requests().iter().filter(|request| request.model() == "spare").count();
    Night {
        calls_run,
        refused_requests: script.refused.load(SeqCst),
        fallback_requests,
        tokens,
        budget_tokens,
    }
}
