//! What is known of providers and models before any request.
//!
//! A provider is a row of [`PROVIDERS`]: an address, a wire, the variables that hold its key, and
//! its [`Quirk`]s. A model is a row of a table that `cargo xtask prices` writes. The table is
//! searched as text, so it costs nothing until it is used.
//!
//! ```
//! use nur_catalog::{ModelInfo, Provider, Wire};
//!
//! let provider = Provider::at("https://api.anthropic.com").unwrap();
//! assert_eq!(provider.wire, Wire::Messages);
//! let model = ModelInfo::of(provider, "claude-sonnet-5-5", provider.base_url);
//! assert_eq!(model.price.unwrap().rates.input, 2.0);
//! ```

#![forbid(unsafe_code)]

mod effort;
mod model_info;
mod price;
mod provider;
mod wire;

pub use effort::Effort;
pub use model_info::ModelInfo;
pub use price::{OffPeak, Price, Rates};
pub use provider::{Address, PROVIDERS, Provider, Quirk, is_loopback};
pub use wire::Wire;
