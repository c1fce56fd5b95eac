//! Verdicts on a small project in a temporary home directory.

mod commands;
mod foreign;
mod properties;
mod snapshots;
mod tools;

use std::{fs, os::unix::fs::symlink, path::PathBuf};

use nur_permissions::{Decision, Mode, Place, Policy, Rule};
use tempfile::TempDir;

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        let files = [
            ".env",
            ".env.example",
            "foo.txt",
            "a.log",
            "src/main.rs",
            ".git/config",
            "../notes.txt",
            "../.ssh/id_rsa",
        ];
        for file in files.map(|file| home.root().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        symlink("foo.txt", home.root().join("link")).unwrap();
        symlink("../notes.txt", home.root().join("shortcut")).unwrap();
        home
    }

    fn root(&self) -> PathBuf {
        self.0.path().join("project")
    }

    fn policy(&self, mode: Mode, rules: &[&str]) -> Policy {
        let place = Place::project(self.root(), self.0.path()).with_data_home(&self.0.path().join(".nur"));
        let mut policy = Policy::new(mode, place);
        ["git push", "git pull", "git fetch", "gh", "docker"]
            .iter()
            .for_each(|command| policy.add_outside(command));
        rules.iter().for_each(|text| policy.add(rule(text)));
        policy
    }
}

/// Splits `deny the rest` in two.
fn decision(line: &str) -> (Decision, &str) {
    let (word, rest) = line.split_once(' ').unwrap();
    let decision = [Decision::Allow, Decision::Ask, Decision::Deny]
        .into_iter()
        .find(|decision| decision.to_string() == word);
    (decision.unwrap(), rest.trim_start())
}

fn rule(line: &str) -> Rule {
    let (decision, text) = decision(line);
    Rule::parse(decision, text, "rules.toml").unwrap()
}
