//! From files, variables and flags to a [`Config`].

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{
    Config, Consent, Diagnostic, Environment, Mode, Origin, Overrides, Product, Settings,
    apply::{apply, fold},
    imports, project_root,
    read::{Entry, Format, Layer, last},
    sources,
    state::ProjectState,
    trust::{Standing, standing},
};

/// Loads the settings for a process that started in `cwd`. It writes nothing.
pub fn load(cwd: &Path, env: &Environment, overrides: &Overrides) -> Result<Config, Diagnostic> {
    let data_home = env.data_home(cwd)?;
    let typed = vec![sources::variables(env, cwd)?, sources::flags(overrides, cwd)?];
    let native = sources::read_files(sources::native_files(&data_home), &[], cwd, false)?;
    let products = last(native.iter().chain(&typed), "read_settings_of")
        .and_then(|(_, entry)| Vec::deserialize(&entry.value).ok())
        .unwrap_or_else(|| Settings::default().read_settings_of);
    let mut user = sources::read_files(sources::imported_files(env), &products, cwd, false)?;
    user.extend(native);

    let start = match (&overrides.cwd, last(user.iter().chain(&typed), "cwd")) {
        (Some(dir), _) => directory(&env.absolute(dir, cwd), &Origin::Flag("--cwd".into()))?,
        (None, Some((layer, entry))) => named_directory(layer, entry, env)?,
        (None, None) => directory(cwd, &Origin::Variable("the working directory".into()))?,
    };
    let inputs = Inputs { started_in: cwd, env, overrides, data_home, products, user, typed };
    let config = inputs.load_in(start)?;
    match last(&config.layers, "cwd")
        .filter(|(_, entry)| entry.origin.in_project() && overrides.cwd.is_none())
    {
        Some((layer, entry)) => inputs.load_in(named_directory(layer, entry, env)?),
        None => Ok(config),
    }
}

impl Config {
    /// Reads everything again, which is cheap enough to do before each prompt. Comparing the result
    /// detects a change exactly, where times of modification could miss one.
    pub fn reload(&self) -> Result<Self, Diagnostic> {
        load(&self.started_in, &self.env, &self.overrides)
    }

    /// The same, with other overrides.
    pub fn reload_with(&self, overrides: &Overrides) -> Result<Self, Diagnostic> {
        load(&self.started_in, &self.env, overrides)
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
    products: Vec<Product>,
    user: Vec<Layer>,
    typed: Vec<Layer>,
}

impl Inputs<'_> {
    fn load_in(&self, cwd: PathBuf) -> Result<Config, Diagnostic> {
        let mut config = self.empty(cwd);
        let (user_state, project_state) = config.read_state();
        let workspace = config.workspace().to_path_buf();
        config.layers =
            self.user.iter().map(|layer| Layer { base: workspace.clone(), ..layer.clone() }).collect();
        imports::hold_back_yolo(&mut config, user_state.yolo.as_deref());
        imports::add_lurus_limits(&mut config.layers, &self.typed);

        let project = self.project_layers(&mut config)?;
        admit(&mut config, project, &project_state)?;
        imports::add_project_limits(&mut config, &self.typed);
        config.files =
            config.layers.iter().filter_map(|layer| layer.origin.path()).map(PathBuf::from).collect();
        config.layers.extend(self.typed.iter().cloned());
        config.warnings.extend(config.layers.iter_mut().flat_map(|layer| layer.warnings.drain(..)));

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
            settings: Settings::default(),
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
            consent: Consent::default(),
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
            layers.extend(sources::read_files(
                sources::project_files(dir, &self.data_home),
                &self.products,
                dir,
                true,
            )?);
        }
        if let Some(root) = config.root.as_ref().filter(|_| self.products.contains(&Product::Lurus)) {
            config.warnings.extend(sources::retired_files(root));
        }
        for layer in layers.iter_mut().filter(|layer| layer.format == Format::Flux) {
            imports::demote_project_yolo(layer);
        }
        Ok(layers)
    }
}

/// Adds the project's layers to the user's, with only the entries that may apply.
fn admit(config: &mut Config, mut project: Vec<Layer>, state: &ProjectState) -> Result<(), Diagnostic> {
    let mut tightened = fold(&config.layers, &config.env, &mut Vec::new())?;
    config.plan_asks = matches!(tightened.mode, Mode::Manual | Mode::AutoEdit | Mode::AcceptEdits)
        && !config.overrides.trust;
    let mut standings = Vec::new();
    let mut asking = Vec::new();
    for (layer, entry) in
        project.iter().flat_map(|layer| layer.entries.iter().map(move |entry| (layer, entry)))
    {
        let standing = standing(entry, &tightened);
        match standing {
            Standing::AtOnce => apply(&mut tightened, layer, entry, &config.env, &mut Vec::new())?,
            Standing::NeedsConsent => asking.push((entry, layer.base.as_path())),
            Standing::Refused => {
                let message =
                    format!("a project can never set `{}` to {}; ignored", entry.key.path, entry.value);
                config.warnings.push(Diagnostic::new(entry.origin.clone(), message));
            }
        }
        standings.push(standing);
    }
    (config.consent, config.project_agents) = Consent::weigh(
        config.workspace(),
        &config.project_dirs(),
        &asking,
        &state.consented,
        &state.declined,
        config.overrides.trust,
    );

    let granted = config.consent.covers_settings();
    let mut kept =
        standings.into_iter().map(|s| s == Standing::AtOnce || (granted && s == Standing::NeedsConsent));
    for layer in &mut project {
        layer.entries.retain(|_| kept.next() == Some(true));
    }
    config.layers.extend(project);
    Ok(())
}

/// A file's URL, wire and model belong to the provider that it is about. Once a later layer picks
/// another, they would send that one's key to the wrong host.
fn drop_other_providers_values(layers: &mut [Layer]) {
    let Some(index) = layers.iter().rposition(|layer| layer.entry("provider").is_some()) else { return };
    let (earlier, later) = layers.split_at_mut(index);
    for layer in earlier.iter_mut().filter(|layer| layer.format != Format::Typed) {
        let names_endpoint = layer.entry("provider").or(layer.entry("base_url")).is_some();
        if names_endpoint && layer.text("provider") != later[0].text("provider") {
            let theirs = ["base_url", "api", "api_key", "model", "utility_model"];
            layer.entries.retain(|entry| !theirs.contains(&entry.key.path));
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
    if config.settings.mode == Mode::Yolo && config.settings.disable_dangerous_trust {
        let guard = config.origin("disable_dangerous_trust");
        let message =
            format!("the mode `yolo` is refused by `disable_dangerous_trust` ({guard}); use `auto`");
        return Err(Diagnostic::new(config.origin("mode").clone(), message));
    }
    Ok(config)
}
