//! From files, variables and flags to a [`Config`].

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{
    Config, Consent, Diagnostic, Environment, Mode, Origin, Overrides, Product, Settings, Whose,
    admit::admit,
    apply::{apply, fold},
    imports, project_root,
    read::{Entry, Format, Layer, last},
    settings::ENDPOINT_KEYS,
    sources::{self, Reader},
};

/// Loads the settings for a process that started in `cwd`. It writes nothing.
pub fn load(cwd: &Path, env: &Environment, overrides: &Overrides) -> Result<Config, Diagnostic> {
    Loader { started_in: cwd, env, overrides, last_good: &[], skips_broken_files: false }.load()
}

/// As [`load`], but a file of nur's own that has a mistake is left out, and named in [`Config::broken`].
/// This is for work that must go on whatever the settings say, and that runs no agent.
pub fn load_what_works(cwd: &Path, env: &Environment, overrides: &Overrides) -> Result<Config, Diagnostic> {
    Loader { started_in: cwd, env, overrides, last_good: &[], skips_broken_files: true }.load()
}

#[derive(Clone, Copy)]
struct Loader<'a> {
    started_in: &'a Path,
    env: &'a Environment,
    overrides: &'a Overrides,
    last_good: &'a [Layer],
    skips_broken_files: bool,
}

impl Loader<'_> {
    /// Some mistakes show only once the layers are put together. It then starts again without that one.
    fn load(self) -> Result<Config, Diagnostic> {
        let mut skipped: Vec<Diagnostic> = Vec::new();
        loop {
            let mistake = match self.attempt(&skipped) {
                Ok(config) => {
                    skipped.retain(|mistake| !self.is_imported(&mistake.origin));
                    return Ok(Config { broken: skipped, ..config });
                }
                Err(mistake) => mistake,
            };
            let may_skip = self.skips_broken_files || self.is_imported(&mistake.origin);
            if !may_skip || mistake.origin.path().is_none() || skipped.contains(&mistake) {
                return Err(mistake);
            }
            tracing::debug!("loading the settings again without {}", mistake.origin);
            skipped.push(mistake);
        }
    }

    fn is_imported(self, origin: &Origin) -> bool {
        origin.path().is_some_and(|path| sources::is_imported(path, self.env))
    }

    fn attempt(self, skipped: &[Diagnostic]) -> Result<Config, Diagnostic> {
        let Self { started_in: cwd, env, overrides, last_good, .. } = self;
        let data_home = env.data_home(cwd)?;
        let typed = vec![sources::variables(env, cwd)?, sources::flags(overrides, cwd)?];
        let reader = Reader { products: &[], skipped, last_good };
        let native = reader.read(sources::native_files(&data_home), cwd, false)?;
        let products: Vec<Product> = last(native.iter().chain(&typed), "read_settings_of")
            .and_then(|(_, entry)| Vec::deserialize(&entry.value).ok())
            .unwrap_or_else(|| Settings::default().read_settings_of);
        let reader = Reader { products: &products, ..reader };
        let mut user = reader.read(sources::imported_files(env), cwd, false)?;
        user.extend(native);

        let start = match (&overrides.cwd, last(user.iter().chain(&typed), "cwd")) {
            (Some(dir), _) => directory(&env.absolute(dir, cwd), &Origin::Flag("--cwd".into()))?,
            (None, Some((layer, entry))) => named_directory(layer, entry, env)?,
            (None, None) => directory(cwd, &Origin::Variable("the working directory".into()))?,
        };
        let inputs = Inputs { started_in: cwd, env, overrides, data_home, reader, user, typed };
        let config = inputs.load_in(start)?;
        match last(&config.layers, "cwd")
            .filter(|(_, entry)| entry.origin.in_project() && overrides.cwd.is_none())
        {
            Some((layer, entry)) => inputs.load_in(named_directory(layer, entry, env)?),
            None => Ok(config),
        }
    }
}

impl Config {
    /// Reads everything again, which is cheap enough to do before each prompt. Comparing the result
    /// detects a change exactly, where times of modification could miss one.
    pub fn reload(&self) -> Result<Self, Diagnostic> {
        self.reload_with(&self.overrides)
    }

    /// The same, with other overrides.
    pub fn reload_with(&self, overrides: &Overrides) -> Result<Self, Diagnostic> {
        let Self { started_in, env, imported, .. } = self;
        Loader { started_in, env, overrides, last_good: imported, skips_broken_files: false }.load()
    }
}

fn named_directory(layer: &Layer, entry: &Entry, env: &Environment) -> Result<PathBuf, Diagnostic> {
    let mut settings = Settings::default();
    apply(&mut settings, layer, entry, env, &mut Vec::new())?;
    directory(&settings.cwd.unwrap_or_else(|| layer.base.clone()), &entry.origin)
}

fn directory(path: &Path, origin: &Origin) -> Result<PathBuf, Diagnostic> {
    path.canonicalize().ok().filter(|path| path.is_dir()).ok_or_else(|| {
        let message = format!("`cwd` must be a directory that exists, and {} is not one", path.display());
        Diagnostic::new(origin.clone(), message)
    })
}

/// What does not depend on the directory.
struct Inputs<'a> {
    started_in: &'a Path,
    env: &'a Environment,
    overrides: &'a Overrides,
    data_home: PathBuf,
    reader: Reader<'a>,
    user: Vec<Layer>,
    typed: Vec<Layer>,
}

