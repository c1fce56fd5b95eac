//! Takes a command line apart into the programs that it starts and the files that it opens.

mod here_documents;
mod parser;
mod script;
mod syntax;

pub(crate) use script::{FileUse, Part, Script};

/// A longer command is refused.
pub const MAX_COMMAND_BYTES: usize = 256 * 1024;
/// A command with more levels of subshells, substitutions, blocks and wrappers is refused.
pub const MAX_NESTING: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum TooComplex {
    #[error("the command is longer than {} KiB; put it in a file and run that", MAX_COMMAND_BYTES / 1024)]
    Long,
    #[error("the command is nested more than {MAX_NESTING} levels deep; split it up")]
    Deep,
    #[error("the command is too tangled to parse; check its syntax, or split it up")]
    Tangled,
}
