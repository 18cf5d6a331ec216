//! A bake from another tool, read as poses of the rig's skeleton.

use std::collections::HashMap;

use glam::{DAffine3, DMat3, DVec3};
use kinerig_anim::limits::exceeded;
use kinerig_anim::{Clip, CollectVec, Limits, MapEach, Result, Skeleton, Track, TrackTarget, Transform};
use kinerig_formats::Model;

pub(super) struct Reference<'a> {
    file: &'a Model,
    clip: &'a Clip,
    skeleton: &'a Skeleton,
    /// The bake's joint for each of the skeleton's, with the change from the skeleton's axes for it to the bake's.
    pub joints: Vec<Option<(usize, DMat3)>>,
    pub morphs: Vec<Option<usize>>,
    /// The model's units in one of the bake's.
    unit: f64,
    pub fps: f64,
    pub times: Vec<f32>,
}

/// For each name, the other list's entry of that name and occurrence.
fn pair<'a>(ours: impl Iterator<Item = &'a str>, theirs: impl Iterator<Item = &'a str>) -> Vec<Option<usize>> {
    let mut waiting = HashMap::<&str, std::collections::VecDeque<usize>>::new();
    theirs.enumerate().for_each(|(index, name)| waiting.entry(name).or_default().push_back(index));
    ours.map(|name| waiting.get_mut(name)?.pop_front()).collect_vec()
}

pub(super) fn matrices(skeleton: &Skeleton, pose: &[Transform]) -> Vec<DAffine3> {
    skeleton.model_matrices(pose).iter().map(|matrix| matrix.as_daffine3()).collect_vec()
}

impl<'a> Reference<'a> {
    pub fn new(skeleton: &'a Skeleton, unit: f32, file: &'a Model, clip: &'a Clip, limits: &Limits) -> Result<Self> {
        let [ours, theirs] = [skeleton, &file.skeleton];
        let joints = pair(ours.joints().iter().map(|j| &*j.name), theirs.joints().iter().map(|j| &*j.name));
        let morphs = pair(ours.morphs().iter().map(|m| &*m.name), theirs.morphs().iter().map(|m| &*m.name));
        let unit = f64::from(file.unit) / f64::from(unit);
        let (fps, times) = frame_times(clip, file.frame_rate, ours.joints().len(), limits)?;
        Ok(Self { file, clip, skeleton, joints: with_axes(ours, theirs, &joints, unit), morphs, unit, fps, times })
    }

    /// The curve that is named `name`, or whose path ends in that.
    pub fn curve(&self, name: &str) -> Option<&'a Track> {
        let escaped = name.replace('~', "~0").replace('/', "~1");
        let is_named = |track: &&Track| match track.target() {
            TrackTarget::Curve(curve) => curve.strip_suffix(&escaped).is_some_and(|rest| rest.ends_with(['/', '.'])),
            _ => false,
        };
        self.clip.curve(name).or_else(|| self.clip.tracks.iter().find(is_named))
    }

    /// The local pose and the morph weights. What the bake lacks is at rest.
    pub fn sample(&self, time: f32) -> (Vec<Transform>, Vec<f32>) {
        let theirs = &self.file.skeleton;
        let mut baked = theirs.rest_pose();
        let mut weights = theirs.rest_morphs();
        self.clip.sample(time, &mut baked, &mut weights);
        let placed = matrices(theirs, &baked);
        let mut pose = self.skeleton.rest_pose();
        let mut in_model = vec![DAffine3::IDENTITY; pose.len()];
        for &index in self.skeleton.order() {
            let joint = &self.skeleton.joints()[index];
            let above = joint.parent.map_or(DAffine3::IDENTITY, |parent| in_model[parent]);
            let Some((other, axes)) = self.joints[index] else {
                in_model[index] = above * pose[index].to_affine().as_daffine3();
                continue;
            };
            in_model[index] =
                DAffine3::from_mat3_translation(placed[other].matrix3 * axes, placed[other].translation * self.unit);
            let same_parent = joint.parent.map(|parent| self.joints[parent])
                == theirs.joints()[other].parent.map(|parent| Some((parent, DMat3::IDENTITY)));
            if same_parent && axes == DMat3::IDENTITY && joint.compensated == theirs.joints()[other].compensated {
                pose[index] = baked[other].with_translation(baked[other].translation() * self.unit as f32);
                continue;
            }
            let mut local = above.inverse() * in_model[index];
            if let Some(parent) = joint.parent.filter(|_| joint.compensated) {
                local.matrix3 = DMat3::from_diagonal(pose[parent].scale().as_dvec3()) * local.matrix3;
            }
            // Under a parent that is scaled to nothing, the bake says nothing of a joint.
            if local.is_finite() && local.matrix3.determinant() != 0.0 {
                let (scale, rotation, translation) = local.to_scale_rotation_translation();
                pose[index] = Transform::new(translation.as_vec3(), rotation.normalize().as_quat(), scale.as_vec3());
            }
        }
        let morphs = self.morphs.iter().zip(self.skeleton.morphs());
        (pose, morphs.map(|(other, morph)| other.map_or(morph.rest, |other| weights[other])).collect_vec())
    }
}

