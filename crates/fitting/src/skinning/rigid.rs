//! Rigid bones, fitted from moments alone.

use glam::{Mat3, Mat4, Vec3};
use kinerig_math::{Affine, InstructionSet, Lane, LaneTask, Q, V3, WideRow};

use super::pass::Moments;
use super::samples::{Bones, load, store};

/// The mass of a bone's vertices, each times its squared weight, and their centre.
pub(super) fn mass_and_centre(moments: &Moments, bone: usize) -> Option<(f32, Vec3)> {
    let last = moments.pair(bone, bone).w_axis;
    (last.w > 1e-6).then(|| (last.w, last.truncate() / last.w))
}

/// `m · moment`
#[inline(always)]
fn times<L: Lane>(m: Affine<L>, moment: &Mat4) -> [V3<L>; 4] {
    let mut columns = [m.x; 4];
    for (column, by) in columns.iter_mut().zip(moment.to_cols_array_2d()) {
        *column =
            (m.x * L::splat(by[0]) + m.y * L::splat(by[1])) + (m.z * L::splat(by[2]) + m.origin * L::splat(by[3]));
    }
    columns
}

#[inline(always)]
fn minus<L: Lane>(m: Affine<L>, [x, y, z, origin]: [V3<L>; 4]) -> Affine<L> {
    Affine { x: m.x - x, y: m.y - y, z: m.z - z, origin: m.origin - origin }
}

#[inline(always)]
fn difference<L: Lane>(a: Affine<L>, b: Affine<L>) -> Affine<L> {
    minus(a, [b.x, b.y, b.z, b.origin])
}

/// The rigid motion that turns by `q` and takes `centre` to `place`.
#[inline(always)]
fn rigid_about<L: Lane>(q: Q<L>, centre: V3<L>, place: V3<L>) -> Affine<L> {
    let rotation = Affine::rigid(place, q);
    Affine { origin: place - rotation.vector(centre), ..rotation }
}

/// Gauss-Newton steps on each bone in turn, in all frames at once.
pub fn refine_bones(bones: &mut Bones, moments: &mut Moments, sweeps: usize) {
    struct Body {
        bone: usize,
        mass: f32,
        centre: Vec3,
        /// The trace of the vertices' spread about the centre, and the inverse of their inertia.
        spread: f32,
        inverse_inertia: Mat3,
        overlapping: Vec<(usize, Mat4)>,
    }
    struct Task<'a>(&'a [Body], &'a mut Bones, &'a mut Bones, usize);
    impl LaneTask for Task<'_> {
        #[inline(always)]
        fn run<L: Lane<Row = WideRow>>(self) {
            // Neighbouring bones hold each other back, so each step overshoots.
            const RELAXATION: f32 = 1.3;
            let Self(bodies, bones, residuals, sweeps) = self;
            for body in (0..sweeps).flat_map(|_| bodies) {
                let centre = V3::<L>::splat(body.centre.into());
                for (block, rows) in bones.track_mut(body.bone).iter_mut().enumerate() {
                    let m = load::<L>(rows);
                    let r = load::<L>(&residuals.track(body.bone)[block]);
                    let x = r.x - r.origin * centre.x;
                    let y = r.y - r.origin * centre.y;
                    let z = r.z - r.origin * centre.z;
                    let torque = m.x.cross(x) + m.y.cross(y) + m.z.cross(z);
                    // Where the goal is larger than the rest shape, the error curves more than Gauss-Newton thinks.
                    let stretch = ((m.x.dot(x) + m.y.dot(y) + m.z.dot(z)) * (1.0 / body.spread)).max(L::splat(0.0));
                    let [a, b, c] = body.inverse_inertia.to_cols_array_2d();
                    let rotation = V3::splat(V3::from_array(a)) * m.x.dot(torque)
                        + V3::splat(V3::from_array(b)) * m.y.dot(torque)
                        + V3::splat(V3::from_array(c)) * m.z.dot(torque);
                    let half = rotation * (L::splat(0.5 * RELAXATION) / (stretch + 1.0));
                    let step = Q::new(half, (half.dot(half) * 4.0 + 1.0).sqrt());
                    let q = (Q::from_axes(m.x, m.y, m.z) * step).normalized();
                    let new = rigid_about(q, centre, m.point(centre) + r.origin * L::splat(RELAXATION / body.mass));
                    *rows = store(new);
                    for (other, pair) in &body.overlapping {
                        let rows = &mut residuals.track_mut(*other)[block];
                        *rows = store(minus(load::<L>(rows), times(difference(new, m), pair)));
                    }
                }
            }
        }
    }
    let body = |bone: usize| {
        let (mass, centre) = mass_and_centre(moments, bone)?;
        let spread = Mat3::from_mat4(*moments.pair(bone, bone))
            - Mat3::from_cols(centre * centre.x, centre * centre.y, centre * centre.z) * mass;
        // The floor is above the rounding of the sums, and keeps a bone of one vertex from spinning.
        let trace = (spread.x_axis.x + spread.y_axis.y + spread.z_axis.z).max(0.0) * 1.001 + 1e-5 * mass;
        let inverse_inertia = ((Mat3::IDENTITY * trace - spread) * (1.0 / trace)).inverse() * (1.0 / trace);
        let pairs = (0..bones.count()).map(|other| (other, *moments.pair(bone, other)));
        let overlapping = pairs.filter(|(_, pair)| pair.w_axis.w > 0.0).collect();
        inverse_inertia.is_finite().then_some(Body { bone, mass, centre, spread: trace, inverse_inertia, overlapping })
    };
    let bodies: Vec<Body> = (0..bones.count()).filter_map(body).collect();
    InstructionSet::best().run(Task(&bodies, bones, &mut moments.residuals, sweeps));
}

