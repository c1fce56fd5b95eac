//! `/login`, `/logout` and the first run: from a provider to a key to a model that answers.

mod steps;

use std::sync::Arc;

use nur_agent::Halt;
use nur_config::{ApiKey, Config, Origin};
use nur_model::{Answer, Choice};
use nur_providers::is_loopback;

use self::steps::{
    Pick, ask_key, choose, input, list_models, pick_model, pick_provider, try_model, typed_pick,
};
use crate::{
    Destination,
    commands::invalid,
    configure::{forget_keys, halt},
    endpoint::model_name,
    session::Session,
    view::code,
};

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
