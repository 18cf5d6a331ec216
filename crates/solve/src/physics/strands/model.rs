//! What is simulated. A number that is a [`Row`] can differ from lane to lane, as it does when the lanes are chains.

use std::ops::Range;

use kinerig_math::{LANES, Row};

use super::rows::{collider, head, particle};
use crate::physics::collider::Collider;
use crate::physics::shape::Bounds;

/// A particle's physical properties. Spring stiffnesses are squared angular frequencies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Material<T = f32> {
    pub inverse_mass: T,
    /// The spring towards the particle's goal, which is its position in the animated pose.
    pub stiffness: T,
    /// The spring towards the link's direction in the pose, relative to the parent link.
    pub bending: T,
    /// The damping rate, per second.
    pub damping: T,
    /// The fraction of the damping that is relative to the air. The rest is relative to the pose.
    pub drag: T,
    pub gravity_scale: T,
    /// The mass that hangs from the link, times its gravity scale, as far as the modelled shape bears it.
    pub supported_mass: T,
    pub radius: T,
    /// The cosine of the largest angle by which the link may bend from the pose.
    pub cone_cosine: Option<T>,
    /// The sine of the largest angle by which the link may leave the plane of its hinge.
    pub side_sine: T,
    /// The fraction by which the link's length may change.
    pub stretch: T,
}

impl Material<Row> {
    /// Each lane's material. Either all have a cone or none has.
    pub fn in_lanes(lanes: [Material; LANES]) -> Self {
        let row = |field: fn(&Material) -> f32| Row(lanes.each_ref().map(field));
        Self {
            inverse_mass: row(|it| it.inverse_mass),
            stiffness: row(|it| it.stiffness),
            bending: row(|it| it.bending),
            damping: row(|it| it.damping),
            drag: row(|it| it.drag),
            gravity_scale: row(|it| it.gravity_scale),
            supported_mass: row(|it| it.supported_mass),
            radius: row(|it| it.radius),
            cone_cosine: lanes[0].cone_cosine.map(|_| row(|it| it.cone_cosine.unwrap_or_default())),
            side_sine: row(|it| it.side_sine),
            stretch: row(|it| it.stretch),
        }
    }

    pub(super) fn first_lane(&self) -> Material {
        Material {
            inverse_mass: self.inverse_mass.0[0],
            stiffness: self.stiffness.0[0],
            bending: self.bending.0[0],
            damping: self.damping.0[0],
            drag: self.drag.0[0],
            gravity_scale: self.gravity_scale.0[0],
            supported_mass: self.supported_mass.0[0],
            radius: self.radius.0[0],
            cone_cosine: self.cone_cosine.map(|cosine| cosine.0[0]),
            side_sine: self.side_sine.0[0],
            stretch: self.stretch.0[0],
        }
    }
}

/// What a link's largest angle is measured from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LimitShape {
    #[default]
    AroundPose,
    /// A cone around the particle's `LIMIT_AXIS`.
    Cone,
    /// A turn from that axis, about the particle's `HINGE_AXIS`.
    Hinge,
}

#[derive(Clone, Debug, Default)]
pub struct Particle {
    /// The records of the particle's parent and of its chain's root. In the table of points, anchors come first and
    /// parents come before their children.
    pub parent: usize,
    pub root: usize,
    pub material: Material<Row>,
    /// 1 in the lanes that have this particle. In the others it touches nothing, and does not pull on its parent.
    pub is_present: Row,
    /// Whether the link moves only this particle, and exerts no force on the parent.
    pub is_one_way: bool,
    pub can_stretch: bool,
    /// The number of links that hang from the parent, including this one.
    pub sibling_count: Row,
    /// The largest tension that is applied along the predicted link, as a displacement times a mass, per metre of link.
    pub max_tension: Row,
    /// Whether this particle or one below it has a bending spring, and whether one has a cone limit.
    pub has_bending: bool,
    pub has_cone_limit: bool,
    pub limit_shape: LimitShape,
    /// Whether the limit wins over colliders.
    pub limit_wins: bool,
    /// The record of the anchor that the particle is pinned to.
    pub pin: Option<usize>,
    /// The records of the nearest pinned particle at or below this one, and of its pin.
    pub tether: Option<(usize, usize)>,
    /// The colliders that the particle is tested against, as a range of [`Strands::collider_lists`].
    pub colliders: Range<usize>,
    /// Whether the whole link to the parent collides, and not only the particle.
    pub link_collides: bool,
    /// The cosine and sine of the phase at which gusts reach it.
    pub gust_phase: [Row; 2],
}

