//! Follows a parsed line through wrappers, nested shells and changes of directory.

use std::path::{Path, PathBuf};

use super::{
    MAX_COMMAND_BYTES, MAX_NESTING, TooComplex,
    parser::Parser,
    syntax::{self, Kind, Position},
};
use crate::{
    Access, paths,
    programs::{self, Class, Inner, Profile, Use},
    word::{HOLE, Word},
};

/// Past this many places that the shell might be in, its directory counts as unknown.
const MAX_DIRECTORIES: usize = 16;
/// Code inside code is parsed again at each level, so the total has a limit of its own.
const MAX_PARSED_BYTES: usize = 4 * MAX_COMMAND_BYTES;

const STREAMS: &[&str] =
    &["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/zero", "/dev/random", "/dev/urandom"];

#[derive(Debug, Default)]
pub(crate) struct Script {
    pub(crate) parts: Vec<Part>,
    pub(crate) files: Vec<FileUse>,
    pub(crate) pipelines: Vec<String>,
    /// Code whose effect cannot be told, though the commands in it are all among the parts.
    pub(crate) unclear: Vec<String>,
    /// Code that may run any command.
    pub(crate) opaque: Vec<String>,
}

/// One program that is started, or variables that are set.
#[derive(Debug)]
pub(crate) struct Part {
    /// Assignments that change which code runs, such as one to `PATH`.
    pub(crate) loaders: Vec<Word>,
    pub(crate) words: Vec<Word>,
    /// The part with its variables, and with the wrappers around it, as a rule might spell it.
    pub(crate) outer_spellings: Vec<String>,
    /// The text of its here-document.
    pub(crate) input: Option<Word>,
    pub(crate) profile: Profile,
}

#[derive(Debug)]
pub(crate) struct FileUse {
    pub(crate) usage: Use,
    pub(crate) word: Word,
    /// Where the shell may be at that point. Empty when that is not known.
    pub(crate) directories: Vec<PathBuf>,
    /// The index of the part that opens it. `None` for a redirection.
    pub(crate) part: Option<usize>,
}

impl FileUse {
    pub(crate) fn is_stream(&self) -> bool {
        let path = paths::normalize(self.word.text.as_ref());
        STREAMS.iter().any(|stream| path == Path::new(stream)) || path.parent() == Some("/dev/fd".as_ref())
    }

    pub(crate) fn is_written(&self) -> bool {
        self.usage.access() == Access::Write && !self.is_stream()
    }
}

impl Part {
    pub(crate) fn text(&self) -> String {
        join(self.loaders.iter().chain(&self.words))
    }

    /// Whether it changes nothing itself.
    pub(crate) fn is_passive(&self) -> bool {
        matches!(self.profile.class, Class::ReadOnly | Class::Wrapper)
    }

    /// For people.
    pub(crate) fn shown(&self) -> String {
        self.text().replace(HOLE, "$…")
    }
}

impl Script {
    pub(crate) fn is_understood(&self) -> bool {
        self.opaque.is_empty() && self.unclear.is_empty()
    }

    pub(crate) fn parse(source: &str, cwd: &Path, home: &Path) -> Result<Self, TooComplex> {
        if source.len() > MAX_COMMAND_BYTES {
            return Err(TooComplex::Long);
        }
        let mut reader = Reader {
            script: Self::default(),
            parser: Parser::new(),
            home: &home.to_string_lossy(),
            anywhere: vec![cwd.to_owned()],
            in_chain: None,
            made: Vec::new(),
            parsed_bytes: 0,
        };
        reader.code(source, Position { is_certain: true, ..Position::default() })?;
        Ok(reader.script)
    }
}

/// What a command inherits from the wrappers around it.
#[derive(Clone, Default)]
struct Surroundings {
    position: Position,
    loaders: Vec<Word>,
    spellings: Vec<String>,
    input: Option<Word>,
}

struct Reader<'a> {
    script: Script,
    parser: Parser,
    home: &'a str,
    /// Every directory that the shell may be in. Empty when that is not known.
    anywhere: Vec<PathBuf>,
    /// Where it must be, for the rest of a chain of `&&`.
    in_chain: Option<(usize, Vec<PathBuf>)>,
    /// The directories that the script is sure to have made so far.
    made: Vec<PathBuf>,
    parsed_bytes: usize,
}

