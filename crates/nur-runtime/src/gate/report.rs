//! Showing the rules, and what they would decide.

use std::{collections::HashSet, path::Path, sync::Arc};

use nur_agent::Halt;
use nur_config::Config;
use nur_permissions::{Action, Call, Confinement, Policy, Rule, Verdict, tool_matches};

use super::{mode::summary, rules};
use crate::{
    commands::{invalid, misuse, subcommand},
    confinement::missing_backend,
    session::Session,
    view::{code, table},
};

/// With [`HARMLESS`], all that a rule can name besides the tools of MCP servers.
const ACTING: &[&str] = &[
    "bash",
    "browser",
    "edit_file",
    "glob",
    "grep",
    "list_dir",
    "net",
    "read_file",
    "tool_call",
    "unsandboxed",
    "web_fetch",
    "web_search",
    "write_file",
];

/// These touch nothing but the agent's own state.
const HARMLESS: &[&str] =
    &["agent", "ask_user", "job", "memory", "skill", "submit_plan", "todo_write", "tool_search"];

/// The verdict that a call would get, without making it. Besides a tool, `tool` may be `net` or
/// `unsandboxed`, as in a rule.
pub fn check_permission(config: &Config, tool: &str, subject: &str) -> Result<Verdict, Halt> {
    let mut policy = rules::policy(config);
    policy.confinement = match config.settings.sandbox.enabled {
        true if missing_backend(config).is_some() => Confinement::Unavailable,
        true => Confinement::Full,
        false => Confinement::Off,
    };
    decide(policy, config, tool, subject)
}

fn decide(mut policy: Policy, config: &Config, tool: &str, subject: &str) -> Result<Verdict, Halt> {
    let is = |tools: &[&str]| tools.iter().any(|name| tool_matches(name, tool));
    let path = || if subject.starts_with('~') { Path::new(subject).into() } else { config.cwd.join(subject) };
    let action = if is(&["bash", "unsandboxed"]) {
        if subject.contains("commit") {
            policy = rules::with_signed_commits(policy, config, &config.cwd);
        }
        Some(Action::Command {
            command: subject.into(),
            cwd: config.cwd.clone(),
            unsandboxed: is(&["unsandboxed"]),
        })
    } else if is(&["read_file", "grep", "glob", "list_dir"]) {
        Some(Action::Read(path()))
    } else if is(&["code_search"]) {
        Some(Action::Read(config.root.as_ref().unwrap_or(&config.cwd).clone()))
    } else if is(&["write_file", "edit_file"]) {
        Some(Action::Write(path()))
    } else if is(&["web_fetch"]) || (is(&["browser"]) && subject.contains("://")) {
        let url = if subject.contains("://") { subject.into() } else { format!("https://{subject}") };
        Some(Action::Fetch { url, private: false })
    } else if is(&["net"]) {
        let with_port = subject.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = with_port.unwrap_or((subject, 443));
        Some(Action::Connect { host: host.into(), port })
    } else if is(&["web_search", "browser", "mcp__*"]) {
        Some(Action::External { action: subject.into(), read_only: is(&["web_search"]) })
    } else if is(HARMLESS) {
        None
    } else {
        return Err(invalid(format!(
            "there is no tool `{tool}`; try bash, read_file, write_file, web_fetch, net or mcp__SERVER__TOOL"
        )));
    };
    let tool = if is(&["unsandboxed"]) { "bash" } else { tool };
    let allowed = config.settings.allowed_tools.as_ref();
    if tool != "net" && allowed.is_some_and(|names| !names.iter().any(|name| tool_matches(name, tool))) {
        let source = format!("allowed_tools of {}", config.origin("allowed_tools"));
        policy.add(Rule::parse(nur_permissions::Decision::Deny, tool, &source).map_err(invalid)?);
    }
    Ok(policy.decide(Call { tool, subject, actions: action.as_slice() }))
}

pub(crate) async fn permissions_command(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    let (word, rest) = subcommand(arguments);
    match (word.as_str(), rest) {
        ("" | "show" | "list", "") => {}
        ("reload", "") => {
            session.refresh_settings()?;
            session.inform("Reloaded the rules.");
        }
        ("forget", rule) if !rule.is_empty() => forget(session, rule)?,
        ("check", call) if !call.is_empty() => {
            let ((tool, subject), mut policy) = (subcommand(call), session.policy());
            policy.confinement = session.confinement(subject, false).await.map_err(Halt::error)?;
            let verdict = decide(policy, &session.config(), &tool, subject)?;
            session.report(format!("**{}** {}", verdict.decision, verdict.reason));
            return Ok(());
        }
        _ => return Err(misuse("permissions")),
    }
    session.report(listing(session));
    Ok(())
}

fn forget(session: &Session, rule: &str) -> Result<(), Halt> {
    let (config, was_granted) =
        (session.config(), session.revoke_grants(|granted| granted.to_string() == rule));
    if !was_granted && !config.saved_approvals.iter().any(|saved| saved.text == rule) {
        return Err(invalid(format!(
            "{rule} is not an approval that you gave. A rule in a file is removed there."
        )));
    }
    config.forget_approval(rule).map_err(Halt::error)?;
    session.refresh_settings()
}

fn listing(session: &Session) -> String {
    let (policy, mode) = (session.policy(), session.mode());
    let mut rules: Vec<&Rule> = policy.rules().collect();
    rules.sort_by_key(|rule| std::cmp::Reverse(rule.decision()));
    let rules = match rules.is_empty() {
        true => format!(
            "No rules are set. Add them to {}.",
            code(session.abbreviate(&session.home.path().join("permissions.toml")))
        ),
        false => {
            let row = |rule: &Rule| {
                [rule.decision().to_string(), code(rule), session.abbreviate(rule.source().as_ref())]
            };
            table(["Decision", "Rule", "From"], rules.into_iter().map(row))
        }
    };
    format!("The mode is {}: {}.\n\n{rules}", code(mode), summary(mode))
}

/// A warning for each rule, and each of `allowed_tools`, that names no tool and so does nothing.
pub(crate) fn unknown_tools(config: &Config) -> Vec<String> {
    let lists = &config.settings.permissions;
    let rules =
        lists.deny.iter().chain(&lists.ask).chain(&lists.allow).map(|rule| (&rule.text, &rule.origin));
    let allowed =
        config.settings.allowed_tools.iter().flatten().map(|name| (name, config.origin("allowed_tools")));
    let mut seen = HashSet::new();
    let tools = || ACTING.iter().chain(HARMLESS);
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
