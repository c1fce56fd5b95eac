//! The rules to offer for "always": wide enough to spare the next question, and no wider.

use std::path::Path;

use crate::{Access, Place, command_pattern::usual_spelling, glob, shell::Part, word::HOLE};

/// A rule for one of these is for its subcommand.
const HAVE_SUBCOMMANDS: &str = "git gh cargo rustup go npm pnpm yarn bun deno pip pip3 uv poetry docker podman kubectl helm \
    terraform aws gcloud az apt apt-get brew systemctl make just dotnet mvn gradle bundle gem mix npx uvx nur";
/// After one of these, the next word says what is really done.
const HAVE_ACTIONS: &str = "run exec x dlx pip tool compose pr issue repo release stash remote -m";
/// With other arguments, these could do anything at all.
const OPEN_ENDED: &str = "sudo doas su ssh sh bash zsh dash source . python python3 node ruby perl php awk find \
    rm mv dd chmod chown kill pkill killall curl wget";

pub(super) fn command(part: &Part) -> String {
    let words = usual_spelling(part);
    let is_in = |table: &str, index: usize| {
        words.get(index).is_some_and(|word| table.split_whitespace().any(|entry| entry == word))
    };
    let is_name = |index: usize| {
        words.get(index).is_some_and(|word| !word.starts_with('-') && !word.contains([HOLE, ' ']))
    };
    let kept = if !part.loaders.is_empty() || words.is_empty() {
        return exact_command(part);
    } else if (is_in(HAVE_SUBCOMMANDS, 0) || words[0].starts_with("python"))
        && is_in(HAVE_ACTIONS, 1)
        && is_name(2)
    {
        3
    } else if is_name(1)
        && (is_in(HAVE_SUBCOMMANDS, 0) || is_in("python python3 node ruby perl php sh bash", 0))
    {
        2
    } else if is_in(HAVE_SUBCOMMANDS, 0) || is_in(OPEN_ENDED, 0) {
        return exact_command(part);
    } else {
        1
    };
    format!("{} *", glob::escape(&words[..kept].join(" ")))
}

pub(super) fn exact_command(part: &Part) -> String {
    glob::escape(&part.text()).replace(HOLE, "*")
}

/// The file's directory, unless that is the whole project or home directory, or wider.
pub(super) fn path(place: &Place, access: Access, path: &Path) -> String {
    let is_narrow =
        |directory: &&Path| !place.root.starts_with(directory) && !place.home.starts_with(directory);
    match path.parent().filter(|_| !path.is_dir()).filter(is_narrow) {
        Some(directory) => format!("{}/*", exact_path(access, &place.show(directory))),
        None => exact_path(access, &place.show(path)),
    }
}

pub(super) fn exact_path(access: Access, shown: &str) -> String {
    format!("{}:{}", if access == Access::Read { "read_file" } else { "write_file" }, glob::escape(shown))
}
