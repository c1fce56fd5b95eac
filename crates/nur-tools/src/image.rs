use std::{fs::File, io, io::Read, path::Path};

use base64::{Engine, engine::general_purpose::STANDARD};
use nur_model::Image;

#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("it is not a PNG, JPEG, GIF or WebP image; convert it to one of these")]
    Format,
    #[error("it is larger than the 3.75 MB that models accept; make a smaller copy")]
    TooLarge,
}

/// Reads an image for a model. Its type comes from its content, since vendors check that.
pub fn load_image(path: &Path) -> Result<Image, ImageError> {
    let mut bytes = Vec::new();
    File::open(path)?.take(Image::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let media_type = Image::media_type_of(&bytes).ok_or(ImageError::Format)?;
    if bytes.len() > Image::MAX_BYTES {
        return Err(ImageError::TooLarge);
    }
    Ok(Image { media_type: media_type.into(), data: STANDARD.encode(bytes) })
}