/// Accelerates convergence: moves each bone on by as much as it has moved since `earlier`.
pub fn extrapolate(bones: &mut Bones, earlier: &Bones, moments: &Moments) {
    struct Task<'a>(&'a mut Bones, &'a Bones, &'a Moments);
    impl LaneTask for Task<'_> {
        #[inline(always)]
        fn run<L: Lane<Row = WideRow>>(self) {
            let Self(bones, earlier, moments) = self;
            for bone in 0..bones.count() {
                let Some((_, centre)) = mass_and_centre(moments, bone) else { continue };
                let centre = V3::<L>::splat(centre.into());
                let back = L::splat(-1.0);
                for (rows, old) in bones.track_mut(bone).iter_mut().zip(earlier.track(bone)) {
                    let m = load::<L>(rows);
                    let old = load::<L>(old);
                    let q = Q::from_axes(m.x.mix(old.x, back), m.y.mix(old.y, back), m.z.mix(old.z, back));
                    *rows = store(rigid_about(q, centre, m.point(centre).mix(old.point(centre), back)));
                }
            }
        }
    }
    InstructionSet::best().run(Task(bones, earlier, moments));
}

/// For each bone, the least that the error would rise if one other took over its weights, and that other.
pub fn removal_costs(bones: &Bones, moments: &Moments, frames: usize) -> Vec<(f64, usize)> {
    let of_bone = |bone: usize| {
        let own = moments.pair(bone, bone).as_dmat4();
        let cost = |other: usize| {
            let frame_cost = |frame: usize| {
                let change = glam::DMat4::from(bones.get(bone, frame)) - glam::DMat4::from(bones.get(other, frame));
                let product = change * own;
                (0..4).map(|column| product.col(column).dot(change.col(column))).sum::<f64>()
            };
            ((0..frames).step_by(frames.div_ceil(8)).map(frame_cost).sum::<f64>(), other)
        };
        let others = (0..bones.count()).filter(|&other| other != bone);
        others.map(cost).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((f64::INFINITY, bone))
    };
    (0..bones.count()).map(of_bone).collect()
}
