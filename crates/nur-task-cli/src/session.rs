//! Deciding where a session works, and moving there.

use std::sync::Arc;

use nur_agent::Halt;
use nur_detach::Foreground;
use nur_hub::Role;
use nur_protocol::Input;
use nur_runtime::{Launch, Resume};
use nur_settings::Workspace;
use nur_task::{ActiveAttempt, Assignment, Attempt, Store};
use nur_until::Brief;

use crate::flags::TaskFlags;

/// The copy that a session works in, if any. Keep it until the session has ended: one that was never
/// used is then deleted.
#[derive(Debug, Default)]
pub struct Placed(Option<Arc<ActiveAttempt>>);

impl Drop for Placed {
    fn drop(&mut self) {
        if let Some(attempt) = &self.0 {
            attempt.remove_if_unused();
        }
    }
}

impl Placed {
    /// What to tell the person once the session has ended.
    pub fn parting_note(&self) -> Option<String> {
        let active = self.0.as_ref().filter(|active| !active.is_unused())?;
        let name = active.attempt().name();
        Some(format!(
            "The work is in a private copy: `nur diff {name}` shows it, `nur land {name}` merges it, and `nur drop {name}` deletes it."
        ))
    }
}

/// Gives `launch` its goal. For `--worktree`, a task's try or a session that was in a copy, it also
/// moves this process there, which must therefore have only one thread. A try that is queued gives up
/// the `foreground` and waits, and ends the process if it turns out not to be needed.
pub fn place(
    launch: &mut Launch,
    flags: &TaskFlags,
    input: &mut Input,
    foreground: &mut Option<Foreground>,
) -> Result<Placed, Halt> {
    if let Some(name) = &flags.attempt {
        let overrides: nur_config::Overrides =
            serde_json::from_reader(std::io::stdin().lock()).map_err(Halt::error)?;
        let config = &mut launch.workspace.config;
        *config = config.reload_with(&overrides).map_err(|mistake| Halt::invalid(mistake.to_string()))?;
        let attempt = Store::new(&config.data_home).find(name)?;
        launch.resume = Resume::New(attempt.session_id().into());
        let asked = attempt.task.assignment.clone();
        let active = enter(launch, attempt, &asked.input, foreground)?;
        *input = active.input();
        return Ok(Placed(Some(active)));
    }
    let goal = flags.goal()?;
    launch.brief.goal.clone_from(&goal);
    let config = &launch.workspace.config;
    let store = Store::new(&config.data_home);
    if launch.resume == Resume::Latest
        && let Some(id) = latest_beside_tasks(&launch.workspace, &store)
    {
        launch.resume = Resume::Session(id);
    }
    let earlier = match &launch.resume {
        Resume::Session(id) => {
            launch.workspace.sessions().head(id).ok().and_then(|head| store.of_session(&head.id))
        }
        _ => None,
    };
    let is_new = earlier.is_none();
    let attempt = match earlier {
        Some(attempt) => attempt,
        None if flags.worktree => {
            let assignment = Assignment::new(config, Input::text(&input.text), goal)?;
            store.create(assignment).and_then(|task| task.add_attempt(None))?
        }
        None => return Ok(Placed::default()),
    };
    if launch.resume == Resume::No {
        launch.resume = Resume::New(attempt.session_id().into());
    }
    let task = attempt.task.clone();
    let entered = enter(launch, attempt, input, foreground);
    if entered.is_err() && is_new {
        let _ = task.remove();
    }
    let active = entered?;
    input.text = active.copy().relocate(&input.text);
    Ok(Placed(Some(active)))
}

fn enter(
    launch: &mut Launch,
    attempt: Attempt,
    input: &Input,
    foreground: &mut Option<Foreground>,
) -> Result<Arc<ActiveAttempt>, Halt> {
    let config = &launch.workspace.config;
    let assignment = attempt.task.assignment.clone();
    let overrides = if assignment.is_unattended {
        assignment.overrides.clone().and(&config.overrides)
    } else {
        config.overrides.clone()
    };
    let is_plain_prompt =
        !input.text.is_empty() && !input.text.starts_with(['/', '!', '#']) && input.files.is_empty();
    let (active, inside) = ActiveAttempt::enter(attempt, config, overrides)?;
    if !active.take_turn(|| drop(foreground.take().map(|foreground| foreground.release(0))))? {
        std::process::exit(0);
    }
    active.complete(is_plain_prompt && launch.role != Role::Person)?;
    launch.workspace.config = Workspace::open(&inside.cwd, &inside.env, &inside.overrides)?.config;
    launch.brief = Brief { attempt: Some(active.clone()), goal: launch.brief.goal.take() };
    Ok(active)
}

/// A task that ran in the background is not what `--continue` means, unless there is nothing else.
fn latest_beside_tasks(workspace: &Workspace, store: &Store) -> Option<String> {
    let tasks = store.all();
    if tasks.is_empty() {
        return None;
    }
    let unattended = tasks.iter().filter(|task| task.assignment.is_unattended);
    let attempts = unattended.flat_map(|task| task.attempts().unwrap_or_default());
    let in_tasks: Vec<_> = attempts.flat_map(|attempt| attempt.progress.sessions).collect();
    let mut heads = workspace.sessions().list().ok()?;
    heads.retain(|head| head.cwd == workspace.config.cwd);
    heads.iter().find(|head| !in_tasks.contains(&head.id)).or(heads.first()).map(|head| head.id.clone())
}
