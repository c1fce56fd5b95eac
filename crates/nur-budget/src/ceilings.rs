use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use nur_config::Config;
use nur_model::markdown::thousands;
use nur_session::Spend;

use crate::amounts::dollars;

pub const COST_KEY: &str = "max_session_cost_usd";
pub const TOKENS_KEY: &str = "max_session_tokens";
/// Costs are added as floats, so ten of $0.10 come to a hair under $1.
const ROUNDING_USD: f64 = 1e-9;

/// `None` is no ceiling.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ceilings {
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
}

/// A ceiling that has been reached.
#[derive(Clone, Debug, PartialEq)]
pub struct Exceeded {
    spent: String,
    ceiling: String,
    key: &'static str,
    /// As `/budget` calls it.
    kind: &'static str,
}

impl Ceilings {
    pub fn exceeded_by(self, spend: &Spend) -> Option<Exceeded> {
        if let Some(ceiling) = self.cost_usd.filter(|ceiling| spend.priced_usd + ROUNDING_USD >= *ceiling) {
            let spent = dollars(spend.priced_usd);
            return Some(Exceeded { spent, ceiling: dollars(ceiling), key: COST_KEY, kind: "cost" });
        }
        let ceiling = self.tokens.filter(|ceiling| spend.usage.total_tokens >= *ceiling)?;
        let spent = format!("{} tokens", thousands(spend.usage.total_tokens));
        Some(Exceeded { spent, ceiling: thousands(ceiling), key: TOKENS_KEY, kind: "tokens" })
    }

    /// Why a model with no price cannot be held to these, if it cannot.
    pub fn refuse_unpriced(self, model: &str) -> Option<String> {
        self.cost_usd.map(|_| {
            format!(
                "{COST_KEY} is set, but the price of {model} is unknown. Add [pricing.{model:?}] to config.toml, with \
                 input and output in dollars per million tokens, or use {TOKENS_KEY}."
            )
        })
    }
}

impl Exceeded {
    /// What was spent, and how to go on: with a slash command if somebody is there, or else by resuming.
    pub fn message(&self, is_watched: bool, session_id: &str) -> String {
        let Self { spent, ceiling, key, kind } = self;
        let advice = if is_watched {
            format!("Raise it with /budget {kind}, or lift it with /budget clear.")
        } else {
            format!("To go on: nur -r {session_id} --set {key}=MORE -p continue")
        };
        format!("Stopped at the budget: the session has used {spent} of {ceiling} ({key}). {advice}")
    }
}

/// Whether `/budget clear` has lifted the ceilings of the settings files.
#[derive(Debug, Default)]
pub struct Budget(AtomicBool);

impl Budget {
    pub fn ceilings(&self, config: &Config) -> Ceilings {
        let holds = |key| !self.0.load(Relaxed) || config.overrides.sets(key);
        Ceilings {
            cost_usd: config.settings.max_session_cost_usd.filter(|_| holds(COST_KEY)),
            tokens: config.settings.max_session_tokens.filter(|_| holds(TOKENS_KEY)),
        }
    }

    pub fn lift(&self) {
        self.0.store(true, Relaxed);
    }
}
