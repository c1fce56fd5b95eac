//! Asking whether to go on, when a prompt reaches its limit on turns or on spend.

use nur_agent::Halt;
use nur_model::{Choice, Meaning, Purpose};
use nur_protocol::StopReason;
use nur_providers::Provider;
use nur_session::Spend;

use crate::scope::Scope;

#[derive(Clone, Copy)]
enum More {
    AsMuchAgain,
    UntilDone,
}

/// `None` if the person says to stop, or nobody can be asked.
async fn ask(scope: &Scope, title: String, step: String) -> Option<More> {
    let offers = [
        (Some(More::AsMuchAgain), Choice::new("Go on", step).meaning(Meaning::Yes)),
        (
            Some(More::UntilDone),
            Choice::new("Go on until done", "and do not ask this again for this prompt")
                .meaning(Meaning::Always),
        ),
        (None, Choice::new("Stop", "")),
    ];
    scope.turn.interruptible(scope.hub().choose(title, "", offers)).await.ok()??
}

/// `flags` are those that a headless run needs in order to go on.
fn advice(scope: &Scope, flags: &str) -> String {
    if scope.hub().is_watched() {
        return "Send any message to go on.".into();
    }
    format!(
        "To go on: nur -r {} --mode {}{flags} -p continue",
        scope.conversation.id(),
        scope.settings().mode()
    )
}

/// How many more turns a prompt gets that has had `used`. Its limit grows by itself if the mode has
/// become one that is left alone.
pub(crate) async fn more_turns(scope: &Scope, used: u32) -> Result<u32, Halt> {
    let limit = scope.settings().turn_limit();
    if used < limit {
        return Ok(limit - used);
    }
    let title = format!("The limit of {limit} turns is reached, and the work is not finished");
    match ask(scope, title, format!("for up to {limit} more turns")).await {
        Some(More::AsMuchAgain) => Ok(limit),
        Some(More::UntilDone) => Ok(u32::MAX),
        None => {
            let message = format!("Stopped at the limit of {limit} turns (max_turns). {}", advice(scope, ""));
            Err(Halt::new(StopReason::MaxTurns, message))
        }
    }
}

/// Before each request. The error says why none may be made.
pub(crate) async fn check_prompt_spend(scope: &Scope, purpose: Purpose) -> Result<(), String> {
    let Scope { services, turn, .. } = scope;
    let Some(limit) = nur_budget::prompt_limit(&services.settings.current().config, services.ceilings())
    else {
        return Ok(());
    };
    let mut allowance = turn.allowance.lock().await;
    let mut spend = *turn.spend.lock();
    // An unnamed server on this machine is taken to be free, yet it may be a gateway.
    let is_unnamed = services.settings.current().endpoint.as_ref().is_ok_and(|it| it.row == Provider::CUSTOM);
    if is_unnamed && spend.cost_usd() == Some(0.0) && spend.usage.total_tokens > 0 {
        spend = Spend::of_request(spend.usage, None);
    }
    let elsewhere = services.verification.spent_elsewhere();
    if purpose == Purpose::KeepWarm {
        return if allowance.has_room(limit, &spend, &elsewhere) {
            Ok(())
        } else {
            Err("The prompt is near its limit.".into())
        };
    }
    let Some(spent) = allowance.would_pass(limit, &spend, &elsewhere) else { return Ok(()) };
    match ask(scope, format!("This prompt {spent}"), "for as much again".into()).await {
        Some(More::AsMuchAgain) => allowance.renew(),
        Some(More::UntilDone) => allowance.lift(),
        None => {
            return Err(format!(
                "Stopped: this prompt {spent}. {}",
                advice(scope, " --set max_prompt_cost_usd=MORE")
            ));
        }
    }
    Ok(())
}
