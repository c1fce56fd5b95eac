//! Showing the rules, and what they would decide.

use nur_agent::Halt;
use nur_config::Config;
use nur_confine::missing_backend;
use nur_model::markdown::{code, table};
use nur_permissions::{Action, Call, Confinement, Decision, Policy, Rule, Verdict, tool_matches};
use nur_registry::{MCP_PREFIX, Target};
use nur_runtime::Scope;
use nur_settings::with_signed_commits;

use crate::arguments::{Error, subcommand};

/// The verdict that a call would get, without making it. Besides a tool, `tool` may be `net` or
/// `unsandboxed`, as in a rule.
pub fn check(config: &Config, tool: &str, subject: &str) -> Result<Verdict, Halt> {
    let trial = Trial::new(config, tool, subject)?;
    let mut policy = nur_settings::policy(config);
    if !config.settings.sandbox.enabled {
        policy.confinement = Confinement::Off;
    } else if missing_backend(config).is_some() {
        policy.confinement = Confinement::Unavailable;
    }
    if nur_settings::may_commit(subject) {
        policy = with_signed_commits(policy, config, &config.cwd);
    }
    trial.decide(policy, config)
}

/// A call as a person describes it: a tool and a subject.
struct Trial<'a> {
    tool: &'a str,
    subject: &'a str,
    action: Option<Action>,
}

impl<'a> Trial<'a> {
    fn new(config: &Config, tool: &'a str, subject: &'a str) -> Result<Self, Halt> {
        let command =
            |unsandboxed| Action::Command { command: subject.into(), cwd: config.cwd.clone(), unsandboxed };
        let external = |read_only| Action::External { action: subject.into(), read_only };
        let path = || nur_fs::absolute(subject, &config.cwd, config.env.home());
        let is_url = subject.contains("://");
        let action = match nur_registry::find(tool).map(|info| info.target) {
            Some(Target::Command) => command(false),
            Some(Target::PathToRead) => Action::Read(path()),
            Some(Target::PathToWrite) => Action::Write(path()),
            Some(Target::Project) => Action::Read(config.workspace().into()),
            Some(Target::Url | Target::Page) if is_url => {
                Action::Fetch { url: subject.into(), private: false }
            }
            Some(Target::Url) => Action::Fetch { url: format!("https://{subject}"), private: false },
            Some(Target::Query) => external(true),
            Some(Target::Page) => external(false),
            Some(Target::OwnState) => return Ok(Self { tool, subject, action: None }),
            None if tool_matches("unsandboxed", tool) => {
                return Ok(Self { tool: "bash", subject, action: Some(command(true)) });
            }
            None if tool_matches("net", tool) => {
                let with_port =
                    subject.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
                let (host, port) = with_port.unwrap_or((subject, 443));
                Action::Connect { host: host.into(), port }
            }
            None if tool.starts_with(MCP_PREFIX) => external(false),
            None => {
                return Err(Halt::invalid(format!(
                    "there is no tool `{tool}`; try bash, read_file, write_file, web_fetch, net or mcp__SERVER__TOOL"
                )));
            }
        };
        Ok(Self { tool, subject, action: Some(action) })
    }

    fn decide(&self, mut policy: Policy, config: &Config) -> Result<Verdict, Halt> {
        let Self { tool, subject, action } = self;
        let allowed = config.settings.allowed_tools.as_ref();
        let is_left_out = allowed.is_some_and(|names| !names.iter().any(|name| tool_matches(name, tool)));
        if is_left_out && !matches!(action, Some(Action::Connect { .. })) {
            let source = format!("allowed_tools of {}", config.origin("allowed_tools"));
            policy.add(Rule::parse(Decision::Deny, tool, &source).map_err(Halt::invalid)?);
        }
        Ok(policy.decide(Call { tool, subject, actions: action.as_slice() }))
    }
}

pub(crate) async fn permissions(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let (word, rest) = subcommand(arguments);
    match (word.as_str(), rest) {
        ("" | "show" | "list", "") => {}
        ("reload", "") => {
            scope.settings().reload()?;
            scope.hub().inform("Reloaded the rules.");
        }
        ("forget", rule) if !rule.is_empty() => forget(scope, rule)?,
        ("check", call) if !call.is_empty() => {
            let (tool, subject) = subcommand(call);
            let config = &scope.settings().current().config;
            let trial = Trial::new(config, &tool, subject)?;
            let approver = scope.approver();
            let policy = approver.rules.adapt(approver.policy(), trial.action.as_slice()).await;
            let verdict = trial.decide(policy, config)?;
            scope.hub().report(format!("**{}** {}", verdict.decision, verdict.reason));
            return Ok(());
        }
        _ => return Err(Error::Usage),
    }
    scope.hub().report(listing(scope));
    Ok(())
}

fn forget(scope: &Scope, rule: &str) -> Result<(), Halt> {
    let config = &scope.settings().current().config;
    let was_granted = scope.conversation.approvals.revoke(rule);
    if !was_granted && !config.saved_approvals.iter().any(|saved| saved.text == rule) {
        return Err(Halt::invalid(format!(
            "{rule} is not an approval that you gave. A rule in a file is removed there."
        )));
    }
    config.forget_approval(rule).map_err(Halt::error)?;
    Ok(scope.settings().reload()?)
}

fn listing(scope: &Scope) -> String {
    let approver = scope.approver();
    let policy = approver.policy();
    let mut rules: Vec<&Rule> = policy.rules().collect();
    rules.sort_by_key(|rule| std::cmp::Reverse(rule.decision()));
    let row = |rule: &Rule| {
        [rule.decision().to_string(), code(rule), scope.places().abbreviate(rule.source().as_ref())]
    };
    let rules = if rules.is_empty() {
        format!("No rules are set. Add them to {}.", code(approver.rules.file()))
    } else {
        table(["Decision", "Rule", "From"], rules.into_iter().map(row))
    };
    let mode = scope.settings().mode();
    format!("The mode is {}: {}.\n\n{rules}", code(mode), mode.summary())
}
