mod results;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs, io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use nur_changes::{Baseline, BaselineWriter, Edit, Entry, Listing, OnPath};
use parking_lot::Mutex;

use crate::{
    disk, environment,
    error::Error,
    layers,
    mounts::{self, Covered},
    plan::{Original, Transfers},
    relocation::Relocation,
    repository::{Git, GitDirectories, ignores_of},
    state::{LargeDirectory, Moment, Paths, Placement, State},
    stranded,
    transfer::{Copier, Transfer},
};

/// Links are followed this far from a file that is copied early.
const MAX_LINKS: usize = 8;

#[derive(Clone, Debug)]
pub struct Options {
    /// Absolute, with no link in it.
    pub project: PathBuf,
    /// A directory for this copy alone, outside the project.
    pub directory: PathBuf,
    pub placement: Placement,
    /// The file of ignore rules that hold in all of the user's repositories.
    pub user_rules: Option<PathBuf>,
    /// Without a baseline a copy is made sooner, and cannot say what has changed in it.
    pub keeps_baseline: bool,
}

impl Options {
    pub fn new(project: impl Into<PathBuf>, directory: impl Into<PathBuf>) -> Self {
        Self {
            project: project.into(),
            directory: directory.into(),
            placement: Placement::Relocated,
            user_rules: None,
            keeps_baseline: true,
        }
    }
}

impl Placement {
    /// The better of the two that works here, found by trying it in a child process.
    pub fn detect() -> Self {
        if mounts::are_available() { Self::Mounted } else { Self::Relocated }
    }
}

/// One copy of a project. Dropping this value deletes nothing. Its methods block.
#[derive(Debug)]
pub struct PrivateCopy {
    options: Options,
    paths: Paths,
    state: Mutex<State>,
    /// Once this process has entered a mounted copy.
    covered: Option<Covered>,
}

impl PrivateCopy {
    /// Makes an empty copy.
    pub fn create(mut options: Options) -> Result<Self, Error> {
        let make = |directory: &Path| {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(directory).on("make", directory)
        };
        let is_inside =
            |start: &Path| start.canonicalize().is_ok_and(|real| real.starts_with(&options.project));
        if options.directory.ancestors().any(is_inside) {
            return Err(Error::InsideProject(options.directory));
        }
        make(&options.directory)?;
        options.directory = options.directory.canonicalize().on("find", &options.directory)?;
        let paths = Paths::new(options.directory.clone(), &options.project);
        make(&paths.tree)?;
        if options.project.join(".git").exists() {
            // It marks the root for those who look before the copy is whole.
            make(&paths.tree.join(".git"))?;
        }
        let state = State::new(options.project.clone(), options.placement, Moment::now(&paths.directory)?);
        state.write(&paths.directory)?;
        Ok(Self { options, paths, state: Mutex::new(state), covered: None })
    }

    /// Opens a copy whose sources have been captured.
    pub fn open(directory: &Path) -> Result<Self, Error> {
        let directory = directory.canonicalize().on("find", directory)?;
        let state = State::read(&directory)?;
        if state.captured.is_none() {
            return Err(Error::Unfinished(directory));
        }
        let options = Options { placement: state.placement, ..Options::new(&state.project, &directory) };
        Ok(Self {
            paths: Paths::new(directory, &state.project),
            options,
            state: Mutex::new(state),
            covered: None,
        })
    }

    pub fn project(&self) -> &Path {
        &self.options.project
    }

    pub fn placement(&self) -> Placement {
        self.options.placement
    }

    /// Where to work. For a mounted copy that is the project's own path, once it has been entered.
    pub fn root(&self) -> &Path {
        if self.covered.is_some() { self.project() } else { &self.paths.tree }
    }

    /// Where the files are kept. The overlays of a mounted copy look empty there.
    pub fn tree(&self) -> &Path {
        &self.paths.tree
    }

    /// Moves this process, and all that it starts from now on, into a mounted copy. It must have only
    /// one thread, and must then change its working directory, which is still the original.
    pub fn enter(&mut self) -> Result<(), Error> {
        if self.placement() == Placement::Mounted && self.covered.is_none() {
            self.covered = Some(Covered::enter(self.project(), &self.paths.tree).map_err(Error::Namespace)?);
        }
        Ok(())
    }

