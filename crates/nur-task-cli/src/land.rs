//! `nur diff ID`, `nur land` and `nur drop`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use clap::Args;
use nur_agent::Halt;
use nur_config::Config;
use nur_settings::Workspace;
use nur_task::{Attempt, Landed, Landing, LandingOptions, Store};
use serde_json::json;

use crate::{report::Report, start};

const MAX_LISTED: usize = 40;
const CHECK_OUTPUT_LINES: usize = 30;

#[derive(Debug, Args)]
pub struct Land {
    /// The task; a unique prefix of its id will do, and ID.N is its Nth try
    id: String,
    /// Land only these; an ignored file lands only if it is named
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Leave the work as a new branch, and touch no file
    #[arg(long, value_name = "NAME", conflicts_with_all = ["paths", "redo", "no_check"])]
    branch: Option<String>,
    /// Have the task do its work again, on the project as it is now
    #[arg(long, conflicts_with_all = ["paths", "no_check"])]
    redo: bool,
    /// Do not check the merged result first
    #[arg(long)]
    no_check: bool,
}

#[derive(Debug, Args)]
pub struct Drop {
    /// The tasks; a unique prefix of an id will do
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
}

impl Land {
    /// `note` is given a line of progress.
    pub async fn run(&self, workspace: &Workspace, note: impl Fn(&str)) -> Result<Report, Halt> {
        let config = &workspace.config;
        let store = Store::new(&config.data_home);
        let attempt = store.find(&self.id)?;
        if self.redo {
            return Ok(start::report(attempt.redo(&attempt.config_of_project(config)?)?));
        }
        let standing = Standing::of(&attempt);
        if let Some(name) = &self.branch {
            return as_branch(&attempt, &store, name, &standing);
        }
        let paths =
            self.paths.iter().map(|path| in_project(path, config, &attempt)).collect::<Result<_, _>>()?;
        let options = LandingOptions { paths, skips_check: self.no_check };
        let on_check = || note("The project has moved on, so the merged result is checked first…");
        let landing = attempt.land(&attempt.config_of_project(config)?, &options, on_check).await;
        let name = attempt.name();
        let redo =
            format!("`nur land {name} --redo` has the task redo its work on the project as it is now.");
        Ok(match landing? {
            Landing::Landed(landed) => describe(&name, &landed, &standing),
            Landing::Conflicts(paths) => Report {
                text: format!(
                    "Nothing was changed: task {name} conflicts with what has changed in the project.\n{}\n{redo}",
                    list(&paths)
                ),
                json: json!({ "landed": false, "conflicts": names(&paths) }),
                exit_code: 1,
                notes: String::new(),
            },
            Landing::FailsMerged(check) => {
                let lines: Vec<_> = check.output.lines().collect();
                let tail = lines[lines.len().saturating_sub(CHECK_OUTPUT_LINES)..].join("\n");
                let verdict = if check.ran { "fails" } else { "could not be run" };
                Report {
                    text: format!(
                        "Nothing was changed: the check of task {name} {verdict} once its work is merged into the project as it is now.\n\n\
                         {tail}\n\n{redo} With --no-check it is landed all the same."
                    ),
                    json: json!({ "landed": false, "conflicts": [], "check": check }),
                    exit_code: 4,
                    notes: String::new(),
                }
            }
        })
    }
}

impl Drop {
    pub async fn run(&self, workspace: &Workspace) -> Result<Report, Halt> {
        let store = Store::new(&workspace.config.data_home);
        if let Some(id) = self.ids.iter().find(|id| id.contains('.')) {
            return Err(Halt::invalid(format!(
                "{id} is one try, and a task is dropped with all of its tries. Give the id alone"
            )));
        }
        let attempts = self.ids.iter().map(|id| store.find(id)).collect::<Result<Vec<_>, _>>()?;
        let mut lines = Vec::new();
        let mut dropped = Vec::new();
        for task in attempts.into_iter().map(|attempt| attempt.task) {
            if !dropped.contains(&task.id) {
                task.stop_and_remove(&store).await?;
                lines.push(format!(
                    "Dropped task {}. Its conversation stays in `nur sessions`.",
                    task.short_id()
                ));
                dropped.push(task.id);
            }
        }
        store.sweep();
        Ok(Report {
            text: lines.join("\n"),
            json: json!({ "dropped": dropped }),
            exit_code: 0,
            notes: String::new(),
        })
    }
}

/// A task's changes as a unified diff, or with `stat` each file's totals.
pub fn diff(workspace: &Workspace, id: &str, stat: bool) -> Result<String, Halt> {
    let attempt = Store::new(workspace.home.path()).find(id)?;
    Ok(nur_rewind::review::text(&attempt.review()?.files, &attempt.task.assignment.project, stat))
}

/// Whether an attempt is verified, and the sentence that says so.
struct Standing {
    verified: Option<bool>,
    sentence: String,
}

