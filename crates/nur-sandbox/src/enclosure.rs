use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex, PoisonError},
};

use crate::{
    Backend, Error, Options, Policy, Watch, credentials,
    error::Doing,
    layout::{Layout, Stamps, is_within},
    platform::Walls,
    sandbox::Shared,
    scratch::make_dir,
    snapshot::Snapshot,
};

/// The walls for one [`Policy`]. Keep it for as long as anything runs inside.
pub struct Enclosure {
    pub(crate) shared: Arc<Shared>,
    pub(crate) policy: Policy,
    pub(crate) layout: Layout,
    pub(crate) temp: PathBuf,
    walls: Walls,
    stamps: Stamps,
    env: Vec<(String, String)>,
    guarded: Mutex<Vec<Snapshot>>,
    unenforced: Vec<PathBuf>,
}

impl Enclosure {
    pub(crate) fn new(shared: Arc<Shared>, policy: Policy, command: &str) -> Result<Self, Error> {
        let temp = make_dir(&shared.scratch.path().join("tmp"))?;
        let own = vec![temp.clone(), shared.caches.dir.clone()];
        let (layout, mut stamps) = Layout::new(&policy, &shared.options, own);
        let mut guarded = [layout.unanchored.as_slice(), &layout.lent].concat();
        let mut unenforced = Vec::new();
        if let Backend::Landlock { .. } = shared.backend {
            // Beside a hidden path, what may be read is granted entry by entry. The directories
            // around the state change too often to follow.
            let Options { home, state_dir, .. } = &shared.options;
            let parents = layout.hidden.iter().filter_map(|path| path.parent());
            let parents = parents.filter(|dir| {
                dir.starts_with(home) && !state_dir.starts_with(dir) && !is_within(dir, &layout.writable)
            });
            BTreeSet::from_iter(parents.chain([home.as_path()]))
                .into_iter()
                .for_each(|dir| stamps.add(dir.into(), true));
            unenforced.extend(layout.hidden.iter().filter(|path| is_within(path, &layout.writable)).cloned());
            guarded.extend(layout.protected.iter().chain(&unenforced).cloned());
        }
        let mut snapshots = Vec::new();
        for path in guarded {
            match Snapshot::of(&path) {
                Some(snapshot) => snapshots.push(snapshot),
                None => unenforced.push(path),
            }
        }
        let (walls, env) = (Walls::new(&shared, &policy, &layout, command)?, environment(&shared, &temp)?);
        Ok(Self {
            shared,
            policy,
            layout,
            temp,
            walls,
            stamps,
            env,
            guarded: Mutex::new(snapshots),
            unenforced,
        })
    }

    /// Whether a wall is tied to the file at this real path, and would go if another took its place.
    pub fn has_wall_at(&self, path: &Path) -> bool {
        let Layout { protected, hidden, writable, .. } = &self.layout;
        protected.iter().chain(hidden).chain(writable).any(|wall| wall == path)
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// A command that runs [`Options::launcher`](crate::Options::launcher) inside the walls, in `/`
    /// and with no variables. Add arguments that tell it what to do there. If the walls cannot be
    /// built, it says why on standard error and fails.
    pub fn command(&self) -> Command {
        self.walls.command(&self.shared.options)
    }

    /// The variables that lead commands to their temporary directory, caches and proxy.
    pub fn env(&self) -> &[(String, String)] {
        &self.env
    }

    /// Paths of the policy that this back end can neither hide nor put back.
    pub fn unenforced(&self) -> &[PathBuf] {
        &self.unenforced
    }

    /// Whether files have changed so that this command needs a new enclosure: a guarded path was
    /// made or replaced, or the command names a file that is newer than the walls and out of sight.
    pub fn is_stale(&self, command: &str) -> bool {
        self.stamps.changed() || self.walls.miss_something_in(command)
    }

    /// Starts to watch over one command, first filling the build caches that it may need.
    pub async fn watch(self: &Arc<Self>, command: &str) -> Watch {
        if self.shared.caches.need_seeding(&self.policy.project, command) {
            let (this, command) = (self.clone(), command.to_owned());
            let seeding = move || this.shared.caches.seed(&this.policy.project, &command);
            let _ = tokio::task::spawn_blocking(seeding).await;
        }
        let mut guarded = self.guarded.lock().unwrap_or_else(PoisonError::into_inner);
        *guarded = guarded.iter().map(|last| last.again().unwrap_or_else(|| last.clone())).collect();
        let loan = (!self.policy.read_only)
            .then(|| self.shared.caches.lend(&self.policy.project, command))
            .flatten();
        Watch::new(self.clone(), guarded.clone(), loan)
    }
}

fn environment(shared: &Shared, temp: &Path) -> Result<Vec<(String, String)>, Error> {
    let proxy = format!("http://127.0.0.1:{}", shared.traffic.proxy_port);
    let mut env = shared.caches.env.clone();
    let mut set = |names: &[&str], value: &str| {
        env.extend(names.iter().map(|name| ((*name).to_owned(), value.to_owned())));
    };
    set(&["TMPDIR"], &temp.to_string_lossy());
    set(&["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], &proxy);
    set(&["no_proxy", "NO_PROXY"], "localhost,127.0.0.1,::1,0.0.0.0");
    set(&["NODE_USE_ENV_PROXY"], "1");
    if let Some(settings) = credentials::public_npmrc(&shared.options) {
        let path = shared.scratch.path().join("npmrc");
        fs::write(&path, settings).doing_to("write", &path)?;
        set(&["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"], &path.to_string_lossy());
    }
    Ok(env)
}
