//! `nur undo`, `nur redo` and `nur diff`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Result, ensure};
use nur_rewind::{Direction, Request, Reverted, history, review, wording::Style};
use nur_settings::Workspace;

use crate::output::{note, print};

#[derive(Debug, clap::Args)]
pub(crate) struct Undo {
    /// Take back only these files or directories
    paths: Vec<PathBuf>,
    /// Take back what background jobs changed after their prompts
    #[arg(long)]
    jobs: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Diff {
    /// Show this task's changes instead
    id: Option<String>,
    /// Give only each file's totals
    #[arg(long)]
    stat: bool,
}

impl Undo {
    pub(super) fn run(self, workspace: &Workspace) -> Result<ExitCode> {
        let places = workspace.places();
        let history = history(&places);
        let style = Style::plain(&places.cwd);
        if let Some(finished) = history.resume()? {
            note("An earlier undo was cut short, so this run goes on with that one and starts no other.");
            return finish(Reverted::of(Some(finished), Direction::Undo, style));
        }
        let target =
            Request::new(&self.paths, self.jobs, &places.cwd).target(&history, history.prompts()?)?;
        if let Some(prompt) =
            target.prompts.iter().find(|prompt| workspace.sessions().is_open(&prompt.label.session))
        {
            let problem = format!("\"{}\" is the work of a session that is still open", prompt.label.title);
            ensure!(io::stdin().is_terminal(), "{problem}. Use /undo there, or run nur undo at a terminal");
            note(&format!("{problem}. Undo it all the same? [y/N]"));
            let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
            ensure!(matches!(&*answer.trim().to_lowercase(), "y" | "yes"), "nothing was undone");
        }
        finish(target.undo(&history, style)?)
    }
}

pub(super) fn redo(workspace: &Workspace) -> Result<ExitCode> {
    let places = workspace.places();
    finish(nur_rewind::redo(&history(&places), Style::plain(&places.cwd))?)
}

impl Diff {
    pub(super) fn run(self, workspace: &Workspace) -> Result<()> {
        if let Some(id) = &self.id {
            return print(&workspace.mask(&nur_task_cli::diff(workspace, id, self.stat)?));
        }
        let places = workspace.places();
        let history = history(&places);
        let last = Vec::from_iter(history.prompts()?.pop());
        print(&workspace.mask(&review::text(&review::of(&history, &last, "")?.files, &places.cwd, self.stat)))
    }
}

fn finish(reverted: Reverted) -> Result<ExitCode> {
    print(&reverted.report)?;
    Ok(if reverted.is_incomplete { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
