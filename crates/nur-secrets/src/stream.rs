use std::mem;

use crate::masker::Masker;

/// Masks text that arrives in pieces, where a secret may be cut in two. A piece is no whole line, so
/// it is masked as a [reply](Masker::for_reply) is. A [scanner](crate::OutputScanner) finds the rest.
pub struct MaskedStream {
    masker: Masker,
    held: String,
}

impl Masker {
    pub fn stream(&self) -> MaskedStream {
        MaskedStream { masker: self.for_reply(), held: String::new() }
    }
}

impl MaskedStream {
    /// Goes on with a masker that knows more.
    pub fn set_masker(&mut self, masker: Masker) {
        self.masker = masker.for_reply();
    }

    /// Returns what is now safe to show, and holds back an end that may be the start of a secret.
    pub fn push(&mut self, chunk: &str) -> String {
        self.held.push_str(chunk);
        let undecided = self.held.split_off(self.masker.undecided_from(&self.held));
        let mut ready = mem::replace(&mut self.held, undecided);
        self.masker.mask_in_place(&mut ready);
        ready
    }

    /// Returns what was held back.
    pub fn finish(&mut self) -> String {
        self.masker.mask(&mem::take(&mut self.held)).into_owned()
    }
}
