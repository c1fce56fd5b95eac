use std::fmt;

/// What builds the walls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Linux namespaces with seccomp.
    Namespaces {
        /// Whether build caches can be layered over the user's own, at their usual paths.
        overlays: bool,
    },
    /// Linux namespaces alone, where no system call can be handed to the parent: a process can have
    /// one seccomp listener, and WSL takes it for mirrored networking.
    Isolated {
        overlays: bool,
    },
    /// Landlock with seccomp, where namespaces are refused.
    Landlock {
        abi: u32,
    },
    Seatbelt,
}

impl Backend {
    pub fn has_namespaces(self) -> bool {
        matches!(self, Self::Namespaces { .. } | Self::Isolated { .. })
    }

    pub(crate) fn has_overlays(self) -> bool {
        matches!(self, Self::Namespaces { overlays: true } | Self::Isolated { overlays: true })
    }

    /// Whether every connection is put to [`Decide`](crate::Decide), and not only those through the
    /// proxy. If not, [`Policy::open_network`](crate::Policy::open_network) lets any through.
    pub fn sees_connections(self) -> bool {
        self.sees_writes()
    }

    /// Whether an [`Observer`](crate::Observer) is told of each write before it happens.
    pub fn sees_writes(self) -> bool {
        matches!(self, Self::Namespaces { .. } | Self::Landlock { .. })
    }

    /// What this back end leaves open, a sentence each.
    pub fn limits(self) -> Vec<&'static str> {
        match self {
            Self::Namespaces { .. } => Vec::new(),
            Self::Isolated { .. } => vec![
                "The one seccomp listener is taken, as by WSL's mirrored networking or a sandbox around nur.",
                "So commands reach the network only through the proxy, and their servers only each other.",
            ],
            Self::Landlock { abi } => {
                let mut limits = vec![
                    "Protected files in the project are checked call by call, not read-only.",
                    "Files in the project cannot be hidden, so commands ask while a rule denies reading one.",
                    "Commands cannot send UDP or write to /tmp; they have $TMPDIR.",
                ];
                if abi < 6 {
                    limits.push("Commands can signal your other programs, though not nur.");
                }
                limits
            }
            Self::Seatbelt => vec![
                "One of your local ports is refused without a question, unless a rule names it.",
                "A local port that you open while a command runs can be reached.",
                "Other machines can reach a command's server if it listens on every address.",
            ],
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Namespaces { .. } => f.write_str("namespaces with seccomp"),
            Self::Isolated { .. } => f.write_str("namespaces with a private network"),
            Self::Landlock { abi } => write!(f, "Landlock (ABI {abi}) with seccomp"),
            Self::Seatbelt => f.write_str("Seatbelt"),
        }
    }
}
