//! `/login`, `/logout` and the first run: from a provider to a key to a model that answers.

use std::sync::Arc;

use nur_agent::Halt;
use nur_config::{ApiKey, Config, Origin, Secret};
use nur_model::{Answer, Choice, Message, Model, Purpose, Question, Request, UserKind};
use nur_protocol::Event;
use nur_providers::{Provider, discover, is_loopback, usual_addresses};

use crate::{
    Destination,
    commands::invalid,
    configure::{forget_keys, halt},
    destination::provider_ids,
    endpoint::{Plan, model_name},
    session::Session,
    view::code,
};

/// A provider's id, an address, or both.
type Pick = (Option<String>, Option<String>);

/// Fills in what the settings lack. Whatever is still missing afterwards is the caller's error.
pub(crate) async fn complete_setup(session: &Arc<Session>) -> Result<(), Halt> {
    let config = session.config();
    let candidates = Destination::candidates(&config)?;
    match &candidates[..] {
        [only] if !only.lacks_key(&config) => {
            if model_name(&config, only).is_none() {
                adopt_served_model(session, only).await?;
            }
            Ok(())
        }
        _ if !session.attended => Ok(()),
        [] => command(session, "").await,
        [only] => set_up(session, (only.named_id().map(String::from), Some(only.base_url.clone()))).await,
        several => {
            let choice = |each: &Destination| {
                Choice::new(
                    each.title(),
                    each.key.as_ref().map(|key| key.origin.to_string()).unwrap_or_default(),
                )
            };
            let title = "There are keys for several providers. Which one should nur use?";
            let Answer::Chosen(index) =
                choose(session, title, "", several.iter().map(choice).collect(), None).await
            else {
                return Ok(());
            };
            session.save_settings(&[("provider", several.get(index).map(Destination::id))])?;
            Box::pin(complete_setup(session)).await
        }
    }
}

/// Takes a server's only model, or asks which.
async fn adopt_served_model(session: &Session, destination: &Destination) -> Result<(), Halt> {
    let listed = list_models(session, destination).await;
    let model = match &listed[..] {
        [only] => Some(only.clone()),
        _ if session.attended => pick_model(session, destination, listed).await,
        [] => None,
        _ => {
            let (title, models) = (destination.title(), listed.join(", "));
            return Err(invalid(format!(
                "No model is set. Name one with `--model` or NUR_MODEL; {title} has {models}."
            )));
        }
    };
    model.map_or(Ok(()), |model| session.override_setting("the server's list", "model", Some(&model)))
}

pub(crate) async fn command(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    match if arguments.is_empty() { pick_provider(session).await } else { Some(typed_pick(arguments)) } {
        Some(pick) => set_up(session, pick).await,
        None => Ok(()),
    }
}

pub(crate) async fn logout(session: &Arc<Session>, provider: &str) -> Result<(), Halt> {
    session.report(forget_keys(&session.config(), Some(provider).filter(|id| !id.is_empty()))?);
    session.choose_model().ok();
    Ok(())
}

fn typed_pick(text: &str) -> Pick {
    let text = text.trim();
    if text.contains("://") {
        (Provider::at(text).map(|row| row.id.into()), Some(text.into()))
    } else {
        (Some(text.to_lowercase()), None)
    }
}

