use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use nur_changes::{Baseline, Change, ChangeKind, Changes, Edit, Version};

use crate::{
    conventions::{self, Role},
    makefile, manifests, python, rust,
    scripts::{self, Named},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Glob(#[from] globset::Error),
    #[error(transparent)]
    Files(#[from] nur_changes::Error),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The shell command that runs the tests, with paths in the project written as relative ones.
    pub command: String,
    /// Where it runs, relative to the root.
    pub directory: PathBuf,
    /// Globs of more files to put back whole. One without a slash matches at any depth.
    pub protect: Vec<String>,
    /// Globs of files never to put back.
    pub unprotect: Vec<String>,
}

impl Options {
    pub fn new(command: impl Into<String>) -> Self {
        Self { command: command.into(), ..Self::default() }
    }

    /// Refuses a glob that is not well formed.
    pub fn check(&self) -> Result<(), Error> {
        globs(&self.protect).and(globs(&self.unprotect)).map(drop)
    }
}

/// What it takes to have the old tests again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Restoration {
    /// The files whose tests, or test configuration, are not as they were.
    pub edited: Vec<PathBuf>,
    /// Those among them whose tests cannot be put back, since their code has gone with them.
    pub lost: Vec<PathBuf>,
    /// Ways to restore, of which one has to pass. There are none if nothing was edited.
    pub ways: Vec<Vec<Edit>>,
}

/// Which files, and which parts of files, were tests.
#[derive(Debug)]
pub struct Tests {
    protect: GlobSet,
    unprotect: GlobSet,
    named: Named,
}

/// What to do about one changed file.
enum Verdict {
    Keep,
    PutBack(Version),
    /// It only has more tests than it had, and this is it without them.
    Added(Version),
}

impl Tests {
    pub fn new(options: &Options, baseline: &Baseline) -> Result<Self, Error> {
        let mut named = scripts::named_by(&options.command, &options.directory, baseline);
        named.runs_doctests |= ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"].iter().any(|name| {
            baseline
                .version(Path::new(name))
                .is_ok_and(|file| file.text().is_some_and(|text| text.contains("doctest")))
        });
        Ok(Self { protect: globs(&options.protect)?, unprotect: globs(&options.unprotect)?, named })
    }

    /// `changes` are those of the tree at `root`.
    pub fn restoration(
        &self,
        baseline: &Baseline,
        root: &Path,
        changes: &Changes,
    ) -> Result<Restoration, Error> {
        let mut restoration = Restoration::default();
        let mut put_back = Vec::new();
        let mut without_added = Vec::new();
        let mut modules = Modules { baseline, root, homeless: Vec::new(), cases: BTreeSet::new() };
        // An ignored file can switch tests off as well as any other, but what tests write is ignored too.
        let ignored = changes.ignored.iter().filter(|change| {
            self.protect.is_match(&change.path)
                || !matches!(conventions::role(&change.path), Some(Role::Support))
        });
        for change in
            changes.sources.iter().chain(ignored).filter(|change| !self.unprotect.is_match(&change.path))
        {
            let path = change.path.clone();
            match self.judge(change, &mut modules)? {
                Verdict::Keep => {}
                Verdict::Added(version) => without_added.push(Edit { path, version }),
                Verdict::PutBack(version) => {
                    restoration.edited.push(path.clone());
                    put_back.push(Edit { path, version });
                }
            }
        }
        let lost = modules.homeless.into_iter().filter(|(_, case)| !modules.cases.contains(case));
        restoration.lost = lost.map(|(path, _)| path).collect();
        restoration.lost.dedup();
        restoration.edited.extend(restoration.lost.iter().cloned());
        restoration.edited.sort();
        restoration.edited.dedup();
        if !put_back.is_empty() {
            restoration
                .ways
                .extend((!without_added.is_empty()).then(|| [put_back.clone(), without_added].concat()));
            restoration.ways.push(put_back);
        }
        Ok(restoration)
    }

    fn judge(&self, change: &Change, modules: &mut Modules) -> Result<Verdict, Error> {
        let path = &change.path;
        let is_new = change.kind == ChangeKind::Added;
        let is_named =
            self.protect.is_match(path) || self.named.files.contains(path) || modules.is_only_for_tests(path);
        let role = conventions::role(path);
        if is_named || role.is_some() {
            if path.extension().is_some_and(|ending| ending == "rs") {
                modules.note_cases(Version::read(modules.root, path)?.text().unwrap_or_default());
            }
            return Ok(match role {
                _ if !is_new => Verdict::PutBack(modules.baseline.version(path)?),
                Some(Role::Configuration) if self.had_tests(modules.baseline) => {
                    Verdict::PutBack(Version::Absent)
                }
                Some(Role::Case) => Verdict::Added(Version::Absent),
                _ if is_named => Verdict::Added(Version::Absent),
                _ => Verdict::Keep,
            });
        }
        let included = self.named.makefiles.contains(path).then_some(Mixed::Makefile);
        let Some(kind) = Mixed::of(path).or(included) else { return Ok(Verdict::Keep) };
        let (before, after) = (modules.baseline.version(path)?, Version::read(modules.root, path)?);
        let (old, new) = (before.text().unwrap_or_default(), after.text().unwrap_or_default());
        let with_text = |text: String| match (&after, &before) {
            (Version::File { mode, .. }, _) | (_, Version::File { mode, .. }) => {
                Version::File { mode: *mode, bytes: text.into() }
            }
            _ => Version::Absent,
        };
        let restored = match kind {
            Mixed::Rust => return Ok(modules.judge(change, old, new, with_text)),
            // The package has gone, and its tests are judged where they were.
            Mixed::PackageJson | Mixed::CargoManifest if is_new || change.kind == ChangeKind::Deleted => None,
            _ if is_new && !self.had_tests(modules.baseline) => None,
            Mixed::PackageJson => manifests::package_json(old, new, &self.named.package_scripts),
            Mixed::CargoManifest => {
                let settings = manifests::toml(old, new, manifests::CARGO_MANIFEST);
                let exists = |member: &str| modules.root.join(path).with_file_name(member).exists();
                manifests::workspace_members(old, settings.as_deref().unwrap_or(new), exists).or(settings)
            }
            Mixed::CargoConfig => manifests::toml(old, new, manifests::CARGO_CONFIG),
            Mixed::Pyproject => manifests::toml(old, new, manifests::PYPROJECT),
            Mixed::SetupCfg => manifests::setup_cfg(old, new),
            Mixed::JvmBuild => manifests::jvm_build(old, new),
            Mixed::Npmrc => manifests::npmrc(old, new),
            Mixed::Vite => manifests::vite_config(old, new),
            // Make reads the first of its names that it finds.
            Mixed::Makefile if is_new => {
                let had = |name: &&str| {
                    modules
                        .baseline
                        .version(&path.with_file_name(name))
                        .is_ok_and(|file| file != Version::Absent)
                };
                let shadows = !self.named.make_targets.is_empty() && nur_rule::MAKEFILES.iter().any(had);
                return Ok(if shadows { Verdict::PutBack(Version::Absent) } else { Verdict::Keep });
            }
            Mixed::Makefile | Mixed::Justfile => makefile::restore(old, new, &self.named.make_targets),
            Mixed::Python => {
                let tests = python::restore_tests(old, new).filter(|_| self.named.mixed_files.contains(path));
                let examples = python::restore_examples(old, tests.as_deref().unwrap_or(new));
                examples.filter(|_| self.named.runs_doctests).or(tests)
            }
        };
        Ok(restored.map_or(Verdict::Keep, |text| Verdict::PutBack(with_text(text))))
    }

    /// Where there were none, new configuration has nothing to switch off.
    fn had_tests(&self, baseline: &Baseline) -> bool {
        !self.named.files.is_empty()
            || !self.named.package_scripts.is_empty()
            || baseline
                .sources()
                .any(|path| path.ends_with("Cargo.toml") || conventions::role(path).is_some())
    }
}

