//! `/compact` and `/context`.

use nur_agent::Halt;
use nur_compaction::{Breakdown, threshold};
use nur_model::markdown::thousands;
use nur_runtime::{Scope, set_up_model};

use crate::arguments::Error;

const BAR_COLUMNS: u64 = 36;

pub(crate) async fn compact(scope: &Scope, focus: &str) -> Result<(), Error> {
    if focus.eq_ignore_ascii_case("undo") {
        let undone = scope.conversation.journal().undo_compaction().map_err(Halt::error)?;
        scope.hub().inform(if undone {
            "The context is as it was before the last compaction, with all that was said since."
        } else {
            "There is no compaction to undo."
        });
        return Ok(());
    }
    if !nur_runtime::compact_now(scope, Some(focus).filter(|focus| !focus.is_empty())).await? {
        scope.hub().inform("There is nothing to compact.");
    }
    Ok(())
}

pub(crate) async fn draw(scope: &Scope, _: &str) -> Result<(), Error> {
    let model = set_up_model(scope).await?;
    let stored = scope.conversation.journal().setup().cloned();
    let setup = stored.unwrap_or_else(|| nur_runtime::fresh_setup(scope, model.chosen.name()).into());
    let parts = Breakdown::of(&setup.system, &setup.tools, &scope.conversation.context().messages);
    scope.hub().report(picture(
        parts,
        scope.conversation.context_tokens(),
        scope.services.window_of(&model.chosen),
    ));
    Ok(())
}

/// The parts are estimates, scaled to add up to `counted` where there is a count.
fn picture(parts: Breakdown, counted: u64, window: u64) -> String {
    let parts = [
        ('█', "Instructions", parts.instructions),
        ('▓', "Tool schemas", parts.tools),
        ('◆', "Summary", parts.summary),
        ('●', "Prompts", parts.prompts),
        ('▒', "Replies", parts.replies),
        ('░', "Tool results", parts.results),
    ];
    let estimated: u64 = parts.iter().map(|(.., tokens)| tokens).sum();
    let used = if counted == 0 { estimated } else { counted };
    let scaled =
        parts.map(|(glyph, name, tokens)| (glyph, name, tokens.saturating_mul(used) / estimated.max(1)));
    let mut bar = String::new();
    let mut legend = String::new();
    for (glyph, name, tokens) in scaled.into_iter().chain([('·', "Free", window.saturating_sub(used))]) {
        if tokens > 0 {
            let columns = (tokens.saturating_mul(BAR_COLUMNS) / window.max(used)).max(1);
            bar.extend(std::iter::repeat_n(glyph, columns as usize));
            legend += &format!(
                "{glyph} {name:<13}{:>10} {:>5.1}%\n",
                thousands(tokens),
                tokens as f64 * 100.0 / window as f64
            );
        }
    }
    let [used, limit, window] = [used, threshold(window), window].map(thousands);
    format!("{used} of {window} tokens. Compaction starts at {limit}.\n\n```\n{bar}\n\n{legend}```")
}
