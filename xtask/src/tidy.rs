//! The repository's own rules.

use std::{collections::BTreeMap, fs, path::Path, process::Command};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::shell::{metadata, output, root};

/// Past this, a file is doing more than one job.
const MAX_LINES: usize = 500;

pub(crate) fn run() -> Result<()> {
    let mut faults = crate_graph()?;
    for file in output(Command::new("git").arg("ls-files").current_dir(root()))?.lines() {
        let Ok(text) = fs::read_to_string(root().join(file)) else { continue };
        faults.extend(file_faults(file, &text).into_iter().map(|fault| format!("{file}: {fault}")));
    }
    ensure!(faults.is_empty(), "the repository breaks its rules:\n{}", faults.join("\n"));
    Ok(())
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
