//! A landing as a step in undo's history.

use std::path::Path;

use nur_changes::Edit;
use nur_undo::{Call, History, Label, Options, Recorder};

use crate::{error::Error, task::Task};

fn options(data_home: &Path, task: &Task) -> Options {
    Options { max_entries: 0, ..Options::new(&task.assignment.project, data_home.join("undo")) }
}

/// Returns the name of the step.
pub(crate) fn write(data_home: &Path, task: &Task, edits: &[Edit]) -> Result<String, Error> {
    let step = uuid::Uuid::new_v4().to_string();
    let project = &task.assignment.project;
    let recorder = Recorder::new(options(data_home, task));
    recorder.start_prompt(Label { key: step.clone(), ..Label::default() });
    let call = recorder.begin(Call::Files(edits.iter().map(|edit| project.join(&edit.path)).collect()))?;
    let written = nur_changes::apply(project, edits);
    recorder.end(call)?;
    recorder.finish_prompt();
    written?;
    Ok(step)
}

pub(crate) fn is_undone(data_home: &Path, task: &Task, step: &str) -> bool {
    let prompts = History::new(options(data_home, task)).prompts().unwrap_or_default();
    prompts.iter().all(|prompt| prompt.label.key != step)
}
