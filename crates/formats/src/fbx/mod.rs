//! FBX models and clips, through ufbx.

mod clips;
mod convert;
mod meshes;

use glam::Vec3;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{Diagnostic, Error, Joint, Limits, Morph, Result, Skeleton, TrackTarget, Transform};
use ufbx::{InheritMode, InheritModeHandling};

use crate::model::Model;
use crate::options::{HOW_TO_GIVE_UNIT, LoadOptions};
use convert::{JointOfNode, allocator, quat, to_diagnostic, vec3};

/// The last bytes of a whole binary file.
const BINARY_FOOTER: u128 = 0xf85a_8c6a_def5_d97e_ece9_0ce3_758f_290b;

/// The model in the bytes of the FBX file `name`.
pub(crate) fn read(name: &str, bytes: &[u8], options: &LoadOptions) -> Result<Model> {
    let attempt = || {
        let mut scene = parse(bytes, InheritModeHandling::Preserve, None, &options.limits)?;
        let unit = (options.unit.is_none() && is_blender_metres_as_centimetres(&scene)).then_some(1.0);
        let options = &LoadOptions { unit: options.unit.or(unit), ..options.clone() };
        if unit.is_some() {
            scene = parse(bytes, InheritModeHandling::Preserve, unit, &options.limits)?;
        }
        let model = convert(&scene, options)?;
        if !inherits_scale_by_component(&scene, &model) {
            return Ok(model);
        }
        convert(&*parse(bytes, InheritModeHandling::HelperNodes, unit, &options.limits)?, options)
    };
    let mut model = attempt().map_err(|error: Error| error.diagnostics()[0].clone().in_file(name))?;
    model.warnings = model.warnings.into_iter().map(|warning| warning.in_file(name)).collect();
    Ok(model)
}

/// Blender by default keeps its metres, says centimetres, and scales every top node by 100. If the file were read
/// as centimetres, a joint added 12 cm along a bone would lie 12 m away.
fn is_blender_metres_as_centimetres(scene: &ufbx::Scene) -> bool {
    let unit = scene.settings.unit_meters;
    let is_blenders = scene.metadata.exporter == ufbx::Exporter::BlenderBinary;
    let is_scaled_up = |scale: ufbx::Vec3| (scale.x * scale.y * scale.z).abs().cbrt() * unit.sqrt() > 1.0;
    is_blenders && unit < 1.0 && scene.root_node.children.iter().all(|node| is_scaled_up(node.local_transform.scale))
}

/// With a `unit`, in metres, the top nodes are scaled to fit that.
fn parse(
    bytes: &[u8],
    inherit_mode_handling: InheritModeHandling,
    unit: Option<f32>,
    limits: &Limits,
) -> Result<ufbx::SceneRoot> {
    let options = ufbx::LoadOpts {
        temp_allocator: allocator(limits),
        result_allocator: allocator(limits),
        file_format: ufbx::FileFormat::Fbx,
        ignore_embedded: true,
        clean_skin_weights: true,
        index_error_handling: ufbx::IndexErrorHandling::AbortLoading,
        inherit_mode_handling,
        scale_helper_name: "scale".into(),
        target_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        target_unit_meters: unit.unwrap_or(0.0).into(),
        space_conversion: ufbx::SpaceConversion::AdjustTransforms,
        handedness_conversion_axis: ufbx::MirrorAxis::X,
        ..Default::default()
    };
    let is_binary = bytes.starts_with(b"Kaydara FBX Binary");
    let cut_off = || Diagnostic::error("the FBX file is cut off").with_help("copy or export it again").into();
    match ufbx::load_memory(bytes, options) {
        // ufbx accepts text that stops between two lines.
        _ if !is_binary && ends_inside_braces(bytes) => Err(cut_off()),
        Err(_) if is_binary && !bytes.ends_with(&BINARY_FOOTER.to_be_bytes()) => Err(cut_off()),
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

fn convert(scene: &ufbx::Scene, options: &LoadOptions) -> Result<Model> {
    let limits = &options.limits;
    let joint_of = JointOfNode::new(scene);
    let joints: Vec<Joint> =
        (scene.nodes.iter()).filter_map(|node| joint_of.get(node).map(|index| joint(node, index, &joint_of))).collect();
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
    let morphs = scene.blend_channels.iter().map(|channel| Morph::new(&*channel.element.name, channel.weight as f32));
    let skeleton = Skeleton::new(joints, morphs.collect())?;

    let mut warnings: Vec<Diagnostic> =
        scene.metadata.warnings.iter().map(|warning| Diagnostic::warning(&*warning.description)).collect();
    let meshes = meshes::read(scene, &joint_of, limits, &mut warnings)?;
    let mut model = Model::new(skeleton, meshes, clips::read(scene, &joint_of, limits)?);
    model.unit = unit;
    model.warnings = warnings;
    model.frame_rate = Some(scene.settings.frames_per_second).filter(|rate| rate.is_normal() && *rate > 0.0);
    Ok(model)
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
    let mut uneven: Vec<bool> = joints.iter().map(|joint| is_uneven(joint.rest.scale())).collect();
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
