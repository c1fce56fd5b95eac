//! One prompt: the request, the agent's work on it, and whatever sends the model back.

use std::collections::BTreeMap;

use nur_agent::{Agent, Ending, FinishCheck, Halt};
use nur_checks::{ProjectChecks, Rounds, SchemaCheck};
use nur_endpoint::Moment;
use nur_memory::Recall;
use nur_model::{Content, Message, Purpose, UserKind};
use nur_protocol::{Input, StopReason};
use nur_session::Key;
use nur_state::{conversation::Conversation, updates};

use crate::{
    attachments,
    history::{MainCompactor, MainHistory},
    lifecycle::refresh_settings,
    limits, main_agent,
    meter::{Metered, set_up_model},
    registries,
    scope::Scope,
    unfinished::{OpenTasks, ParkedQuestions},
};

/// Which files the model has read, so that it need not read them again after a resume.
const READS: Key<BTreeMap<String, String>> = Key::new("reads");

/// The error is for a prompt that never reached the model.
pub(crate) async fn run(scope: &Scope, input: Input) -> Result<Ending, Halt> {
    let model = check_ready(scope).await?;
    record_request(&model, input).await?;
    let mut ending =
        work(&model).await.unwrap_or_else(|halt| Ending { halt: Some(halt), ..Ending::default() });
    scope.approver().give_up_parked();
    ending.halt = scope.turn.hooks.halt().or(ending.halt);
    // From here a change may be the person's. With nobody there, jobs are watched to their end.
    if scope.hub().is_watched() {
        scope.conversation.main.confined.release(None);
    }
    let saved = record_end(&scope.conversation, &ending);
    ending.halt = ending.halt.or(saved.err());
    Ok(ending)
}

/// All that can refuse a prompt before anything of it is stored. The settings come first, since the
/// rest depends on them.
async fn check_ready(scope: &Scope) -> Result<Metered, Halt> {
    let Scope { services, conversation, turn, .. } = scope;
    turn.interruptible(refresh_settings(services)).await?;
    services.sandboxes.check(&services.hub)?;
    let model = set_up_model(scope).await?;
    turn.interruptible(registries::offer_once(scope)).await?;
    services.models.ask_for_window(&model.chosen, Moment::BeforePrompt).await;
    model.check_budget()?;
    turn.interruptible(services.mcp.prepare(conversation.id())).await??;
    Ok(model)
}

/// Appends the request, after all that the model should read before it.
async fn record_request(Metered { scope, chosen }: &Metered, input: Input) -> Result<(), Halt> {
    let Scope { services, conversation, turn, .. } = scope;
    let typed = input.text.clone();
    // Before the conversation is touched, since a hook may refuse it.
    let mut request = attachments::message(scope, UserKind::Prompt, input).await?;
    let has_image = request.content.iter().any(|part| matches!(part, Content::Image(_)));
    if has_image && chosen.client.info().text_only {
        let model = chosen.name();
        return Err(Halt::invalid(format!(
            "{model} reads no images. Leave the image out, or pick another model."
        )));
    }
    request.content.extend(services.options.output_schema.as_ref().map(|schema| schema.instructions()));

    updates::before_prompt(services, conversation, || main_agent::toolbox(scope).listing(chosen.name()))?;
    conversation.main.kit.workspace.recall_reads(conversation.journal().get(READS).unwrap_or_default());
    if services.hub.is_watched() {
        nur_memory::code::update_in_background(&services.settings.current());
        services.settings.current().refresh_secrets_in_background();
    }
    let recall = Recall {
        settings: &services.settings,
        hub: &services.hub,
        children: &services.children,
        session_id: conversation.id(),
    };
    let recalled =
        turn.interruptible(recall.note(&typed, &conversation.context().messages)).await.unwrap_or_default();
    let of_copy = services.verification.open(&mut conversation.journal())?;
    let of_undo = nur_rewind::note_for_model(scope.places(), conversation.id());
    for note in [of_copy, recalled, of_undo].into_iter().flatten() {
        conversation.note(note);
    }
    updates::before_request(services, conversation)?;

    conversation.append(Message::User(request))?;
    if let Some((mark, prompt)) = conversation.journal().prompts().last() {
        services.undo.start_prompt(conversation.id(), mark, prompt);
    }
    Ok(())
}

async fn work(model: &Metered) -> Result<Ending, Halt> {
    let scope = &model.scope;
    let Scope { services, turn, .. } = scope;
    let gate = main_agent::gate(scope);
    let checks_gate = main_agent::gate_with(scope, scope.conversation.main.kit.bash_for_checks());
    services.shells.prepare();
    let (examiner, briefing) = services.verification.begin(&checks_gate, &turn.cancel).await?;
    if let Some(note) = briefing {
        services.verification.save(&mut scope.conversation.journal(), None)?;
        scope.conversation.note(note);
    }
    // In the order in which they run. A new check at the finish is added here.
    let mut checks: Vec<Box<dyn FinishCheck>> = vec![
        Box::new(ParkedQuestions(scope)),
        Box::new(OpenTasks { scope, has_nudged: false }),
        Box::new(ProjectChecks {
            settings: &services.settings,
            hub: &services.hub,
            undo: &services.undo,
            gate: &checks_gate,
            cancel: &turn.cancel,
            activity: services.verification.activity(),
            rounds: Rounds::default(),
        }),
        Box::new(crate::assembly::stop_hooks(scope, scope.hooks(), None)),
        // After the hooks, which may change files.
        Box::new(examiner),
    ];
    if let Some(schema) = &services.options.output_schema {
        checks.push(Box::new(SchemaCheck::new(schema)));
    }
    let agent = Agent {
        model,
        history: &MainHistory(scope),
        compactor: &MainCompactor(model),
        gate: &gate,
        emit: &|event| services.hub.emit(event),
        purpose: Purpose::Turn,
        cancel: turn.cancel.clone(),
        turns_left: services.settings.turn_limit(),
    };
    let tell = |result| {
        let saved = services.verification.save(&mut scope.conversation.journal(), None);
        saved.unwrap_or_else(|halt| services.hub.warn(halt));
        scope.conversation.note(result);
    };
    let working = run_to_the_end(scope, agent, &mut checks);
    Ok(services
        .verification
        .beside_first_check(&checks_gate, &turn.cancel.child_token(), tell, working)
        .await)
}

/// Goes past the turn limit for as long as the person grants more.
async fn run_to_the_end(
    scope: &Scope,
    mut agent: Agent<'_>,
    checks: &mut [Box<dyn FinishCheck + '_>],
) -> Ending {
    let mut granted = agent.turns_left;
    loop {
        let ending = agent.run_until_accepted(checks).await;
        if ending.halt.as_ref().is_none_or(|halt| halt.reason != StopReason::MaxTurns) {
            return ending;
        }
        agent.turns_left = match limits::more_turns(scope, granted).await {
            Ok(turns) => turns,
            Err(halt) => return Ending { halt: Some(halt), ..ending },
        };
        granted = granted.saturating_add(agent.turns_left);
    }
}

fn record_end(conversation: &Conversation, ending: &Ending) -> Result<(), Halt> {
    if ending.halt.as_ref().is_some_and(|halt| halt.reason == StopReason::Interrupted) {
        conversation.append(Message::user(UserKind::Note, "The user interrupted the work above."))?;
    }
    conversation.store_shell()?;
    let reads = conversation.main.kit.workspace.latest_reads();
    if reads.is_empty() {
        return Ok(());
    }
    conversation.journal().set(READS, &reads).map_err(Halt::error)
}
