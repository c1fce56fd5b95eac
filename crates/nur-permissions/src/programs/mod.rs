//! What is known of particular programs: whether they write, which files they open, and which
//! other commands they start.

mod arguments;
mod build;
mod git;
pub(crate) mod python;
mod readers;
mod scripted;
mod wrappers;
mod writers;

use arguments::Arguments;
pub(crate) use git::without_global_options;

use crate::{Access, word::Word};

/// Where a program is the system's own, and not a namesake.
const SYSTEM_DIRECTORIES: &[&str] =
    &["/bin", "/usr/bin", "/usr/local/bin", "/sbin", "/usr/sbin", "/opt/homebrew/bin"];
#[rustfmt::skip]
const LOADERS: &[&str] = &[
    "PATH", "HOME", "IFS", "ENV", "SHELL", "SHELLOPTS", "BASHOPTS", "CDPATH", "GLOBIGNORE", "PS4", "PROMPT_COMMAND",
    "EDITOR", "VISUAL", "BROWSER", "CC", "CXX", "RUSTC", "RUSTFLAGS", "GOFLAGS", "MAKEFLAGS", "MAKEFILES",
    "PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "NODE_PATH", "PERL5LIB", "PERL5OPT", "RUBYLIB", "RUBYOPT",
    "CLASSPATH", "GCONV_PATH", "ZDOTDIR", "LESSOPEN", "DOCKER_HOST", "GH_HOST",
];
const LOADER_PREFIXES: &[&str] =
    &["LD_", "DYLD_", "BASH_", "GIT_", "SSH_", "XDG_", "npm_config_", "NPM_CONFIG_"];
const LOADER_SUFFIXES: &[&str] =
    &["PAGER", "_OPTIONS", "_WRAPPER", "_RUNNER", "_CONFIG", "_CONFIG_PATH", "_CONFIG_DIR", "_EDITOR"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Class {
    /// Does nothing but start its inner commands.
    Wrapper,
    ReadOnly,
    /// Builds, tests or lints the project.
    Build,
    #[default]
    Other,
}

/// What a command does with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    /// An argument of a program that is not known, which may not be a file at all.
    Mention,
    /// Shows names and sizes, and no content.
    List,
    Read,
    Write,
    /// Puts another file in its place, without following a link there.
    Replace,
    /// Deletes it or moves it away, without following a link there.
    Remove,
}

impl Use {
    pub(crate) fn access(self) -> Access {
        match self {
            Self::Mention | Self::List | Self::Read => Access::Read,
            Self::Write | Self::Replace | Self::Remove => Access::Write,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Profile {
    pub(crate) class: Class,
    /// Its arguments are known to be data, so they need no search for a denied command.
    pub(crate) is_known: bool,
    pub(crate) files: Vec<(Use, Word)>,
    pub(crate) inner: Vec<Inner>,
    /// The directory that it changes to. An empty word is the home directory.
    pub(crate) directory: Option<Word>,
    pub(crate) hazard: Option<Hazard>,
    pub(crate) makes_repository: bool,
    /// Such as `git config user.name`, which runs no program later.
    pub(crate) sets_plain_git_setting: bool,
}

#[derive(Debug)]
pub(crate) enum Inner {
    Command { assignments: Vec<Word>, words: Vec<Word> },
    Code(Word),
    CodeFromInput,
}

/// Why a command always asks.
#[derive(Debug)]
pub(crate) struct Hazard {
    pub(crate) what: &'static str,
    /// The argument that makes it so, which an allow rule has to spell out.
    pub(crate) trigger: String,
}

impl Profile {
    fn known(class: Class) -> Self {
        Self { class, is_known: true, ..Self::default() }
    }

    fn opening<'a>(mut self, usage: Use, files: impl IntoIterator<Item = &'a Word>) -> Self {
        self.files.extend(files.into_iter().map(|word| (usage, word.clone())));
        self
    }

    /// For a program that might open any of its arguments.
    fn unknown(class: Class, arguments: &[Word]) -> Self {
        let value = |word: &Word| word.text.split_once('=').map(|(_, value)| word.with_text(value));
        let uploaded = |word: Word| word.with_text(word.text.trim_start_matches('@'));
        let candidates =
            arguments.iter().flat_map(|word| [Some(word.clone()), value(word)]).flatten().map(uploaded);
        Self { class, files: candidates.map(|word| (Use::Mention, word)).collect(), ..Self::default() }
    }
}

pub(crate) fn profile(words: &[Word]) -> Profile {
    let Some((program, arguments)) = words.split_first() else { return Profile::known(Class::ReadOnly) };
    let texts: Vec<_> = words.iter().take(3).map(|word| word.text.as_str()).collect();
    if let Some((tool, length)) = python::tool(&texts) {
        let class = if build::is_build(tool, &words[length..]) { Class::Build } else { Class::Other };
        return Profile::unknown(class, &words[length..]);
    }
    let name = base_name(&program.text);
    let families = [wrappers::profile, git::profile, scripted::profile, readers::profile, writers::profile];
    let mut profile = families.iter().find_map(|family| family(name, arguments)).unwrap_or_else(|| {
        let class = if build::is_build(name, arguments) { Class::Build } else { Class::Other };
        Profile::unknown(class, arguments)
    });
    if trusted_name(&program.text).contains('/') && !build::is_project_launcher(&program.text) {
        profile.class = Class::Other;
    }
    profile
}

pub(crate) fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// `ls` for `/bin/ls`, but `./ls` for `./ls`.
pub(crate) fn trusted_name(program: &str) -> &str {
    match program.rsplit_once('/') {
        Some((directory, name)) if SYSTEM_DIRECTORIES.contains(&directory) => name,
        _ => program,
    }
}

/// Whether `NAME=value` can change which code a command runs.
pub fn is_loader(assignment: &str) -> bool {
    let name = assignment.split(['=', '+', '[']).next().unwrap_or(assignment);
    let is_harmless = name.starts_with("GIT_AUTHOR_")
        || name.starts_with("GIT_COMMITTER_")
        || assignment.ends_with("PAGER=cat");
    !is_harmless
        && (name.contains(crate::word::HOLE)
            || LOADERS.contains(&name)
            || LOADER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || LOADER_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)))
}

/// Whether a table of words, which is a string with spaces between them, holds `word`.
fn listed(table: &str, word: &str) -> bool {
    table.split_ascii_whitespace().any(|entry| entry == word)
}
