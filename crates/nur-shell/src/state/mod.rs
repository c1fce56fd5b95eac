//! Variables and functions, as they pass from one shell process to the next.

mod report;

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
};

use nur_process::Environment;

pub(crate) use self::report::{DIRECTORY_REPORT, REPORT, Report};

/// bash sets these itself, and the last never reaches it.
const OWN_VARIABLES: [&str; 9] =
    ["PWD", "OLDPWD", "SHLVL", "_", "SHELLOPTS", "BASHOPTS", "LINES", "COLUMNS", nur_process::TAG_VARIABLE];
/// The builtins and keywords that can set a variable or a function, or run code that does.
const SETTERS: &str = ". alias compgen coproc declare enable eval export fc for function getopts let local \
    mapfile printf read readarray readonly select set source trap typeset unset wait";
/// The other builtins that change a shell, end it or depend on its past.
const DISTURBERS: &str = "bg bind break caller complete compopt continue dirs disown exec exit fg hash history \
    jobs logout popd pushd return shift shopt suspend times ulimit umask unalias";
/// bash calls this one without its being named.
const HANDLER: &str = "command_not_found_handle";

/// The whole text of each function, by name.
pub(crate) type Functions = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Variable {
    Exported(OsString),
    /// Kept because a function names it, as a virtual environment's `deactivate` does the old `PATH`.
    Private(OsString),
    Unset,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Function {
    pub text: String,
    pub is_exported: bool,
}

/// What commands have changed, over the environment that each starts with.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct State {
    pub variables: BTreeMap<String, Variable>,
    pub functions: BTreeMap<String, Function>,
}

impl State {
    pub(crate) fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.functions.is_empty()
    }

    /// Whether `line` could change the state of a shell that has this one. When in doubt, it could.
    pub(crate) fn may_be_changed_by(&self, line: &str, environment: &Environment) -> bool {
        let gives_functions = |name: &OsStr| name == "BASH_ENV" || name.as_bytes().starts_with(b"BASH_FUNC_");
        may_set_state(line)
            || !reachable(&format!("{HANDLER} {line}"), &self.function_texts()).is_empty()
            || environment.iter().any(|(name, _)| gives_functions(name))
    }

    fn function_texts(&self) -> BTreeMap<&str, &str> {
        self.functions.iter().map(|(name, function)| (name.as_str(), function.text.as_str())).collect()
    }

    /// The commands that give a fresh shell this state.
    pub(crate) fn script(&self) -> Vec<u8> {
        let mut script = Vec::new();
        for (name, variable) in &self.variables {
            script.extend(match variable {
                Variable::Exported(value) => {
                    [b"export ", name.as_bytes(), b"=", &quote(value.as_bytes())].concat()
                }
                Variable::Private(value) => {
                    [b"declare +x ", name.as_bytes(), b"=", &quote(value.as_bytes())].concat()
                }
                Variable::Unset => format!("unset -v {name}").into(),
            });
            script.push(b'\n');
        }
        // One at a time, so that one that no longer parses spoils no other.
        for (name, Function { text, is_exported }) in &self.functions {
            script.extend([b"builtin eval ", &quote(text.as_bytes())[..], b"\n"].concat());
            if *is_exported {
                script.extend([b"builtin export -f ", &quote(name.as_bytes())[..], b"\n"].concat());
            }
        }
        script
    }

    /// Takes up what one command changed. It started with `environment` and then `started`, and
    /// others may have run beside it. `on_exported` hears of each new value.
    pub(crate) fn absorb(
        &mut self,
        environment: &Environment,
        started: &Self,
        report: Report,
        on_exported: impl Fn(&str, &str),
    ) {
        let inherited = environment.iter().filter_map(|(name, _)| name.to_str());
        let names =
            inherited.chain(started.variables.keys().chain(report.variables.keys()).map(String::as_str));
        for name in names.filter(|name| is_carried(name)).collect::<BTreeSet<_>>() {
            let original =
                environment.get(name).map_or(Variable::Unset, |value| Variable::Exported(value.into()));
            let now = report.variables.get(name).unwrap_or(&Variable::Unset);
            if now == started.variables.get(name).unwrap_or(&original) {
                continue;
            }
            if let Variable::Exported(value) = now {
                on_exported(name, &value.to_string_lossy());
            }
            if *now == original {
                self.variables.remove(name);
            } else {
                self.variables.insert(name.into(), now.clone());
            }
        }
        self.functions
            .retain(|name, _| report.functions.contains_key(name) || !started.functions.contains_key(name));
        for (name, function) in report.functions {
            if started.functions.get(&name) != Some(&function) {
                self.functions.insert(name, function);
            }
        }
    }

    /// The model's own code that `line` can reach, and the variables that steer it. `inherited_path`
    /// is where programs would otherwise be found.
    pub(crate) fn reached_by(
        &self,
        line: &str,
        inherited_path: Option<&OsStr>,
        changes_programs: impl Fn(&str) -> bool,
    ) -> String {
        let always =
            self.functions.iter().filter(|(_, function)| function.is_exported).map(|(name, _)| name.as_str());
        let roots = always.chain([HANDLER, line]).collect::<Vec<_>>().join(" ");
        let functions = self.function_texts();
        let reached = reachable(&roots, &functions);
        let bodies: String = reached.iter().map(|name| format!("{}\n", functions[name].trim_end())).collect();
        let mut text = String::new();
        for (name, variable) in &self.variables {
            let value = match variable {
                Variable::Exported(value) | Variable::Private(value) => value.as_os_str(),
                // With no `PATH`, bash looks in the working directory.
                Variable::Unset if name == "PATH" => OsStr::new("."),
                Variable::Unset => continue,
            };
            let assignment = format!("{name}={}", String::from_utf8_lossy(&quote(value.as_bytes())));
            let matters = match name.as_str() {
                "PATH" => shadows_a_program(&format!("{bodies}{line}"), value, inherited_path),
                _ => changes_programs(&format!("{name}={}", value.display())),
            };
            if matters {
                text += &(assignment + "\n");
            }
        }
        text + &bodies
    }
}

