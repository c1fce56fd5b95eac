use nur_model::ModelError;
use nur_protocol::StopReason;

/// A reason to stop early, with one line for the person.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Halt {
    pub reason: StopReason,
    pub message: String,
    /// What the model or its provider did, where that is why.
    pub fault: Option<Fault>,
}

/// How a model failed the loop.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    #[error(transparent)]
    Request(ModelError),
    #[error("The model declined to go on. Rephrase the request.")]
    Declined,
    #[error("The model keeps running into its output limit.")]
    OutputLimit,
    #[error("The model keeps sending empty replies. Send a message to try again, or use another model.")]
    EmptyReply,
}

impl Halt {
    pub fn new(reason: StopReason, message: impl ToString) -> Self {
        Self { reason, message: message.to_string(), fault: None }
    }

    /// A failure of the system or a provider.
    pub fn error(message: impl ToString) -> Self {
        Self::new(StopReason::Error, message)
    }

    /// A mistake in the request or the settings.
    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StopReason::Invalid, message)
    }

    pub fn interrupted() -> Self {
        Self::new(StopReason::Interrupted, "Interrupted.")
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        let reason = match fault {
            Fault::Request(ModelError::Budget(_)) => StopReason::Budget,
            _ => StopReason::Error,
        };
        Self { reason, message: fault.to_string(), fault: Some(fault) }
    }
}

impl From<ModelError> for Halt {
    fn from(error: ModelError) -> Self {
        Fault::Request(error).into()
    }
}
