//! The programs that a command line starts.

use std::path::Path;

use super::{Judge, offer, quote, reason::Fact};
use crate::{
    Access, Confinement, Decision, Mode,
    command_pattern::{CommandPattern, is_git_step, usual_words},
    glob,
    policy::Entry,
    programs::{Class, Use},
    shell::{FileUse, Part, Script},
    word::{Word, loose_commands},
};

/// How many words are taken for one command, in a search of a program's arguments.
const MAX_SEARCHED_WORDS: usize = 32;

/// A command line, and what is settled for all of it.
pub(super) struct Line<'s> {
    text: &'s str,
    pub(super) script: &'s Script,
    /// It is to run unconfined though the user wants a sandbox, so only `unsandboxed:` rules allow it.
    pub(super) leaves: bool,
    /// It writes where the sandbox would not let it.
    pub(super) crosses_wall: bool,
    /// An allow rule spells out the whole line.
    pub(super) is_allowed_whole: bool,
}

impl Line<'_> {
    /// The rule's pattern, if it is of a kind that can allow this line.
    fn pattern<'e>(&self, entry: &'e Entry) -> Option<&'e CommandPattern> {
        entry.command.as_ref().filter(|_| !self.leaves || entry.rule.is_named("unsandboxed"))
    }

    pub(super) fn is_named_by(&self, entry: &Entry) -> bool {
        self.pattern(entry).is_some_and(|pattern| pattern.is_exactly(self.text))
    }

    pub(super) fn exact_rule(&self, tool: &str) -> String {
        format!("{}:{}", if self.leaves { "unsandboxed" } else { tool }, glob::escape(self.text.trim()))
    }

    pub(super) fn removes(&self) -> bool {
        self.script.files.iter().any(|file| file.usage == Use::Remove)
    }

    fn rule(&self, pattern: &str) -> Option<String> {
        Some(format!("{}:{pattern}", if self.leaves { "unsandboxed" } else { "bash" }))
    }
}

