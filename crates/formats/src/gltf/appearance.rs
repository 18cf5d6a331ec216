//! A glTF's materials, UVs and colours, read when the model is to be written in another format.

use glam::{Vec2, Vec3, Vec4};
use kinerig_anim::{CollectVec, MapEach, Mesh};

use super::accessor::{Reader, VEC2, VEC3, VEC4};
use super::draco;
use super::json::{GltfResult, JsonCursor};
use super::textures::{CLAMP, TextureInfo, base_color};
use crate::appearance::{Appearance, ImageFile, Material, Slot, Surface, Texture, UvTransform, flip_v};
use crate::gltf_source::{GltfSource, Primitive};
use crate::image::media_type;
use crate::options::LoadOptions;

/// With a surface for each of the first `meshes` that still has the file's vertices.
pub(crate) fn read(source: &GltfSource, meshes: &[Mesh]) -> GltfResult<Appearance> {
    let root = JsonCursor::root(&source.json);
    let options = LoadOptions { limits: source.limits.clone(), ..LoadOptions::default() };
    let mut warnings = Vec::new();
    let mut reader = Reader::new(&root, &source.resources, 0, &options, &mut warnings);
    let mut appearance = Appearance::default();
    for (index, image) in root.get("images").items()?.enumerate() {
        appearance.images.push(image_file(&mut reader, &image, index)?);
    }
    for (index, material) in root.get("materials").items()?.enumerate() {
        appearance.materials.push(self::material(&reader, &material, index)?);
    }
    let pairs = meshes.iter().zip(&source.primitives);
    for (mesh, primitive) in pairs.take_while(|(mesh, own)| mesh.positions.len() == own.vertices.kept.len()) {
        appearance.surfaces.push(surface(&mut reader, mesh, primitive, &appearance.materials)?);
    }
    // The UVs have been transformed instead, which every FBX reader takes alike.
    let textures = appearance.materials.iter_mut().flat_map(|material| &mut material.textures);
    textures.for_each(|(_, texture)| texture.transform = UvTransform::IDENTITY);
    Ok(appearance)
}

fn uv_set_name(set: usize) -> String {
    format!("map{}", set + 1)
}

fn image_file(reader: &mut Reader, image: &JsonCursor, index: usize) -> GltfResult<ImageFile> {
    let uri = image.get("uri").text()?;
    let bytes = match &reader.resources.images[index] {
        Some(bytes) => Ok(bytes.clone()),
        None if uri.is_some() => Err("it could not be read with the model".to_owned()),
        None => reader.view(&image.get("bufferView")).map(|view| view.to_vec()).map_err(|error| error.message),
    };
    reader.count_memory(image, bytes.as_ref().map_or(0, Vec::len), 1)?;
    let file = uri.filter(|uri| !uri.starts_with("data:")).and_then(|uri| uri.rsplit(['/', '\\']).next());
    let extension = bytes.as_deref().ok().and_then(media_type).and_then(|kind| kind.rsplit(['/', '.']).next());
    let stem = image.name()?.map_or_else(|| format!("image_{index}"), str::to_owned);
    let name = file.map_or_else(|| format!("{stem}.{}", extension.unwrap_or("png")), str::to_owned);
    Ok(ImageFile { name, bytes })
}

