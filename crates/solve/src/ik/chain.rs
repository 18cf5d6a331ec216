//! FABRIK (Aristidou and Lasenby, 2011) on joint rotations, for a chain of any length.
//!
//! Its passes give the chain its shape. They converge slowly on a taut chain and stall against limits, so the last
//! millimetres are left to the damped least squares in `newton`. Lengths are fractions of the chain's length.

use kinerig_math::{Lane, Q, Rows, V3, mix64, phase};

use super::bounds::Bounds;
use super::two_bone::OVERSTRETCHED_SINE;
use super::{clamp_length, ramp};

const PASSES: usize = 4;
const RESTARTS: usize = 64;
/// A chain that missed in the last frame too makes only this many. Its target is most likely beyond its limits.
const RESTARTS_AFTER_A_MISS: usize = 8;
/// A tip within this many tolerances counts as having reached the target, even if the iterations ran out.
const ARRIVAL_TOLERANCES: f32 = 25.0;

/// A joint that turns. Each has [`Chain::ROWS`] working rows, at these offsets.
#[derive(Clone, Copy)]
pub(super) struct Link(u32);

impl Link {
    /// Its local rotation, which is the result.
    pub const LOCAL: u32 = 0;
    /// Its rotation in the space of the chain's parent.
    pub const CHAIN_ROTATION: u32 = 4;
    /// From it to the next joint, in its own axes.
    const BONE: u32 = 8;
    /// Where the next joint is.
    pub const END: u32 = 11;
    /// Where a pass wants the next joint to be.
    const GOAL: u32 = 14;
    /// The best local rotation of all attempts so far.
    const BEST: u32 = 17;
    pub const SCRATCH: u32 = 21;

    #[inline(always)]
    pub fn vector<L: Lane>(self, rows: &Rows<'_, L>, field: u32) -> V3<L> {
        V3::from_array(rows.get_array(self.0 + field))
    }

    #[inline(always)]
    pub fn set_vector<L: Lane>(self, rows: &mut Rows<'_, L>, field: u32, v: V3<L>) {
        rows.set_array(self.0 + field, v.to_array());
    }

    #[inline(always)]
    pub fn rotation<L: Lane>(self, rows: &Rows<'_, L>, field: u32) -> Q<L> {
        Q::from_array(rows.get_array(self.0 + field))
    }

    #[inline(always)]
    pub fn set_rotation<L: Lane>(self, rows: &mut Rows<'_, L>, field: u32, q: Q<L>) {
        rows.set_array(self.0 + field, q.to_array());
    }

    /// Where its bone points, in the space of the chain's parent; zero if it has no length.
    #[inline(always)]
    fn direction<L: Lane>(self, rows: &Rows<'_, L>) -> V3<L> {
        let bone = self.rotation(rows, Self::CHAIN_ROTATION).rotate(self.vector(rows, Self::BONE));
        bone.normalized_or(V3::splat(V3::ZERO))
    }

    /// Sets the link's local rotation, given its parent's rotation and end in `parent`. Returns the link's own rotation
    /// and end.
    #[inline(always)]
    pub fn set_local<L: Lane>(self, rows: &mut Rows<'_, L>, parent: (Q<L>, V3<L>), local: Q<L>) -> (Q<L>, V3<L>) {
        phase!(L, {
            let chain_rotation = parent.0 * local;
            let end = parent.1 + chain_rotation.rotate(self.vector(rows, Self::BONE));
            self.set_rotation(rows, Self::LOCAL, local);
            self.set_rotation(rows, Self::CHAIN_ROTATION, chain_rotation);
            self.set_vector(rows, Self::END, end);
            (chain_rotation, end)
        })
    }
}

/// The rotation and end of the first link's parent.
#[inline(always)]
pub(super) fn base<L: Lane>() -> (Q<L>, V3<L>) {
    (Q::identity(), V3::splat(V3::ZERO))
}

