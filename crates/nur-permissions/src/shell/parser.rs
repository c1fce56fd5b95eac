//! The grammar, with a bound on the work that one command line may cost.
//!
//! Recovery from an error costs many times more than sound text, and only the parser's log tells
//! of it reliably. Logging is slow too, so a long parse is paused now and then to log a sample.

use std::{
    cell::{Cell, RefCell},
    ops::ControlFlow,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use tree_sitter::{LogType, ParseOptions, ParseState, Tree};

use super::{MAX_COMMAND_BYTES, MAX_NESTING, TooComplex};

/// The parser reports progress every hundred operations. Sound input needs under one a byte.
const BYTES_PER_REPORT: usize = 16;
const SPARE_REPORTS: usize = 200;
/// For a line and all the code in it: some 10,000 simple commands, which parse in under 40 ms.
const MAX_REPORTS: usize = 1_000;
const REPORTS_PER_SAMPLE: usize = 16;
/// How many reports a line may spend on errors: some 5 kB of shell that is broken throughout.
const MAX_REPORTS_IN_ERROR: usize = 80;
/// With these, a line that has any error may hold some 2,000 simple commands.
const NODES_PER_REPORT: usize = 128;
/// The text is handed over in pieces, to count how often the lexer goes back over it.
const PIECE_BYTES: usize = 512;
const MAX_PIECES: usize = 16 * MAX_COMMAND_BYTES / PIECE_BYTES;
/// Far above the limit on nesting, since a quoted one is counted too.
const MAX_OPEN_SUBSTITUTIONS: usize = 16 * MAX_NESTING;

/// Parses a line, and the code that is nested in it.
pub(super) struct Parser {
    parser: RefCell<tree_sitter::Parser>,
    reports: Cell<usize>,
    reports_in_error: Cell<usize>,
    pieces: Cell<usize>,
}

impl Parser {
    pub(super) fn new() -> Self {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar suits the library");
        Self {
            parser: parser.into(),
            reports: Cell::new(0),
            reports_in_error: Cell::new(0),
            pieces: Cell::new(0),
        }
    }

    pub(super) fn parse(&self, source: &str) -> Result<Tree, TooComplex> {
        if opens_too_many_substitutions(source) {
            return Err(TooComplex::Deep);
        }
        // Or a parse that was given up would go on.
        self.parser.borrow_mut().reset();
        for _ in 0..(SPARE_REPORTS + source.len() / BYTES_PER_REPORT) / REPORTS_PER_SAMPLE {
            let tree = self.advance(source, REPORTS_PER_SAMPLE).or_else(|| self.sample(source));
            // Samples miss an error in a short piece of code, or the only one in a long piece.
            if let Some(root) = tree.as_ref().map(Tree::root_node).filter(|root| root.has_error()) {
                self.reports_in_error.update(|count| count + 1 + root.descendant_count() / NODES_PER_REPORT);
            }
            if self.reports.get() > MAX_REPORTS
                || self.reports_in_error.get() > MAX_REPORTS_IN_ERROR
                || self.pieces.get() > MAX_PIECES
            {
                break;
            }
            if let Some(tree) = tree {
                return Ok(tree);
            }
        }
        Err(TooComplex::Tangled)
    }

    /// Goes on for one report with the log on. An error in that counts for all since the last.
    fn sample(&self, source: &str) -> Option<Tree> {
        let saw_error = Arc::new(AtomicBool::new(false));
        let seen = saw_error.clone();
        self.parser.borrow_mut().set_logger(Some(Box::new(move |kind, message| {
            let is_error = ["detect_error", "recover", "skip_token"].iter().any(|it| message.starts_with(it));
            seen.fetch_or(kind == LogType::Parse && is_error, Relaxed);
        })));
        let tree = self.advance(source, 1);
        self.parser.borrow_mut().set_logger(None);
        self.reports_in_error
            .update(|count| count + REPORTS_PER_SAMPLE * usize::from(saw_error.load(Relaxed)));
        tree
    }

    /// Starts or resumes the parse. `None` if it is not done within this many reports.
    fn advance(&self, source: &str, mut reports: usize) -> Option<Tree> {
        let mut spend = |_: &ParseState| {
            self.reports.update(|count| count + 1);
            reports = reports.saturating_sub(1);
            if reports == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut read = |offset: usize, _| {
            self.pieces.update(|count| count + 1);
            let rest = source.as_bytes().get(offset..).filter(|_| self.pieces.get() <= MAX_PIECES);
            rest.map_or(&[][..], |rest| &rest[..rest.len().min(PIECE_BYTES)])
        };
        let options = ParseOptions::new().progress_callback(&mut spend);
        self.parser.borrow_mut().parse_with_options(&mut read, None, Some(options))
    }
}

/// The parser finds nothing wrong with substitutions that never close until it reaches the end.
fn opens_too_many_substitutions(source: &str) -> bool {
    let mut open = 0_usize;
    source.as_bytes().windows(2).any(|pair| {
        match pair {
            b"$(" => open += 1,
            [_, b')'] => open = open.saturating_sub(1),
            _ => {}
        }
        open > MAX_OPEN_SUBSTITUTIONS
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_substitutions_that_are_open_at_once_count_as_nesting() {
        assert!(Parser::new().parse(&"echo $(date); ".repeat(2_000)).is_ok());
        assert_eq!(Parser::new().parse(&"echo \"a $( 'b ".repeat(2_000)).err(), Some(TooComplex::Deep));
    }
}
