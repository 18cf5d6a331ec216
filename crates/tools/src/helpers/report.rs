//! What the helpers gained, as data and as a page.

use base64::Engine;
use glam::Vec3;
use kinerig_anim::{Bake, BakedFrame, CollectVec, MapEach, Result};
use kinerig_fitting::skinning::{SkinError, Welding};
use kinerig_picture::{Panel, PictureOptions, png_bytes};
use serde::Serialize;

use super::welded_mesh::WeldedMesh;
use crate::escape::escape_xml;

/// Errors on one set of poses, in millimetres.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HelperErrors {
    /// How many poses.
    pub poses: usize,
    /// Of the model as it came.
    pub plain: SkinError,
    /// With the new weights, and each helper placed as well as it can be in each pose.
    pub free: SkinError,
    /// With the new weights, and the helpers as the written rig drives them.
    pub driven: SkinError,
    /// Each welded vertex's RMS for the three.
    #[serde(skip)]
    pub(super) maps: [Vec<f32>; 3],
}

/// One generated joint.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HelperInfo {
    /// Its name.
    pub name: String,
    /// Its parent's.
    pub parent: String,
    /// The joints that drive it. Both are listed where one is measured against another.
    pub drivers: Vec<String>,
    /// How many keys its RBF has. A helper for weights on a root has none.
    pub keys: usize,
}

/// What [`generate_helpers`](super::generate_helpers) did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HelperReport {
    /// How many helpers were asked for.
    pub requested: usize,
    /// Those that were made.
    pub helpers: Vec<HelperInfo>,
    /// The joints of the starting rig that had no weights, and now have some.
    pub weighted: Vec<String>,
    /// Why they are fewer, if they are.
    pub shortfall: Option<String>,
    /// On the poses that were fitted, without those at the joints' limits.
    pub training: HelperErrors,
    /// On poses that were not.
    pub held_out: Option<HelperErrors>,
    /// The clips that those came from.
    pub held_out_clips: Vec<String>,
    /// The RMS error in millimetres on the fitted poses, with 0, 1, 2 … helpers, as they were added. Poses beyond the
    /// usual count less in it.
    pub rms_by_count: Vec<f64>,
    /// The helpers that `audit` still finds fault with.
    pub faulty: Vec<String>,
    /// How many vertices of the body have weight on a root joint, and so lag when the hips travel without it.
    pub root_weighted_vertices: usize,
    /// How far the rest pose's mesh has moved, in millimetres. That is nothing unless it was bound in another pose.
    pub rest_change: f64,
}

/// From pale blue through yellow to red, in linear RGB.
fn heat(share: f32) -> Vec3 {
    let [cold, warm, hot] = [[0.45, 0.6, 0.85], [1.0, 0.8, 0.1], [0.8, 0.02, 0.02]].map_each(Vec3::from);
    let share = 2.0 * share.min(1.0);
    if share < 1.0 { cold.lerp(warm, share) } else { warm.lerp(hot, share - 1.0) }
}

fn heat_maps(errors: &HelperErrors, mesh: &WeldedMesh<'_>, welding: &Welding) -> Result<String> {
    let skeleton = mesh.model.skeleton.clone();
    let top = errors.plain.p99.max(1e-6) as f32;

    let mut frame = BakedFrame::default();
    frame.local_pose = skeleton.rest_pose();
    frame.morphs = skeleton.rest_morphs();

    let mut rest = Bake::default();
    rest.fps = 1.0;
    rest.skeleton = skeleton;
    rest.frames = vec![frame];
    let models = errors
        .maps
        .each_ref()
        .map_each(|map| mesh.with_vertex_colors(welding.welded_index.iter().map(|&v| heat(map[v as usize] / top))));
    let panels: Vec<Panel> =
        models.iter().zip(KINDS).map(|(model, label)| Panel::new(model, &rest, label)).collect_vec();
    let mut html = format!("<p>Each vertex's RMS error, from blue at 0 to red at {top:.2} mm and above.</p>\n");
    for (side, yaw) in [("front", 0.4), ("back", 3.5)] {
        let mut options = PictureOptions::default();
        options.width = 360;
        options.height = 400;
        options.view.yaw = yaw;
        let png = base64::engine::general_purpose::STANDARD.encode(png_bytes(&panels, &options)?);
        html += &format!("<img alt=\"Errors from the {side}\" src=\"data:image/png;base64,{png}\">\n");
    }
    Ok(html)
}

fn chart(errors: &[f64]) -> String {
    let top = errors.iter().fold(1e-9, |a: f64, &b| a.max(b));
    let last = errors.len().saturating_sub(1);
    let point = |(count, error): (usize, &f64)| {
        format!("{:.1},{:.1} ", 80.0 + 500.0 * count as f64 / last.max(1) as f64, 220.0 - 200.0 * error / top)
    };
    let points: String = errors.iter().enumerate().map(point).collect();
    format!(
        r##"<svg viewBox="0 0 600 250" width="600" role="img" aria-label="RMS error against helper count" font-size="13">
<path d="M80 20V220H580" fill="none" stroke="#888"/><polyline points="{points}" fill="none" stroke="#c22" stroke-width="2"/>
<text x="74" y="25" text-anchor="end">{top:.2} mm</text><text x="74" y="224" text-anchor="end">0</text>
<text x="80" y="240">0</text><text x="580" y="240" text-anchor="end">{last} helpers</text></svg>"##
    )
}

const KINDS: [&str; 3] = ["Plain skinning", "Free helpers", "Rig-driven helpers"];

pub(super) fn page(report: &HelperReport, mesh: &WeldedMesh<'_>, welding: &Welding) -> Result<String> {
    let mut html = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>Helper bones</title>\n\
         <style>body{{font:15px sans-serif;margin:2em}}td,th{{padding:.2em 1em;text-align:left}}img{{max-width:100%}}</style>\n\
         <h1>{} of {} helper bones</h1>\n<p>{}</p>\n",
        report.helpers.len(),
        report.requested,
        escape_xml(report.shortfall.as_deref().unwrap_or_default()),
    );
    for (title, errors) in [("Training", Some(&report.training)), ("Held-out", report.held_out.as_ref())] {
        let Some(errors) = errors else { continue };
        html += &format!(
            "<h2>{title} poses ({})</h2>\n<table><tr><th>mm<th>RMS<th>99th percentile<th>Worst\n",
            errors.poses
        );
        for (kind, SkinError { rms, p99, worst, .. }) in
            KINDS.into_iter().zip([errors.plain, errors.free, errors.driven])
        {
            html += &format!("<tr><th>{kind}<td>{rms:.3}<td>{p99:.3}<td>{worst:.3}\n");
        }
        html += &format!("</table>\n{}", heat_maps(errors, mesh, welding)?);
    }
    html += &format!("<h2>Training error as helpers were added</h2>\n{}\n", chart(&report.rms_by_count));
    html += "<h2>Helpers</h2>\n<table><tr><th>Joint<th>Parent<th>Drivers<th>Keys\n";
    for HelperInfo { name, parent, drivers, keys } in &report.helpers {
        let [name, parent, drivers] = [name, parent, &drivers.join(", ")].map_each(|text| escape_xml(text));
        html += &format!("<tr><td>{name}<td>{parent}<td>{drivers}<td>{keys}\n");
    }
    Ok(html + "</table></html>\n")
}
