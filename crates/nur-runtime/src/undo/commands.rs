//! `/undo`, `/redo`, `/diff` and `/rewind`.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use nur_agent::Halt;
use nur_model::{Answer, Choice, Details, Question};
use nur_protocol::Event;
use nur_session::Mark;
use nur_undo::{Action, Comparison, Prompt, Report};

use super::{Direction, with_history, wording};
use crate::{
    commands::{invalid, misuse, subcommand},
    session::Session,
    view::code,
};

const NO_PROMPT: &str = "There is no prompt to go back to.";
const SCOPES: [(&str, &str); 3] =
    [("both", "Files and conversation"), ("conversation", "Conversation only"), ("files", "Files only")];

pub(crate) async fn undo(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    if !arguments.is_empty() {
        return Err(misuse("undo"));
    }
    if let Some(finished) = with_history(session, |history| history.resume()).await? {
        tell(session, Some(finished), Direction::Undo);
        return Ok(());
    }
    match prompts(session).await?.pop() {
        Some(last) => drop(undo_prompts(session, vec![last]).await?),
        None => tell(session, None, Direction::Undo),
    }
    Ok(())
}

pub(crate) async fn redo(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    if !arguments.is_empty() {
        return Err(misuse("redo"));
    }
    tell(session, with_history(session, |history| history.redo()).await?, Direction::Redo);
    Ok(())
}

pub(crate) async fn diff(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    let mut prompts = prompts(session).await?;
    match arguments.to_lowercase().as_str() {
        "" => {}
        "last" => prompts = prompts.pop().into_iter().collect(),
        _ => return Err(misuse("diff")),
    }
    let files = with_history(session, move |history| {
        let mut files = Vec::new();
        history.compare(&prompts, |Comparison { path, before, now }| {
            files.push(nur_tools::file_diff(&path, before.as_deref(), now.as_deref()));
        })?;
        Ok(files)
    });
    match files.await? {
        files if files.is_empty() => session.report("No file has been changed."),
        files => session.emit(Event::Show { details: Details::Diff { files } }),
    }
    Ok(())
}

pub(crate) async fn rewind(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    let (steps, scope) = subcommand(arguments);
    if !session.journal.lock().is_stored() {
        return Err(invalid(NO_PROMPT));
    }
    let mut recorded = prompts(session).await?;
    let Some(mark) = choose_moment(session, &steps, &recorded).await? else { return Ok(()) };
    recorded.retain(|prompt| mark_of(prompt) >= Some(mark));
    let Some(scope) = choose_scope(session, scope, !recorded.is_empty()).await? else { return Ok(()) };
    if scope == "files" && recorded.is_empty() {
        tell(session, None, Direction::Undo);
    } else if scope != "conversation" && !recorded.is_empty() && !undo_prompts(session, recorded).await? {
        return Ok(());
    }
    if scope == "files" { Ok(()) } else { rewind_conversation(session, mark, scope == "both").await }
}

async fn rewind_conversation(session: &Arc<Session>, mark: Mark, with_files: bool) -> Result<(), Halt> {
    let draft = session
        .journal
        .lock()
        .prompts()
        .find(|(at, _)| *at == mark)
        .map(|(_, message)| wording::typed(message));
    session.journal.lock().rewind(mark).map_err(Halt::error)?;
    if with_files {
        // The model no longer remembers making the changes, so it need not hear that they are gone.
        let id = session.id();
        with_history(session, move |history| history.take_reverted(&id)).await?;
    }
    session.announce_session();
    session.take_up_history();
    session.report("The conversation is back to just before that prompt.");
    draft.into_iter().for_each(|text| session.emit(Event::Draft { text }));
    Ok(())
}

