//! Who gets a key: the pager, a dialog, a popup, the app, or the draft.

use std::time::Instant;

use nur_model::Answer;
use nur_protocol::Op;

use super::{App, Effect, Hint, TYPING_PAUSE};
use crate::{pager::Pager, terminal::Key};

impl App {
    pub(crate) fn key(&mut self, key: Key) {
        self.last_key = Instant::now();
        let hint = self.hint.take();
        if key == Key::Ctrl('z') {
            self.effects.push(Effect::Suspend);
        } else if let Some(pager) = &mut self.pager {
            if !pager.key(&key) {
                self.pager = None;
            }
        } else if key == Key::Ctrl('o') {
            self.pager = Some(Pager::new(self.size));
        } else if self.dialog.is_some() {
            self.dialog_key(key);
        } else if !self.composer.popup_key(&key) {
            self.draft_key(key, hint);
        }
    }

    pub(super) fn is_typing(&self) -> bool {
        self.typing_until.is_some_and(|until| Instant::now() < until)
    }

    fn dialog_key(&mut self, key: Key) {
        let typing = self.is_typing() || self.dialog.as_mut().is_some_and(|dialog| dialog.yields_to(&key));
        match key {
            // These keys were meant for the draft. It is kept, unsent, until the dialog is settled.
            Key::Enter if typing => {}
            Key::Char(_) | Key::Paste(_) | Key::Backspace | Key::Newline if typing => {
                self.typing_until = Some(Instant::now() + TYPING_PAUSE);
                self.composer.key(key, self.size.columns);
            }
            key => {
                self.typing_until = None;
                if let Some(answer) = self.dialog.as_mut().and_then(|dialog| dialog.key(&key)) {
                    self.answer(answer, key == Key::Ctrl('c'));
                }
            }
        }
    }

    fn answer(&mut self, answer: Answer, stop: bool) {
        let Some(dialog) = self.dialog.take() else { return };
        if self.conversation.is_busy()
            && (stop || (dialog.call_id().is_some() && answer == Answer::Dismissed))
        {
            self.interrupt();
        }
        if let Some(call_id) = dialog.call_id() {
            self.conversation.restart_clock(call_id);
        }
        self.effects.push(Effect::Send(Op::Answer { id: dialog.id, answer }));
    }

    fn draft_key(&mut self, key: Key, hint: Option<Hint>) {
        let (busy, empty) = (self.conversation.is_busy(), self.composer.draft().is_empty());
        match key {
            Key::Esc => self.interrupt(),
            Key::Ctrl('c') if hint == Some(Hint::Quit) => self.effects.push(Effect::Quit),
            Key::Ctrl('c') if !busy && !empty => self.composer.clear(),
            Key::Ctrl('c') => {
                self.interrupt();
                self.hint = Some(Hint::Quit);
            }
            Key::Ctrl('d') if empty => self.effects.push(Effect::Quit),
            Key::Ctrl('g') => self.effects.push(Effect::EditDraft),
            Key::Ctrl('l') => self.effects.push(Effect::ClearScreen),
            Key::Ctrl('v') => self.effects.push(Effect::PasteImage),
            Key::BackTab => self.cycle_mode(),
            key => {
                if let Some(input) = self.composer.key(key, self.size.columns) {
                    self.conversation.sent(&input.text);
                    self.effects.push(Effect::Send(Op::Submit(input)));
                }
            }
        }
    }

    fn interrupt(&mut self) {
        self.effects.push(Effect::Send(Op::Interrupt));
    }

    fn cycle_mode(&mut self) {
        if let Some(status) = &mut self.status {
            status.mode = status.mode.next();
            self.effects.push(Effect::Send(Op::SetMode(status.mode)));
        }
    }
}
