//! Images on their way to a model.

use std::{fs::File, io, io::Read, path::Path};

use base64::{Engine, engine::general_purpose::STANDARD};
use nur_media::{FittedImage, ImageLimits, fit_image};
use nur_model::{Content, Image};

const MAX_FILE_BYTES: u64 = 128 << 20;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error(transparent)]
    Unusable(#[from] nur_media::ImageError),
    #[error("the image is not valid base64")]
    Encoding,
    #[error("it is over 128 MB; make a smaller copy")]
    TooLarge,
}

/// Reads an image for a model, and scales it down if need be. Its type comes from its content,
/// since vendors check that. Blocks.
pub fn load_image(path: &Path) -> Result<Image, ImageError> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(ImageError::TooLarge);
    }
    Ok(fit(&bytes)?.0)
}

/// The same for an image from a clipboard, an editor or another program.
pub fn prepare_image(image: &Image) -> Result<Image, ImageError> {
    Ok(fit(&STANDARD.decode(image.data.trim()).map_err(|_| ImageError::Encoding)?)?.0)
}

/// Prepares each image of a tool's result, and puts the reason in the place of one that cannot be sent.
pub fn prepare_images(content: &mut [Content]) {
    for piece in content {
        if let Content::Image(image) = piece {
            *piece = prepare_image(image).map_or_else(
                |error| Content::text(format!("[An image is left out: {error}.]")),
                Content::Image,
            );
        }
    }
}

/// With a few words on its type and size.
pub(crate) fn fit(bytes: &[u8]) -> Result<(Image, String), ImageError> {
    let FittedImage { media_type, bytes, size, original_size } = fit_image(bytes, ImageLimits::default())?;
    let scaled = if size == original_size {
        String::new()
    } else {
        format!(", scaled from {original_size} to {size}")
    };
    Ok((
        Image { media_type: media_type.into(), data: STANDARD.encode(bytes) },
        format!("{media_type}{scaled}"),
    ))
}
