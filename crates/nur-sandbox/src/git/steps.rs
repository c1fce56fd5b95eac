//! Finds the git in a command by its words. A wrong guess only changes whether a protected file is
//! read-only or is put back, so this needs no parser.

use std::{fs, path::Path};

/// They write a commit's files into the work tree.
const CHECKS_OUT: &str = "am bisect checkout cherry-pick merge pull read-tree rebase reset restore revert sparse-checkout stash switch";
/// They write git's config.
const KEEPS_RECORDS: &str = "branch config mv rm submodule worktree";
const TAKES_A_VALUE: &str = "-C -c --git-dir --work-tree";
const MAX_WORDS: usize = 200;
const MAX_SCRIPT_BYTES: u64 = 256 << 10;

/// Whether a command, or a script that it names, runs a git that has to write protected files.
pub fn tends_repository(command: &str, cwd: &Path) -> bool {
    let tends =
        |text: &str| steps(text).any(|step| is_in(CHECKS_OUT, step[0]) || is_in(KEEPS_RECORDS, step[0]));
    let script = |word: &str| {
        let path = cwd.join(word);
        let is_script = path.extension().is_none_or(|end| end == "sh" || end == "bash");
        let file = is_script.then(|| fs::metadata(&path).ok()).flatten();
        file.filter(|file| file.is_file() && file.len() <= MAX_SCRIPT_BYTES)
            .and_then(|_| fs::read_to_string(&path).ok())
    };
    tends(command) || words(command).take(MAX_WORDS).filter_map(script).any(|text| tends(&text))
}

/// The subcommand and the arguments of each step that checks files out.
pub(super) fn checkouts(command: &str) -> impl Iterator<Item = Vec<&str>> {
    steps(command).filter(|step| is_in(CHECKS_OUT, step[0]))
}

fn steps(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.split(['\n', ';', '&', '|', '(', ')', '`']).filter_map(|line| {
        let mut rest = words(line).skip_while(|word| word.rsplit('/').next() != Some("git")).skip(1);
        loop {
            match rest.next()? {
                option if is_in(TAKES_A_VALUE, option) => _ = rest.next(),
                option if option.starts_with('-') => {}
                subcommand => return Some([subcommand].into_iter().chain(rest.take(MAX_WORDS)).collect()),
            }
        }
    })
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
        for (command, expected) in [
            ("make && /usr/bin/git -C . --no-pager switch other", true),
            ("sh ./sync.sh", true),
            ("git commit -m 'merge the two'", false),
            ("git status; reset", false),
        ] {
            assert_eq!(super::tends_repository(command, dir.path()), expected, "{command}");
        }
    }
}
