//! What drives a helper: its parent, one or two sources, and the keys of an RBF over their rotations.

use glam::{DVec3, Vec3};
use kinerig_anim::CollectVec;
use kinerig_fitting::parallel::Workers;
use kinerig_solve::rbf::{Dimension, Kernel, Metric, Polynomial, Rbf, Settings};
use nalgebra::DMatrix;

use kinerig_fitting::skinning::helper::{Basis, Parameters, ParentedHelper};

use super::sources::{Rotations, Source};
use super::symmetry::{PARAMETER_SIGNS, Symmetry, mirrored_frame};
use super::welded_mesh::WeldedMesh;

/// The least distance between keys, in radians.
const KEY_SPACING: f32 = 0.3;

pub(super) struct Driver {
    /// Indices of [`Source`]s.
    pub sources: Vec<usize>,
    /// The drivers' rotation vectors at each key. The first is the rest pose, where the helper rests too.
    pub keys: Vec<Vec<f32>>,
    /// The helper's parameters at each key but the first.
    pub values: DMatrix<f64>,
    /// For each key but the first, the interpolant that is 1 there and 0 at the others.
    basis: Basis,
}

fn point(rotations: &Rotations<'_>, sources: &[usize], frame: usize) -> Vec<f32> {
    sources.iter().flat_map(|&source| rotations.vectors[source][frame].to_array()).collect_vec()
}

fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt()
}

/// Scores sources as drivers: the error that a quadratic in their rotations leaves, beyond that of a free helper.
/// Generalised cross-validation raises it, so that a few examples do not favour many terms.
fn polynomial_fit_error(
    parented: &ParentedHelper<'_>,
    free: &[Parameters],
    least: f64,
    rotations: &Rotations<'_>,
    sources: &[usize],
) -> f64 {
    let frames = free.len();
    let terms = |frame: usize| {
        let of_source = |&source: &usize| {
            let Vec3 { x, y, z } = rotations.vectors[source][frame];
            let squares =
                if frames < 40 { vec![x * x + y * y + z * z] } else { vec![x * x, y * y, z * z, x * y, y * z, z * x] };
            [x, y, z].into_iter().chain(squares).map(f64::from)
        };
        sources.iter().flat_map(of_source).collect_vec()
    };
    let count = terms(0).len();
    let values = DMatrix::from_row_iterator(frames, count, (0..frames).flat_map(terms));
    let basis = Basis { values, penalty: DMatrix::identity(count, count) * (1e-4 * frames as f64) };
    let Some(first) = parented.step(&basis, free, &Workers::SERIAL) else { return f64::INFINITY };
    let second = parented.step(&basis, &basis.parameters(&first), &Workers::SERIAL).unwrap_or(first);
    let spare = (1.0 - count as f64 / frames as f64).max(0.1);
    (parented.error(&basis.parameters(&second)) - least).max(0.0) / (spare * spare)
}

impl Driver {
    /// Adds keys where the error is worst, up to `max_keys`, for as long as they lower it, and where an output
    /// goes beyond them. With a `symmetry`, the sources
    /// are in the middle, and each key comes with its mirror image.
    pub fn fit(
        parented: &ParentedHelper<'_>,
        free: &[Parameters],
        rotations: &Rotations<'_>,
        sources: Vec<usize>,
        max_keys: usize,
        symmetry: Option<&Symmetry>,
    ) -> Option<Self> {
        let points: Vec<Vec<f32>> = (0..free.len()).map(|frame| point(rotations, &sources, frame)).collect_vec();
        // A key along each axis gives the linear term a firm slope, even if all examples lie on a line.
        let width = 3 * sources.len();
        let on_axis = |axis: usize| {
            let furthest = points.iter().map(|point| point[axis]).max_by(|a, b| a.abs().total_cmp(&b.abs()));
            let reach = furthest.map_or(1.0, |x| (0.7 * x.abs()).max(0.5).copysign(x));
            (0..width).map(|other| if other == axis { reach } else { 0.0 }).collect_vec()
        };
        let with_key = |mut keys: Vec<Vec<f32>>, key: Vec<f32>| {
            let image = symmetry.map_or_else(|| key.clone(), |symmetry| symmetry.rotations(&sources, &key));
            let between = key.iter().zip(&image).map(|(a, b)| 0.5 * (a + b)).collect_vec();
            let new = if distance(&key, &image) > KEY_SPACING { vec![key, image] } else { vec![between] };
            let is_apart = keys.iter().all(|old| distance(old, &new[0]) > 0.5 * KEY_SPACING);
            keys.extend(new.into_iter().filter(|_| is_apart));
            keys
        };
        let keys = (0..width).map(on_axis).fold(vec![vec![0.0; width]], with_key);
        let mut best = Self::with_keys(parented, free, &points, sources.clone(), keys)?;
        let floor = parented.error(free);
        let mut failures = 0;
        let mut rejected = Vec::new();
        while best.keys.len() < max_keys {
            let parameters = best.parameters();
            let is_apart = |frame: &usize| {
                best.keys.iter().chain(&rejected).all(|key| distance(key, &points[*frame]) > KEY_SPACING)
            };
            let excess =
                |frame: usize| parented.error_at(frame, &parameters[frame]) - parented.error_at(frame, &free[frame]);
            let worst = (0..points.len()).filter(is_apart).map(|f| (f, excess(f))).max_by(|a, b| a.1.total_cmp(&b.1));
            let beyond = furthest_beyond_keys(&best, &parameters, &is_apart);
            let Some(frame) = beyond.or(worst.map(|(frame, _)| frame).filter(|_| failures < 2)) else { break };
            let keys = with_key(best.keys.clone(), points[frame].clone());
            if keys.len() > max_keys {
                break;
            }
            let is_better = |new: &Self| {
                beyond.is_some()
                    || parented.error(&new.parameters()) - floor < 0.98 * (parented.error(&parameters) - floor)
            };
            match Self::with_keys(parented, &parameters, &points, best.sources.clone(), keys).filter(is_better) {
                Some(better) => {
                    best = better;
                    failures = 0;
                }
                None => {
                    rejected.push(points[frame].clone());
                    failures += 1;
                }
            }
        }
        Some(best)
    }

