//! Statistics of evenly spaced samples.

use kinerig_anim::CollectVec;
use kinerig_math::Real;

/// The value at 0 of the line that best fits `sample` under a Gaussian window, which unlike a mean does not lag where
/// the samples end. `spread` is the window's standard deviation, in samples.
pub(crate) fn local_linear_fit(spread: f32, sample: impl Fn(isize) -> Option<f32>) -> f32 {
    let reach = (3.0 * spread).ceil().min(1e4) as isize;
    let centre = sample(0).unwrap_or(0.0);
    let [mut total, mut t, mut tt, mut y, mut ty] = [0f64; 5];
    for (step, value) in (-reach..=reach).filter_map(|step| Some((step as f32, sample(step)?))) {
        let weight = f64::from(Real::exp(-0.5 * step * step / (spread * spread).max(1e-6)));
        let step = f64::from(step);
        let value = f64::from(value - centre);
        total += weight;
        t += weight * step;
        tt += weight * step * step;
        y += weight * value;
        ty += weight * step * value;
    }
    let determinant = total * tt - t * t;
    centre + if determinant > 1e-9 { ((y * tt - t * ty) / determinant) as f32 } else { 0.0 }
}

/// Interpolates linearly between the known values, and holds the first and last. `None` if none is known.
pub(crate) fn fill_gaps(values: &[Option<f32>]) -> Option<Vec<f32>> {
    let known: Vec<(usize, f32)> =
        values.iter().enumerate().filter_map(|(index, value)| Some((index, (*value)?))).collect_vec();
    let last = known.len().checked_sub(1)?;
    let at = |index: usize| {
        let next = known.partition_point(|&(at, _)| at <= index);
        let (start, from) = known[next.saturating_sub(1)];
        let (end, to) = known[next.min(last)];
        if start == end { from } else { from.mix(to, (index - start) as f32 / (end - start) as f32) }
    };
    Some((0..values.len()).map(at).collect_vec())
}
