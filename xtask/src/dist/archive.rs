//! One platform's archive, laid out as a prefix such as `~/.local` is.

use std::{env::consts, fs, path::Path, process::Command};

use anyhow::{Result, ensure};

use super::notices;
use crate::shell::{output, root, run};

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/nur"),
    ("fish", "share/fish/vendor_completions.d/nur.fish"),
    ("zsh", "share/zsh/site-functions/_nur"),
];
const DOCUMENTS: [&str; 3] = ["CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT"];

pub(super) fn make(nur: &Path, version: &str, out: &Path) -> Result<()> {
    let reported = output(Command::new(nur).arg("--version"))?;
    ensure!(reported.trim() == format!("nur {version}"), "{} is not nur {version}", nur.display());
    let name = format!("nur-{version}-{}-{}", consts::ARCH, consts::OS);
    let stage = tempfile::tempdir()?;
    let place = |path: &str| {
        let path = stage.path().join(&name).join(path);
        fs::create_dir_all(path.parent().unwrap_or(&path)).map(|()| path)
    };

    fs::copy(nur, place("bin/nur")?)?;
    for (shell, path) in COMPLETIONS {
        fs::write(place(path)?, output(Command::new(nur).args(["completions", shell]))?)?;
    }
    run(Command::new(nur).arg("man-pages").arg(place("share/man/man1")?))?;
    for document in DOCUMENTS {
        fs::copy(root().join(document), place(&format!("share/doc/nur/{document}"))?)?;
    }
    fs::write(place("share/doc/nur/THIRD-PARTY-LICENSES")?, notices::collect()?)?;

    let archive = out.join(format!("{name}.tar.gz"));
    // The variable keeps macOS's tar from adding a `._` file beside each real one.
    run(Command::new("tar")
        .env("COPYFILE_DISABLE", "1")
        .arg("-czf")
        .arg(&archive)
        .arg(name)
        .current_dir(&stage))?;
    println!("Wrote {}", archive.display());
    Ok(())
}