    fn with_keys(
        parented: &ParentedHelper<'_>,
        start: &[Parameters],
        points: &[Vec<f32>],
        sources: Vec<usize>,
        keys: Vec<Vec<f32>>,
    ) -> Option<Self> {
        let basis = cardinal_basis(&keys, points)?;
        Some(Self { sources, keys, values: parented.step(&basis, start, &Workers::SERIAL)?, basis })
    }

    pub fn parameters(&self) -> Vec<Parameters> {
        self.basis.parameters(&self.values)
    }

    /// The driver of the helper's twin. Its sources have twins.
    pub fn mirrored(&self, symmetry: &Symmetry) -> Self {
        let own = &self.basis.values;
        let values = DMatrix::from_fn(own.nrows(), own.ncols(), |frame, key| own[(mirrored_frame(frame), key)]);
        Self {
            sources: self.sources.iter().filter_map(|&source| symmetry.twin(source)).collect_vec(),
            keys: self.keys.iter().map(|key| symmetry.rotations(&self.sources, key)).collect_vec(),
            values: DMatrix::from_fn(9, own.ncols(), |row, key| self.values[(row, key)] * PARAMETER_SIGNS[row]),
            basis: Basis { values, penalty: self.basis.penalty.clone() },
        }
    }

    /// One step on the keys' values, if it helps.
    pub fn refine(&mut self, parented: &ParentedHelper<'_>, workers: &Workers) {
        let parameters = self.parameters();
        let Some(goal) = parented.step(&self.basis, &parameters, workers) else { return };
        let error = parented.error(&parameters);
        let mut trials = [1.0, 0.4].into_iter().map(|share| &self.values + (&goal - &self.values) * share);
        if let Some(better) = trials.find(|values| parented.error(&self.basis.parameters(values)) < error) {
            self.values = better;
        }
    }
}

/// The example, of those that `is_open` accepts, in which an output lies furthest beyond its values at the keys, if that
/// is far. A key there keeps the RBF from extrapolating.
fn furthest_beyond_keys(driver: &Driver, parameters: &[Parameters], is_open: &dyn Fn(&usize) -> bool) -> Option<usize> {
    /// As a share of the range of the keys.
    const FAR: f64 = 0.15;
    let mut furthest = (FAR, None);
    for first in [0, 3, 6] {
        let mut low = DVec3::ZERO;
        let mut high = DVec3::ZERO;
        for key in driver.values.as_slice().chunks(9) {
            low = low.min(DVec3::from_slice(&key[first..]));
            high = high.max(DVec3::from_slice(&key[first..]));
        }
        // Motion that nobody could see needs no key.
        let span = (high - low).max_element().max(2e-3);
        for (frame, own) in parameters.iter().enumerate() {
            let value = DVec3::from_slice(&own.as_slice()[first..]);
            let excess = (value - value.clamp(low, high)).abs().max_element() / span;
            if excess > furthest.0 && is_open(&frame) {
                furthest = (excess, Some(frame));
            }
        }
    }
    furthest.1
}

