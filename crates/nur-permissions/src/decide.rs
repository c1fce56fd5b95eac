//! The questions that a policy answers by judging or parsing a call.

use std::path::Path;

use crate::{
    Action, Call, Decision, Mode, Policy, Rule, Verdict,
    command_pattern::{is_git_step, plain_words, usual_words},
    judge, programs,
    shell::{Part, Script},
};

/// Git's subcommands that write a commit's files into the work tree.
const CHECKS_OUT: &str = "am bisect checkout cherry-pick merge pull read-tree rebase reset restore revert sparse-checkout stash switch";

/// What a sandbox must know of the git in a line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GitWork {
    /// The line runs nothing but git, to tend branches, worktrees or submodules, or it sets up a
    /// sparse checkout. Git keeps its records of those in its config.
    pub tends_records: bool,
    /// The subcommand and arguments of each step that may write a commit's files into the work tree.
    pub checkouts: Vec<Vec<String>>,
}

impl Policy {
    pub fn decide(&self, call: Call<'_>) -> Verdict {
        let mut verdict = judge::judge(self, call);
        if verdict.decision != Decision::Ask || !self.would_allow(call, &verdict.offers) {
            verdict.offers.clear();
        }
        verdict
    }

    /// Whether the deny rule `rule` covers a call, or might once its variables are known.
    pub fn catches(&self, rule: Rule, call: Call<'_>) -> bool {
        let mut alone = Self::new(Mode::Yolo, self.place.clone());
        alone.add(rule);
        judge::judge(&alone, call).rule.is_some()
    }

    /// The verdict on a command that starts at the project's root.
    pub fn decide_command(&self, command: &str) -> Verdict {
        let action =
            Action::Command { command: command.into(), cwd: self.place.root.clone(), unsandboxed: false };
        self.decide(Call { tool: "bash", subject: command, actions: &[action] })
    }

    /// The verdict on a connection that a command opens.
    pub fn decide_connection(&self, host: &str, port: u16) -> Verdict {
        self.decide(Call {
            tool: "net",
            subject: host,
            actions: &[Action::Connect { host: host.into(), port }],
        })
    }

    pub fn git_work(&self, command: &str, cwd: &Path) -> GitWork {
        let parse = || Script::parse(command, &self.place.absolute(cwd), &self.place.home).ok();
        let Some(script) = command.contains("git").then(parse).flatten() else { return GitWork::default() };
        let checkouts: Vec<_> = script.parts.iter().filter_map(checkout).collect();
        let is_sparse = checkouts.iter().any(|words| words[0] == "sparse-checkout");
        GitWork { tends_records: is_sparse || tends_records(&script), checkouts }
    }

    pub fn tends_git_records(&self, command: &str) -> bool {
        self.git_work(command, Path::new("")).tends_records
    }

    fn would_allow(&self, call: Call<'_>, offers: &[String]) -> bool {
        let mut policy = self.clone();
        for rule in offers.iter().flat_map(|offer| Rule::parse(Decision::Allow, offer, "")) {
            policy.add(rule);
        }
        judge::judge(&policy, call).decision == Decision::Allow
    }
}

fn checkout(part: &Part) -> Option<Vec<String>> {
    let words = match programs::without_global_options(&part.words) {
        Some((words, _)) => words.into_iter().map(|word| word.text).collect(),
        None => plain_words(part),
    };
    let [program, subcommand, ..] = words.as_slice() else { return None };
    let checks_out = programs::base_name(program) == "git" && programs::listed(CHECKS_OUT, subcommand);
    (checks_out && !part.is_passive()).then(|| words[1..].to_vec())
}

fn tends_records(script: &Script) -> bool {
    let tends = |part: &Part| {
        let words = usual_words(part).unwrap_or_default();
        match words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>()[..] {
            ["git", "branch" | "checkout" | "switch" | "rm", ..]
            | ["git", "worktree", "add" | "remove" | "prune", ..] => true,
            ["git", "submodule", ref rest @ ..] => !rest.contains(&"foreach"),
            _ => false,
        }
    };
    let active = || script.parts.iter().filter(|part| !part.is_passive());
    script.is_understood() && active().any(tends) && active().all(|part| tends(part) || is_git_step(part))
}
