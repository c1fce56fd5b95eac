//! The command line.

use std::ffi::OsString;

use clap::{
    Parser,
    error::{ContextKind, ContextValue},
};

use crate::{exit::QUOTE_IT, flags::Flags, subcommands::Subcommand};

const EXIT_CODES: &str = "Exit codes: 0 done, 1 provider or system failure, 2 bad usage or settings, \
    3 stopped by a limit, 4 checks still failing, 5 waiting for you, 130 interrupted";

/// A terminal coding agent that you can leave alone
#[derive(Debug, Parser)]
#[command(name = "nur", version, after_help = EXIT_CODES)]
pub(crate) struct Arguments {
    /// The task to start with
    pub prompt: Vec<String>,
    /// Do the task without the UI and print the answer; piped input is added to it
    #[arg(short, long, value_name = "PROMPT", num_args = 0..=1, default_missing_value = "")]
    pub print: Option<String>,
    /// Pick a provider, a key and a model, and then exit
    #[arg(long, global = true)]
    pub login: bool,
    #[command(flatten)]
    pub flags: Flags,
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
}

impl Arguments {
    /// A prompt after `-p` may start with a dash, as a Markdown list does. No flag has a space in its name.
    pub(crate) fn from_process() -> Self {
        let mut words: Vec<OsString> = Vec::new();
        for word in std::env::args_os() {
            let name = word.to_str().and_then(|word| word.split('=').next());
            let is_prose =
                name.is_some_and(|name| name.starts_with('-') && name.contains(char::is_whitespace));
            match words.last_mut() {
                Some(flag) if is_prose && (flag == "-p" || flag == "--print") => {
                    flag.extend(["=".into(), word])
                }
                _ => words.push(word),
            }
        }
        Self::try_parse_from(&words).unwrap_or_else(|mut error| {
            // Words that begin with a subcommand's name may have been meant as a prompt.
            let is_stray_word =
                match error.get(ContextKind::InvalidArg).or(error.get(ContextKind::InvalidSubcommand)) {
                    Some(ContextValue::String(word)) => !word.starts_with(['-', '<', '[']),
                    _ => false,
                };
            if is_stray_word {
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![QUOTE_IT.into()]));
            }
            error.exit()
        })
    }
}
