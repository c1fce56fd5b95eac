use super::Size;

/// Rows of grey or RGB, with or without alpha, at one byte a channel.
pub(super) struct Pixels {
    pub size: Size,
    pub channels: usize,
    pub bytes: Vec<u8>,
}

impl Pixels {
    /// RGB on white, each pixel the mean of those that it covers. `to` is no larger than the image.
    pub(super) fn scaled(&self, to: Size) -> Self {
        let Size { width, height } = self.size;
        let mut bytes = Vec::with_capacity(to.width * to.height * 3);
        let columns: Vec<_> = (0..width).map(|x| x * to.width / width).collect();
        let mut sums = vec![[0_u64; 4]; to.width];
        for (y, row) in self.bytes.chunks_exact(width * self.channels).enumerate() {
            for (pixel, &column) in row.chunks_exact(self.channels).zip(&columns) {
                let [red, green, blue] = on_white(pixel);
                let sum = &mut sums[column];
                *sum = [sum[0] + red, sum[1] + green, sum[2] + blue, sum[3] + 1];
            }
            if (y + 1) * to.height / height > y * to.height / height {
                for [red, green, blue, count] in &sums {
                    bytes.extend([red, green, blue].map(|sum| (sum / count) as u8));
                }
                sums.fill([0; 4]);
            }
        }
        Self { size: to, channels: 3, bytes }
    }
}

fn on_white(pixel: &[u8]) -> [u64; 3] {
    let (colour, alpha) = match *pixel {
        [red, green, blue] => return [red.into(), green.into(), blue.into()],
        [red, green, blue, alpha] => ([red, green, blue], alpha),
        [grey, alpha] => ([grey; 3], alpha),
        _ => ([pixel[0]; 3], u8::MAX),
    };
    colour.map(|channel| 255 - (255 - u64::from(channel)) * u64::from(alpha) / 255)
}
