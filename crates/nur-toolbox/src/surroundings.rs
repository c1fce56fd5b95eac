//! The facts that a model would otherwise spend its first steps on. None takes a process to find.

use std::path::Path;

use nur_confine::Confined;
use nur_context::Places;

/// What says how a project is built. The first of each row names the kind.
const KINDS: [(&str, &[&str]); 12] = [
    ("Rust", &["Cargo.toml"]),
    (
        "Node.js",
        &["package.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "package-lock.json", "tsconfig.json"],
    ),
    (
        "Python",
        &["pyproject.toml", "setup.py", "requirements.txt", "uv.lock", "poetry.lock", ".venv", "venv"],
    ),
    ("Go", &["go.mod"]),
    ("Maven", &["pom.xml", "mvnw"]),
    ("Gradle", &["build.gradle", "build.gradle.kts", "gradlew"]),
    ("Ruby", &["Gemfile"]),
    ("PHP", &["composer.json"]),
    ("Elixir", &["mix.exs"]),
    ("Swift", &["Package.swift"]),
    ("CMake", &["CMakeLists.txt"]),
    ("Make", &["Makefile"]),
];
const MAX_BRANCH_CHARS: usize = 80;

/// Lines for the system prompt, each `Topic: fact`.
pub fn surroundings(places: &Places, confined: &Confined) -> Vec<String> {
    let path = confined.pool.settings().current().config.env.get("PATH").map(String::from);
    let project =
        kinds(&places.cwd).or_else(|| kinds(places.project.as_ref().filter(|root| **root != places.cwd)?));
    let facts = [
        (
            "Shell",
            Some(format!(
                "bash {}",
                nur_shell::bash_version(path.as_deref().map(AsRef::as_ref)).unwrap_or_default()
            )),
        ),
        ("Git branch", places.project.as_deref().and_then(branch)),
        ("Project", project),
        ("Sandbox", Some(sandbox(confined))),
    ];
    facts.into_iter().filter_map(|(topic, fact)| Some(format!("{topic}: {}", fact?.trim_end()))).collect()
}

fn kinds(directory: &Path) -> Option<String> {
    let describe = |(kind, files): &(&str, &[&str])| {
        let present: Vec<_> = files.iter().copied().filter(|name| directory.join(name).exists()).collect();
        (!present.is_empty()).then(|| format!("{kind} ({})", present.join(", ")))
    };
    Some(KINDS.iter().filter_map(describe).collect::<Vec<_>>().join(", ")).filter(|kinds| !kinds.is_empty())
}

fn branch(root: &Path) -> Option<String> {
    let name = nur_git::Directories::of(root)?.branch()?;
    Some(name.split_whitespace().next()?.chars().take(MAX_BRANCH_CHARS).collect())
}

fn sandbox(confined: &Confined) -> String {
    if !confined.pool.is_on() {
        return "off".into();
    }
    let resolved = confined.pool.settings().current();
    let wanted = &resolved.settings().sandbox;
    let more: String = wanted.writable.iter().map(|path| format!(", {}", path.display())).collect();
    let network = if wanted.network { "is open" } else { "needs approval for each host" };
    format!("commands can write only to the project{more} and $TMPDIR (gone at exit); the network {network}")
}