#[derive(Clone)]
pub struct Chain {
    /// One for each joint but the tip.
    pub bounds: Vec<Option<Bounds>>,
    /// For each of those joints, the first rows of three inputs: its posed rotation; the rotation that the last frame
    /// multiplied its own posed rotation by, which is zero before the first frame; and its bone in its own axes.
    pub input_rows: Vec<[u32; 3]>,
    /// The first working row.
    pub work: u32,
    /// In the root's axes: the way that a straight chain swings when it must shorten.
    pub fold: V3<f32>,
    pub iterations: usize,
    /// In the target's unit.
    pub tolerance: f32,
}

/// The scratch rows for each of a limited joint's three degrees of freedom: how the tip moves for a radian, then the
/// radians that are free backwards and forwards, and one row unused.
pub(super) const DOF_ROWS: u32 = 6;

impl Chain {
    pub const ROWS: usize = Link::SCRATCH as usize + 3 * DOF_ROWS as usize;

    #[inline(always)]
    pub(super) fn link(&self, index: usize) -> Link {
        Link(self.work + (index * Self::ROWS) as u32)
    }

    /// The row of a joint's solved rotation.
    pub fn result(&self, index: usize) -> u32 {
        self.link(index).0 + Link::LOCAL
    }

    #[inline(always)]
    pub(super) fn tip<L: Lane>(&self, rows: &Rows<'_, L>) -> V3<L> {
        self.link(self.bounds.len() - 1).vector(rows, Link::END)
    }

    #[inline(always)]
    fn apply_limits<L: Lane>(&self, index: usize, local: Q<L>) -> Q<L> {
        phase!(L, {
            match &self.bounds[index] {
                Some(bounds) => bounds.rotation(bounds.clamp(bounds.measure(local))),
                None => local,
            }
        })
    }

    /// `target` is measured from the root, in its parent's axes. Returns the vector from the tip to the target, which
    /// the next frame passes as `last_error`. Lanes that are not `wanted` get an unspecified pose.
    #[inline(always)]
    pub fn solve<L: Lane>(
        &self,
        rows: &mut Rows<'_, L>,
        target: V3<L>,
        wanted: L::Mask,
        last_error: V3<L>,
        dt: L,
    ) -> V3<L> {
        let mut length = L::splat(0.0);
        for [_, _, bone] in &self.input_rows {
            length = length + V3::from_array(rows.get_array(*bone)).length();
        }
        let unit = length.reciprocal_or(0.0);
        let mut parent = base();
        for (index, [posed, _, bone]) in self.input_rows.iter().enumerate() {
            self.link(index).set_vector(rows, Link::BONE, V3::from_array(rows.get_array(*bone)) * unit);
            parent = self.link(index).set_local(
                rows,
                parent,
                self.apply_limits(index, Q::from_array(rows.get_array(*posed))),
            );
        }
        let target = clamp_length(target * unit, L::splat(1.0));
        let tolerance = unit * self.tolerance;
        self.run_fabrik(rows, target);

        // Limits make local minima. From one the solver restarts inside the limits, and takes that result if it reaches
        // the target. The last attempt starts from the last frame's pose, if the solution has jumped away from that.
        let restarts = if self.bounds.iter().any(Option::is_some) { RESTARTS } else { 0 };
        let mut is_active = wanted;
        let mut max_shift = L::splat(0.0);
        for attempt in 0..restarts + 2 {
            if attempt > restarts {
                (is_active, max_shift) = phase!(L, self.limit_change(rows, target, last_error, dt));
            }
            if attempt == RESTARTS_AFTER_A_MISS + 1 {
                is_active = is_active & last_error.length().le(tolerance * ARRIVAL_TOLERANCES);
            }
            if attempt > 0 && L::all(!is_active) {
                continue;
            }
            if (1..=restarts).contains(&attempt) {
                phase!(L, self.restart_within_limits(rows, attempt - 1));
            } else if attempt > 0 && restarts == 0 {
                self.straighten(rows, target);
                self.rotate_to_goals(rows);
            }
            phase!(L, self.refine(rows, (target, tolerance), is_active, attempt > 0 && restarts > 0));
            let mut has_arrived = (self.tip(rows) - target).length().le(tolerance * ARRIVAL_TOLERANCES);
            for link in
                (0..self.bounds.len()).filter(|_| attempt > restarts && restarts > 0).map(|index| self.link(index))
            {
                let moved = link.vector(rows, Link::END) - link.vector(rows, Link::GOAL);
                has_arrived = has_arrived & moved.length().le(max_shift);
            }
            for link in (0..self.bounds.len()).map(|index| self.link(index)) {
                let local = link.rotation(rows, Link::LOCAL);
                let best = link.rotation(rows, Link::BEST);
                let best = if attempt == 0 { local } else { Q::select(is_active & has_arrived, local, best) };
                link.set_rotation(rows, Link::BEST, best);
            }
            is_active = is_active & !has_arrived & target.dot(target).below(0.999);
        }
        let mut parent = base();
        for link in (0..self.bounds.len()).map(|index| self.link(index)) {
            parent = link.set_local(rows, parent, link.rotation(rows, Link::BEST));
        }
        target - parent.1
    }

