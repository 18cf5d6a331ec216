//! What binding derives from a database's poses. A cooked file caches it, and it is then used where it lies.

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{CollectVec, Transform};
use kinerig_playback::RootMotionDelta;
use kinerig_playback::matching::{Database, DatabaseClip, PoseReader, PoseUsage};
use kinerig_playback::storage::{Reader, SharedArray, Writer};
use kinerig_solve::search::{Entry, PoseIndex, SearchMode, is_moderate};

use super::standing::{Unpacked, idle_clip, spreads};
use super::travel::Travel;

/// What the tables depend on beside the database.
#[derive(Clone, Copy, Debug)]
pub struct TableSettings {
    /// Whether to add a standing pose, since none of the operator's databases has an idle.
    pub needs_idle: bool,
    pub base_bias: f32,
    pub idle_bias: f32,
    /// The bias of the whole database.
    pub bias: f32,
    pub mode: SearchMode,
}

/// One pose, as playing and searching need it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PoseRecord {
    /// The root's move to the next pose.
    pub step: RootMotionDelta,
    pub clip: u32,
    /// The last pose that playback can reach from it without a break.
    pub run_end: u32,
    /// A bit for each tag, and for each foot that is planted.
    pub tags: u32,
    pub contacts: u16,
    usage: u16,
    /// What it costs beside its distance from the query.
    pub bias: f32,
    /// The idle bias, if it is too late in an idle to have that in `bias`. It counts only when continuing.
    pub late_idle_bias: f32,
    /// NaN unless it overrides the operator's.
    continuing_bias: f32,
}

const USAGES: [PoseUsage; 4] = [PoseUsage::Free, PoseUsage::Trimmed, PoseUsage::Blocked, PoseUsage::Excluded];

impl PoseRecord {
    pub fn usage(&self) -> PoseUsage {
        USAGES[usize::from(self.usage) % USAGES.len()]
    }

    pub fn continuing_bias(&self) -> Option<f32> {
        Some(self.continuing_bias).filter(|bias| bias.is_finite())
    }
}

pub struct Tables {
    /// The pose of the clip that was added for lack of an idle; else empty.
    pub standing: SharedArray<Transform>,
    /// The database's, and then that one.
    pub clips: Vec<DatabaseClip>,
    pub poses: SharedArray<PoseRecord>,
    /// For each pose, how far ahead or behind its feet are of where they stand, in sum.
    pub spreads: SharedArray<f32>,
    pub travel: Travel,
    pub index: PoseIndex,
}

impl Tables {
    pub fn new(database: &Database, settings: TableSettings) -> Self {
        let mut database = database.clone();
        let mut unpacked = Unpacked::of(&database);
        let mut poses = PoseReader::new(&database);
        let stored_poses = database.marks.count();
        let standing = settings.needs_idle.then(|| unpacked.add_idle(&mut database, &mut poses)).flatten();
        let standing_pose = standing.clone().unwrap_or_else(|| poses.pose(database.stillest));
        let mut spreads = spreads(&database, &mut poses, stored_poses, &standing_pose);
        spreads.resize(database.marks.count(), 0.0);
        let records = records(&database, &unpacked.steps, settings);
        let free = records.iter().zip(0..).filter(|(record, _)| record.usage() == PoseUsage::Free);
        let entries = free.map(|(record, pose)| Entry { pose, bias: record.bias, tags: record.tags }).collect_vec();
        Self {
            standing: SharedArray::new(&standing.unwrap_or_default()),
            poses: SharedArray::new(&records),
            spreads: SharedArray::new(&spreads),
            travel: Travel::of(&database, &unpacked.steps),
            index: PoseIndex::of(unpacked.features, database.schema.width(), entries, settings.mode),
            clips: database.clips,
        }
    }

    pub fn write(&self, out: &mut Writer) {
        out.array(&self.standing);
        out.array(&self.poses);
        out.array(&self.spreads);
        self.travel.write(out);
        self.index.write(out);
    }

    /// `None` unless the bytes hold tables that are safe to use with this database.
    pub fn read(input: &mut Reader, database: &Database, mode: SearchMode) -> Option<Self> {
        let standing = input.array::<Transform>()?;
        let poses = input.array::<PoseRecord>()?;
        let mut clips = database.clips.clone();
        if !standing.is_empty() {
            let is_sound = standing.len() == database.body.joints.len() && is_moderate(bytemuck::cast_slice(&standing));
            clips.push(is_sound.then(idle_clip)?);
        }
        let mut start = 0;
        for (clip, index) in clips.iter().zip(0..) {
            let end = start + clip.poses;
            for (record, pose) in poses.get(start..end)?.iter().zip(start..) {
                let RootMotionDelta { x, y, z, yaw } = record.step;
                let is_sound = is_moderate(&[x, y, z, yaw, record.bias, record.late_idle_bias]);
                (is_sound && record.clip == index && (pose..end).contains(&(record.run_end as usize))).then_some(())?;
            }
            start = end;
        }
        let spreads = input.array().filter(|spreads| spreads.len() == start && poses.len() == start)?;
        let travel = Travel::read(input, start)?;
        let index = PoseIndex::read(input, start, database.schema.width(), mode)?;
        Some(Self { standing, clips, poses, spreads, travel, index })
    }
}

fn records(database: &Database, steps: &[RootMotionDelta], settings: TableSettings) -> Vec<PoseRecord> {
    let idles = database.idles();
    let mut records = Vec::with_capacity(steps.len());
    for (clip, index) in database.clips.iter().zip(0..) {
        let start = records.len();
        for pose in start..start + clip.poses {
            let mark = database.marks[pose];
            let idle_bias = |lasts: bool| f32::from(idles[pose] == Some(lasts)) * settings.idle_bias;
            records.push(PoseRecord {
                step: steps[pose],
                clip: index,
                run_end: pose as u32,
                tags: mark.tags,
                contacts: mark.contacts.into(),
                usage: mark.usage as u16,
                bias: mark.base_bias.unwrap_or(settings.base_bias) + idle_bias(true) + settings.bias,
                late_idle_bias: idle_bias(false),
                continuing_bias: mark.continuing_bias.unwrap_or(f32::NAN),
            });
        }
        for pose in (start + 1..records.len()).rev() {
            if records[pose].usage() != PoseUsage::Excluded {
                records[pose - 1].run_end = records[pose].run_end;
            }
        }
    }
    records
}
