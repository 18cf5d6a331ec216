//! A rig that is bound to a model.

use std::sync::Arc;

use godot::prelude::*;
use kinerig::{InputId, InputKind, Rig};

use crate::character::KinerigCharacter;
use crate::convert::{messages, strings, transform_3d, variant};
use crate::crowd::KinerigCrowd;
use crate::model::Model;

pub struct Binding {
    pub rig: Rig,
    pub model: Model,
    /// The handle of each of the rig's inputs.
    pub inputs: Vec<InputId>,
    /// How many stages must run until the root has moved.
    pub motion_stages: usize,
}

/// What all characters with one rig and one model share. It serves `KinerigModifier3D`, and is no API.
#[derive(GodotClass)]
#[class(tool, no_init)]
pub struct KinerigBinding {
    pub binding: Arc<Binding>,
}

impl KinerigBinding {
    pub fn new(rig: Rig, model: Model) -> Self {
        let inputs = rig.inputs().iter().filter_map(|input| match input.kind {
            InputKind::Curve => rig.curve(&input.name),
            _ => rig.input(&input.name),
        });
        let inputs = inputs.collect();
        let moving = rig.operators().iter().filter(|operator| matches!(operator.kind, "move-root" | "set-pose"));
        let motion_stages = moving.map(|operator| operator.stage + 1).max().unwrap_or(0);
        Self { binding: Arc::new(Binding { rig, model, inputs, motion_stages }) }
    }
}

#[godot_api]
impl KinerigBinding {
    #[func]
    fn new_character(&self) -> Gd<KinerigCharacter> {
        Gd::from_object(KinerigCharacter::new(&self.binding))
    }

    #[func]
    fn new_crowd(&self) -> Gd<KinerigCrowd> {
        Gd::from_object(KinerigCrowd::new(&self.binding))
    }

    /// For each input, its `name`, `kind`, `default` and `options`.
    #[func]
    fn get_inputs(&self) -> Array<VarDictionary> {
        let mut inputs = Array::new();
        for input in self.binding.rig.inputs() {
            let kind = match input.kind {
                InputKind::Position => "position",
                InputKind::Trigger => "trigger",
                InputKind::Choice => "choice",
                InputKind::Curve => "curve",
                InputKind::Asset => "asset",
                _ => "plain",
            };
            let mut entry = VarDictionary::new();
            entry.set("name", &input.name.to_variant());
            entry.set("kind", &kind.to_variant());
            entry.set("default", &variant(input.default));
            entry.set("options", &strings(input.options.iter().map(String::as_str)).to_variant());
            inputs.push(&entry);
        }
        inputs
    }

    #[func]
    fn get_stages(&self) -> PackedStringArray {
        strings(self.binding.rig.stages())
    }

    #[func]
    fn get_warnings(&self) -> PackedStringArray {
        messages(self.binding.rig.warnings())
    }

    /// The model's bones and nodes under the rig's names for them, and then the joints that the rig adds.
    #[func]
    fn get_joints(&self) -> PackedStringArray {
        strings(self.binding.rig.skeleton().joints().iter().map(|joint| joint.name.as_str()))
    }

    /// For each item of the model's description, its joint.
    #[func]
    fn get_joints_of_items(&self) -> PackedInt32Array {
        self.binding.model.joint_of_item.iter().map(|&joint| joint as i32).collect()
    }

    /// The rig's model space, in the skeleton's.
    #[func]
    fn get_root_offset(&self) -> Transform3D {
        let model = &self.binding.model;
        let scale = kinerig::glam::Vec3::splat(1.0 / model.length_factor());
        transform_3d(model.skeleton_rest().inverse() * kinerig::glam::Affine3A::from_scale(scale))
    }

    /// The scene's lengths over the rig's.
    #[func]
    fn get_import_scale(&self) -> f32 {
        self.binding.model.import_scale.unwrap_or(1.0)
    }

    #[func]
    fn moves_root(&self) -> bool {
        self.binding.motion_stages > 0
    }
}
