//! Compares the gaits of looping poses at bind, so that they can be played in step.

use kinerig_anim::{CollectVec, Transform};
use kinerig_math::WIDTH;
use kinerig_playback::{CompressedClip, GaitSignature, PoseRows, Sampler, count_strides};
use kinerig_runtime::pose_tree::{Child, TypicalClip};

use crate::bind::PoseNodeContext;

/// A loop whose signature is smaller than this share of the largest is an idle, and has no gait.
const MIN_GAIT_SIZE: f32 = 0.05;

/// The loop that represents a pose, if it has one.
fn typical_loop(pose: &Child) -> Option<TypicalClip<'_>> {
    pose.typical_clip().filter(|typical| typical.clip.is_loop)
}

/// Gives the pose at a phase of the first of `parts` equal parts of a clip.
fn sampler(cx: &PoseNodeContext<'_>, clip: &CompressedClip, parts: u32) -> impl FnMut(f64) -> Vec<Transform> {
    let rest = cx.skeleton_info().rest_pose();
    let mut rows = PoseRows::new(&rest, cx.pose_shape().1 * WIDTH);
    let mut sampler = Sampler::default();
    move |phase| {
        clip.sample(&mut sampler, clip.length * phase / f64::from(parts), &mut rows);
        (0..rest.len()).map(|joint| rows.local(joint)).collect_vec()
    }
}

/// The signature of the first of `parts` equal parts of a pose's cycle, if that loops.
pub(super) fn signature(cx: &PoseNodeContext<'_>, pose: &Child, parts: u32) -> Option<GaitSignature> {
    let TypicalClip { clip, cycles } = typical_loop(pose)?;
    Some(GaitSignature::new(cx.skeleton_info(), sampler(cx, clip, cycles.saturating_mul(parts))))
}

/// How many strides a pose takes in a cycle, if it loops.
pub(super) fn strides(cx: &PoseNodeContext<'_>, pose: &Child) -> Option<u32> {
    let TypicalClip { clip, cycles } = typical_loop(pose)?;
    Some(count_strides(cx.skeleton_info(), sampler(cx, clip, cycles)))
}

/// Which of these loops really move, and so are no idles.
pub(super) fn moving(signatures: &[Option<GaitSignature>]) -> Vec<bool> {
    let size = |signature: &Option<GaitSignature>| signature.as_ref().map_or(0.0, GaitSignature::size);
    let largest = signatures.iter().map(size).fold(0.0, f32::max);
    signatures.iter().map(|signature| size(signature) > MIN_GAIT_SIZE * largest).collect_vec()
}

/// For loops of so many strides, how many times each holds the longest cycle that they share. One with no strides holds
/// it once.
pub(super) fn shared_cycles(strides: &[Option<u32>]) -> Vec<u32> {
    let shared = strides.iter().flatten().copied().reduce(greatest_common_divisor).unwrap_or(1);
    strides.iter().map(|strides| strides.map_or(1, |strides| strides / shared)).collect_vec()
}

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// The phase of a loop of `to` strides that is as far into a stride as `phase` is in one of `from` strides.
pub(super) fn corresponding_phase(phase: f64, from: u32, to: u32) -> f64 {
    let shared = greatest_common_divisor(from, to);
    let cycles = phase * f64::from(from / shared);
    if from == to { phase } else { (cycles - cycles.floor()) / f64::from(to / shared) }
}
