//! Build caches that start from the user's own and never write to them.
//!
//! An overlay keeps each cache at its usual path, which matters: Cargo rebuilds everything when
//! its home moves. Without overlays, a variable points the tool at a mirror made of links.

mod mirror;
mod pnpm;
mod table;

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

pub(crate) use self::pnpm::Loan;
use self::{
    mirror::{Sources, prune},
    table::{CACHES, Cache, PNPM, Pointer, XDG},
};
use crate::{Backend, Error, Options, scratch::make_dir};

/// A cache of more directories than this is looked through for a command that does not name its
/// tool only if the last look is this old.
const MANY_DIRECTORIES: usize = 2_000;
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(5);

pub(crate) struct Caches {
    /// Holds the mirrors, which commands write to.
    pub(crate) dir: PathBuf,
    /// The user's caches that get an overlay, each with a name for its layer.
    #[cfg_attr(target_os = "macos", allow(dead_code, reason = "only Linux has overlays"))]
    pub(crate) layered: Vec<(&'static str, PathBuf)>,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) properties: Vec<(&'static str, String)>,
    mirrors: Vec<Mirror>,
    seeded: Mutex<HashMap<&'static str, (Sources, Instant)>>,
}

struct Mirror {
    cache: &'static Cache,
    users: PathBuf,
    own: PathBuf,
}

impl Caches {
    pub(crate) fn new(options: &Options, backend: Backend) -> Result<Self, Error> {
        let dir = make_dir(&options.state_dir.join("caches"))?;
        // A hard link from a cache into the project would cross mounts, and uv warns of that.
        let env = vec![("UV_LINK_MODE".to_owned(), "copy".to_owned())];
        let mut caches = Self {
            dir,
            layered: Vec::new(),
            env,
            properties: Vec::new(),
            mirrors: Vec::new(),
            seeded: Mutex::default(),
        };
        let mounts = backend.has_overlays().then(mount_points);
        for cache in CACHES {
            let path = caches.place(cache, options, mounts.as_deref()).to_string_lossy().into_owned();
            match cache.pointer {
                _ if cache.name == PNPM && options.has_program(PNPM) => {
                    caches.env.extend(pnpm::variables(&path))
                }
                Pointer::Variable(name) if cache.name != PNPM => caches.env.push((name.into(), path)),
                Pointer::Property(name) => caches.properties.push((name, path)),
                Pointer::Variable(_) | Pointer::InCacheHome => {}
            }
        }
        // Programs expect this one to be there.
        make_dir(&caches.dir.join(XDG))?;
        Ok(caches)
    }

    /// Chooses an overlay or a mirror, and returns where commands find the cache. `mounts` is `None`
    /// where there are no overlays.
    fn place(&mut self, cache: &'static Cache, options: &Options, mounts: Option<&[PathBuf]>) -> PathBuf {
        let named = if let Pointer::Variable(name) = cache.pointer { options.dir(name) } else { None };
        let users = named.unwrap_or_else(|| (cache.default)(options));
        let real = mounts.and_then(|_| users.canonicalize().ok());
        if self.layered.iter().any(|(_, root)| real.as_ref().unwrap_or(&users).starts_with(root)) {
            return users;
        }
        // An overlay would hide a mount below it, and the kernel refuses one to an ordinary user.
        let takes_overlay = |real: &PathBuf| {
            let mut mounts = mounts.into_iter().flatten();
            users != options.home
                && !self.dir.starts_with(real)
                && !mounts.any(|mount| mount.starts_with(real) && mount != real)
        };
        let own = match (cache.pointer, real.filter(takes_overlay)) {
            (Pointer::InCacheHome, _) => self.dir.join(XDG).join(cache.name),
            (_, None) => self.dir.join(cache.name),
            (_, Some(real)) => {
                self.layered.push((cache.name, real));
                return users;
            }
        };
        self.mirrors.push(Mirror { cache, users, own: own.clone() });
        own
    }

    /// Lends a project to pnpm's mirror, if it has one and the command may use it.
    pub(crate) fn lend(&self, project: &Path, command: &str) -> Option<Loan> {
        let mirror =
            self.mirrors.iter().find(|mirror| mirror.cache.name == PNPM && command.contains(PNPM))?;
        Some(Loan::new(project, &mirror.users, &mirror.own))
    }

    /// Whether [`seed`](Self::seed) may have anything to do.
    pub(crate) fn may_need_seeding(&self, project: &Path, command: &str) -> bool {
        self.mirrors.iter().any(|mirror| mirror.is_wanted(project, command))
    }

    /// Brings up to date the mirrors of the tools that may be about to run.
    pub(crate) fn seed(&self, project: &Path, command: &str) {
        let mut seeded = self.seeded.lock();
        for mirror in self.mirrors.iter().filter(|mirror| mirror.is_wanted(project, command)) {
            if let Some((sources, looked_at)) = seeded.get_mut(mirror.cache.name) {
                let is_large = sources.len() > MANY_DIRECTORIES;
                if is_large && looked_at.elapsed() < LOOK_AGAIN_AFTER && !mirror.is_named_in(command) {
                    continue;
                }
                *looked_at = Instant::now();
                if !sources.have_changed() {
                    continue;
                }
            }
            prune(&mirror.own, &mirror.users);
            let mut sources = Sources::default();
            for (part, seed) in mirror.cache.parts {
                sources.mirror(&mirror.users, part, &mirror.own, *seed);
            }
            seeded.insert(mirror.cache.name, (sources, Instant::now()));
        }
    }
}

impl Mirror {
    fn is_wanted(&self, project: &Path, command: &str) -> bool {
        let is_in_project = |sign: &&str| sign.contains('.') && project.join(sign).exists();
        !self.cache.parts.is_empty()
            && self.users.exists()
            && (self.is_named_in(command) || self.cache.signs.iter().any(is_in_project))
    }

    fn is_named_in(&self, command: &str) -> bool {
        command.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| self.cache.signs.contains(&word))
    }
}

fn mount_points() -> Vec<PathBuf> {
    let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let unescape =
        |path: &str| path.replace("\\040", " ").replace("\\011", "\t").replace("\\134", "\\").into();
    String::from_utf8_lossy(&table).lines().filter_map(|row| row.split(' ').nth(4)).map(unescape).collect()
}
