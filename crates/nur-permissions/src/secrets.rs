//! Which files are secret, and which of the text in them is.

use std::{
    collections::{BTreeMap, VecDeque},
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

const SECRET_WORDS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASS", "PWD", "CREDENTIAL", "PRIVATE", "SALT"];
const UNSEARCHED: &[&str] = &[".git", "node_modules", "target", "vendor", ".venv", "venv", "dist", "build"];

const MAX_FILE_BYTES: u64 = 1 << 20;
/// How many directory entries are looked at in search of secret files, nearest to the root first.
const MAX_ENTRIES: usize = 2_000;

fn is_secret_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| nur_rule::is_secret_name(&name.to_string_lossy()))
}

/// The secret files of a project and the values in them, kept current at the cost of one `stat`
/// for each file.
#[derive(Debug, Default)]
pub struct SecretFiles {
    files: BTreeMap<PathBuf, Known>,
}

#[derive(Debug, Default)]
struct Known {
    version: Option<(SystemTime, u64)>,
    values: Vec<String>,
}

impl SecretFiles {
    /// Watches the secret files near the top of `root`. The search has a fixed budget.
    pub fn discover(&mut self, root: &Path) {
        let mut directories = VecDeque::from([root.to_owned()]);
        let mut budget = MAX_ENTRIES;
        while let Some(directory) = directories.pop_front().filter(|_| budget > 0) {
            for entry in fs::read_dir(directory).into_iter().flatten().flatten().take(budget) {
                budget -= 1;
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    if is_secret_file(&entry.path()) {
                        self.watch(entry.path());
                    }
                } else if !UNSEARCHED.iter().any(|name| entry.file_name() == *name) {
                    directories.push_back(entry.path());
                }
            }
        }
    }

    /// Watches a file, which need not exist yet.
    pub fn watch(&mut self, file: PathBuf) {
        self.files.entry(file).or_default();
    }

    /// Reads the files that have changed, and returns whether any had.
    pub fn refresh(&mut self) -> bool {
        let mut changed = false;
        for (path, known) in &mut self.files {
            let metadata =
                fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES);
            let version = metadata.and_then(|file| Some((file.modified().ok()?, file.len())));
            if version.is_some() && version != known.version {
                let bytes = fs::read(path).unwrap_or_default();
                *known = Known { version, values: values_in(&String::from_utf8_lossy(&bytes)) };
                changed = true;
            }
        }
        changed
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.files.values().flat_map(|known| &known.values).map(String::as_str)
    }
}

/// The values of `NAME=value` lines and the body of a key, less the settings that are plainly no
/// secret: masking `production` or `localhost` everywhere would garble ordinary output.
fn values_in(text: &str) -> Vec<String> {
    let mut values = Vec::new();
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if line.starts_with(['#', '-']) {
            continue;
        }
        let assignment = line.split_once('=').or_else(|| line.split_once(": "));
        let (name, value) = assignment.filter(|(_, value)| value.len() > 1).unwrap_or(("", line));
        let value = unquote(value.trim());
        let name = name.to_uppercase();
        if let Ok(url) = url::Url::parse(value)
            && url.has_host()
        {
            values.extend(url.password().map(String::from));
            if url.password().is_none()
                && url.username().is_empty()
                && url.path().len() < 16
                && url.query().is_none()
            {
                continue;
            }
        }
        if SECRET_WORDS.iter().any(|word| name.contains(word)) || !is_ordinary(value) {
            values.push(value.into());
        }
    }
    values
}

fn unquote(value: &str) -> &str {
    match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].rsplit_once(quote).map_or(&value[1..], |(inside, _)| inside),
        _ => value.split(" #").next().unwrap_or(value).trim_end(),
    }
}

fn is_ordinary(value: &str) -> bool {
    value.len() < 8
        || value.ends_with('=') && !value.contains(char::is_lowercase)
        || (value.len() < 12 && value.chars().all(char::is_alphabetic))
        || value.parse::<std::net::IpAddr>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::values_in;

    #[test]
    fn secret_values_are_told_from_ordinary_settings() {
        let text = "\u{feff}API_KEY=abcdef\r\n# NOTE=not-a-value-1\nexport A=\"quoted value 1\" # why\n\
                    NODE_ENV=development\nPORT=3000\nEMPTY_ONE=\nURL=http://localhost:3000\n\
                    DB=postgres://me:hunter22@db/app\n-----BEGIN KEY-----\nMIIEvQIBADANBg==\n";
        let expected =
            ["abcdef", "quoted value 1", "hunter22", "postgres://me:hunter22@db/app", "MIIEvQIBADANBg=="];
        assert_eq!(values_in(text), expected);
    }
}
