//! One colour for each vertex, from its material, vertex colour and texture, for pictures.

use std::collections::HashMap;
use std::io::Cursor;

use glam::{Affine2, Vec2, Vec3};
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::accessor::{BufferView, Reader, VEC2, VEC3, VEC4};
use super::json::{GltfResult, JsonCursor};
use super::resources::media_type;
use crate::gltf_source::Vertices;

/// Colours primitives, decoding each image once.
#[derive(Default)]
pub(super) struct VertexColorReader {
    images: HashMap<usize, Option<Image>>,
}

impl VertexColorReader {
    pub fn colors(
        &mut self,
        reader: &mut Reader,
        primitive: &JsonCursor,
        vertices: &Vertices,
    ) -> GltfResult<Vec<Vec3>> {
        let mut colors = Vec::new();
        if let Some(index) = primitive.get("material").if_present() {
            let material = reader.lookup("materials", &index)?;
            let glossy = material.get("extensions").get("KHR_materials_pbrSpecularGlossiness");
            let (model, factor, texture) = match material.get("pbrMetallicRoughness") {
                metallic if metallic.exists() || !glossy.exists() => (metallic, "baseColorFactor", "baseColorTexture"),
                _ => (glossy, "diffuseFactor", "diffuseTexture"),
            };
            colors = vec![Vec3::from_slice(&model.get(factor).floats_or([1.0; 4])?); vertices.kept.len()];
            // A texture only tints a picture, so a broken one does not stop the model from loading.
            if let Some(texture) = model.get(texture).if_present().filter(|_| reader.options.colors)
                && let Err(error) = self.apply_texture(reader, &texture, primitive, vertices, &mut colors)
            {
                reader
                    .warnings
                    .push(kinerig_anim::Diagnostic::warning(error.message).with_note("its texture is not shown"));
            }
        }
        if let Some(index) = primitive.get("attributes").get("COLOR_0").if_present() {
            let ty = if reader.lookup("accessors", &index)?.value["type"] == VEC3.name { VEC3 } else { VEC4 };
            let floats = reader.unchecked_floats(&index, ty, Some(vertices.count))?;
            colors.resize(vertices.kept.len(), Vec3::ONE);
            for (color, tint) in colors.iter_mut().zip(vertices.of(&floats, ty.width).map(Vec3::from_slice)) {
                *color *= if tint.is_finite() { tint } else { Vec3::ONE };
            }
        }
        Ok(colors)
    }

    fn apply_texture(
        &mut self,
        reader: &mut Reader,
        texture_info: &JsonCursor,
        primitive: &JsonCursor,
        vertices: &Vertices,
        colors: &mut [Vec3],
    ) -> GltfResult<()> {
        let texture = reader.lookup("textures", &texture_info.get("index"))?;
        let source = texture.get("source").if_present();
        let source = source.unwrap_or_else(|| texture.get("extensions").get("EXT_texture_webp").get("source"));
        let Some(image) = self.image(reader, &source)? else { return Ok(()) };

        let sampler = texture.get("sampler").if_present().map(|index| reader.lookup("samplers", &index)).transpose()?;
        let wrapping = |key| sampler.as_ref().map_or(Ok(REPEAT), |sampler| sampler.get(key).integer_or(REPEAT));
        let wrap_s = wrapping("wrapS")?;
        let wrap_t = wrapping("wrapT")?;
        let uv_transform = texture_info.get("extensions").get("KHR_texture_transform");
        let transform = Affine2::from_scale_angle_translation(
            uv_transform.get("scale").floats_or([1.0; 2])?.into(),
            -uv_transform.get("rotation").float_or(0.0)?,
            uv_transform.get("offset").floats_or([0.0; 2])?.into(),
        );
        let set = uv_transform.get("texCoord").integer_or(texture_info.get("texCoord").integer_or(0)?)?;
        let index = primitive.get("attributes").get(&format!("TEXCOORD_{set}"));
        let coordinates = reader.unchecked_floats(&index, VEC2, Some(vertices.count))?;
        for (color, uv) in colors.iter_mut().zip(vertices.of(&coordinates, 2)) {
            let uv = transform.transform_point2(Vec2::from_slice(uv));
            *color *= image.linear(texel(uv.x, wrap_s, image.width), texel(uv.y, wrap_t, image.height));
        }
        Ok(())
    }

