//! One character's state, with the nodes that show it.

use std::sync::Arc;

use godot::prelude::*;
use kinerig::anim::Take;
use kinerig::glam::Mat4;
use kinerig::{Asset, Character, Crowd, Diagnostic, Error, InputId};

use crate::binding::{Binding, KinerigBinding};
use crate::convert::{failure, strings, transform, transform_3d, value, variant, vec3};
use crate::rig::KinerigRig;
use crate::scene::Scene;

/// It serves `KinerigModifier3D`, and is no API. Methods that can fail give the cause, or "".
#[derive(GodotClass)]
#[class(tool, no_init)]
pub struct KinerigCharacter {
    pub binding: Arc<Binding>,
    pub state: Character,
    pub scene: Scene,
    /// Whether a frame starts from the skeleton's pose, and not from its rest.
    #[var]
    pub reads_pose: bool,
    /// Takes a ray's two ends, and gives the ground's normal and its distance as a `Vector4`, or null.
    #[var]
    pub ground: Callable,
}

impl KinerigCharacter {
    pub fn new(binding: &Arc<Binding>) -> Self {
        let state = Crowd::new(&binding.rig, 1)[0].clone();
        Self { binding: binding.clone(), state, scene: Scene::default(), reads_pose: true, ground: Callable::invalid() }
    }

    fn input_at(&self, index: u32) -> Result<InputId, Error> {
        let input = self.binding.inputs.get(index as usize);
        Ok(*input.ok_or_else(|| Diagnostic::error("the rig has no such input"))?)
    }

    fn play(&mut self, index: u32, prepare: &dyn Fn(InputId) -> Result<Option<Asset>, Error>) -> GString {
        let result = self.input_at(index).and_then(|input| {
            let asset = prepare(input)?;
            Ok(self.state.set_asset(input, asset.as_ref()).map_err(|error| Diagnostic::error(error.to_string()))?)
        });
        failure(result)
    }
}

#[godot_api]
impl KinerigCharacter {
    /// Changes to an edited rig or another model, and keeps the state that the two have in common.
    #[func]
    fn rebind(&mut self, to: Gd<KinerigBinding>) {
        self.scene.release();
        self.scene = Scene::default();
        let mut crowd = Crowd::new(&self.binding.rig, 1);
        self.binding = to.bind().binding.clone();
        std::mem::swap(&mut crowd[0], &mut self.state);
        crowd.reload(&self.binding.rig);
        std::mem::swap(&mut crowd[0], &mut self.state);
    }

    #[func]
    fn attach(&mut self, skeleton: Gd<Node3D>, nodes: VarArray, meshes: VarArray, shape_counts: PackedInt32Array) {
        self.scene.release();
        self.scene = Scene::new(&self.binding.model, skeleton, &nodes, &meshes, shape_counts.as_slice());
    }

    /// Puts the last frame's results on the nodes.
    #[func]
    fn show(&mut self, influence: f32) {
        self.scene.write(&self.binding.model, &self.state, influence);
    }

    #[func]
    fn release(&mut self) {
        self.scene.release();
    }

    /// False if the value has another type.
    #[func]
    fn set_input(&mut self, index: u32, to: Variant) -> bool {
        let input = self.binding.rig.inputs().get(index as usize);
        let value = input.and_then(|input| value(&to, input.kind.ty()));
        value.is_some_and(|value| self.state.set_input(self.binding.inputs[index as usize], value).is_ok())
    }

    #[func]
    fn get_input(&self, index: u32) -> Variant {
        self.input_at(index).ok().and_then(|input| self.state.input(input).ok()).map_or_else(Variant::nil, variant)
    }

    #[func]
    fn set_clips(&mut self, index: u32, set: Gd<KinerigRig>) -> GString {
        let rig = self.binding.rig.clone();
        self.play(index, &|input| rig.prepare_cooked(input, set.bind().cooked()?).map(Some))
    }

