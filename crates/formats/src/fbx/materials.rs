//! Materials, and the images of their textures.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::{Vec2, Vec3};
use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, MapEach, Result};
use ufbx::{MaterialMap, ShaderType, WrapMode};

use super::convert::vec3;
use crate::appearance::{Appearance, ImageFile, Material, Slot, Texture, UvTransform};
use crate::image::is_image;
use crate::options::LoadOptions;

/// The scene's materials in their order, without surfaces, and the files that were read. `path` is the model's.
pub(super) fn read(
    scene: &ufbx::Scene,
    path: Option<&Path>,
    options: &LoadOptions,
) -> Result<(Appearance, Vec<PathBuf>)> {
    let mut appearance = Appearance::default();
    let mut files = Vec::new();
    let mut image_of = HashMap::new();
    let mut bytes = 0;
    for source in &scene.materials {
        let is_metal_rough = has_metal_rough_phong(scene);
        let mut material = factors(source, is_metal_rough);
        for (slot, texture) in textures(source, is_metal_rough) {
            let key = if texture.has_file { Ok(texture.file_index) } else { Err(texture.element.element_id) };
            let image = *image_of.entry(key).or_insert(appearance.images.len());
            if image == appearance.images.len() {
                let file = image_file(scene, texture, path, options, &mut files);
                bytes += file.bytes.as_ref().map_or(0, Vec::len);
                if bytes > options.limits.file_bytes {
                    return Err(exceeded("the size of the images", "file_bytes", options.limits.file_bytes).into());
                }
                appearance.images.push(file);
            }
            material.textures.push((slot, placement(texture, image)));
        }
        if material.texture(Slot::Color).is_some() {
            // A texture takes the colour's place.
            material.color = Vec3::ONE.extend(material.color.w);
        }
        appearance.materials.push(material);
    }
    Ok((appearance, files))
}

/// The image files that a model would be loaded with.
pub(super) fn image_paths(scene: &ufbx::Scene, path: &Path, options: &LoadOptions) -> Vec<PathBuf> {
    let linked = scene.textures.iter().filter(|texture| embedded(scene, texture).is_none());
    linked.filter_map(|texture| locate(texture, path, options).ok()).collect_vec()
}

/// Blender and Kinerig store metalness and roughness in a Phong material's reflection and shininess.
fn has_metal_rough_phong(scene: &ufbx::Scene) -> bool {
    ["Blender", "Kinerig"].iter().any(|name| scene.metadata.creator.starts_with(name))
}

fn is_phong(material: &ufbx::Material) -> bool {
    matches!(material.shader_type, ShaderType::Unknown | ShaderType::FbxLambert | ShaderType::FbxPhong)
}

fn number(map: &MaterialMap, default: f32) -> f32 {
    Some(map.value_vec4.x as f32).filter(|x| map.has_value && x.is_finite()).unwrap_or(default)
}

fn color(map: &MaterialMap, default: f32) -> Vec3 {
    let ufbx::Vec4 { x, y, z, .. } = map.value_vec4;
    let color = if map.value_components == 1 { Vec3::splat(x as f32) } else { vec3(ufbx::Vec3 { x, y, z }) };
    Some(color).filter(|color| map.has_value && color.is_finite()).unwrap_or(Vec3::splat(default))
}

fn factors(source: &ufbx::Material, is_metal_rough: bool) -> Material {
    let (phong, pbr) = (&source.fbx, &source.pbr);
    let mut material = Material::plain(&source.element.name, color(&pbr.base_color, 0.8));
    material.emission = color(&pbr.emission_color, 0.0) * number(&pbr.emission_factor, 1.0);
    material.roughness = number(&pbr.roughness, material.roughness);
    if is_phong(source) {
        let transparency =
            color(&phong.transparency_color, 0.0).element_sum() / 3.0 * number(&phong.transparency_factor, 0.0);
        let stated = ufbx::find_prop(&source.element.props, "Opacity").map(|opacity| opacity.value_vec4.x as f32);
        material.color.w = stated.filter(|opacity| opacity.is_finite()).unwrap_or(1.0 - transparency);
        material.metallic = if is_metal_rough { number(&phong.reflection_factor, 0.0) } else { 0.0 };
        let highlights = color(&phong.specular_color, 0.0);
        material.phong = (highlights, number(&phong.specular_factor, 1.0), number(&phong.diffuse_factor, 1.0));
    } else {
        material.color.w = number(&pbr.opacity, 1.0);
        material.metallic = number(&pbr.metalness, 0.0);
    }
    material
}

