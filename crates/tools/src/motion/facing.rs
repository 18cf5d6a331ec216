//! Which way the body in the clips faces, and whether the data agrees with what was said or assumed.

use kinerig_anim::{CollectVec, Diagnostic, Side};
use kinerig_math::{Real, V3};
use kinerig_playback::{ModelTransform, SkeletonInfo};

use super::plan::Plan;

const AXIS_NAMES: [&str; 6] = ["+x", "+y", "+z", "-x", "-y", "-z"];
/// An axis agrees with the data if their mean cosine is above this.
const AGREEMENT: f32 = 0.75;

pub(super) struct Facing {
    hips: usize,
    /// Pairs of a left and a right joint, across which the body faces.
    pub pairs: Vec<[usize; 2]>,
    /// The axis of the hips that faces forward, if that is used in place of the pairs.
    pub axis: Option<V3<f32>>,
    /// Whether `forward` gave that axis.
    pub is_given: bool,
}

/// The tops of the limbs. For a body with no legs, those of whatever its names give two sides to.
fn side_pairs(skeleton_info: &SkeletonInfo, plan: &Plan) -> Vec<[usize; 2]> {
    let body = skeleton_info.body();
    if !body.legs.is_empty() {
        return body.legs.chunks(2).chain(body.arms.chunks(2)).map(|pair| [pair[0].upper, pair[1].upper]).collect_vec();
    }
    let joints = skeleton_info.skeleton.joints();
    let twins = &skeleton_info.twins;
    let starts_left_limb = |&joint: &usize| {
        plan.sides.opposite(&joints[joint].name).is_some_and(|(side, _)| side == Side::Left)
            && joints[joint].parent.is_some_and(|parent| twins[parent] == parent)
            && (joints[joint].rest.translation() - joints[twins[joint]].rest.translation()).length() > 1e-5
    };
    (0..joints.len()).filter(starts_left_limb).map(|joint| [joint, twins[joint]]).collect_vec()
}

impl Facing {
    pub fn new(skeleton_info: &SkeletonInfo, hips: usize, plan: &Plan) -> Self {
        let pairs = side_pairs(skeleton_info, plan);
        let at_rest = || skeleton_info.rest[hips].rotation.conjugate().rotate(V3::axis(2));
        let axis = plan.forward.as_ref().map(|(axis, _)| *axis).or(pairs.is_empty().then(at_rest));
        Self { hips, pairs, axis, is_given: plan.forward.is_some() }
    }

    /// At right angles to the line from the right side to the left, and not of unit length.
    fn across_pairs(&self, placed: &[ModelTransform]) -> V3<f32> {
        let line = |&[left, right]: &[usize; 2]| {
            (placed[left].matrix.origin - placed[right].matrix.origin).normalized_or(V3::ZERO)
        };
        let across = self.pairs.iter().map(line).fold(V3::ZERO, |sum, line| sum + line);
        V3::new(-across.z, 0.0, across.x)
    }

    /// As an angle to the left of +Z.
    pub fn yaw(&self, placed: &[ModelTransform]) -> f32 {
        let forward = match self.axis {
            Some(axis) => placed[self.hips].rotation.rotate(axis),
            None => self.across_pairs(placed),
        };
        Real::atan2(forward.x, forward.z)
    }

    /// A warning if the body's sides, or without those its travel, show that another axis of the hips faces forward.
    /// `clips` holds some poses of each clip, with Y up.
    pub fn contradiction(&self, clips: &[Vec<Vec<ModelTransform>>], plan: &Plan) -> Option<Diagnostic> {
        let axis = self.axis?;
        let mut sum = V3::ZERO;
        let mut total = 0.0;
        for frames in clips {
            for (placed, next) in frames.iter().zip(&frames[1..]) {
                let moved = next[self.hips].matrix.origin - placed[self.hips].matrix.origin;
                let shown =
                    if self.pairs.is_empty() { V3::new(moved.x, 0.0, moved.z) } else { self.across_pairs(placed) };
                sum = sum + placed[self.hips].rotation.conjugate().rotate(shown);
                total += shown.length();
            }
        }
        // The data's forward, in the axes of the hips. It is the shorter the more the poses disagree.
        let shown = sum * total.reciprocal_or(0.0);
        if shown.length() < AGREEMENT || shown.normalized_or(axis).dot(axis) > AGREEMENT {
            return None;
        }
        let longest = shown.longest_axis();
        let name = AXIS_NAMES[longest + 3 * usize::from(shown.to_array()[longest] < 0.0)];
        let evidence = if self.pairs.is_empty() { "the clips travel" } else { "the body in the clips faces" };
        let found = format!("{evidence} along `{name}` of the hips");
        Some(match &plan.forward {
            Some((_, span)) => Diagnostic::warning(format!("the data contradicts `forward`: {found}"))
                .at(span)
                .with_help(match self.pairs.is_empty() {
                    true => format!("write `forward=\"{name}\"`, unless they are meant to go sideways or back"),
                    false => "leave `forward` out".to_owned(),
                }),
            None => Diagnostic::warning(format!("the body is taken to face +Z at rest, but {found}"))
                .with_help(format!("if it faces that way, write `forward=\"{name}\"` in a database XML")),
        })
    }
}
