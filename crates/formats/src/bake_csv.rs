//! A bake as CSV.

use std::io;
use std::io::Write;

use kinerig_anim::Bake;

use crate::bake_layout::Layout;
use crate::model::Model;
use crate::names::UniqueNames;

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];
const JOINT_CHANNELS: [&str; 10] = ["tx", "ty", "tz", "qx", "qy", "qz", "qw", "sx", "sy", "sz"];

/// Writes a bake of `model` as CSV in metres, one frame a row: the time, the outputs and watched ports, the morphs,
/// and each joint's local transform. Each number reads back to the same `f32`.
pub fn write_csv(model: &Model, bake: &Bake, out: &mut dyn Write) -> io::Result<()> {
    let layout = Layout::new(model, bake)?;
    let mut table = csv::Writer::from_writer(out);
    table.write_record(headers(bake, &layout))?;
    for (index, frame) in bake.frames.iter().enumerate() {
        let values = frame.values.iter().flat_map(|value| value.floats()).copied();
        let morphs = layout.morphs.iter().map(|(_, morph)| frame.morphs[*morph]);
        let joints = layout.joints.iter().flat_map(|&joint| layout.in_metres(frame.local_pose[joint]).0);
        table.serialize((index as f64 / bake.fps, values.chain(morphs).chain(joints).collect::<Vec<f32>>()))?;
    }
    table.flush()
}

fn headers(bake: &Bake, layout: &Layout) -> Vec<String> {
    let mut headers = vec!["time".to_owned()];
    for (name, value) in bake.value_names.iter().zip(&bake.frames[0].values) {
        match value.ty().width() {
            1 => headers.push(name.clone()),
            width => headers.extend(COMPONENTS[..width].iter().map(|component| format!("{name}.{component}"))),
        }
    }
    headers.extend(layout.morphs.iter().map(|(name, _)| name.clone()));
    for &joint in &layout.joints {
        headers.extend(JOINT_CHANNELS.map(|channel| format!("{}.{channel}", bake.skeleton.joints()[joint].name)));
    }
    let mut names = UniqueNames::new('#');
    // A spreadsheet would run a cell that starts like a formula, quoted or not.
    let formula_escape = |header: &str| if header.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    headers.iter().map(|header| names.make_unique(&format!("{}{header}", formula_escape(header)))).collect()
}
