//! Names and ids that every vendor accepts.

use std::borrow::Cow;

const ALPHABET: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const MAX_NAME: usize = 64;
pub(super) const ID_LENGTH: usize = 9;

pub(super) fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// The name itself if it is valid everywhere, else a valid one that stands for it alone.
pub(crate) fn portable_name(name: &str) -> Cow<'_, str> {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && name.len() <= MAX_NAME && name.chars().all(is_plain) {
        return name.into();
    }
    let plain: String =
        name.chars().map(|c| if is_plain(c) { c } else { '_' }).take(MAX_NAME - ID_LENGTH - 2).collect();
    format!("{}{plain}_{}", if starts_well { "" } else { "_" }, derived_id(name)).into()
}

/// An id for a call that came without one.
pub(crate) fn fresh_id() -> String {
    spell(fastrand::u64(..))
}

/// FNV-1a, because the id must be the same in every run and every release.
pub(super) fn derived_id(seed: &str) -> String {
    spell(
        seed.bytes()
            .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)),
    )
}

fn spell(number: u64) -> String {
    (0..ID_LENGTH as u32)
        .map(|place| char::from(ALPHABET[(number / 62u64.pow(place) % 62) as usize]))
        .collect()
}
