//! The crate through its public interface, on real files.

mod claude;
mod codex;
mod keys;
mod layers;
mod mistakes;
mod readers;
mod snapshots;
mod trust;
mod writes;

use std::{fs, path::PathBuf};

use nur_config::{Config, Diagnostic, Origin, Overrides, inline};
use tempfile::TempDir;

const NATIVE: &str = "~/.nur/config.toml";
const LURUS: &str = "~/.lurus/settings.json";
const FLUX: &str = if cfg!(target_os = "macos") {
    "~/Library/Application Support/flux-cli/config.toml"
} else {
    "~/.config/flux-cli/config.toml"
};

/// A home directory and a project.
struct Machine {
    root: PathBuf,
    variables: Vec<(String, String)>,
    overrides: Overrides,
    _directory: TempDir,
}

impl Machine {
    fn with(files: &[(&str, &str)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        let variables = vec![("HOME".into(), root.join("home").display().to_string())];
        let machine = Self { root, variables, overrides: Overrides::default(), _directory: directory };
        for dir in ["~/", ".git"] {
            fs::create_dir_all(machine.path(dir)).unwrap();
        }
        for (path, text) in files {
            machine.write(path, text);
        }
        machine
    }

    /// `NAME=value` is a variable, and `--key=value` a flag.
    fn given(mut self, words: &str) -> Self {
        for (name, value) in words.split_whitespace().filter_map(|word| word.split_once('=')) {
            match name.strip_prefix("--") {
                Some(key) => self.overrides.set("--set", key, value),
                None => self.variables.push((name.into(), value.into())),
            }
        }
        self
    }

    fn trusted(mut self) -> Self {
        self.overrides.trust = true;
        self
    }

    /// In the project, or in the home directory after `~/`.
    fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/")
            .map_or(self.root.join("project").join(path), |rest| self.root.join("home").join(rest))
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn load_in(&self, dir: &str) -> Result<Config, Diagnostic> {
        nur_config::load(&self.path(dir), &self.variables.iter().cloned().collect(), &self.overrides)
    }

    #[track_caller]
    fn load(&self) -> Config {
        self.load_in("").unwrap_or_else(|error| panic!("{error}"))
    }

    /// As `nur trust` does.
    fn trust(&self) {
        let config = self.load();
        for consent in config.consents() {
            config.grant_consent(consent).unwrap();
        }
    }

    /// The settings that files set, each with its line, and what is said of the rest.
    fn summary(&self) -> String {
        let config = self.load();
        let rows = config.rows().into_iter().filter(|row| row.origin != Origin::Default);
        let mut lines: Vec<_> = rows.map(|row| format!("{}  # {}", row.assignment(), row.origin)).collect();
        lines.extend(config.warnings.iter().map(|warning| format!("warning: {warning}")));
        lines.extend(config.unsupported.iter().map(|note| format!("unsupported: {note}")));
        let text = lines.join("\n").replace(self.path(FLUX).to_str().unwrap(), "flux");
        text.replace(self.root.to_str().unwrap(), "")
    }

    #[track_caller]
    fn get(&self, key: &str) -> String {
        inline(&self.load().get(key).unwrap())
    }

    #[track_caller]
    fn error(&self) -> String {
        self.load_in("").unwrap_err().to_string()
    }
}
