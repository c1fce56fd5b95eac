//! The repository's own rules.

mod circles;

use std::{collections::BTreeMap, fs, path::Path, process::Command};

use anyhow::{Result, ensure};
use serde_json::Value;

use self::circles::Source;
use crate::shell::{metadata, output, root};

/// Past this, a file is doing more than one job.
const MAX_LINES: usize = 500;
/// Past this, a crate is. The two that only join others are held to less.
const MAX_CRATE_LINES: usize = 7_000;
const MAX_JOINING_LINES: [(&str, usize); 2] = [("nur-runtime", 3_000), ("nur", 2_500)];

pub(crate) fn run() -> Result<()> {
    let mut faults = crate_graph()?;
    let mut sources: BTreeMap<&str, Vec<Source>> = BTreeMap::new();
    let files = output(Command::new("git").arg("ls-files").current_dir(root()))?;
    for file in files.lines().filter(|file| !file.starts_with("tests/fixtures/")) {
        let Ok(text) = fs::read_to_string(root().join(file)) else { continue };
        faults.extend(file_faults(file, &text).into_iter().map(|fault| format!("{file}: {fault}")));
        if let Some((folder, path)) = file.split_once("/src/").filter(|_| file.ends_with(".rs")) {
            sources.entry(folder.trim_start_matches("crates/")).or_default().push(Source { path, text });
        }
    }
    for (name, sources) in &sources {
        faults.extend(crate_faults(name, sources)?.into_iter().map(|fault| format!("{name}: {fault}")));
    }
    ensure!(faults.is_empty(), "the repository breaks its rules:\n{}", faults.join("\n"));
    Ok(())
}

fn crate_faults(name: &str, sources: &[Source]) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    let limit = MAX_JOINING_LINES
        .iter()
        .find(|(joiner, _)| *joiner == name)
        .map_or(MAX_CRATE_LINES, |(_, limit)| *limit);
    let lines: usize = sources.iter().map(|source| source.text.lines().count()).sum();
    if lines > limit {
        faults.push(format!(
            "{lines} lines of source, and the limit is {limit}; move a part to a crate of its own"
        ));
    }
    faults.extend(
        circles::find(sources)?
            .map(|circle| format!("these modules use each other in a circle: {}", circle.join(" → "))),
    );
    Ok(faults)
}

/// Holds the manifests to the table in the architecture page.
fn crate_graph() -> Result<Vec<String>> {
    let page = fs::read_to_string(root().join("docs/architecture.md"))?;
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once('`'));
    let allowed: BTreeMap<_, _> =
        rows.map(|(name, rest)| (name, rest.rsplit('|').nth(1).unwrap_or_default())).collect();
    let metadata = metadata(&["--no-deps"])?;
    let short = |item: &Value| item["name"].as_str()?.strip_prefix("nur-").map(String::from);
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut faults = Vec::new();
    for package in list(&metadata["packages"]) {
        let Some(name) = short(&package).filter(|name| name != "e2e") else { continue };
        let Some(may_use) = allowed.get(name.as_str()) else {
            faults.push(format!("nur-{name} is missing from docs/architecture.md"));
            continue;
        };
        let is_allowed =
            |used: &String| may_use.split(',').any(|other| other.trim() == used || other.trim() == "any");
        let dependencies = list(&package["dependencies"]);
        let used = dependencies.iter().filter(|dependency| dependency["kind"].is_null()).filter_map(short);
        faults.extend(
            used.filter(|used| !is_allowed(used)).map(|used| format!("nur-{name} may not use nur-{used}")),
        );
    }
    Ok(faults)
}

fn file_faults(file: &str, text: &str) -> Vec<String> {
    let mut faults = Vec::new();
    if file.ends_with(".rs") && text.lines().count() > MAX_LINES {
        faults.push(format!("over {MAX_LINES} lines; split it"));
    }
    let is_foreign_source =
        |line: &str| line.starts_with("source = ") && !line.contains("rust-lang/crates.io-index");
    if file == "Cargo.lock" && text.lines().any(is_foreign_source) {
        faults.push("a dependency comes from somewhere other than crates.io".into());
    }
    if file.ends_with(".md") && !file.starts_with("crates/") {
        let folder = root().join(Path::new(file).parent().unwrap_or(root()));
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        let broken = targets.filter(|target| !target.contains("://") && !folder.join(target).exists());
        faults.extend(broken.map(|target| format!("the link to {target} is broken")));
    }
    faults
}
