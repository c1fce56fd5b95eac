//! The order of a login's steps, and saving what came of them.

use nur_agent::Halt;
use nur_config::{ApiKey, Config, Origin};
use nur_endpoint::{Destination, model_name};
use nur_model::{Choice, markdown::code};
use nur_providers::is_loopback;
use nur_settings::Error;

use crate::steps::{
    Login, Pick, ask_key, input, list_models, pick_model, pick_provider, sign_in_with_browser, try_model,
    wants_browser,
};

/// The settings that say which model is used, and where.
const KEYS: [&str; 4] = ["provider", "base_url", "model", "api"];

/// What the person can do about a model that did not answer.
#[derive(Clone, Copy, PartialEq)]
enum Remedy {
    EnterKey,
    PickModel,
    SaveAnyway,
}

/// Fills in what the settings lack. Whatever is still missing afterwards is the caller's error.
pub async fn complete_setup(login: Login<'_>) -> Result<(), Halt> {
    let resolved = login.settings.current();
    let config = &resolved.config;
    let candidates = Destination::candidates(config)?;
    match &candidates[..] {
        [only] if !only.lacks_key(config) && !only.base_url.is_empty() => {
            if model_name(config, only).is_none() {
                adopt_served_model(login, only).await?;
            }
            Ok(())
        }
        _ if !login.hub.is_watched() => Ok(()),
        [] => log_in(login, "").await,
        [only] => {
            let url = Some(only.base_url.clone()).filter(|url| !url.is_empty());
            set_up(login, Pick { id: only.named_id().map(String::from), url }).await
        }
        several => {
            let choice = |each: &Destination| {
                Choice::new(
                    each.title(),
                    each.key.as_ref().map(|key| key.origin.to_string()).unwrap_or_default(),
                )
            };
            let title = "There are keys for several providers. Which one should nur use?";
            let offers = several.iter().map(|each| (each.id(), choice(each)));
            let Some(id) = login.hub.choose(title, "", offers).await else { return Ok(()) };
            login.settings.save(&[("provider", Some(id))])?;
            Box::pin(complete_setup(login)).await
        }
    }
}

/// Takes a server's only model, or asks which.
async fn adopt_served_model(login: Login<'_>, destination: &Destination) -> Result<(), Halt> {
    let listed = list_models(login, destination).await;
    let model = match &listed[..] {
        [only] => Some(only.clone()),
        _ if login.hub.is_watched() => pick_model(login, destination, listed, "").await,
        [] => None,
        _ => {
            let title = destination.title();
            let models = listed.join(", ");
            return Err(Halt::invalid(format!(
                "No model is set. Name one with `--model` or NUR_MODEL; {title} has {models}."
            )));
        }
    };
    let Some(model) = model else { return Ok(()) };
    Ok(login.settings.override_key("the server's list", "model", Some(&model))?)
}

/// Sets up the provider or address in `arguments`, or one that the person picks.
pub async fn log_in(login: Login<'_>, arguments: &str) -> Result<(), Halt> {
    match if arguments.is_empty() { pick_provider(login).await } else { Some(Pick::typed(arguments)) } {
        Some(pick) => set_up(login, pick).await,
        None => Ok(()),
    }
}

/// The settings as they would be with this endpoint in place of the present one.
fn pointed_at(config: &Config, Pick { id, url }: &Pick) -> Result<(Config, Destination), Halt> {
    let mut trial = config.overrides.clone();
    for key in KEYS {
        trial.unset(key);
    }
    for (key, value) in [("provider", id), ("base_url", url)] {
        if let Some(value) = value {
            trial.set("/login", key, value);
        }
    }
    let mut config = config.reload_with(&trial).map_err(Error::from)?;
    config.settings.provider.clone_from(id);
    config.settings.base_url.clone_from(url);
    config.settings.api = None;
    let destination = Destination::named_or_default(&config)?;
    Ok((config, destination))
}

