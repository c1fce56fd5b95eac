//! The session's side of the conversation with its view: events, and questions.

use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use nur_model::markdown::{block, code};
use nur_model::{Answer, Question};
use nur_protocol::{Event, Level};
use parking_lot::Mutex;
use tokio::sync::{mpsc::UnboundedSender, oneshot};

use crate::{hooks, session::Session};

pub(crate) struct View {
    events: Mutex<Option<UnboundedSender<Event>>>,
    /// Held while a question is open, so that the next waits its turn.
    floor: tokio::sync::Mutex<()>,
    open: Mutex<Option<(u64, oneshot::Sender<Answer>)>>,
    asked: AtomicU64,
}

impl View {
    pub(crate) fn new(events: UnboundedSender<Event>) -> Self {
        Self {
            events: Mutex::new(Some(events)),
            floor: Default::default(),
            open: Mutex::default(),
            asked: AtomicU64::default(),
        }
    }

    /// Tells the view that the session is over, whatever background work still refers to it.
    pub(crate) fn close(&self) {
        self.events.lock().take();
    }

    pub(crate) fn answer(&self, id: u64, answer: Answer) {
        if let Some((_, asker)) = self.open.lock().take_if(|(open, _)| *open == id) {
            let _ = asker.send(answer);
        }
    }
}

/// Takes a question off the screen if its asker stops waiting.
struct Withdrawal<'a>(&'a Session);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        let unanswered = self.0.view.open.lock().take();
        if let Some((id, _)) = unanswered {
            self.0.emit(Event::Withdrawn { id });
        }
    }
}

impl Session {
    pub(crate) fn emit(&self, event: Event) {
        self.host_files.observe(&event);
        if let Some(events) = &*self.view.events.lock() {
            let _ = events.send(event);
        }
    }

    pub(crate) fn inform(&self, text: impl ToString) {
        self.emit(Event::Notice { level: Level::Info, text: text.to_string() });
    }

    pub(crate) fn warn(&self, text: impl ToString) {
        self.emit(Event::Notice { level: Level::Warning, text: text.to_string() });
    }

    /// For a fault that is met again with every prompt.
    pub(crate) fn warn_once(&self, text: impl ToString) {
        if self.warned.lock().insert(text.to_string()) {
            self.warn(text);
        }
    }

    /// The output of a slash command.
    pub(crate) fn report(&self, markdown: impl ToString) {
        self.emit(Event::Report { markdown: markdown.to_string() });
    }

    /// `Dismissed` when nobody is there, or the work is interrupted.
    pub(crate) async fn ask(&self, question: Question) -> Answer {
        if !self.attended {
            return Answer::Dismissed;
        }
        let answer = async {
            let _floor = self.view.floor.lock().await;
            let (asker, answer) = oneshot::channel();
            let id = self.view.asked.fetch_add(1, Ordering::Relaxed);
            *self.view.open.lock() = Some((id, asker));
            let _withdrawal = Withdrawal(self);
            hooks::notify(self, &question);
            self.emit(Event::Ask { id, question });
            answer.await.ok()
        };
        self.cancel().run_until_cancelled(answer).await.flatten().unwrap_or(Answer::Dismissed)
    }
}

/// A Markdown table.
pub(crate) fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|").replace('\n', " ")).join(" | "))
    };
    [head.map(String::from), head.map(|_| "---".into())].into_iter().chain(rows).map(line).collect()
}

/// As in 128,000.
pub(crate) fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}