fn material(reader: &Reader, source: &JsonCursor, index: usize) -> GltfResult<Material> {
    let name = source.name()?.map_or_else(|| format!("material_{index}"), str::to_owned);
    let (factor, color_texture) = base_color(source);
    let pbr = source.get("pbrMetallicRoughness");
    let is_opaque = matches!(source.get("alphaMode").text()?, None | Some("OPAQUE"));
    let color = Vec4::from(factor.floats_or([1.0; 4])?);
    let mut material = Material::plain(&name, color.truncate());
    material.color.w = if is_opaque { 1.0 } else { color.w };
    material.emission = source.get("emissiveFactor").floats_or([0.0; 3])?.into();
    material.metallic = pbr.get("metallicFactor").float_or(f32::from(pbr.exists()))?;
    material.roughness = pbr.get("roughnessFactor").float_or(1.0)?;
    let mut slots = vec![
        (Slot::Color, color_texture.clone(), None),
        (Slot::Normal, source.get("normalTexture"), None),
        (Slot::Occlusion, source.get("occlusionTexture"), Some(0)),
        (Slot::Roughness, pbr.get("metallicRoughnessTexture"), Some(1)),
    ];
    // In FBX a texture replaces its factor, so one that counts for nothing is left out.
    slots.extend((material.metallic > 0.0).then(|| (Slot::Metallic, pbr.get("metallicRoughnessTexture"), Some(2))));
    slots.extend((material.emission != Vec3::ZERO).then(|| (Slot::Emission, source.get("emissiveTexture"), None)));
    slots.extend((!is_opaque).then_some((Slot::Opacity, color_texture, None)));
    for (slot, info, channel) in slots.into_iter().filter(|(_, info, _)| info.exists()) {
        let info = TextureInfo::read(reader, &info)?;
        let texture = Texture {
            image: info.source.index_in(&reader.root.get("images"))?,
            channel,
            uv_set: uv_set_name(info.uv_set),
            clamps: info.wrapping.map_each(|mode| mode == CLAMP),
            transform: info.transform,
        };
        material.textures.push((slot, texture));
    }
    Ok(material)
}

fn surface(reader: &mut Reader, mesh: &Mesh, provenance: &Primitive, materials: &[Material]) -> GltfResult<Surface> {
    let source = reader.lookup("meshes", &reader.root.get("nodes").item(provenance.node).get("mesh"))?;
    let primitive = source.get("primitives").item(provenance.index);
    draco::decode(reader, &primitive)?;
    let material = primitive.get("material").if_present();
    let material = material.map(|index| index.index_in(&reader.root.get("materials"))).transpose()?;
    let mut surface = Surface::of_triangles(mesh, material);
    let vertices = &provenance.vertices;
    let sets = |kind: &str| -> Vec<JsonCursor> {
        (0..).map_while(|set| primitive.get("attributes").get(&format!("{kind}_{set}")).if_present()).collect_vec()
    };
    for (set, index) in sets("TEXCOORD").iter().enumerate() {
        reader.count_memory(index, surface.corners.len(), size_of::<Vec2>())?;
        let name = uv_set_name(set);
        let mut textures = material.iter().flat_map(|&material| &materials[material].textures);
        let user = textures.find(|(_, texture)| texture.uv_set == name);
        let transform = user.map_or(UvTransform::IDENTITY, |(_, texture)| texture.transform).matrix();
        let floats = reader.unchecked_floats(index, VEC2, Some(vertices.count))?;
        let uvs = vertices.of(&floats, 2).map(|uv| flip_v(transform.transform_point2(Vec2::from_slice(uv))));
        let uvs: Vec<Vec2> = uvs.map(|uv| if uv.is_finite() { uv } else { Vec2::ZERO }).collect_vec();
        surface.uv_sets.push((name, surface.at_corners(&uvs)));
    }
    for (set, index) in sets("COLOR").iter().enumerate() {
        reader.count_memory(index, surface.corners.len(), size_of::<Vec4>())?;
        let ty = if reader.lookup("accessors", index)?.value["type"] == VEC3.name { VEC3 } else { VEC4 };
        let floats = reader.unchecked_floats(index, ty, Some(vertices.count))?;
        let colors = vertices.of(&floats, ty.width).map(|c| Vec3::from_slice(c).extend(*c.get(3).unwrap_or(&1.0)));
        let colors: Vec<Vec4> = colors.map(|color| if color.is_finite() { color } else { Vec4::ONE }).collect_vec();
        surface.color_sets.push((format!("colorSet{}", set + 1), surface.at_corners(&colors)));
    }
    Ok(surface)
}
