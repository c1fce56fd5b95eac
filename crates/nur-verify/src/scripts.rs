//! The test scripts that a command names, and those that they name in turn.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use nur_changes::Baseline;
use regex::Regex;
use tree_sitter::{Node, Parser};

use crate::{
    conventions::is_checking_name,
    makefile::{self, Rule},
    manifests, python,
};

/// Far more command lines than a real chain of scripts has.
const MAX_LINES: usize = 200;
const WRAPPERS: &[&str] = &[
    "env", "timeout", "time", "nice", "exec", "command", "npx", "xvfb-run", "uv", "poetry", "pipenv",
    "bundle", "run",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", ".", "source"];
const INTERPRETERS: &[&str] = &["node", "tsx", "ts-node", "deno", "ruby", "perl", "php", "lua"];
const RUNNERS: &[&str] =
    &["pytest", "unittest", "mocha", "jest", "vitest", "ava", "tap", "bats", "rspec", "--test"];
const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun"];
const SCRIPT_RUNNERS: &[&str] = &["run-s", "run-p", "npm-run-all", "concurrently"];
/// A script or target of this name makes the product, so the fix may well be in it.
const PRODUCT_NAMES: &[&str] =
    &["all", "build", "compile", "bundle", "install", "start", "dev", "run", "generate"];

#[derive(Debug, Default)]
pub(crate) struct Named {
    /// Tests from end to end.
    pub(crate) files: BTreeSet<PathBuf>,
    /// Python files that have tests beside their code.
    pub(crate) mixed_files: BTreeSet<PathBuf>,
    pub(crate) package_scripts: BTreeSet<String>,
    /// With those that they include.
    pub(crate) makefiles: BTreeSet<PathBuf>,
    pub(crate) make_targets: BTreeSet<String>,
    pub(crate) runs_doctests: bool,
}

struct Line {
    text: String,
    /// Where a relative path in it may start from.
    directories: Vec<PathBuf>,
}

struct Simple {
    words: Vec<String>,
    /// Whether something else judges what it prints, so that it is the thing under test.
    is_examined: bool,
}

struct Search<'a> {
    baseline: &'a Baseline,
    named: Named,
    pending: Vec<Line>,
}

/// `directory` is where the command runs, relative to the root.
pub(crate) fn named_by(command: &str, directory: &Path, baseline: &Baseline) -> Named {
    let first = Line { text: command.into(), directories: vec![directory.into()] };
    let mut search = Search { baseline, named: Named::default(), pending: vec![first] };
    for _ in 0..MAX_LINES {
        let Some(Line { text, mut directories }) = search.pending.pop() else { break };
        search.named.runs_doctests |= text.contains("doctest");
        for simple in simple_commands(&text) {
            let moves =
                simple.words.windows(2).filter(|pair| ["cd", "-C", "--prefix", "--dir"].contains(&&*pair[0]));
            let moved: Vec<_> = moves.filter_map(|pair| joined(directories.last()?, &pair[1])).collect();
            directories.extend(moved);
            search.follow(&simple, &directories);
        }
    }
    search.named
}

