//! A character's data as bytes, and its move to another rig.
//!
//! A snapshot is little-endian: the magic, a `u32` version and the `u32` level of detail; `u64`s for the rig's
//! fingerprint, the clock's bits, the seed, the count of non-finite inputs and the fingerprint of the rig's motion
//! databases; for each field a `u64` key, a `u32` count and that many `f32`s; and the FNV-1a hash of all that as a `u64`.
//! Version 2 has no fingerprint of databases, and version 1 also differs in some keys.

use kinerig_anim::{Diagnostic, MapEach, Result};
use kinerig_math::hash;
use kinerig_runtime::InputKind;

use crate::bytes::{Bytes, write_field};
use crate::character::{Activity, Character};
use crate::migration::Migration;
use crate::rig::Rig;
use crate::usage_error::{UsageError, check_length};

const MAGIC: &[u8; 8] = b"KINESNAP";
const VERSION: u32 = 3;

impl Rig {
    /// The size in bytes of a snapshot of any of its characters.
    pub fn snapshot_len(&self) -> usize {
        let fields: usize = self.program.layout.fields.iter().map(|(_, floats)| 8 + 4 + 4 * floats.len()).sum();
        MAGIC.len() + 2 * 4 + 5 * 8 + fields + 8
    }
}

impl Character {
    /// All that it holds. Restoring it, in an instance or at any place in a crowd, and replaying gives the same bits.
    pub fn snapshot(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.rig.snapshot_len()];
        self.fill_snapshot(&mut bytes);
        bytes
    }

    /// Writes a [`Character::snapshot`] into [`Rig::snapshot_len`] bytes, without allocating.
    pub fn write_snapshot(&self, bytes: &mut [u8]) -> Result<(), UsageError> {
        check_length(self.rig.snapshot_len(), bytes.len()).map(|()| self.fill_snapshot(bytes))
    }

    fn fill_snapshot(&self, bytes: &mut [u8]) {
        let program = &self.rig.program;
        let mut end = 0;
        let mut put = |more: &[u8]| {
            bytes[end..][..more.len()].copy_from_slice(more);
            end += more.len();
        };
        put(MAGIC);
        put([VERSION, self.lod].map_each(u32::to_le_bytes).as_flattened());
        for word in [program.fingerprint, self.time.to_bits(), self.seed, self.non_finite, program.database_fingerprint]
        {
            put(&word.to_le_bytes());
        }
        for (key, floats) in &program.layout.fields {
            write_field(*key, &self.data[floats.clone()], &mut put);
        }
        let (body, checksum) = bytes.split_at_mut(end);
        checksum.copy_from_slice(&hash(body).to_le_bytes());
    }

    /// Goes back to a [`Character::snapshot`]. One that is damaged, or of another rig or motion database, is refused and
    /// changes nothing. So is one that names an [`Asset`](kinerig_runtime::pose_tree::Asset) that nobody holds any more.
    pub fn restore(&mut self, snapshot: &[u8]) -> Result<()> {
        let refuse = |cause: &str| Diagnostic::error(format!("cannot restore the snapshot: {cause}"));
        let damaged = || refuse("it is damaged or cut off");
        let (body, checksum) = snapshot.split_last_chunk().ok_or_else(damaged)?;
        let mut bytes = Bytes(body.strip_prefix(MAGIC).ok_or_else(|| refuse("these bytes are no snapshot"))?);
        let version = u32::from_le_bytes(bytes.take().ok_or_else(damaged)?);
        if version > VERSION {
            return Err(refuse(&format!("its version is {version}, and this release reads up to {VERSION}")).into());
        }
        let lod =
            u32::from_le_bytes(bytes.take().filter(|_| hash(body).to_le_bytes() == *checksum).ok_or_else(damaged)?);
        let header = [(); 4].map_each(|()| bytes.take().map(u64::from_le_bytes));
        let [Some(fingerprint), Some(time), Some(seed), Some(non_finite)] = header else {
            return Err(damaged().into());
        };
        let program = &self.rig.program;
        let time = f64::from_bits(time);
        if fingerprint != program.fingerprint {
            return Err(refuse("it is of another rig or skeleton").into());
        }
        if version >= 3 && u64::from_le_bytes(bytes.take().ok_or_else(damaged)?) != program.database_fingerprint {
            let error = refuse("it was taken with another motion database or learned model");
            return Err(error.with_help("bind the rig with the files that it had then").into());
        }
        let mut unchecked = Bytes(bytes.0);
        while !unchecked.0.is_empty() {
            unchecked
                .field()
                .is_some_and(|(_, mut floats)| floats.all(f32::is_finite))
                .then_some(())
                .ok_or_else(damaged)?;
        }
        (0.0..f64::INFINITY).contains(&time).then_some(()).ok_or_else(damaged)?;

        let stored = |offset: usize| {
            let mut fields = Bytes(bytes.0);
            let starts_there =
                |key: u64, count: usize| program.layout.find(key, count).is_some_and(|f| f.start == offset);
            std::iter::from_fn(move || fields.field()).find(|(key, floats)| starts_there(*key, floats.len()))
        };
        program.find_assets(&mut self.assets, |input, is_old| {
            let mut floats =
                stored(input.ids as usize).into_iter().flat_map(|(_, floats)| floats.skip(2 * usize::from(is_old)));
            [(); 2].map_each(|()| floats.next().unwrap_or_default())
        })?;

        self.data.copy_from_slice(&program.layout.initial);
        let migration = if version == 1 { Migration::from_version_1(program) } else { Migration::default() };
        while let Some((key, floats)) = bytes.field() {
            let place = migration.find(program, key, floats.len()).unwrap_or_default();
            self.data[place].iter_mut().zip(floats).for_each(|(float, stored)| *float = stored);
        }
        self.time = time;
        self.seed = seed;
        self.lod = lod;
        self.non_finite = non_finite;
        self.note_new_data();
        Ok(())
    }

    /// This character on another rig. What is still as the old rig set it up takes the new rig's initial value.
    pub(crate) fn moved_to(&self, rig: &Rig) -> Self {
        let mut moved = Self { time: self.time, lod: self.lod, non_finite: self.non_finite, ..Self::new(rig) };
        let old = &self.rig.program.layout;
        for (key, floats) in
            old.fields.iter().filter(|(_, floats)| self.data[floats.clone()] != old.initial[floats.clone()])
        {
            if let Some(place) = rig.program.layout.find(*key, floats.len()) {
                moved.data[place].copy_from_slice(&self.data[floats.clone()]);
            }
        }
        moved.note_new_data();
        if moved.activity == Activity::Plain {
            rig.program.reset_added_joints(&mut moved.data);
        } else {
            // It goes on showing its pose until the next update.
            rig.program.schedule.edit(&mut moved.data).is_reloaded = 1.0;
            if rig.skeleton() != self.rig.skeleton() {
                rig.program.hold_pose(&mut moved.data);
            }
        }
        moved.adopt_assets(self);
        moved.set_seed(self.seed);
        self.carry_choices(&mut moved);
        moved.recorder = self.recorder.restarted_for(rig);
        moved
    }

    /// A choice keeps its option by name, since an edit may renumber the options. If that is gone, the default stands.
    fn carry_choices(&self, moved: &mut Self) {
        for new in moved.rig.program.inputs.iter().filter(|input| input.kind == InputKind::Choice) {
            let old = self.rig.program.inputs.iter().find(|old| old.key == new.key);
            let chosen = old.and_then(|old| {
                let number = self.data[old.offset as usize];
                old.options.get(number as usize).filter(|_| number != old.default.floats()[0])
            });
            let number = new.options.iter().position(|option| Some(option) == chosen);
            moved.data[new.offset as usize] = number.map_or(new.default.floats()[0], |number| number as f32);
        }
    }
}
