//! Noticing a model that goes round in circles.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use nur_model::{Details, Message, ToolResult};
use nur_protocol::StopReason;
use serde_json::Value;

use crate::halt::Halt;

const WARN_AT: u32 = 3;
const STOP_AT: u32 = 5;
/// The most steps in a circle that is noticed.
const MAX_PERIOD: usize = 4;
/// How many steps in a row may poll a job before they count.
const MAX_POLLS: u32 = 50;
/// A call that waits this long for a job is not polling.
const LONG_WAIT: Duration = Duration::from_secs(30);
const WAIT_INSTEAD: &str = "You are polling, which costs a step each time. To wait for a job, call the job tool with \
    action `wait`: it returns when the job ends, or after timeout_ms.";

/// A call and what came of it.
pub(crate) struct Exchange {
    pub tool: String,
    pub arguments: Value,
    pub result: Arc<Message>,
    pub took: Duration,
}

impl Exchange {
    fn outcome(&self) -> Option<&ToolResult> {
        match &*self.result {
            Message::Tool(result) => Some(result),
            _ => None,
        }
    }

    pub(crate) fn is_parked(&self) -> bool {
        self.outcome().is_some_and(|result| result.details == Some(Details::Parked))
    }

    fn has_waited_for_a_job(&self) -> bool {
        let details = self.outcome().and_then(|result| result.details.as_ref());
        self.took >= LONG_WAIT && matches!(details, Some(Details::LiveJob { .. }))
    }

    fn repeats(&self, other: &Self) -> bool {
        self.tool == other.tool
            && self.arguments == other.arguments
            && self.outcome().map(|result| &result.content) == other.outcome().map(|result| &result.content)
    }

    /// Whether it could be a look at a job: anything but an edit, or a call that failed by itself.
    fn may_poll(&self, has_live_jobs: bool) -> bool {
        self.outcome().is_some_and(|result| match result.details {
            Some(Details::LiveJob { .. }) => true,
            Some(Details::Command { .. }) => has_live_jobs,
            Some(Details::Diff { .. }) => false,
            _ => has_live_jobs && !result.is_error,
        })
    }
}

/// Counts whole steps, so that a batch of calls sent again and again is caught too, while a test
/// that is rerun beside a different edit each time is not.
#[derive(Default)]
pub(crate) struct Repetition {
    /// The latest first.
    recent: VecDeque<Vec<Exchange>>,
    /// For each period from 1, how many steps in a row have repeated the one that far back.
    runs: [u32; MAX_PERIOD],
    polls: u32,
}

impl Repetition {
    /// Returns a note for the model when one is due.
    pub(crate) fn observe(
        &mut self,
        step: Vec<Exchange>,
        has_live_jobs: bool,
    ) -> Result<Option<String>, Halt> {
        if step.iter().all(Exchange::has_waited_for_a_job) {
            *self = Self::default();
            return Ok(None);
        }
        for (run, earlier) in self.runs.iter_mut().zip(&self.recent) {
            let is_repeat = step.iter().all(|new| earlier.iter().any(|old| new.repeats(old)));
            *run = if is_repeat { *run + 1 } else { 0 };
        }
        let is_poll = self.runs != [0; MAX_PERIOD] && step.iter().all(|call| call.may_poll(has_live_jobs));
        self.polls = if is_poll { self.polls + 1 } else { 0 };
        self.recent.push_front(step);
        self.recent.truncate(MAX_PERIOD);
        if (1..=MAX_POLLS).contains(&self.polls) {
            self.runs = [0; MAX_PERIOD];
            return Ok((self.polls == WARN_AT - 1).then(|| WAIT_INSTEAD.into()));
        }
        // The shortest circle explains the longer ones.
        let Some((period, run)) = (1..).zip(self.runs).find(|(period, run)| *run >= period * (WARN_AT - 1))
        else {
            return Ok(None);
        };
        let circle = match self.recent[0].first() {
            Some(only) if period == 1 => format!("{} call", only.tool),
            _ => format!("{period} steps"),
        };
        if run >= period * (STOP_AT - 1) {
            let message = format!(
                "Stopped: the model repeated the same {circle} {STOP_AT} times with the same result."
            );
            return Err(Halt::new(StopReason::Repetition, message));
        }
        Ok((run == period * (WARN_AT - 1)).then(|| {
            format!(
                "Warning: you have repeated the same {circle} {WARN_AT} times and got the same result. \
                 Try something different, or say what is in the way. At {STOP_AT} the task is stopped."
            )
        }))
    }
}

#[cfg(test)]
mod tests {
    use nur_model::ToolOutput;

    use super::*;

    /// The steps, from 1, that get a note, and the one that ends the work. Each letter is a call.
    fn watch(letters: &str, has_live_jobs: bool) -> (Vec<usize>, Option<usize>) {
        let mut repetition = Repetition::default();
        let mut notes = Vec::new();
        for (step, letter) in (1..).zip(letters.chars()) {
            let result = Arc::new(Message::Tool(ToolResult::new("", ToolOutput::text("same"))));
            let call = Exchange { tool: letter.into(), arguments: Value::Null, result, took: Duration::ZERO };
            match repetition.observe(vec![call], has_live_jobs) {
                Ok(note) => notes.extend(note.map(|_| step)),
                Err(_) => return (notes, Some(step)),
            }
        }
        (notes, None)
    }

    #[test]
    fn a_circle_gets_a_warning_in_its_third_round_and_ends_in_its_fifth() {
        assert_eq!(watch(&"a".repeat(9), false), (vec![3], Some(5)));
        assert_eq!(watch(&"ab".repeat(9), false), (vec![6], Some(10)));
        assert_eq!(watch(&"abc".repeat(9), false), (vec![9], Some(15)));
        assert_eq!(watch(&"aabb".repeat(9), false), (vec![12], Some(20)));
        assert_eq!(watch("tatbtctdtetftgtht", false), (vec![], None));
    }

    #[test]
    fn polling_while_a_job_lives_is_excused_for_fifty_steps() {
        assert_eq!(watch(&"a".repeat(99), true), (vec![3, 53], Some(55)));
        assert_eq!(watch(&"ab".repeat(26), true), (vec![4], None));
    }

    #[test]
    fn long_waits_for_a_job_are_never_a_circle() {
        let mut repetition = Repetition::default();
        let output = ToolOutput { details: Some(Details::LiveJob { id: 1 }), ..ToolOutput::text("running") };
        let result = Arc::new(Message::Tool(ToolResult::new("1", output)));
        for _ in 0..3 * MAX_POLLS {
            let wait = Exchange {
                tool: "job".into(),
                arguments: Value::Null,
                result: result.clone(),
                took: LONG_WAIT,
            };
            assert!(matches!(repetition.observe(vec![wait], true), Ok(None)));
        }
    }
}
