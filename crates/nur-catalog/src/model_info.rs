use crate::{
    effort::Effort,
    price::{OffPeak, Price, Rates},
    provider::{Provider, Quirk, is_loopback},
};

/// Written by `cargo xtask prices`.
const TABLE: &str = include_str!("../data/models.tsv");

/// Whose rows hold when a gateway serves a model under its maker's name.
const MAKERS: [&str; 10] =
    ["openai", "anthropic", "meta", "gemini", "xai", "deepseek", "moonshot", "mistral", "zai", "minimax"];
/// What gateways call Claude's models when they leave out its name.
const CLAUDE_NAMES: [&str; 6] = ["claude", "anthropic", "sonnet", "opus", "haiku", "fable"];

/// How the names of models start whose weights are not public.
const CLOSED_FAMILIES: [&str; 9] =
    ["claude-", "gemini-", "gpt-4", "gpt-5", "gpt-6", "gpt-7", "grok-", "o3", "o4"];

/// What is known of a model. Whatever is `None` is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelInfo {
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub price: Option<Price>,
    /// Empty for a model that takes no effort.
    pub efforts: Option<Vec<Effort>>,
    pub is_claude: bool,
    /// GPT-5 or later.
    pub is_recent_gpt: bool,
    pub text_only: bool,
    /// It refuses a temperature.
    pub fixed_sampling: bool,
    /// On Messages, it takes a budget of tokens in place of an effort.
    pub thinking_budget: bool,
}

impl ModelInfo {
    pub fn of(provider: &Provider, model: &str, base_url: &str) -> Self {
        let model = model.to_lowercase();
        let mut info = find_row(provider, &model).map(parse_row).unwrap_or_default();
        // A hosted provider, or a model that nobody can download, is behind a gateway and is still paid for.
        let is_closed = CLOSED_FAMILIES.iter().any(|start| makers_name(&model).starts_with(start));
        if provider.local || (is_loopback(base_url) && provider == Provider::CUSTOM && !is_closed) {
            info.price = Some(Price::default());
        } else if provider.has(Quirk::Subscription) {
            info.price = None;
        }
        let name = makers_name(&model);
        let version = name.strip_prefix("gpt-").unwrap_or_default();
        info.is_recent_gpt = version.starts_with(['5', '6', '7', '8', '9']) || name.contains("codex");
        info.is_claude = !provider.local
            && model.split(|c: char| !c.is_ascii_alphabetic()).any(|word| CLAUDE_NAMES.contains(&word));
        info.thinking_budget |= is_claude_before_4_6(name);
        info
    }

    /// The window to work in unless the user sets one. GPT's ends where its price doubles.
    pub fn default_window(&self) -> Option<u64> {
        let tier = self.price.as_ref().and_then(|price| price.tiers.first()).filter(|_| self.is_recent_gpt);
        Some(self.window?.min(tier.map_or(u64::MAX, |(above, _)| *above)))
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

/// The name without what gateways and clouds put around it, as in `us.anthropic.NAME-v1:0`.
fn makers_name(model: &str) -> &str {
    let name = model.rsplit('/').next().unwrap_or(model);
    let name =
        ["anthropic.", "openai."].iter().find_map(|maker| name.split_once(maker)).map_or(name, |it| it.1);
    name.split('@').next().unwrap_or(name).trim_end_matches("-v1:0")
}

fn find_row(provider: &Provider, model: &str) -> Option<&'static str> {
    first_row(&[provider.vendor()], model).or_else(|| {
        let name = Some(makers_name(model)).filter(|_| provider.has(Quirk::Gateway))?;
        let makers = |name: &str| first_row(&MAKERS, name);
        makers(name).or_else(|| makers(&name.replace('.', "-")))
    })
}

/// The cells after the name, in the row of the first of `vendors` that has the model.
fn first_row(vendors: &[&str], model: &str) -> Option<&'static str> {
    let key = format!("\t{model}\t");
    let rows = memchr::memmem::find_iter(TABLE.as_bytes(), &key).filter_map(|at| {
        let vendor = TABLE[..at].rsplit('\n').next()?;
        Some((vendors.iter().position(|known| *known == vendor)?, TABLE[at + key.len()..].lines().next()?))
    });
    rows.min_by_key(|(rank, _)| *rank).map(|(_, row)| row)
}

fn parse_row(row: &str) -> ModelInfo {
    let mut cells = row.split('\t');
    let mut cell = || cells.next().unwrap_or_default();
    let window = cell().parse().ok();
    let max_output = cell().parse().ok();
    let efforts = cell();
    let traits = cell();
    let rates = parse_rates(cell());
    let tiers = cell().split(';').filter_map(parse_tier).collect();
    let off_peak = parse_off_peak(cell());
    ModelInfo {
        window,
        max_output,
        price: rates.map(|rates| Price { rates, tiers, off_peak }),
        efforts: (efforts != "?").then(|| efforts.split(',').filter_map(Effort::parse).collect()),
        text_only: traits.contains("text-only"),
        fixed_sampling: traits.contains("fixed-sampling"),
        thinking_budget: traits.contains("budget"),
        ..ModelInfo::default()
    }
}

