//! Solves for an interpolant's weights.

use std::collections::HashSet;

use kinerig_math::{LANES, Row};
use nalgebra::DMatrix;

use super::{FitError, Metric, Polynomial, Rbf, Settings, distance_squared};

impl Rbf {
    /// Each of at least one key has a point, and a value for every output. A key that is repeated counts once.
    pub fn fit(settings: &Settings, points: &[Vec<f32>], values: &[Vec<f32>]) -> Result<Self, FitError> {
        let n = points.len();
        let dimensions = &settings.dimensions;
        let squared_distances = DMatrix::from_fn(n, n, |a, b| {
            distance_squared(dimensions, |i| points[a][i].into(), |i| points[b][i].into())
        });
        let pairs = || (0..n).flat_map(|b| (0..b).map(move |a| (a, b)));
        let has_angles = dimensions.iter().any(|dimension| dimension.metric != Metric::Difference);
        let coincidence_bound = 1e-12 * squared_distances.max().max(if has_angles { 1.0 } else { 0.0 });
        let coincident =
            || pairs().filter(|&pair| settings.smoothing == 0.0 && squared_distances[pair] <= coincidence_bound);
        if let Some((a, b)) = coincident().find(|&(a, b)| values[a] != values[b]) {
            return Err(FitError::Coincident(a, b));
        }
        let repeats: HashSet<usize> = coincident().map(|(_, later)| later).collect();
        if !repeats.is_empty() {
            let distinct = |rows: &[Vec<f32>]| {
                (0..n).filter(|key| !repeats.contains(key)).map(|key| rows[key].clone()).collect::<Vec<_>>()
            };
            return Self::fit(settings, &distinct(points), &distinct(values));
        }
        let radius =
            settings.radius.map_or_else(|| mean_spacing(&squared_distances, coincidence_bound) * 1.5, f64::from);
        let (linear, directions) = linear_terms(settings, points);

        // The keys' rows, and then one for each polynomial term, which the kernels' weights must not reproduce.
        let terms = usize::from(settings.polynomial != Polynomial::None) + directions.len();
        let term = |key: usize, term: usize| match term.checked_sub(1) {
            None => 1.0,
            Some(direction) => dot(&directions[direction], &centre_point(&linear, &points[key])),
        };
        let system = DMatrix::from_fn(n + terms, n + terms, |a, b| match (a.checked_sub(n), b.checked_sub(n)) {
            (None, None) => {
                settings.kernel.at(squared_distances[(a, b)], radius)
                    + f64::from(settings.smoothing) * f64::from(a == b)
            }
            (None, Some(b)) => term(a, b),
            (Some(a), None) => term(b, a),
            _ => 0.0,
        });
        let wanted =
            DMatrix::from_fn(n + terms, values[0].len(), |key, i| values.get(key).map_or(0.0, |v| v[i].into()));
        let solution = system.clone().lu().solve(&wanted).ok_or(FitError::Singular)?;

        let mut weights = Vec::new();
        let mut needs_f64 = false;
        for (solved, wanted) in solution.column_iter().zip(wanted.column_iter()) {
            let low = wanted.rows(0, n).min();
            let high = wanted.rows(0, n).max();
            let range = (high - low).max(0.1 * high.abs().max(low.abs()));
            for key in 0..n {
                let terms = || system.column(key).into_iter().zip(&solved).map(|(basis, weight)| basis * weight);
                let error = (terms().sum::<f64>() - wanted[key]).abs();
                let size = terms().map(f64::abs).sum::<f64>();
                if error.is_nan() || error > 1e-5 * range {
                    return Err(FitError::Singular);
                }
                needs_f64 |= size * f64::from(f32::EPSILON) > 1e-5 * range;
            }
            weights.extend(solved.rows(0, n + terms.min(1)));
            let slope =
                |i: usize| directions.iter().zip(n + 1..).map(|(direction, row)| direction[i] * solved[row]).sum();
            weights.extend((0..linear.len()).map(|i| -> f64 { slope(i) }));
        }
        Ok(Self {
            kernel: settings.kernel,
            radius,
            inverse_radius_squared: (1.0 / (radius * radius)) as f32,
            dimensions: dimensions.clone(),
            key_count: n,
            key_rows: n.div_ceil(LANES),
            keys: points.chunks(LANES).flat_map(|row| (0..row[0].len()).map(|i| component(row, i))).collect(),
            polynomial: settings.polynomial,
            linear,
            weights: interleave_outputs(&weights, weights.len() / values[0].len()),
            output_count: values[0].len(),
            precise_weights: if needs_f64 { weights } else { Vec::new() },
        })
    }
}

