//! `/until` and `/task`.

use nur_model::markdown::code;
use nur_runtime::Scope;
use nur_task::Goal;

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
