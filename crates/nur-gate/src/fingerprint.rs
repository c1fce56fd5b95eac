//! What an approval rests on besides the words of the call, so that a late yes is not spent on a
//! script that has been rewritten, or a commit that has been made, since the question.

use std::{
    collections::BTreeSet,
    fs::File,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use blake3::{Hash, Hasher};
use nur_permissions::Action;

/// A larger file is data, and is known by its size and time.
const MAX_HASHED_BYTES: u64 = 16 << 20;

/// Of each file that the commands name, and of git's `HEAD` if they run `git` or `gh`. This blocks.
pub(crate) fn of(actions: &[Action], home: &Path) -> Hash {
    let mut hasher = Hasher::new();
    for action in actions {
        if let Action::Command { command, cwd, .. } = action {
            add_command(&mut hasher, command, cwd, home);
        }
    }
    hasher.finalize()
}

fn add_command(hasher: &mut Hasher, command: &str, cwd: &Path, home: &Path) {
    // Both readings, since a name may be quoted, or stand inside a string for another shell.
    let pieces = command.split(|c: char| c.is_whitespace() || "\"'`;&|<>()=".contains(c)).map(String::from);
    let mut words: BTreeSet<_> = pieces.chain(shlex::split(command).unwrap_or_default()).collect();
    // A variable may stand for any of the directories, and a module for either of its files.
    let tails = words.iter().filter_map(|word| word.rsplit_once('$')?.1.split_once('/'));
    let mut meanings: Vec<_> = tails.flat_map(|(_, tail)| [tail.into(), format!("~/{tail}")]).collect();
    for module in words.iter().filter(|_| words.contains("-m")).map(|word| word.replace('.', "/")) {
        meanings.extend([format!("{module}.py"), format!("{module}/__main__.py")]);
    }
    words.extend(meanings);
    let task_files: Vec<_> = words.iter().flat_map(|word| nur_rule::task_files(word)).collect();
    words.extend(task_files.into_iter().map(ToString::to_string));
    let runs_git = words.iter().any(|word| matches!(word.rsplit('/').next(), Some("git" | "gh")));
    let resolve = |word: &String, base: &Path| nur_fs::absolute(word, base, Some(home));
    // The line may move into a directory that it names.
    let named = words.iter().map(|word| resolve(word, cwd)).filter(|path| path.is_dir());
    let directories: BTreeSet<PathBuf> = named.chain([cwd.into()]).collect();
    for directory in &directories {
        for word in &words {
            add_file(hasher, &resolve(word, directory));
        }
        if runs_git {
            let mut git = Command::new("git");
            git.args(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])
                .current_dir(directory)
                .stdin(Stdio::null());
            hasher.update(&git.output().map(|output| output.stdout).unwrap_or_default());
        }
    }
}

fn add_file(hasher: &mut Hasher, path: &Path) {
    let Some(metadata) = path.metadata().ok().filter(|file| file.is_file()) else { return };
    hasher.update(format!("{path:?} {}", metadata.len()).as_bytes());
    let is_hashed = metadata.len() <= MAX_HASHED_BYTES
        && File::open(path).is_ok_and(|file| hasher.update_reader(file).is_ok());
    if !is_hashed {
        hasher.update(format!("{:?}", metadata.modified().ok()).as_bytes());
    }
}
