//! The commands that belong to no feature of their own.

use std::sync::Arc;

use nur_agent::Halt;
use nur_model::{Content, Message, Model, Purpose, Request, UserKind};
use nur_protocol::{CommandInfo, Event};
use serde_json::json;

use super::{COMMANDS, invalid, misuse};
use crate::{
    attachments::call_for_user,
    session::Session,
    view::{code, table},
};

pub(super) async fn help(session: &Arc<Session>, _: &str) -> Result<(), Halt> {
    let slashed = |CommandInfo { name, usage, summary }| [code(format!("/{name} {usage}").trim()), summary];
    let signs = COMMANDS.iter().filter(|command| !command.name.starts_with(char::is_alphabetic));
    let signs =
        signs.map(|command| [code(format!("{}{}", command.name, command.usage)), command.summary.into()]);
    let mention = [code("@PATH"), "Attach a file, an image or a directory".into()];
    session.report(table(
        ["Type", "To"],
        session.commands().into_iter().map(slashed).chain(signs).chain([mention]),
    ));
    Ok(())
}

pub(super) async fn exit(session: &Arc<Session>, _: &str) -> Result<(), Halt> {
    session.exit.cancel();
    Ok(())
}

pub(super) async fn copy(session: &Arc<Session>, _: &str) -> Result<(), Halt> {
    let messages = session.conversation().messages;
    let answers = messages.iter().rev().filter(|message| matches!(***message, Message::Assistant(_)));
    let text = answers.map(|message| message.text()).find(|text| !text.is_empty());
    session.emit(Event::Copy { text: text.ok_or_else(|| invalid("There is no answer to copy yet."))? });
    Ok(())
}

pub(super) async fn shell(session: &Arc<Session>, command: &str) -> Result<(), Halt> {
    if command.is_empty() {
        return Err(misuse("!"));
    }
    let output = call_for_user(session, "bash", json!({ "command": command, "unsandboxed": true })).await;
    let output = Content::join_text(&output.content);
    session.inbox.note(format!("The user ran a command of their own.\n$ {command}\n{output}"));
    if !session.attended {
        session.work.lock().outcome.result = output;
    }
    Ok(())
}

/// The request extends the conversation, so it hits the cache, but neither side of it is kept.
pub(super) async fn aside(session: &Arc<Session>, question: &str) -> Result<(), Halt> {
    if question.is_empty() {
        return Err(misuse("btw"));
    }
    let model = session.model().await?;
    let mut conversation = session.conversation();
    let question = session.mask(question);
    let text = format!("A side question. Answer briefly from what you know, and call no tools:\n{question}");
    conversation.messages.push(Message::user(UserKind::Prompt, text).into());
    let request = Request {
        system: &conversation.system,
        tools: &conversation.tools,
        messages: &conversation.messages,
        purpose: Purpose::Turn,
    };
    let answer = model.reply(request, &mut |_| {}).await?.text();
    session.report(if answer.is_empty() { "That needs tools, so ask it as a prompt." } else { &answer });
    Ok(())
}