impl Search<'_> {
    fn follow(&mut self, simple: &Simple, directories: &[PathBuf]) {
        let is_prefix = |word: &&String| {
            WRAPPERS.contains(&word.as_str())
                || word.contains('=')
                || word.starts_with(|c: char| c == '-' || c.is_numeric())
        };
        let words: Vec<_> = simple.words.iter().skip_while(is_prefix).map(String::as_str).collect();
        let Some((&program, arguments)) = words.split_first() else { return };
        let name = program.rsplit('/').next().unwrap_or(program);
        let operands = arguments.iter().copied().filter(|word| !word.starts_with('-'));
        for answer in operands.clone().filter(|word| word.contains("expected") || word.contains("golden")) {
            self.named.files.extend(self.find(answer, directories).map(|(path, _)| path));
        }
        if PACKAGE_MANAGERS.contains(&name) {
            for script in operands.map(|word| if word == "t" { "test" } else { word }) {
                self.follow_package_script(script, directories);
            }
        } else if SCRIPT_RUNNERS.contains(&name) {
            for pattern in operands {
                for script in self.package_scripts_like(pattern.trim_start_matches("npm:")) {
                    self.follow_package_script(&script, directories);
                }
            }
        } else if name == "make" || name == "just" {
            self.follow_make(name, arguments, directories);
        } else if SHELLS.contains(&name)
            && arguments.first().is_some_and(|flags| flags.starts_with('-') && flags.ends_with('c'))
        {
            self.pending.extend(
                arguments.get(1).map(|text| Line { text: (*text).into(), directories: directories.into() }),
            );
        } else if RUNNERS.contains(&name) || arguments.iter().take(2).any(|word| RUNNERS.contains(word)) {
            for operand in operands {
                let file = operand.split("::").next().unwrap_or(operand);
                for file in [file.to_owned(), format!("{}.py", file.replace('.', "/"))] {
                    self.follow_script(&file, false, directories);
                }
            }
        } else if SHELLS.contains(&name) || INTERPRETERS.contains(&name) || name.starts_with("python") {
            // An option's value may come before it.
            let file = |word: &str| {
                if arguments.contains(&"-m") { format!("{}.py", word.replace('.', "/")) } else { word.into() }
            };
            let values = arguments
                .iter()
                .take_while(|word| **word != "-m")
                .filter(|word| word.starts_with('-'))
                .count();
            if let Some(script) =
                operands.take(values + 1).map(file).find(|script| self.find(script, directories).is_some())
            {
                self.follow_script(&script, simple.is_examined, directories);
            }
        } else if program.contains('/') {
            self.follow_script(program, simple.is_examined, directories);
        }
    }

    fn follow_script(&mut self, word: &str, is_examined: bool, directories: &[PathBuf]) {
        let Some((path, text)) = self.find(word, directories) else { return };
        let first_line = text.lines().next().unwrap_or_default().trim_end();
        let is_shell = path.extension().is_some_and(|ending| ending == "sh" || ending == "bash")
            || first_line.starts_with("#!") && first_line.ends_with("sh");
        let is_python = path.extension().is_some_and(|ending| ending == "py");
        let has = |pattern: &str| Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(&text));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // A validator is as often the product.
        let is_test = if is_checking_name(&name) && !(is_examined && name.starts_with("validate")) {
            true
        } else if is_examined {
            false
        } else if is_shell {
            has(r"(?m)^[^#\n]*(\b(\w*test|assert\w*|diff|cmp|mocha|jest|grep)\b|^\s*\[\[? )")
        } else if is_python {
            if python::has_tests(&text) && python::has_code(&text) {
                self.named.mixed_files.insert(path);
                return;
            }
            python::has_tests(&text)
        } else {
            has(r"\b(assert|expect)\b") && !has(r"\bexports?\b")
        };
        if is_test && self.named.files.insert(path.clone()) && is_shell {
            let directories =
                directories.iter().map(PathBuf::as_path).chain(path.parent()).map(Into::into).collect();
            self.pending.push(Line { text, directories });
        }
    }

    fn follow_package_script(&mut self, name: &str, directories: &[PathBuf]) {
        if PRODUCT_NAMES.contains(&name) || !self.named.package_scripts.insert(name.into()) {
            return;
        }
        let manifests = self.baseline.sources().filter(|path| path.ends_with("package.json"));
        for manifest in manifests {
            let package = manifests::json_object(&self.text(manifest).unwrap_or_default());
            for name in [name.to_owned(), format!("pre{name}"), format!("post{name}")] {
                let Some(text) = package.get("scripts").and_then(|scripts| scripts[&name].as_str()) else {
                    continue;
                };
                let directories = directories.iter().map(PathBuf::as_path).chain(manifest.parent());
                self.pending
                    .push(Line { text: text.into(), directories: directories.map(Into::into).collect() });
            }
        }
    }

    /// `*` in the pattern stands for any ending.
    fn package_scripts_like(&self, pattern: &str) -> Vec<String> {
        let Some((start, _)) = pattern.split_once('*') else { return vec![pattern.into()] };
        let manifests = self.baseline.sources().filter(|path| path.ends_with("package.json"));
        let scripts = manifests.filter_map(|path| {
            manifests::json_object(&self.text(path)?).get("scripts")?.as_object().cloned()
        });
        scripts.flatten().map(|(name, _)| name).filter(|name| name.starts_with(start)).collect()
    }

    fn follow_make(&mut self, program: &str, arguments: &[&str], directories: &[PathBuf]) {
        let given = arguments.windows(2).find(|pair| pair[0] == "-f").map(|pair| pair[1]);
        let found =
            given.iter().chain(nur_rule::task_files(program)).find_map(|file| self.find(file, directories));
        let Some((path, mut text)) = found else { return };
        let included: Vec<_> =
            makefile::included(&text).filter_map(|file| self.find(file, directories)).collect();
        self.named.makefiles.insert(path);
        for (path, more) in included {
            self.named.makefiles.insert(path);
            text = text + "\n" + &more;
        }
        let rules = makefile::rules(&text);
        let is_target = |word: &&str| {
            !word.starts_with('-')
                && !word.contains('=')
                && word.parse::<u32>().is_err()
                && !arguments.windows(2).any(|pair| ["-C", "-f"].contains(&pair[0]) && pair[1] == *word)
        };
        let mut targets: Vec<_> = arguments.iter().copied().filter(is_target).collect();
        if targets.is_empty() {
            // Unless it checks something, it makes the product.
            let checks = |goal: &&str| {
                is_checking_name(goal)
                    || rules.iter().any(|rule| rule.targets.contains(goal) && rule.runs_tests())
            };
            targets.extend(makefile::default_goal(&rules).filter(checks));
        }
        for target in targets {
            self.follow_make_target(target, &rules, directories);
        }
    }

    fn follow_make_target(&mut self, target: &str, rules: &[Rule], directories: &[PathBuf]) {
        if PRODUCT_NAMES.contains(&target) || !self.named.make_targets.insert(target.into()) {
            return;
        }
        let rules_for = |target| rules.iter().filter(move |rule| rule.targets.contains(&target));
        for rule in rules_for(target) {
            self.pending.push(Line { text: rule.expanded(rules), directories: directories.into() });
            let lists_tests = |name: &&str| name.to_lowercase().contains("test") || is_checking_name(name);
            self.named.make_targets.extend(rule.variables().filter(lists_tests).map(String::from));
            for &name in &rule.prerequisites {
                let is_step =
                    ["unit", "integration"].contains(&name) || rules_for(name).any(Rule::runs_tests);
                if is_step || is_checking_name(name) {
                    self.follow_make_target(name, rules, directories);
                }
            }
        }
    }

    /// The file that a word names, with its text as it was.
    fn find(&self, word: &str, directories: &[PathBuf]) -> Option<(PathBuf, String)> {
        // A start that only the shell could work out, as in `$(dirname "$0")/x`, may be any of them.
        let word =
            if word.contains('$') { word.rsplit_once(['$', ')', '}'])?.1.split_once('/')?.1 } else { word };
        let mut paths = directories.iter().rev().filter_map(|directory| joined(directory, word));
        paths.find_map(|path| self.text(&path).map(|text| (path, text)))
    }

    fn text(&self, path: &Path) -> Option<String> {
        self.baseline.version(path).ok()?.text().map(Into::into)
    }
}