/// A prompt that was compacted away is still offered if it changed files.
async fn choose_moment(session: &Session, steps: &str, recorded: &[Prompt]) -> Result<Option<Mark>, Halt> {
    let mut moments: BTreeMap<Mark, Choice> = session
        .journal
        .lock()
        .prompts()
        .map(|(mark, message)| (mark, Choice::new(wording::title(message), "")))
        .collect();
    moments.extend(
        recorded
            .iter()
            .filter_map(|prompt| Some((mark_of(prompt)?, Choice::new(&prompt.label.title, "changed files")))),
    );
    let (marks, choices): (Vec<_>, Vec<_>) = moments.into_iter().rev().unzip();
    if marks.is_empty() {
        return Err(invalid(NO_PROMPT));
    }
    if steps.is_empty() && session.attended {
        return Ok(choose(session, "Go back to just before which prompt?", choices)
            .await
            .and_then(|index| marks.get(index).copied()));
    }
    let steps: usize = steps.parse().map_err(|_| misuse("rewind"))?;
    let mark = steps.checked_sub(1).and_then(|index| marks.get(index));
    Ok(Some(*mark.ok_or_else(|| invalid(format!("You can go back from 1 to {} prompts.", marks.len())))?))
}

async fn choose_scope(
    session: &Session,
    given: &str,
    files_changed: bool,
) -> Result<Option<&'static str>, Halt> {
    if !given.is_empty() {
        let scope = SCOPES.iter().find(|(name, _)| given.eq_ignore_ascii_case(name));
        return Ok(Some(scope.ok_or_else(|| misuse("rewind"))?.0));
    }
    if !(files_changed && session.attended) {
        return Ok(Some("both"));
    }
    let choices = SCOPES.map(|(_, label)| Choice::new(label, "")).into();
    Ok(choose(session, "What should go back?", choices).await.and_then(|index| Some(SCOPES.get(index)?.0)))
}

async fn choose(session: &Session, title: &str, choices: Vec<Choice>) -> Option<usize> {
    match session
        .ask(Question::Choose { title: title.into(), body: String::new(), choices, other: None })
        .await
    {
        Answer::Chosen(index) => Some(index),
        _ => None,
    }
}

fn mark_of(prompt: &Prompt) -> Option<Mark> {
    serde_json::from_str(&prompt.label.key).ok()
}

/// This conversation's prompts, with those that a fork inherited. Before it has begun, those of
/// the last conversation in this project.
async fn prompts(session: &Session) -> Result<Vec<Prompt>, Halt> {
    let mut prompts = with_history(session, |history| history.prompts()).await?;
    let journal = session.journal.lock();
    let id = match prompts.last() {
        Some(last) if !journal.is_stored() => last.label.session.clone(),
        _ => journal.id().into(),
    };
    let parent = journal.head().forked_from;
    let is_inherited = |prompt: &Prompt| {
        parent.as_ref() == Some(&prompt.label.session)
            && journal.prompts().any(|(mark, _)| mark_of(prompt) == Some(mark))
    };
    prompts.retain(|prompt| prompt.label.session == id || is_inherited(prompt));
    Ok(prompts)
}

/// Returns false if the person backed out.
async fn undo_prompts(session: &Session, prompts: Vec<Prompt>) -> Result<bool, Halt> {
    let Some(keep) = files_to_keep(session, prompts.clone()).await? else { return Ok(false) };
    let report = with_history(session, move |history| history.undo(&prompts, &keep)).await?;
    tell(session, Some(report), Direction::Undo);
    Ok(true)
}

async fn files_to_keep(session: &Session, prompts: Vec<Prompt>) -> Result<Option<Vec<PathBuf>>, Halt> {
    let mut doubtful = with_history(session, move |history| history.changed(&prompts)).await?;
    doubtful.retain(|changed| changed.during_command);
    if doubtful.is_empty() || !session.attended {
        return Ok(Some(Vec::new()));
    }
    let choices = doubtful.iter().map(|changed| {
        let detail = match changed.action {
            Action::Created => "created",
            Action::Modified => "modified",
            Action::Deleted => "deleted",
        };
        Choice::new(wording::relative(&changed.path, &session.places.cwd), detail)
    });
    let question = Question::Check {
        title: "Keep any of these?".into(),
        body: "They changed while a command ran, so a change may be yours. Those that you do not tick are undone.".into(),
        choices: choices.collect(),
    };
    let Answer::Checked(kept) = session.ask(question).await else { return Ok(None) };
    Ok(Some(kept.into_iter().filter_map(|index| Some(doubtful.get(index)?.path.clone())).collect()))
}

fn tell(session: &Session, report: Option<Report>, direction: Direction) {
    session.report(wording::describe(report, direction, &session.places.cwd, code));
}
