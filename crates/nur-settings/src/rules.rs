//! From the settings to a [`Policy`].

use std::{collections::HashSet, path::Path, process::Command};

use nur_config::{Config, Product};
use nur_permissions::{Decision, Place, Policy, Rule, tool_matches};

use crate::mode::{policy_mode, session_mode};

const OUTSIDE: &[&str] =
    &["git push", "git pull", "git fetch", "git commit -S*", "git commit --gpg-sign*", "gh", "docker"];
/// These start a sandbox of their own, which macOS refuses inside another.
const OUTSIDE_ON_MACOS: &[&str] = &["swift build", "swift test", "swift run", "swift package", "xcodebuild"];
/// In the data home.
const READ_FREELY: &[&str] = &["skills", "tool-results", "status.json", "usage.jsonl"];
/// What a rule can name besides tools.
const RULE_ONLY: [&str; 2] = ["net", "unsandboxed"];

pub fn policy(config: &Config) -> Policy {
    let settings = &config.settings;
    let home = config.env.home().unwrap_or(&config.data_home);
    let place = match &config.root {
        Some(root) => Place::project(root, home),
        None => Place::without_project(&config.cwd, home),
    };
    let place =
        READ_FREELY.iter().fold(place, |place, name| place.with_readable(&config.data_home.join(name)));
    // A skill tells the model to read the files beside it.
    let skill_homes = Product::ALL.iter().filter_map(|product| config.product_home(*product));
    let place = skill_homes
        .chain([home.join(".agents")])
        .fold(place, |place, folder| place.with_readable(&folder.join("skills")));
    let place = settings.sandbox.writable.iter().fold(place, |place, path| place.with_writable(path));
    let place = settings.sandbox.hidden.iter().fold(place, |place, path| place.with_secret(path));
    let mut policy =
        Policy::new(policy_mode(session_mode(settings.mode)), place.with_data_home(&config.data_home));
    policy.bash_auto_approve = settings.permissions.bash_auto_approve;
    policy.plan_asks = config.plan_asks;
    policy.open_network = settings.sandbox.network;
    rules(config).for_each(|rule| policy.add(rule));
    if config.overrides.copy.as_ref().is_some_and(|copy| copy.is_unattended) {
        // A copy isolates only files, and these reach the user's own servers, remotes and project.
        policy.narrow_allow_rules();
    }
    match &settings.sandbox.outside {
        Some(patterns) => patterns.iter().for_each(|pattern| policy.add_outside(pattern)),
        None => {
            for pattern in OUTSIDE.iter().chain(OUTSIDE_ON_MACOS.iter().filter(|_| cfg!(target_os = "macos")))
            {
                policy.add_outside(pattern);
            }
        }
    }
    policy
}

/// `None` for one that does not parse, which settings that have loaded do not hold.
pub fn policy_rule(decision: Decision, rule: &nur_config::Rule) -> Option<Rule> {
    let parsed = Rule::parse(decision, &rule.text, &rule.origin.to_string()).ok()?;
    Some(parsed.with_path_glob(rule.path_glob.clone()))
}

fn rules(config: &Config) -> impl Iterator<Item = Rule> {
    type Read = fn(Decision, &nur_config::Rule) -> Option<Rule>;
    let lists = &config.settings.permissions;
    let readers: [(_, _, Read); 5] = [
        (Decision::Deny, &lists.deny, policy_rule),
        (Decision::Deny, &lists.denied_commands, |decision, rule| {
            Some(Rule::command_prefix(decision, &rule.text, &rule.origin.to_string()))
        }),
        (Decision::Ask, &lists.ask, policy_rule),
        (Decision::Allow, &lists.allow, policy_rule),
        (Decision::Allow, &lists.allowed_commands, |decision, rule| {
            Some(Rule::exact_command(decision, &rule.text, &rule.origin.to_string()))
        }),
    ];
    readers.into_iter().flat_map(move |(decision, list, read)| {
        list.iter().flat_map(|rule| spellings(config, rule)).filter_map(move |rule| read(decision, &rule))
    })
}

