//! The session's mode: changing it, and telling the model.

use std::sync::Arc;

use nur_agent::Halt;
use nur_config::Mode;
use nur_model::{Message, UserKind};
use nur_protocol::Input;

use crate::{
    commands::invalid,
    session::Session,
    view::{code, table},
};

/// The journal's value that holds the mode that the model was last told of.
const TOLD: &str = "mode";
const PLANNING: &str = "Plan mode is on. Study the project and change nothing: edits are refused, and commands run with \
    every file read-only. When you know what to do, call submit_plan with `plan`: Markdown that says which files change, \
    how, and how you will check the result. If the user only asked a question, just answer it.";

#[derive(Default)]
pub(super) struct Modes {
    /// What the person chose during the session, which outranks the settings.
    chosen: Option<Mode>,
    before_plan: Option<Mode>,
}

impl Session {
    pub(crate) fn mode(&self) -> Mode {
        self.guard.modes.lock().chosen.unwrap_or_else(|| self.settings().mode)
    }

    pub(crate) fn set_mode_by_name(&self, name: &str) -> Result<(), Halt> {
        let mode = name.parse().map_err(invalid)?;
        if mode == Mode::Yolo && self.settings().disable_dangerous_trust {
            let origin = self.config().origin("disable_dangerous_trust").to_string();
            return Err(invalid(format!("yolo mode is refused by disable_dangerous_trust in {origin}.")));
        }
        self.set_mode(mode);
        Ok(())
    }

    pub(super) fn set_mode(&self, mode: Mode) {
        let before = self.mode_before_plan();
        *self.guard.modes.lock() = Modes { chosen: Some(mode), before_plan: Some(before) };
        self.announce_status();
    }

    /// The last mode that was not `plan`.
    pub(super) fn mode_before_plan(&self) -> Mode {
        match self.mode() {
            Mode::Plan => self.guard.modes.lock().before_plan.unwrap_or(Mode::Manual),
            mode => mode,
        }
    }

    /// A stored session never chooses the mode, so that resuming cannot loosen it unseen.
    pub(crate) fn point_out_earlier_mode(&self) {
        let (mode, earlier) = (self.mode(), self.journal.lock().value::<String>(TOLD));
        if let Some(earlier) = earlier.filter(|earlier| *earlier != mode.to_string()) {
            self.inform(format!(
                "The mode is {mode}, and this session was in {earlier}. /mode {earlier} goes back."
            ));
        }
    }

    /// For a conversation that has lost what it was told.
    pub(crate) fn tell_mode_afresh(&self) -> Result<(), Halt> {
        self.journal.lock().set_value(TOLD, &()).map_err(Halt::error)?;
        self.tell_mode()
    }

    /// Appends a change of mode to the conversation. At its start, only plan mode is worth a word.
    pub(crate) fn tell_mode(&self) -> Result<(), Halt> {
        let (mode, told) = (self.mode(), self.journal.lock().value::<String>(TOLD));
        if told == Some(mode.to_string()) {
            return Ok(());
        }
        let news = match (told, mode) {
            (_, Mode::Plan) => Some(PLANNING.into()),
            (None, _) => None,
            (Some(told), _) if told == Mode::Plan.to_string() => Some(format!(
                "Plan mode is off, so you may change files again. The mode is now {mode}: {}.",
                summary(mode)
            )),
            (Some(_), _) => Some(format!("The mode is now {mode}: {}.", summary(mode))),
        };
        if let Some(news) = news {
            self.append(Message::user(UserKind::Instructions, news))?;
        }
        self.journal.lock().set_value(TOLD, &mode.to_string()).map_err(Halt::error)
    }
}

pub(super) fn summary(mode: Mode) -> &'static str {
    match mode {
        Mode::Plan => "nothing is changed until a plan is approved",
        Mode::Never => "every call asks, and allow rules are off",
        Mode::Manual => "reading the project runs, and the rest asks",
        Mode::AutoEdit => "reading, building and testing run, and edits ask",
        Mode::Auto => "edits in the project and sandboxed commands run",
        Mode::OnFailure => "as auto, with a question when a command fails",
        Mode::Yolo => "all that is not denied runs, with no sandbox",
    }
}

pub(crate) async fn mode_command(session: &Arc<Session>, name: &str) -> Result<(), Halt> {
    if name.is_empty() {
        let row = |mode: &Mode| {
            let mark = if *mode == session.mode() { " (current)" } else { "" };
            [format!("{}{mark}", code(mode)), summary(*mode).into()]
        };
        session.report(table(["Mode", "What happens"], Mode::ALL.iter().map(row)));
        return Ok(());
    }
    session.set_mode_by_name(name)?;
    announce(session);
    Ok(())
}

/// Bare, it turns plan mode on or off. With a task, it plans that task.
pub(crate) async fn plan_command(session: &Arc<Session>, task: &str) -> Result<(), Halt> {
    let is_on = match task.to_lowercase().as_str() {
        "" => session.mode() != Mode::Plan,
        "on" => true,
        "off" => false,
        _ => {
            session.work.lock().follow_up = Some(Input::text(task));
            true
        }
    };
    session.set_mode(if is_on { Mode::Plan } else { session.mode_before_plan() });
    announce(session);
    Ok(())
}

fn announce(session: &Session) {
    let mode = session.mode();
    session.inform(format!("The mode is {mode}: {}.", summary(mode)));
}
