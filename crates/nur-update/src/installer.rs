use std::{fs, path::Path};

/// What put a program where it is, and so owns the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installer {
    Cargo,
    /// It is still in Cargo's target directory.
    Checkout,
    Conda,
    Homebrew,
    Nix,
    Npm,
    System,
}

impl Installer {
    /// `None` for a program that was unpacked or copied. `program` has its links resolved.
    pub fn of(program: &Path) -> Option<Self> {
        let prefix = program.ancestors().nth(2)?;
        let is_under = |folder: &str| program.iter().any(|part| part == folder);
        let name = format!("\"{}\"", program.file_name()?.display());
        let signs = [
            (
                Self::Cargo,
                fs::read_to_string(prefix.join(".crates.toml")).is_ok_and(|list| list.contains(&name)),
            ),
            (Self::Checkout, program.with_file_name(".cargo-lock").exists()),
            (Self::Conda, prefix.join("conda-meta").is_dir()),
            (Self::Homebrew, is_under("Cellar") || is_under("Caskroom")),
            (Self::Nix, program.starts_with("/nix/store")),
            (Self::Npm, is_under("node_modules")),
            (
                Self::System,
                ["/usr/bin", "/usr/lib", "/opt/local", "/snap"].iter().any(|at| program.starts_with(at)),
            ),
        ];
        signs.into_iter().find_map(|(installer, seen)| seen.then_some(installer))
    }

    /// How the program was installed, and how to update it, to follow its name in a sentence.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Cargo => "was installed by Cargo. To update it, run the same `cargo install` again.",
            Self::Checkout => "was built from source by Cargo. To update it, pull and build again.",
            Self::Conda => "was installed by conda. Update it with `conda update`.",
            Self::Homebrew => "was installed by Homebrew. Update it with `brew upgrade`.",
            Self::Nix => "was installed by Nix. Update it through your profile or configuration.",
            Self::Npm => "was installed by npm. Update it with `npm update --global`.",
            Self::System => "was installed by the system's package manager. Update it there.",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_who_owns_the_program() {
        for (path, installer) in [
            ("/opt/homebrew/Cellar/nur/1.0.0/bin/nur", Some(Installer::Homebrew)),
            ("/nix/store/abc-nur/bin/nur", Some(Installer::Nix)),
            ("/usr/lib/node_modules/nur/bin/nur", Some(Installer::Npm)),
            ("/usr/bin/nur", Some(Installer::System)),
            ("/usr/local/bin/nur", None),
            ("/home/someone/.local/bin/nur", None),
            ("/nur", None),
        ] {
            assert_eq!(Installer::of(Path::new(path)), installer, "{path}");
        }
    }
}
