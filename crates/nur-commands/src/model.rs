//! `/login`, `/logout`, `/model` and `/effort`.

use nur_config::Effort;
use nur_endpoint::model_choices;
use nur_model::{
    Answer, Choice, Question,
    markdown::{code, table},
};
use nur_providers::Client;
use nur_runtime::{Scope, set_up_model};

use crate::arguments::Error;

pub(crate) async fn login(scope: &Scope, arguments: &str) -> Result<(), Error> {
    Ok(nur_login::log_in(scope.login(), arguments).await?)
}

pub(crate) async fn logout(scope: &Scope, provider: &str) -> Result<(), Error> {
    let provider = Some(provider).filter(|id| !id.is_empty());
    scope.hub().report(nur_login::log_out(&scope.settings().current().config, provider).await?);
    Ok(scope.settings().reload()?)
}

pub(crate) async fn model(scope: &Scope, argument: &str) -> Result<(), Error> {
    let name = match argument {
        "" => pick_model(scope, &set_up_model(scope).await?.chosen.client).await,
        _ if argument.eq_ignore_ascii_case("save") => {
            return save(scope, "model", &set_up_model(scope).await?.chosen.client.options().model);
        }
        name => Some(name.into()),
    };
    let Some(name) = name else { return Ok(()) };
    scope.settings().override_key("/model", "model", Some(&name))?;
    let chosen = set_up_model(scope).await?.chosen;
    scope
        .hub()
        .inform(format!("The model is {}. /model save makes it the default.", chosen.client.options().model));
    Ok(())
}

pub(crate) async fn effort(scope: &Scope, argument: &str) -> Result<(), Error> {
    let current = scope.settings().current().settings().reasoning_effort;
    if argument.eq_ignore_ascii_case("save") {
        return save(scope, "reasoning_effort", current.as_str());
    }
    let choice = |level: &Effort| Choice { selected: *level == current, ..Choice::new(level.as_str(), "") };
    let level = match argument {
        "" => pick(scope, "Reasoning effort", Effort::ALL.iter().map(choice).collect(), None).await,
        level => Some(level.to_lowercase()),
    };
    let Some(level) = level else { return Ok(()) };
    scope.settings().override_key("/effort", "reasoning_effort", Some(&level))?;
    let chosen = set_up_model(scope).await?.chosen;
    let model = &chosen.client.options().model;
    scope.hub().inform(match chosen.client.effort() {
        Some(sent) if sent.as_str() == level => {
            format!("The effort is {level}. /effort save makes it the default.")
        }
        Some(sent) => format!("The effort is {level}. The nearest that {model} has is {sent}."),
        None => format!("The effort is {level}, but {model} takes none."),
    });
    Ok(())
}

fn save(scope: &Scope, key: &str, value: &str) -> Result<(), Error> {
    scope.settings().save(&[(key, Some(value))])?;
    scope.hub().inform(format!("Saved {key} = {value:?} in your config.toml."));
    Ok(())
}

async fn pick_model(scope: &Scope, client: &Client) -> Option<String> {
    let listed = client.models().await.unwrap_or_else(|error| {
        scope.hub().warn(format!("Could not list the models: {error}"));
        Vec::new()
    });
    let choices = model_choices(scope.settings().current().settings(), client.options(), listed);
    pick(scope, "Model", choices, Some("Another, by name")).await
}

/// The label that the person picks. With nobody there, the list is only shown.
async fn pick(scope: &Scope, title: &str, choices: Vec<Choice>, other: Option<&str>) -> Option<String> {
    if !scope.hub().is_watched() {
        let row = |choice: Choice| {
            [code(choice.label), if choice.selected { "in use" } else { "" }.into(), choice.detail]
        };
        scope.hub().report(table([title, "", ""], choices.into_iter().map(row)));
        return None;
    }
    let labels: Vec<_> = choices.iter().map(|choice| choice.label.clone()).collect();
    let other = other.map(String::from);
    match scope.hub().ask(Question::Choose { title: title.into(), body: String::new(), choices, other }).await
    {
        Answer::Chosen(index) => labels.into_iter().nth(index),
        Answer::Text(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        _ => None,
    }
}
