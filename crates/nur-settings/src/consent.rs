//! Asking before a project's settings, the user's own files of other products, or a forgotten `yolo`
//! take effect.

use nur_config::{Config, Consent, Term, Whose};
use nur_model::{
    Choice,
    markdown::{block, code},
};

use crate::{error::Error, inventory::Inventory, live::LiveSettings};

const NOTHING_TO_TRUST: &str = "This project has no settings that need consent.";
const MAX_NAMES: usize = 8;

/// Asks about whatever waits, once for each state of the files. With nobody there, it leaves a note.
pub async fn settle(settings: &LiveSettings) {
    let hub = settings.hub();
    for whose in [Whose::User, Whose::Project] {
        let resolved = settings.current();
        let consent = of(&resolved.config, whose);
        if consent.waiting.iter().all(|term| settings.asked().lock().terms.contains(term)) {
            continue;
        }
        settings.asked().lock().terms.extend(consent.waiting.iter().cloned());
        if hub.is_watched() && !consent.declined {
            ask(settings, whose).await.unwrap_or_else(|error| hub.warn(error));
        }
        let how = if hub.is_watched() { "/trust" } else { "`nur trust`, or `--trust` for one run," };
        if let Some(note) = skipped(of(&settings.current().config, whose)) {
            hub.warn(format!("{note} {how} allows them."));
        }
    }
    let resolved = settings.current();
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

pub fn of(config: &Config, whose: Whose) -> &Consent {
    match whose {
        Whose::User => &config.own_consent,
        Whose::Project => &config.consent,
    }
}

/// Records that the person has seen what waits now, so that [`settle`] does not ask about it.
pub fn mark_asked(settings: &LiveSettings) {
    let resolved = settings.current();
    let waiting: Vec<Term> = resolved.config.consents().iter().flat_map(|it| it.waiting.clone()).collect();
    settings.asked().lock().terms = waiting;
}

/// Names what is not in effect, if anything, and each guard among it.
pub fn skipped(consent: &Consent) -> Option<String> {
    let names = consent.waiting_names();
    if names.is_empty() {
        return None;
    }
    let whose = match consent.whose {
        Whose::User => "your settings of Claude Code or Codex",
        Whose::Project => "this project's settings",
    };
    let why = if consent.has_changed() { "have changed since you trusted them" } else { "are not trusted" };
    let mut note = format!("Skipped {whose} that {why}: {}", names[..names.len().min(MAX_NAMES)].join(", "));
    if names.len() > MAX_NAMES {
        note += &format!(" and {} more", names.len() - MAX_NAMES);
    }
    if !consent.waiting_guards.is_empty() {
        note += &format!(". So these guards do not run: {}", consent.waiting_guards.join("; "));
    }
    Some(note + ".")
}

/// How the files stand, every term, and what has changed, as plain text.
pub fn report<'a>(consents: impl IntoIterator<Item = &'a Consent>) -> String {
    let describe = |consent: &Consent| {
        let standing = skipped(consent).unwrap_or_else(|| match consent.whose {
            Whose::User => "Your own files are trusted with the following.".into(),
            Whose::Project => "This project is trusted with the following.".into(),
        });
        let difference =
            if consent.has_changed() { format!("\n{}", consent.difference()) } else { String::new() };
        format!("{standing}\n\n{}{difference}", consent.listing())
    };
    let parts: Vec<_> = consents.into_iter().filter(|it| !it.terms.is_empty()).map(describe).collect();
    if parts.is_empty() { NOTHING_TO_TRUST.into() } else { parts.join("\n") }
}

/// Asks whether to trust what waits.
pub async fn ask(settings: &LiveSettings, whose: Whose) -> Result<(), Error> {
    let resolved = settings.current();
    let config = &resolved.config;
    let consent = of(config, whose);
    let place = code(config.workspace().file_name().unwrap_or_default().display());
    let warning = "Hooks and MCP servers run outside the sandbox, and an endpoint is sent your code.";
    let (title, lead) = match (whose, consent.has_changed()) {
        (Whose::Project, true) => {
            ("This project's settings have changed. Trust them?", format!("In {place}:"))
        }
        (Whose::Project, false) => (
            "Trust this project's settings?",
            format!("The project {place} asks for the following. {warning}"),
        ),
        (Whose::User, true) => {
            ("Your settings of Claude Code or Codex have changed. Use them?", "In your own files:".into())
        }
        (Whose::User, false) => (
            "Use your settings of Claude Code or Codex?",
            format!("Your own files ask for the following. {warning}"),
        ),
    };
    let terms = if consent.has_changed() {
        block("diff", &consent.difference())
    } else {
        block("", &consent.listing())
    };
    let offers = [
        (None, Choice::new("Not now", "go on without them")),
        (Some(true), Choice::new("Trust them", "until they change")),
        (Some(false), Choice::new("No, and do not ask again", "until they change")),
    ];
    let summary = || Inventory::take(&settings.current(), settings.places()).summary();
    let Some(is_granted) = settings.hub().choose(title, format!("{lead}\n\n{terms}"), offers).await.flatten()
    else {
        return Ok(());
    };
    let before = summary();
    if is_granted {
        config.grant_consent(consent)?;
    } else {
        config.decline_consent(consent)?;
    }
    settings.reload()?;
    if let Some(now) = summary().filter(|now| Some(now) != before.as_ref()) {
        settings.hub().inform(now);
    }
    Ok(())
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
