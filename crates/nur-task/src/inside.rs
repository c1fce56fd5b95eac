//! Moving this process into a copy, and loading the settings there.

use std::{collections::BTreeMap, ffi::OsString, fs, path::Path};

use nur_changes::OnPath;
use nur_config::{CopyOf, Environment, Overrides};
use nur_copy::{Options, Placement, PrivateCopy};

use crate::error::Error;

/// What to load the settings with, in a copy that this process has entered.
#[derive(Clone, Debug)]
pub struct Inside {
    pub cwd: std::path::PathBuf,
    pub env: Environment,
    pub overrides: Overrides,
}

/// The file of ignore rules that git applies in all of the user's repositories, by default.
pub fn user_ignore_rules(env: &Environment) -> Option<std::path::PathBuf> {
    let settings =
        env.get("XDG_CONFIG_HOME").map(Into::into).or_else(|| Some(env.home()?.join(".config")))?;
    let configs = [env.home()?.join(".gitconfig"), settings.join("git/config")];
    let text: String = configs.iter().filter_map(|config| fs::read_to_string(config).ok()).collect();
    let mut pairs = text.lines().filter_map(|line| line.split_once('='));
    let named = pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case("excludesfile"));
    Some(named.map_or_else(
        || settings.join("git/ignore"),
        |(_, path)| nur_fs::absolute(path.trim().trim_matches('"'), &settings, env.home()),
    ))
}

pub(crate) fn copy_options(project: &Path, directory: &Path, env: &Environment) -> Options {
    Options {
        placement: Placement::detect(),
        user_rules: user_ignore_rules(env),
        ..Options::new(project, directory)
    }
}

/// `directory` is relative to the copy, which has been entered.
pub(crate) fn settle(
    copy: &PrivateCopy,
    directory: &Path,
    copy_of: CopyOf,
    env: &Environment,
    mut overrides: Overrides,
) -> Result<Inside, Error> {
    let data_home = env.data_home(&std::env::current_dir().unwrap_or_default()).ok();
    let cwd = copy.root().join(directory);
    fs::create_dir_all(&cwd).and_then(|()| std::env::set_current_dir(&cwd)).on("enter", &cwd)?;
    let mut variables: BTreeMap<OsString, OsString> =
        env.iter().map(|(name, value)| (name.into(), value.into())).collect();
    variables.extend(copy.changed_variables(&variables));
    if env.get("NUR_HOME").is_some_and(|home| Path::new(home).is_relative()) {
        variables.extend(data_home.map(|home| ("NUR_HOME".into(), home.into())));
    }
    overrides.cwd = Some(cwd.clone());
    overrides.copy = Some(copy_of);
    Ok(Inside { cwd, env: variables.into_iter().collect(), overrides })
}