/// Formats give one joint different axes, by quarter turns. The two rest poses show that where they agree in all else;
/// other joints take what most have.
fn with_axes(ours: &Skeleton, theirs: &Skeleton, pairs: &[Option<usize>], unit: f64) -> Vec<Option<(usize, DMat3)>> {
    let [own_rest, other_rest] = [ours, theirs].map_each(|skeleton| matrices(skeleton, &skeleton.rest_pose()));
    let size = own_rest.iter().map(|matrix| matrix.translation.length()).fold(0.0, f64::max);
    let seen = |(own, other): (&DAffine3, &Option<usize>)| {
        let other = other_rest[(*other)?];
        let change = other.matrix3.inverse() * own.matrix3;
        let whole = DMat3::from_cols_array(&change.to_cols_array().map(|x| x.round() + 0.0));
        let is_turn = whole.determinant() == 1.0 && whole.abs() * DVec3::ONE == DVec3::ONE;
        let is_same = own.translation.distance(other.translation * unit) <= 1e-3 * size;
        (is_turn && is_same && whole.abs_diff_eq(change, 1e-3)).then_some(whole)
    };
    let seen: Vec<Option<DMat3>> = own_rest.iter().zip(pairs).map(seen).collect_vec();
    let mut votes = vec![(DMat3::IDENTITY, 0.5)];
    for axes in seen.iter().flatten() {
        match votes.iter_mut().find(|(other, _)| other == axes) {
            Some((_, count)) => *count += 1.0,
            None => votes.push((*axes, 1.0)),
        }
    }
    // One or two objects with other axes do not outvote bones whose rest poses could not be compared.
    votes[0].1 += seen.iter().zip(pairs).filter(|(axes, pair)| axes.is_none() && pair.is_some()).count() as f64 / 2.0;
    let usual = votes.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(DMat3::IDENTITY, |(axes, _)| axes);
    pairs.iter().zip(seen).map(|(other, axes)| Some(((*other)?, axes.unwrap_or(usual)))).collect_vec()
}

/// Only whole frames were evaluated by the tool. If the file states no rate, the two closest keys give it.
fn frame_times(clip: &Clip, rate: Option<f64>, joints: usize, limits: &Limits) -> Result<(f64, Vec<f32>)> {
    let mut keys: Vec<f32> = clip.tracks.iter().flat_map(|track| track.times()).copied().collect_vec();
    tiny_sort::stable::sort_by(&mut keys, f32::total_cmp);
    keys.dedup_by(|later, earlier| *later - *earlier < 1e-4);
    // A clip may end between two frames.
    if let [.., a, b, c] = keys[..]
        && rate.is_none()
        && c - b < 0.97 * (b - a)
    {
        keys.pop();
    }
    let [first, .., last] = keys[..] else { return Ok((60.0, vec![keys.first().copied().unwrap_or(0.0)])) };
    let start = f64::from(first);
    let length = f64::from(last) - f64::from(first);
    let shortest = keys.windows(2).map(|pair| f64::from(pair[1] - pair[0])).fold(length, f64::min);
    let fps = rate.unwrap_or((length / shortest).round() / length);
    let count = (length * fps + 0.001).floor() + 1.0;
    if count * joints.max(1) as f64 > limits.baked_transforms as f64 {
        return Err(exceeded("the reference's size", "baked_transforms", limits.baked_transforms).into());
    }
    let time = |frame: usize| {
        let time = (start + frame as f64 / fps) as f32;
        let slack = (0.01 / fps) as f32;
        keys.get(keys.partition_point(|&key| key < time - slack))
            .copied()
            .filter(|&key| key <= time + slack)
            .unwrap_or(time)
    };
    Ok((fps, (0..count as usize).map(time).collect_vec()))
}
