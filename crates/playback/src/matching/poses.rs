//! Samples a database's poses on a host's skeleton. A mirrored clip is reflected as it plays.

use kinerig_anim::{CollectVec, Transform};
use kinerig_math::{InstructionSet, Q, WIDTH, WideRow, wide};

use super::database::{Body, Database, DatabaseClip};
use crate::{JointMap, Keys, Mirror, PoseRows, Sampler};

/// For sixteen joints, a linear function for each of a transform's ten floats. A rotation's has a factor for each of
/// its four floats, and a translation's or a scale's has three and a constant.
type Reflection = [[WideRow; 4]; 10];

/// Where the keys have a clip's poses.
#[derive(Clone, Copy)]
struct ClipPlace {
    first: usize,
    is_mirrored: bool,
}

pub struct Poses {
    clips: Vec<ClipPlace>,
    keys: Keys,
    /// The same keys, which give each joint its twin's transform in the database's axes.
    twin_keys: Keys,
    reflections: Vec<Reflection>,
}

/// A host's skeleton, as a database plays on it.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    /// For each of the database's joints, the host's.
    pub joints: &'a [Option<usize>],
    /// From the database's axes and unit to the host's.
    pub convert: &'a dyn Fn(&Transform) -> Transform,
    pub rest: &'a [Transform],
}

impl Host<'_> {
    /// The host's pose for one of the database's. Bones that the database never stretches keep the host's length.
    pub fn pose(&self, body: &Body, pose: &[Transform]) -> Vec<Transform> {
        let mut fitted = self.rest.to_vec();
        for (joint, local) in pose.iter().enumerate() {
            let Some(host) = self.joints[joint] else { continue };
            let local = (self.convert)(local);
            for floats in [0..3, 3..7, 7..10] {
                if floats.len() == 4 || body.moving.binary_search(&(10 * joint + floats.start)).is_ok() {
                    fitted[host].0[floats.clone()].copy_from_slice(&local.0[floats]);
                }
            }
        }
        fitted
    }
}

impl Poses {
    pub fn new(database: &Database, host: Host<'_>) -> Self {
        Self::of_parts(&database.body, &database.clips, &database.keys, host)
    }

    fn of_parts(body: &Body, stored_clips: &[DatabaseClip], stored_keys: &Keys, host: Host<'_>) -> Self {
        let mut clips = Vec::<ClipPlace>::new();
        let mut end = 0;
        for clip in stored_clips {
            clips.push(match clip.mirror_of {
                Some(original) => ClipPlace { is_mirrored: !clips[original].is_mirrored, ..clips[original] },
                None => ClipPlace { first: end, is_mirrored: false },
            });
            end += if clip.mirror_of.is_none() { clip.poses } else { 0 };
        }
        let stored_rest = body.pose(&[]);
        let mut rest = host.pose(body, &stored_rest);
        let floats = JointMap::floats_of(host.convert);
        let keys = stored_keys.mapped(&JointMap::new(host.joints, &[], floats, &JointMap::identity(&rest, 0)));
        if !clips.iter().any(|clip| clip.is_mirrored) {
            return Self { clips, twin_keys: keys.clone(), keys, reflections: Vec::new() };
        }

        let mut twins = vec![None; body.twins.len()];
        for (&twin, &joint) in body.twins.iter().zip(host.joints) {
            twins[twin] = joint;
            if let Some(joint) = joint {
                rest[joint] = stored_rest[twin];
            }
        }
        let same_floats = JointMap::floats_of(&|local| *local);
        let twin_keys = stored_keys.mapped(&JointMap::new(&twins, &[], same_floats, &JointMap::identity(&rest, 0)));
        Self { clips, keys, twin_keys, reflections: reflections(body, host) }
    }