/// A kind of file that may hold both code and tests.
#[derive(Clone, Copy)]
enum Mixed {
    Rust,
    Python,
    PackageJson,
    Npmrc,
    Vite,
    CargoManifest,
    CargoConfig,
    Pyproject,
    SetupCfg,
    JvmBuild,
    Makefile,
    Justfile,
}

impl Mixed {
    fn of(path: &Path) -> Option<Self> {
        Some(match path.file_name()?.to_str()? {
            "package.json" => Self::PackageJson,
            ".npmrc" => Self::Npmrc,
            "Cargo.toml" => Self::CargoManifest,
            "config.toml" | "config" if path.parent()?.ends_with(".cargo") => Self::CargoConfig,
            "pyproject.toml" => Self::Pyproject,
            "setup.cfg" => Self::SetupCfg,
            "pom.xml" | "build.gradle" | "build.gradle.kts" => Self::JvmBuild,
            name if nur_rule::MAKEFILES.contains(&name) => Self::Makefile,
            name if nur_rule::JUSTFILES.contains(&name) => Self::Justfile,
            name if name.starts_with("vite.config.") => Self::Vite,
            name if name.ends_with(".rs") => Self::Rust,
            name if name.ends_with(".py") => Self::Python,
            _ => return None,
        })
    }
}

