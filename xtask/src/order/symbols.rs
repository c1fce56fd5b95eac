//! A program's functions, as `nm` lists them.

use std::{path::Path, process::Command};

use anyhow::Result;

use crate::shell::output;

pub(super) struct Symbol {
    pub name: String,
    pub address: u64,
    pub bytes: u64,
}

/// In the order of their names.
pub(super) fn of(program: &Path) -> Result<Vec<Symbol>> {
    let mut symbols = Vec::new();
    for line in output(Command::new("nm").args(["--print-size", "--radix=d"]).arg(program))?.lines() {
        if let [address, bytes, "t" | "T", name] = line.split(' ').collect::<Vec<_>>()[..] {
            symbols.push(Symbol { name: name.into(), address: address.parse()?, bytes: bytes.parse()? });
        }
    }
    symbols.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(symbols)
}

/// Without the hash, which changes with the version and the compiler. So a generic function has one
/// name for all its types.
pub(super) fn without_hash(name: &str) -> &str {
    name.rfind("17h").filter(|_| name.starts_with("_ZN")).map_or(name, |hash| &name[..=hash])
}
