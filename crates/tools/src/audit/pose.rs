//! A local pose with its morph weights, and the channels that it is made of.

use glam::{Quat, Vec3, Vec4};
use kinerig_anim::Transform;
use kinerig_host::Character;
use kinerig_math::Q;
use kinerig_runtime::Driven;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Pose {
    pub locals: Vec<Transform>,
    pub morphs: Vec<f32>,
}

impl Pose {
    /// The result of the character's last frame.
    pub fn of(character: &Character) -> Self {
        Self { locals: character.local_pose().to_vec(), morphs: character.morphs().to_vec() }
    }

    /// The result, with the writes that `undoes` accepts taken back.
    pub fn without(character: &Character, undoes: impl Fn(&Driven) -> bool) -> Self {
        let mut pose = Self::of(character);
        pose.undo(character, undoes);
        pose
    }

    /// Puts back what each of these writes replaced, from the last to the first.
    pub fn undo(&mut self, character: &Character, undoes: impl Fn(&Driven) -> bool) {
        let writes = character.rig().driven().iter().enumerate().rev();
        for (index, write) in writes.filter(|(_, write)| undoes(write)) {
            let floats = match write.joint {
                Some(joint) => &mut self.locals[joint].0[write.floats.clone()],
                None => &mut self.morphs[write.floats.clone()],
            };
            character.replaced(index).into_iter().for_each(|replaced| floats.copy_from_slice(replaced));
        }
    }

    pub fn get(&self, channel: Channel) -> Vec4 {
        channel.read(&self.locals, &self.morphs)
    }
}

/// A joint's local translation, rotation or scale, or a morph weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Channel {
    Translation(usize),
    Rotation(usize),
    Scale(usize),
    Morph(usize),
}

impl Channel {
    pub fn of(write: &Driven) -> Self {
        match (write.joint, write.floats.start) {
            (None, morph) => Self::Morph(morph),
            (Some(joint), 0) => Self::Translation(joint),
            (Some(joint), 3) => Self::Rotation(joint),
            (Some(joint), _) => Self::Scale(joint),
        }
    }

    pub fn of_joint(joint: usize) -> [Self; 3] {
        [Self::Translation(joint), Self::Rotation(joint), Self::Scale(joint)]
    }

    pub fn joint(self) -> Option<usize> {
        match self {
            Self::Translation(joint) | Self::Rotation(joint) | Self::Scale(joint) => Some(joint),
            Self::Morph(_) => None,
        }
    }

    pub fn is_rotation(self) -> bool {
        matches!(self, Self::Rotation(_))
    }

    #[inline]
    pub fn read(self, locals: &[Transform], morphs: &[f32]) -> Vec4 {
        match self {
            Self::Translation(joint) => locals[joint].translation().extend(0.0),
            Self::Rotation(joint) => locals[joint].rotation().into(),
            Self::Scale(joint) => locals[joint].scale().extend(0.0),
            Self::Morph(morph) => Vec4::X * morphs[morph],
        }
    }

    /// From one of its values to another. For a rotation it is a rotation vector.
    pub fn difference(self, from: Vec4, to: Vec4) -> Vec3 {
        match self {
            _ if from == to => Vec3::ZERO,
            Self::Rotation(_) => rotation_between(Quat::from_vec4(from), Quat::from_vec4(to)),
            _ => (to - from).truncate(),
        }
    }
}

/// The rotation vector of the shortest turn from one rotation to another.
pub(super) fn rotation_between(from: Quat, to: Quat) -> Vec3 {
    Q::from(from.conjugate() * to).with_positive_w().expmap().into()
}

/// Up to four floats as a vector.
pub(super) fn padded(floats: &[f32]) -> Vec4 {
    Vec4::from_array(std::array::from_fn(|index| floats.get(index).copied().unwrap_or(0.0)))
}

/// How far the middle one of three successive changes stands out from both of its neighbours. Smooth motion and a
/// sudden change of speed both give about 0.
pub(super) fn outlier([before, change, after]: [Vec3; 3]) -> f32 {
    let from_before = change - before;
    let from_after = change - after;
    if from_before.dot(from_after) <= 0.0 {
        return 0.0;
    }
    from_before.length().min(from_after.length()).min(change.length())
}
