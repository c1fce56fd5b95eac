use std::{collections::HashSet, sync::Arc};

use nur_protocol::{Event, EventSender, Level};
use parking_lot::Mutex;

use crate::{present::Present, questions::Questions};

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
pub struct Hub(pub(crate) Arc<Mutex<State>>);

#[derive(Default)]
pub(crate) struct State {
    views: Vec<View>,
    filter: Option<Box<dyn Filter>>,
    listeners: Vec<Listener>,
    present: Present,
    pub questions: Questions,
    pub answers_given: u64,
    is_detached: bool,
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

    pub(crate) fn emit(&mut self, events: impl IntoIterator<Item = Event>) {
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
        self.watcher().is_some()
    }

    /// Returns once nobody who can answer is looking.
    pub async fn unwatched(&self) {
        while let Some(watcher) = self.watcher() {
            watcher.closed().await;
        }
    }

    fn watcher(&self) -> Option<EventSender> {
        let answers = |view: &&View| matches!(view.role, Role::Person | Role::Remote { answers: true });
        self.0
            .lock()
            .views
            .iter()
            .filter(answers)
            .map(|view| &view.events)
            .find(|events| !events.is_closed())
            .cloned()
    }

    /// From now on a question waits for somebody to come, where it would have been dismissed.
    pub fn detach(&self) {
        self.0.lock().is_detached = true;
    }

    pub fn is_detached(&self) -> bool {
        self.0.lock().is_detached
    }

    /// Whether a question could be answered, now or later.
    pub fn can_ask(&self) -> bool {
        self.is_detached() || self.is_watched()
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
}
