//! Materials, textures and images for a model that came from no glTF file.

use std::collections::HashMap;

use glam::{Vec3, Vec4};
use kinerig_anim::{Diagnostic, MapEach};
use serde_json::{Value, json};

use super::builder::GlbBuilder;
use crate::appearance::{Appearance, Material, Slot, Texture, UvTransform};
use crate::gltf::json::{push, slice};
use crate::gltf::textures::{CLAMP, REPEAT, TRANSFORM};
use crate::image::{Image, media_type};

/// What one of the file's images is made from. glTF packs maps that FBX keeps apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Whole(usize),
    WithAlpha {
        color: Option<usize>,
        opacity: usize,
    },
    /// Each is an image and a channel.
    Packed {
        roughness: Option<(usize, usize)>,
        metallic: Option<(usize, usize)>,
    },
}

#[derive(Clone, Copy)]
struct WrittenImage {
    index: usize,
    alpha_mode: Option<&'static str>,
}

pub(super) struct MaterialWriter<'a> {
    appearance: &'a Appearance,
    images: HashMap<Source, Option<WrittenImage>>,
    /// The index of each item that was added to one of the file's lists, by that list and its text.
    items: HashMap<(&'static str, String), usize>,
    warnings: &'a mut Vec<Diagnostic>,
}

impl<'a> MaterialWriter<'a> {
    pub fn new(appearance: &'a Appearance, warnings: &'a mut Vec<Diagnostic>) -> Self {
        Self { appearance, images: HashMap::new(), items: HashMap::new(), warnings }
    }

    fn find_or_add(&mut self, builder: &mut GlbBuilder, list: &'static str, item: Value) -> usize {
        *self.items.entry((list, item.to_string())).or_insert_with(|| push(&mut builder.json, list, item))
    }

    /// A material of one colour.
    pub fn plain(&mut self, builder: &mut GlbBuilder, color: Vec3) -> usize {
        self.write(builder, &Material::plain("", color), &[])
    }

    /// One of the appearance's materials, for a primitive whose UV sets have these names.
    pub fn textured(&mut self, builder: &mut GlbBuilder, material: usize, uv_sets: &[&str]) -> usize {
        self.write(builder, &self.appearance.materials[material], uv_sets)
    }

    fn write(&mut self, builder: &mut GlbBuilder, material: &Material, uv_sets: &[&str]) -> usize {
        let unit = |x: f32| x.clamp(0.0, 1.0);
        let color = material.color.clamp(Vec4::ZERO, Vec4::ONE);
        let to_four_places = |share: f32| match (f64::from(unit(share)) * 1e4).round() / 1e4 {
            0.0 => json!(0),
            share => json!(share),
        };
        let mut json = json!({"pbrMetallicRoughness": {
            "baseColorFactor": color.to_array(),
            "metallicFactor": to_four_places(material.metallic),
            "roughnessFactor": to_four_places(material.roughness),
        }});
        if !material.name.is_empty() {
            json["name"] = material.name.as_str().into();
        }
        if material.emission.max_element() > 0.0 {
            json["emissiveFactor"] = json!(material.emission.map(unit).to_array());
        }
        if color.w < 1.0 && material.texture(Slot::Opacity).is_none() {
            json["alphaMode"] = "BLEND".into();
        }
        if !uv_sets.is_empty() {
            self.add_textures(builder, material, uv_sets, &mut json);
        }
        self.find_or_add(builder, "materials", json)
    }

    fn add_textures(&mut self, builder: &mut GlbBuilder, material: &Material, uv_sets: &[&str], json: &mut Value) {
        let [color, opacity, roughness, metallic] =
            [Slot::Color, Slot::Opacity, Slot::Roughness, Slot::Metallic].map_each(|slot| material.texture(slot));
        let image = |texture: &Texture| texture.image;
        let with_alpha = opacity.map(|opacity| Source::WithAlpha { color: color.map(image), opacity: opacity.image });
        let sources = with_alpha.into_iter().chain(color.map(|color| Source::Whole(color.image)));
        if let Some((texture, written)) =
            color.or(opacity).zip(sources.into_iter().find_map(|s| self.image(builder, s)))
        {
            json["pbrMetallicRoughness"]["baseColorTexture"] = self.texture_info(builder, texture, written, uv_sets);
            if let Some(mode) = written.alpha_mode {
                json["alphaMode"] = mode.into();
                json["pbrMetallicRoughness"]["baseColorFactor"][3] = 1.into();
            }
        }
        let channel = |texture: &Texture| (texture.image, texture.channel.unwrap_or(0));
        let packed = Source::Packed { roughness: roughness.map(channel), metallic: metallic.map(channel) };
        if let Some(texture) = roughness.or(metallic)
            && let Some(written) = self.image(builder, packed)
        {
            let pbr = &mut json["pbrMetallicRoughness"];
            pbr["metallicRoughnessTexture"] = self.texture_info(builder, texture, written, uv_sets);
            roughness.into_iter().for_each(|_| pbr["roughnessFactor"] = 1.into());
            metallic.into_iter().for_each(|_| pbr["metallicFactor"] = 1.into());
        }
        for (slot, texture) in &material.textures {
            let key = match slot {
                Slot::Color | Slot::Opacity | Slot::Roughness | Slot::Metallic => continue,
                // 3ds Max repeats the colour's texture as the ambient one.
                Slot::Occlusion if color.map(image) == Some(texture.image) => continue,
                Slot::Occlusion => "occlusionTexture",
                Slot::Normal => "normalTexture",
                Slot::Emission => "emissiveTexture",
                _ => {
                    self.lose(texture.image, "glTF has no such kind of map; an FBX output keeps it");
                    continue;
                }
            };
            if let Some(written) = self.image(builder, Source::Whole(texture.image)) {
                json[key] = self.texture_info(builder, texture, written, uv_sets);
                if *slot == Slot::Emission {
                    json["emissiveFactor"] = json!([1, 1, 1]);
                }
            }
        }
    }

