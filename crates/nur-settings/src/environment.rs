//! The variables that commands, hooks and servers get.

use std::path::PathBuf;

use nur_config::Config;
use nur_process::{Environment, EnvironmentFilter};

const RUFLO_HOME: &str = "CLAUDE_FLOW_MEMORY_PATH";
const RUFLO_DATABASE: &str = "CLAUDE_FLOW_DB_PATH";

/// The user's variables, in two.
#[derive(Clone)]
pub struct Filtered {
    pub passed: Environment,
    pub withheld: Environment,
}

/// `key_variable` holds the key of the model in use.
pub fn filter_environment(config: &Config, key_variable: Option<&str>) -> Filtered {
    let variables = config.env.iter().map(|(name, value)| (name.into(), value.into()));
    let (passed, withheld) = environment_filter(config, key_variable).apply(variables);
    Filtered { passed, withheld }
}

pub(crate) fn environment_filter(config: &Config, key_variable: Option<&str>) -> EnvironmentFilter {
    let wanted = &config.settings.shell_environment;
    // Whatever the user lets through, nur's own keys stay with nur.
    let mut own_keys = config.key_variables();
    own_keys.extend(key_variable.map(String::from));
    EnvironmentFilter {
        ignore_default_excludes: wanted.ignore_default_excludes,
        exclude_patterns: [wanted.exclude_patterns.clone(), own_keys].concat(),
        set_vars: wanted.set_vars.clone().into_iter().collect(),
    }
}

/// Where Ruflo, a memory that several agents share, keeps its files.
pub struct RufloPaths {
    pub folder: PathBuf,
    database: PathBuf,
}

impl RufloPaths {
    /// A variable that is set alone decides both.
    pub fn of(config: &Config) -> Self {
        let path = |name| Some(nur_fs::absolute(config.env.get(name)?, &config.cwd, config.env.home()));
        let database = path(RUFLO_DATABASE);
        let beside_database = || Some(database.as_ref()?.parent()?.into());
        let folder =
            path(RUFLO_HOME).or_else(beside_database).unwrap_or_else(|| config.data_home.join("ruflo"));
        Self { database: database.unwrap_or_else(|| folder.join("memory.db")), folder }
    }

    pub(crate) fn variables(self) -> [(&'static str, PathBuf); 2] {
        [(RUFLO_HOME, self.folder), (RUFLO_DATABASE, self.database)]
    }
}
