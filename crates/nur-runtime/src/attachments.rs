//! From what the person typed to the message that the model reads.

use nur_agent::{Call, Halt};
use nur_gate::masking::Mask;
use nur_model::{Content, UserKind, UserMessage};
use nur_protocol::{Document, Event, Input, TypedMention};
use nur_state::services::Services;
use serde_json::json;

use crate::{main_agent::call_for_person, scope::Scope};

/// Shows that something which the person typed has been taken up, and keeps it for the editor's history.
pub(crate) fn echo(services: &Services, input: &Input) {
    services.host_files.remember_prompt(&services.settings.current().masker().mask(&input.text));
    services.hub.emit(Event::User { text: input.text.clone() });
}

/// The first piece of the message is always the text as typed, short of any key.
/// Fails if a hook refuses the input.
pub(crate) async fn message(scope: &Scope, kind: UserKind, input: Input) -> Result<UserMessage, Halt> {
    let Input { text, images, mut files, attached, documents } = input;
    let mut said: Vec<_> =
        [text.clone()].into_iter().chain(attached).filter(|text| !text.is_empty()).collect();
    // Masked already here, so that no hook is given the key, and the person hears of it.
    if said.mask(&scope.settings().current().key_masker()) {
        scope.hub().warn("Your message held one of your keys, so its value is masked.");
    }
    scope.hooks().before_prompt(&said.join("\n\n")).await?;

    for mention in TypedMention::all(&text) {
        match mention.names().map(|name| scope.places().resolve(name)).find(|path| path.exists()) {
            Some(path) if !files.contains(&path) => files.push(path),
            None if mention.looks_like_a_file() => {
                scope
                    .hub()
                    .warn(format!("There is no file {}, so nothing is attached for it.", mention.address()));
            }
            _ => {}
        }
    }
    let mut content: Vec<_> = said.into_iter().map(Content::text).collect();
    for document in documents {
        content.push(Content::text(show(scope, document).await));
    }
    for path in files {
        let tool = if path.is_dir() { "list_dir" } else { "read_file" };
        let call = Call::made_by("user", tool, json!({ "path": path.to_string_lossy() }));
        content.extend(
            attach(scope, &path.to_string_lossy(), &call, scope.settings().current().may_show(&path)).await?,
        );
    }
    let mut resources: Vec<_> = TypedMention::all(&text).map(TypedMention::address).collect();
    resources.dedup();
    for mention in resources {
        if let Ok(Some((uri, call))) =
            scope.turn.interruptible(scope.services.mcp.resource_call(mention)).await
        {
            content.extend(attach(scope, uri, &call, true).await?);
        }
    }
    for image in images {
        let prepared = tokio::task::spawn_blocking(move || nur_tools::prepare_image(&image))
            .await
            .map_err(Halt::error)?;
        content.push(Content::Image(prepared.map_err(|error| unsent("An image", error))?));
    }
    Ok(UserMessage { kind, content })
}

async fn show(scope: &Scope, Document { uri, path, text }: Document) -> String {
    let settings = scope.settings().current();
    if path.is_some_and(|path| !settings.may_show(&path)) {
        scope.hub().warn(format!("A rule keeps {uri} from the model, so it is told only that."));
        return format!("The user attached {uri}, which a rule keeps from you.");
    }
    settings.refresh_secrets().await;
    format!("The user attached {uri}:\n{}", settings.masker().mask(&text))
}

/// An attachment is read through the gate, so deny rules and limits hold.
async fn attach(scope: &Scope, name: &str, call: &Call, is_allowed: bool) -> Result<Vec<Content>, Halt> {
    let heading = Content::text(format!("The user attached {name}. What {} gave for it:", call.name));
    let output = call_for_person(scope, call).await;
    if output.is_error && !scope.turn.cancel.is_cancelled() {
        let why = Content::join_text(&output.content);
        if is_allowed {
            return Err(unsent(name, why));
        }
        scope.hub().warn(format!("A rule keeps {name} from the model, so it is told only that. {why}"));
    }
    Ok([vec![heading], output.content].concat())
}

fn unsent(attachment: &str, why: impl std::fmt::Display) -> Halt {
    Halt::invalid(format!("{attachment} cannot be attached, so the prompt was not sent: {why}"))
}