    /// The variables that need another value in a relocated copy, such as a `PATH` into the project.
    pub fn changed_variables(
        &self,
        variables: &BTreeMap<OsString, OsString>,
    ) -> BTreeMap<OsString, OsString> {
        let links = self.paths.directory.join("python");
        let change = |relocation| environment::changed_variables(&relocation, variables, &links);
        self.relocation().map(change).unwrap_or_default()
    }

    /// A command or a prompt, with the copy's path wherever it had the project's.
    pub fn relocate(&self, text: &str) -> String {
        let relocated = self.relocation().and_then(|relocation| relocation.text(text.as_bytes()));
        relocated.map_or_else(|| text.into(), |bytes| String::from_utf8_lossy(&bytes).into())
    }

    /// Copies some files and directories ahead of the rest, with what they link to in the project.
    /// Paths are relative, and those that are missing are skipped.
    pub fn copy_early(&self, paths: &[PathBuf]) -> Result<(), Error> {
        let from = self.original().reached_at;
        let relocation = self.relocation();
        let mut wanted = paths.to_vec();
        for _ in 0..MAX_LINKS {
            let mut entries = Vec::new();
            for path in wanted.drain(..) {
                entries.extend(on_the_way_to(&from, &path));
                if entries.last().is_some_and(|last| last.path == path && last.metadata.is_dir()) {
                    entries.extend(Entry::all_below(&from, &path));
                }
            }
            for link in entries.iter().filter(|entry| entry.metadata.is_symlink()) {
                let real = from.join(&link.path).canonicalize().ok();
                let inside = real.and_then(|real| Some(real.strip_prefix(self.project()).ok()?.to_owned()));
                wanted.extend(inside.filter(|path| !self.paths.tree.join(path).exists()));
            }
            let copier = Copier { tree: &self.paths.tree, relocation: relocation.as_ref(), baseline: None };
            copier.run(&Transfer::plain(from.clone(), PathBuf::new(), entries))?;
        }
        Ok(())
    }

    /// Copies the sources and all else that is small. After this, no edit to them in the project shows.
    pub fn capture(&self) -> Result<(), Error> {
        let original = self.original();
        let tree = &self.paths.tree;
        let mut plan = Transfers::default();
        // The repository goes first, since it says which ignored files are sources all the same.
        plan.add_repository(&original, Path::new(".git"));
        self.transfer(&mut plan, None)?;
        let ignores = ignores_of(tree, self.options.user_rules.as_deref());
        let listing = Listing::of(&original.reached_at, &ignores)?;
        plan.add_listing(&original, &listing);
        for nested in listing.repositories.iter().filter(|entry| entry.path != Path::new(".git")) {
            plan.add_repository(&original, &nested.path);
        }
        let writer =
            self.options.keeps_baseline.then(|| BaselineWriter::new(&self.paths.baseline())).transpose()?;
        let saved = self.transfer(&mut plan, writer.as_ref())?;
        if let Some(writer) = writer {
            writer.finish(&listing, &ignores, saved)?;
        }
        if let Some(relocation) = self.relocation() {
            relocation.link_neighbours();
        }
        for large in plan.large.iter_mut().filter(|_| self.placement() == Placement::Mounted) {
            layers::borrow_if_objects(tree, large).on("write in", tree)?;
        }
        let mut state = self.state.lock();
        state.large = plan.large;
        if tree.join(".git").exists() {
            let git = Git::new(&tree.join(".git"), tree);
            state.head = git.head();
            // Large objects are still to be copied.
            let objects = GitDirectories::of(&state.project.join(".git"), Path::to_owned)
                .map(|git| git.common.join("objects"));
            state.tips = stranded::tips(&git.borrowing(&objects.unwrap_or_default()))
                .into_iter()
                .map(|(id, _)| id)
                .collect();
        }
        state.captured = Some(Moment::now(&self.paths.directory)?);
        Ok(state.write(&self.paths.directory)?)
    }

    pub fn is_captured(&self) -> bool {
        self.state.lock().captured.is_some()
    }

