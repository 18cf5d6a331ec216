//! The pixels of texture files.

use std::io::Cursor;

use glam::Vec3;
use kinerig_anim::{CollectVec, MapEach};
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

/// The media type of an image that glTF allows, from its first bytes.
pub(crate) fn media_type(bytes: &[u8]) -> Option<&'static str> {
    const SIGNATURES: [(usize, &[u8], &str); 6] = [
        (0, b"\x89PNG", "image/png"),
        (0, b"\xff\xd8\xff", "image/jpeg"),
        (8, b"WEBP", "image/webp"),
        (0, b"\xabKTX 20", "image/ktx2"),
        (4, b"ftypavi", "image/avif"),
        (0, b"DDS ", "image/vnd-ms.dds"),
    ];
    let found = SIGNATURES.iter().find(|(at, magic, _)| bytes.get(*at..).is_some_and(|rest| rest.starts_with(magic)));
    found.map(|signature| signature.2)
}

/// Whether the bytes start as an image of any format that authoring tools use.
pub(crate) fn is_image(bytes: &[u8]) -> bool {
    const SIGNATURES: [&[u8]; 7] = [b"BM", b"II*\0", b"MM\0*", b"8BPS", b"v/1\x01", b"#?RADIANCE", b"GIF8"];
    let is_tga =
        matches!(bytes, [_, 0 | 1, 1..=3 | 9..=11, ..]) && matches!(bytes.get(16), Some(8 | 15 | 16 | 24 | 32));
    media_type(bytes).is_some() || is_tga || SIGNATURES.iter().any(|magic| bytes.starts_with(magic))
}

pub(crate) fn srgb_to_linear(c: f32) -> f32 {
    if c <= 0.04045 { c / 12.92 } else { libm::powf((c + 0.055) / 1.055, 2.4) }
}

pub(crate) fn linear_to_srgb(c: f32) -> f32 {
    if c <= 0.003_130_8 { c * 12.92 } else { 1.055 * libm::powf(c, 1.0 / 2.4) - 0.055 }
}

/// 8-bit pixels of 1 to 4 channels, the top row first.
pub(crate) struct Image {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<u8>,
}

/// Room for at most an 8,192-pixel square with alpha. A header alone can claim any size.
fn buffer(size: Option<usize>) -> Option<Vec<u8>> {
    size.filter(|&size| size <= 1 << 28).map(|size| vec![0; size])
}

