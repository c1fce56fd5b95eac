//! `/mode` and `/plan`.

use nur_agent::Halt;
use nur_model::{
    Choice,
    markdown::{code, table},
};
use nur_protocol::{Input, Mode};
use nur_runtime::{Next, Scope};
use nur_settings::all_modes;

use crate::arguments::Error;

pub(crate) async fn mode(scope: &Scope, name: &str) -> Result<(), Error> {
    if name.is_empty() && scope.hub().is_watched() {
        let current = scope.settings().mode();
        let offer = |mode: Mode| {
            (mode, Choice { selected: mode == current, ..Choice::new(mode.to_string(), mode.summary()) })
        };
        let offers: Vec<_> = all_modes().into_iter().map(offer).collect();
        let chosen = scope.hub().choose("What should run without asking?", "", offers).await;
        return chosen.map_or(Ok(()), |mode| change(scope, mode));
    }
    if name.is_empty() {
        let row = |mode: Mode| {
            let mark = if mode == scope.settings().mode() { " (current)" } else { "" };
            [format!("{}{mark}", code(mode)), mode.summary().into()]
        };
        scope.hub().report(table(["Mode", "What happens"], all_modes().into_iter().map(row)));
        return Ok(());
    }
    change(scope, nur_settings::session_mode(name.parse().map_err(Halt::invalid)?))
}

/// Bare, it turns plan mode on or off. With a task, it plans that task.
pub(crate) async fn plan(scope: &Scope, task: &str) -> Result<Next, Error> {
    let settings = scope.settings();
    let (is_on, next) = match task.to_lowercase().as_str() {
        "" => (settings.mode() != Mode::Plan, Next::Nothing),
        "on" => (true, Next::Nothing),
        "off" => (false, Next::Nothing),
        _ => (true, Next::Prompt(Input::text(task))),
    };
    change(scope, if is_on { Mode::Plan } else { settings.mode_before_plan() })?;
    Ok(next)
}

fn change(scope: &Scope, mode: Mode) -> Result<(), Error> {
    scope.settings().set_mode(mode)?;
    scope.hub().inform(format!("The mode is {mode}: {}.", mode.summary()));
    Ok(())
}
