use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Language {
    Rust,
    Python,
    JavaScript,
    TypeScript,
    Go,
    Java,
    C,
    Shell,
    Json,
    /// With comments and trailing commas.
    LooseJson,
    Toml,
    Yaml,
}

/// Parts of the paths of `.json` files whose readers allow comments.
const LOOSE_JSON: [&str; 16] = [
    "tsconfig",
    "jsconfig",
    ".vscode/",
    ".zed/",
    "devcontainer",
    "eslintrc",
    "babel",
    "tslint",
    "typedoc",
    "deno.",
    "turbo.",
    "rush.",
    "appsettings",
    "launchSettings",
    "api-extractor",
    "language-configuration",
];

impl Language {
    /// By the file's name, or by the `#!` line of a script.
    pub(crate) fn of(path: &Path, text: &str) -> Option<Self> {
        let interpreter = text.strip_prefix("#!").and_then(|rest| {
            let mut words =
                rest.lines().next()?.split_whitespace().filter_map(|word| word.rsplit('/').next());
            words.find(|word| *word != "env" && !word.starts_with('-') && !word.contains('='))
        });
        let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
        Some(match (extension, interpreter) {
            ("rs", _) => Self::Rust,
            ("py" | "pyi" | "pyw", _) => Self::Python,
            ("js" | "jsx" | "mjs" | "cjs", _) | ("", Some("node")) => Self::JavaScript,
            ("ts" | "tsx" | "mts" | "cts", _) if !text.starts_with("<?xml") => Self::TypeScript,
            ("go", _) => Self::Go,
            ("java", _) => Self::Java,
            ("c" | "h", _) => Self::C,
            ("sh" | "bash", None) | ("sh" | "bash" | "", Some("sh" | "bash" | "dash")) => Self::Shell,
            ("", Some(name)) if name.starts_with("python") => Self::Python,
            ("json", _) if LOOSE_JSON.iter().any(|part| path.to_string_lossy().contains(part)) => {
                Self::LooseJson
            }
            ("json", _) => Self::Json,
            ("jsonc", _) => Self::LooseJson,
            ("toml", _) => Self::Toml,
            ("yaml" | "yml", _) => Self::Yaml,
            _ => return None,
        })
    }
}