    /// Brings the tip near to the target, from the pose alone.
    #[inline(always)]
    fn run_fabrik<L: Lane>(&self, rows: &mut Rows<'_, L>, target: V3<L>) {
        let tip = self.tip(rows);
        let posed = tip.normalized_or(V3::splat(V3::new(0.0, 1.0, 0.0)));
        let axis = target.normalized_or(posed);
        let distance = target.length();
        let fold = self.link(0).rotation(rows, Link::LOCAL).rotate(V3::splat(self.fold));
        let hinge = posed.cross(fold).normalized_or(posed.perpendicular());
        // The whole chain turns first: by little for a target near the pose, and all of the way for one opposite it,
        // where bending would have to choose a side.
        let lead = match self.bounds[0] {
            None => Q::from_expmap(axis.cross(posed)) * Q::arc(posed, axis, hinge),
            Some(_) => Q::identity(),
        };
        phase!(L, self.pre_bend(rows, lead, hinge, tip.length(), distance));
        for pass in 0..=PASSES {
            match pass {
                PASSES => self.straighten(rows, target),
                _ => self.position_passes(rows, target),
            }
            self.rotate_to_goals(rows);
        }
    }

    /// Limits how fast the solution changes: moves from the last frame's pose towards the best one, as far as the
    /// target's motion and the time step allow, and keeps that as the best. Returns the lanes that did not get all the
    /// way, and how far their joints may be from last frame's positions.
    #[inline(always)]
    fn limit_change<L: Lane>(&self, rows: &mut Rows<'_, L>, target: V3<L>, last_error: V3<L>, dt: L) -> (L::Mask, L) {
        let mut parent = base();
        let mut goal = Q::identity();
        let mut apart = L::splat(0.0);
        let zero = L::splat(0.0);
        let mut max_travel = zero;
        let mut length_left = L::splat(1.0);
        for (index, [posed, change, _]) in self.input_rows.iter().enumerate() {
            let last = (Q::from_array(rows.get_array(*posed)) * Q::from_array(rows.get_array(*change))).normalized();
            let link = self.link(index);
            let last = self.apply_limits(index, last);
            parent = link.set_local(rows, parent, last);
            link.set_vector(rows, Link::GOAL, parent.1);
            goal = goal * link.rotation(rows, Link::BEST);
            let turn = (parent.0.conjugate() * goal).vector();
            let length = link.vector(rows, Link::BONE).length();
            apart = apart + turn.dot(turn) * length;
            // No joint moves further than this on the way.
            max_travel =
                max_travel + (last.conjugate() * link.rotation(rows, Link::BEST)).vector().length() * length_left;
            length_left = length_left - length;
        }
        // Rounding must not count as motion, or a still chain would creep while time stands still.
        let motion = ((target - parent.1 - last_error).length() - 1e-5).max(zero);
        let allowed = motion * (motion * motion * 2000.0 + 3.0) + dt * 2.0;
        let apart = apart.sqrt() * 2.0;
        let change = Q::from_array(rows.get_array(self.input_rows[0][1]));
        let is_behind = change.dot(change).above(0.0) & allowed.lt(apart);
        if !L::all(!is_behind) {
            let mut parent = base();
            for (index, link) in (0..self.bounds.len()).map(|index| (index, self.link(index))) {
                let last = link.rotation(rows, Link::LOCAL);
                let best = link.rotation(rows, Link::BEST);
                let local = Q::select(
                    is_behind,
                    self.apply_limits(index, last.slerp(best, allowed / apart.max(max_travel * 2.0))),
                    best,
                );
                link.set_rotation(rows, Link::BEST, local);
                parent = link.set_local(rows, parent, local);
            }
        }
        // A taut chain bows by the square root of its slack.
        (is_behind, allowed * 0.5 + motion.sqrt() * 0.7)
    }

