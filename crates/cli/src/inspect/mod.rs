//! `kinerig inspect`.

mod body;

use std::io::Read;
use std::path::{Path, PathBuf};

use glam::Vec3;
use kinerig_anim::{Body, Clip, Result, TrackTarget};
use kinerig_authoring::outline_table;
use kinerig_compiler::cooked::{Cooked, SectionKind};
use kinerig_compiler::document::Document;
use kinerig_expr::Expression;
use kinerig_formats::{Model, read_joint_map};
use serde_json::json;

use crate::flags::{LengthUnit, extension};
use crate::inputs::bind;
use crate::session::{Report, Session, counted, section};

/// Describe a rig, a cooked file, an expression library, a model, a clip, a table, a motion database or a recording
#[derive(clap::Args)]
pub struct Args {
    /// A rig's XML, an .expr file, glTF, GLB, VRM, FBX, BVH, CSV, .krig, .kmdb, .kmlm or .krec; or an embedded `kinerig:` path
    file: PathBuf,
    /// The unit of a model's lengths [default: what the file says; for BVH, a guess]
    #[arg(long, value_name = "UNIT")]
    model_unit: Option<LengthUnit>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        let path = self.file.as_path();
        let start = first_bytes(&self.file);
        let mut report = match extension(path).as_str() {
            "expr" => library(path, session)?,
            "csv" | "tsv" => table(path, session)?,
            other if other == "krec" || start.starts_with(b"KINERECD") => crate::recording::inspect(path, session)?,
            other if other == "krig" || Cooked::is_one(&start) => cooked(path, session)?,
            _ if start.starts_with(b"KINEMO") => crate::motion::inspect(path, session)?,
            "kmdb" | "kmlm" => crate::motion::inspect(path, session)?,
            other if other == "xml" || start.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'<') => {
                let text = session.read_text(path)?;
                match Document::parse_with(&path.to_string_lossy(), &text, &session.limits) {
                    Err(_) if text.contains("<database") && !text.contains("<rig") => {
                        crate::motion::inspect_plan(path, session)?
                    }
                    document => rig(&document?, session)?,
                }
            }
            _ => match crate::speech::inspect(path, session)? {
                Some(report) => report,
                None => model(&session.model(path, self.model_unit, false)?),
            },
        };
        report.text.insert_str(0, &format!("{}: ", path.display()));
        Ok(report)
    }
}

/// A file's first bytes, or zeros if it is unreadable or is a pipe, which could be read only once.
fn first_bytes(path: &Path) -> [u8; 64] {
    let mut start = [0; 64];
    let _ = path.is_file() && std::fs::File::open(path).and_then(|mut file| file.read(&mut start)).is_ok();
    start
}

