//! Telling the views, and the host files, how the session stands.

use std::sync::Arc;

use nur_context::InstructionFiles;
use nur_endpoint::{ChosenModel, Destination};
use nur_home::Pricing;
use nur_protocol::{Event, SessionInfo, Status, VERSION};
use nur_settings::Inventory;

use crate::{conversation::Conversation, services::Services};

/// At start-up, and whenever another conversation takes this one's place.
pub fn session(services: &Services, conversation: &Conversation) {
    let places = &conversation.main.places;
    let resolved = services.settings.current();
    let instructions = resolved.instructions(&mut InstructionFiles::new(places.clone())).value;
    let mut files = resolved.config.files.clone();
    files.extend(instructions.into_iter().map(|file| file.source));
    let imported = services.hub.is_watched().then(|| Inventory::take(&resolved, places).summary()).flatten();
    services.hub.emit(Event::Session(SessionInfo {
        protocol: VERSION,
        session_id: conversation.id().into(),
        cwd: places.cwd.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
        files,
        imported,
        modes: nur_settings::all_modes(),
        efforts: nur_settings::all_efforts(),
    }));
    let idle = nur_home::Status { state: "idle".into(), ..Default::default() };
    services.host_files.board.update(|status| *status = idle);
    status(services, conversation);
}

pub fn status(services: &Services, conversation: &Conversation) {
    let chosen = services.model(None, conversation.id()).ok();
    let spend = conversation.journal().spend();
    let status = Status {
        mode: services.settings.mode(),
        provider: chosen.as_ref().map(|model| model.destination().id().into()).unwrap_or_default(),
        model: chosen.as_ref().map(|model| model.name().into()).unwrap_or_default(),
        effort: services.settings.current().settings().reasoning_effort.to_string(),
        branch: nur_git::Directories::of(conversation.main.places.root()).and_then(|git| git.branch()),
        jobs: conversation.shell().jobs().iter().filter(|job| job.ending.is_none()).count(),
        sandboxed: services.sandboxes.is_on(),
        context_tokens: conversation.context_tokens(),
        context_window: chosen.as_ref().map_or(0, |model| services.window_of(model)),
        usage: spend.usage,
        cost_usd: spend.cost_usd(),
        display_cost: services.settings.current().settings().display_cost,
    };
    let rates = chosen.as_ref().and_then(|model| model.rates());
    let variables = chosen.iter().flat_map(|model| model.destination().row.key_variables);
    services.host_files.board.update(|file| {
        file.provider.clone_from(&status.provider);
        file.model.clone_from(&status.model);
        file.session_id = conversation.id().into();
        file.cwd = conversation.main.places.cwd.to_string_lossy().into();
        file.usage_session = status.usage;
        file.estimated_cost_usd_session = status.cost_usd;
        file.pricing = Pricing {
            input_per_mtok_usd: rates.map(|rates| rates.input),
            output_per_mtok_usd: rates.map(|rates| rates.output),
        };
        file.env_keys = ["NUR_API_KEY"].iter().chain(variables).map(ToString::to_string).collect();
    });
    services.hub.emit(Event::Status(status));
    if let Some(chosen) = &chosen {
        explain_choice(services, chosen);
    }
}

/// A server that cannot list its models leaves the one in use, and the aliases.
pub async fn models(services: Arc<Services>, session_id: String) {
    let mut models = Vec::new();
    if let Ok(chosen) = services.model(None, &session_id) {
        let listed = chosen.client.models().await.unwrap_or_default();
        models = nur_endpoint::model_choices(
            services.settings.current().settings(),
            chosen.client.options(),
            listed,
        );
    }
    services.hub.emit(Event::Models { models });
}

/// Says once which provider is used, where nothing but a variable picked it.
fn explain_choice(services: &Services, chosen: &ChosenModel) {
    let destination = chosen.destination();
    if let Some(variable) = destination.key_variable().or(destination.gateway_variable)
        && !Destination::is_named(&services.settings.current().config)
        && services.announced.lock().replace(destination.clone()).as_ref() != Some(destination)
    {
        let provider = format!("{} ({})", destination.title(), destination.id());
        services.hub.inform(format!("Using {} from {provider}, since {variable} is set.", chosen.name()));
    }
}