async fn set_up(login: Login<'_>, mut pick: Pick) -> Result<(), Halt> {
    let (mut config, mut destination) = pointed_at(&login.settings.current().config, &pick)?;
    if destination.base_url.is_empty() {
        let Some(url) = input(login, format!("The base URL of {}", destination.row.name), "", false).await
        else {
            return Ok(());
        };
        pick.url = Some(url);
        (config, destination) = pointed_at(&config, &pick)?;
    }
    let mut typed = None;
    let may_be_open = destination.row.local || is_loopback(&destination.base_url);
    let has_other_key = destination.key_source.is_some() || destination.gateway_variable.is_some();
    let mut needs_key = destination.lacks_key(&config) || !(may_be_open || has_other_key);
    let mut tried = String::new();
    let model = loop {
        if needs_key && destination.gateway_variable.is_some() {
            // A key that is typed here is saved, and a variable's gateway gets no saved key.
            pick.url = Some(destination.base_url.clone());
            (config, destination) = pointed_at(&config, &pick)?;
        }
        let Some(uses_browser) =
            (if needs_key { wants_browser(login, &destination).await } else { Some(false) })
        else {
            return Ok(());
        };
        if uses_browser {
            if !sign_in_with_browser(login, &config, &destination).await? {
                return Ok(());
            }
            typed = None;
            (config, destination) = pointed_at(&config, &pick)?;
        } else if needs_key {
            let Some(key) = ask_key(login, &destination).await else { return Ok(()) };
            if !key.expose().is_empty() {
                destination.key = Some(ApiKey { secret: key.clone(), origin: Origin::Default });
                destination.key_source = None;
                typed = Some(key);
            }
        }
        let listed = list_models(login, &destination).await;
        let Some(model) = pick_model(login, &destination, listed, &tried).await else { return Ok(()) };
        let Err(failure) = try_model(login, &config, &destination, &model).await else { break model };
        let offers = [
            (
                Remedy::EnterKey,
                Choice::new(if destination.is_subscription() { "Sign in again" } else { "Enter a key" }, ""),
            ),
            (Remedy::PickModel, Choice::new("Pick another model", "")),
            (Remedy::SaveAnyway, Choice::new("Save it anyway", "")),
        ];
        match login.hub.choose("That did not work", code(failure), offers).await {
            Some(Remedy::SaveAnyway) => break model,
            Some(remedy) => needs_key = remedy == Remedy::EnterKey,
            None => return Ok(()),
        }
        tried = model;
    };
    if let Some(key) = typed {
        config.save_key(&config.key_to_save(&destination.target(), key)).map_err(Error::from)?;
    }
    adopt(login, &destination, &model)
}

/// Saves the choice, and makes it hold in this session even where a variable or a project outranks it.
fn adopt(login: Login<'_>, destination: &Destination, model: &str) -> Result<(), Halt> {
    let id = destination.named_id();
    let url = destination.base_url.as_str();
    let own = id.and_then(|id| login.settings.current().settings().providers.get(id)?.base_url.clone());
    let is_usual = destination.gateway_variable.is_some()
        || (id.is_some() && own.as_deref().unwrap_or(destination.row.base_url) == url);
    let changes: Vec<_> =
        KEYS.into_iter().zip([id, Some(url).filter(|_| !is_usual), Some(model), None]).collect();
    login.settings.change_overrides(|overrides| KEYS.into_iter().for_each(|key| overrides.unset(key)))?;
    let file = login.settings.current().config.user_file();
    let uses_files_key = destination.key.as_ref().is_some_and(|key| {
        key.origin == *login.settings.current().config.origin("api_key") && key.origin != Origin::Default
    });
    if !uses_files_key && file.set_key_aside().map_err(Error::from)? {
        login.hub.inform(format!(
            "The earlier `api_key` in {} is now a comment.",
            login.settings.places().abbreviate(file.path())
        ));
    }
    login.settings.save(&changes)?;

    let resolved = login.settings.current();
    let config = &resolved.config;
    let outranks =
        |key: &&str| matches!(config.origin(key), Origin::Variable(_)) || config.origin(key).in_project();
    if let Some(key) = KEYS.into_iter().find(outranks) {
        login.hub.warn(format!(
            "{} sets `{key}`, and will outrank this choice in new sessions.",
            config.origin(key)
        ));
        let held = [
            ("provider", id),
            ("base_url", Some(url)),
            ("model", Some(model)),
            ("api", Some(destination.wire.as_str())),
        ];
        login.settings.change_overrides(|overrides| {
            for (key, value) in held {
                if let Some(value) = value {
                    overrides.set("/login", key, value);
                }
            }
        })?;
    }
    let in_use = login.settings.current().endpoint.clone()?;
    if let Some(key) =
        in_use.key.as_ref().filter(|key| Some(&key.secret) != destination.key.as_ref().map(|key| &key.secret))
    {
        login.hub.warn(format!(
            "The key from {} is used in place of the saved one. Remove it there to use this one.",
            key.origin
        ));
    }
    login.hub.inform(format!("Using {model} from {}.", destination.title()));
    Ok(())
}
