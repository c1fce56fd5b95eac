//! How a session and its conversations begin and end, and how a view joins one.

use std::sync::Arc;

use nur_hook_runner::Start;
use nur_hub::Role;
use nur_model::{Content, Message};
use nur_protocol::{Event, EventSender, Level};
use nur_session::Journal;
use nur_settings::consent;
use nur_state::{
    announce, conversation::Conversation, directories, jobs, replay, resume::open_or_offer_fork,
    services::Services, updates,
};

use crate::{main_agent, meter::set_up_model, registries, scope::Scope};

/// A view that joins is shown this many, so that it opens at once however long the session.
const MAX_ATTACH_MESSAGES: usize = 1_000;

/// Tells the first view all that its first frame and its first key need.
pub(crate) fn greet(scope: &Scope) {
    show_conversation(scope);
    if scope.hub().is_watched() {
        scope.hub().emit(Event::PromptHistory { prompts: scope.settings().home().recent_prompts() });
        scope.announce_completions();
    }
    scope.hub().emit(Event::Ready);
}

/// Runs before the first submission, while the person may already be typing. `in_use` is the session
/// that was asked for, if another process has it. Returns the scope to go on in.
pub(crate) async fn open(mut scope: Scope, in_use: Option<String>) -> Scope {
    let services = scope.services.clone();
    let Services { hub, settings, store, .. } = &*services;
    if let Some(id) = in_use {
        match scope.turn.interruptible(open_or_offer_fork(store, hub, &id)).await {
            Ok(Ok(Some(fork))) => scope = adopt(&scope, fork),
            Ok(Err(halt)) => hub.warn(halt),
            Ok(Ok(None)) | Err(_) => hub.inform("This is a new session."),
        }
    }
    settings.warn_of_faults();
    let _ = scope.turn.interruptible(consent::settle(settings)).await;
    if hub.is_watched() {
        if let Err(halt) = set_up_model(&scope).await {
            hub.warn(halt);
        }
        let _ = scope.turn.interruptible(registries::offer_once(&scope)).await;
        repair_packs(&services);
        nur_memory::code::update_in_background(&settings.current());
    }
    // A required server that is missing stops the first prompt, which says so.
    let _ = services.mcp.update(scope.conversation.id()).await;
    begin_conversation(&scope, Start::Startup).await;
    scope
}

/// Runs once the work in hand has stopped.
pub(crate) async fn close(scope: &Scope) {
    jobs::warn_of_their_end(&scope.services, &scope.conversation);
    end_conversation(scope, false).await;
    scope.services.stop().await;
}

/// Ends the present conversation and begins that of `journal`.
pub(crate) async fn switch(scope: &Scope, journal: Journal) -> Scope {
    end_conversation(scope, true).await;
    let scope = adopt(scope, journal);
    begin_conversation(&scope, Start::Clear).await;
    scope
}

async fn begin_conversation(scope: &Scope, if_new: Start) {
    let is_new = scope.conversation.context().messages.is_empty();
    scope.hooks().session_start(if is_new { if_new } else { Start::Resume }).await;
}

async fn end_conversation(scope: &Scope, is_replaced: bool) {
    scope.hooks().session_end(is_replaced).await;
    scope.services.host_files.flush();
    scope.conversation.web.browser.close().await;
}

fn adopt(scope: &Scope, journal: Journal) -> Scope {
    let scope = Scope { conversation: Conversation::new(&scope.services, journal).into(), ..scope.clone() };
    show_conversation(&scope);
    scope
}

/// Tells the views of a conversation that is not the one they have been shown.
pub fn show_conversation(scope: &Scope) {
    announce::session(&scope.services, &scope.conversation);
    take_up_history(scope);
}