/// `None` if it leads out of the root.
fn joined(directory: &Path, word: &str) -> Option<PathBuf> {
    let mut path = directory.to_owned();
    for step in Path::new(word).components() {
        match step {
            Component::Normal(name) => path.push(name),
            Component::ParentDir if path.pop() => {}
            Component::CurDir => {}
            _ => return None,
        }
    }
    Some(path)
}

/// In the order in which they are written.
fn simple_commands(line: &str) -> Vec<Simple> {
    let mut parser = Parser::new();
    let tree =
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().and_then(|()| parser.parse(line, None));
    let Some(tree) = tree else { return Vec::new() };
    let mut commands = Vec::new();
    let mut pending = vec![(tree.root_node(), false)];
    while let Some((node, is_examined)) = pending.pop() {
        let children: Vec<_> = node.named_children(&mut node.walk()).collect();
        if node.kind() == "command" {
            let unquoted = |word: &Node| {
                let text = &line[word.byte_range()];
                shlex::split(text).map_or_else(|| text.into(), |parts| parts.join(" "))
            };
            commands.push(Simple { words: children.iter().map(unquoted).collect(), is_examined });
        }
        for (position, child) in children.iter().enumerate().rev() {
            let feeds_another = node.kind() == "pipeline" && position + 1 < children.len();
            pending.push((*child, is_examined || feeds_another || node.kind().ends_with("_substitution")));
        }
    }
    commands
}
