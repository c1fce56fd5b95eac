//! The grammar, with a bound on the work that one command line may cost.

use std::{
    cell::{Cell, RefCell},
    ops::ControlFlow,
};

use tree_sitter::{ParseOptions, ParseState, Tree};

use super::{MAX_COMMAND_BYTES, TooComplex};

/// The parser reports progress every hundred operations. Sound input needs under one a byte.
const BYTES_PER_REPORT: usize = 16;
const SPARE_REPORTS: usize = 200;
/// Recovery from an error costs many times more, so a line gets only this many reports after one.
/// That is enough for some 10 kB of dense shell, here-documents and quoted text not counted.
const REPORTS_AFTER_ERRORS: usize = 150;
/// The text is handed over in pieces, to count how often the lexer goes back over it.
const PIECE_BYTES: usize = 512;
const MAX_PIECES: usize = 16 * MAX_COMMAND_BYTES / PIECE_BYTES;

/// Parses a line, and the code that is nested in it.
pub(super) struct Parser {
    parser: RefCell<tree_sitter::Parser>,
    reports_after_errors: Cell<usize>,
    pieces: Cell<usize>,
}

impl Parser {
    pub(super) fn new() -> Self {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar suits the library");
        Self { parser: parser.into(), reports_after_errors: Cell::new(0), pieces: Cell::new(0) }
    }

    pub(super) fn parse(&self, source: &str) -> Result<Tree, TooComplex> {
        let mut reports = 0;
        let mut spend = |state: &ParseState| {
            reports += 1;
            self.reports_after_errors.update(|count| count + usize::from(state.has_error()));
            let is_over = self.is_spent() || reports > SPARE_REPORTS + source.len() / BYTES_PER_REPORT;
            if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut read = |offset: usize, _| {
            self.pieces.update(|count| count + 1);
            let rest = source.as_bytes().get(offset..).filter(|_| !self.is_spent()).unwrap_or_default();
            &rest[..rest.len().min(PIECE_BYTES)]
        };
        let mut parser = self.parser.borrow_mut();
        // Or a parse that was stopped would go on.
        parser.reset();
        let options = ParseOptions::new().progress_callback(&mut spend);
        let tree = parser.parse_with_options(&mut read, None, Some(options)).ok_or(TooComplex::Tangled)?;
        // A short piece of code ends before its first report.
        self.reports_after_errors.update(|count| count + usize::from(tree.root_node().has_error()));
        if self.is_spent() { Err(TooComplex::Tangled) } else { Ok(tree) }
    }

    fn is_spent(&self) -> bool {
        self.reports_after_errors.get() > REPORTS_AFTER_ERRORS || self.pieces.get() > MAX_PIECES
    }
}
