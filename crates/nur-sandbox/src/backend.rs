use std::fmt;

use crate::{Error, Options, platform};

/// What builds the walls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Linux namespaces with seccomp.
    Namespaces {
        /// Whether build caches can be layered over the user's own, at their usual paths.
        overlays: bool,
    },
    /// Landlock with seccomp, where namespaces are refused.
    Landlock {
        abi: u32,
    },
    Seatbelt,
}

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

    /// Whether an [`Observer`](crate::Observer) is told of each write before it happens.
    pub fn sees_writes(self) -> bool {
        matches!(self, Self::Namespaces { .. } | Self::Landlock { .. })
    }

    /// What this back end leaves open, a sentence each.
    pub fn limits(self) -> Vec<&'static str> {
        match self {
            Self::Namespaces { .. } => Vec::new(),
            Self::Landlock { abi } => {
                let mut limits = vec![
                    "Protected files in the project are put back after each command, not read-only.",
                    "Files in the project cannot be hidden, so commands ask while a rule denies reading one.",
                    "Commands have no UDP and cannot write to /tmp; they have $TMPDIR.",
                ];
                if abi < 6 {
                    limits.push("Commands can signal your other programs, though not nur.");
                }
                limits
            }
            Self::Seatbelt => vec![
                "A local port that was open when the sandbox started is refused without a question.",
                "A local port that you open later can be reached.",
            ],
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Namespaces { .. } => f.write_str("namespaces with seccomp"),
            Self::Landlock { abi } => write!(f, "Landlock (ABI {abi}) with seccomp"),
            Self::Seatbelt => f.write_str("Seatbelt"),
        }
    }
}