/// For each key, the interpolant that is 1 there and 0 at the others, evaluated with the runtime's own RBF. The penalty
/// is on how far the helper moves within 30° of each example, which keeps it still in the directions that the examples
/// do not show.
fn cardinal_basis(keys: &[Vec<f32>], points: &[Vec<f32>]) -> Option<Basis> {
    const PROBE: f32 = 0.52;
    const MOTION_PENALTY: f64 = 0.002;
    let width = keys[0].len();
    let count = keys.len() - 1;
    let dimensions =
        (0..width).map(|i| Dimension { metric: Metric::Difference, scale: 1.0, components: i..i + 1 }).collect_vec();
    let settings =
        Settings { kernel: Kernel::Cubic, radius: None, polynomial: Polynomial::Linear, smoothing: 0.0, dimensions };
    let units: Vec<Vec<f32>> =
        (0..=count).map(|key| (1..=count).map(|other| f32::from(key == other)).collect_vec()).collect_vec();
    let rbf = Rbf::fit(&settings, keys, &units).ok()?;
    let at = |point: &[f32]| nalgebra::DVector::from_iterator(count, rbf.values_at(point).into_iter().map(f64::from));
    let mut values = DMatrix::zeros(points.len(), count);
    let mut penalty = DMatrix::identity(count, count) * 1e-6;
    let stride = points.len().div_ceil(32);
    for (frame, point) in points.iter().enumerate() {
        let own = at(point);
        for probe in 0..if frame % stride == 0 { 2 * width } else { 0 } {
            let mut moved = point.clone();
            moved[probe / 2] += if probe % 2 == 0 { PROBE } else { -PROBE };
            let change = at(&moved) - &own;
            penalty.ger(MOTION_PENALTY * stride as f64, &change, &change, 1.0);
        }
        values.row_mut(frame).tr_copy_from(&own);
    }
    Some(Basis { values, penalty })
}

/// Sources that could drive a helper: its source bones, their nearest relatives, and the source bones against each
/// other. A candidate must rotate in some example, and its joints must have unique names.
pub(super) fn candidates(mesh: &WeldedMesh<'_>, source_bones: &[usize], rotations: &Rotations<'_>) -> Vec<usize> {
    const MAX_CANDIDATES: usize = 8;
    let skeleton = mesh.skeleton();
    let joints = skeleton.joints();
    let mut found = source_bones.to_vec();
    let mut next = 0;
    let ever_rotates = |source: &usize| rotations.vectors[*source].iter().any(|rotation| rotation.length() > 0.01);
    while next < found.len().min(3 * MAX_CANDIDATES)
        && found.iter().filter(|joint| ever_rotates(joint)).count() < MAX_CANDIDATES
    {
        let own = found[next];
        let relatives = (0..joints.len()).filter(|&joint| joints[joint].parent == Some(own)).chain(joints[own].parent);
        found.extend(relatives.filter(|joint| !found.contains(joint)).collect_vec());
        next += 1;
    }
    found.retain(|joint| ever_rotates(joint) && mesh.has_unique_name(*joint));
    found.truncate(MAX_CANDIDATES);

    let is_usable = |joint: usize| source_bones.contains(&joint) && mesh.has_unique_name(joint);
    // Either order of two bones tells the same, so the one that is further out comes first.
    let rank = |joint: usize| (skeleton.ancestry(joint).count(), joint);
    for (index, &Source { joint, base }) in rotations.sources.iter().enumerate() {
        if base.is_some_and(|base| is_usable(joint) && is_usable(base) && rank(joint) > rank(base))
            && ever_rotates(&index)
        {
            found.push(index);
        }
    }
    found
}

/// Chooses the parent, as an index into `parent_options`, and the drivers that leave the least error. A second driver
/// must remove most of the squared error that the first leaves.
pub(super) fn choose(
    parent_options: &[(Vec<Parameters>, ParentedHelper<'_>)],
    candidates: &[usize],
    rotations: &Rotations<'_>,
) -> (usize, Vec<usize>) {
    let least = parent_options.iter().map(|(free, parented)| parented.error(free)).fold(f64::INFINITY, f64::min);
    let scored = |(index, sources): (usize, Vec<usize>)| {
        let (free, parented) = &parent_options[index];
        (polynomial_fit_error(parented, free, least, rotations, &sources), index, sources)
    };
    let singles =
        (0..parent_options.len()).flat_map(|index| candidates.iter().map(move |&source| (index, vec![source])));
    let Some((error, index, first)) = singles.map(scored).min_by(|a, b| a.0.total_cmp(&b.0)) else {
        return (0, Vec::new());
    };
    let unmoved = parent_options[index].1.error(&vec![Parameters::zeros(); parent_options[index].0.len()]) - least;
    let pairs =
        candidates.iter().filter(|source| !first.contains(source)).map(|&source| (index, vec![first[0], source]));
    let best = pairs.map(scored).min_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|pair| pair.0 < 0.3 * error - 2e-4 * unmoved)
        .map_or((index, first), |(_, index, sources)| (index, sources))
}
