//! Whether two lists of vertices can be one mesh in two poses.

use glam::Vec3;
use kinerig_anim::{CollectVec, Diagnostic, median};

/// The RMS distance from their mean, which does not depend on their order.
fn extent(points: &[Vec3]) -> f32 {
    let mean = points.iter().map(|point| point.as_dvec3()).sum::<glam::DVec3>() / points.len() as f64;
    (points.iter().map(|point| point.as_dvec3().distance_squared(mean)).sum::<f64>() / points.len() as f64).sqrt()
        as f32
}

/// Fails if `posed` differs from `rest` in its number of vertices, its unit or its vertex order.
/// Messages call it `name`.
pub fn check_correspondence(
    rest: &[Vec3],
    triangles: &[[u32; 3]],
    posed: &[Vec3],
    name: &str,
) -> Result<(), Diagnostic> {
    if posed.len() != rest.len() {
        let error = Diagnostic::error(format!("{name} has {} vertices, but the mesh has {}", posed.len(), rest.len()));
        return Err(error.with_help("export it without merging or splitting vertices"));
    }
    if let Some(vertex) = posed.iter().position(|point| !point.is_finite() || point.abs().max_element() > 1e12) {
        return Err(Diagnostic::error(format!("vertex {vertex} of {name} is not finite, or out of all range")));
    }
    let edges = triangles.iter().step_by(triangles.len() / 4096 + 1).flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
    let length = |points: &[Vec3], [a, b]: [u32; 2]| points[a as usize].distance(points[b as usize]);
    let lengths: Vec<[f32; 2]> = edges.map(|edge| [length(rest, edge), length(posed, edge)]).collect_vec();
    let size = extent(rest);
    let ratio = extent(posed) / extent(rest);
    // A mesh that unfolds grows, but its edges do not.
    let stretch = median(lengths.iter().filter(|[old, _]| *old > 0.0).map(|[old, new]| new / old));
    let is_far = |ratio: f32| !(0.2..5.0).contains(&ratio);
    let is_inches = |ratio: f32| [2.54, 1.0 / 2.54].iter().any(|unit| (ratio / unit - 1.0).abs() < 0.01);
    if size > 0.0 && (is_far(ratio) && stretch.is_none_or(is_far) || stretch.is_some_and(is_inches)) {
        let ratio = stretch.filter(|stretch| libm::logf(stretch / ratio).abs() < 1.0).unwrap_or(ratio);
        // Three digits, also where rounding carries into a further one.
        let digits = (2.0 - libm::log10f(ratio.max(1e-6) * 1.0005).floor()).max(0.0) as usize;
        let error = Diagnostic::error(format!("{name} is {ratio:.digits$} times the size of the mesh"));
        return Err(error.with_help("export both in one unit"));
    }
    // Among few vertices no edge can grow much, but most change their length.
    let is_torn = |[old, new]: &&[f32; 2]| *new > 8.0 * old * ratio && *new > 0.3 * size * ratio;
    let is_changed = |[old, new]: &&[f32; 2]| *new > 2.0 * old * ratio.max(1.0);
    let torn = lengths.iter().filter(is_torn).count();
    let changed = lengths.iter().filter(is_changed).count();
    if 100 * torn > lengths.len() || 2 * changed > lengths.len() {
        let share = 100 * torn.max(changed) / lengths.len();
        let error = Diagnostic::error(format!("{name} has its vertices in another order: {share}% of the edges tear"));
        return Err(error.with_help("export it with the option that keeps the vertex order"));
    }
    Ok(())
}
