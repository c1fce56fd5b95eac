//! How much of a result the model is shown.

use nur_model::{OutputClass, ToolOutput};

use super::Caller;
use crate::session::Session;

const FLOOR: usize = 5_000;
/// At about four characters a token, this gives one result a quarter of the room that is left.
const CHARS_PER_FREE_TOKEN: u64 = 1;

pub(super) fn max_chars(session: &Session, caller: &Caller, class: OutputClass) -> Option<usize> {
    let settings = session.settings();
    let limits = &settings.output_limits;
    let own = match class {
        OutputClass::Plan => return None,
        OutputClass::Read => limits.read,
        OutputClass::Subagent => limits.subagent,
        OutputClass::Shell => limits.shell,
        OutputClass::Web => limits.web,
        OutputClass::Search => limits.search,
        OutputClass::List => limits.list,
        OutputClass::Edit | OutputClass::Other => limits.other,
    };
    let limit = Some(own.unwrap_or(settings.tool_result_max_chars)).filter(|limit| *limit > 0)?;
    let Some(model) = session.chosen_model().filter(|_| class != OutputClass::Subagent) else {
        return Some(limit);
    };
    // A subagent has a window of its own, which the main conversation does not fill.
    let used = if caller.parent.is_none() { session.context_tokens() } else { 0 };
    let room = session.window_of(&model).saturating_sub(used) * CHARS_PER_FREE_TOKEN;
    Some(limit.min((room as usize).max(FLOOR)))
}

pub(super) fn apply(
    session: &Session,
    caller: &Caller,
    class: OutputClass,
    output: ToolOutput,
) -> ToolOutput {
    match max_chars(session, caller, class) {
        Some(limit) => nur_tools::limit_output(output, limit, &session.home.path().join("tool-results")),
        None => output,
    }
}
