//! Vectors, by the fingerprint of the text that each was made from.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    store::{self, Store},
};

/// Each batch is saved as a part, and past this many they are made into one.
const MAX_PARTS: usize = 64;

/// A direction, at one byte a dimension.
#[derive(Serialize, Deserialize)]
pub(crate) struct Vector {
    /// Brings it to length 1.
    scale: f32,
    #[serde(with = "serde_bytes")]
    values: Vec<u8>,
}

impl Vector {
    pub(super) fn new(values: &[f32]) -> Self {
        let peak = values.iter().fold(f32::MIN_POSITIVE, |peak, value| peak.max(value.abs()));
        let values: Vec<_> = values.iter().map(|value| (value / peak * 127.0).round() as i8 as u8).collect();
        Self { scale: dot(&values, &values).max(1.0).sqrt().recip(), values }
    }

    /// `None` if they are from different models.
    pub(super) fn cosine(&self, other: &Self) -> Option<f32> {
        (self.values.len() == other.values.len())
            .then(|| dot(&self.values, &other.values) * self.scale * other.scale)
    }
}

fn dot(one: &[u8], other: &[u8]) -> f32 {
    one.iter().zip(other).map(|(&a, &b)| i32::from(a as i8) * i32::from(b as i8)).sum::<i32>() as f32
}

#[derive(Default)]
pub(super) struct Vectors {
    pub by_key: FxHashMap<u64, Vector>,
    parts: Vec<PathBuf>,
}

impl Vectors {
    pub(super) fn load(store: &Store) -> Result<Self> {
        let (parts, batches): (_, Vec<Vec<(u64, Vector)>>) = store.load()?.into_iter().unzip();
        Ok(Self { by_key: batches.into_iter().flatten().collect(), parts })
    }

    pub(super) fn add(&mut self, store: &Store, batch: Vec<(u64, Vector)>) -> Result<()> {
        self.parts.push(store.save(&batch)?);
        self.by_key.extend(batch);
        Ok(())
    }

    /// Once the parts are many, replaces them by one that has only the vectors still in use.
    pub(super) fn tidy(&mut self, store: &Store, in_use: &FxHashSet<u64>) -> Result<()> {
        if self.parts.len() > MAX_PARTS {
            self.by_key.retain(|key, _| in_use.contains(key));
            let whole = store.save(&Vec::from_iter(&self.by_key))?;
            self.parts.drain(..).filter(|part| *part != whole).for_each(|part| store::discard(&part));
            self.parts.push(whole);
        }
        Ok(())
    }
}
