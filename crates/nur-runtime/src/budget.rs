//! Ceilings on what a session may spend, with its subagents, compaction and earlier runs.

use std::sync::Arc;

use nur_agent::Halt;
use nur_model::Purpose;
use nur_protocol::StopReason;
use nur_session::Spend;
use parking_lot::Mutex;

use crate::{
    commands::{invalid, misuse, subcommand},
    endpoint::ChosenModel,
    session::Session,
    view::{table, thousands},
};

const COST_KEY: &str = "max_session_cost_usd";
const TOKENS_KEY: &str = "max_session_tokens";
/// Costs are added as floats, so ten of $0.10 come to a hair under $1.
const ROUNDING_USD: f64 = 1e-9;

/// What `/budget` has put in place of the settings. `Some(None)` lifts a ceiling.
#[derive(Default)]
pub(crate) struct Budget {
    cost_usd: Mutex<Option<Option<f64>>>,
    tokens: Mutex<Option<Option<u64>>>,
}

impl Session {
    /// To be asked before every request.
    pub(crate) fn check_budget(&self, model: &ChosenModel) -> Result<(), Halt> {
        if model.price.is_none() && self.cost_ceiling().is_some() {
            return Err(unpriced(&model.client.options().model));
        }
        let spend = self.journal.lock().spend();
        let (spent, ceiling, key, kind) = match (self.cost_ceiling(), self.token_ceiling()) {
            (Some(ceiling), _) if spend.priced_usd + ROUNDING_USD >= ceiling => {
                (dollars(spend.priced_usd), dollars(ceiling), COST_KEY, "cost")
            }
            (_, Some(ceiling)) if spend.usage.total_tokens >= ceiling => (
                format!("{} tokens", thousands(spend.usage.total_tokens)),
                thousands(ceiling),
                TOKENS_KEY,
                "tokens",
            ),
            _ => return Ok(()),
        };
        let advice = match self.attended {
            true => format!("Raise it with /budget {kind}, or lift it with /budget clear."),
            false => format!("To go on: nur -r {} --set {key}=MORE -p continue", self.id()),
        };
        Err(Halt::new(
            StopReason::Budget,
            format!("Stopped at the budget: the session has used {spent} of {ceiling} ({key}). {advice}"),
        ))
    }

    fn cost_ceiling(&self) -> Option<f64> {
        self.budget.cost_usd.lock().unwrap_or(self.settings().max_session_cost_usd)
    }

    fn token_ceiling(&self) -> Option<u64> {
        self.budget.tokens.lock().unwrap_or(self.settings().max_session_tokens)
    }
}

fn unpriced(model: &str) -> Halt {
    invalid(format!(
        "{COST_KEY} is set, but the price of {model} is unknown. Add [pricing.{model:?}] to config.toml, with \
         input and output in dollars per million tokens, or use {TOKENS_KEY}."
    ))
}

pub(crate) async fn command(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    let (budget, (word, amount)) = (&session.budget, subcommand(arguments));
    let wrong = || misuse("budget");
    match (word.as_str(), amount) {
        ("" | "show", "") => {}
        ("cost", amount) => *budget.cost_usd.lock() = Some(Some(read_dollars(amount).ok_or_else(wrong)?)),
        ("tokens", amount) => *budget.tokens.lock() = Some(Some(read_tokens(amount).ok_or_else(wrong)?)),
        ("clear", "") => (*budget.cost_usd.lock(), *budget.tokens.lock()) = (Some(None), Some(None)),
        ("save", "") => save(session)?,
        _ => return Err(wrong()),
    }
    let (spend, unlimited) = (session.journal.lock().spend(), || "unlimited".to_owned());
    let rows = [
        ["Cost".into(), cost(&spend), session.cost_ceiling().map_or_else(unlimited, dollars)],
        [
            "Tokens".into(),
            thousands(spend.usage.total_tokens),
            session.token_ceiling().map_or_else(unlimited, thousands),
        ],
    ];
    session.report(table(["Budget", "Spent", "Ceiling"], rows));
    Ok(())
}

fn save(session: &Session) -> Result<(), Halt> {
    let cost = session.cost_ceiling().map(|usd| format!("{usd:?}"));
    let tokens = session.token_ceiling().map(|tokens| tokens.to_string());
    session.save_settings(&[(COST_KEY, cost.as_deref()), (TOKENS_KEY, tokens.as_deref())])?;
    session.inform("Saved the ceilings to config.toml.");
    Ok(())
}

pub(crate) async fn cost_command(session: &Arc<Session>, _: &str) -> Result<(), Halt> {
    let journal = session.journal.lock();
    let purposes =
        [("Turns", Purpose::Turn), ("Subagents", Purpose::Subagent), ("Compaction", Purpose::Compaction)];
    let parts = purposes
        .map(|(name, purpose)| (name, journal.spend_on(purpose)))
        .into_iter()
        .filter(|(_, spend)| (1..journal.spend().requests).contains(&spend.requests));
    let rows = parts.chain([("Total", journal.spend())]).map(|(name, spend)| {
        let counts =
            [spend.requests, spend.usage.input_tokens, spend.usage.cached_tokens, spend.usage.output_tokens];
        let [requests, input, cached, output] = counts.map(thousands);
        [name.into(), requests, input, cached, output, cost(&spend)]
    });
    session.report(table(["For", "Requests", "Input", "Cached", "Output", "Cost"], rows));
    Ok(())
}

fn cost(spend: &Spend) -> String {
    match spend.cost_usd() {
        Some(usd) => dollars(usd),
        None if spend.priced_usd > 0.0 => format!("over {}", dollars(spend.priced_usd)),
        None => "unknown".into(),
    }
}

fn dollars(usd: f64) -> String {
    format!("${usd:.*}", if usd > 0.0 && usd < 0.095 { 4 } else { 2 })
}

/// A comma is refused, since it may be a decimal point.
fn read_dollars(text: &str) -> Option<f64> {
    text.trim_start_matches('$')
        .trim()
        .parse()
        .ok()
        .filter(|usd: &f64| usd.is_finite() && usd.is_sign_positive())
}

fn read_tokens(text: &str) -> Option<u64> {
    let text = text.to_lowercase();
    let Some((number, unit)) =
        [("k", 1e3), ("m", 1e6)].iter().find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)))
    else {
        return text.replace([',', '_'], "").parse().ok();
    };
    number
        .trim()
        .parse()
        .ok()
        .filter(|count: &f64| count.is_finite() && *count >= 0.0)
        .map(|count| (count * unit).round() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_read_as_people_type_them() {
        for (text, usd) in
            [("2.5", Some(2.5)), ("$3", Some(3.0)), ("2,5", None), ("-1", None), ("inf", None), ("", None)]
        {
            assert_eq!(read_dollars(text), usd, "{text}");
        }
        for (text, tokens) in [
            ("500,000", Some(500_000)),
            ("1.5M", Some(1_500_000)),
            ("20k", Some(20_000)),
            ("1,5k", None),
            ("-3k", None),
        ] {
            assert_eq!(read_tokens(text), tokens, "{text}");
        }
    }
}
