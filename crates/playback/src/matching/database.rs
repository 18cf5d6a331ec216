//! The content of a `.kmdb` file.

use kinerig_anim::{CollectVec, Joint, Skeleton, Transform};
use kinerig_math::Q;
use serde::{Deserialize, Serialize};

use super::marks::{Marks, PoseMetadata, PoseUsage};
use super::schema::Schema;
use super::table::Table;
use super::validation::{ValidationResult, are_finite, require};
use crate::{CharacterAxes, Keys, SkeletonInfo};

pub const MAX_FEET: usize = 4;
pub const MAX_TAGS: usize = 32;

/// The skeleton that the motion is for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Body {
    /// Each joint's name, parent and rest pose.
    pub joints: Vec<(String, Option<usize>, [f32; 10])>,
    /// For each joint, the same joint on the other side of the body, or itself.
    pub twins: Vec<usize>,
    /// For each joint, the reflection from its twin's axes to its own. A reflection is stored as the rotation whose
    /// matrix is its negative.
    pub reflections: Vec<[f32; 4]>,
    pub hips: usize,
    /// The joints whose contact with the ground is labelled.
    pub feet: Vec<usize>,
    /// The animated floats of a pose, in whole channels. Each is ten times its joint's index, plus its index in the
    /// [`Transform`].
    pub moving: Vec<usize>,
}

impl Body {
    pub fn skeleton(&self) -> kinerig_anim::Result<Skeleton> {
        let joints = self.joints.iter().map(|(name, parent, rest)| Joint::new(name, *parent, Transform(*rest)));
        Skeleton::new(joints.collect_vec(), Vec::new())
    }

    /// The skeleton with its axes and twins. The body must have passed its check.
    pub fn skeleton_info(&self) -> SkeletonInfo {
        let mut skeleton_info =
            SkeletonInfo::new(self.skeleton().unwrap_or_default(), CharacterAxes::CANONICAL, |_| None);
        skeleton_info.twins.clone_from(&self.twins);
        skeleton_info
    }

    /// The pose with these values of its moving floats.
    pub fn pose(&self, values: &[f32]) -> Vec<Transform> {
        let mut pose: Vec<Transform> = self.joints.iter().map(|joint| Transform(joint.2)).collect_vec();
        self.moving.iter().zip(values).for_each(|(&float, &value)| pose[float / 10].0[float % 10] = value);
        pose.iter().map(|local| local.with_rotation(Q::from(local.rotation()).normalized().into())).collect_vec()
    }

    pub(super) fn check(&self) -> ValidationResult {
        let count = self.joints.len();
        require(
            self.skeleton().is_ok() && are_finite(self.joints.iter().flat_map(|joint| &joint.2)),
            "its joints form no skeleton",
        )?;
        let named = self
            .twins
            .iter()
            .chain(&self.feet)
            .chain([&self.hips])
            .copied()
            .chain(self.moving.iter().map(|float| float / 10));
        let fits = [self.twins.len(), self.reflections.len()] == [count; 2] && self.feet.len() <= MAX_FEET;
        require(
            fits && named.max() < Some(count) && are_finite(self.reflections.as_flattened()),
            "it names a joint that it lacks",
        )?;
        require(self.moving.is_sorted_by(|a, b| a < b), "its channels are out of order")
    }
}

/// One clip, as a run of poses.
#[derive(Clone, Serialize, Deserialize)]
pub struct DatabaseClip {
    pub name: String,
    /// At least two. A loop's last is its first again.
    pub poses: usize,
    /// The source's time at its first pose, and the seconds between two.
    pub from: f32,
    pub interval: f32,
    pub is_loop: bool,
    /// The earlier clip that this one mirrors. It then has no joint data of its own in the file.
    pub mirror_of: Option<usize>,
    /// The clip that playback continues into at the end of this one.
    pub follow_up: Option<usize>,
}

impl DatabaseClip {
    pub fn label(&self) -> String {
        format!("{}{}", self.name, if self.mirror_of.is_some() { " mirrored" } else { "" })
    }
}

/// The lengths of the clips that are no mirrors, whose poses the keys hold one after another.
pub fn stored_runs(clips: &[DatabaseClip]) -> Vec<usize> {
    clips.iter().filter(|clip| clip.mirror_of.is_none()).map(|clip| clip.poses).collect_vec()
}

