//! FBX models and clips, through ufbx.

mod character;
mod clips;
mod convert;
mod materials;
mod meshes;
mod surfaces;
pub(crate) mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::Vec3;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{
    CollectVec, Diagnostic, Error, Joint, Limits, MapEach, Morph, Result, Skeleton, TrackTarget, Transform,
};
use ufbx::{InheritMode, InheritModeHandling};

use crate::fbx_source::{FbxSource, FbxSpace};
use crate::model::Model;
use crate::options::{HOW_TO_GIVE_UNIT, LoadOptions};
use convert::{JointOfNode, allocator, quat, to_diagnostic, vec3};

/// The model in the bytes of the FBX file `name`. Its images are looked for around `path`.
pub(crate) fn read(name: &str, bytes: &[u8], path: Option<&Path>, options: &LoadOptions) -> Result<Model> {
    let attempt = || {
        let mut scene = parse(bytes, InheritModeHandling::Preserve, None, &options.limits)?;
        let unit = (options.unit.is_none() && is_metres_scaled_up(&scene)).then_some(1.0);
        let options = &LoadOptions { unit: options.unit.or(unit), ..options.clone() };
        if unit.is_some() {
            scene = parse(bytes, InheritModeHandling::Preserve, unit, &options.limits)?;
        }
        let model = convert(&scene, path, options)?;
        if !inherits_scale_by_component(&scene, &model) {
            return Ok(model);
        }
        convert(&*parse(bytes, InheritModeHandling::HelperNodes, unit, &options.limits)?, path, options)
    };
    let mut model = attempt().map_err(|error: Error| error.diagnostics()[0].clone().in_file(name))?;
    model.warnings = model.warnings.into_iter().map(|warning| warning.in_file(name)).collect_vec();
    Ok(model)
}

/// The image files that the FBX file at `path` would be loaded with. No mesh or curve is decoded.
pub(crate) fn image_paths(bytes: &[u8], path: &Path, options: &LoadOptions) -> Option<Vec<PathBuf>> {
    let loading = ufbx::LoadOpts { ignore_geometry: true, ignore_animation: true, ..load_options(&options.limits) };
    Some(materials::image_paths(&*ufbx::load_memory(bytes, loading).ok()?, path, options))
}

/// Blender by default keeps its metres, says centimetres, and scales every top node by 100, and other tools pass that
/// on. If the file were read as centimetres, a joint added 12 cm along a bone would lie 12 m away. A prop may have a
/// scale of its own, so the top node with the most bones decides.
fn is_metres_scaled_up(scene: &ufbx::Scene) -> bool {
    let mut bones = vec![0usize; scene.nodes.len()];
    // Parents come first.
    for node in scene.nodes.as_ref().iter().rev() {
        let below = bones[node.element.typed_id as usize] + usize::from(node.bone.is_some());
        node.parent.iter().for_each(|parent| bones[parent.element.typed_id as usize] += below);
    }
    let unit = scene.settings.unit_meters;
    let is_scaled_up = |node: &ufbx::Node| {
        let ufbx::Vec3 { x, y, z } = node.local_transform.scale;
        let scale = libm::cbrt((x * y * z).abs());
        let is_compensated = |child: &ufbx::Node| child.inherit_mode == InheritMode::IgnoreParentScale;
        match scene.metadata.exporter {
            ufbx::Exporter::BlenderBinary => scale * unit.sqrt() > 1.0,
            _ => {
                [x, y, z].iter().all(|s| (s.abs() * unit - 1.0).abs() < 1e-4)
                    && !node.children.into_iter().any(is_compensated)
            }
        }
    };
    let bones_under = |node: &ufbx::Node| bones[node.element.typed_id as usize];
    let tops = &scene.root_node.children;
    let most = tops.into_iter().map(bones_under).max().unwrap_or(0);
    let (scaled, others): (Vec<&ufbx::Node>, Vec<_>) =
        tops.into_iter().filter(|top| bones_under(top) == most).partition(|top| is_scaled_up(top));
    unit < 1.0 && scaled.len() >= others.len().max(1)
}

fn load_options(limits: &Limits) -> ufbx::LoadOpts<'static> {
    ufbx::LoadOpts {
        temp_allocator: allocator(limits),
        result_allocator: allocator(limits),
        file_format: ufbx::FileFormat::Fbx,
        ..Default::default()
    }
}

/// With a `unit`, in metres, the top nodes are scaled to fit that.
fn parse(
    bytes: &[u8],
    inherit_mode_handling: InheritModeHandling,
    unit: Option<f32>,
    limits: &Limits,
) -> Result<ufbx::SceneRoot> {
    let options = ufbx::LoadOpts {
        clean_skin_weights: true,
        index_error_handling: ufbx::IndexErrorHandling::AbortLoading,
        inherit_mode_handling,
        scale_helper_name: "scale".into(),
        target_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        target_unit_meters: unit.unwrap_or(0.0).into(),
        space_conversion: ufbx::SpaceConversion::AdjustTransforms,
        handedness_conversion_axis: ufbx::MirrorAxis::X,
        ..load_options(limits)
    };
    let is_binary = bytes.starts_with(b"Kaydara FBX Binary");
    let cut_off = || Diagnostic::error("the FBX file is cut off").with_help("copy or export it again").into();
    match ufbx::load_memory(bytes, options) {
        // ufbx accepts text that stops between two lines.
        _ if !is_binary && ends_inside_braces(bytes) => Err(cut_off()),
        Err(_) if is_binary && !bytes.ends_with(&write::record::FOOTER.to_be_bytes()) => Err(cut_off()),
        loaded => Ok(loaded.map_err(|error| to_diagnostic(&error, limits))?),
    }
}

