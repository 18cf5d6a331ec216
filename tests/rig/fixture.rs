//! A small skeleton with random rest rotations, and seeded poses for it.

use kinerig::anim::{Clip, Interpolation, Track, TrackTarget};
use kinerig::glam::{Quat, Vec3};
use kinerig::{BindOptions, Document, Joint, Morph, Rig, Skeleton, Transform};

/// SplitMix64, with only exact or correctly rounded arithmetic, so that pinned hashes hold on every platform.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ x >> 31
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }

    /// Within ±1.
    pub fn signed(&mut self) -> f32 {
        (self.bits() >> 40) as f32 / 8_388_608.0 - 1.0
    }

    pub fn vector(&mut self) -> Vec3 {
        Vec3::from_array(std::array::from_fn(|_| self.signed()))
    }

    pub fn rotation(&mut self) -> Quat {
        let q: [f32; 4] = std::array::from_fn(|_| self.signed());
        let length = q.iter().map(|x| x * x).sum::<f32>().sqrt();
        Quat::from_array(q.map(|x| x / length))
    }

    /// Any rotation, with translations and scales near the rest pose's.
    pub fn pose(&mut self, skeleton: &Skeleton) -> Vec<Transform> {
        let mut posed = |rest: &Transform| {
            Transform::new(
                rest.translation() + self.vector() * 0.05,
                self.rotation(),
                rest.scale() + self.vector() * 0.2,
            )
        };
        skeleton.joints().iter().map(|joint| posed(&joint.rest)).collect()
    }
}

/// The chain `hips`, `arm`, `forearm`, `hand`, with `helper` under `arm` and the morph `bulge`.
pub fn arm(random: &mut Random) -> Skeleton {
    let joints = [("hips", None), ("arm", Some(0)), ("forearm", Some(1)), ("hand", Some(2)), ("helper", Some(1))];
    let joints = joints.map(|(name, parent)| {
        Joint::new(name, parent, Transform::new(Vec3::Y * 0.3 + random.vector() * 0.05, random.rotation(), Vec3::ONE))
    });
    Skeleton::new(joints.to_vec(), vec![Morph::new("bulge", 0.0)]).unwrap()
}

/// `idle`, `walk`, `run` and `wave`, in which every joint and morph does anything, and the first joint travels.
pub fn clips(random: &mut Random, skeleton: &Skeleton) -> Vec<Clip> {
    let clip = |(name, seconds, speed): (&str, f32, f32)| {
        let times: Vec<f32> = (0..4).map(|key| seconds * key as f32 / 3.0).collect();
        let mut poses: Vec<Vec<Transform>> = times.iter().map(|_| random.pose(skeleton)).collect();
        poses.iter_mut().zip(&times).for_each(|(pose, time)| pose[0].0[2] += speed * time);
        let track = |target, values| Track::new(target, Interpolation::Linear, times.clone(), values).unwrap();
        let mut tracks = vec![track(TrackTarget::Morph(0), times.iter().map(|_| random.signed()).collect())];
        for joint in 0..skeleton.joints().len() {
            let channels = [
                (TrackTarget::Translation(joint), 0..3),
                (TrackTarget::Rotation(joint), 3..7),
                (TrackTarget::Scale(joint), 7..10),
            ];
            tracks.extend(channels.map(|(target, floats)| {
                track(target, poses.iter().flat_map(|pose| pose[joint].0[floats.clone()].to_vec()).collect())
            }));
        }
        Clip::new(name, tracks)
    };
    [("idle", 2.0, 0.0), ("walk", 1.1, 1.3), ("run", 0.7, 3.6), ("wave", 0.9, 0.0)].map(clip).to_vec()
}

/// A rig file that holds `body`, which starts on line 1.
pub fn document(body: &str) -> Document {
    Document::parse("test.xml", &format!("<rig version=\"2\">{body}</rig>")).unwrap()
}

pub fn bind(body: &str, skeleton: &Skeleton) -> Rig {
    Rig::bind(&document(body), skeleton, &BindOptions::default()).unwrap()
}