/// The first file of each slot's texture.
fn textures(source: &ufbx::Material, is_metal_rough: bool) -> Vec<(Slot, &ufbx::Texture)> {
    let (phong, pbr) = (&source.fbx, &source.pbr);
    let mut maps = vec![
        (Slot::Color, [&pbr.base_color, &phong.diffuse_color]),
        (Slot::Normal, [&pbr.normal_map, &phong.normal_map]),
        (Slot::Emission, [&pbr.emission_color, &phong.emission_color]),
        (Slot::Occlusion, [&pbr.ambient_occlusion, &phong.ambient_color]),
        (Slot::Specular, [&phong.specular_color, &phong.specular_factor]),
        (Slot::Bump, [&phong.bump; 2]),
        (Slot::Displacement, [&pbr.displacement_map, &phong.displacement]),
    ];
    if is_phong(source) {
        let [reflection, shininess] =
            if is_metal_rough { [Slot::Metallic, Slot::Roughness] } else { [Slot::Reflection, Slot::Shininess] };
        maps.push((Slot::Opacity, [&phong.transparency_color, &phong.transparency_factor]));
        maps.push((reflection, [&phong.reflection_factor, &phong.reflection_color]));
        maps.push((shininess, [&phong.specular_exponent; 2]));
    } else {
        maps.push((Slot::Opacity, [&pbr.opacity; 2]));
        maps.push((Slot::Metallic, [&pbr.metalness; 2]));
        maps.push((Slot::Roughness, [&pbr.roughness; 2]));
        maps.push((Slot::Shininess, [&pbr.glossiness; 2]));
    }
    let mut found = Vec::new();
    for (slot, maps) in maps {
        let mut files = maps.into_iter().filter_map(|map| map.texture.as_deref()).flat_map(|own| &own.file_textures);
        found.extend(files.next().map(|file| (slot, file)));
    }
    found
}

fn placement(texture: &ufbx::Texture, image: usize) -> Texture {
    let vector = |name: &str, default: f32| {
        let found = ufbx::find_prop(&texture.element.props, name).map(|property| property.value_vec4);
        let found = found.map(|ufbx::Vec4 { x, y, z, .. }| vec3(ufbx::Vec3 { x, y, z }));
        found.filter(|vector| vector.is_finite()).unwrap_or(Vec3::splat(default))
    };
    let transform = UvTransform {
        scale: vector("Scaling", 1.0).truncate(),
        angle: vector("Rotation", 0.0).z.to_radians(),
        offset: vector("Translation", 0.0).truncate(),
    };
    Texture {
        image,
        channel: None,
        uv_set: texture.uv_set.to_string(),
        clamps: [texture.wrap_u, texture.wrap_v].map_each(|mode| mode == WrapMode::Clamp),
        transform: if transform.scale == Vec2::ZERO { UvTransform::IDENTITY } else { transform },
    }
}

/// A file holds an image once, however many textures use it.
fn embedded<'a>(scene: &'a ufbx::Scene, texture: &'a ufbx::Texture) -> Option<&'a [u8]> {
    let file = scene.texture_files.get(texture.file_index as usize).filter(|_| texture.has_file);
    [Some(&texture.content[..]), file.map(|file| &file.content[..])]
        .into_iter()
        .flatten()
        .find(|bytes| !bytes.is_empty())
}

fn file_name(texture: &ufbx::Texture) -> &str {
    let paths = [&texture.relative_filename, &texture.absolute_filename, &texture.element.name];
    paths
        .into_iter()
        .filter_map(|path| path.rsplit(['/', '\\']).next())
        .find(|name| !name.is_empty())
        .unwrap_or("image")
}

/// A file names paths of the machine that wrote it, so this also looks where authoring tools put images beside a model.
fn locate(texture: &ufbx::Texture, model: &Path, options: &LoadOptions) -> Result<PathBuf, String> {
    let folder = crate::paths::folder_of(model);
    let name = file_name(texture);
    let stated =
        [&texture.relative_filename, &texture.absolute_filename].map_each(|path| folder.join(path.replace('\\', "/")));
    let near = [model.with_extension("fbm"), folder.to_owned(), folder.join("textures"), folder.join("Textures")];
    let near = near.iter().chain(&options.allowed_folders).map(|folder| folder.join(name));
    options.find(&stated.into_iter().chain(near).collect_vec(), folder)
}

fn image_file(
    scene: &ufbx::Scene,
    texture: &ufbx::Texture,
    model: Option<&Path>,
    options: &LoadOptions,
    files: &mut Vec<PathBuf>,
) -> ImageFile {
    let mut linked = || {
        let path = locate(texture, model.ok_or("a model in memory has no folder to look in")?, options)?;
        let bytes = options.read(&path).map_err(|error| error.diagnostics()[0].message.clone());
        files.push(path);
        bytes.and_then(|bytes| if is_image(&bytes) { Ok(bytes) } else { Err("that file is no image".to_owned()) })
    };
    let bytes = embedded(scene, texture).map_or_else(&mut linked, |bytes| Ok(bytes.to_vec()));
    ImageFile { name: file_name(texture).to_owned(), bytes }
}
