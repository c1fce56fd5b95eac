//! Which files, variables and flags there are, in the order that they apply.

use std::path::{Path, PathBuf};

use crate::{
    Diagnostic, Environment, Origin, Overrides, Product, files,
    read::{Format, Layer, typed},
};

pub(crate) const NATIVE: [(&str, Format); 3] = [
    ("config.toml", Format::Config),
    ("permissions.toml", Format::Permissions),
    ("hooks.toml", Format::Hooks),
];
const LURUS: [(&str, Format); 2] =
    [("settings.json", Format::LurusSettings), ("hooks.json", Format::LurusHooks)];
const RETIRED: [&str; 3] = ["lurus.config.json", ".lurusrc", ".lurus/settings.local.json"];

/// Each key's variables, the preferred one first.
pub(crate) const VARIABLES: &[(&str, &[&str])] = &[
    ("model", &["NUR_MODEL", "META_MODEL", "MUSE_MODEL", "LURUS_MODEL"]),
    ("base_url", &["NUR_BASE_URL", "META_BASE_URL", "MUSE_BASE_URL", "LURUS_API_URL"]),
    ("api", &["NUR_API"]),
    ("cwd", &["NUR_CWD", "META_CWD", "MUSE_CWD"]),
];

pub(crate) type Candidate = (PathBuf, Format);

fn within(dir: &Path, names: &[(&str, Format)]) -> Vec<Candidate> {
    names.iter().map(|(name, format)| (dir.join(name), *format)).collect()
}

pub(crate) fn native_files(data_home: &Path) -> Vec<Candidate> {
    within(data_home, &NATIVE)
}

/// The user's files that belong to other products.
pub(crate) fn imported_files(env: &Environment) -> Vec<Candidate> {
    let lurus = env.home().map(|home| within(&home.join(".lurus"), &LURUS));
    env.flux_file().map(|path| (path, Format::Flux)).into_iter().chain(lurus.into_iter().flatten()).collect()
}

pub(crate) fn project_files(dir: &Path, data_home: &Path) -> Vec<Candidate> {
    let [flux, lurus, mcp, meta, nur] = nur_rule::PROJECT_SETTINGS.map(|name| dir.join(name));
    // Checking that the folder exists saves a system call for each file in it.
    let folder =
        |dir: &Path, names| if dir.is_dir() && dir != data_home { within(dir, names) } else { Vec::new() };
    let flux = vec![(flux.join("config.toml"), Format::Flux)];
    [
        flux,
        folder(&lurus, &LURUS),
        vec![(mcp, Format::McpJson)],
        folder(&meta, &NATIVE),
        folder(&nur, &NATIVE),
    ]
    .concat()
}

pub(crate) fn retired_files(root: &Path) -> impl Iterator<Item = Diagnostic> {
    let found = RETIRED.into_iter().map(|name| root.join(name)).filter(|path| path.exists());
    found.map(|path| Diagnostic::new(Origin::file(&path, true), "is not read; use `.lurus/settings.json`"))
}

/// Reads those of `candidates` that exist, and that belong to nur or to one of `products`.
pub(crate) fn read_files(
    candidates: Vec<Candidate>,
    products: &[Product],
    base: &Path,
    in_project: bool,
) -> Result<Vec<Layer>, Diagnostic> {
    let mut layers = Vec::new();
    for (path, format) in candidates {
        if format.product().is_none_or(|product| products.contains(&product))
            && let Some(text) = files::read(&path)?
        {
            layers.push(Layer::new(format, Origin::file(&path, in_project), base).read(&text)?);
        }
    }
    Ok(layers)
}

pub(crate) fn variables(env: &Environment, base: &Path) -> Result<Layer, Diagnostic> {
    let row = |(key, names): &(&'static str, &[&'static str])| {
        env.first(names).map(|(name, value)| (*key, value, Origin::Variable(name.into())))
    };
    typed::layer(&VARIABLES.iter().filter_map(row).collect::<Vec<_>>(), base)
}

pub(crate) fn flags(overrides: &Overrides, base: &Path) -> Result<Layer, Diagnostic> {
    let rows = overrides.values.iter().map(|set| (&*set.key, &*set.value, Origin::Flag(set.flag.clone())));
    typed::layer(&rows.collect::<Vec<_>>(), base)
}
