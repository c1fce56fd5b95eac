//! Programs whose arguments name commands that are written in a file.

/// In the order in which `make` looks for them.
pub const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
pub const JUSTFILES: &[&str] = &["justfile", "Justfile", ".justfile"];

/// The files that `program`, a name or a path, takes its tasks from.
pub fn task_files(program: &str) -> &'static [&'static str] {
    match program.rsplit('/').next().unwrap_or_default() {
        "make" | "gmake" => MAKEFILES,
        "just" => JUSTFILES,
        "bun" | "npm" | "pnpm" | "yarn" => &["package.json"],
        "task" => &["Taskfile.yaml", "Taskfile.yml"],
        "composer" => &["composer.json"],
        "deno" => &["deno.json"],
        _ => &[],
    }
}
