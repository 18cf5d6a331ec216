//! A bake as JSON.

use std::io;
use std::io::Write;

use kinerig_anim::{Bake, CollectVec, Value};
use serde::{Serialize, Serializer};

use crate::bake_layout::{FrameSource, Layout};
use crate::model::Model;

#[derive(Serialize)]
struct Frame<'a> {
    time: f64,
    local: Vec<[f32; 10]>,
    world: Vec<[f32; 7]>,
    #[serde(serialize_with = "as_object")]
    values: Vec<(&'a String, &'a Value)>,
    #[serde(serialize_with = "as_object")]
    morphs: Vec<(&'a String, f32)>,
    events: &'a [String],
    states: &'a [String],
}

fn as_object<S: Serializer, T: Serialize>(members: &[(&String, T)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(members.iter().map(|(name, value)| (name, value)))
}

/// Writes a bake of `model` as JSON in metres, one frame a line. Each number reads back to the same `f32`.
pub fn write_json(model: &Model, bake: &Bake, out: &mut dyn Write) -> io::Result<()> {
    stream_json(model, bake, &|each| bake.frames.iter().try_for_each(each), out)
}

/// Like [`write_json`], for frames that are not kept. `bake` needs only the first.
pub fn stream_json(model: &Model, bake: &Bake, frames: FrameSource, out: &mut dyn Write) -> io::Result<()> {
    let layout = Layout::new(model, bake, frames)?;
    write_header(bake, &layout, out)?;
    let mut index = 0u32;
    frames(&mut |frame| {
        let matrices = bake.skeleton.model_matrices(&frame.local_pose);
        let rotations = bake.skeleton.model_rotations(&frame.local_pose);
        let world = |&joint: &usize| {
            let p = matrices[joint].translation * model.unit;
            let q = rotations[joint];
            [p.x, p.y, p.z, q.x, q.y, q.z, q.w]
        };
        let line = serde_json::to_vec(&Frame {
            time: f64::from(index) / bake.fps,
            local: layout.joints.iter().map(|&joint| layout.in_metres(frame.local_pose[joint]).0).collect_vec(),
            world: layout.joints.iter().map(world).collect_vec(),
            values: bake.value_names.iter().zip(&frame.values).collect_vec(),
            morphs: layout.morphs.iter().map(|(name, morph)| (name, frame.morphs[*morph])).collect_vec(),
            events: &frame.events,
            states: &frame.states,
        })?;
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        index += 1;
        out.write_all(&line)
    })?;
    out.write_all(b"\n]}\n")
}

fn write_header(bake: &Bake, layout: &Layout, out: &mut dyn Write) -> io::Result<()> {
    let listed = layout.joints.iter().map(|&joint| &bake.skeleton.joints()[joint]);
    let mut position = vec![-1; bake.skeleton.joints().len()];
    layout.joints.iter().zip(0i64..).for_each(|(&joint, at)| position[joint] = at);

    let names: serde_json::Value = listed.clone().map(|joint| joint.name.as_str()).collect();
    let parents: serde_json::Value = listed.clone().map(|joint| joint.parent.map_or(-1, |p| position[p])).collect();
    write!(out, r#"{{"fps":{},"joints":{names},"parents":{parents},"#, bake.fps)?;
    let compensated: Vec<usize> =
        listed.enumerate().filter(|(_, joint)| joint.compensated).map(|(at, _)| at).collect_vec();
    if !compensated.is_empty() {
        write!(out, r#""compensated":{},"#, serde_json::Value::from(compensated))?;
    }
    out.write_all(br#""frames":["#)
}
