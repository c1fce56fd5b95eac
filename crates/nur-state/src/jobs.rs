//! Telling the model and the person what becomes of background jobs when nur ends.

use nur_agent::Halt;
use nur_model::{Details, Message, ToolOutput, ToolResult};
use nur_tools::JobSummary;

use crate::{conversation::Conversation, services::Services};

const CUT_SHORT: &str = "nur itself was killed or crashed during this call, and any command that it had started was ended \
    with it. The call was not repeated. It may have run whole, in part or not at all, so look before you rely on it.";
const JOBS_ARE_GONE: &str = "nur was killed or crashed, and has been started again. Every background job from before \
    ended with it. Start again those that are still needed.";
const QUESTIONS_ARE_GONE: &str = "nur was killed or crashed, and the questions that were waiting for the user went \
    with it. Make again any such call that is still needed, and the user will be asked anew.";

pub fn running(conversation: &Conversation) -> Vec<JobSummary> {
    conversation.shell().jobs().into_iter().filter(|job| job.ending.is_none()).collect()
}

/// Whether jobs end as soon as the model finishes.
fn end_with_prompt(services: &Services) -> bool {
    !services.hub.is_watched() && !services.options.keeps_jobs
}

/// Tells the model, once, when it has started a job that will not outlast the prompt.
pub(crate) fn tell_model(services: &Services, conversation: &Conversation) {
    if end_with_prompt(services) && !running(conversation).is_empty() && conversation.mark_told_of_jobs() {
        conversation.note(
            "Background jobs and daemons are stopped when you finish, because this run has no --keep-jobs. \
             Wait for those whose work matters. If one must stay up, say so in your answer.",
        );
    }
}

/// Names the jobs that are about to be stopped, where nobody has watched them start.
pub fn warn_of_their_end(services: &Services, conversation: &Conversation) {
    let doomed: Vec<_> = running(conversation)
        .into_iter()
        .map(|job| format!("\n  {:.200}", job.command.replace('\n', " ")))
        .collect();
    if end_with_prompt(services) && !services.options.at_terminal && !doomed.is_empty() {
        services.hub.warn(format!(
            "These jobs end with this run; --keep-jobs would leave them running:{}",
            doomed.concat()
        ));
    }
}

/// For a conversation whose last process died: says what became of its calls and its jobs.
pub fn explain_crash(conversation: &Conversation) -> Result<(), Halt> {
    let messages = conversation.context().messages;
    let result_of = |message: &Message| match message {
        Message::Tool(result) => Some(result.clone()),
        _ => None,
    };
    let answered: Vec<_> =
        messages.iter().rev().map_while(|message| result_of(message)).map(|result| result.call_id).collect();
    if let Some(Message::Assistant(last)) =
        messages.iter().rev().nth(answered.len()).map(|message| &**message)
    {
        for call in last.calls().filter(|call| !answered.contains(&call.id)) {
            conversation.append(Message::Tool(ToolResult::new(&call.id, ToolOutput::error(CUT_SHORT))))?;
        }
    }
    let started_job = |message: &Message| {
        matches!(message, Message::Tool(ToolResult { details: Some(Details::LiveJob { .. }), .. }))
    };
    if messages.iter().any(|message| started_job(message)) {
        conversation.note(JOBS_ARE_GONE);
    }
    let mut last_prompt = messages.iter().rev().take_while(|message| !message.is_prompt());
    if last_prompt
        .any(|message| matches!(**message, Message::Tool(ToolResult { details: Some(Details::Parked), .. })))
    {
        conversation.note(QUESTIONS_ARE_GONE);
    }
    Ok(())
}
