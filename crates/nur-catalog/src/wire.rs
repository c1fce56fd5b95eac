/// The API that an endpoint speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Responses,
    Chat,
    Messages,
}

impl Wire {
    pub const ALL: [Self; 3] = [Self::Responses, Self::Chat, Self::Messages];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Responses => "responses",
            Self::Chat => "chat",
            Self::Messages => "messages",
        }
    }

    /// Where its requests go, below the base URL.
    pub fn path(self) -> &'static str {
        if self == Self::Chat { "chat/completions" } else { self.as_str() }
    }
}
