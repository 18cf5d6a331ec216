//! Finds the principal axes and sorts poses into the tree.

use kinerig_math::WIDTH;
use kinerig_playback::storage::SharedArray;
use nalgebra::DMatrix;

use super::index::{Entry, Level, MAX_BOX_AXES, SearchMode, StoredRow, Tree, TreeShape};

impl Tree {
    /// Puts `entries` in the order of its leaves.
    pub(super) fn new(features: &[f32], width: usize, entries: &mut Vec<Entry>, mode: SearchMode) -> Self {
        let shape = TreeShape::new(width, mode);
        let TreeShape { leaf_axes, box_axes, rows_in_leaf } = shape;
        let vectors = || entries.iter().map(|entry| &features[entry.pose as usize * width..][..width]);
        let (mean, axes) = principal_axes(vectors, width);
        let mut points = Vec::with_capacity(entries.len() * leaf_axes);
        let mut radius = 0f64;
        for vector in vectors() {
            let centred: Vec<f64> =
                vector.iter().zip(&mean).map(|(&x, &mean)| f64::from(x) - f64::from(mean)).collect();
            radius = radius.max(centred.iter().map(|x| x * x).sum());
            points.extend(
                axes[..leaf_axes].iter().map(|axis| axis.iter().zip(&centred).map(|(a, x)| a * x).sum::<f64>() as f32),
            );
        }
        let point = |index: u32| &points[index as usize * leaf_axes..][..leaf_axes];
        let mut order: Vec<u32> = (0..entries.len() as u32).collect();
        split(&mut order, rows_in_leaf * WIDTH, box_axes, &point);

        let rows = entries.len().div_ceil(WIDTH * rows_in_leaf) * rows_in_leaf;
        let mut leaves = vec![[0f32; WIDTH]; rows * (1 + leaf_axes)];
        let floats = leaves.as_flattened_mut();
        for slot in 0..rows * WIDTH {
            let at = slot / WIDTH * (1 + leaf_axes) * WIDTH + slot % WIDTH;
            floats[at] = order.get(slot).map_or(f32::INFINITY, |&index| entries[index as usize].bias);
            for (axis, &x) in order.get(slot).map_or(&[][..], |&index| point(index)).iter().enumerate() {
                floats[at + (1 + axis) * WIDTH] = x;
            }
        }
        let bounds_of = |&index: &u32| {
            let Entry { bias, tags, .. } = entries[index as usize];
            let at = &point(index)[..box_axes];
            Bounds { bias, tags, sides: at.iter().map(|&x| [x, x]).collect() }
        };
        let mut bounds: Vec<Bounds> = order
            .chunks(rows_in_leaf * WIDTH)
            .filter_map(|leaf| leaf.iter().map(bounds_of).reduce(Bounds::union))
            .collect();
        let mut levels = Vec::new();
        while levels.is_empty() || bounds.len() > 1 {
            levels.push(Level::from_children(&bounds, box_axes));
            bounds =
                bounds.chunks(WIDTH).filter_map(|children| children.iter().cloned().reduce(Bounds::union)).collect();
        }
        *entries = order.iter().map(|&index| entries[index as usize]).collect();

        let padded = leaf_axes.div_ceil(WIDTH) * WIDTH;
        let parts: Vec<f32> = (0..width * padded)
            .map(|i| axes[..leaf_axes].get(i % padded).map_or(0.0, |axis| axis[i / padded] as f32))
            .collect();
        Self {
            shape,
            mean: SharedArray::new(&mean),
            axes: SharedArray::new(parts.as_chunks().0),
            leaves: SharedArray::new(&leaves),
            levels,
            radius: radius.sqrt() as f32,
            least_bias: bounds[0].bias,
        }
    }
}

