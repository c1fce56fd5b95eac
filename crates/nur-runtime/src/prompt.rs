//! One prompt: the request, the agent's work on it, and whatever sends the model back.

use std::sync::Arc;

use nur_agent::{Agent, Halt};
use nur_model::{Answer, Choice, Message, Purpose, Question, UserKind};
use nur_protocol::{Input, StopReason};

use crate::{
    attachments, briefing,
    checks::Checks,
    compaction::Compaction,
    gate::{Caller, Gate},
    history::MainHistory,
    hooks::StopHooks,
    memory,
    output_schema::SchemaCheck,
    session::Session,
    undo,
    window::Moment,
};

pub(crate) async fn run(session: &Arc<Session>, input: Input) -> Result<(), Halt> {
    session.reload_settings().await;
    session.check_sandbox()?;
    let model = session.model().await?;
    session.ask_for_window(&model.chosen, Moment::BeforePrompt).await;
    session.check_budget(&model.chosen)?;
    session.wait_for_servers().await?;
    let typed = input.text.clone();
    let mut request = attachments::message(session, UserKind::Prompt, input).await?;
    request.content.extend(session.output_schema.as_ref().map(|schema| schema.instructions()));
    briefing::bring_up_to_date(session)?;
    session.tend_index();
    memory::recall(session, &typed).await;
    session.tools.recall_reads(session);
    let history = MainHistory(session);
    undo::note_reverted_files(session);
    history.admit_notes()?;
    session.append(Message::User(request))?;
    undo::start_prompt(session);

    let agent = Agent {
        model: &model,
        history: &history,
        compactor: &Compaction(&model),
        gate: &Gate::new(session, Caller::main(session)),
        emit: &|event| session.emit(event),
        purpose: Purpose::Turn,
        cancel: session.cancel(),
        turns_left: session.settings().max_turns,
    };
    let ended = work(session, agent).await;
    // From here a change may be the person's. With nobody there, jobs are watched to their end.
    if session.attended {
        session.release_from_jobs(None);
    }
    if ended.as_ref().is_err_and(|halt| halt.reason == StopReason::Interrupted) {
        session.append(Message::user(UserKind::Note, "The user interrupted the work above."))?;
    }
    ended.and(session.tools.save_reads(session))
}

async fn work(session: &Arc<Session>, mut agent: Agent<'_>) -> Result<(), Halt> {
    let (mut schema, mut stop_hooks) = (SchemaCheck::default(), StopHooks::default());
    let mut checks = Checks::default();
    loop {
        let ending = agent.run().await;
        session.work.lock().outcome.result.clone_from(&ending.answer);
        match ending.halt {
            Some(halt) if halt.reason == StopReason::MaxTurns => {
                agent.turns_left = more_turns(session).await?;
                continue;
            }
            Some(halt) => return Err(halt),
            None => {}
        }
        let mut complaint = checks.complaint(session).await?;
        if complaint.is_none() {
            complaint = stop_hooks.complaint(session, &ending.answer, None).await;
        }
        if complaint.is_none() {
            complaint = schema.complaint(session, &ending.answer)?;
        }
        match complaint {
            Some(complaint) => session.append(Message::user(UserKind::Note, complaint))?,
            None => return Ok(()),
        }
    }
}

async fn more_turns(session: &Session) -> Result<u32, Halt> {
    let limit = session.settings().max_turns;
    let question = Question::Choose {
        title: format!("The limit of {limit} turns is reached, and the work is not finished"),
        body: String::new(),
        choices: vec![Choice::new("Go on", format!("for up to {limit} more turns")), Choice::new("Stop", "")],
        other: None,
    };
    if session.ask(question).await == Answer::Chosen(0) {
        return Ok(limit);
    }
    let advice = match session.attended {
        true => "Send any message to go on.".into(),
        false => format!("To go on: nur -r {} --mode {} -p continue", session.id(), session.mode()),
    };
    Err(Halt::new(
        StopReason::MaxTurns,
        format!("Stopped at the limit of {limit} turns (max_turns). {advice}"),
    ))
}
