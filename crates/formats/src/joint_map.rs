//! The joint map of a retargeting, as a CSV file.

use std::path::Path;

use kinerig_anim::{Diagnostic, Limits, Result};

use crate::table::Table;

/// Reads pairs for [`RetargetOptions::map`](kinerig_anim::RetargetOptions::map) from two columns: a joint of the
/// clip's skeleton, then the model's joint that it drives. A header `source,target` may come first, in either
/// order. A row with one empty cell pairs nothing. `encoding` is as for [`read_text`](crate::read_text).
pub fn read_joint_map(path: &Path, encoding: Option<&str>, limits: &Limits) -> Result<Vec<(String, String)>> {
    let is_header = |cells: &[&str], names: [&str; 2]| {
        cells.len() == 2 && cells.iter().zip(names).all(|(cell, name)| cell.eq_ignore_ascii_case(name))
    };
    let is_any_header =
        |cells: &[&str]| is_header(cells, ["source", "target"]) || is_header(cells, ["target", "source"]);
    let score = |cells: &[&str]| usize::from(cells.len() == 2) + usize::from(is_any_header(cells));
    let (table, first) = Table::load(path, encoding, limits, score)?;
    let mut pairs = Vec::new();
    let mut reversed = false;
    for (index, row) in table.rows().enumerate() {
        match *row.cells() {
            ref cells if is_any_header(cells) => reversed = is_header(cells, ["target", "source"]),
            [_] if row.width() > 1 || first.is_some_and(|first| index < first) => {}
            ["", _] => {}
            [target, source] if reversed => pairs.push((source.to_owned(), target.to_owned())),
            [source, target] => pairs.push((source.to_owned(), target.to_owned())),
            ref cells => {
                let problem =
                    Diagnostic::error(format!("a row of a joint map has 2 cells, and this has {}", cells.len()));
                return Err(problem.at(&table.span(&row, 0)).with_help("write rows like `LeftArm,upper_arm.L`").into());
            }
        }
    }
    if pairs.is_empty() {
        return Err(Diagnostic::error("the joint map has no pairs").in_file(table.name()).into());
    }
    Ok(pairs)
}