fn rig(document: &Document, session: &Session) -> Result<Report> {
    let rig = bind(document, None, session)?;
    let names: Vec<&str> = rig.skeleton().joints().iter().map(|joint| joint.name.as_str()).collect();
    let (needed, added) = names.split_at(rig.host_joints());
    let morphs: Vec<&str> = rig.skeleton().morphs().iter().map(|morph| morph.name.as_str()).collect();
    let mut stages: Vec<(&str, usize)> = rig.stages().map(|name| (name, 0)).collect();
    rig.operators().iter().for_each(|operator| stages[operator.stage].1 += 1);
    let templates: Vec<String> = (document.root().children().filter(|child| child.name() == "template"))
        .map(|template| {
            let parameters = template.children().filter(|child| child.name() == "param");
            let parameters: Vec<&str> = parameters.filter_map(|parameter| parameter.attribute("name")).collect();
            format!("{}({})", template.attribute("name").unwrap_or_default(), parameters.join(", "))
        })
        .collect();

    let mut text = format!("a rig of {}\n", counted(rig.operators().len(), "operator"));
    let stage = |&(name, count): &(&str, usize)| {
        format!("{}: {}", if name.is_empty() { "(none)" } else { name }, counted(count, "operator"))
    };
    text += &section("Stages", stages.iter().map(stage));
    text += &section(
        "Inputs",
        rig.inputs().iter().map(|input| match input.options.get(input.default.floats()[0] as usize) {
            Some(default) => format!("{}: one of {}; default {default}", input.name, input.options.join(", ")),
            None => format!("{}: {}; default {}", input.name, input.kind.name(), input.default),
        }),
    );
    text += &section("Outputs", rig.outputs().iter().map(|output| format!("{}: {}", output.name, output.ty)));
    for (title, names) in
        [("Joints that it adds", added), ("Joints that it needs", needed), ("Morphs that it needs", &morphs)]
    {
        text += &section(title, names.iter().map(|&name| name.to_owned()));
    }
    text += &section("Templates", templates.clone());

    let inputs = rig.inputs().iter().map(|input| {
        json!({ "name": input.name, "type": input.kind.name(), "default": input.default, "options": input.options })
    });
    let outputs = rig.outputs().iter().map(|output| json!({ "name": output.name, "type": output.ty }));
    let json = json!({
        "kind": "rig", "stages": Vec::from_iter(rig.stages()), "inputs": Vec::from_iter(inputs),
        "outputs": Vec::from_iter(outputs), "added_joints": added, "needed_joints": needed, "needed_morphs": morphs,
        "templates": templates, "operators": rig.operators(),
    });
    Ok(Report { text, json })
}

fn cooked(path: &Path, session: &Session) -> Result<Report> {
    let cooked = session.rig_files().cooked(session.input(path))?;
    let joints = counted(cooked.skeleton().joints().len(), "joint");
    let mut report = if cooked.sections().iter().any(|section| section.key.kind == SectionKind::Rig) {
        rig(&Document::from_cooked(&cooked, &session.limits)?, session)?
    } else {
        Report {
            text: format!("a set of {}\n", counted(cooked.sections().len(), "clip")),
            json: json!({ "kind": "set" }),
        }
    };
    let contents = crate::cook::contents(&cooked);
    let first_line = report.text.find('\n').unwrap_or(0);
    report.text.replace_range(first_line..=first_line, &format!(", cooked for {joints}\n{}", contents.text));
    report.json["cooked"] = contents.json;
    Ok(report)
}

fn library(path: &Path, session: &Session) -> Result<Report> {
    let source = session.read_text(path)?;
    let checked = Expression::with_functions("0", &[], &[(&path.to_string_lossy(), &source)], &session.limits)?;
    session.warn(checked.warnings());
    let code: Vec<&str> = source.split(['\n', '\r']).filter_map(|line| line.split('#').next()).collect();
    let code = code.iter().flat_map(|line| line.split_whitespace()).collect::<Vec<_>>().join(" ");
    let heads = code.split(';').filter_map(|statement| statement.trim().strip_prefix("fn ")?.split('=').next());
    let functions: Vec<String> = heads.map(|head| head.trim().to_owned()).collect();
    let text =
        format!("a library of {}\n{}", counted(functions.len(), "function"), section("Functions", functions.clone()));
    Ok(Report { text, json: json!({ "kind": "library", "functions": functions }) })
}

fn table(path: &Path, session: &Session) -> Result<Report> {
    let encoding = session.encoding.as_deref();
    let outline = match outline_table(path, encoding, &session.limits) {
        Ok(outline) => outline,
        Err(error) => {
            let is_name = |cell: &str| cell.contains(char::is_alphabetic) && !cell.eq_ignore_ascii_case("time");
            let pairs = read_joint_map(path, encoding, &session.limits).ok();
            let pairs =
                pairs.filter(|pairs| pairs.iter().all(|(from, to)| is_name(from) && is_name(to))).ok_or(error)?;
            let text =
                format!("a joint map\n{}", section("Pairs", pairs.iter().map(|(from, to)| format!("{from} → {to}"))));
            return Ok(Report { text, json: json!({ "kind": "map", "pairs": pairs }) });
        }
    };
    session.warn(&outline.warnings);
    let mut json = json!(outline);
    json["kind"] = "table".into();
    let text = format!("a table of {}, to {} s\n", counted(outline.rows, "row"), outline.last_time);
    Ok(Report { text: text + &section("Columns", outline.columns), json })
}

