//! The questions that a login asks, of the person and of the server.

use std::sync::Arc;

use nur_config::{Config, Origin, Secret};
use nur_model::{Answer, Choice, Message, Model, Purpose, Question, Request, UserKind};
use nur_protocol::Event;
use nur_providers::{Provider, discover, usual_addresses};

use crate::{Destination, destination::provider_ids, endpoint::Plan, session::Session, view::code};

/// A provider's id, an address, or both.
pub(super) type Pick = (Option<String>, Option<String>);

pub(super) fn typed_pick(text: &str) -> Pick {
    let text = text.trim();
    if text.contains("://") {
        (Provider::at(text).map(|row| row.id.into()), Some(text.into()))
    } else {
        (Some(text.to_lowercase()), None)
    }
}

pub(super) async fn pick_provider(session: &Session) -> Option<Pick> {
    let config = session.config();
    let running = discover(usual_addresses()).await.into_iter().map(|server| {
        let choice =
            Choice::new(server.provider.name, format!("running at {}, no key needed", server.base_url));
        (choice, (Some(server.provider.id.into()), Some(server.base_url)))
    });
    let known = provider_ids(&config).into_iter().map(|id| {
        let row = Provider::find(id);
        let variable = row.and_then(|row| config.env.first(row.key_variables));
        let detail = variable.map_or_else(|| id.into(), |(name, _)| format!("{id}; {name} is set"));
        (Choice::new(row.map_or(id, |row| row.name), detail), (Some(id.into()), None))
    });
    let (choices, picks): (Vec<_>, Vec<Pick>) = running.chain(known).unzip();
    match choose(
        session,
        "Which provider should nur use?",
        "Pick one, or paste the URL of your own endpoint.",
        choices,
        Some("Another endpoint's URL"),
    )
    .await
    {
        Answer::Chosen(index) => picks.into_iter().nth(index),
        Answer::Text(text) => Some(typed_pick(&text)),
        _ => None,
    }
}

pub(super) async fn ask_key(session: &Session, destination: &Destination) -> Option<Secret> {
    let body = match destination.key.as_ref().map(|key| &key.origin) {
        None | Some(Origin::Default) => format!(
            "It is saved in {}, and sent to this endpoint alone.",
            code(session.abbreviate(&session.config().auth_path()))
        ),
        Some(origin) => format!("Leave it empty to use the key from {}.", code(origin)),
    };
    input(session, format!("The API key for {}", destination.title()), &body, true)
        .await
        .map(|key| Secret::new(&key))
}

pub(super) async fn list_models(session: &Session, destination: &Destination) -> Vec<String> {
    session.emit(Event::Activity { text: format!("Asking {} for its models", destination.title()) });
    let Ok(chosen) = Plan::new(&session.config(), destination.clone(), "", session.id()).connect() else {
        return Vec::new();
    };
    chosen.client.models().await.unwrap_or_default().into_iter().map(|model| model.id).collect()
}

pub(super) async fn pick_model(
    session: &Session,
    destination: &Destination,
    mut models: Vec<String>,
) -> Option<String> {
    let usual =
        destination.default_model.as_ref().filter(|usual| models.is_empty() || models.contains(usual));
    models.retain(|model| Some(model) != usual);
    models.splice(..0, usual.cloned());
    let choice = |model: &String| Choice::new(model, if Some(model) == usual { "the default" } else { "" });
    let name = match &models[..] {
        [] => input(session, format!("The model's id at {}", destination.title()), "", false).await,
        _ => match choose(
            session,
            "Which model?",
            "",
            models.iter().map(choice).collect(),
            Some("Another model's id"),
        )
        .await
        {
            Answer::Chosen(index) => models.into_iter().nth(index),
            Answer::Text(name) => Some(name),
            _ => None,
        },
    };
    name.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty())
}

pub(super) async fn try_model(
    session: &Session,
    config: &Config,
    destination: &Destination,
    model: &str,
) -> Result<(), String> {
    session.emit(Event::Activity { text: format!("Trying {model}") });
    let chosen =
        Plan::new(config, destination.clone(), model, session.id()).connect().map_err(|halt| halt.message)?;
    let messages = [Arc::new(Message::user(UserKind::Prompt, "Reply with the word ready."))];
    let request = Request { system: "Be brief.", tools: &[], messages: &messages, purpose: Purpose::Turn };
    chosen.client.reply(request, &mut |_| {}).await.map(drop).map_err(|error| error.to_string())
}

pub(super) async fn choose(
    session: &Session,
    title: &str,
    body: &str,
    choices: Vec<Choice>,
    other: Option<&str>,
) -> Answer {
    session
        .ask(Question::Choose {
            title: title.into(),
            body: body.into(),
            choices,
            other: other.map(String::from),
        })
        .await
}

pub(super) async fn input(session: &Session, title: String, body: &str, secret: bool) -> Option<String> {
    match session.ask(Question::Input { title, body: body.into(), initial: String::new(), secret }).await {
        Answer::Text(text) => Some(text.trim().into()),
        _ => None,
    }
}
