//! Asking before a project's settings, or a forgotten `yolo`, take effect.

use std::sync::Arc;

use nur_agent::Halt;
use nur_config::Consent;
use nur_model::{Answer, Choice, Question};

use crate::{commands::misuse, configure::halt, session::Session, view::block, view::code};

const NOTHING_TO_TRUST: &str = "This project has no settings that need consent.";

impl Session {
    /// Asks about whatever waits, once for each state of the project. Unattended, it leaves a note.
    pub(crate) async fn settle_consent(&self) {
        let config = self.config();
        let consent = &config.consent;
        if !consent.waiting.is_empty() && self.live_settings.is_new_question(&consent.waiting) {
            if self.attended && !consent.declined {
                ask(self).await.unwrap_or_else(|halt| self.warn(halt));
            }
            let how = if self.attended { "/trust" } else { "`nur trust`, or `--trust` for one run," };
            skipped(&self.config().consent)
                .into_iter()
                .for_each(|note| self.warn(format!("{note} {how} allows them.")));
        }
        if let Some(origin) = config.unconfirmed_yolo.as_ref().filter(|_| self.live_settings.is_first_yolo())
        {
            if self.attended {
                confirm_yolo(self, &origin.to_string()).await.unwrap_or_else(|halt| self.warn(halt));
            } else {
                self.warn(format!(
                    "{origin}: `yolo` counts as `auto` until you confirm it, by running `nur` in a terminal."
                ));
            }
        }
    }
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
pub fn consent_report(consent: &Consent) -> String {
    let standing = match (&consent.terms[..], skipped(consent)) {
        ([], _) => return NOTHING_TO_TRUST.into(),
        (_, Some(note)) => note,
        (_, None) => "This project is trusted with the following.".into(),
    };
    let difference =
        if consent.has_changed() { format!("\n{}", consent.difference()) } else { String::new() };
    format!("{standing}\n\n{}{difference}", consent.listing())
}

async fn ask(session: &Session) -> Result<(), Halt> {
    let config = session.config();
    let (consent, place) =
        (&config.consent, code(config.workspace().file_name().unwrap_or_default().display()));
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
    let choices = vec![
        Choice::new("Not now", "go on without them"),
        Choice::new("Trust them", "until they change"),
        Choice::new("No, and do not ask again", "until they change"),
    ];
    match session.ask(Question::Choose { title: title.into(), body, choices, other: None }).await {
        Answer::Chosen(1) => config.grant_consent(),
        Answer::Chosen(2) => config.decline_consent(),
        _ => return Ok(()),
    }
    .map_err(halt)?;
    session.refresh_settings()
}

async fn confirm_yolo(session: &Session, origin: &str) -> Result<(), Halt> {
    let question = Question::Choose {
        title: "Use the yolo mode?".into(),
        body: format!(
            "{} selects `yolo`, in which everything runs unasked and with no sandbox.",
            code(origin)
        ),
        choices: vec![
            Choice::new("Use auto", "runs unasked, in the sandbox"),
            Choice::new("Use yolo", "now and from now on"),
        ],
        other: None,
    };
    if session.ask(question).await == Answer::Chosen(1) {
        session.config().confirm_yolo().map_err(halt)?;
        session.refresh_settings()?;
    }
    Ok(())
}

pub(crate) async fn command(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    session.refresh_settings()?;
    match arguments.to_lowercase().as_str() {
        "" if session.attended && !session.config().consent.waiting.is_empty() => {
            ask(session).await?;
            session.inform(
                skipped(&session.config().consent).unwrap_or_else(|| "This project is trusted.".into()),
            );
        }
        "" | "show" => session.report(block("", &consent_report(&session.config().consent))),
        "revoke" => {
            session.config().revoke_consent().map_err(halt)?;
            session.change_overrides(|overrides| overrides.trust = false)?;
            session.inform("This project is no longer trusted.");
        }
        _ => return Err(misuse("trust")),
    }
    session.live_settings.is_new_question(&session.config().consent.waiting);
    Ok(())
}
