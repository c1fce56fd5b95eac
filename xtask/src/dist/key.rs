//! The key that signs a release.

use std::{env, fs, io::Write, os::unix::fs::OpenOptionsExt, path::Path};

use anyhow::{Context, Result, ensure};
use minisign::{KeyAlgorithm, KeyPair, PublicKey, SecretKeyBox};

use crate::shell::root;

/// A key for trying things out, made on first use.
pub(super) fn local() -> Result<KeyPair> {
    let file = root().join("target/local-signing.key");
    if !file.exists() {
        let pair = KeyPair::generate_unencrypted_keypair(KeyAlgorithm::Ed25519)?;
        fs::create_dir_all(root().join("target"))?;
        let mut secret = fs::File::options().write(true).create_new(true).mode(0o600).open(&file)?;
        secret.write_all(&pair.sk.to_box(None)?.to_bytes())?;
    }
    println!(
        "No --key was given, so a key made on this machine signs: {}. `cargo clean` deletes it; \
         sign a public release with one that you keep.",
        file.display()
    );
    load(&file)
}

pub(super) fn load(file: &Path) -> Result<KeyPair> {
    let text = fs::read_to_string(file).with_context(|| format!("could not read {}", file.display()))?;
    let boxed = SecretKeyBox::from_string(&text)?;
    let sk = match env::var("NUR_DIST_PASSWORD").ok().filter(|password| !password.is_empty()) {
        Some(password) => boxed.into_secret_key(Some(password)),
        None => boxed.into_unencrypted_secret_key(),
    };
    let sk = sk.with_context(|| format!("could not open {}; check NUR_DIST_PASSWORD", file.display()))?;
    Ok(KeyPair { pk: verifiable(PublicKey::from_secret_key(&sk)?)?, sk })
}

pub(super) fn parse_public(base64: &str) -> Result<String> {
    Ok(verifiable(PublicKey::from_base64(base64).context("--public-key is not a minisign key")?)?.to_base64())
}

fn verifiable(key: PublicKey) -> Result<PublicKey> {
    ensure!(matches!(key.algorithm(), KeyAlgorithm::Ed25519), "nur verifies only Ed25519 signatures");
    Ok(key)
}
