//! The tools that Python projects start in several ways.

use super::{base_name, listed};

const TOOLS: &str = "pytest mypy pyright pylint flake8 ruff black isort coverage tox nox";
const ENVIRONMENTS: &str = ".venv venv env .env";

/// For `.venv/bin/pytest ARGS` or `python -m pytest ARGS`: `pytest`, and how many words it stands for.
pub(crate) fn tool<'a>(words: &[&'a str]) -> Option<(&'a str, usize)> {
    let program = *words.first()?;
    let name = base_name(program);
    let is_in_environment = program
        .rsplit_once("/bin/")
        .is_some_and(|(environment, rest)| rest == name && listed(ENVIRONMENTS, base_name(environment)));
    let is_python = name
        .strip_prefix("python")
        .is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'));
    match words {
        [_, "-m", module, ..] if is_python && (is_in_environment || name == program) => {
            listed(TOOLS, module).then_some((module, 3))
        }
        _ => (is_in_environment && listed(TOOLS, name)).then_some((name, 1)),
    }
}