/// One component of up to a row of points.
fn component(points: &[Vec<f32>], index: usize) -> Row {
    Row(std::array::from_fn(|lane| points.get(lane).map_or(0.0, |point| point[index])))
}

/// Interleaves the weights of two rows of outputs at a time, which are `size` each.
fn interleave_outputs(weights: &[f64], size: usize) -> Vec<[Row; 2]> {
    let rows = |outputs: &[f64], function: usize| {
        let weight = |output: usize| outputs.get(output * size + function).map_or(0.0, |&weight| weight as f32);
        [0, LANES].map(|first| Row(std::array::from_fn(|lane| weight(first + lane))))
    };
    weights
        .chunks(2 * LANES * size)
        .flat_map(|outputs| (0..size).map(move |function| rows(outputs, function)))
        .collect()
}

/// The mean distance from a key to its nearest neighbour; 1 if there is none.
fn mean_spacing(squared_distances: &DMatrix<f64>, coincidence_bound: f64) -> f64 {
    let nearest = squared_distances
        .column_iter()
        .filter_map(|to| to.iter().copied().filter(|&d| d > coincidence_bound).reduce(f64::min));
    let (count, sum) = nearest.fold((0.0, 0.0), |(count, sum), squared| (count + 1.0, sum + squared.sqrt()));
    if count > 0.0 { sum / count } else { 1.0 }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn centre_point(linear: &[(usize, f32)], point: &[f32]) -> Vec<f64> {
    linear.iter().map(|&(component, mean)| f64::from(point[component]) - f64::from(mean)).collect()
}

/// The plain components with their means, and an orthonormal basis of the directions in which the keys spread. Keys
/// on a line or in a plane are common, and say nothing of the slope across it, which is then 0.
fn linear_terms(settings: &Settings, points: &[Vec<f32>]) -> (Vec<(usize, f32)>, Vec<Vec<f64>>) {
    let plain = settings
        .dimensions
        .iter()
        .filter(|d| d.metric == Metric::Difference && settings.polynomial == Polynomial::Linear);
    let mean = |i: usize| (points.iter().map(|point| f64::from(point[i])).sum::<f64>() / points.len() as f64) as f32;
    let linear: Vec<(usize, f32)> = plain.map(|d| (d.components.start, mean(d.components.start))).collect();

    let origin = centre_point(&linear, &points[0]);
    let from_origin = |point: &Vec<f32>| centre_point(&linear, point).iter().zip(&origin).map(|(x, o)| x - o).collect();
    let mut residuals: Vec<Vec<f64>> = points.iter().map(from_origin).collect();
    let longest = |residuals: &[Vec<f64>]| residuals.iter().max_by(|a, b| dot(a, a).total_cmp(&dot(b, b))).cloned();
    let min_length_squared = longest(&residuals).map_or(0.0, |residual| 1e-11 * dot(&residual, &residual));
    let mut directions = Vec::new();
    while let Some(residual) = longest(&residuals)
        .filter(|residual| dot(residual, residual) > min_length_squared && directions.len() < linear.len())
    {
        let direction: Vec<f64> = residual.iter().map(|x| x / dot(&residual, &residual).sqrt()).collect();
        for residual in &mut residuals {
            let along = dot(residual, &direction);
            residual.iter_mut().zip(&direction).for_each(|(x, d)| *x -= along * d);
        }
        directions.push(direction);
    }
    (linear, directions)
}
