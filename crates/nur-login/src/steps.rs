//! The questions that a login asks, of the person and of the server.

use std::sync::Arc;

use nur_agent::Halt;
use nur_config::{Config, Origin, Secret};
use nur_endpoint::{ChosenModel, ClientSpec, Destination, provider_ids};
use nur_hub::Hub;
use nur_model::{Answer, Choice, Message, Model, Purpose, Question, Request, UserKind, markdown::code};
use nur_providers::{Provider, discover, usual_addresses};
use nur_settings::LiveSettings;

use crate::browser::{PASTE_HINT, Page, has_sign_in, sign_in};

/// Who is asked, and whose settings the answers go into.
#[derive(Clone, Copy)]
pub struct Login<'a> {
    pub settings: &'a LiveSettings,
    pub hub: &'a Hub,
    /// Goes with the request that tries the model.
    pub session_id: &'a str,
}

/// A provider's id, an address, or both.
pub(crate) struct Pick {
    pub id: Option<String>,
    pub url: Option<String>,
}

impl Pick {
    pub(crate) fn typed(text: &str) -> Self {
        let text = text.trim();
        if text.contains("://") {
            Self { id: Provider::at(text).map(|row| row.id.into()), url: Some(text.into()) }
        } else {
            Self { id: Some(text.to_lowercase()), url: None }
        }
    }
}

pub(crate) async fn pick_provider(login: Login<'_>) -> Option<Pick> {
    let resolved = login.settings.current();
    let config = &resolved.config;
    let running = discover(usual_addresses()).await.into_iter().map(|server| {
        let choice =
            Choice::new(server.provider.name, format!("running at {}, no key needed", server.base_url));
        (choice, Pick { id: Some(server.provider.id.into()), url: Some(server.base_url) })
    });
    let known = provider_ids(config).into_iter().map(|id| {
        let row = Provider::find(id);
        let variable = row.and_then(|row| config.env.first(row.key_variables));
        let detail = variable.map_or_else(|| id.into(), |(name, _)| format!("{id}; {name} is set"));
        (Choice::new(row.map_or(id, |row| row.name), detail), Pick { id: Some(id.into()), url: None })
    });
    let (choices, picks): (Vec<_>, Vec<Pick>) = running.chain(known).unzip();
    match choose(
        login,
        "Which provider should nur use?",
        "Pick one, or paste the URL of your own endpoint.",
        choices,
        Some("Another endpoint's URL"),
    )
    .await
    {
        Answer::Chosen(index) => picks.into_iter().nth(index),
        Answer::Text(text) => Some(Pick::typed(&text)),
        _ => None,
    }
}

pub(crate) async fn ask_key(login: Login<'_>, destination: &Destination) -> Option<Secret> {
    let body = match destination.key.as_ref().map(|key| &key.origin) {
        None | Some(Origin::Default) => format!(
            "It is saved in {}, and sent to this endpoint alone.",
            code(login.settings.places().abbreviate(&login.settings.current().config.auth_path()))
        ),
        Some(origin) => format!("Leave it empty to use the key from {}.", code(origin)),
    };
    input(login, format!("The API key for {}", destination.title()), &body, true)
        .await
        .map(|key| Secret::new(&key))
}

pub(crate) async fn list_models(login: Login<'_>, destination: &Destination) -> Vec<String> {
    login.hub.activity(format!("Asking {} for its models", destination.title()));
    let Ok(chosen) = connect(login, &login.settings.current().config, destination, "") else {
        return Vec::new();
    };
    chosen.client.models().await.unwrap_or_default().into_iter().map(|model| model.id).collect()
}

/// `tried` is the model that the person picked before, if any.
pub(crate) async fn pick_model(
    login: Login<'_>,
    destination: &Destination,
    mut models: Vec<String>,
    tried: &str,
) -> Option<String> {
    let usual =
        destination.default_model.as_ref().filter(|usual| models.is_empty() || models.contains(usual));
    models.retain(|model| Some(model) != usual);
    models.splice(..0, usual.cloned());
    let choice = |model: &String| Choice::new(model, if Some(model) == usual { "the default" } else { "" });
    let name = match &models[..] {
        [] => {
            let title = format!("The model's id at {}", destination.title());
            ask_line(
                login,
                Question::Input { title, body: String::new(), initial: tried.into(), secret: false },
            )
            .await
        }
        _ => match choose(
            login,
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

pub(crate) async fn try_model(
    login: Login<'_>,
    config: &Config,
    destination: &Destination,
    model: &str,
) -> Result<(), String> {
    login.hub.activity(format!("Trying {model}"));
    let chosen = connect(login, config, destination, model).map_err(|error| error.to_string())?;
    let messages = [Arc::new(Message::user(UserKind::Prompt, "Reply with the word ready."))];
    let request = Request { system: "Be brief.", tools: &[], messages: &messages, purpose: Purpose::Turn };
    chosen.client.reply(request, &mut |_| {}).await.map(drop).map_err(|error| error.to_string())
}

fn connect(
    login: Login<'_>,
    config: &Config,
    destination: &Destination,
    model: &str,
) -> Result<ChosenModel, nur_endpoint::Error> {
    let spec = ClientSpec::new(config, destination.clone(), model, login.session_id.into());
    spec.without_waiting().connect(config, login.settings.on_secret())
}

/// Returns whether the person went through with it.
pub(crate) async fn sign_in_with_browser(
    login: Login<'_>,
    config: &Config,
    destination: &Destination,
) -> Result<bool, Halt> {
    let ask = |Page { url, fault }| async move {
        let fault = fault.map(|fault| format!("That did not work: {}.\n\n", code(fault))).unwrap_or_default();
        let body = format!("{fault}Open this page, if your browser has not:\n\n<{url}>\n\n{PASTE_HINT}");
        input(login, format!("Sign in to {}", destination.row.name), &body, false).await
    };
    let Some(outcome) = sign_in(config, destination, ask).await? else { return Ok(false) };
    login.hub.inform(outcome);
    Ok(true)
}

/// Whether to sign in rather than to type a key. `None` if the person backs out.
pub(crate) async fn wants_browser(login: Login<'_>, destination: &Destination) -> Option<bool> {
    if destination.is_subscription() || !has_sign_in(destination) {
        return Some(has_sign_in(destination));
    }
    let offers = [(false, Choice::new("Enter a key", "")), (true, Choice::new("Sign in with a browser", ""))];
    login.hub.choose(format!("How should nur get a key for {}?", destination.row.name), "", offers).await
}

async fn choose(
    login: Login<'_>,
    title: &str,
    body: &str,
    choices: Vec<Choice>,
    other: Option<&str>,
) -> Answer {
    login
        .hub
        .ask(Question::Choose {
            title: title.into(),
            body: body.into(),
            choices,
            other: other.map(String::from),
        })
        .await
}

pub(crate) async fn input(login: Login<'_>, title: String, body: &str, secret: bool) -> Option<String> {
    ask_line(login, Question::Input { title, body: body.into(), initial: String::new(), secret }).await
}

async fn ask_line(login: Login<'_>, question: Question) -> Option<String> {
    match login.hub.ask(question).await {
        Answer::Text(text) => Some(text.trim().into()),
        _ => None,
    }
}
