//! Tells git's own records in a config file from settings that could make it run a program.

/// What `git sparse-checkout` and Git LFS note of a repository.
const STATE: &[&str] = &[
    "core.repositoryformatversion",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "extensions.worktreeconfig",
    "index.sparse",
    "lfs.repositoryformatversion",
];

/// Whether two versions differ only in which remote branch each branch follows, which submodules
/// are in use, how sparse the checkout is, and the `other_keys`. Whatever is not plainly one of those
/// counts as a difference, unless it is a branch's setting that has gone or moved with its branch.
pub(crate) fn differs_only_in_records(before: &[u8], after: &[u8], other_keys: &[&str]) -> bool {
    let split = |config| -> Option<(Vec<_>, Vec<_>)> {
        Some(
            settings(config, other_keys)?
                .into_iter()
                .partition(|(header, _)| name_in(header, "branch").is_some()),
        )
    };
    let Some(((of_branches, others), (now_of_branches, now_others))) = split(before).zip(split(after)) else {
        return false;
    };
    let was_there = |(_, line): &(&str, &str)| of_branches.iter().any(|(_, old)| old == line);
    others == now_others && now_of_branches.iter().all(was_there)
}

/// Every other line, with the header that it stands under.
fn settings<'a>(config: &'a [u8], other_keys: &[&str]) -> Option<Vec<(&'a str, &'a str)>> {
    let config = str::from_utf8(config).ok()?;
    let lines = || config.lines().map(str::trim_ascii).filter(|line| !line.is_empty());
    if lines().any(|line| line.ends_with('\\')) {
        return None;
    }
    let remotes: Vec<_> = lines().filter_map(|line| name_in(line, "remote")).collect();
    let mut header = "";
    let mut settings = Vec::new();
    for line in lines() {
        let is_header = line.starts_with('[');
        header = if is_header { line } else { header };
        let section = ["branch", "submodule"].into_iter().find(|section| name_in(header, section).is_some());
        let plain_section = header
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
            .filter(|name| name.chars().all(|c| c.is_ascii_alphabetic()));
        let is_plain = plain_section.is_some_and(|section| {
            let key = format!("{section}.{}", line.split(" = ").next().unwrap_or(line)).to_lowercase();
            is_header || STATE.contains(&key.as_str()) || other_keys.contains(&key.as_str())
        });
        if !is_plain && !section.is_some_and(|section| is_header || is_record(section, line, &remotes)) {
            settings.push((header, line));
        }
    }
    Some(settings)
}

fn is_record(section: &str, line: &str, remotes: &[&str]) -> bool {
    match (section, line.split_once(" = ")) {
        // Any other name is a path or a URL, to which the next push would go.
        ("branch", Some(("remote", remote))) => remote == "." || remotes.contains(&remote),
        ("branch", Some(("merge" | "rebase" | "description" | "vscode-merge-base", _))) => true,
        ("submodule", Some(("update", how))) => matches!(how, "checkout" | "merge" | "none" | "rebase"),
        ("submodule", Some(("active" | "url", _))) => true,
        _ => false,
    }
}

/// `main` for `[branch "main"]`.
fn name_in<'a>(header: &'a str, section: &str) -> Option<&'a str> {
    let name = header.strip_prefix('[')?.strip_prefix(section)?.strip_prefix(" \"")?.strip_suffix("\"]")?;
    (!name.contains(['"', '\\'])).then_some(name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_records_of_branches_and_submodules_may_differ() {
        let before = "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = ../r\n";
        for (added, is_record) in [
            ("", true),
            ("[branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/a\n", true),
            ("[submodule \"lib\"]\n\tactive = true\n\turl = ../lib\n", true),
            ("[branch \"a\"]\n\tremote = ./elsewhere\n", false),
            ("[branch \"a\"]\n\tpushRemote = ./elsewhere\n", false),
            ("[submodule \"lib\"]\n\tupdate = !./run\n", false),
            ("[branch \"a\"] [core] pager = \"]\n", false),
            ("[branch \"a\"]\n[core] merge = x\n", false),
            ("[core]\n\tdescription = x\\\n", false),
            ("\turl = ../other\n", false),
            ("[extensions]\n\tworktreeConfig = true\n[core]\n\tsparseCheckout = true\n", true),
            ("[user]\n\tname = other\n", false),
            ("[core]\n\tfsmonitor = ./run\n", false),
            ("# a comment\n", false),
        ] {
            let after = format!("{before}{added}");
            assert_eq!(
                super::differs_only_in_records(before.as_bytes(), after.as_bytes(), &[]),
                is_record,
                "{added}"
            );
        }
    }

    #[test]
    fn any_setting_of_a_branch_may_follow_a_rename_or_go() {
        let of = |branch: &str, remote: &str| format!("[branch \"{branch}\"]\n\tpushRemote = {remote}\n");
        for (after, is_record) in
            [(of("b", "fork"), true), (String::new(), true), (of("b", "./other"), false)]
        {
            let before = of("a", "fork");
            assert_eq!(
                super::differs_only_in_records(before.as_bytes(), after.as_bytes(), &[]),
                is_record,
                "{after}"
            );
        }
    }
}
