//! The project's files that a command would run, so that consent can be tied to them as well.
//!
//! Files that a command only writes, such as its log, must not count, or every run would ask again.
//! So a word counts where it is run: as the program, or after an interpreter.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{BufRead, BufReader, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::files;

const INTERPRETERS: &[&str] = &[
    ".", "awk", "bash", "bun", "dash", "deno", "fish", "go", "ksh", "lua", "node", "perl", "php", "pwsh",
    "python", "ruby", "sh", "source", "ts-node", "tsx", "uv", "zsh",
];
const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun"];
/// Past these limits a script still counts, and what it runs does not.
const MAX_FOLLOWED: usize = 64;
const MAX_FOLLOWED_BYTES: usize = 64 << 10;
const TASK_FILES: &[(&str, &str)] = &[("make", "Makefile"), ("just", "justfile")];

/// What a command runs.
#[derive(Default)]
pub(super) struct Scripts {
    /// What `~` and `$HOME` stand for.
    pub(super) home: Option<PathBuf>,
    pub(super) files: BTreeSet<PathBuf>,
    /// Scripts of `package.json`, by name.
    pub(super) package_scripts: BTreeMap<String, String>,
}

impl Scripts {
    pub(super) fn add_line(&mut self, line: &str, dir: &Path) {
        self.add_words(&words(line), dir);
    }

    /// Adds a file and, if it is a shell script, what that runs in turn.
    pub(super) fn add_file(&mut self, path: PathBuf, dir: &Path) {
        let is_shell = path.extension().is_some_and(|extension| extension == "sh")
            || first_line(&path)
                .strip_prefix("#!")
                .is_some_and(|line| line.split_whitespace().any(|word| word.ends_with("sh")));
        // The same script can have endless names, such as `a/../x.sh`.
        if self.files.insert(path.clone()) && is_shell && self.files.len() <= MAX_FOLLOWED {
            let text = files::read(&path)
                .ok()
                .flatten()
                .filter(|text| text.len() <= MAX_FOLLOWED_BYTES)
                .unwrap_or_default();
            let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
            for line in code {
                self.add_line(line, dir);
            }
        }
    }

    fn add_words(&mut self, words: &[String], dir: &Path) {
        let mut here = dir.to_path_buf();
        for command in words.split(|word| word == ";") {
            let mut interpreted = false;
            for (index, word) in command.iter().enumerate() {
                let before = index.checked_sub(1).map(|at| command[at].as_str());
                let name = word.rsplit('/').next().unwrap_or(word);
                let is_module = interpreted && before == Some("-m");
                let path = if is_module {
                    here.join(word.replace('.', "/") + ".py")
                } else {
                    self.locate(word, &here, dir)
                };
                let is_program = || word.contains('/') && (index == 0 || is_executable(&path));
                if before != Some(">") && (interpreted || is_program()) && path.is_file() {
                    self.add_file(path, &here);
                    interpreted = false;
                } else if before == Some("cd") {
                    here = path;
                } else if let Some((_, tasks)) = TASK_FILES.iter().find(|(program, _)| *program == name) {
                    self.files.extend(Some(here.join(tasks)).filter(|path| path.is_file()));
                } else if PACKAGE_MANAGERS.contains(&name) {
                    self.add_package_scripts(&command[index + 1..], dir);
                }
                let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
                interpreted |= INTERPRETERS.contains(&name) || INTERPRETERS.contains(&unversioned);
            }
        }
    }

    /// A word as a path from `here`. A leading variable other than `$HOME`, such as `$NUR_CWD`, is taken
    /// to name `start`, where the command began.
    fn locate(&self, word: &str, here: &Path, start: &Path) -> PathBuf {
        let (first, rest) = word.split_once('/').unwrap_or((word, ""));
        let path = match (first, &self.home) {
            ("~" | "$HOME" | "${HOME}", Some(home)) => home.join(rest),
            ("$PWD" | "${PWD}", _) => here.join(rest),
            _ if first.starts_with('$') => start.join(rest),
            _ => here.join(word),
        };
        path.components().collect()
    }

    /// Adds the files that the scripts of `package.json` run. That is for what runs unconfined: the
    /// files of a check are the project's own tests, which change all day.
    pub(super) fn follow_package_scripts(&mut self, dir: &Path) {
        for script in self.package_scripts.clone().values() {
            self.add_line(script, dir);
        }
    }

    /// Adds the scripts with these names, their `pre` and `post` scripts, and those that they call.
    pub(super) fn add_package_scripts(&mut self, names: &[String], dir: &Path) {
        let text = files::read(&dir.join("package.json")).ok().flatten().unwrap_or_default();
        let package: Value = serde_json::from_str(text.trim_start_matches(files::BOM)).unwrap_or_default();
        let mut wanted = names.to_vec();
        while let Some(name) = wanted.pop() {
            if let Some(script) = package["scripts"][&name].as_str()
                && self.package_scripts.insert(name.clone(), script.into()).is_none()
            {
                wanted.extend([format!("pre{name}"), format!("post{name}")]);
                wanted.extend(words(script));
            }
        }
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0)
}

fn first_line(path: &Path) -> String {
    let mut line = String::new();
    File::open(path).and_then(|file| BufReader::new(file.take(128)).read_line(&mut line)).ok();
    line
}

/// Whether a file is a compiled program, as opposed to a script.
pub(super) fn is_compiled(path: &Path) -> bool {
    is_executable(path)
        && path.extension().is_none_or(|extension| extension != "sh")
        && !first_line(path).starts_with("#!")
}

/// Replaces each `$(…)` that starts a path with a variable. It nearly always finds the project's root.
fn without_computed_directories(line: &str) -> String {
    let mut plain = String::new();
    let mut rest = line;
    while let Some((before, inside)) = rest.split_once("$(")
        && let Some((command, after)) = inside.split_once(')')
    {
        let is_directory =
            after.trim_start_matches(['"', '}']).starts_with('/') || command.contains("--show-toplevel");
        // `$(dirname "$0")` is the script's own folder, and a nested command is not understood.
        if is_directory && !command.contains(['$', '(']) {
            plain.extend([before, "$DIRECTORY"]);
        } else {
            plain.extend([before, "$(", command, ")"]);
        }
        rest = after;
    }
    plain + rest
}

/// The words of a line, with `;` between commands. A quoted word may be a command too.
fn words(line: &str) -> Vec<String> {
    let spaced = without_computed_directories(line)
        .replace(['\n', ';', '&', '|', '(', ')', '`'], " ; ")
        .replace('>', " > ")
        .replace('<', " ");
    let bare =
        |text: &str| text.split_whitespace().map(|word| word.replace(['"', '\''], "")).collect::<Vec<_>>();
    let mut words = shlex::split(&spaced).unwrap_or_else(|| bare(&spaced));
    let quoted: Vec<_> = words.iter().filter(|word| word.contains(' ')).map(|word| bare(word)).collect();
    words.extend(quoted.into_iter().flat_map(|inner| [";".into()].into_iter().chain(inner)));
    words
}
