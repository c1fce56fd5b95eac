use std::{collections::HashSet, sync::Arc, time::Duration};

use nur_model::{Answer, Choice, Question};
use nur_protocol::{Event, EventSender, Level};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::{
    present::Present,
    questions::{Questions, WaitClock},
};

/// What a view is to its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Somebody who answers questions, in this process.
    Person,
    /// A program in this process that wants every event, and answers nothing.
    Script,
    /// A view in another process. It is dropped if it falls behind.
    Remote { answers: bool },
}

/// Stands between the session and all who hear from it, as masking does. It may hold an event back,
/// and passes on what is ready.
pub trait Filter: Send {
    fn pass(&mut self, event: Event, deliver: &mut dyn FnMut(Event));
}

type Listener = Box<dyn FnMut(&Event) + Send>;

/// Cheap to clone. A [`Filter`] or a listener runs under its lock, and so must not call it.
#[derive(Clone, Default)]
pub struct Hub(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    views: Vec<View>,
    filter: Option<Box<dyn Filter>>,
    listeners: Vec<Listener>,
    present: Present,
    questions: Questions,
    waiting: WaitClock,
    answers_given: u64,
    warned: HashSet<String>,
}

struct View {
    events: EventSender,
    role: Role,
}

impl State {
    fn filtered(&mut self, events: impl IntoIterator<Item = Event>) -> Vec<Event> {
        let Some(filter) = &mut self.filter else { return events.into_iter().collect() };
        let mut passed = Vec::new();
        for event in events {
            filter.pass(event, &mut |event| passed.push(event));
        }
        passed
    }

    fn emit(&mut self, events: impl IntoIterator<Item = Event>) {
        for event in self.filtered(events) {
            self.present.observe(&event);
            for listener in &mut self.listeners {
                listener(&event);
            }
            self.views.retain(|view| {
                let lags = matches!(view.role, Role::Remote { .. }) && view.events.is_behind();
                !lags && !view.events.is_closed()
            });
            let Some((last, others)) = self.views.split_last() else { continue };
            for view in others {
                let _ = view.events.send(event.clone());
            }
            let _ = last.events.send(event);
        }
    }
}

impl Hub {
    pub fn set_filter(&self, filter: impl Filter + 'static) {
        self.0.lock().filter = Some(Box::new(filter));
    }

    /// Calls `listener` with each event, before any view has it.
    pub fn listen(&self, listener: impl FnMut(&Event) + Send + 'static) {
        self.0.lock().listeners.push(Box::new(listener));
    }

    /// Adds a view that hears all from now on, and nothing of what came before.
    pub fn add_view(&self, events: EventSender, role: Role) {
        self.0.lock().views.push(View { events, role });
    }

    /// Adds a view, and first tells it how the session stands: `past`, which is for it alone, the
    /// work that is under way, and the open question.
    pub fn join(&self, events: EventSender, role: Role, past: Vec<Event>) {
        let mut state = self.0.lock();
        let past = state.filtered(past);
        let question = state.questions.shown();
        let question = state.filtered(question);
        for event in state.present.events(past).into_iter().chain(question).chain([Event::Ready]) {
            let _ = events.send(event);
        }
        state.views.push(View { events, role });
    }

    /// Tells every view that the session is over, whatever still holds a clone.
    pub fn close(&self) {
        // Dropped outside the lock, since a filter or a listener may own a clone.
        let State { filter, listeners, views, .. } = std::mem::take(&mut *self.0.lock());
        drop((filter, listeners));
        drop(views);
    }

    pub fn emit(&self, event: Event) {
        self.0.lock().emit([event]);
    }

    /// Returns once every view in this process has caught up.
    pub async fn room(&self) {
        let is_slow = |view: &&View| !matches!(view.role, Role::Remote { .. }) && view.events.is_behind();
        let slow: Vec<_> =
            self.0.lock().views.iter().filter(is_slow).map(|view| view.events.clone()).collect();
        for events in slow {
            events.room().await;
        }
    }

    /// Whether a submission has started and is not yet done.
    pub fn is_busy(&self) -> bool {
        self.0.lock().present.is_busy()
    }

    /// Whether somebody who can answer a question is looking at the session now.
    pub fn is_watched(&self) -> bool {
        let answers = |view: &View| matches!(view.role, Role::Person | Role::Remote { answers: true });
        self.0.lock().views.iter().any(|view| answers(view) && !view.events.is_closed())
    }

    pub fn inform(&self, text: impl ToString) {
        self.emit(Event::Notice { level: Level::Info, text: text.to_string() });
    }

    pub fn warn(&self, text: impl ToString) {
        self.emit(Event::Notice { level: Level::Warning, text: text.to_string() });
    }

    /// For a fault that is met again with every prompt.
    pub fn warn_once(&self, text: impl ToString) {
        let is_new = self.0.lock().warned.insert(text.to_string());
        if is_new {
            self.warn(text);
        }
    }

    /// The output of a slash command.
    pub fn report(&self, markdown: impl ToString) {
        self.emit(Event::Report { markdown: markdown.to_string() });
    }

    /// What is going on while nothing streams.
    pub fn activity(&self, text: impl ToString) {
        self.emit(Event::Activity { text: text.to_string() });
    }

    /// `Dismissed` when nobody is there. Dropping the future withdraws the question.
    pub async fn ask(&self, question: Question) -> Answer {
        if !self.is_watched() {
            return Answer::Dismissed;
        }
        self.pose(question).answer().await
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

    /// Opens a question, whether or not anybody is there yet.
    pub fn pose(&self, question: Question) -> Pending {
        let (asker, answer) = oneshot::channel();
        let mut state = self.0.lock();
        let (id, shown) = state.questions.add(question, asker);
        state.waiting.start();
        state.emit(shown);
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

    /// How long work has waited for answers so far. The difference of two readings is time that a
    /// call should not be charged with.
    pub fn time_waited(&self) -> Duration {
        self.0.lock().waiting.total()
    }
}

/// An open question. Dropping it withdraws the question.
pub struct Pending {
    hub: Hub,
    id: u64,
    answer: oneshot::Receiver<Answer>,
}

impl Pending {
    pub async fn answer(&mut self) -> Answer {
        (&mut self.answer).await.unwrap_or(Answer::Dismissed)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.hub.answer(self.id, Answer::Dismissed);
        self.hub.0.lock().waiting.stop();
    }
}
