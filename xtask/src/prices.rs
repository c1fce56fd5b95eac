//! Writes the table of models from LiteLLM's public one.

use std::{collections::BTreeMap, fs, process::Command};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::shell::{root, run};

const LITELLM: &str = "1.115.1";

/// LiteLLM's name for each provider, where it is not nur's.
const RENAMED: &[(&str, &str)] = &[
    ("fireworks_ai", "fireworks"),
    ("nvidia_nim", "nvidia"),
    ("together_ai", "together"),
    ("vercel_ai_gateway", "vercel"),
];
const SAME_NAME: &str = "anthropic azure baseten cerebras dashscope deepinfra deepseek gemini groq meta minimax \
                         mistral moonshot nebius novita openai openrouter sambanova xai zai";

pub(crate) fn write() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let python = |args: &[&str]| run(Command::new("python3").args(args).current_dir(&scratch));
    python(&[
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-compile",
        "--target=.",
        &format!("litellm=={LITELLM}"),
    ])?;
    let source = fs::read(scratch.path().join("litellm/model_prices_and_context_window_backup.json"))?;
    let models: BTreeMap<String, Value> = serde_json::from_slice(&source)?;
    let rows: BTreeMap<_, _> =
        models.iter().filter_map(|(name, model)| Some((key(name, model)?, cells(model)))).collect();

    let mut table = format!(
        "# Written by `cargo xtask prices` from LiteLLM {LITELLM} (see LICENSE-LiteLLM). Rates are dollars per\n\
         # million tokens: input, cached input, cache write, output. `?` means unknown.\n\
         # provider\tmodel\twindow\tmax output\tefforts\ttraits\trates\tlong above\tlong rates\n"
    );
    table.extend(rows.iter().map(|(key, cells)| format!("{key}\t{}\n", cells.trim_end())));
    let data = root().join("crates/nur-providers/data");
    fs::write(data.join("models.tsv"), table)?;
    let licence =
        fs::read_to_string(scratch.path().join(format!("litellm-{LITELLM}.dist-info/licenses/LICENSE")))?;
    fs::write(
        data.join("LICENSE-LiteLLM"),
        &licence[licence.find("MIT License").context("LiteLLM's licence changed")?..],
    )?;
    println!("wrote {} models", rows.len());
    Ok(())
}

/// The provider and name of a model that an agent could use.
fn key(name: &str, model: &Value) -> Option<String> {
    let theirs = model["litellm_provider"].as_str()?;
    let renamed = RENAMED.iter().find(|(from, _)| *from == theirs).map(|(_, ours)| *ours);
    let provider = renamed.or_else(|| SAME_NAME.split_whitespace().find(|ours| *ours == theirs))?;
    let usable =
        matches!(model["mode"].as_str()?, "chat" | "responses") && model["supports_function_calling"] == true;
    let name = name.strip_prefix(&format!("{theirs}/")).unwrap_or(name);
    usable.then(|| format!("{provider}\t{}", name.to_lowercase()))
}

fn cells(model: &Value) -> String {
    let number = |key: &str| model[key].as_u64().map_or("?".into(), |number| number.to_string());
    let is_claude = model["litellm_provider"] == "anthropic";
    let traits = [
        (model["supports_vision"] == false, "text-only"),
        (model["supports_sampling_params"] == false, "fixed-sampling"),
        (is_claude && model["supports_adaptive_thinking"] != true, "budget"),
    ];
    let traits: Vec<_> = traits.into_iter().filter_map(|(holds, name)| holds.then_some(name)).collect();
    let long = [32, 100, 128, 200, 256, 272, 512].into_iter().find_map(|thousands| {
        Some(format!("{thousands}000\t{}", rates(model, &format!("_above_{thousands}k_tokens"))?))
    });
    let (window, output) = (number("max_input_tokens"), number("max_output_tokens"));
    let rates = rates(model, "").unwrap_or("?".into());
    [window, output, efforts(model), traits.join(","), rates, long.unwrap_or_default()].join("\t")
}

fn efforts(model: &Value) -> String {
    if let Some(levels) = model["reasoning_effort_levels"].as_array() {
        return levels.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",");
    }
    if model["supports_reasoning"] != true {
        // The table is complete on this point only for these two.
        let certain = model["litellm_provider"] == "openai" || model["litellm_provider"] == "anthropic";
        return if certain { "-" } else { "?" }.into();
    }
    if model["litellm_provider"] == "deepseek" {
        return "low,high,max".into();
    }
    let offered = |level: &&str| {
        let usual = ["low", "medium", "high"].contains(level);
        model[format!("supports_{level}_reasoning_effort")].as_bool().unwrap_or(usual)
    };
    ["none", "minimal", "low", "medium", "high", "xhigh", "max"]
        .into_iter()
        .filter(offered)
        .collect::<Vec<_>>()
        .join(",")
}

/// A price of zero is a gap in the source, so it counts as unknown.
fn rates(model: &Value, tier: &str) -> Option<String> {
    let rate = |key: &str| model[format!("{key}{tier}")].as_f64().filter(|rate| *rate > 0.0);
    let (input, output) = (rate("input_cost_per_token")?, rate("output_cost_per_token")?);
    let cache = |key| rate(key).unwrap_or(input);
    let all = [input, cache("cache_read_input_token_cost"), cache("cache_creation_input_token_cost"), output];
    Some(all.map(|per_token| ((per_token * 1e12).round() / 1e6).to_string()).join(","))
}
