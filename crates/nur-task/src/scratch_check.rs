//! Running a check in a scratch copy with some files changed.
//!
//! Only a process with one thread can enter a mounted copy, so the check runs in a child: this program
//! again, with [`SCRATCH_ARGUMENT`]. The child reads its request from a directory, writes its result there, and
//! ends when its standard input closes.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use nur_changes::{Edit, OnPath, Version};
use nur_checks::CheckResult;
use nur_config::{Config, CopyOf, Environment, Overrides};
use nur_copy::{Options, PrivateCopy};
use nur_model::{Answer, Question, Seeking};
use serde::{Deserialize, Serialize};

use crate::{
    error::Error,
    inside::{self, Inside},
    records,
    store::Store,
};

/// The program must answer this subcommand with [`ScratchCheck::enter`].
pub const SCRATCH_ARGUMENT: &str = "check-in-copy";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ScratchCheck {
    pub command: String,
    /// Whether the person has let this very command run, so that it need not ask again.
    pub is_approved: bool,
    /// The hosts that it has been allowed to reach, each with its port.
    pub hosts: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Request {
    check: ScratchCheck,
    /// The tree to copy, which may itself be a copy of `project`.
    source: PathBuf,
    project: PathBuf,
    directory: PathBuf,
    is_unattended: bool,
    overrides: Overrides,
    /// Their new versions are in `edits/`.
    edited: Vec<PathBuf>,
}

impl ScratchCheck {
    /// Runs it on a copy of the tree of `config`, with `edits` made. Dropping the future ends it.
    pub async fn run(&self, config: &Config, edits: &[Edit]) -> Result<CheckResult, Error> {
        let scratch = Store::new(&config.data_home).scratch()?;
        let request = Request {
            check: self.clone(),
            source: config.workspace().into(),
            project: config.project().into(),
            directory: config.cwd.strip_prefix(config.workspace()).unwrap_or(Path::new("")).into(),
            is_unattended: config.overrides.copy.as_ref().is_some_and(|copy| copy.is_unattended),
            overrides: config.overrides.clone().without_keys(),
            edited: edits.iter().map(|edit| edit.path.clone()).collect(),
        };
        records::write(&scratch.path().join("request.json"), &request)?;
        nur_changes::apply(&scratch.path().join("edits"), edits)?;

        let program = nur_process::own_executable().on("find", Path::new("nur"))?;
        let mut child = tokio::process::Command::new(&program);
        child
            .arg(SCRATCH_ARGUMENT)
            .arg(scratch.path())
            .env_clear()
            .envs(config.env.iter())
            .env("NUR_HOME", &config.data_home);
        child
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let mut child = child.spawn().on("run", &program)?;
        let _keeps_it_alive = child.stdin.take();
        let output = child.wait_with_output().await.on("run", &program)?;
        let result = records::read(&scratch.path().join("result.json"))?;
        let _ = tokio::task::spawn_blocking(move || drop(scratch)).await;
        let complaint =
            || String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: ").into();
        result.ok_or_else(|| Error::Failed(complaint()))
    }

    /// In the child, which must have only one thread: makes the copy and moves into it.
    pub fn enter(scratch: &Path, env: &Environment) -> Result<(Self, Inside), Error> {
        let path = scratch.join("request.json");
        let request: Request = records::read(&path)?.ok_or(nur_changes::Error::Damaged(path))?;
        let options = inside::copy_options(&request.source, &scratch.join("check"), env);
        let mut copy = PrivateCopy::create(Options { keeps_baseline: false, ..options })?;
        copy.enter()?;
        std::thread::spawn(|| {
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            std::process::exit(1);
        });
        copy.capture()?;
        copy.fill()?;
        let mut edits = Vec::new();
        for path in request.edited {
            edits.push(Edit { version: Version::read(&scratch.join("edits"), &path)?, path });
        }
        copy.apply(&edits)?;
        forget_compiled(copy.root(), edits.iter().map(|edit| edit.path.as_path()));

        let check = Self { command: copy.relocate(&request.check.command), ..request.check };
        let copy_of = CopyOf {
            project: request.project,
            root: copy.root().into(),
            state: scratch.into(),
            is_unattended: request.is_unattended,
        };
        Ok((check, inside::settle(&copy, &request.directory, copy_of, env, request.overrides)?))
    }

    /// In the child: the person's answer, if they have given it before, and otherwise a no.
    pub fn answer(&self, question: &Question) -> Answer {
        match question {
            Question::Approval { seeking: Seeking::Command, subject, .. }
                if self.is_approved && subject.trim() == self.command.trim() =>
            {
                Answer::Once
            }
            Question::Approval { seeking: Seeking::Connection, subject, .. }
                if self.hosts.contains(subject) =>
            {
                Answer::Once
            }
            _ => Answer::Dismissed,
        }
    }

    /// In the child: hands the result to the parent.
    pub fn report(scratch: &Path, result: &CheckResult) -> Result<(), Error> {
        Ok(records::write(&scratch.join("result.json"), result)?)
    }
}

/// Removes Python's compiled forms of these files. It tells versions apart by their size and their
/// time in whole seconds, so a quick edit can go unnoticed.
pub fn forget_compiled<'a>(root: &Path, paths: impl IntoIterator<Item = &'a Path>) {
    for path in paths.into_iter().filter(|path| path.extension().is_some_and(|ending| ending == "py")) {
        let start = format!("{}.", path.file_stem().unwrap_or_default().to_string_lossy());
        let cache = root.join(path).with_file_name("__pycache__");
        if cache.canonicalize().is_ok_and(|real| real == cache) {
            for compiled in std::fs::read_dir(cache).into_iter().flatten().flatten() {
                if compiled
                    .file_name()
                    .to_str()
                    .is_some_and(|name| name.starts_with(&start) && name.ends_with(".pyc"))
                {
                    let _ = std::fs::remove_file(compiled.path());
                }
            }
        }
    }
}
