//! From the settings to a model that can be asked: where requests go and with which key
//! ([`Destination`]), the client for it ([`ChosenModel`]), and how large its window is ([`Models`]).
//!
//! Nothing here asks the person anything. Where the settings fall short there is an [`Error`], and
//! `nur-login` fills in the rest.

#![forbid(unsafe_code)]

mod choices;
mod chosen;
mod destination;
mod detect;
mod error;
mod key_source;
mod models;
mod spares;

pub use choices::model_choices;
pub use chosen::{ChosenModel, ClientSpec, model_name};
pub use destination::Destination;
pub use detect::{default_provider, provider_ids};
pub use error::Error;
pub use key_source::{KeySource, OnSecret, chatgpt_account};
pub use models::{Models, Moment};
pub use spares::Spares;
