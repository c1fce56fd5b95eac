//! What the parent tells the launcher to build.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde::{Deserialize, Serialize};

use super::{checkouts::Unlent, host_sockets, launch::PLAN_VARIABLE, returns::Returns};
use crate::{
    Backend, Error, Options, Policy,
    error::Doing,
    layout::{Layout, around, is_within},
    scratch::{SCRATCH_PREFIX, Scratch, make_dir},
    shared::Shared,
};

/// How many entries of the host's `/tmp` are shown without being asked for, newest first.
const TMP_ENTRIES: usize = 100;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Confinement {
    pub(super) layout: Layout,
    pub(super) files: Files,
    pub(super) is_mediated: bool,
    /// A trial has none, and ends once its walls stand.
    pub(super) parent: Option<Parent>,
    pub(super) rights: Rights,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Parent {
    /// The directory of the socket that takes the seccomp listener.
    pub(super) mediator: PathBuf,
    /// The directory of the socket that takes other descriptors.
    pub(super) returns: PathBuf,
    pub(super) proxy_port: u16,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Files {
    Mounts(Mounts),
    Landlock { readable: Vec<PathBuf> },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Mounts {
    /// The host's, to be hidden.
    pub(super) sockets: Vec<PathBuf>,
    pub(super) overlays: Vec<Overlay>,
    /// What takes the place of `/tmp`, unless that is writable as it is.
    pub(super) tmp: Option<PathBuf>,
    /// The entries of the host's `/tmp` that show through.
    pub(super) tmp_entries: Vec<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Overlay {
    pub(super) lower: PathBuf,
    pub(super) upper: PathBuf,
    /// Each mount makes its working directory in here.
    pub(super) work: PathBuf,
}

/// What the mediator must know of an enclosure.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Rights {
    /// Every socket at or below these paths may be connected to.
    pub(super) open_sockets: Vec<PathBuf>,
    /// Below these, only those that a command listens on.
    pub(super) shared_sockets: Vec<PathBuf>,
    pub(super) open_network: bool,
    /// Whether TCP sockets come from the sandbox's private network.
    pub(super) has_own_ports: bool,
    pub(super) writable: Vec<PathBuf>,
    /// Whether it is for the mediator to keep modes, owners and times to what is `writable`.
    pub(super) checks_attributes: bool,
    /// Where the observer is told of writes.
    pub(super) observed: Vec<PathBuf>,
    /// Whether writes are handed to the mediator at all.
    pub(super) checks_writes: bool,
    /// Protected. A mount would not do alone, since it goes when the user replaces its file.
    pub(super) guarded: Vec<PathBuf>,
    /// The same, except while the command that they are lent to runs.
    pub(super) lent: Vec<PathBuf>,
    /// Set where git is lent nothing.
    pub(super) unlent: Unlent,
    /// Outside `writable`, where a write is not worth telling of.
    pub(super) unnoted: Vec<PathBuf>,
    /// The read-only entries of `/tmp`, if the rest of it is private.
    pub(super) shown_in_tmp: Option<Vec<PathBuf>>,
}

impl Rights {
    /// Spells each path as the kernel does, since the mediator compares their bytes.
    pub(super) fn normalize(&mut self) {
        let Self {
            open_sockets,
            shared_sockets,
            writable,
            observed,
            guarded,
            lent,
            unnoted,
            shown_in_tmp,
            ..
        } = self;
        let lists = [open_sockets, shared_sockets, writable, observed, guarded, lent, unnoted];
        for path in lists.into_iter().chain(shown_in_tmp).flatten() {
            *path = path.components().collect();
        }
    }
}

pub(crate) struct Walls {
    returns: Returns,
    hidden_sockets: Option<HiddenSockets>,
    /// Holds the plan, and the working directories of overlays.
    dir: Scratch,
    /// Directories of which commands see only the entries in `shown`.
    frozen: BTreeSet<PathBuf>,
    shown: BTreeSet<PathBuf>,
}

struct HiddenSockets {
    sockets: BTreeSet<(PathBuf, u64)>,
    except_in: Vec<PathBuf>,
}

impl Walls {
    pub(crate) fn new(
        shared: &Shared,
        policy: &Policy,
        layout: &Layout,
        command: &str,
    ) -> Result<Self, Error> {
        let mut walls = Self::empty(&shared.options)?;
        let mut files = match shared.backend {
            Backend::Landlock { .. } => walls.rules(layout),
            _ => Files::Mounts(walls.mounts(shared, policy, layout, command)?),
        };
        let named =
            policy.writable.iter().filter_map(|path| path.canonicalize().ok()).filter(|path| !path.is_dir());
        let mut rights = Rights {
            open_sockets: layout.own.iter().cloned().chain(named).collect(),
            shared_sockets: [layout.writable.as_slice(), &["/tmp".into()]].concat(),
            open_network: layout.open_network,
            has_own_ports: shared.private_network.get().is_some(),
            writable: [layout.writable.as_slice(), &layout.own].concat(),
            checks_attributes: matches!(files, Files::Landlock { .. }),
            observed: shared.observer.get().map(|_| layout.writable.clone()).unwrap_or_default(),
            checks_writes: !policy.read_only,
            guarded: (layout.unanchored.iter().chain(&layout.protected))
                .filter(|path| !layout.own.iter().any(|own| own.starts_with(path)))
                .cloned()
                .collect(),
            lent: layout.lent.clone(),
            unlent: Unlent { project: policy.project.clone(), paths: Layout::lendable(policy) },
            unnoted: ["/dev", "/proc", "/sys"].map(PathBuf::from).into(),
            shown_in_tmp: None,
        };
        let is_mediated = shared.backend.sees_connections();
        if let Files::Mounts(mounts) = &mut files {
            rights.unnoted.extend(mounts.overlays.iter().map(|overlay| overlay.lower.clone()));
            rights.shown_in_tmp = mounts.tmp.as_ref().map(|_| mounts.tmp_entries.clone());
            walls.returns = Returns::listen(walls.dir.path(), shared).doing("listen for its launcher")?;
            if !is_mediated {
                let sockets = host_sockets::list(&rights.open_sockets);
                mounts.sockets = sockets.iter().map(|(path, _)| path.clone()).collect();
                walls.hidden_sockets =
                    Some(HiddenSockets { sockets, except_in: rights.open_sockets.clone() });
            }
        }
        let parent = Parent {
            mediator: shared.scratch.path().into(),
            returns: walls.dir.path().into(),
            proxy_port: shared.traffic.proxy_port,
        };
        walls.write(&Confinement { layout: layout.clone(), files, is_mediated, parent: Some(parent), rights })
    }

    /// Walls with nothing in them, to see whether they can be built.
    pub(super) fn trial(options: &Options, with_overlay: bool, is_mediated: bool) -> Result<Self, Error> {
        let walls = Self::empty(options)?;
        let mut overlays = Vec::new();
        let work = walls.dir.path().to_owned();
        if with_overlay {
            let lower = make_dir(&work.join("lower"))?;
            let upper = make_dir(&work.join("upper"))?;
            overlays.push(Overlay { lower, upper, work });
        }
        let files = Files::Mounts(Mounts { overlays, ..Mounts::default() });
        walls.write(&Confinement {
            layout: Layout::default(),
            files,
            is_mediated,
            parent: None,
            rights: Rights::default(),
        })
    }

    pub(crate) fn command(&self, options: &Options) -> Command {
        let mut command = Command::new(&options.launcher);
        command.env_clear().env(PLAN_VARIABLE, self.plan_path()).current_dir("/");
        command
    }

    pub(crate) fn miss_something_in(&self, shared: &Shared, command: &str) -> bool {
        let is_missed = |path: PathBuf| {
            !self.shown.contains(&path)
                && !self.frozen.contains(&path)
                && can_show(&path)
                && !shared.tmp.is_own(&path)
        };
        let has_new_socket =
            |hidden: &HiddenSockets| !host_sockets::list(&hidden.except_in).is_subset(&hidden.sockets);
        self.frozen.iter().any(|dir| named_in(command, dir).any(is_missed))
            || self.hidden_sockets.as_ref().is_some_and(has_new_socket)
    }

    /// Lets the next command see what the user has added to their caches.
    pub(crate) fn refresh(&self) {
        self.returns.refresh_overlays();
    }

    fn empty(options: &Options) -> Result<Self, Error> {
        let dir = Scratch::new(&options.state_dir.join("walls"), "")?;
        Ok(Self {
            returns: Returns::default(),
            hidden_sockets: None,
            dir,
            frozen: BTreeSet::new(),
            shown: BTreeSet::new(),
        })
    }

    fn plan_path(&self) -> PathBuf {
        self.dir.path().join("plan.json")
    }

    fn write(self, plan: &Confinement) -> Result<Self, Error> {
        let json = serde_json::to_vec(plan).doing("name its paths")?;
        fs::write(self.plan_path(), json).doing_to("write", &self.plan_path())?;
        Ok(self)
    }

    /// Landlock only grants, so hiding a path means granting all that is around it.
    fn rules(&mut self, layout: &Layout) -> Files {
        let mut holes: Vec<_> =
            layout.hidden.iter().filter(|p| !is_within(p, &layout.writable)).cloned().collect();
        holes.push("/dev".into());
        let readable = around(Path::new("/"), &holes);
        self.frozen = holes.iter().flat_map(|hole| hole.ancestors().skip(1)).map(Path::to_owned).collect();
        self.shown = readable.iter().cloned().chain(holes).collect();
        Files::Landlock { readable }
    }

    fn mounts(
        &mut self,
        shared: &Shared,
        policy: &Policy,
        layout: &Layout,
        command: &str,
    ) -> Result<Mounts, Error> {
        let mut mounts = Mounts::default();
        for (name, lower) in shared.caches.layered.iter().filter(|(_, dir)| !is_within(dir, &layout.writable))
        {
            let upper = make_dir(&shared.options.state_dir.join("layers").join(name))?;
            mounts.overlays.push(Overlay { lower: lower.clone(), upper, work: self.dir.path().to_owned() });
        }
        let tmp = Path::new("/tmp");
        if tmp.is_dir()
            && !tmp.is_symlink()
            && !tmp.starts_with(&policy.project)
            && !is_within(tmp, &layout.writable)
        {
            let Options { home, env, .. } = &shared.options;
            let needed = [&policy.project, home].into_iter().chain(&layout.writable).chain(&layout.own);
            let texts = needed.filter_map(|path| path.to_str()).chain(env.values().map(String::as_str));
            let named = texts.chain([command]).flat_map(|text| named_in(text, tmp));
            self.shown = named
                .chain(newest_entries(tmp))
                .filter(|path| can_show(path) && !shared.tmp.is_own(path))
                .collect();
            self.shown.extend(
                layout.writable.iter().chain([&policy.project]).filter_map(|path| entry_of(tmp, path)),
            );
            self.frozen.insert(tmp.to_owned());
            shared.tmp.note_shown(&self.shown);
            mounts.tmp = Some(shared.tmp.root().into());
            mounts.tmp_entries = self.shown.iter().cloned().collect();
        }
        Ok(mounts)
    }
}

fn entry_of(dir: &Path, path: &Path) -> Option<PathBuf> {
    Some(dir.join(path.strip_prefix(dir).ok()?.iter().next()?))
}

/// The entries of `dir` that a text names by their full paths.
fn named_in<'a>(text: &'a str, dir: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`;:=&|<>(),".contains(c));
    words.filter_map(move |word| entry_of(dir, Path::new(word))).filter(|path| !path.ends_with(".."))
}

fn can_show(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir() || metadata.is_file())
}

fn newest_entries(dir: &Path) -> impl Iterator<Item = PathBuf> {
    let mut entries: Vec<_> = (fs::read_dir(dir).into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().to_str().is_some_and(|name| !name.starts_with(SCRATCH_PREFIX)))
        .filter_map(|entry| Some((Reverse(entry.metadata().ok()?.modified().ok()?), entry.path())))
        .collect();
    entries.sort();
    entries.into_iter().take(TMP_ENTRIES).map(|(_, path)| path)
}
