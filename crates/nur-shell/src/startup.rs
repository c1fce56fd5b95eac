//! The user's own set-up, such as nvm, pyenv or conda, captured once from their start-up files.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use nur_process::{Command, Environment, EnvironmentFilter, Limits};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    launch::Launch,
    process::find_bash,
    state::{Function, Functions, REPORT, Report, State, Variable, loads_code, reachable},
};

/// How long the first command waits.
const WAIT: Duration = Duration::from_secs(5);
const LIMITS: Limits = Limits { timeout: Duration::from_secs(60), output_bytes: 16 << 20 };
const BASH_PROFILES: [&str; 3] = [".bash_profile", ".bash_login", ".profile"];
const ZSH_FILES: [&str; 4] = [".zshenv", ".zprofile", ".zshrc", ".zlogin"];
/// Each names an environment that the user chose before they started nur.
const ACTIVATED: [&str; 3] = ["VIRTUAL_ENV", "CONDA_PREFIX", "NVM_BIN"];

/// zsh hands its functions to bash in variables, and bash takes those that it can parse. A wrapper
/// of a program is left out, unless that program works only through it.
const FROM_ZSH: &str = r#"__all=()
for __name in ${(k)functions}; do
  [[ $__name == [a-zA-Z]* || $__name == __* ]] && [[ $functions[$__name] != *'autoload -X'* ]] || continue
  (( ${#functions[$__name]} < 100000 )) || continue
  [[ $__name == (conda|mamba|micromamba|pyenv|rbenv|nodenv|goenv|jenv|mise|asdf) ]] || (( ! ($+commands[$__name] || $+builtins[$__name]) )) || continue
  __all+=("BASH_FUNC_$__name%%=() { $functions[$__name]"$'\n}')
done
builtin exec /usr/bin/env "${__all[@]}" "$1" --norc -c "$2""#;

pub struct StartupOptions {
    /// Outside any sandbox. Its `HOME` and `SHELL` say which files are read.
    pub launch: Launch,
    /// Applied to the variables that the files set.
    pub filter: EnvironmentFilter,
    /// A project, and the copy of it in which commands run. What the files say of the one leads to the other.
    pub copy: Option<(PathBuf, PathBuf)>,
    /// Is told of a slow or broken file.
    pub warn: Box<dyn Fn(String) + Send + Sync>,
    pub on_variables: Box<dyn Fn(&StartupVariables) + Send + Sync>,
}

/// What the start-up files leave exported.
pub struct StartupVariables {
    pub passed: Environment,
    /// Those that the filter keeps from commands.
    pub withheld: Environment,
}

/// Runs nothing until [`Self::start`] or the first command. Clones share one capture.
#[derive(Clone)]
pub struct StartupFiles(Arc<Shared>);

struct Shared {
    options: LazyLock<StartupOptions, Box<dyn FnOnce() -> StartupOptions + Send>>,
    captured: watch::Sender<Option<Arc<Setup>>>,
    task: Mutex<Option<tokio::task::JoinHandle<()>>>,
    deadline: OnceLock<tokio::time::Instant>,
    slow: std::sync::Once,
}

/// What the files add to an environment.
#[derive(Default)]
pub(crate) struct Setup {
    variables: Environment,
    /// Directories that the files put before the inherited ones, and after them.
    path_before: Vec<PathBuf>,
    path_after: Vec<PathBuf>,
    functions: Functions,
    private: BTreeMap<String, OsString>,
}

impl StartupFiles {
    /// `options` is called when the capture begins.
    pub fn new(options: impl FnOnce() -> StartupOptions + Send + 'static) -> Self {
        let options = LazyLock::new(Box::new(options) as Box<_>);
        let captured = watch::Sender::new(None);
        Self(Arc::new(Shared {
            options,
            captured,
            task: Mutex::default(),
            deadline: OnceLock::new(),
            slow: std::sync::Once::new(),
        }))
    }

    /// Begins the capture in the background, if it has not begun.
    pub fn start(&self) {
        let shared = self.0.clone();
        self.0.task.lock().get_or_insert_with(|| {
            tokio::spawn(async move {
                // A request that is about to go out comes first.
                tokio::task::yield_now().await;
                let setup = capture(&shared.options).await.unwrap_or_default();
                shared.captured.send_replace(Some(Arc::new(setup)));
            })
        });
    }

    pub(crate) fn now(&self) -> Arc<Setup> {
        self.0.captured.borrow().clone().unwrap_or_default()
    }

    /// A capture that is too slow goes on, for later commands.
    pub(crate) async fn wait(&self) {
        self.start();
        let deadline = *self.0.deadline.get_or_init(|| tokio::time::Instant::now() + WAIT);
        let mut captured = self.0.captured.subscribe();
        if tokio::time::timeout_at(deadline, captured.wait_for(Option::is_some)).await.is_err() {
            let warning = "Your shell's start-up files (such as .bashrc or .zshrc) take over 5 s. Commands run without them until they finish.";
            self.0.slow.call_once(|| (self.0.options.warn)(warning.into()));
        }
    }
}

async fn capture(options: &StartupOptions) -> Option<Setup> {
    let Launch { supervisor, environment } = &options.launch;
    let warn =
        |why: &str| (options.warn)(format!("Your shell's start-up files (such as .bashrc or .zshrc) {why}"));
    let output = supervisor.run(command(environment)?, b"", LIMITS).await;
    let output = output.map_err(|error| warn(&format!("could not be read: {error}."))).ok()?;
    let complaints = output.stderr.text();
    if let Some(error) = complaints.lines().find(|line| {
        ["syntax error", "parse error", "unexpected EOF", "unmatched "]
            .iter()
            .any(|words| line.contains(words))
    }) {
        warn(&format!("have an error, so commands may lack what they set up: {error}"));
    }
    // A slow file has had its warning, if it held a command up.
    output.status?;
    let text = output.stdout.text();
    let relocated = options
        .copy
        .as_ref()
        .and_then(|(project, copy)| nur_fs::replace_path(text.as_bytes(), project, copy));
    let Some(report) = Report::parse(relocated.as_deref().unwrap_or(text.as_bytes())) else {
        warn("ended the shell, so commands lack what they set up.");
        return None;
    };
    tracing::debug!(
        variables = report.variables.len(),
        functions = report.functions.len(),
        "read the start-up files"
    );
    Some(Setup::new(report, options))
}

/// `None` if there is no start-up file. It runs in the home directory, where no project's file is loaded.
fn command(environment: &Environment) -> Option<Command> {
    let home = Path::new(environment.get("HOME")?);
    let bash = find_bash(environment.get("PATH"));
    if let Some(zsh) = environment.get("SHELL").filter(|shell| Path::new(shell).ends_with("zsh")) {
        let directory = environment.get("ZDOTDIR").map_or(home, Path::new);
        ZSH_FILES.iter().find(|name| directory.join(name).is_file())?;
        return Some(
            Command::new(zsh, home, environment)
                .args(["-l", "-i", "-c", FROM_ZSH, "zsh"])
                .arg(bash)
                .arg(REPORT),
        );
    }
    let profile = BASH_PROFILES.iter().map(|name| home.join(name)).find(|path| path.is_file());
    let text = profile.as_ref().and_then(|path| fs::read(path).ok()).unwrap_or_default();
    let loads_bashrc = String::from_utf8_lossy(&text).lines().any(|line| {
        line.replace("bash.bashrc", "").contains(".bashrc") && !line.trim_start().starts_with('#')
    });
    let bashrc = Some(home.join(".bashrc")).filter(|path| path.is_file() && !loads_bashrc);
    let files: Vec<_> = profile.into_iter().chain(bashrc).collect();
    files.first()?;
    // Interactive, since most `.bashrc` files return at once otherwise.
    let script = format!(
        r#"__files=("$@"); set --; for __file in "${{__files[@]}}"; do . "$__file"; done; unset HISTFILE; {REPORT}"#
    );
    Some(
        Command::new(bash, home, environment)
            .args(["--norc", "--noprofile", "-i", "-c", &script, "bash"])
            .args(files),
    )
}

fn directories(path: Option<&OsStr>) -> Vec<PathBuf> {
    path.into_iter().flat_map(std::env::split_paths).collect()
}

impl Setup {
    fn new(report: Report, options: &StartupOptions) -> Self {
        let inherited = &options.launch.environment;
        let mut exported = Vec::new();
        let mut private = Vec::new();
        for (name, variable) in report.variables {
            match variable {
                Variable::Exported(value) => exported.push((name.into(), value)),
                Variable::Private(value) => private.push((name.into(), value)),
                Variable::Unset => {}
            }
        }
        let (passed, withheld) = options.filter.apply(exported);
        let exported = StartupVariables { passed, withheld };
        (options.on_variables)(&exported);
        let variables = exported.passed;
        let (_, secret) = options.filter.apply(private.clone());
        let private = private.into_iter().filter(|(name, _)| secret.get(name).is_none());

        let old = directories(inherited.get("PATH"));
        let new = directories(variables.get("PATH"));
        let (before, after) =
            new.split_at(new.iter().position(|directory| old.contains(directory)).unwrap_or(new.len()));
        let is_added = |directory: &&PathBuf| directory.is_absolute() && !old.contains(directory);
        let is_activated = |directory: &&PathBuf| {
            ACTIVATED
                .iter()
                .filter_map(|name| inherited.get(name))
                .any(|root| !root.is_empty() && directory.starts_with(root))
        };
        let activated = old.iter().filter(is_activated);

        // The others serve completion, which a command has no use for.
        let all =
            report.functions.iter().map(|(name, function)| (name.as_str(), function.text.as_str())).collect();
        let public: Vec<_> = report
            .functions
            .keys()
            .map(String::as_str)
            .filter(|name| !name.starts_with('_') && !name.starts_with("command_not_found"))
            .collect();
        let used = reachable(&public.join(" "), &all);
        Self {
            path_before: activated.chain(before.iter().filter(is_added)).cloned().collect(),
            path_after: after.iter().filter(is_added).cloned().collect(),
            variables,
            functions: used.into_iter().map(|name| (name.into(), all[name].into())).collect(),
            private: private.filter_map(|(name, value)| Some((name.into_string().ok()?, value))).collect(),
        }
    }

    /// A variable that is already set stays, since the user or the sandbox set it on purpose.
    pub(crate) fn apply(&self, environment: Environment) -> Environment {
        let added: Vec<_> =
            self.variables.iter().filter(|(name, _)| environment.get(name).is_none()).collect();
        if added.is_empty() && self.path_before.is_empty() && self.path_after.is_empty() {
            return environment;
        }
        let path = self.path(environment.get("PATH"));
        environment.with(added).with(path.map(|path| ("PATH", path)))
    }

    pub(crate) fn path(&self, inherited: Option<&OsStr>) -> Option<OsString> {
        let mut middle = directories(inherited);
        middle.retain(|directory| !self.path_before.contains(directory));
        std::env::join_paths(self.path_before.iter().chain(&middle).chain(&self.path_after))
            .ok()
            .filter(|path| !path.is_empty())
    }

    /// The user's functions that `code` can reach, with their variables. nvm's alone take
    /// milliseconds to load, which a command that does not use them should not pay.
    pub(crate) fn state_for(&self, code: &str) -> State {
        let all: BTreeMap<_, _> =
            self.functions.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
        let names = if loads_code(code) { all.keys().copied().collect() } else { reachable(code, &all) };
        let function =
            |name: &str| (name.to_owned(), Function { text: all[name].into(), is_exported: false });
        let functions: BTreeMap<_, _> = names.into_iter().map(function).collect();
        let named = self
            .private
            .iter()
            .filter(|(name, _)| functions.values().any(|function| function.text.contains(*name)));
        State {
            variables: named.map(|(name, value)| (name.clone(), Variable::Private(value.clone()))).collect(),
            functions,
        }
    }
}
