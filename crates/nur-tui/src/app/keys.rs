//! Who gets a key: an overlay, a dialog, a popup, the app, or the draft.

use std::time::{Duration, Instant};

use nur_model::Answer;
use nur_protocol::{Input, Op, Typed};

use super::{App, Effect, Hint, ModeRequest, Overlay};
use crate::{
    dialog::{Dialog, Handled},
    pager::Pager,
    review::Step,
    terminal::Key,
};

/// Until then, a status from before the last Shift+Tab may still be on its way.
const STATUS_DELAY: Duration = Duration::from_secs(1);

impl App {
    pub(crate) fn key(&mut self, key: Key) {
        if let Key::Focus(has_focus) = key {
            self.has_focus = Some(has_focus);
            return;
        }
        self.last_key = Instant::now();
        let hint = self.hint.take();
        if key == Key::Ctrl('z') {
            self.effects.push(Effect::Suspend);
        } else if self.overlay.is_some() {
            self.overlay_key(&key);
        } else if key == Key::Ctrl('o') {
            self.overlay = Some(Overlay::Pager(Pager::new(self.size)));
        } else if self.dialog.is_some() {
            self.dialog_key(key);
        } else if !self.composer.popup_key(&key) {
            self.draft_key(key, hint);
        }
    }

    /// Does what has fallen due since the last key.
    pub(crate) fn tick(&mut self) {
        if let Some(answer) = self.dialog.as_mut().and_then(Dialog::tick) {
            self.answer(answer, false);
        }
    }

    fn overlay_key(&mut self, key: &Key) {
        match &mut self.overlay {
            Some(Overlay::Pager(pager)) => {
                let stays_open = pager.key(key);
                if !stays_open {
                    self.overlay = None;
                }
            }
            Some(Overlay::Review(review)) => match review.key(key) {
                Step::Stay => {}
                Step::Send(op) => self.send(op),
                Step::Close => {
                    self.conversation.print(vec![review.summary().hanging(0)]);
                    self.overlay = None;
                }
            },
            None => {}
        }
    }

    fn dialog_key(&mut self, key: Key) {
        let Some(dialog) = &mut self.dialog else { return };
        let stops = key == Key::Ctrl('c');
        let handled = if key == Key::Esc && dialog.is_behind_typing() && self.composer.needs_esc() {
            Handled::ForDraft(vec![key])
        } else {
            dialog.key(key, !self.composer.draft().is_empty())
        };
        match handled {
            Handled::Answered(answer) => self.answer(answer, stops),
            Handled::ForDraft(keys) => {
                for key in keys {
                    self.composer.key(key, self.size.columns);
                }
            }
            Handled::Nothing => {}
        }
    }

    fn answer(&mut self, answer: Answer, stops: bool) {
        let Some(dialog) = self.dialog.take() else { return };
        if self.conversation.is_busy() && (stops || (dialog.is_approval() && answer == Answer::Dismissed)) {
            self.send(Op::Interrupt);
        }
        if dialog.has_only_caught(self.composer.draft()) {
            self.composer.set_draft("");
        }
        if !dialog.is_approval() && !self.conversation.is_calling() {
            self.picker_requested = Some(Instant::now());
        }
        self.send(Op::Answer { id: dialog.id, answer });
    }

    fn draft_key(&mut self, key: Key, hint: Option<Hint>) {
        let is_busy = self.conversation.is_busy();
        let is_empty = self.composer.draft().is_empty();
        match key {
            Key::Esc if !self.composer.needs_esc() => self.escape(hint),
            Key::Ctrl('c') if hint == Some(Hint::Quit) => self.effects.push(Effect::Quit),
            Key::Ctrl('c') if !is_busy && !is_empty => self.composer.clear(),
            Key::Ctrl('c') => {
                self.send(Op::Interrupt);
                self.hint = Some(Hint::Quit);
            }
            Key::Ctrl('d') if is_empty => self.effects.push(Effect::Quit),
            Key::Ctrl('b') if is_empty && self.conversation.is_calling() => self.send(Op::Background),
            Key::Ctrl('g') => self.effects.push(Effect::EditDraft),
            Key::Ctrl('l') => self.effects.push(Effect::ClearScreen),
            Key::Ctrl('v') => self.effects.push(Effect::PasteImage),
            Key::BackTab => self.cycle_mode(),
            Key::Tab if is_busy && !self.composer.is_on_paste() => {
                if let Some(input) = self.composer.submit() {
                    self.send(Op::Queue(input));
                }
            }
            key => {
                if let Some(input) = self.composer.key(key, self.size.columns) {
                    self.submit(input);
                } else if is_empty
                    && !is_busy
                    && self.composer.draft().starts_with(|first| !"/!#".contains(first))
                {
                    self.send(Op::Typing);
                }
            }
        }
    }

    /// An Esc that stops a turn is not the first of two. Nor is one over a draft in Vim's normal
    /// mode, where people press it from habit.
    fn escape(&mut self, hint: Option<Hint>) {
        self.composer.key(Key::Esc, self.size.columns);
        if hint == Some(Hint::Rewind) {
            return self.submit(Input::text("/rewind"));
        }
        // A command that runs beside the work does not make the session busy, but can be stopped.
        self.send(Op::Interrupt);
        let is_habit = self.composer.vim_mode().is_some() && !self.composer.draft().is_empty();
        if !self.conversation.is_busy() && !is_habit {
            self.hint = Some(Hint::Rewind);
        }
    }

    fn submit(&mut self, input: Input) {
        let is_command = matches!(Typed::read(&input.text), Typed::Command { .. });
        self.picker_requested = is_command.then(Instant::now);
        self.conversation.sent(&input.text);
        self.send(Op::Submit(input));
    }

    fn cycle_mode(&mut self) {
        if let Some(status) = &mut self.status {
            let recent = self.mode_request.take().filter(|request| request.at.elapsed() < STATUS_DELAY);
            status.mode = recent.map_or(status.mode, |request| request.mode).next();
            self.mode_request = Some(ModeRequest { mode: status.mode, at: Instant::now() });
            self.effects.push(Effect::Send(Op::SetMode(status.mode)));
        }
    }

    fn send(&mut self, op: Op) {
        self.effects.push(Effect::Send(op));
    }
}
