use crate::{Backend, Error, Options, platform};

impl Backend {
    /// Whether any back end works here. It starts no process on a system that has Landlock.
    pub fn check(options: &Options) -> Result<(), Error> {
        platform::check(options)
    }

    /// The strongest back end that works here, found by trying it. This blocks for a few
    /// milliseconds.
    pub fn detect(options: &Options) -> Result<Self, Error> {
        platform::detect(options)
    }
}
