//! The licences of what is linked into the binary, which ask to be passed on with it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::{
    prices,
    shell::{cargo, metadata, output, root},
};

/// Where Debian and Ubuntu, on which releases are built, keep it.
const LGPL: &str = "/usr/share/common-licenses/LGPL-2.1";
const STATIC_LIBRARIES: &str = "\
The GNU C Library (LGPL-2.1-or-later) https://sourceware.org/glibc/
    It is linked statically. To link another version, build nur from its source with `cargo xtask dist`.
GCC's runtime library (GPL-3.0-or-later WITH GCC-exception-3.1) https://gcc.gnu.org/
";

pub(super) fn collect() -> Result<String> {
    let tree =
        output(&mut cargo(&["tree", "--package=nur", "--edges=normal,no-proc-macro", "--prefix=none"]))?;
    let linked: BTreeSet<_> = tree.lines().filter_map(|line| line.split(" (").next()).collect();
    let metadata = metadata(&["--filter-platform=host-tuple"])?;

    let mut notices = String::from("nur includes the following.\n\n");
    if cfg!(target_os = "linux") {
        notices += STATIC_LIBRARIES;
    }
    let mut texts: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for source in ["LiteLLM", "pi-ai"] {
        let licence = fs::read_to_string(root().join(prices::DATA).join(format!("LICENSE-{source}")))?;
        texts.insert(licence, vec![format!("{source}'s table of models")]);
    }
    if cfg!(target_os = "linux") {
        let text = fs::read_to_string(LGPL)
            .with_context(|| format!("could not read the C library's licence, {LGPL}"))?;
        texts.insert(text, vec!["The GNU C Library".into()]);
    }
    for package in metadata["packages"].as_array().into_iter().flatten() {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let title = format!("{} v{}", field("name"), field("version"));
        if package["source"].is_null() || !linked.contains(title.as_str()) {
            continue;
        }
        notices += &format!("{title} ({}) {}\n", field("license"), field("repository"));
        for file in license_files(&Path::new(field("manifest_path")).with_file_name(""))? {
            texts.entry(String::from_utf8_lossy(&fs::read(file)?).into()).or_default().push(title.clone());
        }
    }
    for (text, users) in texts {
        notices += &format!("\n{:=<80}\n{}\n\n{text}", "", users.join(", "));
    }
    Ok(notices)
}

/// Those in subfolders too, where a crate keeps the C library that it bundles.
fn license_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        if entry.file_type()?.is_dir() {
            files.extend(license_files(&entry.path())?);
        } else if ["LICEN", "COPYING", "NOTICE", "ACKNOWLEDG"].iter().any(|start| name.starts_with(start))
            && !name.ends_with(".RS")
        {
            files.push(entry.path());
        }
    }
    Ok(files)
}