/// Whether any pose is in an idle.
pub fn has_idle(body: &Body, clips: &[DatabaseClip], marks: &[PoseMetadata]) -> bool {
    idles(body, clips, marks).iter().any(Option::is_some)
}

fn idles(body: &Body, clips: &[DatabaseClip], marks: &[PoseMetadata]) -> Vec<Option<bool>> {
    let feet = body.feet.len().max(1) as u32;
    let stands = |mark: &PoseMetadata| mark.usage != PoseUsage::Excluded && mark.contacts.count_ones() >= feet;
    let mut idles = Vec::new();
    for clip in clips {
        let marks = &marks[idles.len()..][..clip.poses];
        let min_poses = (3.0 / clip.interval) as usize;
        for run in marks.chunk_by(|a, b| stands(a) == stands(b)) {
            let is_endless = clip.is_loop && run.len() == marks.len();
            let is_idle = stands(&run[0]) && (is_endless || run.len() > min_poses);
            idles.extend((0..run.len()).rev().map(|remaining| is_idle.then_some(is_endless || remaining >= min_poses)));
        }
    }
    idles
}

#[derive(Clone)]
pub struct Database {
    /// What tells it from other databases, in a snapshot. Migrating a file keeps it.
    pub id: u64,
    pub body: Body,
    pub schema: Schema,
    /// Poses a second, which each clip meets as nearly as its length allows.
    pub rate: f32,
    /// The most that compression moves a point within 5 cm of a joint, in metres.
    pub error: f32,
    pub clips: Vec<DatabaseClip>,
    pub tags: Vec<String>,
    /// One for each pose, as are the rows of `steps` and `features`.
    pub marks: Marks,
    pub has_idle: bool,
    /// The root's move to the next pose: left, up, forward and turn.
    pub steps: Table,
    pub features: Table,
    /// The joints, with the root's motion taken out, for each pose that is no mirror. Their time counts those poses.
    pub keys: Keys,
    /// The pose that moves least, which playback starts from.
    pub stillest: usize,
    /// The files that it was built from, relative to itself, each with the hash of its bytes.
    pub sources: Vec<(String, u64)>,
    /// What the build assumed.
    pub notes: Vec<String>,
}

impl Database {
    /// The index of each clip's first pose.
    pub fn starts(&self) -> Vec<usize> {
        self.clips.iter().scan(0, |end, clip| Some(std::mem::replace(end, *end + clip.poses))).collect_vec()
    }

    /// For each pose: `None` unless it is in an idle, which is three seconds or more with all feet planted; and
    /// otherwise whether three seconds of that idle remain.
    pub fn idles(&self) -> Vec<Option<bool>> {
        idles(&self.body, &self.clips, &self.marks)
    }

    /// All that users of it take for granted.
    pub fn check(&self) -> ValidationResult {
        let poses = self.marks.count();
        self.body.check()?;
        self.schema.check(self.body.joints.len())?;
        let is_valid = |(index, clip): (usize, &DatabaseClip)| {
            (2..=poses).contains(&clip.poses)
                && (1e-4..1e4).contains(&clip.interval)
                && clip.from.is_finite()
                && clip.follow_up.is_none_or(|next| next < self.clips.len())
                && clip.mirror_of.is_none_or(|other| other < index && self.clips[other].poses == clip.poses)
        };
        require(self.clips.iter().enumerate().all(is_valid) && (1e-2..1e4).contains(&self.rate), "a clip is faulty")?;
        let count = self.clips.iter().fold(0, |count, clip| clip.poses.saturating_add(count));
        require(count == poses && self.stillest < poses && poses < 1 << 24, "its clips and its poses do not add up")?;
        let biases = self.marks.distinct().flat_map(|mark| [&mark.base_bias, &mark.continuing_bias]).flatten();
        require(self.tags.len() <= MAX_TAGS && are_finite(biases), "its tags or biases are faulty")?;
        require(self.marks.distinct().any(|mark| mark.usage == PoseUsage::Free), "no pose can be chosen")?;
        let is_unit = |&turn: &[f32; 4]| (Q::from_array(turn).dot(Q::from_array(turn)) - 1.0).abs() < 0.01;
        require(self.body.reflections.iter().all(is_unit) && self.error.is_finite(), "its joints are faulty")?;
        self.steps.check(poses, 4)?;
        self.features.check(poses, self.schema.width())
    }
}