    /// Overwrites the joints of `out` with a clip's pose at a `position`, which counts poses from its first.
    #[inline]
    pub fn sample(&self, sampler: &mut Sampler, clip: usize, position: f32, out: &mut PoseRows) {
        let ClipPlace { first, is_mirrored } = self.clips[clip];
        let time = first as f64 + f64::from(position);
        if is_mirrored {
            self.twin_keys.sample(sampler, time, out);
            reflect(sampler.set, &self.reflections, out);
        } else {
            self.keys.sample(sampler, time, out);
        }
    }
}

/// Mirroring and converting are linear in each channel of a joint, so four poses show all that they do.
fn reflections(body: &Body, host: Host<'_>) -> Vec<Reflection> {
    let skeleton_info = body.skeleton_info();
    let frames = body.reflections.iter().copied().map(Q::from_array).collect_vec();
    let mirror = Mirror::with_frames(&skeleton_info, Some(body.hips), frames);
    let mut is_mapped = vec![false; host.rest.len()];
    host.joints.iter().flatten().for_each(|&joint| is_mapped[joint] = true);
    let images = [0, 1, 2, 3].map(|axis| {
        // The last has no translation and no scale, and so gives the constants.
        let is_set = |float: usize| float == 3 + axis || (axis < 3 && [axis, 7 + axis].contains(&float));
        let probe = Transform(std::array::from_fn(|float| f32::from(is_set(float))));
        let mut image = host.pose(body, &mirror.reflect(&vec![probe; body.joints.len()]));
        // A joint that the database lacks keeps what it has.
        for joint in (0..image.len()).filter(|&joint| !is_mapped[joint]) {
            image[joint] = probe;
        }
        image
    });
    let mut reflections = vec![[[[0f32; WIDTH]; 4]; 10]; host.rest.len().div_ceil(WIDTH)];
    for joint in 0..reflections.len() * WIDTH {
        for (float, factors) in reflections[joint / WIDTH].iter_mut().enumerate() {
            for (axis, factor) in factors.iter_mut().enumerate() {
                let image = |axis: usize| images[axis].get(joint).unwrap_or(&Transform::IDENTITY).0[float];
                let is_change = axis < 3 && !(3..7).contains(&float);
                factor[joint % WIDTH] = image(axis) - if is_change { image(3) } else { 0.0 };
            }
        }
    }
    reflections.into_iter().map(bytemuck::cast).collect_vec()
}

wide! {
    fn reflect(reflections: &'a [Reflection], pose: &'a mut PoseRows) {
        let wanted = pose.wanted;
        for (index, (block, reflection)) in pose.parts_mut().0.iter_mut().zip(reflections).enumerate() {
            if !wanted.has(index) {
                continue;
            }
            for (first, count) in [(0, 3), (3, 4), (7, 3)] {
                let x = L::load(&block[first]);
                let y = L::load(&block[first + 1]);
                let z = L::load(&block[first + 2]);
                let w = if count == 4 { L::load(&block[first + 3]) } else { L::splat(1.0) };
                for float in first..first + count {
                    let [a, b, c, d] = &reflection[float];
                    block[float] = ((x * L::load(a) + y * L::load(b)) + (z * L::load(c) + w * L::load(d))).to_row();
                }
            }
        }
    }
}

/// Decodes single poses on the database's own skeleton, for work that is done once.
pub struct PoseReader {
    poses: Poses,
    starts: Vec<usize>,
    joints: usize,
    sampler: Sampler,
    rows: PoseRows,
}

impl PoseReader {
    pub fn new(database: &Database) -> Self {
        let rest = database.body.pose(&[]);
        let joints = (0..rest.len()).map(Some).collect_vec();
        let poses = Poses::new(database, Host { joints: &joints, convert: &|local| *local, rest: &rest });
        let rows = PoseRows::new(&rest, 0);
        let sampler = Sampler::new(InstructionSet::best());
        Self { poses, starts: database.starts(), joints: rest.len(), sampler, rows }
    }

    pub fn rows(&mut self, pose: usize) -> &PoseRows {
        let clip = self.starts.partition_point(|&start| start <= pose) - 1;
        self.poses.sample(&mut self.sampler, clip, (pose - self.starts[clip]) as f32, &mut self.rows);
        &self.rows
    }

