//! Databases as an operator searches them, and the rules that bar or favour a pose.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::MapEach;
use kinerig_math::{InstructionSet, Real};
use kinerig_playback::matching::{Database, DatabaseClip, PoseUsage, Schema};
use kinerig_playback::storage::SharedArray;
use kinerig_playback::{Chain, ContactMap, PoseRows};
use kinerig_solve::search::{PoseIndex, Query, distance};

use super::goal::Goal;
use super::skeleton_map::{HostPoses, SkeletonMap};
use super::tables::{PoseRecord, Tables};
use super::travel::Travel;

/// How many of the last jumps bar their poses from being chosen again.
pub(super) const RECENT_JUMPS: usize = 8;

/// A clip that does what is wanted has this many times the continuing bias besides.
const ON_COURSE_FACTOR: f32 = 15.0;

/// One database, bound to the host's skeleton.
pub struct BoundDatabase {
    pub name: String,
    pub schema: Schema,
    pub bones: Vec<Option<Chain>>,
    pub clips: Vec<DatabaseClip>,
    /// Each clip's first pose.
    pub starts: Vec<usize>,
    pub poses: SharedArray<PoseRecord>,
    pub joints: HostPoses,
    pub contacts: ContactMap,
    pub index: PoseIndex,
    pub stillest: usize,
    pub travel: Travel,
    /// For each pose, how far ahead or behind its feet are of where they stand, in sum.
    pub spreads: SharedArray<f32>,
    /// The first pose of the clip that was added for lack of an idle.
    added_idle: Option<usize>,
    /// For each of the operator's tags, its bit here; 0 if no pose has it.
    pub tag_bits: Vec<u32>,
    /// Where the last query's features are in a character's data.
    pub query: Range<usize>,
}

impl BoundDatabase {
    pub fn new(name: &str, database: Database, tables: Tables, skeleton_map: &mut SkeletonMap) -> Self {
        let Tables { standing, clips, poses, spreads, travel, index } = tables;
        let added_idle = (!standing.is_empty()).then_some(database.marks.count());
        let joints = skeleton_map.poses(&database, &standing);
        let mut starts = database.starts();
        starts.extend(added_idle);
        Self {
            name: name.to_owned(),
            bones: std::mem::take(&mut skeleton_map.bones),
            contacts: skeleton_map.contacts.clone(),
            schema: database.schema,
            stillest: database.stillest,
            tag_bits: Vec::new(),
            query: 0..0,
            clips,
            starts,
            poses,
            joints,
            index,
            travel,
            spreads,
            added_idle,
        }
    }

    pub fn clip(&self, pose: usize) -> &DatabaseClip {
        &self.clips[self.poses[pose].clip as usize]
    }

    /// A pose's time in its source.
    pub fn time(&self, pose: usize) -> f32 {
        self.clip(pose).from + (pose - self.starts[self.poses[pose].clip as usize]) as f32 * self.clip(pose).interval
    }

    /// Writes the contacts of a moment between two poses.
    pub fn write_contacts(&self, poses: [usize; 2], fraction: f32, out: &mut PoseRows) {
        self.contacts.write(out, |foot| {
            let [from, to] = poses.map_each(|pose| f32::from(self.poses[pose].contacts >> foot & 1));
            from.mix(to, fraction)
        });
    }

    pub fn bias(&self, pose: usize) -> f32 {
        self.poses[pose].bias
    }

    /// The seconds between two poses of one clip, the short way round a loop.
    fn time_between(&self, a: usize, b: usize) -> Option<f32> {
        let clip = self.clip(a);
        let steps = a.abs_diff(b);
        (self.poses[a].clip == self.poses[b].clip)
            .then(|| if clip.is_loop { steps.min(clip.poses - 1 - steps) } else { steps } as f32 * clip.interval)
    }

    /// This database's bits for some of the operator's tags, and whether it has them all.
    fn bits(&self, tags: f32) -> (u32, bool) {
        let chosen = self.tag_bits.iter().enumerate().filter(|(tag, _)| tags as u32 >> tag & 1 == 1);
        chosen.fold((0, true), |(bits, has_all), (_, &bit)| (bits | bit, has_all && bit != 0))
    }
}

/// A pose of a database, as floats of a character's data.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct PoseRef {
    pub database: f32,
    pub pose: f32,
}

/// Everything besides the query that decides a search. It is stored so that the search can be explained.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Rules {
    pub playing: PoseRef,
    /// 0 if nothing is playing, 1 if it cannot go on, 2 if it can.
    pub playing_state: f32,
    /// A bit for each of the operator's tags, and for each database.
    pub required: f32,
    pub excluded: f32,
    pub enabled: f32,
    /// Poses that were jumped to, and for how long each is still barred.
    pub recent: [PoseRef; RECENT_JUMPS],
    pub barred: [f32; RECENT_JUMPS],
    /// 1 if only the tags and the databases bar a pose, because the full rules left none.
    pub is_lenient: f32,
}

