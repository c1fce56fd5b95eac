//! `/undo`, `/redo`, `/diff` and `/rewind`.

use std::{collections::BTreeMap, path::PathBuf};

use nur_agent::Halt;
use nur_model::{Answer, Choice, Details, Question, markdown::code};
use nur_protocol::Event;
use nur_rewind::{
    Direction, Request, Reverted, Target, mark_of, review, with_history,
    wording::{self, Style},
};
use nur_runtime::Scope;
use nur_session::Mark;
use nur_undo::{Action, Prompt, Selection};

use crate::arguments::{Error, subcommand};

const NO_PROMPT: &str = "There is no prompt to go back to.";

/// What a rewind takes back.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Both,
    Conversation,
    Files,
}

pub(crate) async fn undo(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let cwd = scope.places().cwd.clone();
    // A name with a space in it needs no quotes if the file is there.
    let is_one_name = !arguments.is_empty() && cwd.join(arguments).exists();
    let mut words =
        if is_one_name { vec![arguments.into()] } else { shlex::split(arguments).ok_or(Error::Usage)? };
    let jobs = words.extract_if(.., |word| word == "--jobs").count() > 0;
    if let Some(finished) = with_history(scope.places(), |history| history.resume()).await? {
        scope.hub().report(Reverted::of(Some(finished), Direction::Undo, Style::markdown(&cwd)).report);
        return Ok(());
    }
    scope.services.undo.finish_jobs().await;
    let prompts = prompts(scope).await?;
    let request = Request::new(words, jobs, &cwd);
    let target = with_history(scope.places(), move |history| request.target(&history, prompts)).await?;
    undo_target(scope, target).await?;
    Ok(())
}

pub(crate) async fn redo(scope: &Scope, arguments: &str) -> Result<(), Error> {
    if !arguments.is_empty() {
        return Err(Error::Usage);
    }
    let cwd = scope.places().cwd.clone();
    let redone =
        with_history(scope.places(), move |history| nur_rewind::redo(&history, Style::markdown(&cwd)));
    scope.hub().report(redone.await?.report);
    Ok(())
}

pub(crate) async fn diff(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let mut prompts = prompts(scope).await?;
    let title = match arguments.to_lowercase().as_str() {
        "" => "This conversation",
        "last" => {
            prompts = prompts.pop().into_iter().collect();
            "The last prompt"
        }
        id if id.starts_with(|c: char| c.is_ascii_hexdigit()) => {
            return show(scope, crate::task::review(scope, id).await?);
        }
        _ => return Err(Error::Usage),
    };
    show(scope, with_history(scope.places(), move |history| review::of(&history, &prompts, title)).await?)
}

fn show(scope: &Scope, review: nur_protocol::Review) -> Result<(), Error> {
    if review.files.is_empty() {
        scope.hub().report(wording::NO_CHANGES);
    } else if scope.hub().is_watched() {
        scope.hub().emit(Event::Review(review));
    } else {
        let files = review.files.into_iter().map(|file| file.diff).collect();
        scope.hub().emit(Event::Show { details: Details::Diff { files } });
    }
    Ok(())
}

pub(crate) async fn rewind(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let (steps, reach) = subcommand(arguments);
    if !scope.conversation.journal().is_stored() {
        return Err(Halt::invalid(NO_PROMPT).into());
    }
    let mut recorded = prompts(scope).await?;
    let Some(mark) = choose_moment(scope, &steps, &recorded).await? else { return Ok(()) };
    recorded.retain(|prompt| mark_of(prompt) >= Some(mark));
    let Some(reach) = choose_reach(scope, reach, !recorded.is_empty()).await? else { return Ok(()) };
    if reach == Reach::Files || reach == Reach::Both && !recorded.is_empty() {
        scope.services.undo.finish_jobs().await;
        let target = Target { prompts: recorded, selection: Selection::All, unchanged: Vec::new() };
        if !undo_target(scope, target).await? {
            return Ok(());
        }
    }
    if reach == Reach::Files { Ok(()) } else { rewind_conversation(scope, mark, reach == Reach::Both).await }
}

async fn rewind_conversation(scope: &Scope, mark: Mark, with_files: bool) -> Result<(), Error> {
    let draft = scope
        .conversation
        .journal()
        .prompts()
        .find(|(at, _)| *at == mark)
        .map(|(_, message)| wording::typed(message));
    scope.conversation.journal().rewind(mark).map_err(Halt::error)?;
    if with_files {
        // The model no longer remembers making the changes, so it need not hear that they are gone.
        let id = scope.conversation.id().to_owned();
        with_history(scope.places(), move |history| history.take_reverted(&id)).await?;
    }
    nur_runtime::show_conversation(scope);
    scope.hub().report("The conversation is back to just before that prompt.");
    if let Some(text) = draft {
        scope.hub().emit(Event::Draft { text });
    }
    Ok(())
}

