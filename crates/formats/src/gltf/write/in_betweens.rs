//! In-between shapes, which glTF lacks, as corrective morph targets whose weights follow their morph's.

use std::collections::HashMap;

use kinerig_anim::{
    Clip, CollectVec, Diagnostic, Interpolation, Mesh, Morph, MorphTarget, Skeleton, Track, TrackTarget,
};

use crate::gltf::json::GltfResult;
use crate::written_clips::linear_times;

pub(super) struct Correctives {
    /// With a morph for each corrective after the others.
    pub skeleton: Skeleton,
    /// With the correctives' targets.
    pub meshes: Vec<Mesh>,
    /// For each corrective: its morph, its target with no offsets, and its index among that one's in-betweens.
    added: Vec<(usize, MorphTarget, usize)>,
}

impl Correctives {
    /// `None` if no mesh has an in-between.
    pub fn new(skeleton: &Skeleton, meshes: &[Mesh]) -> GltfResult<Option<Self>> {
        if meshes.iter().flat_map(|mesh| &mesh.morph_targets).all(|target| target.in_betweens.is_empty()) {
            return Ok(None);
        }
        let mut morphs = skeleton.morphs().to_vec();
        let mut meshes = meshes.to_vec();
        let mut added = Vec::new();
        for mesh in &mut meshes {
            let mut correctives = Vec::new();
            for target in &mesh.morph_targets {
                let mut knots = MorphTarget::default();
                knots.morph = target.morph;
                knots.in_betweens = target.in_betweens.iter().map(|(weight, _)| (*weight, Vec::new())).collect_vec();
                for (index, (weight, shape)) in target.in_betweens.iter().enumerate() {
                    let mut corrective = MorphTarget::default();
                    corrective.morph = morphs.len();
                    corrective.offsets =
                        shape.iter().zip(&target.offsets).map(|(own, full)| *own - *full * *weight).collect_vec();
                    let main = &skeleton.morphs()[target.morph];
                    let name = format!("{}_at_{}", main.name, (weight * 1000.0).round() / 10.0);
                    morphs.push(Morph::new(name, target.in_between_share(index, main.rest)));
                    added.push((corrective.morph, knots.clone(), index));
                    correctives.push(corrective);
                }
            }
            mesh.morph_targets.extend(correctives);
        }
        let skeleton =
            Skeleton::new(skeleton.joints().to_vec(), morphs).map_err(|error| error.diagnostics()[0].clone())?;
        Ok(Some(Self { skeleton, meshes, added }))
    }

    /// Adds a track for each corrective whose morph has one.
    pub fn animate(&self, clip: &mut Clip) -> GltfResult<()> {
        let by_target: HashMap<&TrackTarget, &Track> =
            clip.tracks.iter().map(|track| (track.target(), track)).collect();
        let mut tracks = Vec::new();
        for (morph, knots, index) in &self.added {
            let Some(main) = by_target.get(&TrackTarget::Morph(knots.morph)) else { continue };
            let times = times_with_crossings(main, knots);
            let values = times.iter().map(|&time| knots.in_between_share(*index, main.sample(time).x)).collect_vec();
            let track = Track::new(TrackTarget::Morph(*morph), Interpolation::Linear, times, values);
            tracks.push(track.map_err(|_| Diagnostic::error("an in-between shape has a weight that is not finite"))?);
        }
        clip.tracks.extend(tracks);
        Ok(())
    }
}

/// A corrective's weight has a corner wherever its morph's passes a shape.
fn times_with_crossings(track: &Track, target: &MorphTarget) -> Vec<f32> {
    let mut times = linear_times(track);
    tiny_sort::stable::sort_by(&mut times, f32::total_cmp);
    for key in 1..times.len() {
        let (start, end) = (times[key - 1], times[key]);
        let (from, to) = (track.sample(start).x, track.sample(end).x);
        let shares =
            target.in_betweens.iter().map(|shape| shape.0).chain([0.0, 1.0]).map(|knot| (knot - from) / (to - from));
        times.extend(shares.filter(|&t| t > 0.0 && t < 1.0).map(|t| start + (end - start) * t));
    }
    tiny_sort::stable::sort_by(&mut times, f32::total_cmp);
    times.dedup();
    times
}
