use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use parking_lot::Mutex;

use crate::{
    Backend, Error, Options, Policy, environment,
    layout::{Layout, is_within},
    platform::Walls,
    scratch::make_dir,
    shared::Shared,
    snapshot::Snapshot,
    stamps::Stamps,
};

/// The walls for one [`Policy`]. Keep it for as long as anything runs inside.
pub struct Enclosure {
    pub(crate) shared: Arc<Shared>,
    pub(crate) policy: Policy,
    pub(crate) layout: Layout,
    pub(crate) temp: PathBuf,
    pub(crate) walls: Walls,
    stamps: Stamps,
    env: Vec<(String, String)>,
    pub(crate) guarded: Mutex<Vec<Snapshot>>,
}

impl Enclosure {
    pub(crate) fn new(shared: Arc<Shared>, policy: Policy, command: &str) -> Result<Self, Error> {
        let temp = make_dir(&shared.scratch.path().join("tmp"))?;
        let own = vec![temp.clone(), shared.caches.dir.clone()];
        let (layout, mut stamps) = Layout::new(&policy, &shared.options, own);
        let mut guarded = [layout.unanchored.as_slice(), &layout.lent].concat();
        if let Backend::Landlock { .. } = shared.backend {
            // Beside a hidden path, what may be read is granted entry by entry. The directories
            // around the state change too often to follow.
            let Options { home, state_dir, .. } = &shared.options;
            let parents = layout.hidden.iter().filter_map(|path| path.parent());
            let parents = parents.filter(|dir| {
                dir.starts_with(home) && !state_dir.starts_with(dir) && !is_within(dir, &layout.writable)
            });
            for dir in BTreeSet::from_iter(parents.chain([home.as_path()])) {
                stamps.add(dir.into(), true);
            }
            let hidden_inside = layout.hidden.iter().filter(|path| is_within(path, &layout.writable));
            guarded.extend(layout.protected.iter().chain(hidden_inside).cloned());
        }
        let is_new = shared.options.history(&policy.project).is_new;
        let snapshots = guarded
            .iter()
            .filter_map(|path| Snapshot::of(path))
            .map(|it| it.in_new_repository(is_new))
            .collect();
        let walls = Walls::new(&shared, &policy, &layout, command)?;
        let env = environment::variables(&shared, &policy, &temp)?;
        Ok(Self { shared, policy, layout, temp, walls, stamps, env, guarded: Mutex::new(snapshots) })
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

    /// Whether files have changed so that this command needs a new enclosure: a guarded path was
    /// made or replaced, or the command names a file that is newer than the walls and out of sight.
    pub fn is_stale(&self, command: &str) -> bool {
        self.stamps.changed() || self.walls.miss_something_in(&self.shared, command)
    }
}