/// A rule that names the project by its path holds for a copy at another path too.
fn spellings(config: &Config, rule: &nur_config::Rule) -> Vec<nur_config::Rule> {
    let mut rules = vec![rule.clone()];
    if config.project() == config.workspace() {
        return rules;
    }
    let from_home = config.env.home().and_then(|home| config.project().strip_prefix(home).ok());
    let names = [Some(config.project().into()), from_home.map(|path| Path::new("~").join(path))];
    for name in names.into_iter().flatten() {
        let text = rule.text.replace(&*name.to_string_lossy(), &config.workspace().to_string_lossy());
        let path_glob = rule.path_glob.as_ref().map(|glob| glob.moved(config.project(), config.workspace()));
        let relocated = nur_config::Rule { text, path_glob, ..rule.clone() };
        if !rules.contains(&relocated) {
            rules.push(relocated);
        }
    }
    rules
}

/// The subcommands of git that make commits.
const COMMITTING: [&str; 6] = ["am", "cherry-pick", "commit", "merge", "rebase", "revert"];
const MAKING_NO_COMMIT: [&str; 5] = ["--abort", "--ff-only", "--no-commit", "--quit", "--squash"];

/// A quick test of whether [`with_signed_commits`] could matter to a command.
pub fn may_commit(command: &str) -> bool {
    command.split(['\n', ';', '&', '|']).any(|simple| {
        let words: Vec<_> = simple.split(|c: char| !c.is_alphabetic() && c != '-').collect();
        let has_any = |known: &[&str]| words.iter().any(|word| known.contains(word));
        // For `git commit`, `-n` skips the hooks.
        let makes_none =
            has_any(&MAKING_NO_COMMIT) || has_any(&["-n"]) && has_any(&["cherry-pick", "revert"]);
        has_any(&["git"]) && (has_any(&["commit"]) || has_any(&COMMITTING) && !makes_none)
    })
}

/// Where git is set to sign every commit, whatever makes one needs the user's keys too. This blocks.
pub fn with_signed_commits(mut policy: Policy, config: &Config, cwd: &Path) -> Policy {
    let mut git = Command::new("git");
    git.args(["config", "--type=bool", "commit.gpgsign"])
        .current_dir(cwd)
        .env_clear()
        .envs(config.env.iter());
    if config.settings.sandbox.outside.is_none()
        && git.output().is_ok_and(|output| output.stdout.starts_with(b"true"))
    {
        for subcommand in COMMITTING {
            policy.add_outside(&format!("git {subcommand}"));
        }
    }
    policy
}

/// What is amiss in settings that load.
pub fn warnings(config: &Config) -> Vec<String> {
    config.warnings.iter().map(ToString::to_string).chain(unknown_tools(config)).collect()
}

/// A warning for each rule, and each of `allowed_tools`, that names no tool and so does nothing.
fn unknown_tools(config: &Config) -> Vec<String> {
    let lists = &config.settings.permissions;
    let rules =
        lists.deny.iter().chain(&lists.ask).chain(&lists.allow).map(|rule| (&rule.text, &rule.origin));
    let allowed =
        config.settings.allowed_tools.iter().flatten().map(|name| (name, config.origin("allowed_tools")));
    let mut seen = HashSet::new();
    let tools = || nur_registry::TOOLS.iter().map(|tool| tool.name).chain(RULE_ONLY);
    let names = rules.chain(allowed).filter_map(|(text, origin)| Some((text.split(':').next()?, origin)));
    names
        .filter(|(name, _)| seen.insert(*name) && !name.starts_with("mcp") && !name.contains('*'))
        .filter(|(name, _)| !tools().any(|tool| tool_matches(name, tool)))
        .map(|(name, origin)| {
            let near = tools().find(|tool| strsim::damerau_levenshtein(&name.to_lowercase(), tool) <= 2);
            let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            format!("{origin}: there is no tool `{name}`, so naming it has no effect{hint}")
        })
        .collect()
}
