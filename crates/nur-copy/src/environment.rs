//! The variables that lead programs to a relocated copy.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::{OsStr, OsString},
    fs,
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::symlink,
    },
    path::{Path, PathBuf},
};

use regex::Regex;

use crate::relocation::Relocation;

type Variables = BTreeMap<OsString, OsString>;

/// Folders of environments, below the home directory.
const ENVIRONMENT_FOLDERS: &[&str] = &[
    ".pyenv/versions",
    ".virtualenvs",
    ".cache/pypoetry/virtualenvs",
    "Library/Caches/pypoetry/virtualenvs",
    ".local/share/virtualenvs",
];

/// The variables that need another value. `links` is a directory for this function alone.
pub(crate) fn changed_variables(relocation: &Relocation, variables: &Variables, links: &Path) -> Variables {
    let relocate = |(name, value): (&OsString, &OsString)| {
        Some((name.clone(), OsString::from_vec(relocation.text(value.as_bytes())?)))
    };
    let mut changed: Variables = variables.iter().filter_map(relocate).collect();
    let mut search_path = editable_installs(relocation, variables, links);
    if !search_path.is_empty() {
        let name = OsStr::new("PYTHONPATH");
        search_path.extend(changed.get(name).or(variables.get(name)).into_iter().flat_map(env::split_paths));
        changed.extend(env::join_paths(search_path).map(|value| (name.into(), value)));
    }
    changed
}

/// An environment outside the project cannot be rewritten, so Python is sent to the copy of what is
/// installed there in editable form before it looks there.
fn editable_installs(relocation: &Relocation, variables: &Variables, links: &Path) -> Vec<PathBuf> {
    let mut search_path = BTreeSet::new();
    let folders =
        package_folders(variables).into_iter().filter(|folder| !folder.starts_with(&relocation.from));
    let link = |name: &OsStr, target: PathBuf| {
        let _ = fs::create_dir_all(links);
        let _ = symlink(target, links.join(name));
    };
    for file in folders.flat_map(|folder| entries(&folder)) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".pth") {
            let text = fs::read_to_string(&file).unwrap_or_default();
            search_path.extend(text.lines().filter_map(|line| relocation.path(Path::new(line.trim()))));
        } else if name.starts_with("__editable__") && name.ends_with(".py") {
            for (module, target) in mapped_modules(&fs::read_to_string(&file).unwrap_or_default()) {
                let Some(copy) = relocation.path(&target) else { continue };
                let ending = if target.is_dir() { "" } else { "py" };
                link(
                    Path::new(&module).with_extension(ending).as_os_str(),
                    copy.with_added_extension(ending),
                );
            }
        }
    }
    // In a copy of a copy, the first one's links lead to what is now the project.
    let inherited = variables.get(OsStr::new("PYTHONPATH")).into_iter().flat_map(env::split_paths);
    for module in inherited.flat_map(|folder| entries(&folder)) {
        if let Some(copy) = module.read_link().ok().and_then(|target| relocation.path(&target)) {
            link(module.file_name().unwrap_or_default(), copy);
        }
    }
    search_path.extend(links.exists().then(|| links.to_owned()));
    search_path.into_iter().collect()
}

/// The table of modules and their paths that setuptools writes in an import hook.
fn mapped_modules(hook: &str) -> Vec<(String, PathBuf)> {
    let Ok(pair) = Regex::new(r"'(\w+)': '(/[^']+)'") else { return Vec::new() };
    pair.captures_iter(hook).map(|found| (found[1].to_owned(), PathBuf::from(&found[2]))).collect()
}

fn package_folders(variables: &Variables) -> BTreeSet<PathBuf> {
    let variable = |name: &str| variables.get(OsStr::new(name));
    let programs = variable("PATH").into_iter().flat_map(env::split_paths);
    let mut prefixes: BTreeSet<PathBuf> = programs.filter_map(|bin| bin.parent().map(Into::into)).collect();
    prefixes.extend(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable).map(PathBuf::from));
    if let Some(home) = variable("HOME").map(Path::new) {
        prefixes.insert(home.join(".local"));
        prefixes.extend(ENVIRONMENT_FOLDERS.iter().flat_map(|folder| entries(&home.join(folder))));
    }
    let is_python =
        |library: &PathBuf| library.file_name().is_some_and(|name| name.as_bytes().starts_with(b"python"));
    let libraries = prefixes.iter().flat_map(|prefix| entries(&prefix.join("lib"))).filter(is_python);
    libraries.flat_map(|library| ["site-packages", "dist-packages"].map(|name| library.join(name))).collect()
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}