fn ends_inside_braces(text: &[u8]) -> bool {
    let mut depth = 0isize;
    let mut quoted = false;
    let mut comment = false;
    for byte in text {
        match byte {
            b'\n' | b'\r' => comment = false,
            b'"' if !comment => quoted = !quoted,
            _ if quoted || comment => {}
            b';' => comment = true,
            b'{' => depth += 1,
            b'}' => depth -= 1,
            _ => {}
        }
    }
    depth > 0
}

fn convert(scene: &ufbx::Scene, path: Option<&Path>, options: &LoadOptions) -> Result<Model> {
    let limits = &options.limits;
    let joint_of = JointOfNode::new(scene);
    let mut joints: Vec<Joint> = (scene.nodes.iter())
        .filter_map(|node| joint_of.get(node).map(|index| joint(node, index, &joint_of)))
        .collect_vec();
    if joints.is_empty() {
        return Err(Diagnostic::error("the FBX file has no nodes: it is cut off, or its scene is empty").into());
    }
    if joints.len() > limits.joints {
        return Err(exceeded("the number of nodes", "joints", limits.joints).into());
    }
    let unit = options.unit.unwrap_or(scene.settings.unit_meters as f32);
    if !(unit.is_normal() && unit > 0.0) {
        let problem = Diagnostic::error("the file's `UnitScaleFactor` is not a positive length");
        return Err(problem.with_help(HOW_TO_GIVE_UNIT).into());
    }
    character::read(scene, &joint_of, &mut joints);
    let morphs = scene.blend_channels.iter().map(|channel| Morph::new(&*channel.element.name, channel.weight as f32));
    let skeleton = Skeleton::new(joints, morphs.collect_vec())?;

    let mut warnings: Vec<Diagnostic> =
        scene.metadata.warnings.iter().map(|warning| Diagnostic::warning(&*warning.description)).collect_vec();
    let (mut appearance, image_files) = materials::read(scene, path, options)?;
    let colors = surfaces::VertexColors::new(&appearance, options.colors);
    let (meshes, surfaces) = meshes::read(scene, &joint_of, colors, limits, &mut warnings)?;
    appearance.surfaces = surfaces;
    let mut clips = clips::ClipReader::new(scene, &joint_of, limits);
    let mut model = Model::new(skeleton, meshes, clips.read()?);
    let bones = scene.nodes.iter().filter(|node| !node.is_root).map(|node| node.bone.is_some()).collect_vec();
    model.fbx = Some(Arc::new(FbxSource { space: space(scene), bones, curve_owners: clips.curve_owners }));
    model.appearance = Some(Arc::new(appearance));
    model.other_files = image_files;
    model.unit = unit;
    model.warnings = warnings;
    model.frame_rate = Some(scene.settings.frames_per_second).filter(|rate| rate.is_normal() && *rate > 0.0);
    Ok(model)
}

fn space(scene: &ufbx::Scene) -> FbxSpace {
    let ufbx::CoordinateAxes { right, up, front } = scene.settings.axes;
    if !ufbx::coordinate_axes_valid(scene.settings.axes) {
        return FbxSpace { scale: scene.metadata.root_scale as f32, ..FbxSpace::default() };
    }
    FbxSpace {
        axes: [right, up, front].map_each(|axis| (axis as i32 / 2, 1 - 2 * (axis as i32 % 2))),
        rotation: quat(scene.metadata.root_rotation),
        scale: scene.metadata.root_scale as f32,
        is_mirrored: scene.metadata.mirror_axis != ufbx::MirrorAxis::None,
    }
}

/// ufbx has already folded pivots and pre- and post-rotation into the local transform.
fn joint(node: &ufbx::Node, index: usize, joint_of: &JointOfNode) -> Joint {
    let name = match &node.parent {
        Some(parent) if node.is_scale_helper => format!("{}.scale", parent.element.name),
        _ if node.element.name.is_empty() => format!("node_{index}"),
        _ => node.element.name.to_string(),
    };
    let ufbx::Transform { translation, rotation, scale } = node.local_transform;
    let parent = node.parent.as_ref().and_then(|parent| joint_of.get(parent));
    let mut joint = Joint::new(name, parent, Transform::new(vec3(translation), quat(rotation), vec3(scale)));
    joint.compensated = parent.is_some() && node.inherit_mode == InheritMode::IgnoreParentScale;
    joint
}

/// Whether some node takes an uneven scale from above along its own axes (FBX's `RrSs`). A joint cannot do that, so
/// the scale has to move to a node of its own. With even scales, `RrSs` is plain inheritance.
fn inherits_scale_by_component(scene: &ufbx::Scene, model: &Model) -> bool {
    let is_uneven = |scale: Vec3| scale.max_element() - scale.min_element() > 1e-4 * scale.abs().max_element();
    let joints = model.skeleton.joints();
    let mut uneven: Vec<bool> = joints.iter().map(|joint| is_uneven(joint.rest.scale())).collect_vec();
    for track in model.clips.iter().flat_map(|clip| &clip.tracks) {
        if let TrackTarget::Scale(joint) = *track.target() {
            uneven[joint] |= track.values().chunks(3).any(|scale| is_uneven(Vec3::from_slice(scale)));
        }
    }
    for &joint in model.skeleton.order() {
        uneven[joint] |= joints[joint].parent.is_some_and(|parent| uneven[parent]);
    }
    scene.nodes.iter().filter(|node| !node.is_root).zip(joints).any(|(node, joint)| {
        node.inherit_mode == InheritMode::ComponentwiseScale && joint.parent.is_some_and(|parent| uneven[parent])
    })
}