fn parse_rates(cell: &str) -> Option<Rates> {
    let mut numbers = cell.split(',');
    let mut next = || numbers.next()?.parse().ok();
    let rates = Rates::new(next()?, next()?, next()?, next()?);
    Some(Rates { long_cache_write: next().unwrap_or(rates.long_cache_write), ..rates })
}

fn parse_tier(text: &str) -> Option<(u64, Rates)> {
    let (above, rates) = text.split_once(':')?;
    Some((above.parse().ok()?, parse_rates(rates)?))
}

fn parse_off_peak(cell: &str) -> Option<OffPeak> {
    let (periods, rates) = cell.split_once(':')?;
    let period = |text: &str| {
        let (start, end) = text.split_once('-')?;
        Some(start.parse().ok()?..end.parse().ok()?)
    };
    Some(OffPeak {
        rates: parse_rates(rates)?,
        periods: periods.split(',').map(period).collect::<Option<_>>()?,
    })
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use nur_model::Usage;

    use super::*;
    use crate::provider::PROVIDERS;

    const REMOTE: &str = "https://example.com/v1";

    fn info(provider: &str, model: &str, base_url: &str) -> ModelInfo {
        ModelInfo::of(Provider::find(provider).unwrap_or(Provider::CUSTOM), model, base_url)
    }

    /// The fifth of January 1970 was a Monday.
    fn monday(hours: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs((4 * 24 + hours) * 3600)
    }

    #[test]
    fn an_old_claude_is_known_by_its_name() {
        for name in ["claude-3-7-sonnet-latest", "claude-sonnet-4-20250514", "us.anthropic.claude-opus-4.1"] {
            assert!(is_claude_before_4_6(name), "{name}");
        }
        for name in ["claude-opus-4-6-20260205", "claude-fable-5", "claude-mythos-preview", "gpt-4"] {
            assert!(!is_claude_before_4_6(name), "{name}");
        }
    }

    #[test]
    fn a_request_costs_what_the_table_says() {
        let usage = Usage {
            input_tokens: 300_000,
            cached_tokens: 200_000,
            output_tokens: 10_000,
            ..Usage::default()
        };
        let loopback = "http://127.0.0.1:1/v1";
        for (provider, model, url, cents) in [
            ("nur", "muse-spark-1.1", REMOTE, Some(19.75)),
            ("nur", "muse-spark-1.1", loopback, Some(19.75)),
            ("openai", "gpt-5.5", REMOTE, Some(165.0)),
            ("chatgpt", "gpt-5.5", REMOTE, None),
            ("custom", "openai/GPT-5.5", REMOTE, Some(165.0)),
            ("custom", "gpt-5.5", loopback, Some(165.0)),
            ("custom", "gpt-oss-20b", loopback, Some(0.0)),
            ("custom", "unheard-of", REMOTE, None),
            ("ollama", "gpt-5.5", REMOTE, Some(0.0)),
            ("anthropic", "claude-sonnet-5-6", REMOTE, Some(32.0)),
            ("bedrock", "anthropic.claude-sonnet-5-5", REMOTE, Some(35.2)),
            ("bedrock", "global.anthropic.claude-sonnet-5-5-v1:0", REMOTE, Some(32.0)),
            ("vertex", "claude-sonnet-5-5@default", REMOTE, Some(32.0)),
            ("dashscope", "qwen3-max", REMOTE, Some(105.0)),
        ] {
            let rates = info(provider, model, url).price.map(|price| price.rates_for(300_000, monday(2)));
            let cost = rates.map(|rates| (rates.cost(&usage, 0) * 1e4).round() / 1e2);
            assert_eq!(cost, cents, "{provider} {model} {url}");
        }
    }

    #[test]
    fn deepseek_charges_half_outside_its_peak_hours() {
        let price = info("deepseek", "deepseek-v4-pro", REMOTE).price.unwrap();
        let input = |hours| price.rates_for(1, monday(hours)).input;
        assert_eq!([input(0), input(2), input(23), input(5 * 24 + 2)], [0.66, 1.32, 0.66, 0.66]);
    }

    #[test]
    fn a_write_for_the_longer_lifetime_has_its_own_rate() {
        let rates = info("anthropic", "claude-sonnet-5-5", REMOTE).price.unwrap().rates;
        let usage = Usage { input_tokens: 2_000_000, cache_write_tokens: 2_000_000, ..Usage::default() };
        assert_eq!(rates.cost(&usage, 1_000_000), 2.5 + 4.0);
    }

    #[test]
    fn the_default_window_of_gpt_ends_where_its_price_doubles() {
        assert_eq!(info("openai", "gpt-6.2-sol", REMOTE).default_window(), Some(272_000));
        assert_eq!(info("anthropic", "claude-haiku-5-5", REMOTE).default_window(), Some(1_000_000));
    }

    #[test]
    fn every_default_model_has_a_window_and_a_price() {
        for (row, model) in PROVIDERS.iter().filter_map(|row| Some((row, row.default_model?))) {
            let info = ModelInfo::of(row, model, row.base_url);
            let is_priced = info.price.is_some() || row.has(Quirk::Subscription);
            assert!(info.window.is_some() && is_priced, "{} {model}", row.id);
        }
    }
}