fn curves(clip: &Clip) -> Vec<&str> {
    let names = clip.tracks.iter().filter_map(|track| match track.target() {
        TrackTarget::Curve(name) => Some(name.as_str()),
        _ => None,
    });
    names.collect()
}

fn model(model: &Model) -> Report {
    // Deeper joints are not indented further, so that the text grows with their number and not with its square.
    const MAX_INDENT: usize = 32;
    let Model { skeleton, meshes, clips, unit, .. } = model;
    let joints = skeleton.joints();
    let matrices = skeleton.model_matrices(&skeleton.rest_pose());
    let positions: Vec<Vec3> = matrices.iter().map(|matrix| Vec3::from(matrix.translation) * unit).collect();
    let corner = |pick| positions.iter().copied().reduce(pick).unwrap_or_default();
    let size = corner(Vec3::max as fn(Vec3, Vec3) -> Vec3) - corner(Vec3::min);
    let mut depths = vec![0; joints.len()];
    let tree = skeleton.order().iter().map(|&joint| {
        depths[joint] = joints[joint].parent.map_or(0, |parent| MAX_INDENT.min(depths[parent] + 1));
        "  ".repeat(depths[joint]) + &joints[joint].name
    });

    let Vec3 { x, y, z } = size * 100.0;
    let mut text = format!("a model of {} and {}\n", counted(joints.len(), "joint"), counted(clips.len(), "clip"));
    text += &format!("Its unit is {unit} m, and its joints span {x:.1} × {y:.1} × {z:.1} cm at rest.\n");
    text += if model.rig.is_some() { "It embeds a rig, which `kinerig convert` prints.\n" } else { "" };
    let body = body::describe(&Body::with_clips(skeleton, clips), skeleton, *unit);
    text += &body.text;
    text += &section("Joints", tree);
    text += &section(
        "Meshes",
        meshes.iter().map(|mesh| {
            let skin = if mesh.skin.is_some() { ", skinned" } else { "" };
            format!(
                "{}: {} vertices, {}{skin}",
                mesh.name,
                mesh.positions.len(),
                counted(mesh.triangles.len(), "triangle")
            )
        }),
    );
    text += &section("Morphs", skeleton.morphs().iter().map(|morph| morph.name.clone()));
    text += &section(
        "Clips",
        clips.iter().map(|clip| {
            let curves: String = curves(clip).iter().map(|name| format!(", curve {name}")).collect();
            format!("{}: {:.2} s{curves}", clip.name, clip.duration())
        }),
    );

    let joints = joints
        .iter()
        .zip(&positions)
        .map(|(joint, at)| json!({ "name": joint.name, "parent": joint.parent, "position": at.to_array() }));
    let meshes = meshes.iter().map(|mesh| {
        json!({
            "name": mesh.name, "vertices": mesh.positions.len(), "triangles": mesh.triangles.len(),
            "skinned": mesh.skin.is_some(),
        })
    });
    let clips =
        clips.iter().map(|clip| json!({ "name": clip.name, "seconds": clip.duration(), "curves": curves(clip) }));
    let json = json!({
        "kind": "model", "unit": unit, "size": size.to_array(), "embeds_rig": model.rig.is_some(), "body": body.json,
        "joints": Vec::from_iter(joints), "meshes": Vec::from_iter(meshes), "clips": Vec::from_iter(clips),
        "morphs": Vec::from_iter(skeleton.morphs().iter().map(|morph| &morph.name)),
    });
    Report { text, json }
}
