//! From settings and saved answers to a [`Policy`].

use std::{path::Path, process::Command, sync::Arc};

use nur_config::{Config, Mode};
use nur_permissions::{Action, Call, Decision, Place, Policy, Rule};

use crate::session::Session;

const OUTSIDE: &[&str] =
    &["git push", "git pull", "git fetch", "git commit -S*", "git commit --gpg-sign*", "gh", "docker"];
/// In the data home.
const READ_FREELY: &[&str] = &["skills", "tool-results", "status.json", "usage.jsonl"];

#[derive(Default)]
pub(super) struct Rules {
    /// What the person allowed for this session.
    granted: Vec<Rule>,
    /// With the settings that it was made from.
    made: Option<(Arc<Config>, Arc<Policy>)>,
}

pub(crate) fn policy(config: &Config) -> Policy {
    let (settings, home) = (&config.settings, config.env.home().unwrap_or(&config.data_home));
    let place = match &config.root {
        Some(root) => Place::project(root, home),
        None => Place::without_project(&config.cwd, home),
    };
    let place =
        READ_FREELY.iter().fold(place, |place, name| place.with_readable(&config.data_home.join(name)));
    let place = settings.sandbox.writable.iter().fold(place, |place, path| place.with_writable(path));
    let place = settings.sandbox.hidden.iter().fold(place, |place, path| place.with_secret(path));
    let mut policy = Policy::new(policy_mode(settings.mode), place.with_data_home(&config.data_home));
    policy.bash_auto_approve = settings.permissions.bash_auto_approve;
    policy.plan_asks = config.plan_asks;
    policy.open_network = settings.sandbox.network;
    rules(config).for_each(|rule| policy.add(rule));
    match &settings.sandbox.outside {
        Some(patterns) => patterns.iter().for_each(|pattern| policy.add_outside(pattern)),
        None => OUTSIDE.iter().for_each(|pattern| policy.add_outside(pattern)),
    }
    policy
}

fn rules(config: &Config) -> impl Iterator<Item = Rule> {
    type Read = fn(Decision, &str, &str) -> Option<Rule>;
    let lists = &config.settings.permissions;
    // Settings with a rule that does not parse were refused when they were loaded.
    let written: Read = |decision, text, source| Rule::parse(decision, text, source).ok();
    let readers: [(_, _, Read); 5] = [
        (Decision::Deny, &lists.deny, written),
        (Decision::Deny, &lists.denied_commands, |decision, text, source| {
            Some(Rule::command_prefix(decision, text, source))
        }),
        (Decision::Ask, &lists.ask, written),
        (Decision::Allow, &lists.allow, written),
        (Decision::Allow, &lists.allowed_commands, |decision, text, source| {
            Some(Rule::exact_command(decision, text, source))
        }),
    ];
    readers.into_iter().flat_map(|(decision, list, read)| {
        list.iter().filter_map(move |rule| read(decision, &rule.text, &rule.origin.to_string()))
    })
}

fn policy_mode(mode: Mode) -> nur_permissions::Mode {
    use nur_permissions::Mode as Policy;
    match mode {
        Mode::Plan => Policy::Plan,
        Mode::Never => Policy::Never,
        Mode::Manual => Policy::Manual,
        Mode::AutoEdit => Policy::AutoEdit,
        Mode::Auto => Policy::Auto,
        Mode::OnFailure => Policy::OnFailure,
        Mode::Yolo => Policy::Yolo,
    }
}

/// Where git is set to sign every commit, a plain `git commit` needs the user's keys too.
pub(super) fn with_signed_commits(mut policy: Policy, config: &Config, cwd: &Path) -> Policy {
    let mut git = Command::new("git");
    git.args(["config", "--type=bool", "commit.gpgsign"])
        .current_dir(cwd)
        .env_clear()
        .envs(config.env.iter());
    if config.settings.sandbox.outside.is_none()
        && git.output().is_ok_and(|output| output.stdout.starts_with(b"true"))
    {
        policy.add_outside("git commit");
    }
    policy
}

impl Session {
    /// The rules in force, in the mode in force.
    pub(crate) fn policy(&self) -> Policy {
        Policy::clone(&self.shared_policy()).in_mode(policy_mode(self.mode()))
    }

    /// Its mode is the settings', which is not always the session's.
    pub(crate) fn shared_policy(&self) -> Arc<Policy> {
        let (config, mut rules) = (self.config(), self.guard.rules.lock());
        rules.made.take_if(|(from, _)| !Arc::ptr_eq(from, &config));
        let Rules { granted, made } = &mut *rules;
        let make = || {
            let mut policy = policy(&config);
            granted.iter().for_each(|rule| policy.add(rule.clone()));
            (config.clone(), Arc::new(policy))
        };
        made.get_or_insert_with(make).1.clone()
    }

    /// Whether what is in a file may reach the model unasked.
    pub(crate) fn may_search(&self, path: &Path) -> bool {
        let policy = self.shared_policy();
        policy.may_search(path) && path.canonicalize().ok().is_none_or(|real| policy.may_search(&real))
    }

    pub(super) fn reads_unasked(&self, path: &Path) -> bool {
        let call = Call { tool: "read_file", subject: "", actions: &[Action::Read(path.into())] };
        self.policy().decide(call).decision == Decision::Allow
    }

    pub(super) fn allow_for_session(&self, texts: &[String]) {
        let mut rules = self.guard.rules.lock();
        rules
            .granted
            .extend(texts.iter().flat_map(|text| Rule::parse(Decision::Allow, text, "this session")));
        rules.made = None;
    }

    pub(super) fn allow_always(&self, texts: &[String]) {
        for text in texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty()) {
            if let Err(error) = Rule::parse(Decision::Allow, text, "") {
                self.warn(format!("Allowed once, and not saved: {error}."));
                continue;
            }
            self.allow_for_session(&[text.into()]);
            match self.config().save_approval(text) {
                Ok(()) => {
                    self.inform(format!("Saved the rule {text}. /permissions lists and forgets rules."))
                }
                Err(error) => self.warn(format!("The rule {text} holds for this session only: {error}")),
            }
        }
    }

    /// Takes back the session's own rules that `is_meant` picks, and returns whether there were any.
    pub(crate) fn revoke_grants(&self, is_meant: impl Fn(&Rule) -> bool) -> bool {
        let mut rules = self.guard.rules.lock();
        rules.made = None;
        rules.granted.extract_if(.., |rule| is_meant(rule)).count() > 0
    }
}
