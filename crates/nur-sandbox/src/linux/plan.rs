//! What the parent tells the launcher to build.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde::{Deserialize, Serialize};

use super::launch::PLAN_VARIABLE;
use crate::{
    Backend, Error, Options, Policy,
    error::Doing,
    layout::{Layout, around, is_within},
    sandbox::{PRIVATE_TMP, SCRATCH_PREFIX, Shared},
    scratch::{Scratch, make_dir},
};

/// How many entries of the host's `/tmp` are shown without being asked for, newest first.
const TMP_ENTRIES: usize = 100;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Plan {
    pub(super) layout: Layout,
    pub(super) files: Files,
    /// The directory of the socket that takes the seccomp listener. A trial has none.
    pub(super) mediator: Option<PathBuf>,
    pub(super) rights: Rights,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Files {
    Mounts(Mounts),
    Landlock { readable: Vec<PathBuf> },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Mounts {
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
    /// Where the observer is told of writes. With none, writes are not filtered at all.
    pub(super) observed: Vec<PathBuf>,
}

pub(crate) struct Walls {
    /// Holds the plan, and the working directories of overlays.
    dir: Scratch,
    /// Directories of which commands see only the entries in `shown`.
    frozen: BTreeSet<PathBuf>,
    shown: BTreeSet<PathBuf>,
}

impl Walls {
    pub(crate) fn new(
        shared: &Shared,
        policy: &Policy,
        layout: &Layout,
        command: &str,
    ) -> Result<Self, Error> {
        let mut walls = Self::empty(&shared.options)?;
        let files = match shared.backend {
            Backend::Landlock { .. } => walls.rules(layout),
            _ => Files::Mounts(walls.mounts(shared, policy, layout, command)?),
        };
        let named =
            policy.writable.iter().filter_map(|path| path.canonicalize().ok()).filter(|path| !path.is_dir());
        let rights = Rights {
            open_sockets: layout.own.iter().cloned().chain(named).collect(),
            shared_sockets: [layout.writable.as_slice(), &["/tmp".into()]].concat(),
            open_network: layout.open_network,
            has_own_ports: shared.private_network.get().is_some(),
            writable: [layout.writable.as_slice(), &layout.own].concat(),
            checks_attributes: matches!(files, Files::Landlock { .. }),
            observed: shared.observer.get().map(|_| layout.writable.clone()).unwrap_or_default(),
        };
        let mediator = Some(shared.scratch.path().to_owned());
        walls.write(&Plan { layout: layout.clone(), files, mediator, rights })
    }

    /// Walls with nothing in them, to see whether they can be built.
    pub(super) fn trial(options: &Options, with_overlay: bool) -> Result<Self, Error> {
        let walls = Self::empty(options)?;
        let (mut overlays, work) = (Vec::new(), walls.dir.path().to_owned());
        if with_overlay {
            let (lower, upper) = (make_dir(&work.join("lower"))?, make_dir(&work.join("upper"))?);
            overlays.push(Overlay { lower, upper, work });
        }
        let files = Files::Mounts(Mounts { overlays, tmp: None, tmp_entries: Vec::new() });
        walls.write(&Plan { layout: Layout::default(), files, mediator: None, rights: Rights::default() })
    }

    pub(crate) fn command(&self, options: &Options) -> Command {
        let mut command = Command::new(&options.launcher);
        command.env_clear().env(PLAN_VARIABLE, self.plan_path()).current_dir("/");
        command
    }

    pub(crate) fn miss_something_in(&self, command: &str) -> bool {
        let is_missed =
            |path: PathBuf| !self.shown.contains(&path) && !self.frozen.contains(&path) && can_show(&path);
        self.frozen.iter().any(|dir| named_in(command, dir).any(is_missed))
    }

    fn empty(options: &Options) -> Result<Self, Error> {
        let dir = Scratch::new(&options.state_dir.join("walls"), "")?;
        Ok(Self { dir, frozen: BTreeSet::new(), shown: BTreeSet::new() })
    }

    fn plan_path(&self) -> PathBuf {
        self.dir.path().join("plan.json")
    }

    fn write(self, plan: &Plan) -> Result<Self, Error> {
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
        let mut mounts = Mounts { overlays: Vec::new(), tmp: None, tmp_entries: Vec::new() };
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
            self.shown = named.chain(newest_entries(tmp)).filter(|path| can_show(path)).collect();
            self.shown.extend(
                layout.writable.iter().chain([&policy.project]).filter_map(|path| entry_of(tmp, path)),
            );
            self.frozen.insert(tmp.to_owned());
            mounts.tmp = Some(make_dir(&shared.scratch.path().join(PRIVATE_TMP))?);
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
