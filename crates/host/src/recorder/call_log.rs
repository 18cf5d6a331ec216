//! The call log: each call that evaluated a character, as little-endian bytes.
//!
//! A call is a `u32` count of the bytes that follow, a [`CallHeader`], and three lists, in each of which a byte 1
//! precedes every item and a byte 0 ends it:
//!
//! - the fields of the character's data that the host changed since the last call, as a snapshot has them;
//! - the joints of the host's pose that changed, each a `u32` index and ten `f32`s;
//! - the rays that were cast, each nine `f32`s: origin, length, 1 for a hit, its distance, and its normal.
//!
//! It ends with a `u64` digest of the results. A keyframe call has every joint, and every field but those that are still
//! all zeros, so a replay can start there.

use glam::Vec3;
use kinerig_anim::{CollectVec, MapEach, Transform};
use kinerig_runtime::{GroundRay, Program};

use crate::bytes::Bytes;

#[derive(Clone, Copy, Default)]
pub(crate) struct CallHeader {
    pub is_keyframe: bool,
    pub ends_frame: bool,
    pub has_pose: bool,
    pub has_ground: bool,
    pub stages: [u32; 2],
    pub dt: f32,
    /// This and the next three fields are the character's values before the call.
    pub lod: u32,
    pub time: f64,
    pub seed: u64,
    pub non_finite: u64,
}

impl CallHeader {
    pub fn write(&self, call_log: &mut Vec<u8>) {
        call_log.extend([self.is_keyframe, self.ends_frame, self.has_pose, self.has_ground].map_each(u8::from));
        call_log.extend(
            [self.stages[0], self.stages[1], self.dt.to_bits(), self.lod].map_each(u32::to_le_bytes).as_flattened(),
        );
        call_log.extend([self.time.to_bits(), self.seed, self.non_finite].map_each(u64::to_le_bytes).as_flattened());
    }

    pub fn read(bytes: &mut Bytes<'_>) -> Option<Self> {
        let [is_keyframe, ends_frame, has_pose, has_ground] = bytes.take()?.map_each(|flag| flag != 0);
        let mut word = || bytes.take().map(u32::from_le_bytes);
        let stages = [word()?, word()?];
        let dt = f32::from_bits(word()?);
        let lod = word()?;
        let mut long = || bytes.take().map(u64::from_le_bytes);
        let time = f64::from_bits(long()?);
        let seed = long()?;
        let non_finite = long()?;
        let header = Self { is_keyframe, ends_frame, has_pose, has_ground, stages, dt, lod, time, seed, non_finite };
        (0.0..f64::INFINITY).contains(&time).then_some(header)
    }
}

/// The most bytes that one call takes.
pub(crate) fn max_call_bytes(program: &Program) -> usize {
    let fields: usize = program.layout.fields.iter().map(|(_, floats)| 13 + 4 * floats.len()).sum();
    64 + fields + 45 * program.host_joints + 37 * program.rays
}

pub(crate) type Ray = [f32; 9];

pub(crate) fn pack_ray(ray: &GroundRay) -> Ray {
    let Vec3 { x, y, z } = ray.origin;
    let (distance, normal) = ray.hit.unwrap_or_default();
    [x, y, z, ray.length, ray.hit.is_some().into(), distance, normal.x, normal.y, normal.z]
}

pub(crate) fn write_floats(floats: &[f32], call_log: &mut Vec<u8>) {
    floats.iter().for_each(|x| call_log.extend(x.to_le_bytes()));
}

fn read_floats<const N: usize>(bytes: &mut Bytes<'_>) -> Option<[f32; N]> {
    let floats = bytes.0.split_off(..4 * N)?.as_chunks().0;
    Some(std::array::from_fn(|index| f32::from_le_bytes(floats[index])))
}

fn read_list<'a, T>(bytes: &mut Bytes<'a>, mut item: impl FnMut(&mut Bytes<'a>) -> Option<T>) -> Option<Vec<T>> {
    let mut items = Vec::new();
    while bytes.take()? != [0] {
        items.push(item(bytes)?);
    }
    Some(items)
}

pub(crate) struct Call {
    pub header: CallHeader,
    pub fields: Vec<(u64, Vec<f32>)>,
    pub joints: Vec<(usize, Transform)>,
    pub rays: Vec<Ray>,
    pub digest: u64,
}

/// The next call's bytes, without their count.
pub(crate) fn split_call<'a>(call_log: &mut Bytes<'a>) -> Option<Bytes<'a>> {
    let length = u32::from_le_bytes(call_log.take()?);
    call_log.0.split_off(..length as usize).map(Bytes)
}

impl Call {
    pub fn read(call_log: &mut Bytes<'_>) -> Option<Self> {
        let bytes = &mut split_call(call_log)?;
        let header = CallHeader::read(bytes)?;
        let fields = read_list(bytes, |bytes| {
            let field = bytes.field().map(|(key, floats)| (key, floats.collect_vec()));
            field.filter(|(_, floats)| floats.iter().all(|x| x.is_finite()))
        })?;
        let joints = read_list(bytes, |bytes| {
            Some((u32::from_le_bytes(bytes.take()?) as usize, Transform(read_floats(bytes)?)))
        })?;
        let rays = read_list(bytes, read_floats)?;
        let digest = u64::from_le_bytes(bytes.take()?);
        bytes.0.is_empty().then_some(Self { header, fields, joints, rays, digest })
    }
}
