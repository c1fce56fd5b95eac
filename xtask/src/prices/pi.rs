use std::{collections::BTreeMap, fs, path::Path, process::Command};

use anyhow::Result;
use serde_json::Value;

use super::row::{self, LEVELS, Row, Rows};
use crate::shell::{output, run};

pub(super) const VERSION: &str = "1.11.0";

/// pi-ai's name for each provider, where it is not nur's.
const RENAMED: [(&str, &str); 3] =
    [("google", "gemini"), ("moonshotai", "moonshot"), ("vercel-ai-gateway", "vercel")];
const SAME_NAME: &str = "anthropic baseten cerebras deepseek fireworks groq huggingface meta minimax mistral nvidia openai openrouter together xai zai";

pub(super) fn rows(scratch: &Path) -> Result<Rows> {
    let package = format!("@earendil-works/pi-ai@{VERSION}");
    let archive = output(Command::new("npm").args(["pack", "--silent", &package]).current_dir(scratch))?;
    run(Command::new("tar").args(["xzf", archive.trim()]).current_dir(scratch))?;
    let mut rows = Rows::new();
    for (theirs, provider) in SAME_NAME.split_whitespace().map(|name| (name, name)).chain(RENAMED) {
        let source = fs::read(scratch.join(format!("package/dist/providers/data/{theirs}.json")))?;
        let by_api: BTreeMap<String, BTreeMap<String, Value>> = serde_json::from_slice(&source)?;
        for model in by_api.values().flat_map(BTreeMap::values).filter(|model| model["type"] == "chat") {
            let Some(id) = model["id"].as_str() else { continue };
            rows.insert((provider, id.to_lowercase()), read(provider, model));
        }
    }
    Ok(rows)
}

fn read(provider: &str, model: &Value) -> Row {
    let compat = &model["compat"];
    let on_messages = ["anthropic", "minimax", "vercel"].contains(&provider);
    let tiers = model["cost"]["tiers"].as_array().into_iter().flatten();
    Row {
        window: model["contextWindow"].as_u64(),
        max_output: model["maxTokens"].as_u64(),
        efforts: efforts(model),
        traits: row::traits([
            (on_messages && model["reasoning"] == true && compat["forceAdaptiveThinking"] != true, "budget"),
            (compat["supportsTemperature"] == false, "fixed-sampling"),
        ]),
        rates: rates(&model["cost"]),
        tiers: tiers
            .filter_map(|tier| Some(format!("{}:{}", tier["inputTokensAbove"], rates(tier)?)))
            .collect(),
        off_peak: String::new(),
    }
}

/// A level is missing from the map if it is a usual one, and null if the model refuses it.
fn efforts(model: &Value) -> Option<Vec<String>> {
    if model["reasoning"] == false {
        return Some(Vec::new());
    }
    // Google's levels are those of its own API, not of the one that nur speaks to it.
    let is_refused = model["compat"]["supportsReasoningEffort"] == false || model["provider"] == "google";
    let levels = model["thinkingLevelMap"].as_object().filter(|_| !is_refused)?;
    let offered = |level: &&str| match levels.get(if *level == "none" { "off" } else { level }) {
        Some(sent) => sent == level,
        None => ["low", "medium", "high"].contains(level),
    };
    Some(LEVELS.into_iter().filter(offered).map(String::from).collect())
}

fn rates(cost: &Value) -> Option<String> {
    let rate = |key: &str| cost[key].as_f64();
    row::rates([rate("input"), rate("cacheRead"), rate("cacheWrite"), rate("output"), None])
}
