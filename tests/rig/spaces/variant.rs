//! The same character in another space, and how far a rig's result there is from the plain one.

use std::f32::consts::FRAC_PI_2;

use kinerig::anim::{Clip, Track, TrackTarget};
use kinerig::glam::{Affine3A, Quat, Vec3};
use kinerig::{Character, Ground, GroundRay, Joint, Skeleton, Transform};

/// A way to put a character under one more top node, and under a root.
#[derive(Clone, Copy)]
pub struct Variant {
    pub name: &'static str,
    /// The top node.
    armature: Transform,
    /// The rotation that the joints below it take back, and the factor on their translations.
    undone: Quat,
    local_units: f32,
    root_scale: Vec3,
}

const MIRROR: Vec3 = Vec3::new(-1.0, 1.0, 1.0);

impl Variant {
    pub const PLAIN: Self = Self {
        name: "plain",
        armature: Transform::IDENTITY,
        undone: Quat::IDENTITY,
        local_units: 1.0,
        root_scale: Vec3::ONE,
    };

    pub fn mirrored() -> Self {
        Self { name: "mirrored", armature: Transform::IDENTITY.with_scale(MIRROR), ..Self::PLAIN }
    }

    /// The same reflection, as Blender takes its matrix apart.
    pub fn negated() -> Self {
        let armature = Transform::new(Vec3::ZERO, Quat::from_xyzw(1.0, 0.0, 0.0, 0.0), Vec3::NEG_ONE);
        Self { name: "scaled by -1", armature, ..Self::PLAIN }
    }

    /// As Mixamo's characters come out of Blender: in centimetres, under an armature that is turned and scaled.
    pub fn scaled_armature() -> Self {
        let undone = Quat::from_rotation_x(FRAC_PI_2);
        let armature = Transform::new(Vec3::ZERO, undone, Vec3::splat(0.01));
        Self { name: "under a scaled armature", armature, undone, local_units: 100.0, ..Self::PLAIN }
    }

    pub fn facing_back() -> Self {
        Self {
            name: "facing -z",
            armature: Transform::IDENTITY.with_rotation(Quat::from_xyzw(0.0, 1.0, 0.0, 0.0)),
            ..Self::PLAIN
        }
    }

    pub fn scaled_root() -> Self {
        Self { name: "with a scaled root", root_scale: Vec3::splat(5.0), ..Self::PLAIN }
    }

    pub fn mirrored_root() -> Self {
        Self { name: "with a mirrored root", root_scale: MIRROR, ..Self::PLAIN }
    }

    pub fn all() -> [Self; 6] {
        [
            Self::mirrored(),
            Self::negated(),
            Self::scaled_armature(),
            Self::facing_back(),
            Self::scaled_root(),
            Self::mirrored_root(),
        ]
    }

    /// Whether its joints' translations are in other units than the plain character's.
    pub fn has_own_units(&self) -> bool {
        self.local_units != 1.0
    }

    /// The factor on each axis of model space.
    pub fn model(&self) -> Vec3 {
        let undone =
            Affine3A::from_scale_rotation_translation(Vec3::splat(self.local_units), self.undone.inverse(), Vec3::ZERO);
        (self.armature.to_affine() * undone).transform_vector3(Vec3::ONE).round()
    }

    /// The factor on each axis of the world.
    pub fn world(&self) -> Vec3 {
        self.model() * self.root_scale
    }

    /// A plain character's rotation in the world, as this one has it.
    pub fn world_rotation(&self, rotation: Quat) -> Quat {
        let signs = self.world().signum();
        Quat::from_vec4((rotation.xyz() * signs * signs.element_product()).extend(rotation.w))
    }

    pub fn root(&self, position: Vec3, rotation: Quat) -> Transform {
        Transform::new(position * self.world(), self.world_rotation(rotation), self.root_scale)
    }

