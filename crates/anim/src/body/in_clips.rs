//! What clips show of a body whose rest pose and names show nothing.

use super::description::{Body, BodyKind, BodySource};
use super::table::BodyOverrides;
use crate::clip::Clip;
use crate::collect::CollectVec;
use crate::skeleton::Skeleton;

impl Body {
    /// As [`Body::of`]. If that finds no known build, it looks for a humanoid's shape in some frames of the first clip,
    /// since a capture's zero pose may have none.
    pub fn with_clips(skeleton: &Skeleton, clips: &[Clip]) -> Self {
        const SAMPLES: usize = 9;
        let at_rest = Self::of(skeleton);
        let Some(clip) = clips.first().filter(|clip| at_rest.kind == BodyKind::Other && clip.fits(skeleton)) else {
            return at_rest;
        };
        let posed = |sample: usize| {
            let mut pose = skeleton.rest_pose();
            clip.sample(clip.duration() * sample as f32 / SAMPLES as f32, &mut pose, &mut []);
            let mut joints = skeleton.joints().to_vec();
            joints.iter_mut().zip(pose).for_each(|(joint, local)| joint.rest = local);
            Some(Self::of(&Skeleton::new(joints, Vec::new()).ok()?)).filter(|body| body.kind == BodyKind::Humanoid)
        };
        let found: Vec<Self> = (0..SAMPLES).filter_map(posed).collect_vec();
        let votes =
            |body: &&Self| found.iter().filter(|other| other.legs == body.legs && other.arms == body.arms).count();
        let Some(likeliest) = found.iter().rev().max_by_key(votes) else { return at_rest };
        let parts = likeliest.parts().map(|(part, joint)| (part, Some(joint))).collect_vec();
        Self {
            source: BodySource::Shape,
            ..Self::with_overrides(skeleton, &BodyOverrides { parts, ..Default::default() })
        }
    }
}
