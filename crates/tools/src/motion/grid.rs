//! The loops at the points of a blend space's grid.

use kinerig_anim::Transform;
use kinerig_anim::playback::{GaitSignature, RootMotionDelta};
use kinerig_math::{Q, Real};
use kinerig_solve::blend_space::BlendSpace;

use super::body::BodyInfo;
use super::plan::Grid;
use super::root_split::RootSplitClip;
use super::track;

/// Weights sum to 1.
fn blended<'a>(parts: impl Iterator<Item = (&'a Vec<Transform>, f32)>) -> Vec<Transform> {
    let mut sums = Vec::<Transform>::new();
    for (pose, weight) in parts {
        sums.resize(pose.len(), Transform([0.0; 10]));
        for (sum, local) in sums.iter_mut().zip(pose) {
            let turn = weight.copysign(Q::from(sum.rotation()).dot(local.rotation().into()));
            (0..10)
                .for_each(|float| sum.0[float] += local.0[float] * if (3..7).contains(&float) { turn } else { weight });
        }
    }
    sums.iter().map(|sum| sum.with_rotation(Q::from(sum.rotation()).normalized().into())).collect()
}

/// The two poses around a phase of a loop, with their weights.
fn around(reel: &RootSplitClip, phase: f32) -> [(usize, f32); 2] {
    let place = (phase - Real::floor(phase)) * (reel.poses.len() - 1) as f32;
    let pose = (place as usize).min(reel.poses.len() - 2);
    [(pose, 1.0 - (place - pose as f32)), (pose + 1, place - pose as f32)]
}

/// `samples` are the grid's own, as loops.
pub(super) fn reels(grid: &Grid, samples: &[RootSplitClip], figure: &BodyInfo, rate: f32) -> Vec<RootSplitClip> {
    let swing = |reel: &RootSplitClip| {
        GaitSignature::of(&figure.skeleton_info, |phase| {
            blended(around(reel, phase as f32).iter().map(|&(pose, weight)| (&reel.poses[pose], weight)))
        })
    };
    let swings: Vec<GaitSignature> = samples.iter().map(swing).collect();
    let leader =
        swings.iter().reduce(|best, swing| if swing.size() > best.size() { swing } else { best }).unwrap_or(&swings[0]);
    let offsets: Vec<f32> = swings.iter().map(|swing| leader.offset_of(swing) as f32).collect();
    let space = BlendSpace::new(&grid.samples.iter().map(|sample| sample.1).collect::<Vec<_>>());

    let reel = |cell: [usize; 2]| {
        let weights = space
            .weights([0, 1].map(|i| if grid.size[i] > 1 { cell[i] as f32 / (grid.size[i] - 1) as f32 } else { 0.5 }));
        let length: f32 = weights.iter().map(|&(sample, weight)| samples[sample].length() * weight).sum();
        let steps = ((length * rate).round() as usize).max(1);
        let parts = |phase: f32| {
            let of_sample = |(sample, share): (usize, f32)| {
                around(&samples[sample], phase + offsets[sample])
                    .map(|(pose, weight)| (&samples[sample], pose, weight * share))
            };
            weights.map(of_sample).into_iter().flatten()
        };
        let poses = (0..=steps)
            .map(|step| {
                blended(parts(step as f32 / steps as f32).map(|(reel, pose, weight)| (&reel.poses[pose], weight)))
            })
            .collect();
        let mut places = vec![[0.0; 4]];
        for step in 0..steps {
            let moves = parts(step as f32 / steps as f32)
                .map(|(reel, pose, weight)| reel.step(pose) * (weight * (reel.poses.len() - 1) as f32 / steps as f32));
            places.push(track::after(places[step], moves.fold(RootMotionDelta::ZERO, |sum, part| sum + part)));
        }
        RootSplitClip {
            name: format!("{}[{},{}]", grid.treatment.name.as_deref().unwrap_or_default(), cell[0], cell[1]),
            treatment: grid.treatment.clone(),
            from: 0.0,
            interval: length / steps as f32,
            is_loop: true,
            mirror_of: None,
            contacts: vec![0; steps + 1],
            glitches: vec![false; steps + 1],
            poses,
            places,
        }
    };
    (0..grid.size[1]).flat_map(|row| (0..grid.size[0]).map(move |column| [column, row])).map(reel).collect()
}
