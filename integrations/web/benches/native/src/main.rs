//! Runs a cooked rig on the processor's baseline instruction set, for `benches/run.mjs`.
//!
//! Its arguments are the rig, the number of characters, the number of frames, and a file with the floats of each frame's
//! poses. For each line that it reads, it plays all frames and prints the milliseconds that they took.

use std::time::Instant;

use kinerig::glam::Vec3;
use kinerig::{BindOptions, Cooked, Crowd, Document, InstructionSet, Limits, Rig, Transform};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [rig, count, frames, poses] = &arguments[..] else { return Err("it takes four arguments".into()) };
    let cooked = Cooked::parse(rig, std::fs::read(rig)?)?;
    let document = Document::from_cooked(&cooked, &Limits::default())?;
    let rig = Rig::bind(&document, cooked.skeleton(), &BindOptions::default())?;
    let frames: usize = frames.parse()?;
    let bytes = std::fs::read(poses)?;
    let poses: Vec<Transform> = bytes.chunks(size_of::<Transform>()).map(bytemuck::pod_read_unaligned).collect();
    let width = poses.len() / frames;

    let mut crowd = Crowd::new(&rig, count.parse()?);
    crowd.set_instruction_set(InstructionSet::available()[0]);
    if let Some(velocity) = rig.input("velocity") {
        for (index, character) in crowd.iter_mut().enumerate() {
            character.set_input(velocity, Vec3::new(0.125 * (index % 8) as f32, 0.0, 1.25))?;
        }
    }
    for _ in std::io::stdin().lines() {
        let start = Instant::now();
        for frame in 0..frames {
            crowd.evaluate(1.0 / 60.0, &poses[frame * width..][..width])?;
        }
        println!("{}", start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(())
}
