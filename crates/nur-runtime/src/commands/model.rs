//! `/model` and `/effort`.

use std::sync::Arc;

use nur_agent::Halt;
use nur_config::{Effort, Settings};
use nur_model::{Answer, Choice, Question};
use nur_providers::{Client, Facts, ListedModel, Options};

use crate::{
    session::Session,
    view::{code, table, thousands},
};

pub(super) async fn model(session: &Arc<Session>, argument: &str) -> Result<(), Halt> {
    let name = match argument {
        "" => pick_model(session, &session.model().await?.chosen.client).await,
        _ if argument.eq_ignore_ascii_case("save") => {
            return save(session, "model", &session.model().await?.chosen.client.options().model);
        }
        name => Some(name.into()),
    };
    let Some(name) = name else { return Ok(()) };
    session.override_setting("/model", "model", Some(&name))?;
    let chosen = session.model().await?.chosen;
    session
        .inform(format!("The model is {}. /model save makes it the default.", chosen.client.options().model));
    Ok(())
}

pub(super) async fn effort(session: &Arc<Session>, argument: &str) -> Result<(), Halt> {
    let current = session.settings().reasoning_effort;
    if argument.eq_ignore_ascii_case("save") {
        return save(session, "reasoning_effort", current.as_str());
    }
    let choice = |level: &Effort| Choice { selected: *level == current, ..Choice::new(level.as_str(), "") };
    let level = match argument {
        "" => pick(session, "Reasoning effort", Effort::ALL.iter().map(choice).collect(), None).await,
        level => Some(level.to_lowercase()),
    };
    let Some(level) = level else { return Ok(()) };
    session.override_setting("/effort", "reasoning_effort", Some(&level))?;
    let chosen = session.model().await?.chosen;
    let model = &chosen.client.options().model;
    session.inform(match chosen.client.effort() {
        Some(sent) if sent.as_str() == level => {
            format!("The effort is {level}. /effort save makes it the default.")
        }
        Some(sent) => format!("The effort is {level}. The nearest that {model} has is {sent}."),
        None => format!("The effort is {level}, but {model} takes none."),
    });
    Ok(())
}

fn save(session: &Session, key: &str, value: &str) -> Result<(), Halt> {
    session.save_settings(&[(key, Some(value))])?;
    session.inform(format!("Saved {key} = {value:?} in your config.toml."));
    Ok(())
}

async fn pick_model(session: &Session, client: &Client) -> Option<String> {
    let listed = client.models().await.unwrap_or_else(|error| {
        session.warn(format!("Could not list the models: {error}"));
        Vec::new()
    });
    let choices = model_choices(&session.settings(), client.options(), listed);
    pick(session, "Model", choices, Some("Another, by name")).await
}

/// The current model, the user's aliases, and then the server's models by name.
fn model_choices(settings: &Settings, options: &Options, mut listed: Vec<ListedModel>) -> Vec<Choice> {
    listed.sort_by_cached_key(|model| (model.id != options.model, model.id.to_lowercase()));
    if listed.first().is_none_or(|first| first.id != options.model) {
        listed.insert(0, ListedModel { id: options.model.clone(), window: None });
    }
    let describe = |model: &ListedModel| {
        let facts = Facts::of(&Options { model: model.id.clone(), ..options.clone() });
        let window = model.window.or(facts.window).map(|window| format!("{} tokens", thousands(window)));
        let rates = facts.price.map(|price| price.rates).filter(|rates| rates.input > 0.0);
        let price = rates.map(|rates| format!("${} in, ${} out per million", rates.input, rates.output));
        let detail = window.into_iter().chain(price).collect::<Vec<_>>().join(", ");
        Choice { selected: model.id == options.model, ..Choice::new(&model.id, detail) }
    };
    let mut choices: Vec<_> = listed.iter().map(describe).collect();
    let aliases =
        settings.model_aliases.iter().map(|(alias, model)| Choice::new(alias, format!("alias of {model}")));
    choices.splice(1..1, aliases);
    choices
}

/// The label that the person picks. With nobody there, the list is only shown.
async fn pick(session: &Session, title: &str, choices: Vec<Choice>, other: Option<&str>) -> Option<String> {
    if !session.attended {
        let row = |choice: Choice| {
            [code(choice.label), if choice.selected { "in use" } else { "" }.into(), choice.detail]
        };
        session.report(table([title, "", ""], choices.into_iter().map(row)));
        return None;
    }
    let labels: Vec<_> = choices.iter().map(|choice| choice.label.clone()).collect();
    let other = other.map(String::from);
    match session.ask(Question::Choose { title: title.into(), body: String::new(), choices, other }).await {
        Answer::Chosen(index) => labels.into_iter().nth(index),
        Answer::Text(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        _ => None,
    }
}