    /// Turns the root by `lead`, and curls a straight chain that must shorten, which no pass could do.
    #[inline(always)]
    fn pre_bend<L: Lane>(&self, rows: &mut Rows<'_, L>, lead: Q<L>, hinge: V3<L>, posed: L, distance: L) {
        let count = self.bounds.len();
        // An arc that turns by θ is shorter than its length by θ² / 24.
        let curl = ((posed - distance).max(L::splat(0.0)) * 24.0).sqrt() * ramp(posed, L::splat(0.95), L::splat(1.0));
        let inner_joints = (count - 1) as f32;
        let bend = self.bend_across(rows, hinge, curl * (inner_joints / count as f32));
        let mut parent = base();
        for index in 0..count {
            let link = self.link(index);
            let own = link.rotation(rows, Link::CHAIN_ROTATION).conjugate().rotate(bend);
            let (lead, share) = if index == 0 { (lead, -0.5) } else { (Q::identity(), 1.0 / inner_joints) };
            let local = lead * link.rotation(rows, Link::LOCAL) * Q::from_expmap(own * L::splat(share));
            parent = link.set_local(rows, parent, self.apply_limits(index, local));
        }
    }

    /// The rotation vector that bends a chain by `angle` about `hinge`, from its first bone to its last. One that is
    /// posed a little the wrong way, as a knee past straight is, also comes round by the side.
    #[inline(always)]
    fn bend_across<L: Lane>(&self, rows: &Rows<'_, L>, hinge: V3<L>, angle: L) -> V3<L> {
        let zero = L::splat(0.0);
        let one = L::splat(1.0);
        let first = self.link(0).direction(rows);
        let last = self.link(self.bounds.len() - 1).direction(rows);
        let wrong_way = last.cross(first).dot(hinge).max(zero);
        let is_slight = one - ramp(wrong_way, L::splat(0.5 * OVERSTRETCHED_SINE), L::splat(OVERSTRETCHED_SINE));
        let wrong_way = wrong_way * is_slight;
        let crossover = ramp(angle, zero, wrong_way * 2.0);
        let sideways = wrong_way * crossover * (one - crossover) * 4.0;
        hinge * (angle + wrong_way * crossover * 2.0) + first.cross(hinge) * sideways
    }

    #[inline(always)]
    fn restart_within_limits<L: Lane>(&self, rows: &mut Rows<'_, L>, restart: usize) {
        let mut parent = base();
        for (index, bounds) in self.bounds.iter().enumerate() {
            // The middle of every range first, and then scattered places.
            let bits = mix64((restart * 65_536 + index) as u64).to_le_bytes();
            let fractions =
                V3::from_array([0, 1, 2].map(|i| if restart == 0 { 0.5 } else { f32::from(bits[i]) / 255.0 }));
            let local = match bounds {
                Some(bounds) => Q::splat(bounds.rotation(bounds.inside(fractions))),
                None if restart < RESTARTS_AFTER_A_MISS => self.link(index).rotation(rows, Link::LOCAL),
                // A free joint can hold the chain in a local minimum too.
                None => Q::splat(Q::from_array([0, 1, 2, 3].map(|i| f32::from(bits[i]) - 127.5)).normalized()),
            };
            parent = self.link(index).set_local(rows, parent, local);
        }
    }

