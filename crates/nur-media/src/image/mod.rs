mod codec;
mod pixels;

use std::fmt;

use self::codec::Format;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    #[error("it is not a PNG, JPEG, GIF or WebP image; convert it to one of these")]
    Format,
    #[error("the image is corrupt ({0})")]
    Corrupt(String),
    #[error("it has more than 130 million pixels; make a smaller copy")]
    TooManyPixels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}x{}", self.width, self.height)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ImageLimits {
    pub max_side: usize,
    pub max_bytes: usize,
}

/// Those of the strictest provider: 5 MB after base64, and 2,000 pixels a side in a request with
/// many images.
impl Default for ImageLimits {
    fn default() -> Self {
        Self { max_side: 2_000, max_bytes: 3_750_000 }
    }
}

#[derive(Clone, Debug)]
pub struct FittedImage {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
    pub size: Size,
    pub original_size: Size,
}

/// Checks an image, and makes it smaller if it passes `limits`. An animation gives its first frame.
pub fn fit_image(bytes: &[u8], limits: ImageLimits) -> Result<FittedImage, ImageError> {
    let format = Format::of(bytes).ok_or(ImageError::Format)?;
    let decoded = format.decode(bytes)?;
    let original_size = decoded.pixels.size;
    let fitted = |format: Format, bytes, size| FittedImage {
        media_type: format.media_type(),
        bytes,
        size,
        original_size,
    };
    let longest = original_size.width.max(original_size.height);
    if longest <= limits.max_side && bytes.len() <= limits.max_bytes && !decoded.is_animated {
        return Ok(fitted(format, bytes.to_vec(), original_size));
    }
    let mut side = longest.min(limits.max_side);
    loop {
        let scale = |length: usize| (length * side / longest).max(1);
        let size = Size { width: scale(original_size.width), height: scale(original_size.height) };
        let pixels = decoded.pixels.scaled(size);
        // Text in a screenshot stays sharper without loss.
        if format != Format::Jpeg {
            let png = codec::encode_png(&pixels)?;
            if png.len() <= limits.max_bytes {
                return Ok(fitted(Format::Png, png, size));
            }
        }
        let jpeg = codec::encode_jpeg(&pixels, decoded.exif.as_deref())?;
        if jpeg.len() <= limits.max_bytes || side <= 1 {
            return Ok(fitted(Format::Jpeg, jpeg, size));
        }
        side = side * 3 / 4;
    }
}