/// Lets in a view that comes late.
pub(crate) fn admit(scope: &Scope, events: EventSender, role: Role) {
    let mut past = Vec::new();
    if matches!(role, Role::Person | Role::Remote { answers: true }) {
        past.extend(replay(scope, scope.hub().is_busy(), MAX_ATTACH_MESSAGES));
        past.push(Event::PromptHistory { prompts: scope.settings().home().recent_prompts() });
    }
    let was_watched = scope.hub().is_watched();
    scope.hub().join(events, role, past);
    if !was_watched {
        scope.announce_completions();
    }
}

/// Reads the settings again, and asks for consent to what is new. A bad file leaves the last good
/// settings in force.
pub(crate) async fn refresh_settings(Services { settings, hub, .. }: &Services) {
    if let Err(error) = settings.reload() {
        hub.emit(Event::Notice {
            level: Level::Error,
            text: format!("{error}\nThe last good settings stay in force."),
        });
    }
    consent::settle(settings).await;
}

/// The last `most` messages, or a few more so as to start at a whole step.
fn replay(scope: &Scope, is_busy: bool, most: usize) -> Option<Event> {
    let whole = scope
        .services
        .options
        .replays_all
        .then(|| scope.services.store.conversation(scope.conversation.id()));
    let messages = whole.and_then(Result::ok).unwrap_or_else(|| scope.conversation.context().messages);
    let is_start = |message: &Arc<Message>| !matches!(**message, Message::Tool(_));
    let start = messages.get(..=messages.len().saturating_sub(most))?.iter().rposition(is_start).unwrap_or(0);
    let mut events = replay::events(&messages[start..], &main_agent::gate(scope), is_busy);
    if start > 0 {
        let text = format!(
            "Earlier steps are left out. `nur sessions export {}` has them.",
            scope.conversation.id()
        );
        events.insert(0, Event::Notice { level: Level::Info, text });
    }
    Some(Event::Replay { events })
}

/// Shows what a resumed conversation holds, and files it under this directory.
fn take_up_history(scope: &Scope) {
    let hub = scope.hub();
    let has_crashed = scope.conversation.journal().take_crash();
    if has_crashed {
        jobs::explain_crash(&scope.conversation).unwrap_or_else(|halt| hub.warn(halt));
    }
    if hub.is_watched()
        && let Some(replay) = replay(scope, false, usize::MAX)
    {
        hub.emit(replay);
        // A stored session never chooses the mode, so that resuming cannot loosen it unseen.
        let mode = scope.settings().mode();
        let earlier = scope.conversation.journal().get(updates::MODE);
        if let Some(earlier) = earlier.filter(|earlier| *earlier != mode) {
            hub.inform(format!(
                "The mode is {mode}, and this session was in {earlier}. /mode {earlier} goes back."
            ));
        }
    }
    directories::restore(&scope.services, &scope.conversation);
    let mut journal = scope.conversation.journal();
    let masker = scope.settings().current().masker();
    for message in journal.messages() {
        if let Message::Tool(result) = &**message {
            result.content.iter().filter_map(Content::as_text).for_each(|text| masker.recall(text));
        }
    }
    if let damaged @ 1.. = journal.damaged_lines() {
        hub.warn(format!("Skipped {damaged} damaged records in the journal of this session."));
    }
    let before = journal.head().cwd;
    let now = &scope.settings().current().config.cwd_in_project();
    if before != *now {
        // A journal that lost its first line names no directory.
        if before.is_absolute() {
            hub.warn(format!(
                "This session was in {}, and now works in {}.",
                before.display(),
                now.display()
            ));
        }
        journal.move_to(now).unwrap_or_else(|error| hub.warn(error));
    }
}

/// Brings back missing files of installed packs, off the path of the first prompt.
fn repair_packs(Services { settings, hub, .. }: &Services) {
    let home = settings.home().path();
    if settings.current().settings().ecosystem_auto_ensure && home.join("skill-packs").is_dir() {
        let packs = nur_packs::Packs::new(home);
        let hub = hub.clone();
        tokio::task::spawn_blocking(move || {
            packs.ensure().unwrap_or_else(|error| hub.warn(format!("A skill pack needs repair: {error}")));
        });
    }
}