    /// The decoded image, or `None` if a warning has already said that it cannot be used.
    fn image(&mut self, reader: &mut Reader, source: &JsonCursor) -> GltfResult<Option<&Image>> {
        let at = reader.lookup("images", source)?;
        let index = source.integer()?;
        if self.images.contains_key(&index) {
            return Ok(self.images[&index].as_ref());
        }
        let slot = self.images.entry(index).or_default();
        let bytes = match &reader.resources.images[index] {
            Some(bytes) => BufferView::Stored(bytes),
            None if at.get("uri").exists() => return Ok(None),
            None => reader.view(&at.get("bufferView"))?,
        };
        let image = Image::decode(&bytes).ok_or_else(|| at.error("is no PNG, JPEG or WebP that can be decoded"))?;
        reader.count_memory(&at, image.pixels.len(), 1)?;
        Ok(Some(slot.insert(image)))
    }
}

const REPEAT: usize = 10497;
const MIRROR: usize = 33648;

fn texel(coordinate: f32, wrapping: usize, size: usize) -> usize {
    let fraction = match wrapping {
        REPEAT => coordinate.rem_euclid(1.0),
        MIRROR => 1.0 - (coordinate.rem_euclid(2.0) - 1.0).abs(),
        _ => coordinate,
    };
    ((fraction * size as f32) as usize).min(size - 1)
}

/// 8-bit sRGB pixels of 1 to 4 channels, the top row first.
struct Image {
    width: usize,
    height: usize,
    pixels: Vec<u8>,
}

impl Image {
    /// Decoded bytes in an 8,192-pixel square with alpha. A header alone can claim any size.
    const MAX_BYTES: usize = 1 << 28;

    fn decode(bytes: &[u8]) -> Option<Self> {
        let buffer = |size: Option<usize>| size.filter(|&size| size <= Self::MAX_BYTES).map(|size| vec![0; size]);
        let ((width, height), pixels) = match media_type(bytes)? {
            "image/png" => {
                let mut decoder = png::Decoder::new(Cursor::new(bytes));
                decoder.set_transformations(png::Transformations::normalize_to_color8());
                let mut decoder = decoder.read_info().ok()?;
                let mut pixels = buffer(decoder.output_buffer_size())?;
                let frame = decoder.next_frame(&mut pixels).ok()?;
                pixels.truncate(frame.buffer_size());
                ((frame.width as usize, frame.height as usize), pixels)
            }
            "image/jpeg" => {
                let options = DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::RGB);
                let mut decoder = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(bytes), options);
                decoder.decode_headers().ok()?;
                let mut pixels = buffer(decoder.output_buffer_size())?;
                decoder.decode_into(&mut pixels).ok()?;
                (decoder.dimensions()?, pixels)
            }
            "image/webp" => {
                let mut decoder = image_webp::WebPDecoder::new(Cursor::new(bytes)).ok()?;
                let mut pixels = buffer(decoder.output_buffer_size())?;
                decoder.read_image(&mut pixels).ok()?;
                let (width, height) = decoder.dimensions();
                ((width as usize, height as usize), pixels)
            }
            _ => return None,
        };
        (1..=pixels.len()).contains(&(width * height)).then_some(Self { width, height, pixels })
    }

    fn linear(&self, x: usize, y: usize) -> Vec3 {
        let channels = self.pixels.len() / (self.width * self.height);
        let pixel = &self.pixels[(y * self.width + x) * channels..][..channels];
        let rgb = if channels < 3 { [pixel[0]; 3] } else { [pixel[0], pixel[1], pixel[2]] };
        (Vec3::from(rgb.map(f32::from)) / 255.0)
            .map(|c| if c <= 0.04045 { c / 12.92 } else { libm::powf((c + 0.055) / 1.055, 2.4) })
    }
}
