//! A GLB under construction.

use std::collections::HashMap;

use glam::{Affine3A, Mat4};
use kinerig_anim::{Clip, CollectVec, Diagnostic, Skeleton, Skin, Transform};
use serde_json::{Value, json};

use crate::gltf::accessor::{AccessorType, Component, MAT4, SCALAR};
use crate::gltf::json::{GltfResult, integer, push, remove, slice, slice_mut};
use crate::gltf::transform::{CHANNELS, normalize_rotation};
use crate::names::UniqueNames;

/// glTF's code for a buffer view of vertex attributes.
pub(super) const VERTEX_BUFFER: u32 = 34962;
/// glTF's code for a buffer view of vertex indices.
pub(super) const INDEX_BUFFER: u32 = 34963;

/// Its first nodes are the skeleton's joints, in order. Lengths outside `json` and `binary` are in the model's unit.
pub(super) struct GlbBuilder<'a> {
    pub json: Value,
    pub binary: Vec<u8>,
    pub skeleton: &'a Skeleton,
    /// The file's units in one of the model's.
    pub scale: f32,
    /// The transform that each joint's node has.
    pub locals: Vec<Transform>,
    /// Each node that has morph targets, and the skeleton's morph for each of them.
    pub node_morphs: Vec<(usize, Vec<usize>)>,
    /// The bones of each skin.
    pub skins: Vec<Skin>,
    /// The scale tracks of each animation.
    pub scale_clips: Vec<Clip>,
    /// The names in use, since a rig cannot refer to a joint whose name another node repeats.
    pub node_names: UniqueNames,
    key_times: HashMap<Vec<u32>, usize>,
    all_finite: bool,
}

impl<'a> GlbBuilder<'a> {
    pub fn new(json: Value, skeleton: &'a Skeleton, scale: f32) -> Self {
        // three.js binds tracks by name and calls a mesh's primitives `name_1`, `name_2`, so that form would clash.
        let mut node_names = UniqueNames::new('.');
        skeleton.joints().iter().for_each(|joint| drop(node_names.make_unique(&joint.name)));
        Self {
            json,
            binary: Vec::new(),
            skeleton,
            scale,
            locals: Vec::new(),
            node_morphs: Vec::new(),
            skins: Vec::new(),
            scale_clips: Vec::new(),
            node_names,
            key_times: HashMap::new(),
            all_finite: true,
        }
    }

    /// Appends to the binary chunk and returns the offset.
    pub fn append(&mut self, bytes: &[u8]) -> usize {
        let offset = self.binary.len().next_multiple_of(4);
        self.binary.resize(offset, 0);
        self.binary.extend_from_slice(bytes);
        offset
    }

    pub fn view(&mut self, bytes: &[u8], target: Option<u32>) -> usize {
        let mut view = json!({"buffer": 0, "byteOffset": self.append(bytes), "byteLength": bytes.len()});
        if let Some(target) = target {
            view["target"] = target.into();
        }
        push(&mut self.json, "bufferViews", view)
    }

    pub fn float_view(&mut self, floats: &[f32], target: Option<u32>) -> usize {
        self.all_finite &= floats.iter().all(|x| x.is_finite());
        self.view(&floats.iter().flat_map(|x| x.to_le_bytes()).collect_vec(), target)
    }

    /// An accessor of `numbers` numbers, which are zeros if there is no view.
    pub fn accessor(&mut self, view: Option<usize>, component: Component, ty: AccessorType, numbers: usize) -> usize {
        let mut accessor = json!({"componentType": component as u32, "type": ty.name, "count": numbers / ty.width});
        if let Some(view) = view {
            accessor["bufferView"] = view.into();
        }
        push(&mut self.json, "accessors", accessor)
    }

    pub fn floats(&mut self, floats: &[f32], ty: AccessorType, target: Option<u32>) -> usize {
        let view = self.float_view(floats, target);
        self.accessor(Some(view), Component::F32, ty, floats.len())
    }

    /// An accessor of 16-bit integers, or of 32-bit ones if they need it. An index may not be its type's largest.
    pub fn integers(&mut self, integers: &[u32], ty: AccessorType, target: u32) -> usize {
        let component = if integers.iter().all(|&i| i < 0xffff) { Component::U16 } else { Component::U32 };
        let bytes: Vec<u8> =
            integers.iter().flat_map(|i| i.to_le_bytes().into_iter().take(component.size())).collect_vec();
        let view = self.view(&bytes, Some(target));
        self.accessor(Some(view), component, ty, integers.len())
    }

