//! The index, in versions 2 to 4, with SHA-1 or SHA-256.

use std::{collections::HashSet, path::Path};

use crate::command::Git;

/// Two times, the device and the inode come before the mode; the owner, group and size after it.
const MODE: std::ops::Range<usize> = 24..28;
const STAT_BYTES: usize = 40;
const EXTENDED: u16 = 0x4000;

/// The bytes of an index file that is whole, and holds all of its entries itself.
#[derive(Clone, Copy, Debug)]
pub struct Index<'a> {
    bytes: &'a [u8],
    hash_bytes: usize,
}

impl<'a> Index<'a> {
    /// `None` for any other file, a split index included.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        // The file does not say which hash it uses, but it fits together with only one.
        let candidates = [20, 32].map(|hash_bytes| Self { bytes, hash_bytes });
        candidates.into_iter().find(|index| index.read(|_, _| {}).is_some())
    }

    /// Visits each entry's path, and what is staged there: its mode, object and flags.
    pub fn for_each(&self, visit: impl FnMut(&[u8], [&[u8]; 2])) {
        self.read(visit);
    }

    /// Whether the repository in `directory` lacks an object that this stages and `other` does not.
    pub fn has_lost_objects(&self, other: Option<Self>, directory: &Path) -> bool {
        const SUBMODULE: [u8; 4] = 0o160_000_u32.to_be_bytes();
        let mut objects = HashSet::new();
        self.for_each(|_, [mode, object]| {
            objects.extend((mode != SUBMODULE).then(|| object[..self.hash_bytes].to_vec()))
        });
        other.inspect(|other| {
            other.for_each(|_, [_, object]| _ = objects.remove(&object[..other.hash_bytes]))
        });
        let hex = |object: &Vec<u8>| object.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let ids: Vec<_> = objects.iter().map(hex).collect();
        !Git { directory, objects: &directory.join("objects") }
            .missing(ids.iter().map(String::as_str))
            .is_empty()
    }

    fn read(&self, mut visit: impl FnMut(&[u8], [&[u8]; 2])) -> Option<()> {
        let mut rest = self.bytes.strip_prefix(b"DIRC")?;
        let version = number(&mut rest).filter(|version| (2..=4).contains(version))?;
        let mut path = Vec::new();
        for _ in 0..number(&mut rest)? {
            let flags_at = STAT_BYTES + self.hash_bytes;
            let flags = u16::from_be_bytes(*rest.get(flags_at..)?.first_chunk()?);
            let head = rest.split_off(..flags_at + if flags & EXTENDED == 0 { 2 } else { 4 })?;
            let kept = if version == 4 { path.len().checked_sub(varint(&mut rest)?)? } else { 0 };
            path.truncate(kept);
            let len = rest.iter().position(|byte| *byte == 0)?;
            path.extend_from_slice(rest.split_off(..len)?);
            rest.split_off(..if version == 4 { 1 } else { 8 - (head.len() + len) % 8 })?;
            if usize::from(flags & 0xfff) != path.len().min(0xfff) {
                return None;
            }
            visit(&path, [&head[MODE], &head[STAT_BYTES..]]);
        }
        while rest.len() > self.hash_bytes {
            rest.split_off(..4).filter(|extension| *extension != b"link")?;
            let len = number(&mut rest)?;
            rest.split_off(..len)?;
        }
        (rest.len() == self.hash_bytes).then_some(())
    }
}

fn number(rest: &mut &[u8]) -> Option<usize> {
    Some(u32::from_be_bytes(*rest.split_off(..4)?.first_chunk()?) as usize)
}

/// Git's own encoding, in which each further byte adds one first.
fn varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *rest.split_off_first()?;
        value |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