    pub fn pose(&mut self, pose: usize) -> Vec<Transform> {
        self.rows(pose);
        (0..self.joints).map(|joint| self.rows.local(joint)).collect_vec()
    }
}

#[cfg(test)]
mod tests {
    use kinerig_math::{Random, V3};

    use super::*;
    use crate::{Effort, compress_poses};

    fn random_transform(random: &mut Random) -> Transform {
        let rotation = Q::from_array([(); 4].map(|()| random.normal())).normalized();
        let [translation, stretch] = [(); 2].map(|()| V3::from_array([(); 3].map(|()| 0.1 * random.normal())));
        Transform::new(translation.into(), rotation.into(), (V3::ONE + stretch).into())
    }

    #[test]
    fn a_mirrored_clip_plays_as_its_reflected_poses_on_another_host() {
        let mut random = Random(3);
        // The hips, and two chains of ten.
        let count = 21;
        let joint = |index: usize| {
            (index.to_string(), (index > 0).then(|| index.saturating_sub(2)), random_transform(&mut random).0)
        };
        let joints = (0..count).map(joint).collect_vec();
        let body = Body {
            joints,
            twins: (0..count).map(|joint| if joint == 0 { 0 } else { ((joint - 1) ^ 1) + 1 }).collect_vec(),
            reflections: (0..count).map(|_| random_transform(&mut random).rotation().to_array()).collect_vec(),
            hips: 0,
            feet: Vec::new(),
            moving: (0..10 * count).filter(|float| *float < 30 || (3..7).contains(&(float % 10))).collect_vec(),
        };
        let mut pose = |_| {
            let locals = (0..count).map(|_| random_transform(&mut random)).collect_vec();
            body.pose(&body.moving.iter().map(|float| locals[float / 10].0[float % 10]).collect_vec())
        };
        let poses = (0..4).map(&mut pose).collect_vec();
        let skeleton_info = body.skeleton_info();
        let keys = compress_poses(&skeleton_info, &|pose| poses[pose].clone(), &[2, 2], 1e-5, Effort::Quick);
        let clip = |mirror_of| DatabaseClip {
            name: String::new(),
            poses: 2,
            from: 0.0,
            interval: 1.0,
            is_loop: false,
            mirror_of,
            follow_up: None,
        };

        // In reverse after two joints of its own, without the last, and in centimetres with y and z exchanged.
        let joints = (0..count).map(|joint| (joint + 1 < count).then(|| count - joint)).collect_vec();
        let rest = (0..=count).map(|_| random_transform(&mut random)).collect_vec();
        let convert = &|&Transform([x, y, z, i, j, k, w, a, b, c]): &Transform| {
            Transform([100.0 * x, 100.0 * z, 100.0 * y, -i, -k, -j, w, a, c, b])
        };
        let host = Host { joints: &joints, convert, rest: &rest };
        let mapped = Poses::of_parts(&body, &[clip(None), clip(None), clip(Some(1))], &keys, host);
        let frames = body.reflections.iter().copied().map(Q::from_array).collect_vec();
        let reflected = Mirror::with_frames(&skeleton_info, Some(0), frames).reflect(&poses[3]);
        for set in InstructionSet::available() {
            for (clip, pose) in [&poses[1], &poses[3], &reflected].into_iter().enumerate() {
                let mut rows = PoseRows::new(&vec![Transform::IDENTITY; rest.len()], 0);
                mapped.sample(&mut Sampler::new(set), clip, 1.0, &mut rows);
                for (joint, wanted) in host.pose(&body, pose).into_iter().enumerate() {
                    let found = rows.local(joint);
                    let sign = found.rotation().dot(wanted.rotation()).signum();
                    let found = found.with_rotation(found.rotation() * sign);
                    let is_near = found.0.iter().zip(wanted.0).all(|(a, b)| (a - b).abs() < 2e-4);
                    assert!(is_near, "clip {clip}, joint {joint}: {found:?} for {wanted:?}");
                }
            }
        }
    }
}