    /// States an accessor's `min` and `max`, as positions and key times must.
    pub fn set_min_max(&mut self, accessor: usize, floats: &[f32], ty: AccessorType) {
        for (key, pick) in [("min", f32::min as fn(f32, f32) -> f32), ("max", f32::max)] {
            let extreme = |axis| floats.iter().skip(axis).step_by(ty.width).copied().reduce(pick).unwrap_or(0.0);
            self.json["accessors"][accessor][key] = (0..ty.width).map(extreme).collect();
        }
    }

    /// The accessor of these key times, which samplers share. glTF needs each key later than the one before.
    pub fn key_times(&mut self, mut times: Vec<f32>) -> usize {
        for key in 1..times.len() {
            times[key] = times[key].max(times[key - 1].next_up());
        }
        let bits: Vec<u32> = times.iter().map(|time| time.to_bits()).collect_vec();
        if let Some(&accessor) = self.key_times.get(&bits) {
            return accessor;
        }
        let accessor = self.floats(&times, SCALAR, None);
        self.set_min_max(accessor, &times, SCALAR);
        self.key_times.insert(bits, accessor);
        accessor
    }

    /// Writes a skin's `joints` and `inverseBindMatrices` from `skins`.
    pub fn store_skin(&mut self, skin: usize) {
        let in_file = |matrix: &Affine3A| Affine3A { translation: matrix.translation * self.scale, ..*matrix };
        let matrices = self.skins[skin].inverse_bind.iter().map(in_file);
        let floats: Vec<f32> = matrices.flat_map(|matrix| Mat4::from(matrix).to_cols_array()).collect_vec();
        let accessor = self.floats(&floats, MAT4, None);
        self.json["skins"][skin]["joints"] = json!(self.skins[skin].joints);
        self.json["skins"][skin]["inverseBindMatrices"] = accessor.into();
    }

    /// Gives a joint's node this transform, as translation, rotation and scale.
    pub fn set_local(&mut self, joint: usize, local: Transform) {
        self.locals[joint] = local;
        let node = &mut self.json["nodes"][joint];
        let local = local.with_translation(local.translation() * self.scale);
        self.all_finite &= local.is_finite();
        remove(node, "matrix");
        for (key, range) in CHANNELS {
            if local.0[range.clone()] == Transform::IDENTITY.0[range.clone()] {
                remove(node, key);
            } else {
                node[key] = json!(local.0[range]);
            }
        }
    }

    /// Replaces a node's matrix, which glTF forbids where a channel is animated.
    pub fn drop_matrix(&mut self, node: usize) {
        if let Some(&local) = self.locals.get(node).filter(|_| self.json["nodes"][node].get("matrix").is_some()) {
            self.set_local(node, local);
        }
    }

    /// Puts a node under `parent`, or at the top of the default scene.
    pub fn attach(&mut self, node: usize, parent: Option<usize>) {
        let scene = integer(&self.json["scene"]).unwrap_or(0);
        if let Some(parent) = parent {
            push(&mut self.json["nodes"][parent], "children", node);
        } else if let Some(scene) = slice_mut(&mut self.json, "scenes").get_mut(scene) {
            push(scene, "nodes", node);
        }
    }

    pub fn add_node(&mut self, name: &str, parent: Option<usize>) -> usize {
        let node = push(&mut self.json, "nodes", json!({"name": self.node_names.make_unique(name)}));
        self.attach(node, parent);
        node
    }

    /// Adds a node for each joint that has none.
    pub fn add_joints(&mut self) {
        let joints = self.skeleton.joints();
        let added = self.locals.len()..joints.len();
        self.locals.resize(joints.len(), Transform::IDENTITY);
        for joint in added.clone() {
            push(&mut self.json, "nodes", json!({"name": joints[joint].name}));
            self.set_local(joint, joints[joint].rest.with_rotation(normalize_rotation(joints[joint].rest.rotation())));
        }
        // A parent may come after its child.
        added.for_each(|joint| self.attach(joint, joints[joint].parent));
    }

    /// The JSON and the binary chunk.
    pub fn finish(mut self) -> GltfResult<(Value, Vec<u8>)> {
        if !self.all_finite {
            return Err(Diagnostic::error("the model holds a number that is not finite, which a GLB cannot"));
        }
        if self.binary.is_empty() && slice(&self.json["buffers"]).len() <= 1 {
            remove(&mut self.json, "buffers");
        } else {
            self.json["buffers"][0]["byteLength"] = self.binary.len().into();
        }
        Ok((self.json, self.binary))
    }
}
