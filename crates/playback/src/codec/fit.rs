//! Fits the tracks of one segment to a bound on the skin's error.
//!
//! Every track starts with a loose tolerance. The skin's error is then measured through the hierarchy, with a frame in
//! each lane, and where it is too large the tracks that cause most of it for the fewest bits are tightened.

use bytemuck::Zeroable;
use kinerig_anim::{CollectVec, Transform};
use kinerig_math::{Affine, Lane16, Q, V3, WIDTH, WideRow, wide};

use super::placement::CHANNELS;
use super::segment::{MAX_FRAMES, MAX_WIDTH, interpolate_rotations};
use super::skin::{Tracks, probe_count, skin_error, squared_angle};
use super::track::{Frames, JointSeries, Series, TrackFit, load, load_rotation, load_vector, store};
use crate::skeleton_info::SkeletonInfo;

/// The factor on a tolerance that is tightened.
const TIGHTENING: f32 = 0.8;
/// A track is tightened if its blame is at least this share of the largest in its chain.
const BLAME_SHARE: f32 = 0.8;
/// After this many rounds every track of a failing chain is tightened, which ends the search soon.
const CAREFUL_ROUNDS: usize = 64;
const MAX_ROUNDS: usize = 128;
/// A joint starts as if its skin reached at least this many metres, for the sake of heads and of what hands hold.
const MIN_REACH: f32 = 0.15;

/// The largest error in metres at each frame, and within the span after each. It is infinite where there is none.
pub(super) struct ErrorLimits {
    pub at_frames: Series,
    pub in_spans: Series,
}

/// Where a joint's skin, or that of one below it, is furthest beyond its limit.
#[derive(Clone, Copy, Default)]
struct Excess {
    /// The error over its limit; 0 if that is not exceeded.
    ratio: f32,
    joint: usize,
    /// The frames on either side, which are the same if it is at a frame.
    frames: [usize; 2],
}

type MatrixRows = [WideRow; 12];

struct JointFit {
    exact: JointSeries,
    decoded: JointSeries,
    /// The exact model-space position.
    origin: [Series; 3],
    /// The exact and the decoded model matrix and local scale, for the frames that are being measured.
    matrices: [MatrixRows; 2],
    scales: [[WideRow; 3]; 2],
    excess: Excess,
}

pub(super) struct SegmentFit<'a> {
    skeleton_info: &'a SkeletonInfo,
    clip: &'a Tracks,
    joints: Vec<JointFit>,
    pub tracks: Vec<TrackFit>,
}

impl<'a> SegmentFit<'a> {
    pub fn new(skeleton_info: &'a SkeletonInfo, clip: &'a Tracks) -> Self {
        let joint = |still: &Transform| {
            let decoded = still.0.map(|value| [value; _]);
            let (matrices, scales) = Zeroable::zeroed();
            JointFit { exact: decoded, decoded, origin: [[0.0; _]; 3], matrices, scales, excess: Excess::default() }
        };
        Self { skeleton_info, clip, joints: clip.still_pose.iter().map(joint).collect_vec(), tracks: Vec::new() }
    }

    /// Gives the pose at a frame. The last must be given as such, since it fills the lanes after it.
    pub fn set_pose(&mut self, frame: usize, is_last: bool, pose: &[Transform]) {
        let end = if is_last { MAX_FRAMES + 1 } else { frame + 1 };
        for (joint, local) in self.joints.iter_mut().zip(pose) {
            for (series, value) in joint.exact.iter_mut().zip(local.0) {
                series[frame..end].fill(value);
            }
        }
    }

