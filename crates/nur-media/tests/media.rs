use lopdf::{Document, Stream, dictionary};
use nur_media::*;

fn noise(count: usize) -> Vec<u8> {
    (0..count as u32).map(|n| (n.wrapping_mul(n).wrapping_mul(0x9e37_79b1) >> 24) as u8).collect()
}

fn png(width: u32, height: u32, rgba: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(rgba).unwrap();
    bytes
}

fn samples() -> Vec<Vec<u8>> {
    let rgba = noise(64 * 48 * 4);
    let mut jpeg = Vec::new();
    jpeg_encoder::Encoder::new(&mut jpeg, 90).encode(&rgba, 64, 48, jpeg_encoder::ColorType::Rgba).unwrap();
    let mut webp = Vec::new();
    image_webp::WebPEncoder::new(&mut webp).encode(&rgba, 64, 48, image_webp::ColorType::Rgba8).unwrap();
    let mut encoder = gif::Encoder::new(Vec::new(), 64, 48, &noise(768)).unwrap();
    encoder.write_frame(&gif::Frame::from_indexed_pixels(64, 48, noise(64 * 48), None)).unwrap();
    vec![png(64, 48, &rgba), jpeg, webp, encoder.into_inner().unwrap()]
}

#[test]
fn an_image_that_fits_is_untouched_and_one_cut_short_is_refused() {
    for bytes in samples() {
        assert_eq!(fit_image(&bytes, ImageLimits::default()).unwrap().bytes, bytes);
        for length in [20, bytes.len() / 2] {
            let cut = fit_image(&bytes[..length], ImageLimits::default());
            assert!(matches!(cut, Err(ImageError::Corrupt(_))), "{:?} at {length}", &bytes[..4]);
        }
    }
    assert!(matches!(fit_image(b"<svg/>", ImageLimits::default()), Err(ImageError::Format)));
}

#[test]
fn a_large_image_shrinks_to_both_limits_and_stays_an_image() {
    for bytes in samples() {
        let fitted = fit_image(&bytes, ImageLimits { max_side: 20, max_bytes: 1 << 20 }).unwrap();
        assert_eq!(fitted.size, Size { width: 20, height: 15 });
        let light = fit_image(&bytes, ImageLimits { max_side: 100, max_bytes: 1_000 }).unwrap();
        assert!(light.bytes.len() <= 1_000);
        assert_eq!(fit_image(&light.bytes, ImageLimits::default()).unwrap().size, light.size);
    }
}

#[test]
fn scaling_keeps_colours_and_shows_clear_pixels_as_white() {
    let row = [[255, 0, 0, 255], [255, 0, 0, 255], [0, 0, 0, 0], [0, 0, 0, 0]].concat();
    let fitted = fit_image(&png(4, 1, &row), ImageLimits { max_side: 2, max_bytes: 1 << 20 }).unwrap();
    let mut pixels = [0; 6];
    png::Decoder::new(std::io::Cursor::new(fitted.bytes))
        .read_info()
        .unwrap()
        .next_frame(&mut pixels)
        .unwrap();
    assert_eq!(pixels, [255, 0, 0, 255, 255, 255]);
}

#[test]
fn a_pages_positions_become_spaces_and_lines() {
    let mut document = Document::with_version("1.5");
    let pages = document.new_object_id();
    let text = "BT /F 10 Tf 0 700 Td [(To) 30 (tal) -300 (due)] TJ 0 -12 Td (4) Tj 5 0 Td (2) Tj ET /Loop Do";
    let content = document.add_object(Stream::new(dictionary! {}, text.into()));
    let form =
        document.add_object(Stream::new(dictionary! { "Subtype" => "Form" }, "/Loop Do /Loop Do".into()));
    let page =
        document.add_object(dictionary! { "Type" => "Page", "Parent" => pages, "Contents" => content });
    let font = dictionary! { "Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica" };
    let resources =
        dictionary! { "Font" => dictionary! { "F" => font }, "XObject" => dictionary! { "Loop" => form } };
    let tree = dictionary! { "Type" => "Pages", "Kids" => vec![page.into()], "Count" => 1, "Resources" => resources };
    document.objects.insert(pages, tree.into());
    let root = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => pages });
    document.trailer.set("Root", root);
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();

    let pdf = Pdf::open(&bytes).unwrap();
    assert_eq!(pdf.page_text(1).unwrap(), "Total due\n42");
    assert!(matches!(pdf.page_text(2), Err(PdfError::NoSuchPage(2))));
    assert!(matches!(Pdf::open(b"%PDF-1.4 and no more"), Err(PdfError::Damaged(_))));
}
