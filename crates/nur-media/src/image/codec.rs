//! The four formats that providers take. The codecs are used directly, since `image` would add its
//! colour management to the binary, and forgives a JPEG that is cut short.

use std::{fmt::Display, io::Cursor};

use zune_jpeg::zune_core::{colorspace::ColorSpace, options::DecoderOptions};

use super::{ImageError, Size, pixels::Pixels};

const MAX_PIXELS: usize = 130_000_000;
const JPEG_QUALITY: u8 = 85;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Png,
    Jpeg,
    Gif,
    WebP,
}

pub(super) struct Decoded {
    pub pixels: Pixels,
    pub is_animated: bool,
    /// It says which way up a photograph is.
    pub exif: Option<Vec<u8>>,
}

impl Format {
    pub(super) fn of(bytes: &[u8]) -> Option<Self> {
        match bytes.first()? {
            0x89 if bytes[1..].starts_with(b"PNG") => Some(Self::Png),
            0xff if bytes.get(1) == Some(&0xd8) => Some(Self::Jpeg),
            b'G' if bytes.starts_with(b"GIF8") => Some(Self::Gif),
            b'R' if bytes.get(8..12) == Some(b"WEBP") => Some(Self::WebP),
            _ => None,
        }
    }

    pub(super) fn media_type(self) -> &'static str {
        match self {
            Self::Png => "image/png",
            Self::Jpeg => "image/jpeg",
            Self::Gif => "image/gif",
            Self::WebP => "image/webp",
        }
    }

    pub(super) fn decode(self, bytes: &[u8]) -> Result<Decoded, ImageError> {
        match self {
            Self::Png => decode_png(bytes),
            Self::Jpeg => decode_jpeg(bytes),
            Self::Gif => decode_gif(bytes),
            Self::WebP => decode_webp(bytes),
        }
    }
}

fn corrupt(error: impl Display) -> ImageError {
    ImageError::Corrupt(error.to_string().trim().trim_matches(['"', '.']).into())
}

/// Room for an image, once its header has been believed.
fn blank(width: usize, height: usize, channels: usize) -> Result<Pixels, ImageError> {
    match width.saturating_mul(height) {
        0 => Err(corrupt("it has no pixels")),
        count @ ..=MAX_PIXELS => {
            Ok(Pixels { size: Size { width, height }, channels, bytes: vec![0; count * channels] })
        }
        _ => Err(ImageError::TooManyPixels),
    }
}

fn decode_png(bytes: &[u8]) -> Result<Decoded, ImageError> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(corrupt)?;
    let (width, height) = reader.info().size();
    let mut pixels = blank(width as usize, height as usize, reader.output_color_type().0.samples())?;
    reader.next_frame(&mut pixels.bytes).map_err(corrupt)?;
    reader.finish().map_err(corrupt)?;
    Ok(Decoded { pixels, is_animated: reader.info().is_animated(), exif: None })
}

fn decode_jpeg(bytes: &[u8]) -> Result<Decoded, ImageError> {
    let options = DecoderOptions::default().set_strict_mode(true).jpeg_set_out_colorspace(ColorSpace::RGB);
    let options = options.set_max_width(u16::MAX.into()).set_max_height(u16::MAX.into());
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(Cursor::new(bytes), options);
    decoder.decode_headers().map_err(corrupt)?;
    let (width, height) = decoder.output_dimensions().unwrap_or_default();
    let channels = decoder.output_colorspace().map_or(3, |space| space.num_components());
    let mut pixels = blank(width, height, channels)?;
    decoder.decode_into(&mut pixels.bytes).map_err(corrupt)?;
    Ok(Decoded { pixels, is_animated: false, exif: decoder.exif().cloned() })
}

fn decode_gif(bytes: &[u8]) -> Result<Decoded, ImageError> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(bytes).map_err(corrupt)?;
    let frame = decoder.next_frame_info().map_err(corrupt)?.ok_or_else(|| corrupt("it has no frame"))?;
    let mut pixels = blank(frame.width.into(), frame.height.into(), 4)?;
    decoder.read_into_buffer(&mut pixels.bytes).map_err(corrupt)?;
    let is_animated = !matches!(decoder.next_frame_info(), Ok(None));
    Ok(Decoded { pixels, is_animated, exif: None })
}

fn decode_webp(bytes: &[u8]) -> Result<Decoded, ImageError> {
    let mut decoder = image_webp::WebPDecoder::new(Cursor::new(bytes)).map_err(corrupt)?;
    let (width, height) = decoder.dimensions();
    let mut pixels = blank(width as usize, height as usize, 3 + usize::from(decoder.has_alpha()))?;
    decoder.read_image(&mut pixels.bytes).map_err(corrupt)?;
    Ok(Decoded { pixels, is_animated: decoder.is_animated(), exif: None })
}

pub(super) fn encode_png(rgb: &Pixels) -> Result<Vec<u8>, ImageError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, rgb.size.width as u32, rgb.size.height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header().map_err(corrupt)?;
    writer.write_image_data(&rgb.bytes).and_then(|()| writer.finish()).map_err(corrupt)?;
    Ok(bytes)
}

pub(super) fn encode_jpeg(rgb: &Pixels, exif: Option<&[u8]>) -> Result<Vec<u8>, ImageError> {
    let mut bytes = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut bytes, JPEG_QUALITY);
    if let Some(exif) = exif {
        encoder.add_exif_metadata(exif).map_err(corrupt)?;
    }
    encoder.encode_image(rgb).map_err(corrupt)?;
    Ok(bytes)
}

/// `Encoder::encode` would bring in a copy of the encoder for each of nine layouts.
impl jpeg_encoder::ImageBuffer for &Pixels {
    fn get_jpeg_color_type(&self) -> jpeg_encoder::JpegColorType {
        jpeg_encoder::JpegColorType::Ycbcr
    }

    fn width(&self) -> u16 {
        self.size.width as u16
    }

    fn height(&self) -> u16 {
        self.size.height as u16
    }

    fn fill_buffers(&self, y: u16, buffers: &mut [Vec<u8>; 4]) {
        let row = self.bytes.chunks_exact(self.size.width * 3).nth(y.into()).unwrap_or_default();
        for pixel in row.chunks_exact(3) {
            let channels: [u8; 3] = jpeg_encoder::rgb_to_ycbcr(pixel[0], pixel[1], pixel[2]).into();
            for (buffer, channel) in buffers.iter_mut().zip(channels) {
                buffer.push(channel);
            }
        }
    }
}
