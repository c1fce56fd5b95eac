//! Prints the first syntax error of each file below the given paths, and counts by extension. On
//! code that builds, each one is a false report.
//!
//! `cargo run -p nur-syntax --example check_files -- crates`

use std::{collections::BTreeMap, fs, path::PathBuf};

use nur_syntax::Checker;

#[derive(Default)]
struct Count {
    checked: usize,
    reported: usize,
}

fn main() {
    let checker = Checker { bash: Some("/bin/bash".into()) };
    let mut counts = BTreeMap::<String, Count>::new();
    let mut pending: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    if pending.is_empty() {
        pending.push("src".into());
    }
    while let Some(path) = pending.pop() {
        if let Ok(entries) = fs::read_dir(&path) {
            pending.extend(entries.flatten().map(|entry| entry.path()).filter(|path| !path.is_symlink()));
        } else if let Ok(text) = fs::read_to_string(&path)
            && let Some(errors) = checker.errors(&path, &text)
        {
            let count =
                counts.entry(path.extension().unwrap_or_default().to_string_lossy().into()).or_default();
            count.checked += 1;
            if let Some(error) = errors.first() {
                count.reported += 1;
                println!("{}: {error}", path.display());
            }
        }
    }
    for (extension, Count { checked, reported }) in counts {
        println!(".{extension}: {reported} of {checked}");
    }
}
