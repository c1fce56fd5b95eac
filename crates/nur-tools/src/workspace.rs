use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use nur_model::{Content, Editor, Names, ToolError, ToolOutput};
use nur_shell::WorkingDirectory;
use parking_lot::Mutex;

use crate::seen::ReadLog;

pub(crate) const PATH: Names = &[
    "path",
    "file_path",
    "filePath",
    "filename",
    "file",
    "directory",
    "dir",
    "absolute_path",
    "dir_path",
    "target_file",
    "target_directory",
    "notebook_path",
    "filepath",
    "file_name",
];

/// Where one agent works, and which files it has read. Clones share that knowledge, so another
/// agent needs a workspace of its own.
#[derive(Clone)]
pub struct Workspace {
    pub(crate) working_directory: WorkingDirectory,
    pub(crate) home: Option<PathBuf>,
    pub(crate) editor: Option<Arc<dyn Editor>>,
    pub(crate) seen: Arc<Mutex<ReadLog>>,
    pub(crate) is_pinned: IsPinned,
    pub(crate) write_filter: WriteFilter,
    redirect: Redirect,
    /// What the model calls each path that was redirected.
    aliases: Arc<Mutex<BTreeMap<PathBuf, PathBuf>>>,
}

type WriteFilter = Arc<dyn Fn(&Path, &[u8], Vec<u8>) -> Result<Vec<u8>, ToolError> + Send + Sync>;
type Redirect = Arc<dyn Fn(&Path) -> Option<PathBuf> + Send + Sync>;
pub(crate) type IsPinned = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

impl Workspace {
    /// Relative paths start at `directory`, which is absolute.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        let is_pinned = Arc::new(|_: &Path| false);
        let redirect = Arc::new(|_: &Path| None);
        Self {
            working_directory: WorkingDirectory::new(directory),
            write_filter: Arc::new(|_, _, after| Ok(after)),
            home: None,
            editor: None,
            seen: Arc::default(),
            is_pinned,
            redirect,
            aliases: Arc::default(),
        }
    }

    /// Says what `~` means.
    pub fn with_home(self, home: impl Into<PathBuf>) -> Self {
        Self { home: Some(home.into()), ..self }
    }

    pub fn with_editor(self, editor: Arc<dyn Editor>) -> Self {
        Self { editor: Some(editor), ..self }
    }

    /// Says, by real path, which files must be written in place and never replaced by a copy.
    pub fn with_pinned(self, is_pinned: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        Self { is_pinned: Arc::new(is_pinned), ..self }
    }

    /// Says where a path really is, if commands see another file there, as in a private `/tmp`.
    pub fn with_redirect(self, redirect: impl Fn(&Path) -> Option<PathBuf> + Send + Sync + 'static) -> Self {
        Self { redirect: Arc::new(redirect), ..self }
    }

    /// Lets `filter` change or refuse each write, on a blocking thread. It is given the path, the old
    /// text (empty for a new file) and the new text, both decoded.
    pub fn with_write_filter(
        self,
        filter: impl Fn(&Path, &[u8], Vec<u8>) -> Result<Vec<u8>, ToolError> + Send + Sync + 'static,
    ) -> Self {
        Self { write_filter: Arc::new(filter), ..self }
    }

    /// Where relative paths start.
    pub fn directory(&self) -> &Path {
        self.working_directory.start()
    }

    /// The hashes of the files that the model saw last, by path, for [`Self::recall_reads`].
    pub fn latest_reads(&self) -> BTreeMap<String, String> {
        self.seen.lock().latest()
    }

    /// Takes up what the model read in an earlier run of the same conversation.
    pub fn recall_reads(&self, reads: BTreeMap<String, String>) {
        self.seen.lock().recall(reads);
    }

    /// Makes a path absolute. `..` stays, since what it means depends on links.
    pub(crate) fn resolve(&self, given: &str) -> PathBuf {
        let path = nur_fs::absolute(given.trim(), self.directory(), self.home.as_deref());
        let Some(real) = (self.redirect)(&path) else { return path };
        self.aliases.lock().insert(real.clone(), path);
        real
    }

    /// A path as the model should write it.
    pub(crate) fn show(&self, path: &Path) -> String {
        let aliases = self.aliases.lock();
        let alias = path.ancestors().find_map(|real| {
            Some(aliases.get(real)?.iter().chain(path.strip_prefix(real).ok()?).collect::<PathBuf>())
        });
        let path = alias.as_deref().unwrap_or(path);
        match path.strip_prefix(self.directory()).unwrap_or(path).to_string_lossy() {
            shown if shown.is_empty() => ".".into(),
            shown => shown.into_owned(),
        }
    }

    /// While the shell is elsewhere, a model tends to think that relative paths start there.
    pub(crate) fn say_where(
        &self,
        given: &str,
        result: Result<ToolOutput, ToolError>,
    ) -> Result<ToolOutput, ToolError> {
        let given = given.trim();
        let Some(shell) = self.working_directory.elsewhere().filter(|_| !given.starts_with(['/', '~']))
        else {
            return result;
        };
        let path: PathBuf = self.resolve(given).components().collect();
        let note = format!("[`{given}` is {}. Only the shell is in {}.]", path.display(), shell.display());
        let mut output = result.map_err(|error| error.with_context(&note))?;
        output.content.push(Content::text(note));
        Ok(output)
    }

    pub(crate) fn cannot_read(&self, path: &Path, error: &io::Error) -> ToolError {
        let shown = self.show(path);
        if error.kind() != io::ErrorKind::NotFound {
            return ToolError::Failed(format!("Cannot read {shown}: {error}. Check the path with list_dir."));
        }
        ToolError::NotFound(match nearest_name(path) {
            Some(near) => format!("{shown} does not exist. Did you mean {}?", self.show(&near)),
            None => format!(
                "{shown} does not exist. Relative paths start at {}. Find it with glob or list_dir.",
                self.directory().display()
            ),
        })
    }
}

/// So that a [`Shell`](nur_shell::Shell) can be made from it.
impl AsRef<WorkingDirectory> for Workspace {
    fn as_ref(&self) -> &WorkingDirectory {
        &self.working_directory
    }
}

fn nearest_name(path: &Path) -> Option<PathBuf> {
    const ENTRIES: usize = 5_000;
    const ALIKE: f64 = 0.7;
    let wanted = path.file_name()?.to_string_lossy().to_lowercase();
    let scored = fs::read_dir(path.parent()?).ok()?.take(ENTRIES).flatten().map(|entry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        (strsim::normalized_damerau_levenshtein(&wanted, &name), entry.path())
    });
    let alike = scored.filter(|(score, near)| *score >= ALIKE && near != path);
    alike.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, near)| near)
}