    #[func]
    fn set_take(&mut self, index: u32, name: String, json: String) -> GString {
        let rig = self.binding.rig.clone();
        self.play(index, &|input| rig.prepare_take(input, Take::parse(&name, &json)?).map(Some))
    }

    #[func]
    fn clear_asset(&mut self, index: u32) -> GString {
        self.play(index, &|_| Ok(None))
    }

    #[func]
    fn set_stage_weight(&mut self, stage: u32, weight: f32) -> GString {
        failure(self.state.set_stage_weight(stage as usize, weight))
    }

    #[func]
    fn get_stage_weight(&self, stage: u32) -> f32 {
        self.state.stage_weight(stage as usize).unwrap_or(1.0)
    }

    #[func]
    fn set_detail(&mut self, lod: u32, update_interval: u32, phase: u32, is_asleep: bool) {
        self.state.set_lod(lod);
        self.state.set_update_interval(update_interval, phase as usize);
        self.state.set_asleep(is_asleep);
    }

    #[func]
    fn set_seed(&mut self, seed: i64) {
        self.state.set_seed(seed as u64);
    }

    #[func]
    fn set_root(&mut self, root: Transform3D) {
        self.state.set_root(transform(root));
    }

    #[func]
    fn teleport(&mut self, root: Transform3D) {
        self.state.teleport(transform(root));
    }

    #[func]
    fn shift_origin(&mut self, origin: Vector3) {
        self.state.shift_origin(vec3(origin));
    }

    #[func]
    fn get_root(&self) -> Transform3D {
        transform_3d(self.state.root().to_affine())
    }

    #[func]
    fn get_root_motion(&self) -> Transform3D {
        transform_3d(self.state.root_motion().to_affine())
    }

    /// The root and then its motion, as the runtime holds them: each is a translation, a rotation and a scale.
    #[func]
    fn get_root_floats(&self) -> PackedFloat32Array {
        self.state.root().0.into_iter().chain(self.state.root_motion().0).collect()
    }

    /// The ten floats of a joint's local transform, as the runtime holds them.
    #[func]
    fn get_joint_floats(&self, joint: u32) -> PackedFloat32Array {
        self.state.local_pose().get(joint as usize).into_iter().flat_map(|local| local.0).collect()
    }

    #[func]
    fn get_joint_in_model(&self, joint: u32) -> Transform3D {
        let matrix = self.state.joint_in_model(joint as usize);
        matrix.map_or(Transform3D::IDENTITY, |matrix| transform_3d(Mat4::from_cols_array(&matrix)))
    }

    /// Null if there is none of this name.
    #[func]
    fn get_output(&self, name: String) -> Variant {
        let output = self.binding.rig.output(&name);
        output.and_then(|output| self.state.output(output).ok()).map_or_else(Variant::nil, variant)
    }

    #[func]
    fn get_states(&self) -> PackedStringArray {
        strings(self.state.states())
    }

    /// The name and the time of each of the last frame's events in turn, or null if there are none.
    #[func]
    fn get_events(&self) -> Variant {
        let mut events = self.state.timed_events().peekable();
        if events.peek().is_none() {
            return Variant::nil();
        }
        let items = events.flat_map(|event| [StringName::from(event.name).to_variant(), event.time.to_variant()]);
        items.collect::<VarArray>().to_variant()
    }

    #[func]
    fn snapshot(&self) -> PackedByteArray {
        self.state.snapshot().into()
    }

    #[func]
    fn restore(&mut self, snapshot: PackedByteArray) -> GString {
        failure(self.state.restore(snapshot.as_slice()))
    }

    #[func]
    fn record(&mut self, bytes: u32) -> GString {
        failure(self.state.record(bytes as usize))
    }

    #[func]
    fn get_recording(&self) -> PackedByteArray {
        self.state.recording().map(|recording| recording.to_bytes()).unwrap_or_default().into()
    }
}
