use std::{fs::File, io, io::Read, path::Path};

use base64::{Engine, engine::general_purpose::STANDARD};
use nur_model::Image;

/// The strictest vendor takes 5 MB, counted after base64.
const MAX_BYTES: usize = 3_750_000;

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
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let media_type = media_type(&bytes).ok_or(ImageError::Format)?;
    if bytes.len() > MAX_BYTES {
        return Err(ImageError::TooLarge);
    }
    Ok(Image { media_type: media_type.into(), data: STANDARD.encode(bytes) })
}

pub(crate) fn media_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
