use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fmt,
    os::unix::ffi::OsStrExt,
    sync::Arc,
};

use globset::{GlobBuilder, GlobMatcher};

const DEFAULT_EXCLUDES: [&str; 3] = ["KEY", "TOKEN", "SECRET"];

/// Editors fail, so that a command which wanted one does not pass for done. Git takes `true` to
/// mean the message that it proposed, and stops by itself if that is empty.
const NON_INTERACTIVE: [(&str, &str); 16] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("SYSTEMD_PAGER", "cat"),
    ("PSQL_PAGER", "cat"),
    ("BAT_PAGER", "cat"),
    ("AWS_PAGER", ""),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GH_PROMPT_DISABLED", "1"),
    ("PYTHONUNBUFFERED", "1"),
    ("TERM", "dumb"),
];

/// The variables that a child gets. Cheap to clone.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment(Arc<BTreeMap<OsString, OsString>>);

impl Environment {
    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        self.0.get(name.as_ref()).map(OsString::as_os_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// Adds variables, replacing their namesakes.
    pub fn with<K: Into<OsString>, V: Into<OsString>>(
        mut self,
        vars: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        Arc::make_mut(&mut self.0).extend(vars.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// Marks the children that get this environment, for [`tag_of`](crate::tag_of). They see no variable.
    pub fn tagged(self, tag: u32) -> Self {
        self.with([(crate::tag::VARIABLE, tag.to_string())])
    }

    pub fn without(mut self, name: impl AsRef<OsStr>) -> Self {
        Arc::make_mut(&mut self.0).remove(name.as_ref());
        self
    }

    /// Overrides the pagers, editors and prompts that would wait for a person.
    pub fn non_interactive(self) -> Self {
        self.with(NON_INTERACTIVE)
    }

    /// Takes that back, for a command that a person watches. `original` has their own values.
    pub fn interactive(self, original: &Self) -> Self {
        NON_INTERACTIVE.iter().fold(self, |environment, (name, _)| {
            environment.without(name).with(original.get(name).map(|value| (name, value)))
        })
    }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(vars: I) -> Self {
        Self::default().with(vars)
    }
}

/// Names only, since values may be secret.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}

/// Which variables children must not see. Patterns are shell globs, and ignore case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EnvironmentFilter {
    /// Lets `*KEY*`, `*TOKEN*` and `*SECRET*` through.
    pub ignore_default_excludes: bool,
    pub exclude_patterns: Vec<String>,
    /// Set last, so that they pass the patterns and win over the pager and editor overrides.
    pub set_vars: Vec<(String, String)>,
}

impl EnvironmentFilter {
    /// Splits variables into a non-interactive environment for children, and those dropped.
    pub fn apply(&self, vars: impl IntoIterator<Item = (OsString, OsString)>) -> (Environment, Environment) {
        let own: Vec<_> = self.exclude_patterns.iter().map(|text| Pattern::new(text.trim())).collect();
        let (dropped, kept): (Vec<_>, Vec<_>) = vars.into_iter().partition(|(name, _)| {
            // These hold the names of settings, and git refuses to run if one is missing.
            let names_git_setting = name.as_bytes().starts_with(b"GIT_CONFIG_KEY_");
            let upper = name.to_string_lossy().to_ascii_uppercase();
            let is_secret = !names_git_setting && DEFAULT_EXCLUDES.iter().any(|word| upper.contains(word));
            own.iter().any(|pattern| pattern.is_match(name)) || (is_secret && !self.ignore_default_excludes)
        });
        let kept = Environment::from_iter(kept).non_interactive().with(self.set_vars.iter().cloned());
        (kept, Environment::from_iter(dropped))
    }
}

enum Pattern<'a> {
    Name(&'a str),
    Glob(GlobMatcher),
}

impl<'a> Pattern<'a> {
    /// What is not a valid glob stands for itself. So does a plain name, since a glob is slow to compile.
    fn new(text: &'a str) -> Self {
        let glob = || GlobBuilder::new(text).case_insensitive(true).build().ok();
        let glob = text.contains(['*', '?', '[', '{', '\\']).then(glob).flatten();
        glob.map_or(Self::Name(text), |glob| Self::Glob(glob.compile_matcher()))
    }

    fn is_match(&self, name: &OsStr) -> bool {
        match self {
            Self::Name(own) => name.eq_ignore_ascii_case(own),
            Self::Glob(glob) => glob.is_match(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(filter: &EnvironmentFilter) -> (Environment, String) {
        let names = ["GIT_CONFIG_KEY_0", "HOME", "PAGER", "db_password", "my_api_key", "GH_TOKEN"];
        let (kept, dropped) = filter.apply(names.map(|name| (name.into(), "x".into())));
        (kept, format!("{dropped:?}"))
    }

    #[test]
    fn secrets_are_dropped_in_any_case_and_pagers_overridden() {
        let (kept, dropped) = apply(&EnvironmentFilter::default());
        assert_eq!(dropped, r#"["GH_TOKEN", "my_api_key"]"#);
        assert_eq!(kept.get("PAGER").unwrap(), "cat");
    }

    #[test]
    fn the_users_patterns_and_variables_have_the_last_word() {
        let (kept, dropped) = apply(&EnvironmentFilter {
            ignore_default_excludes: true,
            exclude_patterns: vec!["*PassW?rd".into(), "home".into(), "[".into()],
            set_vars: vec![("PAGER".into(), "mine".into())],
        });
        assert_eq!(dropped, r#"["HOME", "db_password"]"#);
        assert_eq!(kept.get("PAGER").unwrap(), "mine");
    }
}
