//! A table of sculpted examples: a clip, a time, and a posed mesh or a morph target.

use std::path::{Path, PathBuf};

use glam::Vec3;
use kinerig_anim::{Diagnostic, Error, MapEach, Result};
use kinerig_formats::sequence::{Shapes, check_correspondence};
use kinerig_formats::{LoadOptions, Row, SequenceOptions, Table};

use super::poses;
use super::poses::Pose;
use super::welded_mesh::WeldedMesh;

const COLUMNS: [&str; 3] = ["clip", "time", "sculpt"];

pub(super) struct Sculpt {
    pub clip: String,
    pub pose: Pose,
    /// Those of the skinned meshes in turn, in model space.
    pub vertices: Vec<Vec3>,
}

/// Adds the files that it reads to `files`.
pub(super) fn read(
    path: &Path,
    mesh: &WeldedMesh<'_>,
    options: &LoadOptions,
    files: &mut Vec<PathBuf>,
) -> Result<Vec<Sculpt>> {
    let place_of = |cells: &[&str], name: &str| cells.iter().position(|cell| cell.eq_ignore_ascii_case(name));
    let score = |cells: &[&str]| COLUMNS.iter().filter_map(|name| place_of(cells, name)).count();
    files.push(path.to_owned());
    let (table, header) = Table::load(path, options.encoding.as_deref(), &options.limits, score)?;
    let mut rows = table.rows().skip(header.unwrap_or(0));
    let columns = rows.next().map(|row| COLUMNS.map_each(|name| place_of(&row.cells(), name)));
    let Some([Some(clip), Some(time), Some(sculpt)]) = columns else {
        return Err(Diagnostic::error("the table needs a header with `clip`, `time` and `sculpt`")
            .in_file(table.name())
            .into());
    };
    let model = mesh.model;
    let notation = table.notation();
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut reading = SequenceOptions::default();
    reading.load = options.clone();

    let read_row = |row: Row| {
        let cells = row.cells();
        let at = |column: usize, error: Diagnostic| Error::from(error.at(&table.span(&row, column)));
        let cell = |column: usize| {
            let empty = || at(column, Diagnostic::error("each example needs a clip, a time and a sculpt"));
            cells.get(column).copied().filter(|cell| !cell.is_empty()).ok_or_else(empty)
        };
        let own = model.clip(cell(clip)?).map_err(|error| at(clip, error.diagnostics()[0].clone()))?;
        let seconds = notation.number(cell(time)?).map_err(|error| at(time, error))? as f32;
        if !(0.0..=own.duration() + 1e-3).contains(&seconds) {
            let error =
                Diagnostic::error(format!("`{}` lasts {} s, so it has no time {seconds}", own.name, own.duration()));
            return Err(at(time, error.with_help("times are in seconds, not frames")));
        }
        let pose = poses::sample(&model.skeleton, own, seconds);
        let name = cell(sculpt)?;
        let morphs = model.skeleton.morphs().iter().map(|morph| &*morph.name);
        let file = folder.join(name.replace('\\', "/"));
        let vertices = if morphs.clone().any(|morph| morph == name) {
            mesh.deform_vertices(&pose, Some(name))
        } else if file.exists() || file.extension().is_some() {
            let mut shapes = Shapes::load(&file, false, &reading, files)?;
            shapes.convert_to(model.unit);
            let vertices = shapes.rest;
            let plain = mesh.deform_vertices(&pose, None);
            check_correspondence(&plain, &mesh.triangles, &vertices, &format!("`{name}`"))
                .map_err(|e| at(sculpt, e))?;
            check_pose(&plain, &vertices, mesh.sphere.radius, name).map_err(|error| at(sculpt, error))?;
            vertices
        } else {
            let error = Diagnostic::error(format!("no file or morph target named `{name}`"));
            return Err(at(sculpt, error.suggesting(name, "the model", morphs)));
        };
        Ok(Sculpt { clip: own.name.clone(), pose, vertices })
    };
    let sculpts: Vec<Sculpt> = rows.filter(|row| score(&row.cells()) < 3).map(read_row).collect::<Result<_>>()?;
    if sculpts.is_empty() {
        return Err(Diagnostic::error("the table has no example").in_file(table.name()).into());
    }
    Ok(sculpts)
}

/// A sculpt corrects a pose; one that is far from it everywhere was saved in another pose, or with other axes.
fn check_pose(plain: &[Vec3], sculpt: &[Vec3], size: f32, name: &str) -> Result<(), Diagnostic> {
    let far = plain.iter().zip(sculpt).filter(|(a, b)| a.distance(**b) > 0.25 * size).count();
    if 2 * far > plain.len() {
        let error = Diagnostic::error(format!("most of `{name}` is far from the model in this pose"));
        return Err(error.with_help("check the clip and the time, and export it in model space with Y up"));
    }
    Ok(())
}