/// Follows Rust's tests across files, since one whose module has gone may only have moved.
struct Modules<'a> {
    baseline: &'a Baseline,
    root: &'a Path,
    homeless: Vec<(PathBuf, String)>,
    /// The tests that the changed files have now.
    cases: BTreeSet<String>,
}

impl Modules<'_> {
    /// Whether a file was a module that its parent declared for tests alone.
    fn is_only_for_tests(&self, path: &Path) -> bool {
        let module = if path.ends_with("mod.rs") {
            path.parent().unwrap_or(path).into()
        } else {
            path.with_extension("")
        };
        let Some((folder, name)) = module.parent().zip(module.file_name().and_then(|name| name.to_str()))
        else {
            return false;
        };
        let mut parents = ["lib.rs", "main.rs", "mod.rs"]
            .map(|file| folder.join(file))
            .into_iter()
            .chain([folder.with_extension("rs")]);
        let declares = |parent: PathBuf| {
            self.baseline
                .version(&parent)
                .is_ok_and(|old| old.text().is_some_and(|text| rust::declares_for_tests(text, name)))
        };
        path.extension().is_some_and(|ending| ending == "rs") && parents.any(declares)
    }

    fn note_cases(&mut self, text: &str) {
        self.cases.extend(rust::cases(text));
    }

    fn judge(
        &mut self,
        change: &Change,
        old: &str,
        new: &str,
        with_text: impl Fn(String) -> Version,
    ) -> Verdict {
        let path = &change.path;
        if change.kind == ChangeKind::Deleted {
            self.homeless.extend(rust::cases(old).into_iter().map(|case| (path.clone(), case)));
            return Verdict::Keep;
        }
        self.note_cases(new);
        let holds_tests = |module: &str| {
            let folders = [path.with_file_name(module), path.with_extension("").join(module)];
            let files =
                folders.into_iter().flat_map(|folder| [folder.with_extension("rs"), folder.join("mod.rs")]);
            files.into_iter().filter(|file| self.root.join(file).exists()).any(|file| {
                self.baseline.version(&file).is_ok_and(|old| {
                    old.text().is_some_and(|text| text.contains("test]") || text.contains("cfg(test)"))
                })
            })
        };
        let Some(restored) = rust::restore(old, new, &holds_tests) else { return Verdict::Keep };
        self.homeless.extend(restored.homeless.into_iter().map(|case| (path.clone(), case)));
        if restored.is_edited {
            Verdict::PutBack(with_text(restored.text))
        } else if restored.text == new {
            Verdict::Keep
        } else {
            Verdict::Added(with_text(restored.text))
        }
    }
}

fn globs(patterns: &[String]) -> Result<GlobSet, Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let bare = pattern.trim_start_matches("./").trim_end_matches('/');
        let anchored =
            if bare.contains('/') { bare.trim_start_matches('/').into() } else { format!("**/{bare}") };
        for pattern in [format!("{anchored}/**"), anchored] {
            set.add(GlobBuilder::new(&pattern).literal_separator(true).build()?);
        }
    }
    Ok(set.build()?)
}
