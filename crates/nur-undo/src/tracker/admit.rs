//! Which paths a write touches.

use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use nur_fs::Write;

use super::{
    HardLinks, Tracker,
    pending::{Harm, Until},
    touch::{Request, Stop, Touch},
};
use crate::{
    disk::{self, is_well_before},
    entry::Entry,
    error::{Error, Reason},
    reach::{Place, is_marked_by},
    recording::Author,
};

/// Who is about to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caller {
    pub author: Author,
    /// The id of the thread that waits in the system call.
    pub thread: u32,
}

impl Tracker {
    /// False if the write needs [`admit`](Self::admit).
    pub(crate) fn try_admit(&self, caller: Caller, write: &Write) -> bool {
        self.run(caller, write, false).is_ok()
    }

    pub(crate) fn admit(&self, caller: Caller, write: &Write) -> Result<(), Error> {
        self.run(caller, write, true).or_else(Stop::into_result)
    }

    /// For a file tool, which holds the paths until they are [released](Self::release).
    pub(crate) fn hold(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
        let request = self.request(Caller { author: Author::Prompt, thread: 0 }, true);
        let mut held = Vec::new();
        let touched = paths.iter().try_for_each(|path| {
            let metadata = disk::metadata(path).ok().flatten();
            // What a file tool is told to write is recorded wherever it is.
            let place = Some(self.place(path, false)).filter(|place| matches!(place, Place::Git(..)));
            let others =
                self.other_names(request, path, metadata.as_ref(), place.as_ref().unwrap_or(&Place::Tree))?;
            for path in others.iter().chain([path]) {
                let place = place.as_ref().unwrap_or(&Place::Tree);
                self.touch(
                    request,
                    Touch { path, place, harm: Harm::Content, until: Until::Released },
                    metadata.as_ref(),
                )?;
                held.push(path.clone());
            }
            Ok(())
        });
        touched.or_else(Stop::into_result).inspect_err(|_| self.release(&held, false))?;
        Ok(held)
    }

    fn request(&self, caller: Caller, may_block: bool) -> Request {
        let state = &mut *self.state.lock();
        state.serial += 1;
        state.last_serial.insert(caller.thread, state.serial);
        let author = if state.prompt.is_some() { caller.author } else { Author::Job };
        Request { author, thread: caller.thread, serial: state.serial, may_block }
    }

    fn run(&self, caller: Caller, write: &Write, may_block: bool) -> Result<(), Stop> {
        let request = self.request(caller, may_block);
        self.confirm_renames(Some(caller.thread));
        // So that what a command wrote before it makes itself known is not mixed up with a person's answer.
        let is_worth_settling = {
            let state = &mut *self.state.lock();
            !state.pending.is_empty() && state.events.as_mut().is_some_and(|events| !events.is_bulk())
        };
        if is_worth_settling {
            self.settle_due(false);
        }
        match write {
            Write::Open { path, append, creates } => {
                let harm = if *append { Harm::Append } else { Harm::Content };
                // A request that may block may have waited, and what the call found is then old news.
                self.write_to(request, path, harm, Until::Closed, *creates && !may_block)
            }
            Write::Truncate(path) | Write::Create(path) => {
                self.write(request, path, Harm::Content, Until::Returned)
            }
            Write::Remove(path) => self.write(request, path, Harm::Removal, Until::Gone),
            Write::SetMode(path) => self.write(request, path, Harm::Mode, Until::Returned),
            Write::Link { to, .. } => {
                self.forget_links(to);
                self.write(request, to, Harm::Content, Until::Returned)
            }
            Write::Rename { from, to } => self.rename(request, from, to),
            Write::Exchange(one, other) => {
                self.export(request, one, Until::Returned)?;
                self.export(request, other, Until::Returned)?;
                self.import(request, one, other)?;
                self.import(request, other, one)
            }
            // It may be written to under its other name.
            Write::Export(path) => self.export(request, path, Until::Unknown),
            Write::Import { from, to } => self.import(request, from, to),
            Write::Unknown if self.state.lock().allows_loss => Ok(()),
            Write::Unknown => {
                Err(Error::Unsaved { path: self.options.root.clone(), reason: Reason::Unreadable }.into())
            }
        }
    }

    pub(super) fn write(&self, request: Request, path: &Path, harm: Harm, until: Until) -> Result<(), Stop> {
        self.write_to(request, path, harm, until, false)
    }

