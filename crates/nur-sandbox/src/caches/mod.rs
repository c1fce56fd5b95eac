//! Build caches that start from the user's own and never write to them.
//!
//! An overlay keeps each cache at its usual path, which matters: Cargo rebuilds everything when
//! its home moves. Without overlays, a variable points the tool at a mirror made of links.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use crate::{
    Backend, Error, Options,
    mirror::{EACH_FILE, Seed, matching, mirror, prune},
    pnpm,
    scratch::make_dir,
};

struct Cache {
    name: &'static str,
    variable: &'static str,
    default: fn(&Options) -> PathBuf,
    /// Files of a project, and words of a command, that show the tool is in use.
    signs: &'static [&'static str],
    /// `*` at the end of a part stands for a version.
    parts: &'static [(&'static str, Seed)],
}

const PNPM: &str = "pnpm";
const GO: &[&str] = &["go.mod", "go"];
const PYTHON: &[&str] = &["pyproject.toml", "requirements.txt", "setup.py", "pip", "pip3", "uv", "uvx"];

const CACHES: &[Cache] = &[
    Cache {
        name: "xdg",
        variable: "XDG_CACHE_HOME",
        default: |o| o.home.join(".cache"),
        signs: &[],
        parts: &[],
    },
    Cache {
        name: "cargo",
        variable: "CARGO_HOME",
        default: |o| o.home.join(".cargo"),
        signs: &["Cargo.toml", "cargo"],
        parts: &[
            ("config", Seed::Link(0)),
            ("config.toml", Seed::Link(0)),
            ("registry/index", Seed::Copy),
            ("registry/cache", EACH_FILE),
            ("registry/src", Seed::Link(2)),
            ("git/db", Seed::Copy),
        ],
    },
    Cache { name: "go", variable: "GOPATH", default: |o| o.home.join("go"), signs: &[], parts: &[] },
    Cache {
        name: "go-mod",
        variable: "GOMODCACHE",
        default: |o| o.dir_or_home("GOPATH", "go").join("pkg/mod"),
        signs: GO,
        parts: &[("cache/download", EACH_FILE)],
    },
    Cache {
        name: "go-build",
        variable: "GOCACHE",
        default: |o| in_cache_home(o, "go-build"),
        signs: GO,
        parts: &[("*", EACH_FILE)],
    },
    Cache {
        name: "npm",
        variable: "npm_config_cache",
        default: |o| o.dir_or_home("NPM_CONFIG_CACHE", ".npm"),
        signs: &["package-lock.json", "npm", "npx"],
        parts: &[("_cacache/content-v*", EACH_FILE), ("_cacache/index-v*", Seed::Copy)],
    },
    Cache {
        name: PNPM,
        variable: "npm_config_store_dir",
        default: pnpm_store,
        signs: &["pnpm-lock.yaml", "pnpm"],
        parts: &[("v*", EACH_FILE)],
    },
    Cache {
        name: "pip",
        variable: "PIP_CACHE_DIR",
        default: |o| in_cache_home(o, "pip"),
        signs: PYTHON,
        parts: &[("http*", EACH_FILE), ("wheels", EACH_FILE)],
    },
    Cache {
        name: "uv",
        variable: "UV_CACHE_DIR",
        default: |o| o.dir_or_home("XDG_CACHE_HOME", ".cache").join("uv"),
        signs: PYTHON,
        parts: &[("archive-v*", EACH_FILE), ("simple-v*", EACH_FILE), ("wheels-v*", EACH_FILE)],
    },
];

fn in_cache_home(options: &Options, name: &str) -> PathBuf {
    let default = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    options.dir_or_home("XDG_CACHE_HOME", default).join(name)
}

fn pnpm_store(options: &Options) -> PathBuf {
    let default = if cfg!(target_os = "macos") { "Library" } else { ".local/share" };
    let home = options.dir("PNPM_HOME");
    home.unwrap_or_else(|| options.dir_or_home("XDG_DATA_HOME", default).join("pnpm")).join("store")
}

