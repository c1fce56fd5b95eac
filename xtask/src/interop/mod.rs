//! nur against programs that other people wrote. Each part installs what it needs under
//! `target/interop`, and fails if it cannot run.

use crate::shell::Part;

#[rustfmt::skip]
pub(crate) const PARTS: &[Part] = &[
];