    fn local(&self, joint: &Joint, local: Transform) -> Transform {
        let back = if joint.parent.is_none() { self.undone.inverse() } else { Quat::IDENTITY };
        Transform::new(back * local.translation() * self.local_units, back * local.rotation(), local.scale())
    }

    /// The armature is the last joint.
    pub fn pose(&self, plain: &Skeleton, pose: &[Transform]) -> Vec<Transform> {
        let joints = plain.joints().iter().zip(pose).map(|(joint, &local)| self.local(joint, local));
        joints.chain([self.armature]).collect()
    }

    pub fn skeleton(&self, plain: &Skeleton) -> Skeleton {
        let mut joints = plain.joints().to_vec();
        for joint in &mut joints {
            joint.rest = self.local(joint, joint.rest);
            joint.parent = joint.parent.or(Some(plain.joints().len()));
        }
        joints.push(Joint::new("armature", None, self.armature));
        Skeleton::new(joints, plain.morphs().to_vec()).unwrap()
    }

    pub fn clips(&self, plain: &Skeleton, clips: &[Clip]) -> Vec<Clip> {
        let convert = |track: &Track| {
            let (joint, floats) = match *track.target() {
                TrackTarget::Translation(joint) => (joint, 0..3),
                TrackTarget::Rotation(joint) => (joint, 3..7),
                _ => return track.clone(),
            };
            let values = track.values().chunks(floats.len()).flat_map(|value| {
                let mut local = Transform::IDENTITY;
                local.0[floats.clone()].copy_from_slice(value);
                self.local(&plain.joints()[joint], local).0[floats.clone()].to_vec()
            });
            Track::new(track.target().clone(), track.interpolation(), track.times().to_vec(), values.collect()).unwrap()
        };
        clips.iter().map(|clip| Clip::new(&clip.name, clip.tracks.iter().map(convert).collect())).collect()
    }

    /// A slope that rises in front and to the left.
    pub fn ground(&self) -> impl Ground + use<> {
        let normal = Vec3::new(-0.15, 1.0, -0.25).normalize() * self.world().signum();
        move |rays: &mut [GroundRay]| {
            for ray in rays {
                ray.hit = Some((ray.origin.dot(normal) / normal.y, normal));
            }
        }
    }

    /// Each joint's origin and a point 10 cm along each of its axes, taken back to the plain character's world.
    pub fn points(&self, character: &Character) -> Vec<(String, [Vec3; 4])> {
        let skeleton = character.rig().skeleton();
        let root = character.root().to_affine();
        let joints = skeleton.joints().iter().zip(skeleton.model_matrices(character.local_pose()));
        let place = |(joint, matrix): (&Joint, Affine3A)| {
            let in_world = |axis: Vec3| (root * matrix).transform_point3(axis * 0.1 * self.local_units) / self.world();
            (joint.name.clone(), [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z].map(in_world))
        };
        joints.filter(|(joint, _)| joint.name != "armature").map(place).collect()
    }
}

/// The largest difference so far, and where it was.
#[derive(Default)]
pub struct Worst {
    pub error: f32,
    pub place: String,
}

impl Worst {
    pub fn keep(&mut self, error: f32, name: &str, frame: usize) {
        if error > self.error || error.is_nan() {
            *self = Self { error, place: format!("`{name}` in frame {frame}") };
        }
    }

    /// Compares the joints and the morphs of a character with those of the plain one.
    pub fn compare(&mut self, variant: &Variant, [own, plain]: [&Character; 2], frame: usize) {
        for ((name, found), (_, wanted)) in variant.points(own).into_iter().zip(Variant::PLAIN.points(plain)) {
            found.into_iter().zip(wanted).for_each(|(a, b)| self.keep(a.distance(b), &name, frame));
        }
        for ((a, b), morph) in own.morphs().iter().zip(plain.morphs()).zip(plain.rig().skeleton().morphs()) {
            self.keep((a - b).abs(), &morph.name, frame);
        }
    }
}
