//! Radial basis function interpolation, solved in double precision at load.

mod evaluate;
mod fit;

use std::ops::Range;

use kinerig_math::Row;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    Gaussian,
    Linear,
    Cubic,
    ThinPlate,
    Multiquadric,
}

impl Kernel {
    pub fn has_radius(self) -> bool {
        matches!(self, Self::Gaussian | Self::Multiquadric)
    }

    /// The signs are SciPy's, which make `smoothing` smooth; without smoothing they cancel.
    fn at(self, distance_squared: f64, radius: f64) -> f64 {
        let d2 = distance_squared;
        match self {
            Self::Gaussian => libm::exp(-d2 / (radius * radius)),
            Self::Linear => -d2.sqrt(),
            Self::Cubic => d2 * d2.sqrt(),
            Self::ThinPlate if d2 > 0.0 => 0.5 * d2 * libm::log(d2),
            Self::ThinPlate => 0.0,
            Self::Multiquadric => -(1.0 + d2 / (radius * radius)).sqrt(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Polynomial {
    None,
    Constant,
    Linear,
}

/// How far apart two values of one input are. The squares of all inputs' distances add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// One component: the difference.
    Difference,
    /// A unit vector: the angle.
    Direction,
    /// A unit quaternion: the angle of the rotation between them, whatever their signs.
    Rotation,
}

impl Metric {
    pub fn width(self) -> usize {
        match self {
            Self::Difference => 1,
            Self::Direction => 3,
            Self::Rotation => 4,
        }
    }
}

/// One part of the space that keys lie in.
#[derive(Clone, Debug)]
pub struct Dimension {
    pub metric: Metric,
    /// Multiplies its distance.
    pub scale: f32,
    /// Its components within a point.
    pub components: Range<usize>,
}

/// `point` gives a component of the one point, and `key` of the other.
fn distance_squared(dimensions: &[Dimension], point: impl Fn(usize) -> f64, key: impl Fn(usize) -> f64) -> f64 {
    let distance = |dimension: &Dimension| {
        // Half the angle, from the chords to the key and to its opposite, is precise at every angle.
        let chord = |sign: f64| {
            let differences = dimension.components.clone().map(|i| point(i) - sign * key(i));
            differences.map(|d| d * d).sum::<f64>().sqrt()
        };
        match dimension.metric {
            Metric::Difference => point(dimension.components.start) - key(dimension.components.start),
            Metric::Direction => 2.0 * libm::atan2(chord(1.0), chord(-1.0)),
            Metric::Rotation => 4.0 * libm::atan2(chord(1.0).min(chord(-1.0)), chord(1.0).max(chord(-1.0))),
        }
    };
    dimensions.iter().map(|dimension| distance(dimension) * f64::from(dimension.scale)).map(|d| d * d).sum()
}

#[derive(Clone)]
pub struct Settings {
    pub kernel: Kernel,
    /// `None` takes 1.5 times the mean distance from a key to its nearest neighbour.
    pub radius: Option<f32>,
    pub polynomial: Polynomial,
    /// Added to the diagonal.
    pub smoothing: f32,
    pub dimensions: Vec<Dimension>,
}

#[derive(Debug, PartialEq)]
pub enum FitError {
    /// These two keys are at one place with different values, and there is no smoothing to settle between them.
    Coincident(usize, usize),
    /// No weights pass through the keys.
    Singular,
}

/// A fitted interpolant. Its basis is one function for each key, then 1, then each plain component of the point.
pub struct Rbf {
    kernel: Kernel,
    radius: f64,
    inverse_radius_squared: f32,
    dimensions: Vec<Dimension>,
    key_count: usize,
    /// The rows that one component of all keys fills.
    key_rows: usize,
    /// For each row of keys, their components.
    keys: Vec<Row>,
    polynomial: Polynomial,
    /// The components that the linear terms take, each with the keys' mean, from which it is measured.
    linear: Vec<(usize, f32)>,
    /// For each two rows of outputs, their weights for each basis function.
    weights: Vec<[Row; 2]>,
    output_count: usize,
    /// For each output its weights in double precision, where they cancel too much for single; else empty.
    precise_weights: Vec<f64>,
}

impl Rbf {
    /// The number of basis functions.
    pub fn basis_size(&self) -> usize {
        self.key_count + usize::from(self.polynomial != Polynomial::None) + self.linear.len()
    }

    pub fn output_count(&self) -> usize {
        self.output_count
    }

    /// Whether it needs [`Rbf::evaluate_precisely`].
    pub fn is_precise(&self) -> bool {
        !self.precise_weights.is_empty()
    }
}