/// A prompt that was compacted away is still offered if it changed files.
async fn choose_moment(scope: &Scope, steps: &str, recorded: &[Prompt]) -> Result<Option<Mark>, Error> {
    let mut moments: BTreeMap<Mark, Choice> = scope
        .conversation
        .journal()
        .prompts()
        .map(|(mark, message)| (mark, Choice::new(wording::title(message), "")))
        .collect();
    moments.extend(
        recorded
            .iter()
            .filter_map(|prompt| Some((mark_of(prompt)?, Choice::new(&prompt.label.title, "changed files")))),
    );
    if moments.is_empty() {
        return Err(Halt::invalid(NO_PROMPT).into());
    }
    if steps.is_empty() && scope.hub().is_watched() {
        return Ok(scope
            .hub()
            .choose("Go back to just before which prompt?", "", moments.into_iter().rev())
            .await);
    }
    let steps: usize = steps.parse().map_err(|_| Error::Usage)?;
    let mark = steps.checked_sub(1).and_then(|index| moments.keys().nth_back(index));
    Ok(Some(
        *mark
            .ok_or_else(|| Halt::invalid(format!("You can go back from 1 to {} prompts.", moments.len())))?,
    ))
}

async fn choose_reach(scope: &Scope, given: &str, files_changed: bool) -> Result<Option<Reach>, Error> {
    let offers = [
        (Reach::Both, Choice::new("Files and conversation", "")),
        (Reach::Conversation, Choice::new("Conversation only", "")),
        (Reach::Files, Choice::new("Files only", "")),
    ];
    match given.to_lowercase().as_str() {
        "" if files_changed && scope.hub().is_watched() => {
            Ok(scope.hub().choose("What should go back?", "", offers).await)
        }
        "" | "both" => Ok(Some(Reach::Both)),
        "conversation" => Ok(Some(Reach::Conversation)),
        "files" => Ok(Some(Reach::Files)),
        _ => Err(Error::Usage),
    }
}

/// This conversation's prompts, with those that a fork inherited. Before it has begun, those of
/// the last conversation in this project.
async fn prompts(scope: &Scope) -> Result<Vec<Prompt>, Halt> {
    let mut prompts = with_history(scope.places(), |history| history.prompts()).await?;
    let journal = scope.conversation.journal();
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
async fn undo_target(scope: &Scope, mut target: Target) -> Result<bool, Halt> {
    let is_of_open_session = |prompt: &&Prompt| {
        prompt.label.session != scope.conversation.id() && scope.services.store.is_open(&prompt.label.session)
    };
    if let Some(prompt) = target.prompts.iter().find(is_of_open_session) {
        let problem =
            format!("{} is the work of another session that is still open.", code(&prompt.label.title));
        if !scope.hub().is_watched() {
            return Err(Halt::error(format!("{problem} Use /undo there.")));
        }
        let offers = [(false, Choice::new("Leave it", "")), (true, Choice::new("Undo it", ""))];
        if scope.hub().choose("Undo it all the same?", problem, offers).await != Some(true) {
            return Ok(false);
        }
    }
    if target.selection == Selection::All {
        let Some(keep) = files_to_keep(scope, target.prompts.clone()).await? else { return Ok(false) };
        if !keep.is_empty() {
            target.selection = Selection::Except(keep);
        }
    }
    let cwd = scope.places().cwd.clone();
    let undone = with_history(scope.places(), move |history| target.undo(&history, Style::markdown(&cwd)));
    scope.hub().report(undone.await?.report);
    Ok(true)
}

async fn files_to_keep(scope: &Scope, prompts: Vec<Prompt>) -> Result<Option<Vec<PathBuf>>, Halt> {
    let mut doubtful = with_history(scope.places(), move |history| history.changed(&prompts)).await?;
    doubtful.retain(|changed| changed.during_command);
    if doubtful.is_empty() || !scope.hub().is_watched() {
        return Ok(Some(Vec::new()));
    }
    let choices = doubtful.iter().map(|changed| {
        let detail = match changed.action {
            Action::Created => "created",
            Action::Modified => "modified",
            Action::Deleted => "deleted",
        };
        Choice::new(wording::relative(&changed.path, &scope.places().cwd), detail)
    });
    let question = Question::Check {
        title: "Keep any of these?".into(),
        body: "They changed while a command ran, so a change may be yours. Those that you do not tick are undone.".into(),
        choices: choices.collect(),
    };
    let Answer::Checked(kept) = scope.hub().ask(question).await else { return Ok(None) };
    Ok(Some(kept.into_iter().filter_map(|index| Some(doubtful.get(index)?.path.clone())).collect()))
}
