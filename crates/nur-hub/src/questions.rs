//! The questions that wait for an answer. Views are shown the oldest.

use std::{collections::VecDeque, time::Duration};

use nur_model::{Answer, Question};
use nur_protocol::Event;
use tokio::{sync::oneshot, time::Instant};

#[derive(Debug)]
struct Open {
    id: u64,
    question: Question,
    asker: oneshot::Sender<Answer>,
}

#[derive(Debug, Default)]
pub(crate) struct Questions {
    open: VecDeque<Open>,
    next_id: u64,
}

impl Questions {
    /// Returns the question's id, and the event that shows it if no other is ahead.
    pub(crate) fn add(&mut self, question: Question, asker: oneshot::Sender<Answer>) -> (u64, Option<Event>) {
        let id = self.next_id;
        self.next_id += 1;
        self.open.push_back(Open { id, question, asker });
        (id, self.shown().filter(|_| self.open.len() == 1))
    }

    /// Closes a question, and returns the events that change what is shown.
    pub(crate) fn close(&mut self, id: u64, answer: Answer) -> Vec<Event> {
        let Some(place) = self.open.iter().position(|open| open.id == id) else { return Vec::new() };
        if let Some(open) = self.open.remove(place) {
            let _ = open.asker.send(answer);
        }
        if place > 0 {
            return Vec::new();
        }
        [Event::Withdrawn { id }].into_iter().chain(self.shown()).collect()
    }

    pub(crate) fn shown(&self) -> Option<Event> {
        self.open.front().map(|open| Event::Ask { id: open.id, question: open.question.clone() })
    }
}

/// Adds up the time during which at least one piece of work waits for an answer.
#[derive(Debug, Default)]
pub(crate) struct WaitClock {
    waiters: usize,
    since: Option<Instant>,
    earlier: Duration,
}

impl WaitClock {
    pub(crate) fn start(&mut self) {
        self.waiters += 1;
        self.since.get_or_insert_with(Instant::now);
    }

    pub(crate) fn stop(&mut self) {
        self.waiters = self.waiters.saturating_sub(1);
        if self.waiters == 0 {
            self.earlier = self.total();
            self.since = None;
        }
    }

    pub(crate) fn total(&self) -> Duration {
        self.earlier + self.since.map(|since| since.elapsed()).unwrap_or_default()
    }
}