    fn texture_info(
        &mut self,
        builder: &mut GlbBuilder,
        texture: &Texture,
        image: WrittenImage,
        uv_sets: &[&str],
    ) -> Value {
        let [wrap_s, wrap_t] = texture.clamps.map_each(|clamps| if clamps { CLAMP } else { REPEAT });
        let sampler = self.find_or_add(builder, "samplers", json!({"wrapS": wrap_s, "wrapT": wrap_t}));
        let index = self.find_or_add(builder, "textures", json!({"source": image.index, "sampler": sampler}));
        let set = uv_sets.iter().position(|name| *name == texture.uv_set).unwrap_or(0);
        let mut info = json!({"index": index, "texCoord": set});
        if texture.transform != UvTransform::IDENTITY {
            let UvTransform { scale, angle, offset } = texture.transform.flipped();
            info["extensions"][TRANSFORM] =
                json!({"scale": scale.to_array(), "rotation": -angle, "offset": offset.to_array()});
            if slice(&builder.json["extensionsUsed"]).is_empty() {
                push(&mut builder.json, "extensionsUsed", TRANSFORM);
            }
        }
        info
    }

    fn lose(&mut self, image: usize, cause: &str) {
        let name = &self.appearance.images[image].name;
        let warning = Diagnostic::warning(format!("the texture `{name}` is left out: {cause}"));
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    fn decode(&mut self, image: usize) -> Option<Image> {
        let bytes = self.appearance.images[image].bytes.as_ref().map_err(|cause| self.lose(image, cause)).ok()?;
        Image::decode(bytes).or_else(|| {
            self.lose(image, "it is no PNG, JPEG, WebP or TGA; an FBX output keeps it");
            None
        })
    }

    fn image(&mut self, builder: &mut GlbBuilder, source: Source) -> Option<WrittenImage> {
        if let Some(&known) = self.images.get(&source) {
            return known;
        }
        let written = self.encode(source).map(|(bytes, named_after, alpha_mode)| {
            let name = &self.appearance.images[named_after].name;
            let image = json!({"name": name, "mimeType": media_type(&bytes), "bufferView": builder.view(&bytes, None)});
            WrittenImage { index: push(&mut builder.json, "images", image), alpha_mode }
        });
        self.images.insert(source, written);
        written
    }

    /// The file of an image, the image whose name it takes, and the mode that its alpha needs.
    fn encode(&mut self, source: Source) -> Option<(Vec<u8>, usize, Option<&'static str>)> {
        match source {
            Source::Whole(image) => {
                let bytes = self.appearance.images[image].bytes.as_ref().ok();
                let allowed = bytes.filter(|bytes| matches!(media_type(bytes), Some("image/png" | "image/jpeg")));
                Some((allowed.cloned().or_else(|| self.decode(image)?.to_png())?, image, None))
            }
            Source::WithAlpha { color, opacity } if color == Some(opacity) => {
                let mode = alpha_mode(&self.decode(opacity)?)?;
                Some((self.encode(Source::Whole(opacity))?.0, opacity, Some(mode)))
            }
            Source::WithAlpha { color, opacity } => {
                let alpha = self.decode(opacity)?;
                let channel = if alpha.has_transparency() { 3 } else { 0 };
                let rgb = color.and_then(|color| self.decode(color));
                let image =
                    combine([0, 1, 2].map_each(|own| rgb.as_ref().map(|rgb| (rgb, own))), Some((&alpha, channel)))?;
                Some((image.to_png()?, color.unwrap_or(opacity), alpha_mode(&image)))
            }
            Source::Packed { roughness, metallic } => {
                let maps =
                    [roughness, metallic].map_each(|map| map.and_then(|(image, own)| Some((self.decode(image)?, own))));
                let [green, blue] = maps.each_ref().map_each(|map| map.as_ref().map(|(image, own)| (image, *own)));
                let is_whole = green.is_some() == roughness.is_some() && blue.is_some() == metallic.is_some();
                let image = combine([None, green, blue], None).filter(|_| is_whole)?;
                Some((image.to_png()?, roughness.or(metallic)?.0, None))
            }
        }
    }
}

/// An image whose channels are each one channel of another, or white. It has the size of the largest.
fn combine(rgb: [Option<(&Image, usize)>; 3], alpha: Option<(&Image, usize)>) -> Option<Image> {
    let all = [rgb[0], rgb[1], rgb[2], alpha];
    let largest = all.iter().flatten().map(|(image, _)| [image.width, image.height]).max_by_key(|[w, h]| w * h)?;
    let pixel = |x: usize, y: usize| {
        let of = |(image, channel): (&Image, usize)| {
            image.rgba(x * image.width / largest[0], y * image.height / largest[1])[channel]
        };
        all.map_each(|source| source.map_or(u8::MAX, of))
    };
    Some(Image::from_fn(largest, if alpha.is_some() { 4 } else { 3 }, &pixel))
}

/// A cut-out such as hair is masked, since blending would need its triangles sorted. `None` if it is opaque.
fn alpha_mode(image: &Image) -> Option<&'static str> {
    let alphas = (0..image.height).flat_map(|y| (0..image.width).map(move |x| image.rgba(x, y)[3]));
    let partial = alphas.filter(|alpha| (16..240).contains(alpha)).count();
    image.has_transparency().then_some(if 10 * partial < image.width * image.height { "MASK" } else { "BLEND" })
}
