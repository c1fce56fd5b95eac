//! Skills in a session: the tool that loads one, each as a slash command, and `/skills`.

use std::sync::{Arc, Weak};

use nur_agent::Halt;
use nur_context::Skills;
use nur_model::{
    Intent, OutputClass, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait, parse_arguments,
};
use nur_protocol::{CommandInfo, Input};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    commands::{self, invalid, misuse, subcommand},
    session::{Session, upgrade},
    view::{code, table},
};

impl Session {
    /// The active skills, as they are on disk now.
    pub(crate) fn skills(&self) -> Skills {
        let (mut skills, skipped) = Skills::find(&self.places);
        skipped.iter().for_each(|skipped| self.warn_once(skipped));
        let inactive = &self.settings().skills.inactive;
        skills.retain(|skill| !inactive.contains(&skill.name));
        skills
    }

    /// Everything that can follow a slash.
    pub(crate) fn commands(&self) -> Vec<CommandInfo> {
        let mut commands = commands::slash_commands();
        commands.extend(self.skills().iter().filter(|skill| commands::find(&skill.name).is_none()).map(
            |skill| CommandInfo {
                name: skill.name.clone(),
                usage: skill.argument_hint.clone(),
                summary: skill.description.clone(),
            },
        ));
        commands.extend(self.mcp.commands());
        commands.sort_by(|one, other| one.name.cmp(&other.name));
        commands
    }

    /// Brings back missing files of installed packs, off the path of the first prompt.
    pub(crate) fn ensure_packs(self: &Arc<Self>) {
        if self.settings().ecosystem_auto_ensure && self.home.path().join("skill-packs").is_dir() {
            let (session, packs) = (self.clone(), nur_packs::Packs::new(self.home.path()));
            tokio::task::spawn_blocking(move || {
                packs
                    .ensure()
                    .unwrap_or_else(|error| session.warn(format!("A skill pack needs repair: {error}")))
            });
        }
    }
}

/// The prompt that `/name arguments` stands for.
pub(crate) async fn invoke(
    session: &Arc<Session>,
    name: &str,
    arguments: &str,
    mut input: Input,
) -> Result<Input, Halt> {
    if let Some(skill) = session.skills().get(name) {
        input.attached.insert(0, skill.instructions(arguments));
        return Ok(input);
    }
    if crate::mcp::expand_prompt(session, name, arguments, &mut input).await? {
        return Ok(input);
    }
    let commands = session.commands();
    let nearest = commands
        .iter()
        .map(|command| (strsim::damerau_levenshtein(name, &command.name), &command.name))
        .min();
    Err(invalid(match nearest {
        Some((..=2, nearest)) => format!("There is no /{name}. Did you mean /{nearest}?"),
        _ => format!("There is no /{name}. /help lists the commands."),
    }))
}

pub(crate) async fn command(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    let (all, _) = Skills::find(&session.places);
    let (active, name) = match subcommand(arguments) {
        (word, "") if word.is_empty() || word == "list" => {
            list(session, &all);
            return Ok(());
        }
        (word, name) if !name.is_empty() && (word == "activate" || word == "deactivate") => {
            (word == "activate", name)
        }
        _ => return Err(misuse("skills")),
    };
    let skill = all
        .get(name)
        .ok_or_else(|| invalid(format!("There is no skill called {name}. /skills lists them.")))?;
    session.set_skill_active(&skill.name, active)?;
    session.announce_completions();
    session.inform(format!("The skill {} is {}.", skill.name, if active { "active" } else { "inactive" }));
    Ok(())
}

fn list(session: &Session, all: &Skills) {
    let active = session.skills();
    let rows = all.iter().map(|skill| {
        let state = if active.get(&skill.name).is_some() { "active" } else { "inactive" };
        let source =
            skill.folder.as_ref().map_or("bundled".into(), |folder| code(session.abbreviate(folder)));
        [code(&skill.name), state.into(), skill.description.clone(), source]
    });
    session.report(table(["Skill", "State", "For", "From"], rows));
}

pub(crate) struct SkillTool(pub Weak<Session>);

#[derive(Deserialize)]
struct Arguments {
    name: String,
    #[serde(default)]
    arguments: String,
}

#[async_trait]
impl Tool for SkillTool {
    fn spec(&self) -> ToolSpec {
        let parameters =
            json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
        ToolSpec::new("skill", "Load a skill's instructions.", parameters)
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let Arguments { name, .. } = parse_arguments(arguments)?;
        Ok(Intent { subject: name, effects: Vec::new(), class: OutputClass::Plan, parallel: true })
    }

    async fn run(&self, arguments: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        let Arguments { name, arguments } = parse_arguments(&arguments)?;
        let skills = upgrade(&self.0)?.skills();
        match skills.get(name.trim_start_matches('/')).filter(|skill| !skill.manual) {
            Some(skill) => Ok(ToolOutput::text(skill.instructions(&arguments))),
            None => Err(ToolError(format!(
                "No skill is called `{name}`. Choose from:\n{}",
                skills.catalog().join("\n")
            ))),
        }
    }
}
