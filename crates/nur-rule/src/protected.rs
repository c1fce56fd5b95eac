//! Names that an agent must not write unasked, since that would change what it may do.

/// What holds settings in each directory of a project.
pub const PROJECT_SETTINGS: [&str; 5] = [".flux-cli", ".lurus", ".mcp.json", ".meta", ".nur"];

/// The same for other agents. A hook or a server planted there would run when the user next starts one.
pub const OTHER_AGENTS_SETTINGS: &[&str] = &[
    ".claude/hooks",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex",
    ".crush.json",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".opencode",
    ".pi",
    "opencode.json",
];

/// What holds settings only in the home directory, by its path from there.
pub const HOME_SETTINGS: &[&str] =
    &[".muse", ".gitconfig", ".config/git", ".config/flux-cli", "Library/Application Support/flux-cli"];

/// What makes git run a program or look elsewhere, below `.git`.
pub const GIT_CONTROLS: &[&str] = &["hooks", "config", "config.worktree", "commondir", "gitdir"];

/// Git's settings that run no program and send nothing elsewhere, in lower case.
pub const PLAIN_GIT_SETTINGS: &[&str] = &[
    "user.name",
    "user.email",
    "commit.gpgsign",
    "tag.gpgsign",
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.ignorecase",
    "core.quotepath",
    "init.defaultbranch",
    "merge.conflictstyle",
    "merge.ff",
    "pull.ff",
    "pull.rebase",
    "push.default",
    "gc.auto",
    "advice.detachedhead",
];

/// Whether a path is or lies in something that holds settings, at any depth of a project or a home
/// directory. `names` are its components, in lower case.
pub fn holds_settings(names: &[&str]) -> bool {
    let mut known = PROJECT_SETTINGS.iter().chain(HOME_SETTINGS).chain(OTHER_AGENTS_SETTINGS);
    let is_in = |known: &&str| {
        let is_it =
            |run: &[&str]| known.split('/').zip(run).all(|(own, name)| own.eq_ignore_ascii_case(name));
        names.windows(known.split('/').count()).any(is_it)
    };
    let is_claudes =
        |pair: &[&str]| pair[0] == ".claude" && pair[1].starts_with("settings") && pair[1].ends_with(".json");
    known.any(is_in) || names.windows(2).any(is_claudes)
}
