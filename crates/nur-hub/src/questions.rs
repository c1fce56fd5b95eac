//! The questions that wait for an answer. Views are shown the oldest.

use std::{collections::VecDeque, time::Duration};

use nur_model::{Answer, Question};
use nur_protocol::Event;
use tokio::{sync::oneshot, time::Instant};

#[derive(Debug)]
pub(crate) struct Open {
    pub question: Question,
    pub asker: oneshot::Sender<Answer>,
    /// The work goes on without its answer.
    pub is_parked: bool,
}

/// Each change returns the events that tell the views of it.
#[derive(Debug, Default)]
pub(crate) struct Questions {
    open: VecDeque<(u64, Open)>,
    next_id: u64,
    /// The work can go no further until one of the parked questions is answered.
    is_stalled: bool,
    waiting_since: Option<Instant>,
    waited_earlier: Duration,
}

impl Questions {
    /// Returns the question's id too.
    pub(crate) fn add(&mut self, open: Open) -> (u64, Vec<Event>) {
        let id = self.next_id;
        self.next_id += 1;
        self.open.push_back((id, open));
        (id, self.shown().filter(|_| self.open.len() == 1).into_iter().chain(self.update_waiting()).collect())
    }

    pub(crate) fn close(&mut self, id: u64, answer: Answer) -> Vec<Event> {
        let Some(place) = self.open.iter().position(|(open, _)| *open == id) else { return Vec::new() };
        if let Some((_, open)) = self.open.remove(place) {
            let _ = open.asker.send(answer);
        }
        self.is_stalled = false;
        // First, so that whoever sees the question go knows already that the work has moved on.
        let mut events = Vec::from_iter(self.update_waiting());
        if place == 0 {
            events.push(Event::Withdrawn { id });
            events.extend(self.shown());
        }
        events
    }

    pub(crate) fn park(&mut self, id: u64) -> Option<Event> {
        self.open.iter_mut().find(|(open, _)| *open == id)?.1.is_parked = true;
        self.update_waiting()
    }

    pub(crate) fn set_stalled(&mut self, is_stalled: bool) -> Option<Event> {
        self.is_stalled = is_stalled;
        self.update_waiting()
    }

    pub(crate) fn any_parked(&self) -> bool {
        self.open.iter().any(|(_, open)| open.is_parked)
    }

    pub(crate) fn shown(&self) -> Option<Event> {
        self.open.front().map(|(id, open)| Event::Ask { id: *id, question: open.question.clone() })
    }

    pub(crate) fn time_waited(&self) -> Duration {
        self.waited_earlier + self.waiting_since.map(|since| since.elapsed()).unwrap_or_default()
    }

    fn update_waiting(&mut self) -> Option<Event> {
        let for_user = self.open.iter().any(|(_, open)| self.is_stalled || !open.is_parked);
        if for_user == self.waiting_since.is_some() {
            return None;
        }
        self.waited_earlier = self.time_waited();
        self.waiting_since = for_user.then(Instant::now);
        Some(Event::Waiting { for_user })
    }
}
