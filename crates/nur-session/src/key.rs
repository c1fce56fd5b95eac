use std::marker::PhantomData;

use serde::{Serialize, de::DeserializeOwned};

use crate::{error::Error, journal::Journal};

/// The name of one of a journal's values, with the type that it holds.
#[derive(Debug)]
pub struct Key<T> {
    pub(crate) name: &'static str,
    value: PhantomData<fn() -> T>,
}

impl<T> Key<T> {
    pub const fn new(name: &'static str) -> Self {
        Self { name, value: PhantomData }
    }
}

impl Journal {
    /// `None` if it is unset, or holds something else.
    pub fn get<T: DeserializeOwned>(&self, key: Key<T>) -> Option<T> {
        self.value(key.name)
    }

    pub fn set<T: Serialize>(&mut self, key: Key<T>, value: &T) -> Result<(), Error> {
        self.set_value(key.name, value)
    }

    pub fn unset<T>(&mut self, key: Key<T>) -> Result<(), Error> {
        self.set_value(key.name, &())
    }
}
