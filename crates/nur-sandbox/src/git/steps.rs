//! Finds the git in a command by its words. A wrong guess only changes whether a protected file is
//! read-only or is put back, so this needs no parser.

use std::{collections::HashSet, ffi::OsStr, fs, path::Path};

use super::repository::commit_hooks;

/// They write a commit's files into the work tree.
const CHECKS_OUT: &str = "am apply bisect checkout cherry-pick merge pull read-tree rebase reset restore revert sparse-checkout stash switch";
/// They write git's config.
const KEEPS_RECORDS: &str = "branch config mv rm submodule worktree";
/// Usual ones that do neither. Any other name may be an alias for one that does.
const LEAVES_ALONE: &str = "add archive blame cat-file check-attr check-ignore clean clone commit describe diff \
    fetch for-each-ref format-patch fsck gc grep help init lfs log ls-files ls-remote ls-tree merge-base push reflog \
    remote rev-list rev-parse shortlog show show-ref status symbolic-ref tag update-index update-ref version";
/// They set unstaged edits aside through git, and lose them all if one file cannot be written.
const HOOK_RUNNERS: &str = "lefthook lint-staged pre-commit prek";
const SEPARATORS: [char; 7] = ['\n', ';', '&', '|', '(', ')', '`'];
const TAKES_A_VALUE: &str = "-C -c --git-dir --work-tree";
const SCRIPT_EXTENSIONS: &str = "bash mk sh zsh";
const MAX_SCRIPTS: usize = 16;
const MAX_WORDS: usize = 200;
const MAX_SCRIPT_BYTES: u64 = 256 << 10;

/// Whether a command runs a git that has to write protected files. That may be in a script that it
/// names, in the file of a task runner that it starts, in a commit's hook, or in a script that those name.
pub fn tends_repository(command: &str, cwd: &Path) -> bool {
    let direct = command
        .split(SEPARATORS)
        .filter(|line| words(line).find(|word| !word.contains('=')).is_some_and(is_git));
    if direct.flat_map(steps).any(|step| !is_in(LEAVES_ALONE, step[0])) {
        return true;
    }
    let mut pending = vec![command.to_owned()];
    let mut seen = HashSet::new();
    let mut scripts_left = MAX_SCRIPTS;
    while let Some(text) = pending.pop() {
        let runs_hooks = |word: &str| is_in(HOOK_RUNNERS, word.rsplit('/').next().unwrap_or(word));
        if steps(&text).any(|step| is_in(CHECKS_OUT, step[0]) || is_in(KEEPS_RECORDS, step[0]))
            || words(&text).any(runs_hooks)
        {
            return true;
        }
        let hooks = if steps(&text).any(|step| step[0] == "commit") { commit_hooks(cwd) } else { Vec::new() };
        let names = words(&text).take(MAX_WORDS).flat_map(scripts_behind);
        let new = names.map(|name| cwd.join(name)).chain(hooks).filter(|path| seen.insert(path.clone()));
        for script in new.filter_map(|path| read_script(&path)).take(scripts_left) {
            scripts_left -= 1;
            pending.push(script);
        }
    }
    false
}

/// The files that a word may make a shell run.
fn scripts_behind(word: &str) -> impl Iterator<Item = &str> {
    let extension = Path::new(word).extension().and_then(OsStr::to_str);
    let is_script = extension.is_none_or(|end| is_in(SCRIPT_EXTENSIONS, end));
    nur_rule::task_files(word).iter().copied().chain(is_script.then_some(word))
}

fn read_script(path: &Path) -> Option<String> {
    let is_small = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= MAX_SCRIPT_BYTES);
    is_small.then(|| fs::read_to_string(path).ok())?
}

/// The subcommand and the arguments of each step that checks files out.
pub(super) fn checkouts(command: &str) -> impl Iterator<Item = Vec<&str>> {
    steps(command).filter(|step| is_in(CHECKS_OUT, step[0]))
}

/// Whether a command checks out a whole commit, and not only some paths or the index.
#[cfg(target_os = "linux")]
pub(crate) fn checks_out_whole(command: &str) -> bool {
    checkouts(command).any(|step| {
        let has_any = |options: &str| step.iter().any(|word| is_in(options, word));
        let names = step[1..].iter().filter(|word| !word.starts_with('-')).count();
        match step[0] {
            "checkout" => has_any("-b -B") || (names <= 1 && !has_any("--")) || step.last() == Some(&"--"),
            "reset" => has_any("--hard --keep --merge"),
            other => is_in("cherry-pick merge rebase revert switch", other),
        }
    })
}

fn steps(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.split(SEPARATORS).filter_map(|line| {
        let mut rest = words(line).skip_while(|word| !is_git(word)).skip(1);
        loop {
            match rest.next()? {
                option if is_in(TAKES_A_VALUE, option) => _ = rest.next(),
                option if option.starts_with('-') => {}
                subcommand => return Some([subcommand].into_iter().chain(rest.take(MAX_WORDS)).collect()),
            }
        }
    })
}

/// A recipe may put `@`, `-` or `+` before a command.
fn is_git(word: &str) -> bool {
    word.trim_start_matches(['@', '-', '+']).rsplit('/').next() == Some("git")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"';&|<>()".contains(c)).filter(|word| !word.is_empty())
}

fn is_in(table: &str, word: &str) -> bool {
    table.split(' ').any(|entry| entry == word)
}

#[cfg(test)]
mod tests {
    #[test]
    fn git_is_found_by_its_subcommand_in_a_line_or_a_script() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("sync.sh"), "set -e\ngit rebase main\n").unwrap();
        std::fs::write(dir.path().join("Makefile"), "up:\n\t@git switch main\n").unwrap();
        std::fs::write(dir.path().join("package.json"), r#"{"scripts":{"up":"sh sync.sh"}}"#).unwrap();
        std::fs::write(dir.path().join("justfile"), "up:\n  just up\n").unwrap();
        for (command, expected) in [
            ("make up", true),
            ("npm run up", true),
            ("just up", false),
            ("make && /usr/bin/git -C . --no-pager switch other", true),
            ("sh ./sync.sh", true),
            ("git co other", true),
            (".venv/bin/pre-commit run --all-files", true),
            ("which git python3", false),
            ("git commit -m 'merge the two'", false),
            ("git status; reset", false),
        ] {
            assert_eq!(super::tends_repository(command, dir.path()), expected, "{command}");
        }
    }
}
