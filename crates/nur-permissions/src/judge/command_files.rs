//! The files that a command opens.

use std::path::{Path, PathBuf};

use super::{Judge, command::Line, file, file::Target, quote};
use crate::{
    Access, Decision, Mode, paths,
    policy::Entry,
    programs::{Class, Use},
    shell::{FileUse, Part},
    word::{HOLE, loose_commands},
};

/// One file that a word turned out to stand for.
struct Opened<'s> {
    target: Target,
    usage: Use,
    /// As the command spells it.
    word: &'s str,
    /// `None` for a redirection.
    part: Option<&'s Part>,
}

impl Opened<'_> {
    /// Whether a rule on commands allows the use of this very file.
    fn is_named_by(&self, entry: &Entry, line: &Line<'_>) -> bool {
        // `git config` names the file that it writes.
        let word = if self.word.ends_with("config") { "config" } else { self.word };
        line.is_named_by(entry)
            || self
                .part
                .zip(entry.command.as_ref())
                .is_some_and(|(part, pattern)| pattern.allows(part) && pattern.mentions(word))
    }
}

impl Judge<'_> {
    pub(super) fn command_file(&mut self, file: &FileUse, line: &mut Line<'_>) {
        if file.word.text.is_empty() || file.is_stream() {
            return;
        }
        let part = file.part.map(|index| &line.script.parts[index]);
        let Some(found) = locate(file) else { return self.unknown_file(file, part, line) };
        for path in found {
            let acts_on_link =
                matches!(file.usage, Use::Replace | Use::Remove) && !file.word.text.ends_with('/');
            let target = if acts_on_link { self.link_target(&path) } else { self.target(&path) };
            let opened = Opened { target, usage: file.usage, word: &file.word.text, part };
            self.guard_path(file.usage.access(), &opened.target);
            match file.usage.access() {
                Access::Read => self.command_read(&opened, line),
                Access::Write => self.command_write(&opened, line),
            }
        }
        if file.usage == Use::Mention && !self.has_walls(line) {
            self.suspect_paths_in(file);
        }
    }

    /// Whether a sandbox will enforce the rules on paths for this line.
    fn has_walls(&self, line: &Line<'_>) -> bool {
        self.is_sandboxed() && !line.leaves
    }

    fn unknown_file(&mut self, file: &FileUse, part: Option<&Part>, line: &Line<'_>) {
        if file.usage == Use::Mention {
            return;
        }
        let shown = file.word.text.replace(HOLE, "$…");
        // Whatever the rest turns out to be, a rule on all of its directory covers it.
        let start = file.word.text.split(HOLE).next().and_then(|start| start.rsplit_once('/'));
        if let Some((directory, _)) = start.filter(|(directory, _)| !directory.is_empty()) {
            for base in &file.directories {
                self.guard_path(file.usage.access(), &self.target(&base.join(directory).join("…")));
            }
        }
        if !self.has_walls(line)
            && let Some((rule, _)) = self.policy.path_guards(file.usage.access()).next()
        {
            self.suspect(&shown, rule);
        }
        let is_judged_as_a_whole =
            part.is_some_and(|part| part.profile.class != Class::ReadOnly || self.is_allowed(part, line));
        if !is_judged_as_a_whole && !line.is_allowed_whole {
            self.by_mode(
                self.runs_any_command(line),
                format!("the file {} is known only at run time", quote(&shown)),
                None,
            );
        }
    }

    /// With no sandbox to stop it, code such as `open("secret.txt")` is searched for paths.
    fn suspect_paths_in(&mut self, file: &FileUse) {
        let words = std::cell::LazyCell::new(|| loose_commands(&file.word.text).concat());
        let paths = || {
            file.directories.iter().flat_map(|directory| words.iter().map(|word| directory.join(&word.text)))
        };
        let mut guards = self.policy.path_guards(Access::Read).chain(self.policy.path_guards(Access::Write));
        if let Some((rule, _)) =
            guards.find(|(_, pattern)| paths().any(|path| pattern.guards(&paths::resolve(&path))))
        {
            self.suspect(&file.word.text, rule);
        }
    }

    fn command_read(&mut self, opened: &Opened<'_>, line: &Line<'_>) {
        let Opened { target, usage, part, .. } = opened;
        let shows_content = *usage == Use::Read || (*usage == Use::Mention && target.real.is_file());
        if (shows_content && self.guard_secret(target, |entry| opened.is_named_by(entry, line)))
            || *usage == Use::Mention
        {
            return;
        }
        if shows_content && !self.has_walls(line) {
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

    fn command_write(&mut self, opened: &Opened<'_>, line: &mut Line<'_>) {
        let Opened { target, usage, part, .. } = opened;
        let place = &self.policy.place;
        if *usage == Use::Remove && !self.has_walls(line) {
            self.suspect_below(Access::Write, target);
        }
        let is_scratch = self.has_walls(line) && is_private_temporary(&target.real);
        let is_named = self.entries(Decision::Allow).any(|entry| opened.is_named_by(entry, line));
        let writes = format!("it writes {}", quote(&target.shown));
        if self.mode() == Mode::Plan && part.is_none() && !is_scratch {
            return self.refuse_in_plan(writes);
        }
        if self.mode() == Mode::Plan || is_named || self.sets_up_own_repository(opened, line) {
            return;
        }
        if *usage == Use::Remove && (holds_history(&target.real) || place.root.starts_with(&target.real)) {
            let reason = format!("it removes {}, which undo may not restore", quote(&target.shown));
            self.always_ask(reason, Some(line.exact_rule("bash")));
        } else if target.is(|path| place.is_protected(path)) {
            if !self.allow_protected(target) {
                self.meet_wall(file::protected(target), line);
            }
        } else if !place.is_writable(&target.real) && !is_scratch {
            if !self.allow_path(Access::Write, target) {
                self.note_outside(target);
                self.meet_wall(format!("{writes} outside the project"), line);
            }
        } else if part.is_none() && !self.allow_path(Access::Write, target) {
            // A redirection is an edit, where a program's own writes are judged with the program.
            let runs = self.runs_any_command(line) || (line.leaves && self.mode().is_auto());
            if is_scratch {
                self.by_mode(runs, writes, Some(line.exact_rule("bash")));
            } else {
                self.write_by_mode(target, runs);
            }
        }
    }

    /// Whether it is a plain setting, such as a name, in a repository that the agent made or is making.
    fn sets_up_own_repository(&self, Opened { target, part, .. }: &Opened<'_>, line: &Line<'_>) -> bool {
        let is_being_made =
            || !target.real.exists() && line.script.parts.iter().any(|part| part.profile.makes_repository);
        // After a `cd` that may fail, the line is judged in the old directory too, where the sandbox guards.
        let may_be_elsewhere = || {
            self.has_walls(line)
                && line.script.parts.iter().any(|part| part.profile.directory.is_some())
                && line.script.parts.iter().any(|part| part.profile.makes_repository)
        };
        part.is_some_and(|part| part.profile.sets_plain_git_setting)
            && (is_being_made() || may_be_elsewhere() || self.policy.place.is_in_new_repository(&target.real))
    }

    /// Where a write that the sandbox would stop is all there is to ask about, an approval that kept
    /// the command inside would be void, so the question is whether to let it out. The wall stays
    /// for a person who approves every command, and for anything that deletes.
    fn meet_wall(&mut self, reason: String, line: &mut Line<'_>) {
        if self.has_walls(line) && self.runs_any_command(line) && !line.removes() {
            line.crosses_wall = true;
            self.always_ask(
                format!("{reason}, so it would run outside the sandbox"),
                Some(line.exact_rule("unsandboxed")),
            );
        } else {
            let may_leave = self.has_walls(line) && !line.removes();
            self.always_ask(reason, Some(line.exact_rule(if may_leave { "unsandboxed" } else { "bash" })));
        }
    }
}

/// The paths that a word may stand for. `None` when they cannot be told.
fn locate(file: &FileUse) -> Option<Vec<PathBuf>> {
    let word = &file.word;
    let root = [PathBuf::from("/")];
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

/// A repository, or a part of its `.git` other than a stale lock.
fn holds_history(path: &Path) -> bool {
    let is_in_git = path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
        && path.extension().is_none_or(|extension| extension != "lock");
    is_in_git || (!path.is_symlink() && path.join(".git").is_dir())
}

/// A sandboxed command has a `/tmp` of its own, apart from the directories already in the real one.
fn is_private_temporary(path: &Path) -> bool {
    let temporary = paths::resolve(Path::new("/tmp"));
    let first = path.strip_prefix(&temporary).ok().map(|rest| rest.iter().next());
    first.is_some_and(|name| name.is_none_or(|name| !temporary.join(name).is_dir()))
}
