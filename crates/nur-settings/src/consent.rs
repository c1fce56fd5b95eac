//! Asking before a project's settings, or a forgotten `yolo`, take effect.

use nur_config::Consent;
use nur_model::{
    Choice,
    markdown::{block, code},
};

use crate::{error::Error, live::LiveSettings};

const NOTHING_TO_TRUST: &str = "This project has no settings that need consent.";

/// Asks about whatever waits, once for each state of the project. With nobody there, it leaves a note.
pub async fn settle(settings: &LiveSettings) {
    let hub = settings.hub();
    let resolved = settings.current();
    let consent = &resolved.config.consent;
    if !consent.waiting.is_empty() && settings.asked().lock().terms != consent.waiting {
        mark_asked(settings);
        if hub.is_watched() && !consent.declined {
            ask(settings).await.unwrap_or_else(|error| hub.warn(error));
        }
        let how = if hub.is_watched() { "/trust" } else { "`nur trust`, or `--trust` for one run," };
        if let Some(note) = skipped(&settings.current().config.consent) {
            hub.warn(format!("{note} {how} allows them."));
        }
    }
    let Some(origin) = &resolved.config.unconfirmed_yolo else { return };
    if std::mem::replace(&mut settings.asked().lock().about_yolo, true) {
        return;
    }
    if hub.is_watched() {
        confirm_yolo(settings, &origin.to_string()).await.unwrap_or_else(|error| hub.warn(error));
    } else {
        hub.warn(format!(
            "{origin}: `yolo` counts as `auto` until you confirm it, by running `nur` in a terminal."
        ));
    }
}

/// Records that the person has seen what waits now, so that [`settle`] does not ask about it.
pub fn mark_asked(settings: &LiveSettings) {
    settings.asked().lock().terms.clone_from(&settings.current().config.consent.waiting);
}

/// A sentence that names what is not in effect, if anything.
pub fn skipped(consent: &Consent) -> Option<String> {
    let names = consent.waiting_names();
    let why = if consent.has_changed() { "have changed since you trusted them" } else { "are not trusted" };
    let more = names
        .len()
        .checked_sub(8)
        .filter(|more| *more > 0)
        .map(|more| format!(" and {more} more"))
        .unwrap_or_default();
    let shown = names[..names.len().min(8)].join(", ");
    (!names.is_empty()).then(|| format!("Skipped this project's settings that {why}: {shown}{more}."))
}

/// How the project stands, every term, and what has changed, as plain text.
pub fn report(consent: &Consent) -> String {
    let standing = match (&consent.terms[..], skipped(consent)) {
        ([], _) => return NOTHING_TO_TRUST.into(),
        (_, Some(note)) => note,
        (_, None) => "This project is trusted with the following.".into(),
    };
    let difference =
        if consent.has_changed() { format!("\n{}", consent.difference()) } else { String::new() };
    format!("{standing}\n\n{}{difference}", consent.listing())
}

/// Asks whether to trust what waits.
pub async fn ask(settings: &LiveSettings) -> Result<(), Error> {
    let resolved = settings.current();
    let config = &resolved.config;
    let consent = &config.consent;
    let place = code(config.workspace().file_name().unwrap_or_default().display());
    let (title, body) = if consent.has_changed() {
        (
            "This project's settings have changed. Trust them?",
            format!("In {place}:\n\n{}", block("diff", &consent.difference())),
        )
    } else {
        let warning = "Hooks and MCP servers run outside the sandbox, and an endpoint is sent your code.";
        (
            "Trust this project's settings?",
            format!(
                "The project {place} asks for the following. {warning}\n\n{}",
                block("", &consent.listing())
            ),
        )
    };
    let offers = [
        (None, Choice::new("Not now", "go on without them")),
        (Some(true), Choice::new("Trust them", "until they change")),
        (Some(false), Choice::new("No, and do not ask again", "until they change")),
    ];
    match settings.hub().choose(title, body, offers).await.flatten() {
        Some(true) => config.grant_consent()?,
        Some(false) => config.decline_consent()?,
        None => return Ok(()),
    }
    settings.reload()
}

async fn confirm_yolo(settings: &LiveSettings, origin: &str) -> Result<(), Error> {
    let body =
        format!("{} selects `yolo`, in which everything runs unasked and with no sandbox.", code(origin));
    let offers = [
        (false, Choice::new("Use auto", "runs unasked, in the sandbox")),
        (true, Choice::new("Use yolo", "now and from now on")),
    ];
    if settings.hub().choose("Use the yolo mode?", body, offers).await == Some(true) {
        settings.current().config.confirm_yolo()?;
        settings.reload()?;
    }
    Ok(())
}