    /// FABRIK's two passes, on positions only. The backward pass finds where each joint would be if the tip were
    /// dragged to the target.
    #[inline(always)]
    fn position_passes<L: Lane>(&self, rows: &mut Rows<'_, L>, target: V3<L>) {
        let mut goal = target;
        for index in (0..self.bounds.len()).rev() {
            let link = self.link(index);
            let start = self.start_of(rows, index);
            let end = link.vector(rows, Link::END);
            link.set_vector(rows, Link::GOAL, goal);
            goal = goal + drag_bone(start - end, goal - end);
        }
        // The forward pass, from the root, which stays where it is.
        let mut at = V3::splat(V3::ZERO);
        let mut previous = goal;
        for link in (0..self.bounds.len()).map(|index| self.link(index)) {
            let end = link.vector(rows, Link::GOAL);
            at = at + drag_bone(end - previous, at - previous);
            previous = end;
            link.set_vector(rows, Link::GOAL, at);
        }
    }

    /// Sets goals that turn each bone towards the target's direction, as far as it takes for the tip to reach that far.
    #[inline(always)]
    fn straighten<L: Lane>(&self, rows: &mut Rows<'_, L>, target: V3<L>) {
        phase!(L, {
            let one = L::splat(1.0);
            let axis = target.normalized_or(target);
            let distance = target.length();
            // The slack goes with the square of the bones' angles, so none must be left by rounding.
            let bend_kept = ((one - distance - 1e-6).max(L::splat(0.0))
                / (one - self.tip(rows).dot(axis)).max(L::splat(1e-9)))
            .min(one)
            .sqrt();
            let mut at = V3::splat(V3::ZERO);
            for index in 0..self.bounds.len() {
                let bone = self.link(index).vector(rows, Link::END) - self.start_of(rows, index);
                let length = bone.length();
                at = at + (axis * length).mix(bone, bend_kept).normalized_or(axis) * length;
                self.link(index).set_vector(rows, Link::GOAL, at);
            }
        })
    }

    /// Turns each joint, within its limits, so that the next one points at its goal.
    #[inline(always)]
    fn rotate_to_goals<L: Lane>(&self, rows: &mut Rows<'_, L>) {
        phase!(L, {
            let mut parent = base::<L>();
            for index in 0..self.bounds.len() {
                let link = self.link(index);
                let local = link.rotation(rows, Link::LOCAL);
                let bone = link.vector(rows, Link::BONE);
                let from = bone.normalized_or(V3::splat(V3::new(0.0, 1.0, 0.0)));
                let to =
                    (parent.0 * local).conjugate().rotate(link.vector(rows, Link::GOAL) - parent.1).normalized_or(from);
                let swung = (local * Q::arc(from, to, from.perpendicular())).normalized();
                parent = link.set_local(
                    rows,
                    parent,
                    self.apply_limits(index, Q::select(bone.dot(bone).above(1e-12), swung, local)),
                );
            }
        })
    }

    #[inline(always)]
    pub(super) fn start_of<L: Lane>(&self, rows: &Rows<'_, L>, index: usize) -> V3<L> {
        if index == 0 { V3::splat(V3::ZERO) } else { self.link(index - 1).vector(rows, Link::END) }
    }
}

/// A bone whose near end has been moved by `shift`. It points at where its far end was, but as if it were longer by
/// the shift, so that an end that is moved on to or past the other does not flip it.
#[inline(always)]
fn drag_bone<L: Lane>(bone: V3<L>, shift: V3<L>) -> V3<L> {
    let length = bone.length();
    (bone * (shift.length() * length.reciprocal_or(0.0) + 1.0) - shift).normalized_or(bone) * length
}
