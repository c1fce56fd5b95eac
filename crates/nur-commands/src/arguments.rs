//! Reading a command's arguments, and failing.

use nur_agent::Halt;

/// Why a command did not do its work.
#[derive(Debug)]
pub(crate) enum Error {
    /// It was given the wrong arguments. The table has the right ones.
    Usage,
    Halt(Halt),
}

impl<T: Into<Halt>> From<T> for Error {
    fn from(error: T) -> Self {
        Self::Halt(error.into())
    }
}

/// The first word of a command's arguments in lower case, and the rest.
pub(crate) fn subcommand(arguments: &str) -> (String, &str) {
    let (word, rest) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
    (word.to_lowercase(), rest.trim())
}
