//! Makes images and PDF files fit for a model. Both are pure functions of bytes, and block.
//!
//! - [`fit_image`] decodes an image, so that a corrupt one is refused here and not by a provider on
//!   every later request. One that is too large is scaled down, and any other is left as it is.
//! - [`Pdf`] gives the text of each page, with lines and spaces where the page shows them.
//!
//! ```
//! let error = nur_media::fit_image(b"\x89PNG\r\n\x1a\n", nur_media::ImageLimits::default()).unwrap_err();
//! assert!(matches!(error, nur_media::ImageError::Corrupt(_)));
//! ```

#![forbid(unsafe_code)]

mod image;
mod pdf;

pub use image::{FittedImage, ImageError, ImageLimits, Size, fit_image};
pub use pdf::{Pdf, PdfError};
