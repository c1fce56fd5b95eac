//! Names that an agent must not write unasked, since that would change what it may do.

/// What holds settings in each directory of a project.
pub const PROJECT_SETTINGS: [&str; 5] = [".flux-cli", ".lurus", ".mcp.json", ".meta", ".nur"];

/// What holds settings only in the home directory, by its path from there.
pub const HOME_SETTINGS: &[&str] =
    &[".muse", ".gitconfig", ".config/git", ".config/flux-cli", "Library/Application Support/flux-cli"];

/// What makes git run a program or look elsewhere, below `.git`.
pub const GIT_CONTROLS: &[&str] = &["hooks", "config", "config.worktree", "commondir", "gitdir"];

/// Whether a file or directory of this name holds settings, in a project or in a home directory.
/// Case does not count, because some file systems take `.NUR` for `.nur`.
pub fn is_settings_name(name: &str) -> bool {
    PROJECT_SETTINGS.iter().chain(HOME_SETTINGS).any(|known| known.eq_ignore_ascii_case(name))
}