impl Standing {
    fn of(attempt: &Attempt) -> Self {
        let outcome = attempt.outcome().unwrap_or_default();
        let verified = outcome.verified.or(attempt.progress.goal.as_ref().map(|_| false));
        let reason = outcome.error.unwrap_or_else(|| "It did not finish.".into());
        let sentence = match (&attempt.progress.goal, verified) {
            (Some(goal), Some(true)) => format!("The task is verified by `{}`.", goal.command),
            (Some(_), _) => {
                format!("The task is not verified: {}", reason.trim_start_matches("Not verified: "))
            }
            (None, _) => "The task is not verified, since it had no --until.".into(),
        };
        Self { verified, sentence }
    }
}

fn describe(name: &str, landed: &Landed, standing: &Standing) -> Report {
    let mut lines = vec![match landed.written.len() {
        0 => format!("Nothing to land: the project already has all of that from task {name}."),
        count => format!(
            "Landed {} from task {name}. `nur undo` takes it back.\n{}",
            files(count),
            list(&landed.written)
        ),
    }];
    lines.push(standing.sentence.clone());
    lines.extend(landed.check.as_ref().map(|check| {
        format!(
            "The project had moved on, and the merged result {} the check.",
            if check.passed() { "passes" } else { "does not pass" }
        )
    }));
    lines.extend((landed.left > 0).then(|| {
        format!("That was only a part of its work, which was not checked alone: `nur land {name}` lands the other {}.", files(landed.left))
    }));
    lines.extend(stranded(&landed.stranded, &landed.copy));
    if !landed.ignored.is_empty() {
        lines.push(format!(
            "These are ignored, and changed too. Each lands only as `nur land {name} PATH`:\n{}",
            list(&landed.ignored)
        ));
    }
    let json = json!({
        "landed": true,
        "files": names(&landed.written),
        "files_left": landed.left,
        "ignored": names(&landed.ignored),
        "refs_left": landed.stranded,
        "verified": standing.verified,
        "conflicts": [],
        "check": landed.check,
    });
    Report { text: lines.join("\n"), json, exit_code: 0, notes: String::new() }
}

fn as_branch(attempt: &Attempt, store: &Store, name: &str, standing: &Standing) -> Result<Report, Halt> {
    let branch = attempt.land_as_branch(store, name)?;
    let commits = if branch.commits == 1 { "1 commit".into() } else { format!("{} commits", branch.commits) };
    let mut lines = vec![format!(
        "Made the branch {name} from task {}, with {commits}. No file was touched.",
        attempt.name()
    )];
    lines.push(standing.sentence.clone());
    let copy = attempt.copy()?;
    lines.extend(stranded(&copy.stranded_refs().map_err(Halt::error)?, copy.tree()));
    if !branch.uncommitted.is_empty() {
        lines.push(format!(
            "The branch includes work of yours that was uncommitted when the task began:\n{}",
            list(&branch.uncommitted)
        ));
    }
    if !branch.left_out.is_empty() {
        lines.push(format!(
            "These are in a nested repository, so the branch lacks them:\n{}",
            list(&branch.left_out)
        ));
    }
    let json = json!({
        "landed": true,
        "branch": name,
        "commits": branch.commits,
        "uncommitted": names(&branch.uncommitted),
        "left_out": names(&branch.left_out),
        "verified": standing.verified,
    });
    Ok(Report { text: lines.join("\n"), json, exit_code: 0, notes: String::new() })
}

fn stranded<'a>(refs: &'a BTreeSet<String>, copy: &'a Path) -> impl Iterator<Item = String> + 'a {
    refs.iter().map(move |name| {
        format!("Its {name} has commits that were not checked out, and so did not land. To get them: git fetch {copy:?} {name}")
    })
}

/// A path as it was typed, relative to the task's project. From elsewhere, a relative one starts there.
fn in_project(path: &Path, config: &Config, attempt: &Attempt) -> Result<PathBuf, Halt> {
    let project = &attempt.task.assignment.project;
    let base = if config.cwd.starts_with(project) { &config.cwd } else { project };
    let mut absolute = PathBuf::new();
    for step in &nur_fs::absolute(path, base, config.env.home()) {
        if step == ".." {
            absolute.pop();
        } else {
            absolute.push(step);
        }
    }
    let is_project = |start: &&Path| start.canonicalize().is_ok_and(|real| real == *project);
    let inside =
        absolute.ancestors().filter(is_project).last().and_then(|start| absolute.strip_prefix(start).ok());
    inside
        .map(Into::into)
        .ok_or_else(|| Halt::invalid(format!("{} is outside the task's project", path.display())))
}

fn files(count: usize) -> String {
    if count == 1 { "1 file".into() } else { format!("{count} files") }
}

fn names(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| path.display().to_string()).collect()
}

fn list(paths: &[PathBuf]) -> String {
    let mut lines: Vec<_> =
        paths.iter().take(MAX_LISTED).map(|path| format!("- {}", path.display())).collect();
    lines.extend((paths.len() > MAX_LISTED).then(|| format!("- and {} more", paths.len() - MAX_LISTED)));
    lines.join("\n")
}
