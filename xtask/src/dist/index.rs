//! The files that describe every platform's archive of one version.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use anyhow::{Result, ensure};
use minisign::KeyPair;
use ring::digest::{SHA256, digest};
use serde_json::{Map, json};

pub(super) const MANIFEST: &str = "manifest.json";
const PLATFORMS: [&str; 4] = ["aarch64-linux", "aarch64-macos", "x86_64-linux", "x86_64-macos"];

pub(super) fn write(out: &Path, version: &str, url: Option<&str>, key: &KeyPair) -> Result<()> {
    let mut archives = Map::new();
    let mut checksums = String::new();
    for platform in PLATFORMS {
        let file = format!("nur-{version}-{platform}.tar.gz");
        if out.join(&file).exists() {
            let bytes = fs::read(out.join(&file))?;
            let sha256: String =
                digest(&SHA256, &bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
            checksums += &format!("{sha256}  {file}\n");
            archives.insert(platform.into(), json!({"file": file, "size": bytes.len(), "sha256": sha256}));
        }
    }
    ensure!(!archives.is_empty(), "{} holds no archive of nur {version}", out.display());

    let manifest = format!("{:#}\n", json!({"schema_version": 1, "version": version, "archives": archives}));
    let signature =
        minisign::sign(Some(&key.pk), &key.sk, manifest.as_bytes(), Some(&format!("nur {version}")), None)?;
    let mut script = include_str!("install.sh").to_owned();
    for (name, value) in [("VERSION", version), ("CHECKSUMS", &checksums), ("URL", url.unwrap_or_default())] {
        script = script.replace(&format!("'@{name}@'"), &shlex::try_quote(value)?);
    }
    fs::write(out.join(MANIFEST), manifest)?;
    fs::write(out.join(format!("{MANIFEST}.minisig")), signature.into_string())?;
    fs::write(out.join("minisign.pub"), key.pk.to_box()?.into_string())?;
    fs::write(out.join("SHA256SUMS"), checksums)?;
    fs::write(out.join("install.sh"), script)?;
    fs::set_permissions(out.join("install.sh"), fs::Permissions::from_mode(0o755))?;
    println!("Signed nur {version} with the key {}", key.pk.to_base64());
    println!("To install it: sh {}", out.join("install.sh").display());
    Ok(())
}
