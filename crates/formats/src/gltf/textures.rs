//! A material's references to textures.

use glam::Vec2;
use kinerig_anim::MapEach;

use super::accessor::Reader;
use super::json::{GltfResult, JsonCursor};
use crate::appearance::UvTransform;

pub(super) const TRANSFORM: &str = "KHR_texture_transform";
pub(super) const REPEAT: usize = 10497;
pub(super) const CLAMP: usize = 33071;
const MIRROR: usize = 33648;

/// The factor and the texture of a material's base colour.
pub(super) fn base_color<'a>(material: &JsonCursor<'a>) -> (JsonCursor<'a>, JsonCursor<'a>) {
    let metallic = material.get("pbrMetallicRoughness");
    match material.get("extensions").get("KHR_materials_pbrSpecularGlossiness").if_present() {
        Some(glossy) if !metallic.exists() => (glossy.get("diffuseFactor"), glossy.get("diffuseTexture")),
        _ => (metallic.get("baseColorFactor"), metallic.get("baseColorTexture")),
    }
}

pub(super) struct TextureInfo<'a> {
    /// The index of its image.
    pub source: JsonCursor<'a>,
    pub uv_set: usize,
    pub wrapping: [usize; 2],
    pub transform: UvTransform,
}

impl<'a> TextureInfo<'a> {
    pub fn read(reader: &Reader<'a>, info: &JsonCursor) -> GltfResult<Self> {
        let texture = reader.lookup("textures", &info.get("index"))?;
        let extensions =
            ["EXT_texture_webp", "KHR_texture_basisu"].map_each(|name| texture.get("extensions").get(name));
        let source = [&texture].into_iter().chain(&extensions).find_map(|holder| holder.get("source").if_present());
        let sampler = texture.get("sampler").if_present().map(|index| reader.lookup("samplers", &index)).transpose()?;
        let wrapping = |key| sampler.as_ref().map_or(Ok(REPEAT), |sampler| sampler.get(key).integer_or(REPEAT));
        let transform = info.get("extensions").get(TRANSFORM);
        Ok(Self {
            source: source.unwrap_or_else(|| texture.get("source")),
            uv_set: transform.get("texCoord").integer_or(info.get("texCoord").integer_or(0)?)?,
            wrapping: [wrapping("wrapS")?, wrapping("wrapT")?],
            transform: UvTransform {
                scale: transform.get("scale").floats_or([1.0; 2])?.into(),
                angle: -transform.get("rotation").float_or(0.0)?,
                offset: transform.get("offset").floats_or([0.0; 2])?.into(),
            },
        })
    }

    /// A UV within the image.
    pub fn wrap(&self, uv: Vec2) -> Vec2 {
        Vec2::from([0, 1].map_each(|axis| match self.wrapping[axis] {
            REPEAT => uv[axis].rem_euclid(1.0),
            MIRROR => 1.0 - (uv[axis].rem_euclid(2.0) - 1.0).abs(),
            _ => uv[axis],
        }))
    }
}
