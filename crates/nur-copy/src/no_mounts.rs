//! Only Linux has mount namespaces.

use std::{
    io,
    path::{Path, PathBuf},
};

pub(crate) fn are_available() -> bool {
    false
}

#[derive(Debug)]
pub(crate) enum Covered {}

impl Covered {
    pub(crate) fn enter(_project: &Path, _tree: &Path) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn path(&self) -> PathBuf {
        match *self {}
    }
}

pub(crate) fn lay_over(_lower: &Path, _layer: &Path, _target: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn borrow(_source: &Path, _target: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn unmount(_target: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