    /// Empties a copy that could not be finished, to give its room back.
    pub fn discard(&self) -> Result<(), Error> {
        let mut state = self.state.lock();
        state.captured = None;
        for large in std::mem::take(&mut state.large).iter().filter(|_| self.covered.is_some()) {
            let _ = mounts::unmount(&self.root().join(&large.path));
        }
        for entry in Entry::all_in(Path::new(""), &self.paths.tree).on("read", &self.paths.tree)? {
            let removed = if entry.metadata.is_dir() {
                disk::remove_tree(&entry.path)
            } else {
                fs::remove_file(&entry.path)
            };
            removed.on("remove", &entry.path)?;
        }
        disk::remove_tree(&self.paths.baseline()).on("remove", &self.paths.baseline())?;
        Ok(state.write(&self.paths.directory)?)
    }

    /// Copies or mounts the large directories. Each process that enters a copy calls this once.
    pub fn fill(&self) -> Result<(), Error> {
        let mut state = self.state.lock().clone();
        for (number, large) in state.large.iter_mut().enumerate() {
            if state.filled.is_none() {
                large.layer = self.fill_directory(large, number, state.began)?;
            } else if let Some(number) = large.layer {
                self.mount(large, number).on("mount", &large.path)?;
            }
        }
        if state.filled.is_none() {
            state.filled = Some(Moment::now(&self.paths.directory)?);
            state.write(&self.paths.directory)?;
        }
        *self.state.lock() = state;
        Ok(())
    }

    /// Whether anything may yet show through from the project.
    pub fn has_overlays(&self) -> bool {
        self.state.lock().large.iter().any(|large| large.layer.is_some())
    }

    /// Hides what has been built in the project since the copy began. Call it before a build.
    pub fn hide_later_builds(&self) {
        let state = self.state.lock().clone();
        for large in state.large.iter().filter(|large| large.layer.is_some() && self.covered.is_some()) {
            let lower = self.original().reach(&large.source);
            if layers::holds_builds(&lower) {
                let view = self.root().join(&large.path);
                layers::hide_later_builds(&lower, &self.paths.written_to(large), &view, state.began);
            }
        }
    }

    /// Turns into a plain directory each overlay that this command seems to remove, or that an
    /// earlier one emptied in trying. Nothing else in the copy may be running.
    pub fn prepare_for(&self, command: &str) -> Result<(), Error> {
        let mut state = self.state.lock();
        for position in 0..state.large.len() {
            let large = &state.large[position];
            let Some(number) = large.layer.filter(|_| self.covered.is_some()) else { continue };
            let view = self.root().join(&large.path);
            let is_empty = fs::read_dir(&view).is_ok_and(|mut entries| entries.next().is_none());
            if is_empty || layers::may_remove(command, &large.path, layers::holds_builds(&view)) {
                tracing::debug!(path = ?large.path, "an overlay becomes a plain directory");
                // One whose original has been deleted looks empty too, but its layer still holds its own files.
                let contents = if is_empty { self.paths.written_to(large) } else { view.clone() };
                layers::dissolve(&self.paths, large, &view, contents)?;
                state.large[position].layer = None;
                state.write(&self.paths.directory)?;
                let _ = disk::remove_tree(&self.paths.layer(number));
            }
        }
        Ok(())
    }

    /// Writes files in the copy. They get the present time, so that build tools notice.
    pub fn apply(&self, edits: &[Edit]) -> Result<(), Error> {
        Ok(nur_changes::apply(self.root(), edits)?)
    }

    /// The sources as they were captured.
    pub fn baseline(&self) -> Result<Baseline, Error> {
        Ok(Baseline::open(&self.paths.baseline())?)
    }

    /// The bytes that the copy takes on the disk. A clone counts in full.
    pub fn disk_bytes(&self) -> u64 {
        disk::bytes_used(&self.paths.directory)
    }

    fn original(&self) -> Original {
        let reached_at = self.covered.as_ref().map_or_else(|| self.project().into(), Covered::path);
        Original { project: self.project().into(), reached_at }
    }

    fn relocation(&self) -> Option<Relocation> {
        let relocation = Relocation { from: self.project().into(), to: self.paths.tree.clone() };
        (self.placement() == Placement::Relocated).then_some(relocation)
    }

