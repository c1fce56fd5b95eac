//! `/until` and `/task`.

use nur_agent::Halt;
use nur_model::markdown::code;
use nur_protocol::{Input, Review};
use nur_runtime::Scope;
use nur_task::{Goal, Store};
use nur_until::TaskRequest;

use crate::arguments::Error;

pub(crate) async fn until(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let verification = &scope.services.verification;
    let mut goal = Goal::default();
    let mut rest = arguments;
    while let Some((name, value)) = take_option(&mut rest)? {
        match name {
            "protect" => goal.protect.push(value),
            "unprotect" => goal.unprotect.push(value),
            _ => return Err(Error::Usage),
        }
    }
    if ["off", "clear"].iter().any(|word| rest.eq_ignore_ascii_case(word)) {
        verification.set_goal(None);
    } else if !arguments.is_empty() {
        goal.command = unquoted(rest).into();
        nur_until::check_goal(&goal)?;
        verification.set_goal(Some(goal));
    }
    scope.hub().inform(match verification.goal() {
        Some(goal) => {
            format!("Each prompt goes on until {} passes. /until off ends that.", code(&goal.command))
        }
        None => "There is no command that has to pass. /until COMMAND sets one.".into(),
    });
    Ok(())
}

pub(crate) async fn task(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let mut goal = scope.services.verification.goal();
    let mut request = TaskRequest { input: Input::default(), goal: None, tries: 1, is_parallel: false };
    let mut rest = arguments;
    while let Some((name, value)) = take_option(&mut rest)? {
        match name {
            "until" => goal.get_or_insert_default().command = value,
            "protect" => goal.get_or_insert_default().protect.push(value),
            "unprotect" => goal.get_or_insert_default().unprotect.push(value),
            "tries" => request.tries = value.parse().map_err(|_| Error::Usage)?,
            "parallel" => request.is_parallel = true,
            _ => return Err(Error::Usage),
        }
    }
    if rest.is_empty() {
        return Err(Error::Usage);
    }
    let request = TaskRequest { input: Input::text(rest), goal, ..request };
    let mut config = scope.settings().current().config.clone();
    config.overrides.unset("mode");
    let started =
        tokio::task::spawn_blocking(move || request.start(config, &[])).await.map_err(Halt::error)??;
    for warning in started.warnings.lines() {
        scope.hub().warn_once(warning.trim_start_matches("warning: "));
    }
    let id = started.task.short_id();
    scope.hub().report(format!("Started task {id}. `nur ps` shows how it stands, `/diff {id}` its changes, and `nur land {id}` merges them."));
    Ok(())
}

pub(crate) async fn review(scope: &Scope, id: &str) -> Result<Review, Halt> {
    let tasks = Store::new(&scope.places().data_home);
    let id = id.to_owned();
    Ok(tokio::task::spawn_blocking(move || tasks.find(&id)?.review()).await.map_err(Halt::error)??)
}

/// Takes `--name VALUE` off the front of some arguments. A value with spaces is in quotes.
fn take_option<'a>(arguments: &mut &'a str) -> Result<Option<(&'a str, String)>, Error> {
    let Some(option) = arguments.strip_prefix("--") else { return Ok(None) };
    let (name, rest) = option.split_once([' ', '=']).ok_or(Error::Usage)?;
    if name == "parallel" {
        *arguments = rest.trim_start();
        return Ok(Some((name, String::new())));
    }
    let rest = rest.trim_start();
    let (value, rest) = match rest.chars().next().filter(|first| matches!(first, '"' | '\'')) {
        Some(quote) => rest[1..].split_once(quote).ok_or(Error::Usage)?,
        None => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
    };
    *arguments = rest.trim_start();
    Ok(Some((name, value.into())))
}

/// Without the quotes that a shell would have needed around all of it.
fn unquoted(text: &str) -> &str {
    let inside =
        |quote| text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote));
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}
