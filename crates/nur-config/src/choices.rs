//! Settings that take one of a few names.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::schema::{Names, choose};

macro_rules! choice {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $text:literal $(| $alias:literal)*,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $text)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            pub(crate) const NAMES: Names = &[$(&[$text $(, $alias)*]),*];

            pub fn as_str(self) -> &'static str {
                Self::NAMES[self as usize][0]
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        /// Takes any of the spellings, in any letter case. The error lists the choices.
        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                choose(Self::NAMES, text).map(|index| Self::ALL[index])
            }
        }
    };
}

choice! {
    /// What runs without asking.
    Mode {
        Plan = "plan",
        Never = "never",
        Manual = "manual" | "on-request",
        AutoEdit = "auto-edit",
        AcceptEdits = "accept-edits",
        Auto = "auto",
        OnFailure = "on-failure",
        Yolo = "yolo",
    }
}

choice! {
    /// How deeply a model reasons.
    Effort {
        None = "none",
        Minimal = "minimal",
        Low = "low",
        Medium = "medium",
        High = "high",
        Xhigh = "xhigh",
        Max = "max",
    }
}

choice! {
    /// How long a provider is asked to cache a prompt.
    CacheLifetime {
        Auto = "auto",
        Short = "short",
        Long = "long",
    }
}

choice! {
    /// Whose keys the terminal UI's editor has.
    EditorMode {
        Emacs = "emacs" | "normal" | "default",
        Vim = "vim" | "vi",
    }
}

choice! {
    /// A wire API.
    Api {
        Responses = "responses",
        Chat = "chat",
        Messages = "messages",
    }
}

choice! {
    /// Another agent whose settings files can be read.
    Product {
Claude = "claude" | "claude-code",
Codex = "codex",
Lurus = "lurus",
        FluxCli = "flux-cli" | "flux",
    }
}

impl Product {
    /// The name that its makers give it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Lurus => "Lurus",
            Self::FluxCli => "Flux-CLI",
        }
    }
}

choice! {
    /// What a hook is told, and what its exit code means.
    HookContract {
        Nur = "nur",
        Claude = "claude" | "claude-code",
        Codex = "codex",
    }
}

choice! {
    /// A service behind `web_search`.
    SearchBackend {
        DuckDuckGo = "duckduckgo",
        Searxng = "searxng",
        Brave = "brave",
        Tavily = "tavily",
    }
}

choice! {
    /// When a hook runs.
    HookEvent {
        SessionStart = "SessionStart",
        UserPromptSubmit = "UserPromptSubmit" | "before_agent",
        PreToolUse = "PreToolUse" | "before_tool" | "pre_tool",
        PermissionRequest = "PermissionRequest",
        PostToolUse = "PostToolUse" | "after_tool" | "post_tool",
        PostToolUseFailure = "PostToolUseFailure",
        Stop = "Stop" | "after_agent",
        SubagentStart = "SubagentStart",
        SubagentStop = "SubagentStop",
        PreCompact = "PreCompact",
        Notification = "Notification",
        Error = "Error" | "on_error",
        SessionEnd = "SessionEnd",
    }
}