impl Inputs<'_> {
    fn load_in(&self, cwd: PathBuf) -> Result<Config, Diagnostic> {
        let mut config = self.empty(cwd);
        let (user_state, project_state) = config.read_state();
        let workspace = config.workspace().to_path_buf();
        for (path, format) in sources::claude_and_codex_files(self.env) {
            // Claude Code files a project's servers under the project's path, which a copy may not have.
            let base = if format == Format::ClaudeState { config.project() } else { workspace.as_path() };
            let layers = self.reader.read(vec![(path, format)], base, false)?;
            config.layers.extend(layers.into_iter().map(|layer| Layer { base: workspace.clone(), ..layer }));
        }
        config.warnings.extend(sources::unread_policies(self.reader.products));
        config
            .layers
            .extend(self.user.iter().map(|layer| Layer { base: workspace.clone(), ..layer.clone() }));
        let mut project = self.project_layers(&mut config)?;
        let is_imported = |layer: &&Layer| layer.format.is_imported();
        config.imported = config.layers.iter().chain(&project).filter(is_imported).cloned().collect();

        imports::hold_back_yolo(&mut config, user_state.yolo.as_deref());
        imports::add_lurus_limits(&mut config.layers, &self.typed);
        for layer in project.iter_mut().filter(|layer| layer.format == Format::Flux) {
            imports::demote_project_yolo(layer);
        }
        config.layers.extend(project);
        imports::drop_disabled_servers(&mut config.layers);
        imports::drop_disabled_hooks(&mut config.layers, Whose::User);
        admit(&mut config, &user_state, &project_state)?;
        imports::drop_disabled_hooks(&mut config.layers, Whose::Project);
        imports::add_project_limits(&mut config, &self.typed);
        config.files =
            config.layers.iter().filter_map(|layer| layer.origin.path()).map(PathBuf::from).collect();
        config.layers.extend(self.typed.iter().cloned());
        config.warnings.extend(config.layers.iter_mut().flat_map(|layer| layer.warnings.drain(..)));
        config.unsupported.extend(config.layers.iter_mut().flat_map(|layer| layer.unsupported.drain(..)));

        imports::add_flux_endpoint(&mut config)?;
        config.key_files =
            config.layers.iter().filter(|layer| layer.entry("api_key").is_some()).cloned().collect();
        drop_other_providers_values(&mut config.layers);
        config.settings = fold(&config.layers, self.env, &mut config.warnings)?;
        config.apply_state(user_state, project_state);
        settle_mode(config)
    }

    fn empty(&self, cwd: PathBuf) -> Config {
        Config {
            settings: Settings { read_settings_of: self.reader.products.to_vec(), ..Settings::default() },
            root: self
                .overrides
                .copy
                .as_ref()
                .map(|copy| copy.root.clone())
                .or_else(|| project_root(&cwd, self.env.home())),
            cwd,
            data_home: self.data_home.clone(),
            env: self.env.clone(),
            overrides: self.overrides.clone(),
            files: Vec::new(),
            warnings: Vec::new(),
            unsupported: Vec::new(),
            broken: Vec::new(),
            consent: Consent::default(),
            own_consent: Consent::default(),
            imported: Vec::new(),
            project_agents: Vec::new(),
            saved_approvals: Vec::new(),
            unconfirmed_yolo: None,
            plan_asks: false,
            layers: Vec::new(),
            key_files: Vec::new(),
            started_in: self.started_in.into(),
        }
    }

    fn project_layers(&self, config: &mut Config) -> Result<Vec<Layer>, Diagnostic> {
        let mut layers = Vec::new();
        for dir in config.project_dirs() {
            layers.extend(self.reader.read(sources::project_files(dir, &self.data_home), dir, true)?);
        }
        if let Some(root) = config.root.as_ref().filter(|_| self.reader.products.contains(&Product::Lurus)) {
            config.warnings.extend(sources::retired_files(root));
        }
        Ok(layers)
    }
}

/// A file's URL, wire and model belong to the provider that it is about. Once a later layer picks
/// another, they would send that one's key to the wrong host.
fn drop_other_providers_values(layers: &mut [Layer]) {
    let Some(index) = layers.iter().rposition(|layer| layer.entry("provider").is_some()) else { return };
    let (earlier, later) = layers.split_at_mut(index);
    for layer in earlier.iter_mut().filter(|layer| layer.format != Format::Typed) {
        let names_endpoint = layer.entry("provider").or(layer.entry("base_url")).is_some();
        if names_endpoint && layer.text("provider") != later[0].text("provider") {
            layer
                .entries
                .retain(|entry| entry.key.path == "provider" || !ENDPOINT_KEYS.contains(&entry.key.path));
        }
    }
}

fn settle_mode(mut config: Config) -> Result<Config, Diagnostic> {
    config.plan_asks &= config.settings.mode == Mode::Plan && config.origin("mode").in_project();
    if config.settings.disable_dangerous_trust
        || config.unconfirmed_yolo.as_ref() != Some(config.origin("mode"))
    {
        config.unconfirmed_yolo = None;
    }
    let mode = config.settings.mode;
    if config.settings.refuses(mode) {
        let guard = config.origin("disable_dangerous_trust");
        let message = if mode == Mode::Yolo {
            format!("the mode `yolo` is refused by `disable_dangerous_trust` ({guard}); use `auto`")
        } else {
            format!(
                "the mode `{mode}` with the sandbox off is refused by `disable_dangerous_trust` ({guard})"
            )
        };
        return Err(Diagnostic::new(config.origin("mode").clone(), message));
    }
    Ok(config)
}
