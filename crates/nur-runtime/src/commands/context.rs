//! `/compact` and `/context`.

use std::sync::Arc;

use nur_agent::Halt;
use nur_compaction::{Breakdown, Cause, threshold};

use crate::{briefing, compaction::Compaction, session::Session, view::thousands};

const BAR_COLUMNS: u64 = 36;

pub(super) async fn compact(session: &Arc<Session>, focus: &str) -> Result<(), Halt> {
    if focus.eq_ignore_ascii_case("undo") {
        let undone = session.journal.lock().undo_compaction().map_err(Halt::error)?;
        session.inform(if undone {
            "The context is as it was before the last compaction, with all that was said since."
        } else {
            "There is no compaction to undo."
        });
        return Ok(());
    }
    session.reload_settings().await;
    // A session that came from NurCLI has no setup to measure yet.
    if !session.conversation().messages.is_empty() {
        briefing::bring_up_to_date(session)?;
    }
    let focus = session.mask(focus);
    let focus = Some(focus.as_str()).filter(|focus| !focus.is_empty());
    if !Compaction(&session.model().await?).compact(Cause::Asked { focus }).await? {
        session.inform("There is nothing to compact.");
    }
    Ok(())
}

pub(super) async fn draw(session: &Arc<Session>, _: &str) -> Result<(), Halt> {
    let model = session.model().await?;
    let stored = session.journal.lock().setup().cloned();
    let setup = stored.unwrap_or_else(|| briefing::Briefing::gather(session).setup(session).into());
    let parts = Breakdown::of(&setup.system, &setup.tools, &session.conversation().messages);
    session.report(picture(parts, session.context_tokens(), session.window_of(&model.chosen)));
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
    let (mut bar, mut legend) = (String::new(), String::new());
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
