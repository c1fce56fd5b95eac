//! Finding a project's own lint and test commands.

use std::{fs, path::Path};

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Lint,
    Test,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Lint => "lint",
            Self::Test => "test",
        }
    }
}

/// What the project spells out comes before what its language implies.
pub(crate) fn command(directory: &Path, kind: Kind) -> Option<String> {
    [node, make, cargo, go, python].into_iter().find_map(|find| find(&Directory(directory), kind))
}

struct Directory<'a>(&'a Path);

impl Directory<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    /// Empty if there is no such file.
    fn text(&self, name: impl AsRef<Path>) -> String {
        let path = self.0.join(name);
        let bytes = if path.is_file() { fs::read(path).unwrap_or_default() } else { Vec::new() };
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()
    }

    /// The value that goes with the first of the files that exists.
    fn pick(&self, table: &[(&str, &'static str)]) -> Option<&'static str> {
        table.iter().find(|(file, _)| self.has(file)).map(|(_, value)| *value)
    }
}

fn node(directory: &Directory, kind: Kind) -> Option<String> {
    const LOCKS: [(&str, &str); 4] =
        [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
    let package: Value = serde_json::from_str(&directory.text("package.json")).ok()?;
    // `npm init` writes a test script that only fails.
    package["scripts"][kind.name()].as_str().filter(|script| !script.contains("no test specified"))?;
    let declared = package["packageManager"].as_str().and_then(|manager| manager.split('@').next());
    let declared = declared.filter(|name| ["npm", "pnpm", "yarn", "bun"].contains(name));
    Some(match (declared.or(directory.pick(&LOCKS)).unwrap_or("npm"), kind) {
        // `bun test` is its own runner, not the script.
        (manager @ "bun", _) | (manager, Kind::Lint) => format!("{manager} run {}", kind.name()),
        (manager, Kind::Test) => format!("{manager} test"),
    })
}

fn make(directory: &Directory, kind: Kind) -> Option<String> {
    let makefile =
        directory.text(["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| directory.has(name))?);
    let rules = makefile
        .lines()
        .filter(|line| !line.starts_with(['\t', '#']))
        .filter_map(|line| line.split_once(':'));
    let rules = rules
        .filter(|(targets, rest)| !targets.contains('=') && !rest.trim_start_matches(':').starts_with('='));
    let targets: Vec<_> = rules.flat_map(|(targets, _)| targets.split_whitespace()).collect();
    let wanted: &[&str] = if kind == Kind::Lint { &["lint"] } else { &["test", "check"] };
    wanted.iter().find(|target| targets.contains(target)).map(|target| format!("make {target}"))
}

fn cargo(directory: &Directory, kind: Kind) -> Option<String> {
    directory
        .pick(&[("Cargo.toml", if kind == Kind::Lint { "cargo clippy --all-targets" } else { "cargo test" })])
        .map(Into::into)
}

fn go(directory: &Directory, kind: Kind) -> Option<String> {
    directory
        .pick(&[("go.mod", if kind == Kind::Lint { "go vet ./..." } else { "go test ./..." })])
        .map(Into::into)
}

fn python(directory: &Directory, kind: Kind) -> Option<String> {
    const ENVIRONMENTS: [(&str, &str); 4] = [
        ("uv.lock", "uv run python"),
        ("poetry.lock", "poetry run python"),
        (".venv/bin/python", ".venv/bin/python"),
        ("venv/bin/python", "venv/bin/python"),
    ];
    let settings = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    let settings = settings.map(|name| directory.text(name)).concat();
    let uses =
        |tool: &str, files: &[&str]| settings.contains(tool) || files.iter().any(|file| directory.has(file));
    let tool = match kind {
        Kind::Lint if uses("ruff", &["ruff.toml", ".ruff.toml"]) => "ruff check .".into(),
        Kind::Lint if uses("flake8", &[".flake8"]) => "flake8".into(),
        Kind::Lint => return None,
        Kind::Test if uses("pytest", &["pytest.ini", "conftest.py", "tests/conftest.py"]) => "pytest".into(),
        Kind::Test => {
            ["tests", "test", "."].into_iter().find_map(|folder| python_runner(directory, folder))?
        }
    };
    Some(match directory.pick(&ENVIRONMENTS) {
        Some(python) => format!("{python} -m {tool}"),
        // A linter is often installed apart from any interpreter.
        None if kind == Kind::Lint => tool,
        None => format!("python3 -m {tool}"),
    })
}

/// Goes by how the tests in a folder are written.
fn python_runner(directory: &Directory, folder: &str) -> Option<String> {
    let names = fs::read_dir(directory.0.join(folder))
        .ok()?
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let tests: Vec<_> = names.filter(|name| name.starts_with("test") && name.ends_with(".py")).collect();
    let unittest = tests.iter().all(|name| directory.text(Path::new(folder).join(name)).contains("TestCase"));
    (!tests.is_empty())
        .then(|| if unittest { format!("unittest discover -s {folder}") } else { "pytest".into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCRIPTS: (&str, &str) =
        ("package.json", "\u{feff}{\"scripts\": {\"lint\": \"eslint\", \"test\": \"jest\"}}");

    #[test]
    fn each_kind_of_project_gives_its_own_commands() {
        type Files<'a> = &'a [(&'a str, &'a str)];
        let cases: &[(Files, &str, &str)] = &[
            (&[], "", ""),
            (&[("Cargo.toml", "")], "cargo clippy --all-targets", "cargo test"),
            (&[("go.mod", "")], "go vet ./...", "go test ./..."),
            (&[SCRIPTS], "npm run lint", "npm test"),
            (&[SCRIPTS, ("pnpm-lock.yaml", "")], "pnpm run lint", "pnpm test"),
            (&[SCRIPTS, ("bun.lock", "")], "bun run lint", "bun run test"),
            (
                &[("package.json", r#"{"packageManager": "yarn@4", "scripts": {"test": "x"}}"#)],
                "",
                "yarn test",
            ),
            (
                &[("package.json", r#"{"packageManager": "rm x@1", "scripts": {"test": "x"}}"#)],
                "",
                "npm test",
            ),
            (&[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\""}}"#)], "", ""),
            (&[("Makefile", ".PHONY: lint\r\nlint := x\r\nall check: a\r\n\ttest: b\r\n")], "", "make check"),
            (&[("Makefile", "test:\n"), ("go.mod", "")], "go vet ./...", "make test"),
            (&[("pyproject.toml", "[tool.ruff]\n[tool.pytest]")], "ruff check .", "python3 -m pytest"),
            (
                &[("uv.lock", ""), (".flake8", ""), ("test_a.py", "")],
                "uv run python -m flake8",
                "uv run python -m pytest",
            ),
            (&[("test_a.py", "class A(unittest.TestCase)")], "", "python3 -m unittest discover -s ."),
        ];
        for (files, lint, test) in cases {
            let directory = tempfile::tempdir().unwrap();
            files.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
            let found =
                [Kind::Lint, Kind::Test].map(|kind| command(directory.path(), kind).unwrap_or_default());
            assert_eq!(found, [*lint, *test], "{files:?}");
        }
    }
}
