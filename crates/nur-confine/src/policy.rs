//! From settings to what the sandbox is told.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use nur_config::Config;
use nur_permissions::Access;
use nur_rule::{OTHER_AGENTS_SETTINGS, PROJECT_SETTINGS};
use nur_sandbox::{Backend, Lending, Options, Past, Policy};
use nur_settings::Resolved;

/// In the data home. Settings can hold keys, `live` has the sockets that take answers, and the stores
/// hold traces of files that rules may deny.
const SECRET: &[&str] =
    &["auth.json", "config.toml", "hooks.toml", "index", "live", "mcp-auth", "sign-in", "tasks", "undo"];
/// In the data home, which a command could otherwise change when it lies in the project.
const SETTINGS: &[&str] = &["agents", "permissions.toml", "state"];

/// Why commands cannot be confined on this machine, if they cannot.
pub fn missing_backend(config: &Config) -> Option<String> {
    Backend::check(&options(config)).err().map(|error| error.to_string())
}

pub fn options(config: &Config) -> Options {
    let text = |(name, value): (&OsStr, &OsStr)| Some((name.to_str()?.into(), value.to_str()?.into()));
    let wanted = &config.settings.shell_environment;
    let set = wanted.set_vars.clone().into_iter().chain(wanted.command_vars.clone());
    let project = blake3::hash(config.project().as_os_str().as_encoded_bytes()).to_hex();
    let name = config.workspace().file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(24).collect();
    Options {
        launcher: nur_process::own_executable().unwrap_or_default(),
        home: config.env.home().unwrap_or(&config.data_home).into(),
        temp_dir: config
            .env
            .get("TMPDIR")
            .map(PathBuf::from)
            .filter(|dir| dir.is_dir())
            .unwrap_or("/tmp".into()),
        state_dir: config.data_home.join(format!("sandbox/{name}-{}", &project[..16])),
        env: config.env.iter().filter_map(text).chain(set).collect(),
        past: Past::default(),
    }
}

/// The sandbox's policy under one reading of the settings.
pub(crate) struct Walls {
    pub policy: Policy,
    /// Whether any path is there because a deny rule covers it.
    pub backs_up_rules: bool,
}

/// A rule with a `*` makes this search the disk.
pub(crate) fn walls(resolved: &Resolved) -> Walls {
    let config = &resolved.config;
    let unwritable = resolved.policy().denied_paths(Access::Write);
    let unreadable = resolved.policy().denied_paths(Access::Read);
    let backs_up_rules = !unwritable.is_empty() || !unreadable.is_empty();
    let wanted = &config.settings.sandbox;
    let homes: Vec<_> = [config.data_home.clone()]
        .into_iter()
        .chain(config.env.home().into_iter().flat_map(|home| [home.join(".nur"), home.join(".muse")]))
        .collect();
    let in_homes =
        |names: &'static [&str]| homes.iter().flat_map(|home| names.iter().map(|name| home.join(name)));
    // Where there is no project, `.nur` is the data home, which nur writes to all the time.
    let repositories =
        wanted.writable.iter().map(AsRef::as_ref).filter(|dir: &&Path| dir.join(".git").exists());
    let settings = (config.project_dirs().into_iter().chain(repositories))
        .flat_map(settings_in)
        .filter(|path| !config.data_home.starts_with(path));
    let mut policy = Policy {
        project: config.workspace().into(),
        read_only: false,
        lending: Lending::Nothing,
        writable: wanted.writable.clone(),
        protected: settings.chain(in_homes(SETTINGS)).chain(unwritable).collect(),
        hidden: (in_homes(SECRET).chain(config.imported_files()).chain(wanted.hidden.clone()))
            .chain(unreadable)
            .collect(),
        // Seatbelt cannot refuse a host by its name, so a rule against one keeps all to the proxy.
        open_network: wanted.network
            && !(cfg!(target_os = "macos") && resolved.policy().has_rule_against_a_host()),
        open_ports: resolved.policy().named_ports(),
    };
    if config.project() != config.workspace() {
        keep_out_of(config.project(), config.workspace(), &mut policy);
    }
    Walls { policy, backs_up_rules }
}

/// For a copy at another path. The original is hidden too, so that nothing can run its code by mistake.
fn keep_out_of(original: &Path, copy: &Path, policy: &mut Policy) {
    let in_copy = |path: &PathBuf| path.strip_prefix(original).map(|inside| copy.join(inside)).ok();
    policy.hidden.extend(policy.hidden.iter().filter_map(in_copy).collect::<Vec<_>>());
    policy.hidden.push(original.into());
    let mut pending = std::mem::take(&mut policy.writable);
    while let Some(path) = pending.pop() {
        // Nothing can be carved out of a writable tree, so one that holds the original is opened in parts.
        if original.starts_with(&path) && path != original {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            pending.extend(entries.map(|entry| entry.path()).filter(|entry| !entry.is_symlink()));
        } else {
            policy.writable.push(in_copy(&path).unwrap_or(path));
        }
    }
}

fn settings_in(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        PROJECT_SETTINGS.iter().chain(OTHER_AGENTS_SETTINGS).map(|name| dir.join(name)).collect();
    // Claude Code can be pointed at further files, such as `settings.ci.json`.
    let entries = fs::read_dir(dir.join(".claude")).into_iter().flatten().flatten();
    let further =
        entries.filter(|entry| nur_rule::holds_settings(&[".claude", &entry.file_name().to_string_lossy()]));
    paths.extend(further.map(|entry| entry.path()));
    paths
}