    /// Packs the tracks, each of which starts with a `tolerance` in metres. It gives false if the limits cannot be met
    /// because a track's range is too wide for its levels, so that a shorter segment would do better.
    pub fn fit(&mut self, frames: &Frames, limits: &ErrorLimits, tolerance: f32) -> bool {
        self.tracks.clear();
        for track in &self.clip.animated {
            let JointFit { exact, decoded, .. } = &mut self.joints[track.joint];
            let lever = if track.channel == 0 { track.lever.max(MIN_REACH) } else { track.lever };
            let mut fit = TrackFit::new(track.joint, track.channel, tolerance / lever, exact);
            fit.pack(frames, exact, decoded);
            self.tracks.push(fit);
        }
        let probes = probe_count(self.skeleton_info, &self.largest_turns());
        for round in 0..MAX_ROUNDS {
            self.joints.iter_mut().for_each(|joint| joint.excess = Excess::default());
            self.measure(frames, 0.0, &limits.at_frames);
            if !self.has_excess() {
                for probe in 1..=probes {
                    self.measure(frames, probe as f32 / (probes + 1) as f32, &limits.in_spans);
                }
            }
            if !self.has_excess() {
                return true;
            }
            if !self.tighten(frames, round < CAREFUL_ROUNDS) {
                break;
            }
        }
        !self.tracks.iter().any(|track| track.channel > 0 && track.packed.widths.contains(&MAX_WIDTH))
    }

    /// For each joint, the most that it turns from one frame to the next, in radians.
    fn largest_turns(&self) -> Vec<f32> {
        let mut turns = vec![0f32; self.joints.len()];
        for track in self.tracks.iter().filter(|track| track.channel == 0) {
            let series = &self.joints[track.joint].exact[CHANNELS[0].clone()];
            let at = |frame: usize| Q::from_array([0, 1, 2, 3].map(|float| series[float][frame]));
            let squares = (0..MAX_FRAMES).map(|frame| squared_angle(at(frame), at(frame + 1)));
            turns[track.joint] = squares.fold(0.0, f32::max).sqrt();
        }
        turns
    }

    fn measure(&mut self, frames: &Frames, fraction: f32, limits: &Series) {
        let count = frames.count - usize::from(fraction > 0.0);
        measure(frames.set, self.skeleton_info, &self.clip.skin_factors, &mut self.joints, count, fraction, limits);
    }

    fn has_excess(&self) -> bool {
        self.joints.iter().any(|joint| joint.excess.ratio > 0.0)
    }

    /// How much of an excess below it a track may cause, weighed by what tightening it costs.
    fn blame(&self, track: &TrackFit, lever: f32) -> f32 {
        let Excess { ratio, joint: failing, frames } = self.joints[track.joint].excess;
        if ratio == 0.0 || track.is_finest {
            return 0.0;
        }
        let origin = |joint: usize| V3::from_array([0, 1, 2].map(|axis| self.joints[joint].origin[axis][frames[0]]));
        let arm = (origin(failing) - origin(track.joint)).length() * self.skeleton_info.axes.unit;
        let lever = if track.channel == 0 { arm + self.clip.skin_distances[failing] } else { lever };
        let error = track.errors[frames[0]].max(track.errors[frames[1]]);
        error * lever / (track.packed.keys.count_ones() as f32 + 2.0).sqrt()
    }

    /// Whether there was a track to tighten.
    fn tighten(&mut self, frames: &Frames, is_careful: bool) -> bool {
        let skeleton = &self.skeleton_info.skeleton;
        for &joint in skeleton.order().iter().rev() {
            let excess = self.joints[joint].excess;
            if let Some(parent) =
                skeleton.joints()[joint].parent.filter(|&p| self.joints[p].excess.ratio < excess.ratio)
            {
                self.joints[parent].excess = excess;
            }
        }
        let blames = self.tracks.iter().zip(&self.clip.animated).map(|(fit, track)| self.blame(fit, track.lever));
        let blames = blames.collect_vec();
        // For each joint, the largest blame on the way from the root to it.
        let mut largest = vec![0f32; self.joints.len()];
        for (track, &blame) in self.tracks.iter().zip(&blames) {
            largest[track.joint] = largest[track.joint].max(blame);
        }
        for &joint in skeleton.order() {
            largest[joint] = skeleton.joints()[joint].parent.map_or(0.0, |parent| largest[parent]).max(largest[joint]);
        }
        let mut has_tightened = false;
        for (track, blame) in self.tracks.iter_mut().zip(blames) {
            let JointFit { exact, decoded, excess, .. } = &mut self.joints[track.joint];
            if blame > 0.0 && (!is_careful || blame >= BLAME_SHARE * largest[excess.joint]) {
                // A long chain starts far beyond its limit, and would take many rounds.
                track.tolerance *= TIGHTENING.min(2.0 / excess.ratio).max(0.25);
                track.pack(frames, exact, decoded);
                has_tightened = true;
            }
        }
        has_tightened
    }
}

