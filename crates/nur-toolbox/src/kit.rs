use std::{path::Path, sync::Arc};

use nur_confine::Confined;
use nur_model::{Editor, ToolError};
use nur_secrets::{MASK, Secrets};
use nur_settings::LiveSettings;
use nur_tools::{
    ApplyPatch, Bash, EditFile, Glob, Grep, Job, ListDir, ReadFile, Shell, TodoWrite, Workspace, WriteFile,
};

use crate::{
    entry::Entry,
    shells::{PersonsBash, Shells},
};

/// The file and shell tools of one agent. Dropping it ends the agent's jobs.
pub struct Kit {
    pub shell: Shell,
    pub workspace: Workspace,
    pub(crate) entries: Vec<Entry>,
}

impl Kit {
    /// The agent's relative paths and its first command start at `root`.
    pub fn new(
        root: &Path,
        settings: &LiveSettings,
        confined: &Confined,
        shells: &Shells,
        editor: Option<Arc<dyn Editor>>,
    ) -> Self {
        let walls = confined.pool.clone();
        let private = confined.pool.clone();
        let secrets = settings.current().secrets().clone();
        let mut workspace = Workspace::new(root)
            .with_write_filter(move |path, before, after| keep_secrets(&secrets, path, before, after))
            .with_pinned(move |path| walls.has_wall_at(path))
            .with_redirect(move |path| private.private_path(path));
        if let Some(editor) = editor {
            workspace = workspace.with_editor(editor);
        }
        if let Some(home) = &settings.places().user_home {
            workspace = workspace.with_home(home);
        }
        let shell = Shell::with_options(&workspace, Arc::new(confined.clone()), shells.options(confined));
        let entries = vec![
            Entry::new("read_file", ReadFile::new(&workspace)),
            Entry::new("write_file", WriteFile::new(&workspace)),
            Entry::new("edit_file", EditFile::new(&workspace)),
            Entry::new("apply_patch", ApplyPatch::new(&workspace)),
            Entry::new("bash", Bash::new(&shell)),
            Entry::new("job", Job::new(&shell)),
            Entry::new("grep", grep(&workspace, settings, confined)),
            Entry::new("glob", Glob::new(&workspace)),
            Entry::new("list_dir", ListDir::new(&workspace)),
            Entry::new("todo_write", TodoWrite),
        ];
        Self { shell, workspace, entries }
    }

    /// `bash` for a check, which nothing that the model has set may steer.
    pub fn bash_for_checks(&self) -> Entry {
        Entry::new("bash", Bash::new(&self.shell).without_state())
    }

    /// `bash` for a command that the person typed.
    pub fn bash_for_person(&self, shells: &Shells, confined: &Confined) -> Entry {
        let variables = confined.pool.settings().current().config.env.iter().collect();
        Entry::new(
            "bash",
            PersonsBash {
                shell: self.shell.clone(),
                shells: shells.clone(),
                hub: confined.hub.clone(),
                variables,
            },
        )
    }
}

fn grep(workspace: &Workspace, settings: &LiveSettings, confined: &Confined) -> Grep {
    let builtin =
        settings.current().config.env.get("USE_BUILTIN_RIPGREP").map(|value| value.trim().to_lowercase());
    match builtin.as_deref() {
        Some("0" | "false") => Grep::new(workspace).with_installed_ripgrep(confined.plain_launch()),
        _ => Grep::new(workspace),
    }
}

/// The model saw the file masked, so each mask that it writes back becomes its secret again.
fn keep_secrets(secrets: &Secrets, path: &Path, before: &[u8], after: Vec<u8>) -> Result<Vec<u8>, ToolError> {
    let text = String::from_utf8_lossy(&after);
    if !nur_secrets::has_mask(&text) {
        return Ok(after);
    }
    secrets.refresh();
    let refused = |why: &dyn std::fmt::Display| {
        ToolError::Failed(format!("{} was not changed: {why}.", path.display()))
    };
    let restored =
        secrets.masker().restore(&String::from_utf8_lossy(before), &text).map_err(|error| refused(&error))?;
    if restored == text {
        Ok(after.clone())
    } else if str::from_utf8(&after).is_ok() {
        Ok(restored.into_owned().into_bytes())
    } else {
        Err(refused(&format!(
            "{MASK} stands for a secret, which cannot be put back in text that is not UTF-8"
        )))
    }
}
