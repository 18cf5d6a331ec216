//! Counts the strides of a loop, and lines up two cycles so that the same foot is forward in both.

use std::f32::consts::TAU;

use kinerig_anim::{CollectVec, Transform};
use kinerig_math::{Real, V3};

use super::skeleton_info::SkeletonInfo;

const STEPS: usize = 48;
const MAX_STRIDES: u32 = 32;

/// The offset of each foot, or of every joint if there are no feet, from its mean position relative to the hips, at
/// each step of a cycle.
pub struct GaitSignature(Vec<Vec<V3<f32>>>);

impl GaitSignature {
    /// `pose_at` takes a phase within 0…1.
    pub fn new(skeleton_info: &SkeletonInfo, pose_at: impl FnMut(f64) -> Vec<Transform>) -> Self {
        Self(swings(skeleton_info, STEPS, pose_at))
    }

    fn correlation(&self, other: &Self, shift: usize) -> f32 {
        let pairs = (0..STEPS).flat_map(|step| self.0[step].iter().zip(&other.0[(step + shift) % STEPS]));
        pairs.map(|(a, b)| a.dot(*b)).sum()
    }

    /// The mean square of the offsets, summed over joints.
    pub fn size(&self) -> f32 {
        self.correlation(self, 0) / STEPS as f32
    }

    /// The phase of `other` that goes with this one's start. It is 0 unless another is clearly better: an animator may
    /// have lined the two up, and cycles that are not alike say nothing.
    pub fn offset_of(&self, other: &Self) -> f64 {
        let norm = (self.correlation(self, 0) * other.correlation(other, 0)).sqrt();
        let similarity = |shift: usize| self.correlation(other, shift) / norm;
        let best = (0..STEPS).max_by(|&a, &b| similarity(a).total_cmp(&similarity(b))).unwrap_or(0);
        if similarity(best) > 0.6 && similarity(best) > similarity(0) + 0.1 { best as f64 / STEPS as f64 } else { 0.0 }
    }
}

/// How many strides a loop holds: the frequency that has most of its swing, or 1 if none has. `pose_at` takes a phase
/// within 0…1.
pub fn count_strides(skeleton_info: &SkeletonInfo, pose_at: impl FnMut(f64) -> Vec<Transform>) -> u32 {
    let count = 6 * MAX_STRIDES as usize;
    let steps = swings(skeleton_info, count, pose_at);
    let total: f32 = steps.iter().flatten().map(|offset| offset.dot(*offset)).sum();
    let power = |strides: u32| -> f32 {
        let mut sums = vec![[V3::ZERO; 2]; steps[0].len()];
        for (index, step) in steps.iter().enumerate() {
            let (sine, cosine) = Real::sin_cos(TAU * (index * strides as usize % count) as f32 / count as f32);
            for (sum, &offset) in sums.iter_mut().zip(step) {
                *sum = [sum[0] + offset * sine, sum[1] + offset * cosine];
            }
        }
        sums.iter().flatten().map(|sum| sum.dot(*sum)).sum::<f32>() * 2.0 / count as f32
    };
    (1..=MAX_STRIDES).find(|&strides| power(strides) > 0.5 * total).unwrap_or(1)
}

/// The offsets of a [`GaitSignature`], at `count` steps.
fn swings(
    skeleton_info: &SkeletonInfo,
    count: usize,
    mut pose_at: impl FnMut(f64) -> Vec<Transform>,
) -> Vec<Vec<V3<f32>>> {
    let hips = skeleton_info.hips().unwrap_or(0);
    // Feet tell where in its cycle a gait is. Hands may do anything, and have many joints.
    let feet: Vec<usize> = skeleton_info.body().legs.iter().map(|leg| leg.end).collect_vec();
    let joints = if feet.is_empty() { (0..skeleton_info.rest.len()).collect_vec() } else { feet };
    let at_step = |step: usize| -> Vec<V3<f32>> {
        let transforms = skeleton_info.model_pose(&pose_at(step as f64 / count as f64));
        joints
            .iter()
            .map(|&joint| skeleton_info.axes.measure(transforms[joint].matrix.origin - transforms[hips].matrix.origin))
            .collect_vec()
    };
    let mut steps = (0..count).map(at_step).collect_vec();
    for joint in 0..joints.len() {
        let mean = steps.iter().fold(V3::ZERO, |sum, step| sum + step[joint]) * (1.0 / count as f32);
        steps.iter_mut().for_each(|step| step[joint] = step[joint] - mean);
    }
    steps
}
