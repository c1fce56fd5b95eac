//! Prints the text of each PDF, and what becomes of each image.
//!
//! `cargo run -p nur-media --example inspect -- FILE...`

use std::error::Error;

use nur_media::{ImageLimits, Pdf, fit_image};

fn main() -> Result<(), Box<dyn Error>> {
    for path in std::env::args().skip(1) {
        let bytes = std::fs::read(&path)?;
        if Pdf::is_pdf(&bytes) {
            let pdf = Pdf::open(&bytes)?;
            for number in 1..=pdf.page_count() {
                println!("[{path}, page {number}]\n{}", pdf.page_text(number)?);
            }
            continue;
        }
        match fit_image(&bytes, ImageLimits::default()) {
            Ok(image) => {
                println!("{path}: {} to {}, {} bytes", image.original_size, image.size, image.bytes.len())
            }
            Err(error) => println!("{path}: {error}"),
        }
    }
    Ok(())
}