/// The mean, and unit axes from that of the greatest variance down.
fn principal_axes<'a, I: Iterator<Item = &'a [f32]>>(
    vectors: impl Fn() -> I,
    width: usize,
) -> (Vec<f32>, Vec<Vec<f64>>) {
    const MAX_SAMPLES: usize = 20_000;
    let stride = vectors().count().div_ceil(MAX_SAMPLES);
    let count = vectors().step_by(stride).count() as f64;
    let mut mean = vec![0f64; width];
    vectors()
        .step_by(stride)
        .for_each(|vector| mean.iter_mut().zip(vector).for_each(|(mean, &x)| *mean += f64::from(x) / count));
    let mut covariance = DMatrix::<f64>::zeros(width, width);
    for vector in vectors().step_by(stride) {
        let centred: Vec<f64> = vector.iter().zip(&mean).map(|(&x, mean)| f64::from(x) - mean).collect();
        for (column, a) in covariance.as_mut_slice().chunks_mut(width).zip(&centred) {
            column.iter_mut().zip(&centred).for_each(|(sum, b)| *sum += a * b);
        }
    }
    // Any axes at right angles keep the search exact, should these not be found.
    let found = covariance
        .try_symmetric_eigen(f64::EPSILON, 10_000)
        .filter(|eigen| eigen.eigenvectors.iter().all(|x| x.is_finite()));
    let (values, vectors) = found.map_or_else(
        || (vec![0.0; width], DMatrix::identity(width, width)),
        |e| (e.eigenvalues.as_slice().to_vec(), e.eigenvectors),
    );
    let mut order: Vec<usize> = (0..width).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    (
        mean.iter().map(|&x| x as f32).collect(),
        order.iter().map(|&axis| vectors.column(axis).iter().copied().collect()).collect(),
    )
}

/// Halves along the axis of the greatest variance, at a power of two of leaves, so that all nodes but the last are full.
fn split<'a>(order: &mut [u32], leaf: usize, axes: usize, point: &impl Fn(u32) -> &'a [f32]) {
    if order.len() <= leaf {
        return;
    }
    let mut sums = [[0f64; 2]; MAX_BOX_AXES];
    let first = point(order[0]);
    let mut count = 0.0;
    for &index in order.iter().step_by(order.len().div_ceil(1024)) {
        for (axis, x) in point(index)[..axes].iter().zip(first).map(|(x, first)| f64::from(x - first)).enumerate() {
            sums[axis] = [sums[axis][0] + x, sums[axis][1] + x * x];
        }
        count += 1.0;
    }
    let spread = |axis: usize| sums[axis][1] - sums[axis][0] * sums[axis][0] / count;
    let axis = (1..axes).fold(0, |best, axis| if spread(axis) > spread(best) { axis } else { best });
    let middle = order.len().div_ceil(leaf).next_power_of_two() / 2 * leaf;
    order.select_nth_unstable_by(middle, |&a, &b| point(a)[axis].total_cmp(&point(b)[axis]).then(a.cmp(&b)));
    let (low, high) = order.split_at_mut(middle);
    split(low, leaf, axes, point);
    split(high, leaf, axes, point);
}

#[derive(Clone)]
struct Bounds {
    bias: f32,
    tags: u32,
    sides: Vec<[f32; 2]>,
}

impl Bounds {
    fn union(mut self, other: Self) -> Self {
        self.sides
            .iter_mut()
            .zip(other.sides)
            .for_each(|(side, [low, high])| *side = [side[0].min(low), side[1].max(high)]);
        Self { bias: self.bias.min(other.bias), tags: self.tags | other.tags, ..self }
    }
}

impl Level {
    fn from_children(children: &[Bounds], box_axes: usize) -> Self {
        let tags: Vec<u32> = children.iter().map(|child| child.tags).collect();
        let mut boxes = Vec::new();
        for node in children.chunks(WIDTH) {
            let row = |absent: f32, value: &dyn Fn(&Bounds) -> f32| -> StoredRow {
                std::array::from_fn(|lane| node.get(lane).map_or(absent, value))
            };
            boxes.push(row(f32::INFINITY, &|child| child.bias));
            boxes.extend((0..2 * box_axes).map(|i| row(0.0, &|child| child.sides[i / 2][i % 2])));
        }
        Self { boxes: SharedArray::new(&boxes), tags: SharedArray::new(&tags) }
    }
}
