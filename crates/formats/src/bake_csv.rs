//! A bake as CSV.

use std::io;
use std::io::Write;

use kinerig_anim::{Bake, CollectVec};

use crate::bake_layout::{FrameSource, Layout, value_names};
use crate::model::Model;
use crate::names::UniqueNames;

const JOINT_CHANNELS: [&str; 10] = ["tx", "ty", "tz", "qx", "qy", "qz", "qw", "sx", "sy", "sz"];

/// Writes a bake of `model` as CSV in metres, one frame a row: the time, the outputs and watched ports, the morphs,
/// and each joint's local transform. Each number reads back to the same `f32`.
pub fn write_csv(model: &Model, bake: &Bake, out: &mut dyn Write) -> io::Result<()> {
    stream_csv(model, bake, &|each| bake.frames.iter().try_for_each(each), out)
}

/// Like [`write_csv`], for frames that are not kept. `bake` needs only the first.
pub fn stream_csv(model: &Model, bake: &Bake, frames: FrameSource, out: &mut dyn Write) -> io::Result<()> {
    let layout = Layout::new(model, bake, frames)?;
    let mut table = csv::Writer::from_writer(out);
    table.write_record(headers(bake, &layout))?;
    let mut index = 0u32;
    frames(&mut |frame| {
        let values = frame.values.iter().flat_map(|value| value.floats()).copied();
        let morphs = layout.morphs.iter().map(|(_, morph)| frame.morphs[*morph]);
        let joints = layout.joints.iter().flat_map(|&joint| layout.in_metres(frame.local_pose[joint]).0);
        table.serialize((f64::from(index) / bake.fps, values.chain(morphs).chain(joints).collect_vec()))?;
        index += 1;
        Ok(())
    })?;
    table.flush()
}

fn headers(bake: &Bake, layout: &Layout) -> Vec<String> {
    let mut headers = vec!["time".to_owned()];
    headers.extend(value_names(bake).into_iter().map(|(name, ..)| name));
    headers.extend(layout.morphs.iter().map(|(name, _)| name.clone()));
    for &joint in &layout.joints {
        headers.extend(JOINT_CHANNELS.map(|channel| format!("{}.{channel}", bake.skeleton.joints()[joint].name)));
    }
    let mut names = UniqueNames::new('#');
    // A spreadsheet would run a cell that starts like a formula, quoted or not.
    let formula_escape = |header: &str| if header.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    headers.iter().map(|header| names.make_unique(&format!("{}{header}", formula_escape(header)))).collect_vec()
}
