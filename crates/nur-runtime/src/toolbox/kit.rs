use std::sync::Arc;

use nur_tools::{
    ApplyPatch, Bash, EditFile, Glob, Grep, Job, ListDir, ReadFile, Shell, TodoWrite, ToolSearch, Workspace,
    WriteFile,
};

use super::{Entry, TOOL_SEARCH, launch::SessionLauncher};
use crate::{gate::Caller, session::Session};

/// The tools of one agent.
pub(super) struct Kit {
    pub entries: Vec<Entry>,
    pub shell: Shell,
    pub workspace: Workspace,
}

impl Kit {
    pub(super) fn new(session: &Session, caller: &Caller) -> Self {
        let weak = session.tools.session.clone();
        let mut workspace = Workspace::new(&session.places.cwd)
            .with_pinned(move |path| weak.upgrade().is_some_and(|session| session.has_wall_at(path)));
        if let Some(editor) = &session.editor {
            workspace = workspace.with_editor(editor.clone());
        }
        if let Some(home) = &session.places.user_home {
            workspace = workspace.with_home(home);
        }
        let launcher = SessionLauncher(session.tools.session.clone());
        let shell = Shell::new(&workspace, Arc::new(launcher));
        let entries = vec![
            Entry::listed("read_file", ReadFile::new(&workspace)),
            Entry::listed("write_file", WriteFile::new(&workspace)),
            Entry::listed("edit_file", EditFile::new(&workspace)),
            Entry::listed("apply_patch", ApplyPatch::new(&workspace)),
            Entry::listed("bash", Bash::new(&shell)),
            Entry::listed("job", Job::new(&shell)),
            Entry::listed("grep", grep(session, &workspace)),
            Entry::listed("glob", Glob::new(&workspace)),
            Entry::listed("list_dir", ListDir::new(&workspace)),
            Entry::listed("todo_write", TodoWrite),
            Entry::listed(TOOL_SEARCH, tool_search(session, caller)),
        ];
        Self { entries, shell, workspace }
    }
}

fn grep(session: &Session, workspace: &Workspace) -> Grep {
    match session.config().env.get("USE_BUILTIN_RIPGREP").map(|value| value.trim().to_lowercase()).as_deref()
    {
        Some("0" | "false") => Grep::new(workspace).with_installed_ripgrep(session.plain_launch()),
        _ => Grep::new(workspace),
    }
}

fn tool_search(session: &Session, caller: &Caller) -> ToolSearch {
    let (session, caller) = (session.tools.session.clone(), caller.clone());
    ToolSearch::new(move || {
        session.upgrade().map(|session| session.tools.catalog(&session, &caller)).unwrap_or_default()
    })
}
