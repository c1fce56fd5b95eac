//! `/agents`, `/hooks` and `/skills`.

use std::path::Path;

use nur_agent::Halt;
use nur_context::{Skills, find_agents};

use nur_model::markdown::{code, table};
use nur_runtime::Scope;

use crate::arguments::{Error, subcommand};

pub(crate) async fn agents(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let all = find_agents(scope.places(), |_| true).value;
    match subcommand(arguments) {
        (word, "") if word.is_empty() || word == "list" => {}
        (word, name) if !name.is_empty() && (word == "trust" || word == "untrust") => {
            scope.settings().reload()?;
            let config = &scope.settings().current().config;
            let is_named = |file: &&Path| file.file_stem().is_some_and(|stem| stem == name);
            let by_name = all.iter().find(|agent| agent.name == name).and_then(|agent| agent.file.as_deref());
            let by_file = || all.iter().filter_map(|agent| agent.file.as_deref()).find(is_named);
            let unknown =
                || Halt::invalid(format!("This project has no subagent called {name}. /agents lists them."));
            let file = by_name.or_else(by_file).ok_or_else(unknown)?;
            if !config.set_agent_trusted(file, word == "trust").map_err(Halt::error)? {
                return Err(unknown().into());
            }
            scope.settings().reload()?;
        }
        _ => return Err(Error::Usage),
    }
    let trusted = scope.settings().subagents();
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
        [hook.event.to_string(), matcher, code(hook.label()), state.into(), hook.origin.to_string()]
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
    let all = Skills::find(scope.places()).value;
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
    let active = nur_toolbox::skills::active(scope.settings());
    let rows = all.iter().map(|skill| {
        let state = if active.get(&skill.name).is_some() { "active" } else { "inactive" };
        let source = skill
            .folder
            .as_ref()
            .or(skill.file.as_ref())
            .map_or("bundled".into(), |path| code(scope.places().abbreviate(path)));
        [code(&skill.name), state.into(), skill.description.clone(), source]
    });
    scope.hub().report(table(["Skill", "State", "For", "From"], rows));
}
