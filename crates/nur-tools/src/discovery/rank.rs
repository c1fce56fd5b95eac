//! BM25 over each tool's name, description and parameter names.

use nur_model::ToolSpec;

const SATURATION: f64 = 1.2;
const LENGTH_BIAS: f64 = 0.5;
const NAME_WEIGHT: f64 = 2.5;
const PARAMETER_WEIGHT: f64 = 0.3;
const SYNONYM_WEIGHT: f64 = 0.5;

const FILLER: &str = "a an and are by can for from i in is it me my of on or that the this to tool with mcp";
const SYNONYMS: &[&str] = &[
    "create add new make open",
    "delete remove drop erase destroy",
    "update edit modify change set",
    "get read fetch show view retrieve download",
    "search find query lookup",
    "send post publish",
    "run execute start",
    "stop cancel kill",
    "issue ticket bug",
    "directory folder",
    "image picture photo screenshot",
    "email mail",
    "web internet online",
    "database db sql",
    "repository repo",
];

/// The tools that match, best first. A tool whose name is the query comes before all.
pub(super) fn rank<'a>(query: &str, catalog: &'a [ToolSpec]) -> Vec<&'a ToolSpec> {
    let documents: Vec<_> = catalog.iter().map(weighted_words).collect();
    let length = |document: &[(String, f64)]| document.iter().map(|(_, weight)| weight).sum::<f64>();
    let average = documents.iter().map(|document| length(document)).sum::<f64>() / documents.len() as f64;
    let named = |spec: &ToolSpec| query.split([' ', ',']).any(|word| word.eq_ignore_ascii_case(&spec.name));
    let exact =
        |spec: &ToolSpec| named(spec) && (spec.name.contains('_') || query.trim().len() == spec.name.len());
    let mut scores: Vec<f64> = catalog.iter().map(|spec| if exact(spec) { 1e6 } else { 0.0 }).collect();
    for (term, importance) in terms(query) {
        let count = |document: &Vec<(String, f64)>| -> f64 {
            document.iter().filter(|(word, _)| *word == term).map(|(_, weight)| weight).sum()
        };
        let counts: Vec<_> = documents.iter().map(count).collect();
        let holders = counts.iter().filter(|&&count| count > 0.0).count() as f64;
        let rarity = (1.0 + (documents.len() as f64 - holders + 0.5) / (holders + 0.5)).ln();
        for ((score, count), document) in scores.iter_mut().zip(counts).zip(&documents) {
            let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length(document) / average);
            *score += importance * rarity * count / (count + damping);
        }
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(catalog).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().map(|(_, spec)| spec).collect()
}

fn terms(query: &str) -> Vec<(String, f64)> {
    const MOST: usize = 64;
    let asked: Vec<_> = words(query).into_iter().take(MOST).collect();
    let groups = SYNONYMS.iter().map(|group| words(group));
    let related = groups.filter(|group| group.iter().any(|word| asked.contains(word))).flatten();
    let related = related.filter(|word| !asked.contains(word)).map(|word| (word, SYNONYM_WEIGHT));
    related.chain(asked.iter().map(|word| (word.clone(), 1.0))).collect()
}

fn weighted_words(spec: &ToolSpec) -> Vec<(String, f64)> {
    let parameters = spec.parameters["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
    [(&spec.name, NAME_WEIGHT), (&spec.description, 1.0)]
        .into_iter()
        .chain(parameters.map(|name| (name, PARAMETER_WEIGHT)))
        .flat_map(|(text, weight)| words(text).into_iter().map(move |word| (word, weight)))
        .collect()
}

/// Stems in lower case. A word in camel case counts whole and in parts, as `GitHub` must.
fn words(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let humps = word.as_bytes().windows(2).enumerate();
        let humps = humps.filter(|(_, pair)| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        let mut start = 0;
        for (at, _) in humps {
            found.push(&word[start..=at]);
            start = at + 1;
        }
        found.push(&word[start..]);
        found.extend((start > 0).then_some(word));
    }
    let lower = found.into_iter().map(str::to_lowercase);
    lower
        .filter(|word| !FILLER.split(' ').any(|filler| filler == word))
        .map(|word| stem(&word).into())
        .collect()
}

fn stem(word: &str) -> &str {
    let strip = |suffix: &&str| word.strip_suffix(*suffix).filter(|stem| stem.len() >= 3);
    let stem =
        ["ies", "ing", "ion", "ions", "ed", "es", "s", "e", "y"].iter().find_map(strip).unwrap_or(word);
    stem.strip_suffix('s').filter(|stem| stem.len() >= 3).unwrap_or(stem)
}
