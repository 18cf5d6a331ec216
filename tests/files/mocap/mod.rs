//! BVH, FBX, input tables, their text encodings, and retargeting.

mod blender;
mod bvh;
mod captures;
mod fbx;
mod inputs;
mod retarget;
mod text;

use std::path::{Path, PathBuf};

use glam::Vec3;
use kinerig::anim::{Bake, BakedFrame, Clip};
use kinerig::io::{LoadOptions, Model};
use kinerig::{Result, Skeleton, Transform};

/// Calls `read` on a temporary file with these contents.
fn with_file<T>(name: &str, contents: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, contents).unwrap();
    read(&path)
}

fn load(name: &str, contents: impl AsRef<[u8]>) -> Result<Model> {
    with_file(name, contents, |path| Model::load(path, &LoadOptions::default()))
}

fn load_data(path: &str) -> Model {
    Model::load(crate::common::data(path), &LoadOptions::default()).unwrap()
}

/// Asserts that the attempt failed with a message that has all the `parts`.
#[track_caller]
fn assert_refused<T>(attempt: Result<T>, parts: &[&str]) {
    let message = attempt.err().unwrap_or_else(|| panic!("accepted, where {parts:?} was expected")).to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} is not in:\n{message}");
}

fn pose_at(skeleton: &Skeleton, clip: &Clip, time: f32) -> Vec<Transform> {
    let mut pose = skeleton.rest_pose();
    clip.sample(time, &mut pose, &mut []);
    pose
}

fn positions(skeleton: &Skeleton, pose: &[Transform]) -> Vec<Vec3> {
    skeleton.model_matrices(pose).iter().map(|matrix| matrix.translation.into()).collect()
}

fn bake_of(skeleton: &Skeleton, poses: impl IntoIterator<Item = Vec<Transform>>) -> Bake {
    let mut bake = Bake::default();
    bake.fps = 30.0;
    bake.skeleton = skeleton.clone();
    for pose in poses {
        let mut frame = BakedFrame::default();
        frame.local_pose = pose;
        frame.morphs = skeleton.rest_morphs();
        bake.frames.push(frame);
    }
    bake
}

fn files_under(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut found: Vec<PathBuf> = entries
        .flat_map(|path| if path.is_dir() { files_under(&path, extension) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|own| own == extension))
        .collect();
    found.sort();
    found
}

/// A seeded xorshift generator.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 16) as usize % bound
    }

    fn vector(&mut self) -> Vec3 {
        Vec3::from_array([(); 3].map(|()| self.below(2001) as f32 / 1000.0 - 1.0))
    }

    fn rotation(&mut self) -> glam::Quat {
        glam::Quat::from_scaled_axis(self.vector() * 2.0)
    }

    /// A copy with a few bytes changed, dropped or added, or cut short.
    fn damaged(&mut self, original: &[u8]) -> Vec<u8> {
        const PIECES: [&str; 14] = ["{", "}", "\n", " ", "-", ",", ";", "\"", "0", "e38", "99999", "nan", "左", "#"];
        let mut bytes = original.to_vec();
        for _ in 0..=self.below(3) {
            let at = self.below(bytes.len());
            match self.below(10) {
                0 => bytes.truncate(at + 1),
                1..=3 => bytes[at] = self.below(256) as u8,
                4..=5 => drop(bytes.drain(at..(at + self.below(12)).min(bytes.len() - 1))),
                _ => drop(bytes.splice(at..at, PIECES[self.below(PIECES.len())].bytes())),
            }
        }
        bytes
    }
}
