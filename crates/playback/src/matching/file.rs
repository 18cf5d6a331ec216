//! The bytes of a `.kmdb` file.
//!
//! Version 2 is the magic, the version as a `u32`, a content in the terms of [`storage`](crate::storage), and the
//! CRC-32 of all that. The content is the values that [`Database::encode`] lists, the tables of steps and of features,
//! and the [`Keys`]. Version 1 is a [`Stored`] value, which is compressed when it is read.

use bytes::Bytes;
use kinerig_anim::{CollectVec, Diagnostic};
use serde::{Deserialize, Serialize};

use super::container::{Kind, Stored};
use super::database::{Body, Database, DatabaseClip, has_idle, stored_runs};
use super::marks::{Marks, PoseMetadata};
use super::schema::Schema;
use super::table::Table;
use super::validation::ValidationResult;
use crate::codec::{Effort, compress_poses};
use crate::storage::{Reader, SharedArray};
use crate::{JointMap, Keys};

const KIND: Kind = Kind { magic: b"KINEMODB", version: 2, name: "motion database" };

/// The bound on the error of compressing a file of version 1, in metres. Most of its poses come far closer.
const MIGRATION_ERROR: f32 = 1e-4;

impl Database {
    pub fn encode(&self) -> Vec<u8> {
        KIND.seal(&|writer| {
            writer.value(&(self.id, &self.body, &self.schema, self.rate, self.error, self.has_idle, self.stillest));
            writer.value(&(&self.clips, &self.tags, &self.marks, &self.sources, &self.notes));
            self.steps.write(writer);
            self.features.write(writer);
            self.keys.write(writer);
        })
    }

    /// Like [`Database::read`], of a copy.
    pub fn decode(bytes: &[u8]) -> Result<Self, Diagnostic> {
        Self::read(Bytes::copy_from_slice(bytes), true)
    }

    /// Reads a file, and leaves its tables and keys where they lie. Bytes that another checksum covers need not be
    /// checked against their own.
    pub fn read(file: Bytes, checks_sum: bool) -> Result<Self, Diagnostic> {
        let database = if KIND.version_of(&file)? < KIND.version {
            let checksum = file.last_chunk().copied().unwrap_or_default();
            Version1::decode(&file)?.migrate(u64::from_le_bytes(checksum)).map_err(|how| KIND.damaged(how))?
        } else {
            let mut reader = KIND.unseal(file, checks_sum)?;
            let database = Self::read_content(&mut reader).filter(|_| reader.is_at_end());
            database.ok_or_else(|| KIND.damaged("its content does not decode"))?
        };
        database.check().map(|()| database).map_err(|how| KIND.damaged(how))
    }

    fn read_content(reader: &mut Reader) -> Option<Self> {
        let (id, body, schema, rate, error, has_idle, stillest): (_, Body, _, _, _, _, _) = reader.value()?;
        let (clips, tags, marks, sources, notes) = reader.value()?;
        let steps = Table::read(reader)?;
        let features = Table::read(reader)?;
        let keys = Keys::read(reader, &JointMap::identity(&body.pose(&[]), 0))?;
        Some(Self {
            id,
            body,
            schema,
            rate,
            error,
            clips,
            tags,
            marks,
            has_idle,
            steps,
            features,
            keys,
            stillest,
            sources,
            notes,
        })
    }
}

/// A [`Table`] whose levels are each the difference from the row before.
#[derive(Serialize, Deserialize)]
struct DeltaTable {
    middles: Vec<f32>,
    steps: Vec<f32>,
    changes: Vec<i16>,
}

impl DeltaTable {
    fn summed(self) -> Table {
        let Self { middles, steps, changes: mut levels } = self;
        for index in steps.len()..levels.len() {
            levels[index] = levels[index].wrapping_add(levels[index - steps.len()]);
        }
        Table {
            middles: SharedArray::new(&middles),
            steps: SharedArray::new(&steps),
            levels: SharedArray::new(&levels),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Version1 {
    body: Body,
    schema: Schema,
    rate: f32,
    clips: Vec<DatabaseClip>,
    tags: Vec<String>,
    marks: Vec<PoseMetadata>,
    steps: DeltaTable,
    features: DeltaTable,
    /// The body's moving floats, for each pose that is no mirror.
    joints: DeltaTable,
    stillest: usize,
    sources: Vec<(String, u64)>,
    notes: Vec<String>,
}

impl Stored for Version1 {
    const KIND: Kind = Kind { version: 1, ..KIND };

    fn check(&self) -> ValidationResult {
        self.body.check()
    }
}

impl Version1 {
    fn migrate(self, id: u64) -> Result<Database, &'static str> {
        let Self { body, schema, rate, clips, tags, marks, steps, features, joints, stillest, sources, notes } = self;
        let skeleton_info = body.skeleton_info();
        let mut database = Database {
            id,
            error: MIGRATION_ERROR,
            marks: Marks::new(&marks),
            has_idle: false,
            steps: steps.summed(),
            features: features.summed(),
            keys: Keys::at_rest(skeleton_info.joint_map()),
            body,
            schema,
            rate,
            clips,
            tags,
            stillest,
            sources,
            notes,
        };
        database.check()?;
        let runs = stored_runs(&database.clips);
        let joints = joints.summed();
        joints.check(runs.iter().sum(), database.body.moving.len())?;
        database.has_idle = has_idle(&database.body, &database.clips, &marks);
        let pose = &|index: usize| database.body.pose(&joints.row(index).collect_vec());
        database.keys = compress_poses(&skeleton_info, pose, &runs, MIGRATION_ERROR, Effort::Quick);
        Ok(database)
    }
}
