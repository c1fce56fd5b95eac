//! The files that a command opens, and whether it has to leave the sandbox.

use std::path::{Path, PathBuf};

use super::{Judge, command::Line, file, file::Target, pattern::plain_words, quote};
use crate::{
    Access, Confinement, Mode, paths,
    policy::Entry,
    programs::{self, Class},
    shell::{FileUse, HOLE, Part, Script, Word, loose_commands},
};

impl Judge<'_> {
    /// Whether the line is a command that `outside` names, with at most some filters around it.
    pub(super) fn needs_credentials(&self, script: &Script) -> bool {
        let is_listed = |part: &Part| {
            let words: Vec<Word> = plain_words(part).into_iter().map(Word::literal).collect();
            let is_plain =
                part.loaders.is_empty() && words.first().is_some_and(|word| !word.text.contains('/'));
            let has_git_options = programs::without_global_options(&words).is_some();
            is_plain && !has_git_options && self.policy.outside.iter().any(|pattern| pattern.catches(&words))
        };
        let mut active = script
            .parts
            .iter()
            .filter(|part| !matches!(part.profile.class, Class::ReadOnly | Class::Wrapper))
            .peekable();
        script.opaque.is_empty()
            && script.unclear.is_empty()
            && active.peek().is_some()
            && active.all(is_listed)
    }

    pub(super) fn command_file(&mut self, file: &FileUse, line: &mut Line<'_>) {
        let text = file.word.text.as_str();
        if text.is_empty()
            || file.is_stream()
        {
            return;
        }
        let part = file.part.map(|index| &line.script.parts[index]);
        let Some(found) = self.locate(file) else { return self.unknown_file(file, part, line) };
        for path in found {
            let target = self.target(&path);
            let names_it = |entry: &Entry| {
                let mentions =
                    |part| entry.command.as_ref().is_some_and(|own| own.allows(part) && own.mentions(text));
                line.is_named_by(entry) || part.is_some_and(mentions)
            };
            match file.access {
                Some(Access::Write) => {
                    let is_named = self.entries(crate::Decision::Allow).any(names_it);
                    self.command_write(&target, part, is_named, line);
                }
                Some(Access::Read) => {
                    self.guard_path(Access::Read, &target);
                    if !self.guard_secret(&target, names_it) {
                        self.command_read(&target, part, line);
                    }
                }
                None => {
                    self.guard_path(Access::Read, &target);
                    if target.real.is_file() {
                        self.guard_secret(&target, names_it);
                    }
                }
            }
        }
        if file.access.is_none() && !self.has_walls(line) {
            self.suspect_paths_in(file);
        }
    }

    /// The paths that a word may stand for. `None` when they cannot be told.
    fn locate(&self, file: &FileUse) -> Option<Vec<PathBuf>> {
        let (word, root) = (&file.word, [PathBuf::from("/")]);
        let directories = if word.text.starts_with('/') { &root[..] } else { &file.directories };
        if word.has_hole() || directories.is_empty() {
            return None;
        }
        let mut found = Vec::new();
        for directory in directories {
            let matches = if word.is_glob { paths::expand(directory, &word.text)? } else { Vec::new() };
            found.extend(matches.is_empty().then(|| directory.join(&word.text)).into_iter().chain(matches));
        }
        Some(found)
    }

    /// Whether a sandbox will enforce the rules on paths for this line.
    fn has_walls(&self, line: &Line<'_>) -> bool {
        self.is_sandboxed() && !line.leaves
    }

    fn unknown_file(&mut self, file: &FileUse, part: Option<&Part>, line: &Line<'_>) {
        let Some(access) = file.access else { return };
        let shown = file.word.text.replace(HOLE, "$…");
        if !self.has_walls(line)
            && let Some((rule, _)) = self.policy.path_guards(access).next()
        {
            self.suspect(&shown, rule);
        }
        let is_judged_as_a_whole =
            part.is_some_and(|part| part.profile.class != Class::ReadOnly || self.is_allowed(part, line));
        if !is_judged_as_a_whole && !line.is_allowed_whole {
            let runs = self.runs_any_command(line);
            self.by_mode(runs, format!("the file {} is known only at run time", quote(&shown)), None);
        }
    }

    /// With no sandbox to stop it, code such as `open("secret.txt")` is searched for paths.
    fn suspect_paths_in(&mut self, file: &FileUse) {
        let mut guards =
            self.policy.path_guards(Access::Read).chain(self.policy.path_guards(Access::Write)).peekable();
        if guards.peek().is_none() {
            return;
        }
        let words = loose_commands(&file.word.text).concat();
        let paths: Vec<PathBuf> = (file.directories.iter())
            .flat_map(|directory| words.iter().map(|word| paths::resolve(&directory.join(&word.text))))
            .collect();
        if let Some((rule, _)) = guards.find(|(_, pattern)| paths.iter().any(|path| pattern.covers(path))) {
            self.suspect(&file.word.text, rule);
        }
    }

    fn command_read(&mut self, target: &Target, part: Option<&Part>, line: &Line<'_>) {
        let lists_only = part
            .is_some_and(|part| matches!(part.words[0].text.as_str(), "cd" | "ls" | "git" | "find" | "du"));
        if !self.has_walls(line) && !lists_only {
            self.suspect_below(Access::Read, target);
        }
        let is_covered = line.is_allowed_whole
            || self.policy.place.is_readable(&target.real)
            || part.is_some_and(|part| self.is_allowed(part, line));
        if !is_covered && !self.allow_path(Access::Read, target) {
            let runs = self.mode() != Mode::Plan
                && !line.leaves
                && (self.mode().is_auto() || self.runs_any_command(line));
            self.read_by_mode(target, runs);
        }
    }

    fn command_write(&mut self, target: &Target, part: Option<&Part>, is_named: bool, line: &mut Line<'_>) {
        self.guard_path(Access::Write, target);
        let removes = part.is_some_and(|part| part.profile.removes);
        if removes && !self.has_walls(line) {
            self.suspect_below(Access::Write, target);
        }
        let place = &self.policy.place;
        let is_scratch = self.has_walls(line) && is_private_temporary(&target.real);
        if self.mode() == Mode::Plan {
            if part.is_none() && !is_scratch {
                self.refuse_in_plan(format!("it writes {}", quote(&target.shown)));
            }
        } else if removes
            && (target.real.ends_with(".git")
                || target.real.ends_with(".git/objects")
                || place.root.starts_with(&target.real))
            && part.is_some_and(|part| is_removed(part, target))
        {
            if !is_named {
                self.always_ask(
                    format!("it removes {}, which undo cannot restore", quote(&target.shown)),
                    Some(line.exact_rule("bash")),
                );
            }
        } else if target.is(|path| place.is_protected(path)) {
            let configures = |entry: &Entry| {
                part.zip(entry.command.as_ref())
                    .is_some_and(|(part, own)| own.allows(part) && own.mentions("config"))
            };
            if !is_named && !self.allow_protected(target, configures) {
                self.cross_wall(file::protected(target), line);
            }
        } else if !place.is_writable(&target.real) && !is_scratch {
            if !is_named && !self.allow_path(Access::Write, target) {
                self.cross_wall(format!("it writes {} outside the project", quote(&target.shown)), line);
            }
        } else if part.is_none() && !line.is_allowed_whole && !self.allow_path(Access::Write, target) {
            let runs = self.runs_any_command(line) || (line.leaves && self.mode().is_auto());
            if is_scratch {
                self.by_mode(
                    runs,
                    format!("it writes {}", quote(&target.shown)),
                    Some(line.exact_rule("bash")),
                );
            } else {
                self.write_by_mode(target, runs);
            }
        }
    }

    /// The sandbox would stop this write, so an approval that kept the command inside would be void.
    fn cross_wall(&mut self, reason: String, line: &mut Line<'_>) {
        let leaves = self.confinement() != Confinement::Off;
        line.crosses_wall |= self.is_sandboxed();
        let reason = if self.is_sandboxed() {
            format!("{reason}, so it would run outside the sandbox")
        } else {
            reason
        };
        self.always_ask(reason, Some(line.exact_rule(if leaves { "unsandboxed" } else { "bash" })));
    }
}

/// `mv a .` writes to the project's root without removing it.
fn is_removed(part: &Part, target: &Target) -> bool {
    let is_move = part.words[0].text.ends_with("mv");
    !is_move || target.real.components().any(|name| name.as_os_str() == ".git")
}

/// A sandboxed command has a `/tmp` of its own, apart from the directories already in the real one.
fn is_private_temporary(path: &Path) -> bool {
    let temporary = paths::resolve(Path::new("/tmp"));
    let first = path.strip_prefix(&temporary).ok().map(|rest| rest.iter().next());
    first.is_some_and(|name| name.is_none_or(|name| !temporary.join(name).is_dir()))
}
