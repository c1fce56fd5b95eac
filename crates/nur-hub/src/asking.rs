//! Asking the person, and going on while they are away.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use nur_model::{Answer, Choice, Question};
use tokio::sync::oneshot;

use crate::{hub::Hub, questions::Open};

/// What came of a question that the work need not wait for.
pub enum Asked {
    Answered(Answer),
    /// The person is away. The question stays open for as long as this is kept.
    Parked(Pending),
}

impl Hub {
    /// Waits for the answer, however long. It is `Dismissed` if nobody [can be asked](Self::can_ask).
    /// Dropping the future withdraws the question.
    pub async fn ask(&self, question: Question) -> Answer {
        if !self.can_ask() {
            return Answer::Dismissed;
        }
        self.pose(question, false).await
    }

    /// Asks for one of a list, and returns the value that goes with it.
    pub async fn choose<T>(
        &self,
        title: impl Into<String>,
        body: impl Into<String>,
        offers: impl IntoIterator<Item = (T, Choice)>,
    ) -> Option<T> {
        let (values, choices): (Vec<_>, Vec<_>) = offers.into_iter().unzip();
        match self.ask(Question::choose(title, body, choices)).await {
            Answer::Chosen(index) => values.into_iter().nth(index),
            _ => None,
        }
    }

    /// As [`ask`](Self::ask), but the question is parked if nobody is looking, or once `patience` has
    /// run out. With none, it is waited for while anybody looks.
    pub async fn ask_or_park(&self, question: Question, patience: Option<Duration>) -> Asked {
        if !self.can_ask() {
            return Asked::Answered(Answer::Dismissed);
        }
        // Whoever let the last question wait is not there for this one.
        let is_away = patience.is_some() && self.0.lock().questions.any_parked();
        if is_away || !self.is_watched() {
            return Asked::Parked(self.pose(question, true));
        }
        let mut pending = self.pose(question, false);
        tokio::select! {
            biased;
            answer = &mut pending => return Asked::Answered(answer),
            () = tokio::time::sleep(patience.unwrap_or(Duration::MAX)) => {}
            () = self.unwatched() => {}
        }
        let mut state = self.0.lock();
        let change = state.questions.park(pending.id);
        state.emit(change);
        Asked::Parked(pending)
    }

    /// Opens a question, whether or not anybody is there yet.
    pub fn pose(&self, question: Question, is_parked: bool) -> Pending {
        let (asker, answer) = oneshot::channel();
        let mut state = self.0.lock();
        let (id, changes) = state.questions.add(Open { question, asker, is_parked });
        state.emit(changes);
        Pending { hub: self.clone(), id, answer }
    }

    /// An answer to a question that is no longer open is ignored.
    pub fn answer(&self, id: u64, answer: Answer) {
        let mut state = self.0.lock();
        state.answers_given += u64::from(answer != Answer::Dismissed);
        let changes = state.questions.close(id, answer);
        state.emit(changes);
    }

    pub fn answers_given(&self) -> u64 {
        self.0.lock().answers_given
    }

    pub fn has_open_questions(&self) -> bool {
        self.0.lock().questions.shown().is_some()
    }

    /// Says that the work can go no further until a parked question is answered. An answer ends that.
    pub fn set_stalled(&self, is_stalled: bool) {
        let mut state = self.0.lock();
        let change = state.questions.set_stalled(is_stalled);
        state.emit(change);
    }

    /// How long work has waited for answers so far. The difference of two readings is time that a
    /// call should not be charged with.
    pub fn time_waited(&self) -> Duration {
        self.0.lock().questions.time_waited()
    }
}

/// An open question, and the future of its answer. Dropping it withdraws the question.
pub struct Pending {
    hub: Hub,
    id: u64,
    answer: oneshot::Receiver<Answer>,
}

impl Future for Pending {
    type Output = Answer;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Answer> {
        Pin::new(&mut self.answer).poll(context).map(|answer| answer.unwrap_or(Answer::Dismissed))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.hub.answer(self.id, Answer::Dismissed);
    }
}