impl Image {
    /// Of a PNG, JPEG, WebP or TGA file.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let ((width, height), pixels) = match media_type(bytes) {
            Some("image/png") => {
                let mut decoder = png::Decoder::new(Cursor::new(bytes));
                decoder.set_transformations(png::Transformations::normalize_to_color8());
                let mut decoder = decoder.read_info().ok()?;
                let mut pixels = buffer(decoder.output_buffer_size())?;
                let frame = decoder.next_frame(&mut pixels).ok()?;
                pixels.truncate(frame.buffer_size());
                ((frame.width as usize, frame.height as usize), pixels)
            }
            Some("image/jpeg") => {
                let options = DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::RGB);
                let mut decoder = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(bytes), options);
                decoder.decode_headers().ok()?;
                let mut pixels = buffer(decoder.output_buffer_size())?;
                decoder.decode_into(&mut pixels).ok()?;
                (decoder.dimensions()?, pixels)
            }
            Some("image/webp") => {
                let mut decoder = image_webp::WebPDecoder::new(Cursor::new(bytes)).ok()?;
                let mut pixels = buffer(decoder.output_buffer_size())?;
                decoder.read_image(&mut pixels).ok()?;
                let (width, height) = decoder.dimensions();
                ((width as usize, height as usize), pixels)
            }
            Some(_) => return None,
            None => decode_tga(bytes)?,
        };
        (1..=pixels.len()).contains(&(width * height)).then_some(Self { width, height, pixels })
    }

    /// An image of the first `channels` of each pixel that `pixel` gives for a column and a row.
    pub fn from_fn([width, height]: [usize; 2], channels: usize, pixel: &dyn Fn(usize, usize) -> [u8; 4]) -> Self {
        let mut pixels = Vec::with_capacity(width * height * channels);
        for y in 0..height {
            (0..width).for_each(|x| pixels.extend_from_slice(&pixel(x, y)[..channels]));
        }
        Self { width, height, pixels }
    }

    fn channels(&self) -> usize {
        self.pixels.len() / (self.width * self.height)
    }

    pub fn has_transparency(&self) -> bool {
        let channels = self.channels();
        channels.is_multiple_of(2) && self.pixels.chunks(channels).any(|pixel| pixel[channels - 1] < u8::MAX)
    }

    pub fn rgba(&self, x: usize, y: usize) -> [u8; 4] {
        let channels = self.channels();
        match self.pixels[(y * self.width + x) * channels..][..channels] {
            [r, g, b, a] => [r, g, b, a],
            [r, g, b] => [r, g, b, u8::MAX],
            [grey, a] => [grey, grey, grey, a],
            ref one => [one[0], one[0], one[0], u8::MAX],
        }
    }

    /// The linear colour at a place whose coordinates run from 0 to 1, from the top left.
    pub fn sample(&self, x: f32, y: f32) -> Vec3 {
        let texel = |fraction: f32, size: usize| ((fraction * size as f32) as usize).min(size - 1);
        let [r, g, b, _] = self.rgba(texel(x, self.width), texel(y, self.height));
        (Vec3::from([r, g, b].map_each(f32::from)) / 255.0).map(srgb_to_linear)
    }

    pub fn to_png(&self) -> Option<Vec<u8>> {
        use png::ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width as u32, self.height as u32);
        encoder.set_color(*[Grayscale, GrayscaleAlpha, Rgb, Rgba].get(self.channels() - 1)?);
        encoder.set_compression(png::Compression::Fast);
        encoder.write_header().ok()?.write_image_data(&self.pixels).ok()?;
        Some(bytes)
    }
}

/// A grey or true-colour TGA, plain or in runs. The `image` crate would add a twentieth to the time of a build.
fn decode_tga(bytes: &[u8]) -> Option<((usize, usize), Vec<u8>)> {
    const TOP_ROW_FIRST: u8 = 0x20;
    let (header, rest) = bytes.split_first_chunk::<18>()?;
    let &[id_length, 0, kind @ (2 | 3 | 10 | 11), .., w0, w1, h0, h1, bits @ (8 | 24 | 32), flags] = header else {
        return None;
    };
    let [width, height] = [[w0, w1], [h0, h1]].map_each(|size| usize::from(u16::from_le_bytes(size)));
    let channels = usize::from(bits / 8);
    let mut data = rest.get(id_length.into()..)?;
    let mut pixels = buffer(Some(width * height * channels)).filter(|pixels| !pixels.is_empty())?;
    let mut unfilled = &mut pixels[..];
    while !unfilled.is_empty() {
        let packet = if kind > 8 { Some(*data.split_off_first()?) } else { None };
        let length = packet.map_or(unfilled.len(), |packet| (usize::from(packet & 0x7f) + 1) * channels);
        let stored = data.split_off(..if packet >= Some(0x80) { channels } else { length })?;
        unfilled.split_off_mut(..length)?.chunks_mut(stored.len()).for_each(|part| part.copy_from_slice(stored));
    }
    if channels >= 3 {
        pixels.chunks_mut(channels).for_each(|pixel| pixel.swap(0, 2));
    }
    if flags & TOP_ROW_FIRST == 0 {
        pixels = pixels.rchunks(width * channels).flatten().copied().collect_vec();
    }
    Some(((width, height), pixels))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tga_in_runs_has_its_bottom_row_first_and_blue_first() {
        let header = [0, 0, 10, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 2, 0, 24, 0];
        let file = [&header[..], &[0x81, 1, 2, 3], &[0x01, 4, 5, 6, 7, 8, 9]].concat();
        assert_eq!(Image::decode(&file).unwrap().pixels, [6, 5, 4, 9, 8, 7, 3, 2, 1, 3, 2, 1]);
        assert!((0..file.len()).all(|length| Image::decode(&file[..length]).is_none()));
    }
}