    fn write_to(
        &self,
        request: Request,
        path: &Path,
        harm: Harm,
        until: Until,
        is_absent: bool,
    ) -> Result<(), Stop> {
        let mut place = self.place(path, false);
        if !place.is_recorded() || self.leave_out_if_marker(request, path) {
            place = self.place(path, false);
            return self.touch(request, Touch { path, place: &place, harm, until }, None);
        }
        let metadata = if is_absent { None } else { disk::metadata(path).ok().flatten() };
        match &metadata {
            Some(directory) if directory.is_dir() => {
                place = self.place(path, true);
                if place == Place::Rebuildable && until == Until::Gone {
                    let state = &mut *self.state.lock();
                    let recording = state.recording(request.author);
                    if directory.created().is_ok_and(|born| is_well_before(born, recording.started)) {
                        recording.leave_out_deleted();
                    }
                }
                if let Some(events) = self.state.lock().events.as_mut().filter(|_| harm == Harm::Removal) {
                    events.unwatch(path);
                }
            }
            // Writing to a pipe or a device changes no file.
            Some(special) if !special.is_file() && !special.is_symlink() && harm != Harm::Removal => {
                return Ok(());
            }
            _ => {}
        }
        if harm != Harm::Removal {
            for other in self.other_names(request, path, metadata.as_ref(), &place)? {
                let touch = Touch { path: &other, place: &Place::Tree, harm, until: Until::Unknown };
                self.touch(request, touch, metadata.as_ref())?;
            }
        }
        self.touch(request, Touch { path, place: &place, harm, until }, metadata.as_ref())
    }

    /// A tool makes its directory first and marks it next. Nothing in it is older than the prompt,
    /// unless it was moved there.
    fn leave_out_if_marker(&self, request: Request, path: &Path) -> bool {
        let marked = path.parent().zip(path.file_name()).filter(|(parent, name)| is_marked_by(parent, name));
        let Some((directory, _)) = marked else { return false };
        let state = &mut *self.state.lock();
        let pending = state.pending.get(directory).map(|pending| pending.before.entry);
        let holds_older =
            state.destinations.iter().any(|to| to.starts_with(directory) || directory.starts_with(to));
        let recording = state.recording(request.author);
        if holds_older
            || recording.first(directory).or(pending) != Some(Entry::Absent)
            || recording.has_replaced_below(directory)
        {
            return false;
        }
        recording.discard(directory);
        state.pending.retain(|path, _| !path.starts_with(directory));
        state.reach.leave_out(directory);
        true
    }

    pub(super) fn forget_links(&self, changed: &Path) {
        let state = &mut *self.state.lock();
        if state.links.is_some() && state.reach.place(changed, false) == Place::Tree {
            state.links = None;
        }
    }

    /// A write to a file shows under each of its names, which only a search of the tree can find.
    fn other_names(
        &self,
        request: Request,
        path: &Path,
        metadata: Option<&Metadata>,
        place: &Place,
    ) -> Result<Vec<PathBuf>, Stop> {
        let Some(metadata) =
            metadata.filter(|file| file.is_file() && file.nlink() > 1 && place.part().is_none())
        else {
            return Ok(Vec::new());
        };
        request.block()?;
        let known = self.state.lock().links.clone();
        let links = known.unwrap_or_else(|| Arc::new(self.find_links()));
        self.state.lock().links = Some(links.clone());
        let is_same = |other: &&PathBuf| {
            *other != path
                && disk::metadata(other)
                    .is_ok_and(|found| found.is_some_and(|found| found.ino() == metadata.ino()))
        };
        Ok(links
            .get(&(metadata.dev(), metadata.ino()))
            .into_iter()
            .flatten()
            .filter(is_same)
            .cloned()
            .collect())
    }

    fn find_links(&self) -> HardLinks {
        let mut links = HardLinks::default();
        let mut seen = 0;
        let roots = self.state.lock().reach.roots.clone();
        for root in roots {
            disk::walk(&root, |path, metadata| {
                seen += 1;
                if metadata.is_file() && metadata.nlink() > 1 {
                    links.entry((metadata.dev(), metadata.ino())).or_default().push(path.to_owned());
                }
                metadata.is_dir()
                    && seen <= self.options.max_entries
                    && self.place(path, true) == Place::Tree
                    && !path.ends_with(".git")
            });
        }
        links
    }
}

impl Stop {
    /// For a request that may block, and so is never stopped for that.
    fn into_result(self) -> Result<(), Error> {
        match self {
            Self::WouldBlock => Ok(()),
            Self::Failed(error) => Err(error),
        }
    }
}
