//! Asking the person about what undo cannot save.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Arc, Weak},
};

use nur_gate::Approver;
use nur_model::{Answer, CancellationToken, Choice, Meaning, Question, ToolError, markdown::code};
use nur_protocol::Mode;
use nur_undo::Error;

use crate::{recording::Undo, wording};

/// A sandbox is given no more paths than this to keep read-only. Their directories stand for them.
const MAX_READ_ONLY: usize = 200;
/// The second of two choices, so that Enter alone loses nothing.
const YES: Answer = Answer::Chosen(1);

fn question(title: &str, problem: &str, no: Choice, yes: Choice) -> Question {
    Question::choose(title, problem, vec![no, yes.meaning(Meaning::Yes)])
}

impl Undo {
    /// Says whose turn the questions are part of from now on. With `None`, nobody is asked.
    pub fn ask_through(&self, approver: Option<Approver>) {
        *self.0.approver.lock() = approver;
    }

    /// `None` while the question is parked, which it is not again for as long as `parked` lives.
    async fn ask(
        &self,
        question: Question,
        parked: &mut Weak<()>,
        on_late_answer: impl FnOnce(&Self, bool) -> String + Send + 'static,
    ) -> Option<bool> {
        if parked.strong_count() > 0 {
            return None;
        }
        let Some(approver) = self.0.approver.lock().clone() else { return Some(false) };
        let open = Arc::new(());
        *parked = Arc::downgrade(&open);
        let undo = self.clone();
        let on_answer = move |answer| {
            drop(open);
            on_late_answer(&undo, answer == YES)
        };
        Some(approver.ask_or_defer(question, on_answer).await? == YES)
    }

    /// Decides on a change that could not be undone.
    pub(crate) async fn allow_loss(&self, unsaved: &Error) -> Result<(), ToolError> {
        let settings = &self.0.settings;
        let problem = wording::unsaved(unsaved, &settings.places().cwd);
        let refused = || {
            ToolError::Denied(format!(
                "{problem}, so the change was refused. Go on without it, or tell the user."
            ))
        };
        let asking = &mut *self.0.asking.lock().await;
        let recorder = &self.worker().recorder;
        if !settings.current().settings().sandbox.enabled || settings.mode() == Mode::Yolo {
            self.0.hub.warn(format!("{problem}."));
        } else if !recorder.allows_loss() {
            if asking.has_refused {
                return Err(refused());
            }
            let question = question(
                "Change a file that undo cannot bring back?",
                &format!("{}.", code(&problem)),
                Choice::new("Refuse", "the change fails, and the model is told why"),
                Choice::new("Go ahead", "for the rest of this prompt, with no way back"),
            );
            let Some(is_allowed) = self.ask(question, &mut asking.parked_loss, Self::answer_loss).await
            else {
                return Err(ToolError::Waiting(format!(
                    "{problem}, so the change was not made. It is waiting for the user, who is away. Go on with \
                     what does not depend on it. You will be told their answer."
                )));
            };
            if !is_allowed {
                asking.has_refused = true;
                if !self.0.hub.can_ask() {
                    self.0.hub.warn(format!("{problem}, so the change was refused."));
                }
                return Err(refused());
            }
        }
        recorder.allow_loss();
        Ok(())
    }

    fn answer_loss(&self, is_allowed: bool) -> String {
        if !is_allowed {
            return "The user has now refused the change that undo cannot save. Go on without it.".into();
        }
        self.worker().recorder.allow_loss();
        "The user has now allowed changes that undo cannot save. Make the change again if it is still needed."
            .into()
    }

    /// What the baseline does not hold, unless the person lets commands change it.
    pub(crate) async fn read_only(&self, cancel: &CancellationToken) -> Vec<PathBuf> {
        let unsaved = cancel.run_until_cancelled(self.worker().run(|recorder| recorder.unsaved())).await;
        let mut unsaved = BTreeSet::from_iter(unsaved.and_then(Result::ok).unwrap_or_default());
        let Some(first) = unsaved.first() else { return Vec::new() };
        let first = code(wording::relative(first, &self.0.settings.places().cwd));
        let others =
            if unsaved.len() > 1 { format!(" and {} more", unsaved.len() - 1) } else { String::new() };
        let problem = format!("Undo cannot save {first}{others}.");
        if cancel.run_until_cancelled(self.may_change_unsaved(&problem)).await == Some(true) {
            return Vec::new();
        }
        while unsaved.len() > MAX_READ_ONLY {
            let depth = unsaved.iter().map(|path| path.iter().count()).max().unwrap_or_default();
            unsaved = unsaved.iter().map(|path| path.iter().take(depth - 1).collect()).collect();
        }
        unsaved.into_iter().collect()
    }

    async fn may_change_unsaved(&self, problem: &str) -> bool {
        let asking = &mut *self.0.asking.lock().await;
        if let Some(answer) = self.0.may_change_unsaved.get() {
            return *answer;
        }
        // Most commands never write to such a file, so this is no reason to call the person back.
        if !self.0.hub.is_watched() {
            self.0.hub.warn_once(format!("{problem} Commands cannot change what it cannot save."));
            return false;
        }
        let question = question(
            "Protect what undo cannot save?",
            problem,
            Choice::new("Keep them read-only", ""),
            Choice::new("Let commands change them", "in this session, with no way back"),
        );
        let answer = self.ask(question, &mut asking.parked_read_only, Self::answer_read_only).await;
        answer.is_some_and(|answer| *self.0.may_change_unsaved.get_or_init(|| answer))
    }

    fn answer_read_only(&self, may_change: bool) -> String {
        self.0.may_change_unsaved.get_or_init(|| may_change);
        let choice = if may_change { "now lets commands change" } else { "keeps commands from changing" };
        format!("The user {choice} the files that undo cannot save.")
    }
}