pub(crate) struct Caches {
    /// Holds the mirrors, which commands write to.
    pub(crate) dir: PathBuf,
    /// The user's caches that get an overlay, each with a name for its layer.
    #[cfg_attr(target_os = "macos", expect(dead_code, reason = "only Linux has overlays"))]
    pub(crate) layered: Vec<(&'static str, PathBuf)>,
    pub(crate) env: Vec<(String, String)>,
    /// Each with the user's cache that it starts from.
    mirrored: Vec<(&'static Cache, PathBuf)>,
    seeded: Mutex<BTreeSet<&'static str>>,
}

impl Caches {
    pub(crate) fn new(options: &Options, backend: Backend) -> Result<Self, Error> {
        let dir = make_dir(&options.state_dir.join("caches"))?;
        let (mut layered, mut mirrored) = (Vec::<(_, PathBuf)>::new(), Vec::new());
        // A hard link from a cache into the project would cross mounts, and uv warns of that.
        let mut env = vec![("UV_LINK_MODE".to_owned(), "copy".to_owned())];
        for cache in CACHES {
            let users = options.dir(cache.variable).unwrap_or_else(|| (cache.default)(options));
            let can_layer = backend == Backend::Namespaces { overlays: true };
            let real = users.canonicalize().ok().filter(|real| can_layer && !dir.starts_with(real));
            let is_covered =
                layered.iter().any(|(_, root)| real.as_ref().unwrap_or(&users).starts_with(root));
            let path = match real {
                _ if is_covered => users,
                Some(real) => {
                    layered.push((cache.name, real));
                    users
                }
                None => {
                    mirrored.push((cache, users));
                    dir.join(cache.name)
                }
            };
            let path = path.to_string_lossy().into_owned();
            if cache.name != PNPM {
                env.push((cache.variable.to_owned(), path));
            } else if options.var("PATH").is_some_and(|dirs| has_program(dirs, PNPM)) {
                env.extend(pnpm::variables(&path));
            }
        }
        Ok(Self { dir, layered, env, mirrored, seeded: Mutex::default() })
    }

    /// Lends a project to pnpm's mirror, if it has one and the command may use it.
    pub(crate) fn lend(&self, project: &Path, command: &str) -> Option<pnpm::Loan> {
        let (_, users) =
            self.mirrored.iter().find(|(cache, _)| cache.name == PNPM && command.contains(PNPM))?;
        Some(pnpm::Loan::new(project, users, &self.dir.join(PNPM)))
    }

    /// Whether [`seed`](Self::seed) has anything to do.
    pub(crate) fn need_seeding(&self, project: &Path, command: &str) -> bool {
        let seeded = self.seeded.lock().unwrap_or_else(PoisonError::into_inner);
        self.wanted(&seeded, project, command).next().is_some()
    }

    /// Brings up to date, once a session, the mirrors of the tools that may be about to run.
    pub(crate) fn seed(&self, project: &Path, command: &str) {
        let seeded = self.seeded.lock().unwrap_or_else(PoisonError::into_inner).clone();
        for (cache, users) in self.wanted(&seeded, project, command) {
            prune(&self.dir.join(cache.name), users);
            for (part, seed) in cache.parts {
                for source in matching(users, part) {
                    let below = source.strip_prefix(users).unwrap_or(&source);
                    mirror(&source, &self.dir.join(cache.name).join(below), *seed);
                }
            }
            self.seeded.lock().unwrap_or_else(PoisonError::into_inner).insert(cache.name);
        }
    }

    fn wanted(
        &self,
        seeded: &BTreeSet<&str>,
        project: &Path,
        command: &str,
    ) -> impl Iterator<Item = &(&'static Cache, PathBuf)> {
        let shows = move |sign: &&str| {
            command.split(|c: char| !c.is_alphanumeric()).any(|word| word == *sign)
                || (sign.contains('.') && project.join(sign).exists())
        };
        self.mirrored
            .iter()
            .filter(move |(cache, _)| !seeded.contains(cache.name) && cache.signs.iter().any(shows))
    }
}

fn has_program(search_path: &str, name: &str) -> bool {
    std::env::split_paths(search_path).any(|dir| dir.join(name).exists())
}