impl Judge<'_> {
    pub(super) fn command(&mut self, text: &str, cwd: &Path, unsandboxed: bool) {
        let place = &self.policy.place;
        let script = match Script::parse(text, &place.absolute(cwd), &place.home) {
            Ok(script) => script,
            Err(limit) => return self.find(Decision::Deny, limit.to_string(), None),
        };
        let is_read_only = script.parts.iter().all(Part::is_passive) && script.is_understood();
        let may_write = !is_read_only || script.files.iter().any(FileUse::is_written);
        self.may_write |= may_write;
        let is_granted = |entry: &Entry| {
            entry.rule.is_named("unsandboxed")
                && entry.command.as_ref().is_some_and(|own| own.is_exactly(text))
        };
        let is_granted = self.mode() != Mode::Plan && self.entries(Decision::Allow).any(is_granted);
        let listed = script.parts.iter().find(|part| self.needs_credentials(part));
        let leaves = match self.confinement() {
            Confinement::Full | Confinement::Weak => {
                unsandboxed || is_granted || (listed.is_some() && self.may_leave_whole(&script))
            }
            Confinement::Unavailable => may_write || self.mode() != Mode::Plan,
            Confinement::Off => false,
        };
        let mut line = Line { text, script: &script, leaves, crosses_wall: false, is_allowed_whole: false };
        line.is_allowed_whole = self.entries(Decision::Allow).any(|entry| line.is_named_by(entry));

        script.files.iter().for_each(|file| self.command_file(file, &mut line));
        self.guard_line(&line);
        if self.mode() == Mode::Plan && (leaves || (!self.is_sandboxed() && !is_read_only)) {
            self.refuse_in_plan(format!("{} would run with no sandbox to keep it from writing", quote(text)));
        }
        for code in script.unclear.iter().chain(&script.opaque) {
            self.by_mode(
                self.runs_any_command(&line),
                Fact::about(&quote(code), "cannot be fully understood"),
                None,
            );
        }
        // Filters around a command that leaves the sandbox need no rule, but a line of them alone does.
        let is_asked_to_leave = leaves && is_read_only;
        script.parts.iter().for_each(|part| self.part(part, &line, is_asked_to_leave));
        if script.parts.is_empty() && !line.is_allowed_whole {
            self.by_mode(!leaves, format!("{} starts no program", quote(text)), None);
        }
        self.guard_weak_sandbox(&line);
        self.unconfined = leaves || line.crosses_wall;
        let could_leave = self.is_sandboxed() && !self.unconfined && self.mode() != Mode::Plan;
        self.kept_inside = listed.filter(|_| could_leave).map(Part::shown);
    }

    /// Whether `outside` names it.
    fn needs_credentials(&self, part: &Part) -> bool {
        !part.is_passive()
            && usual_words(part)
                .is_some_and(|words| self.policy.outside.iter().any(|pattern| pattern.catches(&words)))
    }

    /// Whether there is nothing around such commands but filters and git's everyday steps.
    fn may_leave_whole(&self, script: &Script) -> bool {
        let may_leave = |part: &Part| part.is_passive() || is_git_step(part) || self.needs_credentials(part);
        script.is_understood() && script.parts.iter().all(may_leave)
    }

    /// Applies the deny and ask rules on commands.
    fn guard_line(&mut self, line: &Line<'_>) {
        let script = line.script;
        for entry in self.guards() {
            let applies = line.leaves
                || line.crosses_wall
                || !self.is_sandboxed()
                || !entry.rule.is_named("unsandboxed");
            let Some(pattern) = entry.command.as_ref().filter(|_| applies) else { continue };
            let is_caught = |part: &&Part| {
                pattern.catches(&part.words)
                    || part.outer_spellings.iter().any(|text| pattern.catches_assignment(text))
            };
            let mut lines = script.pipelines.iter().map(String::as_str).chain([line.text]);
            if let Some(part) = script.parts.iter().find(is_caught) {
                self.by_rule(&part.shown(), &entry.rule);
            } else if let Some(text) = lines.find(|text| pattern.catches_line(text)) {
                self.by_rule(text, &entry.rule);
            } else if let Some(code) = script.opaque.iter().find(|code| is_spelled_in(pattern, code)) {
                self.by_rule(code, &entry.rule);
            } else if let Some(code) = script.opaque.first() {
                self.suspect(code, &entry.rule);
            } else if let Some(part) = hiding_place(pattern, script).filter(|_| !line.is_allowed_whole) {
                self.suspect(&part.shown(), &entry.rule);
            }
        }
    }

    fn part(&mut self, part: &Part, line: &Line<'_>, is_asked_to_leave: bool) {
        let class = part.profile.class;
        let shown = part.shown();
        let covers = |entry: &Entry| {
            line.is_named_by(entry) || line.pattern(entry).is_some_and(|pattern| pattern.allows(part))
        };
        if let Some(hazard) = &part.profile.hazard {
            let names_it = |entry: &Entry| {
                entry.command.as_ref().is_some_and(|own| {
                    (own.allows(part) || own.is_exactly(line.text)) && own.mentions(&hazard.trigger)
                })
            };
            if !self.allow(&shown, names_it) {
                self.always_ask(
                    format!("{} {}", quote(&shown), hazard.what),
                    line.rule(&offer::exact_command(part)),
                );
            }
        }
        if (class == Class::Wrapper && self.mode() != Mode::Never) || self.allow(&shown, covers) {
            return;
        }
        let offer = (part.profile.hazard.is_none() && !line.crosses_wall)
            .then(|| line.rule(&offer::command(part)))
            .flatten();
        let shown = quote(&shown);
        if class == Class::ReadOnly && !is_asked_to_leave {
            if !part.words.is_empty() || self.mode() == Mode::Never {
                self.by_mode(true, Fact::about(&shown, "only reads"), offer);
            }
        } else if line.leaves && self.is_sandboxed() {
            self.always_ask(format!("{shown} would run outside the sandbox"), offer);
        } else if line.leaves {
            self.always_ask(
                format!("there is no sandbox here to confine {shown} (`--sandbox off` accepts that)"),
                offer,
            );
        } else if !self.policy.place.is_project && self.mode() != Mode::Plan {
            self.always_ask(format!("{shown} may write, and this directory is not a project"), offer);
        } else if class == Class::Build {
            self.by_mode(
                self.mode() == Mode::AutoEdit || self.runs_any_command(line),
                Fact::about(&shown, "builds or tests"),
                offer,
            );
        } else {
            self.by_mode(self.runs_any_command(line), Fact::about(&shown, "may change something"), offer);
        }
    }

    pub(super) fn is_allowed(&self, part: &Part, line: &Line<'_>) -> bool {
        self.entries(Decision::Allow)
            .any(|entry| line.pattern(entry).is_some_and(|pattern| pattern.allows(part)))
    }

    /// Whether the mode runs a command without knowing what it does.
    pub(super) fn runs_any_command(&self, line: &Line<'_>) -> bool {
        let by_mode = match self.mode() {
            Mode::Plan => return self.is_sandboxed() && !self.policy.plan_asks,
            Mode::Manual | Mode::AcceptEdits | Mode::AutoEdit => {
                self.policy.bash_auto_approve && self.is_sandboxed()
            }
            mode => mode.is_auto(),
        };
        by_mode && !line.leaves && self.policy.place.is_project
    }

    fn guard_weak_sandbox(&mut self, line: &Line<'_>) {
        let mut denied = self.policy.path_guards(Access::Read).chain(self.policy.path_guards(Access::Write));
        if self.confinement() == Confinement::Weak
            && let Some((rule, _)) = denied.find(|(rule, _)| rule.decision() == Decision::Deny)
        {
            let reason =
                format!("the sandbox here cannot keep {} from what `{rule}` denies", quote(line.text));
            self.always_ask(reason, None);
        }
    }
}

/// A part that might run the command: by filling in a hole, by passing on its own arguments, or by
/// printing it for a program that is not known, as in `echo COMMAND > x.sh; sh x.sh`.
fn hiding_place<'s>(pattern: &CommandPattern, script: &'s Script) -> Option<&'s Part> {
    let has_unknown =
        script.parts.iter().any(|part| !part.profile.is_known && part.profile.class == Class::Other);
    script.parts.iter().find(|part| {
        let arguments = part.words.get(1..).unwrap_or_default();
        let mut code = arguments.iter().chain(&part.loaders).chain(&part.input);
        let may_pass_on = !part.profile.is_known
            || !part.loaders.is_empty()
            || (has_unknown && part.profile.class == Class::ReadOnly);
        pattern.may_catch(&part.words)
            || (may_pass_on
                && (starts_somewhere(pattern, arguments)
                    || code.any(|word| is_spelled_in(pattern, &word.text))))
    })
}

fn is_spelled_in(pattern: &CommandPattern, text: &str) -> bool {
    loose_commands(&text.replace('=', " ")).iter().any(|words| starts_somewhere(pattern, words))
}

fn starts_somewhere(pattern: &CommandPattern, words: &[Word]) -> bool {
    (0..words.len()).any(|start| pattern.catches(&words[start..words.len().min(start + MAX_SEARCHED_WORDS)]))
}
