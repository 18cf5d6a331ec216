//! One colour for each vertex, from its material, vertex colour and texture, for pictures.

use std::collections::HashMap;

use glam::{Vec2, Vec3};

use super::accessor::{BufferView, Reader, VEC2, VEC3, VEC4};
use super::json::{GltfResult, JsonCursor};
use super::textures::{TextureInfo, base_color};
use crate::gltf_source::Vertices;
use crate::image::Image;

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
            let (factor, texture) = base_color(&material);
            colors = vec![Vec3::from_slice(&factor.floats_or([1.0; 4])?); vertices.kept.len()];
            // A texture only tints a picture, so a broken one does not stop the model from loading.
            if let Some(texture) = texture.if_present().filter(|_| reader.options.colors)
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
        let info = TextureInfo::read(reader, texture_info)?;
        let Some(image) = self.image(reader, &info.source)? else { return Ok(()) };
        let index = primitive.get("attributes").get(&format!("TEXCOORD_{}", info.uv_set));
        let coordinates = reader.unchecked_floats(&index, VEC2, Some(vertices.count))?;
        let transform = info.transform.matrix();
        for (color, uv) in colors.iter_mut().zip(vertices.of(&coordinates, 2)) {
            let uv = info.wrap(transform.transform_point2(Vec2::from_slice(uv)));
            *color *= image.sample(uv.x, uv.y);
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