impl Reader<'_> {
    fn code(&mut self, source: &str, outer: Position) -> Result<(), TooComplex> {
        self.spend(source.len())?;
        for step in syntax::steps(&self.parser, source, self.home, outer)? {
            let position = step.position;
            match step.kind {
                Kind::Command { assignments, words, input } => {
                    self.command(
                        &assignments,
                        words,
                        Surroundings { position, input, ..Surroundings::default() },
                    )?;
                }
                Kind::Redirect(usage, word) => self.file(usage, word, None, position),
                Kind::Code(code) => self.code(&code, nested(position))?,
                Kind::Pipeline(text) => self.script.pipelines.push(text),
                Kind::Unclear(text) => self.script.unclear.push(text),
                Kind::Opaque(text) => self.script.opaque.push(text),
            }
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), TooComplex> {
        self.parsed_bytes += bytes;
        if self.parsed_bytes > MAX_PARSED_BYTES { Err(TooComplex::Tangled) } else { Ok(()) }
    }

    fn command(
        &mut self,
        assignments: &[Word],
        words: Vec<Word>,
        mut around: Surroundings,
    ) -> Result<(), TooComplex> {
        if around.position.depth > MAX_NESTING {
            return Err(TooComplex::Deep);
        }
        around.loaders.extend(assignments.iter().filter(|word| programs::is_loader(&word.text)).cloned());
        let spelling = join(assignments.iter().chain(&words));
        self.spend(spelling.len())?;
        if words.first().is_some_and(|program| program.has_hole() || program.is_glob) {
            self.script.unclear.push(spelling.replace(HOLE, "$…"));
        }
        around.spellings.push(spelling);

        let mut profile = programs::profile(&words);
        if !around.loaders.is_empty() && profile.class != Class::Wrapper {
            profile.class = Class::Other;
        }
        let inner = std::mem::take(&mut profile.inner);
        let directory = profile.directory.clone();
        if let Some(directory) = directory {
            let is_cd = words.first().is_some_and(|program| program.text == "cd");
            self.change_directory(&directory, around.position, is_cd);
        }
        self.note_directories_made(&words, around.position);
        let index = self.script.parts.len();
        for (usage, word) in std::mem::take(&mut profile.files) {
            self.file(usage, word, Some(index), around.position);
        }
        let loaders = around.loaders.clone();
        let outer_spellings = around.spellings.clone();
        self.script.parts.push(Part {
            loaders,
            words,
            outer_spellings,
            input: around.input.clone(),
            profile,
        });
        inner.into_iter().try_for_each(|inner| self.inner(inner, &around))
    }

    fn inner(&mut self, inner: Inner, around: &Surroundings) -> Result<(), TooComplex> {
        let position = nested(around.position);
        let code = match inner {
            Inner::Command { assignments, words } => {
                return self.command(&assignments, words, Surroundings { position, ..around.clone() });
            }
            Inner::Code(code) => code,
            Inner::CodeFromInput => around.input.clone().unwrap_or_else(Word::unknown),
        };
        if !around.loaders.is_empty() {
            self.command(&around.loaders, Vec::new(), Surroundings { position, ..Surroundings::default() })?;
        }
        if code.has_hole() {
            self.script.opaque.push(around.spellings.last().cloned().unwrap_or_default().replace(HOLE, "$…"));
        }
        self.code(&code.text.replace(HOLE, "${_}"), position)
    }

    fn directories(&self, position: Position) -> &[PathBuf] {
        match &self.in_chain {
            Some((chain, directories)) if *chain == position.chain => directories,
            _ => &self.anywhere,
        }
    }

    fn file(&mut self, usage: Use, word: Word, part: Option<usize>, position: Position) {
        let directories = self.directories(position).to_vec();
        self.script.files.push(FileUse { usage, word, directories, part });
    }

    fn note_directories_made(&mut self, words: &[Word], position: Position) {
        let ([program, arguments @ ..], [here]) = (words, self.directories(position)) else { return };
        let makes_parents = arguments.first().is_some_and(|flag| flag.text == "-p");
        let names = &arguments[usize::from(makes_parents)..];
        let is_plain = |name: &Word| {
            !name.has_hole()
                && !name.is_glob
                && !name.text.starts_with(['-', '/'])
                && !name.text.contains("..")
        };
        if program.text != "mkdir" || !position.is_certain || !names.iter().all(is_plain) {
            return;
        }
        let can_be_made = |path: &PathBuf| {
            let mut ancestors = path.ancestors().take(if makes_parents { usize::MAX } else { 2 });
            ancestors.find(|ancestor| ancestor.symlink_metadata().is_ok()).is_some_and(Path::is_dir)
        };
        let made: Vec<_> =
            names.iter().map(|name| paths::normalize(&here.join(&name.text))).filter(can_be_made).collect();
        self.made.extend(made.into_iter().take(MAX_DIRECTORIES.saturating_sub(self.made.len())));
    }

    /// The old directory stays a possibility, unless this is a `cd` that is sure to run and succeed.
    fn change_directory(&mut self, target: &Word, position: Position, is_cd: bool) {
        let text = if target.text.is_empty() { self.home } else { &target.text };
        let mut targets: Vec<PathBuf> =
            self.directories(position).iter().map(|from| paths::normalize(&from.join(text))).collect();
        if target.has_hole() || target.is_glob || text == "-" {
            targets.clear();
        }
        if targets.is_empty()
            || (is_cd
                && position.is_certain
                && targets.iter().all(|target| target.is_dir() || self.made.contains(target)))
        {
            self.anywhere.clone_from(&targets);
        } else if !self.anywhere.is_empty() {
            self.anywhere.extend(targets.iter().cloned());
            self.anywhere.sort();
            self.anywhere.dedup();
        }
        if self.anywhere.len() > MAX_DIRECTORIES {
            self.anywhere.clear();
        }
        self.in_chain = (is_cd && !position.is_piped).then_some((position.chain, targets));
    }
}

fn nested(position: Position) -> Position {
    Position { depth: position.depth + 1, is_certain: false, ..position }
}

fn join<'a>(words: impl Iterator<Item = &'a Word>) -> String {
    words.map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}
