//! A symmetric, positive definite system with three unknowns for each constraint.

use std::marker::PhantomData;

use kinerig_math::{Lane, V3};

/// Where a row of the lower triangle starts.
#[inline(always)]
fn start(row: usize) -> usize {
    row * (row + 1) / 2
}

/// The working rows that so many constraints need.
pub(super) fn rows(constraints: usize) -> usize {
    start(3 * constraints) + 2 * 3 * constraints
}

pub(super) struct LinearSystem<'a, L: Lane> {
    /// The lower triangle, row by row.
    matrix: &'a mut [L::Row],
    /// The right-hand side, and then the solution.
    vector: &'a mut [L::Row],
    column: &'a mut [L::Row],
    lane: PhantomData<L>,
}

impl<'a, L: Lane> LinearSystem<'a, L> {
    #[inline(always)]
    pub fn new(rows: &'a mut [L::Row], constraints: usize) -> Self {
        let (matrix, rest) = rows.split_at_mut(start(3 * constraints));
        let (vector, rest) = rest.split_at_mut(3 * constraints);
        Self { matrix, vector, column: &mut rest[..3 * constraints], lane: PhantomData }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.matrix.fill(L::splat(0.0).to_row());
    }

    /// Adds a multiple of the identity to the block of two constraints, of which `b` is not the later.
    #[inline(always)]
    pub fn add_identity(&mut self, a: usize, b: usize, factor: L) {
        for axis in 0..3 {
            let entry = &mut self.matrix[start(3 * a + axis) + 3 * b + axis];
            *entry = (L::load(entry) + factor).to_row();
        }
    }

    #[inline(always)]
    pub fn set_right_side(&mut self, constraint: usize, value: V3<L>) {
        self.vector[3 * constraint..][..3].copy_from_slice(&[value.x.to_row(), value.y.to_row(), value.z.to_row()]);
    }

    /// Sets a constraint's part of the column that [`LinearSystem::add_column`] takes.
    #[inline(always)]
    pub fn set_column(&mut self, constraint: usize, value: V3<L>) {
        self.column[3 * constraint..][..3].copy_from_slice(&[value.x.to_row(), value.y.to_row(), value.z.to_row()]);
    }

    /// Adds the column's outer product with itself, times `factor`, over the constraints from `first` up to `end`.
    #[inline(always)]
    pub fn add_column(&mut self, first: usize, end: usize, factor: L) {
        let column = &self.column[3 * first..3 * end];
        for (index, value) in column.iter().enumerate() {
            let scaled = L::load(value) * factor;
            let row = &mut self.matrix[start(3 * first + index) + 3 * first..][..=index];
            for (entry, other) in row.iter_mut().zip(column) {
                *entry = (L::load(entry) + scaled * L::load(other)).to_row();
            }
        }
    }

    /// Solves by Cholesky's method. The diagonal ends up holding its reciprocals.
    #[inline(always)]
    pub fn solve(&mut self) {
        for i in 0..self.vector.len() {
            let (above, row) = self.matrix.split_at_mut(start(i));
            let row = &mut row[..=i];
            let whole = L::load(&row[i]);
            let mut diagonal = whole;
            let mut value = L::load(&self.vector[i]);
            for j in 0..i {
                let other = &above[start(j)..][..=j];
                let mut entry = L::load(&row[j]);
                for (a, b) in row[..j].iter().zip(other) {
                    entry = entry - L::load(a) * L::load(b);
                }
                entry = entry * L::load(&other[j]);
                row[j] = entry.to_row();
                diagonal = diagonal - entry * entry;
                value = value - entry * L::load(&self.vector[j]);
            }
            // Rounding can leave nothing of a row that depends on the others.
            let reciprocal = L::splat(1.0) / diagonal.max(whole * 1e-6 + 1e-12).sqrt();
            row[i] = reciprocal.to_row();
            self.vector[i] = (value * reciprocal).to_row();
        }
        for i in (0..self.vector.len()).rev() {
            let row = &self.matrix[start(i)..][..=i];
            let value = L::load(&self.vector[i]) * L::load(&row[i]);
            self.vector[i] = value.to_row();
            for (other, entry) in self.vector[..i].iter_mut().zip(row) {
                *other = (L::load(other) - L::load(entry) * value).to_row();
            }
        }
    }

    #[inline(always)]
    pub fn solution(&self, constraint: usize) -> V3<L> {
        let rows = &self.vector[3 * constraint..][..3];
        V3::new(L::load(&rows[0]), L::load(&rows[1]), L::load(&rows[2]))
    }
}
