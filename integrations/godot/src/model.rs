//! The skeleton that a rig is bound to, and where in a scene each of its joints is.

use godot::prelude::*;
use kinerig::glam::Affine3A;
use kinerig::{Error, Joint, Morph, Skeleton};

use crate::convert::{transform, with_lengths_times};

/// What follows a joint's name in that of the bone which holds its scale compensation.
const COMPENSATOR_SUFFIX: &str = "_compensator";

/// What a joint is in the scene.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// A node between the model's root and its skeleton, such as an armature.
    Above,
    /// A bone, and the bone above it that holds `T · S_parent⁻¹` if it is compensated.
    Bone { bone: i64, compensator: Option<i64> },
    /// A node that hangs on a bone.
    Attached,
}

pub struct Model {
    /// Their lengths are the scene's.
    pub joints: Vec<Joint>,
    pub morphs: Vec<Morph>,
    /// For each morph that Godot found no name for, the name that Kinerig would make up. For the others it is empty.
    pub fallback_morph_names: Vec<String>,
    /// The joints whose names seem to have got a `_2`, since a node has the name without.
    pub numbered: Vec<usize>,
    pub places: Vec<Place>,
    /// For each item of the description, the joint that it is or compensates.
    pub joint_of_item: Vec<usize>,
    /// The scene's lengths over those of the model's file, if that is known.
    pub import_scale: Option<f32>,
}

impl Model {
    pub fn new(description: &VarDictionary) -> Self {
        let names: PackedStringArray = description.at("names").to();
        let names: Vec<String> = names.as_slice().iter().map(GString::to_string).collect();
        let parents: PackedInt32Array = description.at("parents").to();
        let bones: PackedInt32Array = description.at("bones").to();
        let rests: Array<Transform3D> = description.at("rests").to();
        let morphs: PackedStringArray = description.at("morphs").to();
        let fallbacks: PackedStringArray = description.at("fallback_morph_names").to();
        let numbered: PackedInt32Array = description.at("numbered").to();
        let parent_of = |item: usize| usize::try_from(parents[item]).ok();

        // As Kinerig's own reader does, fold each compensator into its joint.
        let mut compensated = vec![None; names.len()];
        for item in (0..names.len()).filter(|&item| bones[item] >= 0) {
            let is_compensator = |&parent: &usize| {
                let suffix = names[parent].strip_prefix(&names[item]);
                bones[parent] >= 0 && suffix.is_some_and(|suffix| suffix.starts_with(COMPENSATOR_SUFFIX))
            };
            if let Some(parent) = parent_of(item).filter(is_compensator) {
                compensated[parent] = Some(item);
            }
        }
        let kept: Vec<usize> = (0..names.len()).filter(|&item| compensated[item].is_none()).collect();
        let joint_of = |item: usize| kept.partition_point(|&other| other < compensated[item].unwrap_or(item));

        let mut model = Self {
            joints: Vec::new(),
            morphs: morphs.as_slice().iter().map(|name| Morph::new(name.to_string(), 0.0)).collect(),
            fallback_morph_names: fallbacks.as_slice().iter().map(GString::to_string).collect(),
            numbered: numbered.as_slice().iter().map(|&item| joint_of(item as usize)).collect(),
            places: Vec::new(),
            joint_of_item: (0..names.len()).map(joint_of).collect(),
            import_scale: Some(description.at("import_scale").to()).filter(|&scale: &f32| scale > 0.0),
        };
        for &item in &kept {
            let compensator = parent_of(item).filter(|&parent| compensated[parent] == Some(item));
            let top = compensator.unwrap_or(item);
            let rest = transform(rests.at(item)).with_translation(transform(rests.at(top)).translation());
            let mut joint = Joint::new(&names[item], parent_of(top).map(joint_of), rest);
            joint.compensated = compensator.is_some();
            model.joints.push(joint);
            model.places.push(match bones[item] {
                -1 => Place::Above,
                ..-1 => Place::Attached,
                bone => Place::Bone { bone: bone.into(), compensator: compensator.map(|item| bones[item].into()) },
            });
        }
        model
    }

    /// What a length of the scene is multiplied by, to be one of the rig.
    pub fn length_factor(&self) -> f32 {
        1.0 / self.import_scale.unwrap_or(1.0)
    }

    pub fn skeleton(&self) -> Result<Skeleton, Error> {
        let mut joints = self.joints.clone();
        joints.iter_mut().for_each(|joint| joint.rest = with_lengths_times(joint.rest, self.length_factor()));
        Skeleton::new(joints, self.morphs.clone())
    }

    /// The nodes above the skeleton, which come first, from the top down.
    pub fn above(&self) -> std::ops::Range<usize> {
        0..self.places.iter().take_while(|&&place| place == Place::Above).count()
    }

    /// From the skeleton's space to the model's, at rest.
    pub fn skeleton_rest(&self) -> Affine3A {
        self.joints[self.above()].iter().fold(Affine3A::IDENTITY, |above, joint| above * joint.rest.to_affine())
    }
}
