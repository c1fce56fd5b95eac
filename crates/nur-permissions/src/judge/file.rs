//! Reads and writes, by a file tool or by a command.

use std::path::{Path, PathBuf};

use super::{Judge, offer, quote};
use crate::{Access, Decision, Mode, paths, policy::Entry};

/// A path as it was spelled and as the kernel would find it. A guard holds for either.
pub(super) struct Target {
    spelled: PathBuf,
    pub(super) real: PathBuf,
    pub(super) shown: String,
}

impl Target {
    pub(super) fn is(&self, test: impl Fn(&Path) -> bool) -> bool {
        test(&self.real) || (self.spelled != self.real && test(&self.spelled))
    }
}

impl Judge<'_> {
    pub(super) fn target(&self, absolute: &Path) -> Target {
        let real = paths::resolve(absolute);
        Target { spelled: paths::normalize(absolute), shown: self.policy.place.show(&real), real }
    }

    /// For a command that acts on a link itself, and not on what it leads to.
    pub(super) fn link_target(&self, absolute: &Path) -> Target {
        let (Some(parent), Some(name)) = (absolute.parent(), absolute.file_name()) else {
            return self.target(absolute);
        };
        let real = paths::resolve(parent).join(name);
        Target { spelled: paths::normalize(absolute), shown: self.policy.place.show(&real), real }
    }

    pub(super) fn file_tool(&mut self, access: Access, path: &Path) {
        let target = self.target(&self.policy.place.absolute(path));
        self.guard_path(access, &target);
        if target.is(|path| self.policy.place.is_own_store(path)) {
            let reason = format!(
                "{} is in one of nur's own stores, which are closed to file tools",
                quote(&target.shown)
            );
            return self.find(Decision::Deny, reason, None);
        }
        match access {
            Access::Read => self.read(&target),
            Access::Write => {
                // An edit shows what is in the file, in its diff or its error.
                if target.real.exists() {
                    self.guard_path(Access::Read, &target);
                    self.guard_secret(&target, |_| false);
                } else {
                    // Claude Code's `Read(…)` also keeps a file from being made there.
                    self.guard(&target.shown, |entry| {
                        entry.rule.path_glob.is_some()
                            && entry
                                .path
                                .as_ref()
                                .is_some_and(|pattern| target.is(|path| pattern.guards(path)))
                    });
                }
                self.write(&target);
            }
        }
    }

    pub(super) fn note_outside(&mut self, target: &Target) {
        self.outside.get_or_insert_with(|| target.real.clone());
    }

    fn read(&mut self, target: &Target) {
        if !self.guard_secret(target, |_| false) && !self.allow_path(Access::Read, target) {
            self.read_by_mode(target, self.mode().is_auto());
        }
    }

    pub(super) fn read_by_mode(&mut self, target: &Target, runs_outside: bool) {
        let is_inside = self.policy.place.is_readable(&target.real);
        if !is_inside && !runs_outside {
            self.note_outside(target);
        }
        let fact = format!(
            "it reads {}{}",
            quote(&target.shown),
            if is_inside { "" } else { " outside the project" }
        );
        self.by_mode(
            is_inside || runs_outside,
            fact,
            Some(offer::path(&self.policy.place, Access::Read, &target.real)),
        );
    }

    fn write(&mut self, target: &Target) {
        let place = &self.policy.place;
        if self.mode() == Mode::Plan {
            self.refuse_in_plan(format!("it writes {}", quote(&target.shown)));
        } else if target.is(|path| place.is_protected(path)) {
            if !self.allow_protected(target) {
                self.always_ask(protected(target), Some(offer::exact_path(Access::Write, &target.shown)));
            }
        } else if !self.allow_path(Access::Write, target) {
            self.write_by_mode(target, self.mode().is_auto() || self.mode() == Mode::AcceptEdits);
        }
    }

    pub(super) fn write_by_mode(&mut self, target: &Target, runs_inside: bool) {
        let place = &self.policy.place;
        let is_inside = place.is_project && place.is_writable(&target.real);
        if !place.is_writable(&target.real) {
            self.note_outside(target);
        }
        let fact = format!(
            "it writes {}{}",
            quote(&target.shown),
            if is_inside { "" } else { " outside the project" }
        );
        self.by_mode(is_inside && runs_inside, fact, Some(offer::path(place, Access::Write, &target.real)));
    }

    pub(super) fn guard_path(&mut self, access: Access, target: &Target) {
        let tool = self.call.tool;
        self.guard(&target.shown, |entry| {
            governs(entry, tool, access)
                && entry.path.as_ref().is_some_and(|pattern| target.is(|path| pattern.guards(path)))
        });
    }

    pub(super) fn allow_path(&mut self, access: Access, target: &Target) -> bool {
        let tool = self.call.tool;
        self.allow(&target.shown, |entry| match &entry.path {
            Some(pattern) => governs(entry, tool, access) && pattern.covers(&target.real),
            None => entry.command.is_none() && entry.rule.pattern().is_none() && entry.rule.is_for(tool),
        })
    }

    /// Returns whether the file is secret. `names_it` picks command rules that spell it out.
    pub(super) fn guard_secret(&mut self, target: &Target, names_it: impl Fn(&Entry) -> bool) -> bool {
        let place = &self.policy.place;
        if !target.is(|path| place.is_secret(path)) {
            return false;
        }
        self.secret_files.push(target.real.clone());
        if !self.allow(&target.shown, |entry| {
            names_it(entry) || names(entry, target, |path| place.is_secret(path))
        }) {
            let reason = format!("{} is a secret file", quote(&target.shown));
            self.always_ask(reason, Some(offer::exact_path(Access::Read, &target.shown)));
        }
        true
    }

    pub(super) fn allow_protected(&mut self, target: &Target) -> bool {
        let place = &self.policy.place;
        self.allow(&target.shown, |entry| {
            entry.rule.access() == Some(Access::Write)
                && names(entry, target, |path| place.is_protected(path))
        })
    }

    /// Asks about a directory if a deny rule covers something below it.
    pub(super) fn suspect_below(&mut self, access: Access, target: &Target) {
        let mut denied =
            self.policy.path_guards(access).filter(|(rule, _)| rule.decision() == Decision::Deny);
        if let Some((rule, _)) = denied.find(|(_, pattern)| pattern.reaches_into(&target.real))
            && target.real.is_dir()
        {
            self.suspect(&target.shown, rule);
        }
    }
}

pub(super) fn protected(target: &Target) -> String {
    format!("it writes {}, which holds settings or hooks", quote(&target.shown))
}

fn governs(entry: &Entry, tool: &str, access: Access) -> bool {
    entry.rule.access().map_or_else(|| entry.rule.is_for(tool), |own| own == access)
}

/// Whether a rule covers a special file on purpose, and not just by a wide wildcard.
fn names(entry: &Entry, target: &Target, is_special: impl Fn(&Path) -> bool) -> bool {
    entry.path.as_ref().is_some_and(|pattern| {
        pattern.covers(&target.real) && (pattern.stem() == target.real || is_special(&pattern.stem()))
    })
}
