//! Phong materials, with their textures embedded.

use std::collections::HashMap;

use glam::{DVec3, Vec3};
use kinerig_anim::Diagnostic;

use super::objects::{Id, Objects, full_name};
use super::record::{Record, int, properties, property, text, vector_property};
use crate::appearance::{Appearance, Material, Slot, Texture};
use crate::image::{Image, media_type};
use crate::names::UniqueNames;

pub(super) struct MaterialWriter<'a> {
    appearance: &'a Appearance,
    materials: HashMap<Option<usize>, Id>,
    /// The object and the file name of each image, or of one of its channels.
    videos: HashMap<(usize, Option<usize>), (Id, String)>,
    file_stems: UniqueNames,
    warnings: &'a mut Vec<Diagnostic>,
}

/// The material's property that a texture drives, as Blender has it.
fn property_name(slot: Slot) -> &'static str {
    match slot {
        Slot::Color => "DiffuseColor",
        Slot::Opacity => "TransparentColor",
        Slot::Normal => "NormalMap",
        Slot::Emission => "EmissiveColor",
        Slot::Metallic => "ReflectionFactor",
        Slot::Roughness | Slot::Shininess => "ShininessExponent",
        Slot::Occlusion => "AmbientColor",
        Slot::Specular => "SpecularColor",
        Slot::Reflection => "ReflectionColor",
        Slot::Bump => "Bump",
        Slot::Displacement => "DisplacementColor",
    }
}

impl<'a> MaterialWriter<'a> {
    pub fn new(appearance: &'a Appearance, warnings: &'a mut Vec<Diagnostic>) -> Self {
        Self {
            appearance,
            materials: HashMap::new(),
            videos: HashMap::new(),
            file_stems: UniqueNames::new('_'),
            warnings,
        }
    }

    /// The object of one of the appearance's materials, or of a grey one. It is added on first use.
    pub fn id(&mut self, objects: &mut Objects, index: Option<usize>) -> Id {
        if let Some(&known) = self.materials.get(&index) {
            return known;
        }
        let grey = Material::plain("default", Vec3::splat(0.8));
        let material = index.map_or(&grey, |index| &self.appearance.materials[index]);
        let records = vec![int("Version", 102), text("ShadingModel", "Phong"), int("MultiLayer", 0), factors(material)];
        let id = objects.add("Material", &material.name, "", records);
        for (slot, texture) in &material.textures {
            let texture = self.texture(objects, texture);
            objects.connect_to_property(texture, id, property_name(*slot));
        }
        self.materials.insert(index, id);
        id
    }

    fn texture(&mut self, objects: &mut Objects, texture: &Texture) -> Id {
        let key = (texture.image, texture.channel);
        let (video, file) = self.videos.get(&key).cloned().unwrap_or_else(|| self.video(objects, texture));
        self.videos.insert(key, (video, file.clone()));
        let transform = texture.transform;
        let mut own = vec![
            vector_property("Translation", "Vector", "A", transform.offset.extend(0.0).as_dvec3()),
            vector_property("Rotation", "Vector", "A", DVec3::Z * f64::from(transform.angle).to_degrees()),
            vector_property("Scaling", "Vector", "A", transform.scale.extend(1.0).as_dvec3()),
            property("WrapModeU", "enum", "").int(texture.clamps[0].into()),
            property("WrapModeV", "enum", "").int(texture.clamps[1].into()),
            property("UseMaterial", "bool", "").int(1),
        ];
        own.extend((!texture.uv_set.is_empty()).then(|| property("UVSet", "KString", "").text(&texture.uv_set)));
        let records = vec![
            text("Type", "TextureVideoClip"),
            int("Version", 202),
            text("TextureName", &full_name(&file, "Texture")),
            properties(own),
            text("Media", &full_name(&file, "Video")),
            text("FileName", &file),
            text("RelativeFilename", &file),
        ];
        let id = objects.add("Texture", &file, "", records);
        objects.connect(video, id);
        id
    }

    fn video(&mut self, objects: &mut Objects, texture: &Texture) -> (Id, String) {
        let image = &self.appearance.images[texture.image];
        let converted = image.bytes.as_ref().ok().and_then(|bytes| as_png(bytes, texture.channel));
        // Importers unpack an image under its name, so that must be a plain one.
        let plain = image.name.replace(|c: char| !c.is_alphanumeric() && !" ._-()".contains(c), "_");
        let (stem, extension) = plain.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or((&plain, "png"));
        let stem = self.file_stems.make_unique(stem);
        let file = format!("{stem}.{}", if converted.is_some() { "png" } else { extension });
        let mut records = vec![
            text("Type", "Clip"),
            properties(vec![property("Path", "KString", "").text(&file)]),
            int("UseMipMap", 0),
            text("Filename", &file),
            text("RelativeFilename", &file),
        ];
        match converted.as_ref().map_or(image.bytes.as_ref(), Ok) {
            Ok(bytes) => records.push(Record::new("Content").bytes(bytes)),
            Err(cause) => self
                .warnings
                .push(Diagnostic::warning(format!("the texture `{file}` is named but not embedded: {cause}"))),
        }
        if converted.is_none()
            && matches!(image.bytes.as_deref().map(media_type), Ok(Some("image/ktx2" | "image/avif")))
        {
            self.warnings.push(Diagnostic::warning(format!(
                "the texture `{file}` is in a format that FBX importers do not read"
            )));
        }
        (objects.add("Video", &file, "Clip", records), file)
    }
}

/// A PNG of one channel of an image, or of a WebP, which FBX importers do not read. `None` if the file serves as it is.
fn as_png(bytes: &[u8], channel: Option<usize>) -> Option<Vec<u8>> {
    match channel {
        Some(channel) => {
            let image = Image::decode(bytes)?;
            Image::from_fn([image.width, image.height], 1, &|x, y| [image.rgba(x, y)[channel]; 4]).to_png()
        }
        None if media_type(bytes) == Some("image/webp") => Image::decode(bytes)?.to_png(),
        None => None,
    }
}

fn factors(material: &Material) -> Record {
    let color = |name: &str, color: Vec3| vector_property(name, "Color", "A", color.as_dvec3());
    let number = |name: &str, number: f32| property(name, "Number", "A").double(number.into());
    let (specular_color, specular_factor, diffuse_factor) = material.phong;
    let gloss = 10.0 * (1.0 - material.roughness.clamp(0.0, 1.0));
    let opacity = material.color.w;
    properties(vec![
        color("DiffuseColor", material.color.truncate()),
        number("DiffuseFactor", diffuse_factor),
        color("EmissiveColor", material.emission),
        number("EmissiveFactor", 1.0),
        color("AmbientColor", Vec3::ZERO),
        color("SpecularColor", specular_color),
        number("SpecularFactor", specular_factor),
        number("Shininess", gloss * gloss),
        number("ShininessExponent", gloss * gloss),
        color("ReflectionColor", Vec3::splat(material.metallic)),
        number("ReflectionFactor", material.metallic),
        color("TransparentColor", Vec3::splat(f32::from(opacity < 1.0))),
        number("TransparencyFactor", 1.0 - opacity),
        property("Opacity", "double", "").double(opacity.into()),
        vector_property("NormalMap", "Vector3D", "", DVec3::ZERO),
        vector_property("Bump", "Vector3D", "", DVec3::ZERO),
        vector_property("DisplacementColor", "ColorRGB", "", DVec3::ZERO),
    ])
}
