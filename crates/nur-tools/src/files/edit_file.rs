use std::path::Path;

use nur_model::{
    Arguments, Effect, FileDiff, Intent, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use serde_json::{Value, json};

use super::{
    cells::{self, Edited},
    change::{Change, ChangeSet},
    edit_request::{Edit, Replacement, Request},
};
use crate::{
    edit,
    encoding::{Codec, Editable, needs_encoding},
    notebook::Notebook,
    task::blocking,
    workspace::Workspace,
};

/// The `edit_file` tool.
pub struct EditFile(Workspace);

impl EditFile {
    pub fn new(workspace: &Workspace) -> Self {
        Self(workspace.clone())
    }

    async fn plan(&self, request: Request) -> Result<ChangeSet, ToolError> {
        let path = self.0.resolve(&request.path);
        let shown = self.0.show(&path);
        let before = self.0.load(&path).await?;
        let creates = before.as_ref().is_none_or(Vec::is_empty)
            && matches!(&request.edits[0], Edit::Replace(first) if first.old.is_empty());
        if before.is_none() && !creates {
            return Err(self.0.not_found(&path));
        }
        let (change, report) = blocking(move || {
            let mut change = Change::new(path, before, None, Codec::UTF8);
            let places = apply_all(&mut change, &request, creates);
            let places =
                places.map_err(|why| ToolError::Failed(format!("{shown} was not changed: {why}")))?;
            Ok((
                change,
                if creates {
                    format!("Created {shown}.")
                } else {
                    format!("Edited {shown} {}.", places.join("; "))
                },
            ))
        })
        .await?;
        self.0.plan(vec![change], report).await
    }
}

/// Returns where each edit went. The error is for the model.
fn apply_all(change: &mut Change, request: &Request, creates: bool) -> Result<Vec<String>, String> {
    let mut file = Editable::new(change.before.as_deref().unwrap_or_default(), request.encoding)?;
    if creates {
        change.replace_all(request.edits[0].addition(), request.encoding)?;
        file.text = change.after.take().unwrap_or_default();
    }
    let mut places = Vec::new();
    for (index, edit) in request.edits.iter().enumerate().skip(creates.into()) {
        let edited = file.admit(edit.addition()).and_then(|()| apply(&change.path, &file, edit));
        let of_several =
            |why| if request.edits.len() > 1 { format!("in edit {}, {why}", index + 1) } else { why };
        let Edited { content, place } = edited.map_err(of_several)?;
        file.text = content;
        places.push(place);
    }
    change.codec = file.codec;
    change.after = Some(file.text);
    Ok(places)
}

fn apply(path: &Path, file: &Editable, edit: &Edit) -> Result<Edited, String> {
    match (edit, Notebook::parse(path, &file.text)) {
        (Edit::Replace(Replacement { old, new, .. }), _) if old == new => {
            Err("old_string and new_string are the same. Put the change in new_string.".into())
        }
        (Edit::Replace(replacement), None) => replace(file, replacement),
        (Edit::Replace(replacement), Some(notebook)) => cells::replace(&notebook, replacement)?.map_or_else(
            || {
                replace(file, replacement)
                    .map_err(|_| "old_string is in no one cell. Read the notebook again.".into())
            },
            Ok,
        ),
        (Edit::Cell(edit), Some(notebook)) => cells::edit_cell(&notebook, edit),
        (Edit::Cell(_), None) => Err("it is not a notebook, so it has no cells. Give old_string.".into()),
        (Edit::Insert { .. }, Some(_)) => Err("it is a notebook. Give old_string, or `cell`.".into()),
        (Edit::Insert { after_line, text }, None) => Ok(Edited {
            content: edit::insert(&file.text, *after_line, text)?,
            place: format!("at line {}", after_line + 1),
        }),
    }
}

fn replace(file: &Editable, edit: &Replacement) -> Result<Edited, String> {
    let replaced = edit::replace(&file.text, &edit.old, &edit.new, edit.all)?;
    let edit::Replaced { count, line, .. } = replaced;
    if file.is_opaque && replaced.may_split_character {
        return Err(needs_encoding("the match may start inside a character"));
    }
    if let Some(expected) = edit.expected_count.filter(|&expected| expected != count) {
        return Err(format!("old_string matches {count} places, not the {expected} expected."));
    }
    let mut place =
        if count == 1 { format!("at line {line}") } else { format!("in {count} places, from line {line}") };
    if replaced.was_numbered {
        place += ". The line numbers in the text were left out";
    } else if replaced.loose {
        place += ". old_string differed from the file in whitespace or punctuation";
    }
    Ok(Edited { content: replaced.content, place })
}

#[async_trait]
impl Tool for EditFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "edit_file",
            "Replace text in a file. Copy old_string exactly, without line numbers, and just long enough to be \
             unique (or set replace_all).",
            json!({"type": "object", "required": ["path", "old_string", "new_string"], "properties": {
                "path": {"type": "string"},
                "old_string": {"type": "string"},
                "new_string": {"type": "string"},
                "replace_all": {"type": "boolean"},
                "encoding": {"type": "string"},
            }}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let path = Request::parse(Arguments(arguments))?.path;
        let mut intent = self.0.intent_to_write(&[&path]);
        // A miss shows lines of the file.
        intent.effects.push(Effect::Read(self.0.resolve(&path)));
        Ok(intent)
    }

    async fn preview(&self, arguments: &Value) -> Result<Vec<FileDiff>, ToolError> {
        Ok(self.plan(Request::parse(Arguments(arguments))?).await?.diffs)
    }

    async fn run(&self, arguments: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        let request = Request::parse(Arguments(&arguments))?;
        let path = request.path.clone();
        let result = async { self.0.commit(self.plan(request).await?).await }.await;
        self.0.say_where(&path, result)
    }
}