/// Whether `path` could find another program than `inherited` does, for a word of `text`.
fn shadows_a_program(text: &str, path: &OsStr, inherited: Option<&OsStr>) -> bool {
    const MAX_WORDS: usize = 200;
    let find = |word: &str, path: Option<&OsStr>| which::which_in_global(word, path).ok()?.next();
    let Some(words) = words(text).filter(|words| words.len() <= MAX_WORDS) else { return true };
    std::env::split_paths(path).any(|directory| directory.is_relative())
        || words.iter().any(|word| find(word, Some(path)) != find(word, inherited))
}

pub(crate) fn is_carried(name: &str) -> bool {
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && name.starts_with(|c: char| !c.is_ascii_digit());
    is_name && !OWN_VARIABLES.contains(&name)
}

fn quote(text: &[u8]) -> Vec<u8> {
    let parts: Vec<_> = text.split(|&byte| byte == b'\'').collect();
    [b"'", &parts.join(&b"'\\''"[..])[..], b"'"].concat()
}

/// Whatever could be a command's name in `text`. `None` if escapes or braces could spell others.
fn words(text: &str) -> Option<BTreeSet<String>> {
    let has_braces = |word: &str| {
        word.split_once('{').is_some_and(|(start, rest)| !start.ends_with('$') && rest.contains(','))
    };
    if text.contains("$'") || text.split_whitespace().any(has_braces) {
        return None;
    }
    let unquoted = text.replace("\\\n", "").replace(['\'', '"', '\\'], "");
    let words = unquoted.split(|c: char| c.is_whitespace() || ";&|()<>`$={}".contains(c));
    Some(words.filter(|word| !word.is_empty() && !word.contains('/')).map(String::from).collect())
}

/// The functions that `line` names, those that they name, and so on.
pub(crate) fn reachable<'a>(line: &str, functions: &BTreeMap<&'a str, &'a str>) -> BTreeSet<&'a str> {
    let mut reached = BTreeSet::new();
    let mut pending = vec![line];
    while let Some(text) = pending.pop().filter(|_| reached.len() < functions.len()) {
        let Some(words) = words(text) else { return functions.keys().copied().collect() };
        for (name, body) in words.iter().filter_map(|word| functions.get_key_value(word.as_str())) {
            if reached.insert(*name) {
                pending.push(body);
            }
        }
    }
    reached
}

/// Whether a line could itself set a variable or define a function, as far as its words show.
fn may_set_state(line: &str) -> bool {
    // A flag such as `--jobs=2` is the only `=` that surely assigns nothing.
    let assigns = |word: &str| word.contains('=') && !word.starts_with('-');
    let mut parts = line.split(|c: char| c.is_whitespace() || ";&|<>".contains(c));
    line.contains(['$', '`', '(', '{', '['])
        || parts.any(assigns)
        || words(line).is_none_or(|words| SETTERS.split(' ').any(|setter| words.contains(setter)))
}

/// Whether a line that sets no variable or function surely leaves its shell as good as new in every
/// other way but for the directory.
pub(crate) fn leaves_shell_clean(line: &str) -> bool {
    const HARMLESS: [&str; 6] = ["&&", "|&", "2>&1", ">&2", ">/dev/null", "> /dev/null"];
    let rest = HARMLESS.iter().fold(line.to_owned(), |rest, operator| rest.replace(operator, " "));
    // A pattern may turn out to be the name of a builtin.
    let disturbs =
        |word: &String| word.contains(['*', '?', '~']) || DISTURBERS.split(' ').any(|it| it == word);
    // Only its end proves to undo that a process has finished with the files that it opened itself.
    !rest.contains(['&', '>']) && words(line).is_some_and(|words| !words.iter().any(disturbs))
}

/// Whether a line may run code that is not in it, and so call any function.
pub(crate) fn loads_code(line: &str) -> bool {
    let mut commands =
        line.split([';', '&', '|', '(', '\n']).filter_map(|command| command.split_whitespace().next());
    commands.any(|first| first == "." || first.starts_with('$'))
        || line.contains("source ")
        || line.contains("eval ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_of_plain_commands_is_sure_to_set_nothing() {
        for line in ["ls -l src", "cargo test --jobs=2 2>&1 | tail -n 5", "cd app && npm run build > log"] {
            assert!(!may_set_state(line), "{line}");
        }
        let setting = [
            "A=1",
            "ls -l;A+=1",
            "true&&'export' A",
            "if true; then . ./env.sh; fi",
            "f() { :; }",
            "ex\\\nport A",
            "command $SETUP",
            "((n++))",
            "read A <file",
            "trap ./cleanup EXIT",
        ];
        for line in setting {
            assert!(may_set_state(line), "{line}");
        }
    }

    #[test]
    fn a_shell_is_not_clean_after_a_job_a_redirection_or_a_builtin_that_changes_it() {
        for line in ["ls src/*.rs", "cargo test 2>&1 | tail -n 5", "cd app && git status >/dev/null"] {
            assert!(leaves_shell_clean(line), "{line}");
        }
        for line in
            ["sleep 1 &", "a &&b& c", "echo x > f", "umask 077", "command 'exec' ls", "sourc? x", "~ x"]
        {
            assert!(!leaves_shell_clean(line), "{line}");
        }
    }
}
