//! The crate through its public interface, on real files.

mod agents;
mod instructions;
mod skills;

use std::{fs, path::PathBuf};

use nur_context::{Places, Problem};
use tempfile::TempDir;

/// A home directory, with a project in `~/code/app`.
struct Machine {
    places: Places,
    _directory: TempDir,
}

impl Machine {
    fn with(files: &[(&str, &str)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let home = directory.path().canonicalize().unwrap();
        let places = Places {
            copy_state: None,
            data_home: home.join(".nur"),
            claude_home: Some(home.join(".claude")),
            codex_home: Some(home.join(".codex")),
            user_home: Some(home.clone()),
            ..Places::of_project(&home.join("code/app"))
        };
        let machine = Self { places, _directory: directory };
        for (path, text) in files {
            machine.write(path, text);
        }
        machine
    }

    fn path(&self, path: &str) -> PathBuf {
        nur_fs::absolute(path, &self.places.cwd, self.places.user_home.as_deref())
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn describe(&self, problems: &[Problem]) -> String {
        let lines: Vec<_> =
            problems.iter().map(|problem| format!("{:?}: {problem}", problem.severity)).collect();
        lines.join("\n").replace(&format!("{}/", self.places.cwd.display()), "")
    }
}
