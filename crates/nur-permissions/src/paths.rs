//! Turns the many spellings of a path into one.

use std::{
    collections::{BTreeSet, VecDeque},
    fs,
    path::{Component, Path, PathBuf},
};

use nur_rule::PathGlob;

use crate::{
    fold::{self, fold, fold_path},
    foreign::{self, ExactGlob},
    glob::{self, Glob},
};

/// The kernel's own limit on a chain of links.
const MAX_LINKS: usize = 40;
/// How many files of a shell glob are looked at.
const MAX_GLOB_MATCHES: usize = 2_000;
/// How many files outside the project are matched against one rule.
const MAX_SEARCHED_OUTSIDE: usize = 100_000;

/// Follows links and `..` as the kernel would, through files that do not exist yet too.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    let mut links = MAX_LINKS;
    follow(&mut resolved, path, &mut links);
    resolved
}

fn follow(resolved: &mut PathBuf, path: &Path, links: &mut usize) {
    for component in path.components() {
        step(resolved, component);
        if matches!(component, Component::Normal(_))
            && *links > 0
            && let Ok(target) = fs::read_link(&resolved)
        {
            *links -= 1;
            resolved.pop();
            follow(resolved, &target, links);
        }
    }
}

/// Removes `.` and `..` without following links.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        step(&mut normal, component);
    }
    normal
}

fn step(path: &mut PathBuf, component: Component<'_>) {
    match component {
        Component::CurDir => {}
        Component::ParentDir => drop(path.pop()),
        other => path.push(other),
    }
}

/// The files that a shell would put in place of `pattern`, or `None` when there are too many.
pub(crate) fn expand(cwd: &Path, pattern: &str) -> Option<Vec<PathBuf>> {
    let mut found = vec![if pattern.starts_with('/') { PathBuf::from("/") } else { cwd.to_owned() }];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        let glob = part.contains(['*', '?', '[']).then(|| globset::Glob::new(part).ok()).flatten();
        let Some(matcher) = glob.map(|glob| glob.compile_matcher()) else {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        found = (found.iter().flat_map(fs::read_dir).flatten().flatten())
            .filter(|entry| {
                let name = entry.file_name();
                (part.starts_with('.') || !name.as_encoded_bytes().starts_with(b"."))
                    && matcher.is_match(name)
            })
            .map(|entry| entry.path())
            .take(MAX_GLOB_MATCHES + 1)
            .collect();
        if found.len() > MAX_GLOB_MATCHES {
            return None;
        }
    }
    Some(found)
}

/// The pattern of a rule, made absolute. It covers what it matches and everything below that.
#[derive(Clone, Debug)]
pub(crate) struct PathPattern {
    /// As written and with links resolved, each with and without the directories of a `**/`.
    globs: Vec<Glob>,
    /// The same, folded, each with the part of its spelling that has no wildcard.
    folded: Vec<(Glob, PathBuf)>,
    /// For a rule from another product, which matches less than `globs` do.
    exact: Option<ExactGlob>,
}

impl PathPattern {
    pub(crate) fn new(absolute: &Path) -> Self {
        let text = absolute.to_string_lossy();
        let fixed_end =
            text.find('*').map_or(text.len(), |star| text[..star].rfind('/').map_or(0, |at| at + 1));
        let (fixed, wild) = text.split_at(fixed_end);
        let mut spellings = Vec::new();
        let mut folded = Vec::new();
        for base in [resolve(Path::new(fixed)), normalize(Path::new(fixed))] {
            for wild in [wild.replace("**/", "*/"), wild.replace("**/", "")] {
                let whole = Path::new(&glob::escape(&base.to_string_lossy())).join(wild.replace("**", "*"));
                let whole = normalize(&whole).to_string_lossy().into_owned();
                if !spellings.contains(&whole) {
                    folded.push((Glob::new(&fold(&whole)), base.clone()));
                    spellings.push(whole);
                }
            }
        }
        Self { globs: spellings.iter().map(|spelling| Glob::new(spelling)).collect(), folded, exact: None }
    }

    pub(crate) fn of_glob(glob: &PathGlob) -> Self {
        let (fixed, wild) = foreign::split_fixed(glob);
        let exact =
            (!wild.is_empty()).then(|| ExactGlob::new(wild, vec![resolve(&fixed), normalize(&fixed)]));
        Self { exact, ..Self::new(&fixed.join(foreign::widen(wild))) }
    }

    /// For allow rules: the path as it is spelled.
    pub(crate) fn covers(&self, path: &Path) -> bool {
        self.globs.iter().any(|glob| glob_covers(glob, path)) && self.is_exact_for(path)
    }

    /// For deny and ask rules: the path in any case and Unicode form.
    pub(crate) fn guards(&self, path: &Path) -> bool {
        let folded = fold_path(path);
        let mut alike = self.folded.iter().filter(|(glob, _)| glob_covers(glob, &folded));
        alike.any(|(_, base)| !fold::is_known_apart(path, base)) && self.is_exact_for(path)
    }

    fn is_exact_for(&self, path: &Path) -> bool {
        self.exact.as_ref().is_none_or(|exact| exact.covers(path))
    }

    /// Whether something below `directory` could be covered.
    pub(crate) fn reaches_into(&self, directory: &Path) -> bool {
        let start = fold(&directory.join("").to_string_lossy());
        self.folded.iter().any(|(glob, _)| glob.could_follow(&start))
    }

    /// The outermost paths that it covers. Those with no `*` in their names need not exist.
    pub(crate) fn find(&self, project: &Path) -> Vec<PathBuf> {
        let head = self.globs[0].head();
        let fixed = head.rfind('/').filter(|_| !self.globs[0].is_literal()).map_or(head, |at| &head[..=at]);
        let start = normalize(Path::new(fixed));
        if self.covers(&start) && start.parent().is_some() && self.globs[0].without_stars() == head {
            return vec![start];
        }
        let mut found = BTreeSet::new();
        if !start.starts_with(project) {
            self.search(&start, MAX_SEARCHED_OUTSIDE, &mut found);
        }
        self.search(if start.starts_with(project) { &start } else { project }, usize::MAX, &mut found);
        found.into_iter().collect()
    }

    /// Looks at no more than `limit` entries, the nearest first.
    fn search(&self, start: &Path, mut limit: usize, found: &mut BTreeSet<PathBuf>) {
        let mut pending = VecDeque::from([start.to_owned()]);
        while let Some(directory) = pending.pop_front().filter(|_| limit > 0) {
            for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
                let path = entry.path();
                limit = limit.saturating_sub(1);
                if self.guards(&path) {
                    found.insert(path);
                } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && self.reaches_into(&path)
                    && !["/proc", "/sys", "/dev"].iter().any(|special| path == Path::new(special))
                {
                    pending.push_back(path);
                }
            }
        }
    }

    /// What the pattern says in so many words: `/app/.env` for `/app/.env*`.
    pub(crate) fn stem(&self) -> PathBuf {
        self.globs[0].without_stars().into()
    }
}

fn glob_covers(glob: &Glob, path: &Path) -> bool {
    let as_directory = format!("{}/", path.display());
    (glob.head() == as_directory && glob.matches(&as_directory))
        || path.ancestors().any(|ancestor| glob.matches(&ancestor.to_string_lossy()))
}
