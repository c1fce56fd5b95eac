//! `/agents`, `/hooks` and `/skills`.

use nur_agent::Halt;
use nur_context::{Skills, find_agents};
use nur_hook_runner::label;
use nur_model::markdown::{code, table};
use nur_runtime::Scope;

use crate::arguments::{Error, subcommand};

pub(crate) async fn agents(scope: &Scope, arguments: &str) -> Result<(), Error> {
    match subcommand(arguments) {
        (word, "") if word.is_empty() || word == "list" => {}
        (word, name) if !name.is_empty() && (word == "trust" || word == "untrust") => {
            if !scope
                .settings()
                .current()
                .config
                .set_agent_trusted(name, word == "trust")
                .map_err(Halt::error)?
            {
                return Err(Halt::invalid(format!("This project has no .nur/agents/{name}.md.")).into());
            }
            scope.settings().reload()?;
        }
        _ => return Err(Error::Usage),
    }
    let trusted = nur_runtime::subagent_definitions(scope.settings(), scope.hub());
    let (all, _) = find_agents(scope.places(), |_| true);
    let waiting = all.iter().filter(|agent| !trusted.contains(agent)).map(|agent| (agent, "not trusted"));
    let rows = trusted.iter().map(|agent| (agent, "ready")).chain(waiting).map(|(agent, state)| {
        let source =
            agent.file.as_ref().map_or("bundled".into(), |file| code(scope.places().abbreviate(file)));
        [code(&agent.name), state.into(), agent.description.clone(), source]
    });
    scope.hub().report(table(["Subagent", "State", "For", "From"], rows));
    Ok(())
}

pub(crate) async fn hooks(scope: &Scope, _: &str) -> Result<(), Error> {
    scope.settings().reload()?;
    let resolved = scope.settings().current();
    let settings = resolved.settings();
    let row = |hook: &nur_config::Hook| {
        let state = if settings.hooks_enabled && hook.enabled { "on" } else { "off" };
        let matcher = hook.matcher.as_ref().map(code).unwrap_or_default();
        [hook.event.to_string(), matcher, code(label(hook)), state.into(), hook.origin.to_string()]
    };
    if settings.hooks.is_empty() {
        let file = scope.places().abbreviate(&scope.places().data_home.join("hooks.toml"));
        scope.hub().report(format!("No hooks are set. Add them to {}.", code(file)));
    } else {
        scope
            .hub()
            .report(table(["Event", "Matcher", "Runs", "State", "From"], settings.hooks.iter().map(row)));
    }
    Ok(())
}

pub(crate) async fn skills(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let (all, _) = Skills::find(scope.places());
    let (active, name) = match subcommand(arguments) {
        (word, "") if word.is_empty() || word == "list" => {
            list(scope, &all);
            return Ok(());
        }
        (word, name) if !name.is_empty() && (word == "activate" || word == "deactivate") => {
            (word == "activate", name)
        }
        _ => return Err(Error::Usage),
    };
    let skill = all
        .get(name)
        .ok_or_else(|| Halt::invalid(format!("There is no skill called {name}. /skills lists them.")))?;
    scope.settings().current().config.set_skill_active(&skill.name, active).map_err(Halt::error)?;
    scope.settings().reload()?;
    scope.announce_completions();
    scope.hub().inform(format!(
        "The skill {} is {}.",
        skill.name,
        if active { "active" } else { "inactive" }
    ));
    Ok(())
}

fn list(scope: &Scope, all: &Skills) {
    let active = nur_toolbox::skills::active(scope.settings(), scope.hub());
    let rows = all.iter().map(|skill| {
        let state = if active.get(&skill.name).is_some() { "active" } else { "inactive" };
        let source =
            skill.folder.as_ref().map_or("bundled".into(), |folder| code(scope.places().abbreviate(folder)));
        [code(&skill.name), state.into(), skill.description.clone(), source]
    });
    scope.hub().report(table(["Skill", "State", "For", "From"], rows));
}