pub struct BoundDatabases {
    pub all: Vec<BoundDatabase>,
    pub continuing_bias: f32,
    pub mirror_bias: f32,
    pub contact_bias: f32,
    pub jump_threshold: f32,
}

impl BoundDatabases {
    pub fn locate(&self, pose_ref: PoseRef) -> (usize, usize) {
        let database = (pose_ref.database as u32 as usize).min(self.all.len() - 1);
        (database, (pose_ref.pose as u32 as usize).min(self.all[database].poses.len() - 1))
    }

    pub fn is_mirrored(&self, (database, pose): (usize, usize)) -> bool {
        self.all[database].clip(pose).mirror_of.is_some()
    }

    /// Why the filters reject a pose, if they do. Such a pose may not even continue playing.
    pub fn filter_rejection(&self, rules: &Rules, (index, pose): (usize, usize)) -> Option<&'static str> {
        let database = &self.all[index];
        let tags = database.poses[pose].tags;
        let (required, has_all) = database.bits(rules.required);
        if rules.enabled as u32 >> index & 1 == 0 {
            Some("its database is off")
        } else if !has_all || tags & required != required {
            Some("it lacks a required tag")
        } else if tags & database.bits(rules.excluded).0 != 0 {
            Some("it has an excluded tag")
        } else {
            None
        }
    }

    /// What a jump to a pose adds to the pose's own bias, or why it is barred.
    pub fn jump_bias(&self, rules: &Rules, goal: &Goal, (index, pose): (usize, usize)) -> Result<f32, &'static str> {
        let database = &self.all[index];
        let is_near = |pose_ref: PoseRef| {
            let (other_database, other) = self.locate(pose_ref);
            other_database == index
                && rules.is_lenient == 0.0
                && database.time_between(pose, other).is_some_and(|seconds| seconds <= self.jump_threshold)
        };
        match database.poses[pose].usage() {
            PoseUsage::Trimmed => return Err("it is trimmed from the end of its clip"),
            PoseUsage::Blocked => return Err("transitions to it are blocked"),
            PoseUsage::Excluded => return Err("it is excluded"),
            PoseUsage::Free => self.filter_rejection(rules, (index, pose)).map_or(Ok(()), Err)?,
        }
        if rules.playing_state > 0.0 && is_near(rules.playing) {
            return Err("it is within the jump threshold");
        }
        if rules.recent.iter().zip(rules.barred).any(|(&pose_ref, left)| left > 0.0 && is_near(pose_ref)) {
            return Err("it was chosen too recently");
        }
        if database.added_idle == Some(pose) && !goal.is_to_stand() {
            return Err("it only stands in for an idle");
        }
        if rules.playing_state > 1.0 && goal.bars(&database.travel, pose) {
            return Err("it stands, and the last step is not over");
        }
        let goal_bias = goal.bias(&database.travel, pose);
        if rules.playing_state == 0.0 {
            return Ok(goal_bias);
        }
        let playing = self.locate(rules.playing);
        let changes_mirror = self.is_mirrored((index, pose)) != self.is_mirrored(playing);
        let landings =
            (database.poses[pose].contacts & !self.all[playing.0].poses[playing.1].contacts).count_ones() as f32;
        Ok(f32::from(changes_mirror) * self.mirror_bias + landings * self.contact_bias + goal_bias + goal.haste_bias())
    }

    /// The bias of continuing with a pose.
    pub fn continuing_bias(&self, goal: &Goal, (database, pose): (usize, usize)) -> f32 {
        let database = &self.all[database];
        let continuing = database.poses[pose].continuing_bias().unwrap_or(self.continuing_bias);
        let own = database.bias(pose) + database.poses[pose].late_idle_bias;
        match goal.holds_course() {
            true => own + continuing + ON_COURSE_FACTOR * continuing.min(0.0),
            false => own + continuing + goal.bias(&database.travel, pose),
        }
    }

    /// The pose to jump to, if any beats playing on, and the winner's cost. `data` holds the queries.
    pub fn search(&self, set: InstructionSet, rules: &Rules, goal: &Goal, data: &[f32]) -> (Option<PoseRef>, f32) {
        let (playing, pose) = self.locate(rules.playing);
        let mut best = (None, f32::INFINITY);
        if rules.playing_state > 1.0 {
            let database = &self.all[playing];
            best.1 = distance(&data[database.query.clone()], database.index.features(pose))
                + self.continuing_bias(goal, (playing, pose));
        }
        for (index, database) in self.all.iter().enumerate().filter(|(index, _)| rules.enabled as u32 >> index & 1 == 1)
        {
            let (tags, true) = database.bits(rules.required) else { continue };
            let extra_bias = &|pose: usize| self.jump_bias(rules, goal, (index, pose)).ok();
            let query = Query {
                features: &data[database.query.clone()],
                to_beat: best.1,
                tags,
                extra_bias,
                least_bias: self.mirror_bias.min(0.0),
            };
            if let Some((pose, cost)) = database.index.search(set, &query) {
                best = (Some(PoseRef { database: index as f32, pose: pose as f32 }), cost);
            }
        }
        best
    }
}