    /// Makes the transfers that the plan holds, if there is room for them and for its large directories.
    fn transfer(
        &self,
        plan: &mut Transfers,
        baseline: Option<&BaselineWriter>,
    ) -> Result<Vec<nur_changes::Saved>, Error> {
        let directory = &self.paths.directory;
        let to_copy = plan.large.iter().filter(|_| self.placement() == Placement::Relocated);
        let later = to_copy.map(|large| disk::bytes_needed(&self.transfer_of(large), directory));
        let now = plan.transfers.iter().map(|transfer| disk::bytes_needed(transfer, directory));
        disk::ensure_room(directory, now.chain(later).sum())?;

        let relocation = self.relocation();
        let copier = Copier { tree: &self.paths.tree, relocation: relocation.as_ref(), baseline };
        let mut saved = Vec::new();
        for transfer in plan.transfers.drain(..) {
            saved.extend(copier.run(&transfer)?);
        }
        for repository in plan.unlinked.drain(..) {
            let config = self.paths.tree.join(repository).join("config");
            make_self_contained(&config).on("write", &config)?;
        }
        Ok(saved)
    }

    fn transfer_of(&self, large: &LargeDirectory) -> Transfer {
        let is_rewritable = !large.path.iter().any(|step| step == ".git");
        Transfer {
            is_rewritable,
            ..Transfer::of_directory(self.original().reach(&large.source), large.path.clone())
        }
    }

    /// Returns the number of its layer, if it became an overlay.
    fn fill_directory(
        &self,
        large: &LargeDirectory,
        number: usize,
        began: Moment,
    ) -> Result<Option<usize>, Error> {
        let source = self.original().reach(&large.source);
        if self.covered.is_some() && (large.is_borrowed || layers::can_lay_over(&source)) {
            match self.mount(large, number) {
                Ok(()) => return Ok(Some(number)),
                Err(error) => tracing::debug!(path = ?large.path, %error, "no overlay, so it is copied"),
            }
        }
        // An earlier try may have been killed in the middle of a file.
        let target = self.paths.tree.join(&large.path);
        disk::remove_tree(&target).on("remove", &target)?;
        let mut transfer = self.transfer_of(large);
        if layers::holds_builds(&source) {
            transfer.entries.retain(|entry| !layers::is_later_build(entry, began));
        }
        self.transfer(&mut Transfers { transfers: vec![transfer], ..Transfers::default() }, None)?;
        Ok(None)
    }

    fn mount(&self, large: &LargeDirectory, number: usize) -> io::Result<()> {
        if self.covered.is_none() {
            return Ok(());
        }
        let layer = self.paths.layer(number);
        let mut lower = self.original().reach(&large.source);
        if !lower.is_dir() {
            lower = layer.join("empty");
            fs::create_dir_all(&lower)?;
        }
        let target = self.root().join(&large.path);
        fs::create_dir_all(&target)?;
        if large.is_borrowed {
            mounts::borrow(&lower, &target)
        } else {
            mounts::lay_over(&lower, &layer, &target)
        }
    }
}

/// Each directory down to a relative path, and the path itself. A link or a gap ends them.
fn on_the_way_to(root: &Path, path: &Path) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut so_far = PathBuf::new();
    for step in path {
        so_far.push(step);
        match fs::symlink_metadata(root.join(&so_far)) {
            Ok(metadata) if step != ".." && entries.last().is_none_or(|last| last.metadata.is_dir()) => {
                entries.push(Entry { path: so_far.clone(), metadata });
            }
            _ => break,
        }
    }
    entries
        .retain(|entry| entry.metadata.is_dir() || entry.metadata.is_file() || entry.metadata.is_symlink());
    entries
}

/// Takes out of a repository's config what says that its work tree is elsewhere, or that it has none.
fn make_self_contained(config: &Path) -> io::Result<()> {
    let is_about_work_tree = |line: &&str| {
        line.split_once('=')
            .is_some_and(|(key, _)| matches!(key.trim().to_lowercase().as_str(), "worktree" | "bare"))
    };
    let text = String::from_utf8_lossy(&fs::read(config)?).into_owned();
    fs::write(config, text.split_inclusive('\n').filter(|line| !is_about_work_tree(line)).collect::<String>())
}
