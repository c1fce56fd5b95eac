//! The commands that belong to no feature of their own.

use nur_agent::{Call, Halt};
use nur_model::{Content, Message, Model, Purpose, Request, UserKind};
use nur_protocol::Event;
use nur_runtime::{Next, Scope, set_up_model};
use serde_json::json;

use crate::arguments::Error;

pub(crate) async fn exit(_: &Scope, _: &str) -> Result<Next, Error> {
    Ok(Next::Exit)
}

pub(crate) async fn detach(scope: &Scope, _: &str) -> Result<Next, Error> {
    if !scope.services.options.at_terminal && !scope.hub().is_detached() {
        return Err(Halt::invalid(
            "Only the terminal UI can detach. Start a run in the background with `nur -p PROMPT --detach`.",
        )
        .into());
    }
    Ok(Next::Detach)
}

pub(crate) async fn copy(scope: &Scope, _: &str) -> Result<(), Error> {
    let messages = scope.conversation.context().messages;
    let answers = messages.iter().rev().filter(|message| matches!(***message, Message::Assistant(_)));
    let text = answers.map(|message| message.text()).find(|text| !text.is_empty());
    scope
        .hub()
        .emit(Event::Copy { text: text.ok_or_else(|| Halt::invalid("There is no answer to copy yet."))? });
    Ok(())
}

pub(crate) async fn shell(scope: &Scope, command: &str) -> Result<Next, Error> {
    if command.is_empty() {
        return Err(Error::Usage);
    }
    let call = Call::made_by("user", "bash", json!({ "command": command, "unsandboxed": true }));
    let output = nur_runtime::call_for_person(scope, &call).await;
    let output = Content::join_text(&output.content);
    scope.conversation.note(format!("The user ran a command of their own.\n$ {command}\n{output}"));
    // A person has read it already, in the call's card.
    Ok(if scope.hub().is_watched() { Next::Nothing } else { Next::Answer(output) })
}

/// The request extends the conversation, so it hits the cache, but neither side of it is kept.
pub(crate) async fn aside(scope: &Scope, question: &str) -> Result<(), Error> {
    if question.is_empty() {
        return Err(Error::Usage);
    }
    let model = set_up_model(scope).await?;
    let mut conversation = scope.conversation.context();
    let question = scope.settings().current().masker().mask(question).into_owned();
    let text = format!("A side question. Answer briefly from what you know, and call no tools:\n{question}");
    conversation.messages.push(Message::user(UserKind::Prompt, text).into());
    let request = Request {
        system: &conversation.system,
        tools: &conversation.tools,
        messages: &conversation.messages,
        purpose: Purpose::Turn,
    };
    let answer = model.reply(request, &mut |_| {}).await?.text();
    scope.hub().report(if answer.is_empty() { "That needs tools, so ask it as a prompt." } else { &answer });
    Ok(())
}
