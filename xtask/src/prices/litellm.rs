use std::{collections::BTreeMap, fs, path::Path, process::Command};

use anyhow::{Context, Result};
use serde_json::Value;

use super::row::{self, LEVELS, Row, Rows};
use crate::shell::run;

pub(super) const VERSION: &str = "1.115.1";

/// LiteLLM's name for each provider, where it is not nur's.
const RENAMED: &[(&str, &str)] = &[
    ("bedrock_mantle", "bedrock"),
    ("fireworks_ai", "fireworks"),
    ("nvidia_nim", "nvidia"),
    ("together_ai", "together"),
    ("vercel_ai_gateway", "vercel"),
];
const SAME_NAME: &str = "anthropic azure baseten cerebras dashscope deepinfra deepseek gemini groq meta minimax \
                         mistral moonshot nebius novita openai openrouter sambanova xai zai";
/// Elsewhere, a model that reasons may do so at one depth, and refuse an effort.
const TAKE_EFFORTS: [&str; 7] =
    ["anthropic", "azure", "bedrock_mantle", "gemini", "meta", "openai", "openrouter"];
const MINUTES_IN_A_DAY: u64 = 24 * 60;

pub(super) fn rows(scratch: &Path) -> Result<Rows> {
    let install = ["-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target=."];
    run(Command::new("python3").args(install).arg(format!("litellm=={VERSION}")).current_dir(scratch))?;
    let source = fs::read(scratch.join("litellm/model_prices_and_context_window_backup.json"))?;
    let models: BTreeMap<String, Value> = serde_json::from_slice(&source)?;
    Ok(models.iter().filter_map(|(name, model)| Some((key(name, model)?, read(model)))).collect())
}

pub(super) fn licence(scratch: &Path) -> Result<String> {
    let text = fs::read_to_string(scratch.join(format!("litellm-{VERSION}.dist-info/licenses/LICENSE")))?;
    Ok(text[text.find("MIT License").context("LiteLLM's licence changed")?..].into())
}

/// The provider and name of a model that an agent could use.
fn key(name: &str, model: &Value) -> Option<(&'static str, String)> {
    let theirs = model["litellm_provider"].as_str()?;
    let renamed = RENAMED.iter().find(|(from, _)| *from == theirs).map(|(_, ours)| *ours);
    let provider = renamed.or_else(|| SAME_NAME.split_whitespace().find(|ours| *ours == theirs))?;
    let name = name.strip_prefix(&format!("{theirs}/")).unwrap_or(name);
    let is_regional = provider == "bedrock" && name.contains('/');
    let usable =
        matches!(model["mode"].as_str()?, "chat" | "responses") && model["supports_function_calling"] == true;
    (usable && !is_regional).then(|| (provider, name.to_lowercase()))
}

fn read(model: &Value) -> Row {
    let is_claude = model["litellm_provider"] == "anthropic";
    let ranges = model["tiered_pricing"].as_array().map_or(&[][..], Vec::as_slice);
    let by_range = ranges
        .iter()
        .skip(1)
        .filter_map(|tier| Some(format!("{}:{}", tier["range"][0].as_f64()? as u64, rates(tier, "")?)));
    let by_suffix = [32, 100, 128, 200, 256, 272, 512].into_iter().filter_map(|thousands| {
        Some(format!("{thousands}000:{}", rates(model, &format!("_above_{thousands}k_tokens"))?))
    });
    Row {
        window: model["max_input_tokens"].as_u64(),
        max_output: model["max_output_tokens"].as_u64(),
        efforts: efforts(model),
        traits: row::traits([
            (is_claude && model["supports_adaptive_thinking"] != true, "budget"),
            (model["supports_sampling_params"] == false, "fixed-sampling"),
            (model["supports_vision"] == false, "text-only"),
        ]),
        rates: rates(ranges.first().unwrap_or(model), ""),
        tiers: if ranges.is_empty() { by_suffix.collect() } else { by_range.collect() },
        off_peak: off_peak(&model["off_peak_pricing"]).unwrap_or_default(),
    }
}

fn efforts(model: &Value) -> Option<Vec<String>> {
    let provider = model["litellm_provider"].as_str()?;
    if let Some(levels) = model["reasoning_effort_levels"].as_array() {
        return Some(levels.iter().filter_map(Value::as_str).map(String::from).collect());
    }
    if model["supports_reasoning"] != true {
        // The table is complete on this point only for these two.
        return ["openai", "anthropic"].contains(&provider).then(Vec::new);
    }
    if provider == "deepseek" {
        return Some(["low", "high", "max"].map(String::from).into());
    }
    let offered = |level: &&str| {
        let usual = ["low", "medium", "high"].contains(level);
        model[format!("supports_{level}_reasoning_effort")].as_bool().unwrap_or(usual)
    };
    TAKE_EFFORTS.contains(&provider).then(|| LEVELS.into_iter().filter(offered).map(String::from).collect())
}

fn rates(model: &Value, tier: &str) -> Option<String> {
    let rate = |key: &str| model[format!("{key}{tier}")].as_f64().map(|per_token| per_token * 1e6);
    row::rates([
        rate("input_cost_per_token"),
        rate("cache_read_input_token_cost"),
        rate("cache_creation_input_token_cost"),
        rate("output_cost_per_token"),
        rate("cache_creation_input_token_cost_above_1hr")
            .or(rate("cache_creation_input_token_cost_above_12hr")),
    ])
}

fn off_peak(pricing: &Value) -> Option<String> {
    let mut periods = Vec::new();
    for window in one_or_many(pricing.get("windows").unwrap_or(pricing)) {
        let is_on =
            |day: &u64| window["weekdays"].as_array().is_none_or(|days| days.contains(&(day + 1).into()));
        for hours in one_or_many(&window["hours_utc"]) {
            let (start, end) = hours.as_str()?.split_once('-')?;
            let start = minutes(start)?;
            let end = minutes(end)?;
            // A period that passes midnight is the end and the start of each of its days.
            let parts = if start < end { [start..end, 0..0] } else { [start..MINUTES_IN_A_DAY, 0..end] };
            for offset in (0..7).filter(is_on).map(|day| day * MINUTES_IN_A_DAY) {
                let parts = parts.iter().filter(|part| !part.is_empty());
                periods.extend(parts.map(|part| format!("{}-{}", offset + part.start, offset + part.end)));
            }
        }
    }
    Some(format!("{}:{}", periods.join(","), rates(pricing, "")?))
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn minutes(time: &str) -> Option<u64> {
    let (hours, minutes) = time.split_once(':')?;
    Some(hours.parse::<u64>().ok()? * 60 + minutes.parse::<u64>().ok()?)
}
