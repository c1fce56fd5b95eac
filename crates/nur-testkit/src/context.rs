use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fs,
    ops::Deref,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{Output, Running, Server, Wire, leftovers::Leftovers};

/// The binary that `NUR_BIN` names, else the one that Cargo built beside this test.
pub fn nur_binary() -> PathBuf {
    env::var_os("NUR_BIN").map(PathBuf::from).unwrap_or_else(|| {
        let test = env::current_exe().expect("the test's own path");
        test.ancestors().nth(2).expect("tests are in target/PROFILE/deps").join("nur")
    })
}

/// A home, a project and a model for one test. It dereferences to its [`Server`].
///
/// Commands see none of the real environment but `PATH`.
pub struct Context {
    pub home: PathBuf,
    pub project: PathBuf,
    /// Holds the other two, and has room for files that are outside both.
    pub root: PathBuf,
    pub server: Server,
    binary: PathBuf,
    variables: BTreeMap<String, OsString>,
    _leftovers: Leftovers,
    _directory: TempDir,
}

impl Context {
    /// An empty project, with nur pointed at the model `mock` over Chat Completions.
    pub fn new() -> Self {
        Self::below(&env::temp_dir())
    }

    /// The same, in a new directory below `parent`.
    pub fn below(parent: &Path) -> Self {
        let directory =
            tempfile::Builder::new().prefix("nur-test-").tempdir_in(parent).expect("a temporary directory");
        let root = directory.path().canonicalize().expect("it exists");
        let home = root.join("home");
        let project = root.join("project");
        for path in [&home, &project] {
            fs::create_dir(path).expect("a new directory");
        }
        let server = Server::start();
        let binary = nur_binary();
        let variables = BTreeMap::new();
        let url = server.url();
        Self {
            home: home.clone(),
            project,
            root,
            server,
            binary,
            variables,
            _leftovers: Leftovers(home.clone()),
            _directory: directory,
        }
        .env("HOME", home)
        .env("PATH", env::var_os("PATH").unwrap_or_default())
        .env("LANG", "C.UTF-8")
        .env("NUR_BASE_URL", url)
        .env("NUR_API_KEY", "test-key")
        .env("NUR_MODEL", "mock")
    }

    pub fn wire(self, wire: Wire) -> Self {
        self.env("NUR_API", wire.as_str())
    }

    pub fn binary(self, binary: impl Into<PathBuf>) -> Self {
        Self { binary: binary.into(), ..self }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.into(), value.as_ref().into());
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.variables.remove(name);
        self
    }

    /// Makes the project a git repository, with all that it holds so far committed.
    pub fn git(self) -> Self {
        self.write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
        self.sh("git init -q -b main && git add -A && git commit -q --allow-empty -m start");
        self
    }

    /// A path in the project, or in the home directory if it starts with `~/`.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        path.strip_prefix("~").map_or_else(|_| self.project.join(path), |rest| self.home.join(rest))
    }

    /// Writes a file, and makes its parents.
    #[track_caller]
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().expect("a file has a parent")).expect("the file's directory");
        fs::write(&path, content).expect("a writable file");
        path
    }

    /// Writes the user's `config.toml`.
    pub fn config(&self, toml: &str) -> PathBuf {
        self.write("~/.nur/config.toml", toml)
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// True of a dangling link too.
    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Any program, in the project and with the test's environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(&self.project).stdin(Stdio::null());
        command
    }

    /// Runs a shell script that must succeed, and returns its standard output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Running::start(self.program("sh").args(["-c", script]), None).wait().success().stdout
    }

    /// nur with these arguments, for a test that changes more before [`Running::start`].
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(args);
        command
    }

    #[track_caller]
    pub fn spawn(&self, args: &[&str]) -> Running {
        Running::start(&mut self.command(args), None)
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        self.spawn(args).wait()
    }

    #[track_caller]
    pub fn run_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Output {
        Running::start(&mut self.command(args), Some(input.as_ref())).wait()
    }

    /// Settings that hide what differs between runs: `let _guard = test.insta().bind_to_scope();`.
    pub fn insta(&self) -> insta::Settings {
        let mut settings = insta::Settings::clone_current();
        for (path, name) in [(&self.project, "[PROJECT]"), (&self.home, "[HOME]"), (&self.root, "[ROOT]")] {
            let escape = |c: char| format!(r"\x{{{:x}}}", u32::from(c));
            settings.add_filter(&path.to_string_lossy().chars().map(escape).collect::<String>(), name);
        }
        settings.add_filter(r"127\.0\.0\.1:\d+", "[SERVER]");
        settings.add_filter(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "[ID]");
        settings.add_filter(r"\b\d+(\.\d+)? ?(ms|s)\b", "[TIME]");
        settings
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Deref for Context {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}
