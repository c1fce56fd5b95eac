//! Installed packages, whose files are often hard links into a store that every project shares.

use std::path::Path;

const DIRECTORIES: [&str; 5] = ["node_modules", "site-packages", ".venv", ".pixi", ".yarn"];

/// By its path alone.
pub fn is_among_packages(path: &Path) -> bool {
    path.parent().into_iter().flatten().any(|name| DIRECTORIES.iter().any(|known| name == *known))
}