#[inline(always)]
fn load_vector_rows<L: Lane16>(rows: &[WideRow]) -> V3<L> {
    V3::new(L::load(&rows[0]), L::load(&rows[1]), L::load(&rows[2]))
}

#[inline(always)]
fn to_rows<L: Lane16>(vector: V3<L>) -> [WideRow; 3] {
    [vector.x.to_row(), vector.y.to_row(), vector.z.to_row()]
}

#[inline(always)]
fn load_matrix<L: Lane16>(rows: &MatrixRows) -> Affine<L> {
    Affine {
        x: load_vector_rows(&rows[0..]),
        y: load_vector_rows(&rows[3..]),
        z: load_vector_rows(&rows[6..]),
        origin: load_vector_rows(&rows[9..]),
    }
}

/// A joint's local matrix and scale at a `fraction` of the way from each of sixteen frames to the next.
#[inline(always)]
fn local_matrix<L: Lane16>(series: &JointSeries, first: usize, fraction: f32) -> (Affine<L>, V3<L>) {
    let [rotations, translations, scales] = CHANNELS.map(|floats| &series[floats]);
    let mut rotation = load_rotation::<L>(rotations, first);
    let mut translation = load_vector::<L>(translations, first);
    let mut scale = load_vector::<L>(scales, first);
    if fraction > 0.0 {
        let fraction = L::splat(fraction);
        rotation = interpolate_rotations(rotation, load_rotation(rotations, first + 1), fraction);
        translation = translation.mix(load_vector(translations, first + 1), fraction);
        scale = scale.mix(load_vector(scales, first + 1), fraction);
    }
    (Affine::rigid(translation, rotation).scaled(scale), scale)
}

wide! {
    /// Records each joint's excess, at a `fraction` of the way from each of the first `count` frames to the next.
    fn measure(
        skeleton_info: &'a SkeletonInfo,
        skin_factors: &'a [f32],
        joints: &'a mut [JointFit],
        count: usize,
        fraction: f32,
        limits: &'a Series
    ) {
        let skeleton = &skeleton_info.skeleton;
        for first in (0..count).step_by(WIDTH) {
            let per_limit = L::splat(1.0) / load::<L>(limits, first);
            for &index in skeleton.order() {
                let joint = &skeleton.joints()[index];
                for side in 0..2 {
                    let series = if side == 0 { &joints[index].exact } else { &joints[index].decoded };
                    let (mut matrix, scale) = local_matrix::<L>(series, first, fraction);
                    if let Some(parent) = joint.parent {
                        if joint.compensated {
                            matrix = matrix.compensated(load_vector_rows(&joints[parent].scales[side]));
                        }
                        matrix = load_matrix(&joints[parent].matrices[side]) * matrix;
                    }
                    let columns = [to_rows(matrix.x), to_rows(matrix.y), to_rows(matrix.z), to_rows(matrix.origin)];
                    joints[index].matrices[side] = bytemuck::cast(columns);
                    joints[index].scales[side] = to_rows(scale);
                }
                let JointFit { matrices, origin, excess, .. } = &mut joints[index];
                let exact = load_matrix::<L>(&matrices[0]);
                store(&mut origin[0], first, exact.origin.x);
                store(&mut origin[1], first, exact.origin.y);
                store(&mut origin[2], first, exact.origin.z);
                let unit = skeleton_info.axes.unit;
                let ratios = skin_error(exact, load_matrix(&matrices[1]), unit, skin_factors[index]) * per_limit;
                let mut beyond = L::mask_bits(ratios.above(excess.ratio.max(1.0)));
                let ratios = ratios.to_row();
                while beyond != 0 {
                    let lane = beyond.trailing_zeros() as usize;
                    let ratio = L::floats(&ratios)[lane];
                    if ratio > excess.ratio {
                        let frame = first + lane;
                        *excess = Excess { ratio, joint: index, frames: [frame, frame + usize::from(fraction > 0.0)] };
                    }
                    beyond &= beyond - 1;
                }
            }
        }
    }
}
