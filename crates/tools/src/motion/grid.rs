//! The loops at the points of a blend space's grid.

use kinerig_anim::{CollectVec, MapEach, Transform};
use kinerig_math::{Q, Real};
use kinerig_playback::{GaitSignature, RootMotionDelta};
use kinerig_solve::blend_space::BlendSpace;

use super::body::BodyInfo;
use super::plan::Grid;
use super::root_split::RootSplitClip;
use super::track;

/// Weights sum to 1.
fn blend_poses<'a>(parts: impl Iterator<Item = (&'a Vec<Transform>, f32)>) -> Vec<Transform> {
    let mut sums = Vec::<Transform>::new();
    for (pose, weight) in parts {
        sums.resize(pose.len(), Transform([0.0; 10]));
        for (sum, local) in sums.iter_mut().zip(pose) {
            let turn = weight.copysign(Q::from(sum.rotation()).dot(local.rotation().into()));
            (0..10)
                .for_each(|float| sum.0[float] += local.0[float] * if (3..7).contains(&float) { turn } else { weight });
        }
    }
    sums.iter().map(|sum| sum.with_rotation(Q::from(sum.rotation()).normalized().into())).collect_vec()
}

/// The two poses around a phase of a loop, with their weights.
fn neighbouring_poses(clip: &RootSplitClip, phase: f32) -> [(usize, f32); 2] {
    let place = (phase - Real::floor(phase)) * (clip.poses.len() - 1) as f32;
    let pose = (place as usize).min(clip.poses.len() - 2);
    [(pose, 1.0 - (place - pose as f32)), (pose + 1, place - pose as f32)]
}

/// `samples` are the grid's own, as loops.
pub(super) fn blend_clips(grid: &Grid, samples: &[RootSplitClip], body: &BodyInfo, rate: f32) -> Vec<RootSplitClip> {
    let gait = |clip: &RootSplitClip| {
        GaitSignature::new(&body.skeleton_info, |phase| {
            blend_poses(
                neighbouring_poses(clip, phase as f32).iter().map(|&(pose, weight)| (&clip.poses[pose], weight)),
            )
        })
    };
    let gaits: Vec<GaitSignature> = samples.iter().map(gait).collect_vec();
    let leader =
        gaits.iter().reduce(|best, gait| if gait.size() > best.size() { gait } else { best }).unwrap_or(&gaits[0]);
    let offsets: Vec<f32> = gaits.iter().map(|gait| leader.offset_of(gait) as f32).collect_vec();
    let space = BlendSpace::new(&grid.samples.iter().map(|sample| sample.1).collect_vec());

    let clip = |cell: [usize; 2]| {
        let weights = space.weights(
            [0, 1].map_each(|i| if grid.size[i] > 1 { cell[i] as f32 / (grid.size[i] - 1) as f32 } else { 0.5 }),
        );
        let length: f32 = weights.iter().map(|&(sample, weight)| samples[sample].length() * weight).sum();
        let steps = ((length * rate).round() as usize).max(1);
        let parts = |phase: f32| {
            let of_sample = |(sample, share): (usize, f32)| {
                neighbouring_poses(&samples[sample], phase + offsets[sample])
                    .map_each(|(pose, weight)| (&samples[sample], pose, weight * share))
            };
            weights.map_each(of_sample).into_iter().flatten()
        };
        let poses = (0..=steps)
            .map(|step| {
                blend_poses(parts(step as f32 / steps as f32).map(|(clip, pose, weight)| (&clip.poses[pose], weight)))
            })
            .collect_vec();
        let mut placements = vec![[0.0; 4]];
        for step in 0..steps {
            let moves = parts(step as f32 / steps as f32)
                .map(|(clip, pose, weight)| clip.step(pose) * (weight * (clip.poses.len() - 1) as f32 / steps as f32));
            placements
                .push(track::advance(placements[step], moves.fold(RootMotionDelta::ZERO, |sum, part| sum + part)));
        }
        RootSplitClip {
            name: format!("{}[{},{}]", grid.options.name.as_deref().unwrap_or_default(), cell[0], cell[1]),
            options: grid.options.clone(),
            from: 0.0,
            interval: length / steps as f32,
            is_loop: true,
            mirror_of: None,
            contacts: vec![0; steps + 1],
            glitches: vec![false; steps + 1],
            poses,
            placements,
        }
    };
    (0..grid.size[1]).flat_map(|row| (0..grid.size[0]).map(move |column| [column, row])).map(clip).collect_vec()
}