/// A distance constraint between particles, usually of different chains. A rig declares it as a `<link>`.
#[derive(Clone, Debug)]
pub struct DistanceConstraint {
    pub ends: [usize; 2],
    /// The minimum and maximum length, as multiples of the length in the pose.
    pub range: [Row; 2],
    /// The spring's squared angular frequency. `None` makes the constraint rigid.
    pub stiffness: Option<Row>,
    pub colliders: Range<usize>,
    /// Where the lanes are constraints, `ends` are records of their own, which hold copies of these particles.
    pub copied_ends: Option<[CopiedEnd; 2]>,
}

/// Where the particles at one end of a batch of constraints are.
#[derive(Clone, Debug)]
pub struct CopiedEnd {
    /// Each constraint's particle's lane. Idle lanes repeat the first.
    pub(super) lanes: [u32; LANES],
    pub(super) sources: Vec<EndSource>,
}

/// A record that has some of those particles. In a mask, a lane's sign bit counts.
#[derive(Clone, Debug)]
pub(super) struct EndSource {
    pub record: usize,
    /// The constraints whose particle it has.
    pub constraint_mask: Row,
    /// Its lanes that are such a particle, and each one's constraint.
    pub particle_mask: Row,
    pub constraints: [u32; LANES],
}

#[derive(Clone, Default)]
pub struct Strands {
    /// The number of kinematic points, which follow the pose: the chains' roots and the pins.
    pub anchors: usize,
    pub particles: Vec<Particle>,
    pub distance_constraints: Vec<DistanceConstraint>,
    pub colliders: Vec<Collider>,
    /// The lists of colliders that particles and distance constraints refer to by range.
    pub collider_lists: Vec<(u32, Bounds)>,
    pub has_wind: bool,
    /// Whether any particle has a supported mass.
    pub has_support: bool,
    /// How long the chains are simulated unseen when they start, in seconds.
    pub warm_up: f32,
    /// The maximum number of iterations of the projection pass.
    pub iterations: usize,
    /// Where the lanes are the chains of one character, the record and lane of the first chain's root.
    pub first_root: Option<(usize, usize)>,
}

impl Strands {
    /// Whether the simulation starts with its colliders in the rest pose. Cloth needs this, because a leg that started
    /// on the wrong side of a skirt could not get back through it.
    pub fn starts_in_rest_pose(&self) -> bool {
        self.distance_constraints.iter().any(|constraint| !constraint.colliders.is_empty())
    }

    pub fn point_row(&self, record: usize) -> usize {
        head::ROWS + record * particle::ROWS
    }

    pub fn collider_row(&self, index: usize) -> usize {
        self.point_row(self.point_count()) + index * collider::ROWS
    }

    /// The anchors, the particles, and any copies of constraints' ends.
    #[inline(always)]
    pub(super) fn point_count(&self) -> usize {
        let copies = if self.first_root.is_some() { 2 * self.distance_constraints.len() } else { 0 };
        self.anchors + self.particles.len() + copies
    }

    /// The particles, each with the index of its record in the table of points.
    #[inline(always)]
    pub(super) fn indexed_particles(&self) -> impl DoubleEndedIterator<Item = (usize, &Particle)> {
        (self.anchors..self.anchors + self.particles.len()).zip(&self.particles)
    }
}
