//! The fixture that every language shares; see its README.

use kinerig::glam::Vec3;
use kinerig::{BindOptions, Character, Document, Instance, Joint, Morph, Rig, Skeleton, Transform, Value};

pub const RIG: &str = include_str!("../../../integrations/fixture/rig.xml");

fn floats<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<f32> {
    words.into_iter().map(|word| word.parse().unwrap()).collect()
}

pub fn skeleton() -> Skeleton {
    parse_skeleton(include_str!("../../../integrations/fixture/skeleton.txt"))
}

pub fn parse_skeleton(text: &str) -> Skeleton {
    let mut joints = Vec::new();
    let mut morphs = Vec::new();
    for line in text.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["morph", name, rest] => morphs.push(Morph::new(name, rest.parse().unwrap())),
            ["joint", name, parent, ref rest @ ..] => {
                let rest = Transform(floats(rest.to_vec()).try_into().unwrap());
                joints.push(Joint::new(name, parent.parse().ok(), rest));
            }
            _ => panic!("{line}"),
        }
    }
    Skeleton::new(joints, morphs).unwrap()
}

#[derive(Clone)]
pub struct Frame {
    pub dt: f32,
    pub effort: f32,
    jump: bool,
    pub goal: Vec3,
    pub pose: Vec<Transform>,
}

pub fn history() -> Vec<Frame> {
    let frame = |line: &str| {
        let row = floats(line.split(' '));
        let pose = row[6..].as_chunks().0.iter().copied().map(Transform).collect();
        Frame { dt: row[0], effort: row[1], jump: row[2] != 0.0, goal: Vec3::from_slice(&row[3..]), pose }
    };
    include_str!("../../../integrations/fixture/history.txt").lines().map(frame).collect()
}

impl Frame {
    pub fn set_inputs(&self, character: &mut Character) {
        for (name, value) in
            [("effort", Value::from(self.effort)), ("jump", self.jump.into()), ("goal", self.goal.into())]
        {
            let input = character.rig().input(name).unwrap();
            character.set_input(input, value).unwrap();
        }
    }

    pub fn play(&self, instance: &mut Instance) -> Vec<u8> {
        self.set_inputs(instance);
        instance.evaluate(self.dt, &self.pose).unwrap();
        results(instance)
    }
}

pub fn results(character: &Character) -> Vec<u8> {
    let mut floats: Vec<f32> = character.local_pose().iter().flat_map(|local| local.0).collect();
    floats.extend(character.morphs());
    character.outputs().for_each(|value| floats.extend(value.floats()));
    floats.extend([character.root().0, character.root_motion().0].as_flattened());
    floats.into_iter().flat_map(f32::to_le_bytes).chain(character.events().flat_map(str::bytes)).collect()
}

pub fn hash_of(frames: impl Iterator<Item = Vec<u8>>) -> String {
    let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!("{:016x}\n", frames.flatten().fold(0xcbf2_9ce4_8422_2325, fnv))
}

pub const HASH: &str = include_str!("../../../integrations/fixture/hash.txt");
pub const DECAY_RIG: &str = include_str!("../../../integrations/fixture/decay/rig.xml");
pub const DECAY_HASH: &str = include_str!("../../../integrations/fixture/decay/hash.txt");
pub const RETARGET_SKELETON: &str = include_str!("../../../integrations/fixture/retarget/skeleton.txt");
pub const RETARGET_HASH: &str = include_str!("../../../integrations/fixture/retarget/hash.txt");

pub fn bind_text(text: &str) -> kinerig::Result<Rig> {
    Rig::bind(&Document::parse("rig.xml", text)?, &skeleton(), &BindOptions::default())
}

/// The hash of a rig for the shared skeleton.
pub fn hash_of_rig(text: &str) -> String {
    let mut instance = Instance::new(&bind_text(text).unwrap());
    hash_of(history().iter().map(|frame| frame.play(&mut instance)))
}

/// The hash of the history without its poses, for a rig that plays its own.
pub fn hash_without_poses(instance: &mut Instance) -> String {
    hash_of(history().into_iter().map(|frame| Frame { pose: Vec::new(), ..frame }.play(instance)))
}
