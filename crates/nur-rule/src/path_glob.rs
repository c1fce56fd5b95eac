//! The path in one of Claude Code's `Read(…)` and `Edit(…)` rules, which is written as in `.gitignore`.

use std::path::{Path, PathBuf};

/// A glob below a directory. `*` stays within one name, and `**` crosses directories.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathGlob {
    pub base: PathBuf,
    pub glob: String,
}

/// Where each form of pattern starts.
#[derive(Clone, Copy, Debug)]
pub struct Anchors<'a> {
    /// For `path` and `./path`.
    pub directory: &'a Path,
    /// For `/path`: the project, or the folder of the user's settings.
    pub source: &'a Path,
    /// For `~/path`.
    pub home: &'a Path,
}

impl PathGlob {
    /// A bare name matches at any depth. In a rule that `restricts`, so do `./name` and `name/**`.
    pub fn parse(pattern: &str, anchors: Anchors<'_>, restricts: bool) -> Self {
        let pattern = pattern.trim();
        let anchored = [("//", Path::new("/")), ("~/", anchors.home), ("/", anchors.source)];
        let anchor = anchored.into_iter().find_map(|(mark, base)| Some((base, pattern.strip_prefix(mark)?)));
        let (mut base, mut rest) = anchor.unwrap_or((anchors.directory, pattern.trim_start_matches("./")));
        while let Some(inner) = rest.strip_prefix("../") {
            base = base.parent().unwrap_or(base);
            rest = inner;
        }
        // What covers a directory covers all that is in it.
        let glob = rest.trim_end_matches("/**").trim_end_matches('/');
        let is_one_name = !glob.contains('/') && !matches!(glob, "" | "." | "**");
        let may_float = anchor.is_none() && base == anchors.directory && (restricts || glob == pattern);
        let glob = match glob {
            "" | "." => "**".into(),
            name if is_one_name && may_float => format!("**/{name}"),
            other => other.into(),
        };
        Self { base: base.into(), glob }
    }

    /// The same glob for a tree that has been copied `from` one place `to` another.
    pub fn moved(&self, from: &Path, to: &Path) -> Self {
        let within_glob = || self.base.join(&self.glob).strip_prefix(from).ok().map(Path::to_owned);
        match (self.base.strip_prefix(from), within_glob()) {
            (Ok(inside), _) => Self { base: to.join(inside), glob: self.glob.clone() },
            (_, Some(rest)) if rest.as_os_str().is_empty() => Self { base: to.into(), glob: "**".into() },
            (_, Some(rest)) => Self { base: to.into(), glob: rest.to_string_lossy().into() },
            (_, None) => self.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_follows_a_copy() {
        let moved = |base: &str, glob: &str| {
            let moved =
                PathGlob { base: base.into(), glob: glob.into() }.moved("/h/app".as_ref(), "/c".as_ref());
            moved.base.join(moved.glob)
        };
        assert_eq!(moved("/h/app/src", "*.rs"), Path::new("/c/src/*.rs"));
        assert_eq!(moved("/h", "app/keys/*"), Path::new("/c/keys/*"));
        assert_eq!(moved("/h", "app"), Path::new("/c/**"));
        assert_eq!(moved("/h", ".zshrc"), Path::new("/h/.zshrc"));
    }

    #[test]
    fn each_form_starts_in_its_own_place() {
        let anchors = Anchors { directory: "/p/app".as_ref(), source: "/s".as_ref(), home: "/h".as_ref() };
        for (pattern, denied, allowed) in [
            (".env", "/p/app/**/.env", "/p/app/**/.env"),
            ("./.env", "/p/app/**/.env", "/p/app/.env"),
            ("secrets/**", "/p/app/**/secrets", "/p/app/secrets"),
            ("src/*.ts", "/p/app/src/*.ts", "/p/app/src/*.ts"),
            ("./**", "/p/app/**", "/p/app/**"),
            ("../other/**", "/p/other", "/p/other"),
            ("/docs/**", "/s/docs", "/s/docs"),
            ("~/.zshrc", "/h/.zshrc", "/h/.zshrc"),
            ("//**/.env", "/**/.env", "/**/.env"),
        ] {
            for (restricts, expected) in [(true, denied), (false, allowed)] {
                let PathGlob { base, glob } = PathGlob::parse(pattern, anchors, restricts);
                assert_eq!(base.join(glob), Path::new(expected), "{pattern}");
            }
        }
    }
}
