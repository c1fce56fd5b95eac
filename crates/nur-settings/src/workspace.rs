use std::path::Path;

use nur_config::{Config, Environment, Overrides, Product, SettingsFile};
use nur_context::Places;
use nur_endpoint::Destination;
use nur_home::Home;
use nur_secrets::Secrets;
use nur_session::Store;

use crate::{debug_log::DebugLog, error::Error};
use crate::{environment::filter_environment, secrets};

/// The data home and the settings, as every command of the program first needs them.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub home: Home,
    pub config: Config,
    /// It is told of each key that a session comes to know.
    pub debug_log: Option<DebugLog>,
}

impl Workspace {
    pub fn open(cwd: &Path, env: &Environment, overrides: &Overrides) -> Result<Self, Error> {
        let home = Self::make_home(cwd, env)?;
        Ok(Self { home, config: nur_config::load(cwd, env, overrides)?, debug_log: None })
    }

    /// Leaves out a settings file with a mistake, for a command that gets the user out of trouble.
    /// It must start no agent, since that file's rules are not in force.
    pub fn open_what_works(cwd: &Path, env: &Environment, overrides: &Overrides) -> Result<Self, Error> {
        let home = Self::make_home(cwd, env)?;
        Ok(Self { home, config: nur_config::load_what_works(cwd, env, overrides)?, debug_log: None })
    }

    fn make_home(cwd: &Path, env: &Environment) -> Result<Home, Error> {
        let path = env.data_home(cwd)?;
        let home = Home::create(&path).map_err(|cause| Error::DataHome { path: path.clone(), cause })?;
        let filled = env.home().map_or(Ok(()), |user| home.fill_in_from(&user.join(".muse")));
        if let Err(error) = filled {
            let _ = home.log(&format!("warning: could not fill in from ~/.muse: {error}"));
        }
        // After the filling in, which never overwrites.
        SettingsFile::user(&path).create();
        Ok(home)
    }

    pub fn places(&self) -> Places {
        let claude_home = self.config.product_home(Product::Claude);
        Places {
            data_home: self.home.path().into(),
            user_home: self.config.env.home().and_then(|home| home.canonicalize().ok()),
            project: self.config.root.clone(),
            cwd: self.config.cwd.clone(),
            copy_state: self.config.overrides.copy.as_ref().map(|copy| copy.state.clone()),
            claude_managed: claude_home.as_ref().map(|_| nur_config::CLAUDE_MANAGED_FOLDER.into()),
            claude_home,
            codex_home: self.config.product_home(Product::Codex),
        }
    }

    /// For a command that prints the project's text and starts no session. This searches the project.
    pub fn mask(&self, text: &str) -> String {
        let found = Secrets::default();
        secrets::add(&found, &self.config, None, &filter_environment(&self.config, None));
        found.refresh();
        found.masker().mask(text).into()
    }

    pub fn sessions(&self) -> Store {
        Store::new(self.home.path().join("sessions"))
    }

    /// Whether the settings give no endpoint that could be used without a key being typed.
    pub fn needs_login(&self) -> bool {
        Destination::candidates(&self.config)
            .is_ok_and(|all| all.iter().all(|each| each.lacks_key(&self.config)))
    }
}
