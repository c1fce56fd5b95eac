//! What is known of a model before any request.

use nur_model::Usage;

use crate::{Effort, Options, Provider, is_loopback};

/// Written by `cargo xtask prices`. It is searched as text, so it costs nothing until it is used.
const TABLE: &str = include_str!("../data/models.tsv");

/// Whose facts hold when a gateway serves a model under its maker's name.
const MAKERS: [&str; 9] =
    ["openai", "anthropic", "meta", "gemini", "xai", "deepseek", "moonshot", "mistral", "zai"];

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rates {
    pub input: f64,
    pub cached_input: f64,
    pub cache_write: f64,
    pub output: f64,
}

/// The default is free.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Price {
    pub rates: Rates,
    /// The rates for a whole request whose prompt has more tokens than this.
    pub long_context: Option<(u64, Rates)>,
}

impl Price {
    /// In dollars per million tokens.
    pub fn new(input: f64, cached_input: f64, output: f64) -> Self {
        Self { rates: Rates { input, cached_input, cache_write: input, output }, long_context: None }
    }

    /// The cost of one request, in dollars.
    pub fn cost(&self, usage: &Usage) -> f64 {
        let long = self.long_context.filter(|(above, _)| usage.input_tokens > *above);
        let rates = long.map_or(self.rates, |(_, rates)| rates);
        let fresh =
            usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        (fresh as f64 * rates.input
            + usage.cached_tokens as f64 * rates.cached_input
            + usage.cache_write_tokens as f64 * rates.cache_write
            + usage.output_tokens as f64 * rates.output)
            / 1e6
    }
}

/// Whatever is `None` is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub price: Option<Price>,
    /// Empty for a model that does not reason.
    pub efforts: Option<Vec<Effort>>,
    pub(crate) recent_gpt: bool,
    pub(crate) text_only: bool,
    pub(crate) fixed_sampling: bool,
    /// A Claude model that takes a budget of tokens in place of an effort.
    pub(crate) thinking_budget: bool,
}

impl Facts {
    pub fn of(options: &Options) -> Self {
        let Options { provider, model, base_url, .. } = options;
        let mut facts = find_row(provider, model).map(parse_row).unwrap_or_default();
        // A hosted provider's model on a loopback port is behind a gateway, and is still paid for.
        if provider.local || (is_loopback(base_url) && *provider == Provider::CUSTOM) {
            facts.price = Some(Price::default());
        }
        let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
        let recent_gpt =
            name.strip_prefix("gpt-").is_some_and(|rest| rest.starts_with(['5', '6', '7', '8', '9']));
        facts.recent_gpt = recent_gpt || name.contains("codex");
        facts.thinking_budget |= is_claude_before_4_6(&name);
        facts
    }
}

/// The table drops a model when its maker retires it, though gateways go on serving it.
fn is_claude_before_4_6(name: &str) -> bool {
    let Some((_, rest)) = name.split_once("claude-") else { return false };
    // A date is too large to be taken for a part of the version.
    let mut numbers = rest.split(['-', '.', '@']).map(str::parse::<u8>).skip_while(Result::is_err);
    let mut next = || numbers.next()?.ok();
    next().is_some_and(|major| (major, next().unwrap_or(0)) < (4, 6))
}

fn find_row(provider: &Provider, model: &str) -> Option<&'static str> {
    let row = |vendor: &str, model: &str| {
        let key = format!("\n{vendor}\t{model}\t");
        let start = memchr::memmem::find(TABLE.as_bytes(), key.as_bytes())? + key.len();
        TABLE[start..].lines().next()
    };
    let model = model.to_lowercase();
    let is_gateway = ["custom", "openrouter", "vercel", "azure"].contains(&provider.id);
    row(provider.vendor(), &model).or_else(|| {
        let name = model.rsplit('/').next().filter(|_| is_gateway)?;
        let makers = |name: &str| MAKERS.iter().find_map(|maker| row(maker, name));
        makers(name).or_else(|| makers(&name.replace('.', "-")))
    })
}

fn parse_row(row: &str) -> Facts {
    let mut cells = row.split('\t');
    let mut cell = || cells.next().unwrap_or_default();
    let (window, max_output) = (cell().parse().ok(), cell().parse().ok());
    let (efforts, traits) = (cell(), cell());
    let (rates, above, long_rates) = (parse_rates(cell()), cell().parse().ok(), parse_rates(cell()));
    Facts {
        window,
        max_output,
        price: rates.map(|rates| Price { rates, long_context: above.zip(long_rates) }),
        efforts: (efforts != "?").then(|| efforts.split(',').filter_map(Effort::parse).collect()),
        recent_gpt: false,
        text_only: traits.contains("text-only"),
        fixed_sampling: traits.contains("fixed-sampling"),
        thinking_budget: traits.contains("budget"),
    }
}

fn parse_rates(cell: &str) -> Option<Rates> {
    let mut numbers = cell.split(',');
    let mut next = || numbers.next()?.parse().ok();
    Some(Rates { input: next()?, cached_input: next()?, cache_write: next()?, output: next()? })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PROVIDERS;

    #[test]
    fn an_old_claude_is_known_by_its_name() {
        for name in ["claude-3-7-sonnet-latest", "claude-sonnet-4-20250514", "us.anthropic.claude-opus-4.1"] {
            assert!(is_claude_before_4_6(name), "{name}");
        }
        for name in ["claude-opus-4-6-20260205", "claude-fable-5", "claude-mythos-preview", "gpt-4"] {
            assert!(!is_claude_before_4_6(name), "{name}");
        }
    }

    fn facts(provider: &str, model: &str, base_url: &str) -> Facts {
        let provider = Provider::find(provider).unwrap_or(Provider::CUSTOM);
        Facts::of(&Options { base_url: base_url.into(), ..Options::new(provider, model) })
    }

    #[test]
    fn a_request_costs_what_the_table_says() {
        let usage = Usage {
            input_tokens: 300_000,
            cached_tokens: 200_000,
            output_tokens: 10_000,
            ..Usage::default()
        };
        let (remote, loopback) = ("https://example.com/v1", "http://127.0.0.1:1/v1");
        for (provider, model, url, cents) in [
            ("nur", "muse-spark-1.1", remote, Some(19.75)),
            ("nur", "muse-spark-1.1", loopback, Some(19.75)),
            ("nur", "muse-ember-1.1", remote, None),
            ("openai", "gpt-5.5", remote, Some(165.0)),
            ("custom", "openai/GPT-5.5", remote, Some(165.0)),
            ("custom", "gpt-5.5", loopback, Some(0.0)),
            ("custom", "unheard-of", remote, None),
            ("ollama", "gpt-5.5", remote, Some(0.0)),
        ] {
            let cost =
                facts(provider, model, url).price.map(|price| (price.cost(&usage) * 1e4).round() / 1e2);
            assert_eq!(cost, cents, "{provider} {model} {url}");
        }
    }

    #[test]
    fn every_default_model_has_a_window_and_a_price() {
        for (row, model) in PROVIDERS.iter().filter_map(|row| Some((row, row.default_model?))) {
            let facts = Facts::of(&Options::new(row, model));
            assert!(facts.window.is_some() && facts.price.is_some(), "{} {model}", row.id);
        }
    }
}