async fn pick_provider(session: &Session) -> Option<Pick> {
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

/// The settings as they would be with this endpoint in place of the present one.
fn pointed_at(config: &Config, (id, url): &Pick) -> Result<(Config, Destination), Halt> {
    let mut trial = config.overrides.clone();
    ["provider", "base_url", "model", "api"].into_iter().for_each(|key| trial.unset(key));
    for (key, value) in [("provider", id), ("base_url", url)] {
        value.iter().for_each(|value| trial.set("/login", key, value));
    }
    let mut config = config.reload_with(&trial).map_err(invalid)?;
    config.settings.provider.clone_from(id);
    config.settings.base_url.clone_from(url);
    config.settings.api = None;
    let destination = Destination::named_or_default(&config)?;
    Ok((config, destination))
}

async fn set_up(session: &Session, mut pick: Pick) -> Result<(), Halt> {
    let (mut config, mut destination) = pointed_at(&session.config(), &pick)?;
    if destination.base_url.is_empty() {
        let Some(url) = input(session, format!("The base URL of {}", destination.row.name), "", false).await
        else {
            return Ok(());
        };
        pick.1 = Some(url);
        (config, destination) = pointed_at(&config, &pick)?;
    }
    let (mut typed, mut needs_key) = (None, !destination.row.local && !is_loopback(&destination.base_url));
    let model = loop {
        if needs_key {
            let Some(key) = ask_key(session, &destination).await else { return Ok(()) };
            if !key.expose().is_empty() {
                destination.key = Some(ApiKey { secret: key.clone(), origin: Origin::Default });
                typed = Some(key);
            }
        }
        let listed = list_models(session, &destination).await;
        let Some(model) = pick_model(session, &destination, listed).await else { return Ok(()) };
        let Err(failure) = try_model(session, &config, &destination, &model).await else { break model };
        let choices = ["Enter a key", "Pick another model", "Save it anyway"]
            .map(|label| Choice::new(label, ""))
            .into();
        match choose(session, "That did not work", &code(failure), choices, None).await {
            Answer::Chosen(2) => break model,
            Answer::Chosen(index) => needs_key = index == 0,
            _ => return Ok(()),
        }
    };
    if let Some(key) = typed {
        config.save_key(&config.key_to_save(&destination.target(), key)).map_err(halt)?;
    }
    adopt(session, &destination, &model)
}

/// Saves the choice, and makes it hold in this session even where a variable or a project outranks it.
fn adopt(session: &Session, destination: &Destination, model: &str) -> Result<(), Halt> {
    let (id, url) = (destination.named_id(), destination.base_url.as_str());
    let own = id.and_then(|id| session.settings().providers.get(id)?.base_url.clone());
    let is_usual = id.is_some() && own.as_deref().unwrap_or(destination.row.base_url) == url;
    let keys = ["provider", "base_url", "model", "api"];
    let changes: Vec<_> =
        keys.into_iter().zip([id, Some(url).filter(|_| !is_usual), Some(model), None]).collect();
    session.change_overrides(|overrides| keys.into_iter().for_each(|key| overrides.unset(key)))?;
    let file = session.config().user_file();
    let uses_files_key = destination.key.as_ref().is_some_and(|key| {
        key.origin == *session.config().origin("api_key") && key.origin != Origin::Default
    });
    if !uses_files_key && file.set_key_aside().map_err(halt)? {
        session.inform(format!(
            "The earlier `api_key` in {} is now a comment.",
            session.abbreviate(file.path())
        ));
    }
    session.save_settings(&changes)?;

    let config = session.config();
    let outranks =
        |key: &&str| matches!(config.origin(key), Origin::Variable(_)) || config.origin(key).in_project();
    if let Some(key) = keys.into_iter().find(outranks) {
        session.warn(format!(
            "{} sets `{key}`, and will outrank this choice in new sessions.",
            config.origin(key)
        ));
        let held = [
            ("provider", id),
            ("base_url", Some(url)),
            ("model", Some(model)),
            ("api", Some(destination.wire.as_str())),
        ];
        session.change_overrides(|overrides| {
            held.into_iter()
                .for_each(|(key, value)| value.iter().for_each(|value| overrides.set("/login", key, value)));
        })?;
    }
    let chosen = session.choose_model()?;
    if let Some(key) = chosen
        .destination()
        .key
        .as_ref()
        .filter(|key| Some(&key.secret) != destination.key.as_ref().map(|key| &key.secret))
    {
        session.warn(format!(
            "The key from {} is used in place of the saved one. Remove it there to use this one.",
            key.origin
        ));
    }
    session.inform(format!("Using {model} from {}.", destination.title()));
    Ok(())
}

async fn ask_key(session: &Session, destination: &Destination) -> Option<Secret> {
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

async fn list_models(session: &Session, destination: &Destination) -> Vec<String> {
    session.emit(Event::Activity { text: format!("Asking {} for its models", destination.title()) });
    let Ok(chosen) = Plan::new(&session.config(), destination.clone(), "", session.id()).connect() else {
        return Vec::new();
    };
    chosen.client.models().await.unwrap_or_default().into_iter().map(|model| model.id).collect()
}

async fn pick_model(session: &Session, destination: &Destination, mut models: Vec<String>) -> Option<String> {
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

async fn try_model(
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

async fn choose(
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

async fn input(session: &Session, title: String, body: &str, secret: bool) -> Option<String> {
    match session.ask(Question::Input { title, body: body.into(), initial: String::new(), secret }).await {
        Answer::Text(text) => Some(text.trim().into()),
        _ => None,
    }
}
