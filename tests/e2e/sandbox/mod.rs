//! The sandbox, on each back end of this system and as each kind of user that this test run can be.

mod builds;
mod checkouts;
mod files;
mod git;
mod network;
#[cfg(target_os = "linux")]
mod no_listener;
mod processes;

use std::{
    collections::BTreeMap,
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use nur_testkit::{Context, Output, Reply, Running, System, nur_binary};

const NOBODY: u32 = 65534;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Setup {
    pub(crate) system: System,
    /// Whether a test run by root becomes an ordinary user.
    drops_root: bool,
}

/// Runs a test on each back end, as this user and, for root, as an ordinary one too.
pub(crate) fn everywhere(test: impl Fn(Setup)) {
    if cfg!(target_os = "macos") {
        return test(Setup::on(System::Full));
    }
    let mut setups = vec![Setup::on(System::Full), Setup::on(System::Container)];
    setups.push(Setup { system: System::NoNamespaces, drops_root: is_root() });
    setups.extend(is_root().then_some(Setup { system: System::Full, drops_root: true }));
    for setup in setups {
        println!("{setup:?}");
        test(setup);
    }
}

fn is_root() -> bool {
    // SAFETY: the call takes no argument.
    unsafe { libc::geteuid() == 0 }
}

impl Setup {
    fn on(system: System) -> Self {
        Self { system, drops_root: false }
    }

    /// Also true of Seatbelt, which can hide as much.
    pub(crate) fn has_namespaces(self) -> bool {
        self.system == System::Full
    }

    pub(crate) fn command(self, test: &Context, args: &[&str]) -> Command {
        let mut command = test.program(if self.drops_root { public_binary() } else { nur_binary() });
        command.args(args).env("PATH", "/usr/local/bin:/usr/bin:/bin");
        if self.drops_root {
            // The test's own git goes on running as root.
            test.sh("git config --global safe.directory '*'");
            // A session in the background may remove a file meanwhile.
            test.sh(&format!("chown -Rf {NOBODY}:{NOBODY} '{}' || true", test.root.display()));
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn start(self, test: &Context, mode: &str) -> Running {
        let mut command = self.command(test, &["-p", "go", "--mode", mode, "--output", "json"]);
        self.system.run(|| Running::start(&mut command, None))
    }

    /// Runs nur to its end.
    #[cfg(target_os = "linux")]
    pub(crate) fn nur(self, test: &Context, args: &[&str]) -> Output {
        let mut command = self.command(test, args);
        self.system.run(|| Running::start(&mut command, None)).wait()
    }

    /// Has the model run each script, and returns what it was told of each.
    fn run(self, test: &Context, mode: &str, scripts: &[&str]) -> (Vec<String>, Output) {
        let calls: Vec<_> = scripts.iter().map(|script| hidden_from_rules(test, script)).collect();
        test.script(calls.into_iter().chain([Reply::text("done")]));
        let output = self.start(test, mode).wait().success();
        (test.last_request().results(), output)
    }

    fn results<const N: usize>(self, test: &Context, scripts: [&str; N]) -> [String; N] {
        self.run(test, "auto", &scripts).0.try_into().unwrap()
    }
}

/// A call that runs a script from a file, so that only the sandbox can stop what it does.
fn hidden_from_rules(test: &Context, script: &str) -> Reply {
    let path = test.write(test.root.join(format!("scripts/{}.sh", fastrand::u64(..))), script);
    Reply::bash(&format!("bash {}", path.display()))
}

/// The binary at a path that any user can reach, which the build directory may not be.
fn public_binary() -> PathBuf {
    static OPEN: OnceLock<fs::File> = OnceLock::new();
    let binary = OPEN.get_or_init(|| fs::File::open(nur_binary()).unwrap());
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(binary)).into()
}

/// Every path below `root`, with its mode and its content or target.
fn tree(root: &Path) -> BTreeMap<PathBuf, (fs::Permissions, Vec<u8>)> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()) {
        let metadata = path.symlink_metadata().unwrap();
        if metadata.is_dir() {
            found.extend(tree(&path));
        }
        let target = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
        found.insert(
            path.clone(),
            (metadata.permissions(), target.or_else(|_| fs::read(&path)).unwrap_or_default()),
        );
    }
    found
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_sandbox_headless_auto_stops_before_any_request() {
    let test = Context::new();
    Setup::on(System::NoSandbox).start(&test, "auto").wait().exits(2).says("--sandbox off");
    assert!(test.requests().is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_sandbox_a_command_runs_only_once_the_user_turns_it_off() {
    let test = Context::new();
    let setup = Setup::on(System::NoSandbox);
    test.config("[permissions]\nbash_auto_approve = true\n");
    setup.run(&test, "manual", &["touch made"]).1.says("no sandbox");
    assert!(!test.exists("made"));

    test.config("[sandbox]\nenabled = false\n");
    setup.run(&test, "auto", &["touch made"]);
    assert!(test.exists("made"));
}

#[test]
#[cfg(target_os = "linux")]
fn doctor_names_the_back_end_that_really_holds() {
    for (system, expected) in [
        (System::Full, "namespaces with seccomp"),
        (System::Container, "Landlock"),
        (System::ListenerTaken, "mirrored networking"),
        (System::NoSandbox, "Landlock left out"),
    ] {
        let test = Context::new();
        system.run(|| test.run(&["doctor"])).says(expected);
    }
}

#[test]
#[cfg(target_os = "macos")]
fn doctor_runs_a_command_under_seatbelt() {
    Context::new().run(&["doctor"]).says("Seatbelt: writes stay in the project");
}
