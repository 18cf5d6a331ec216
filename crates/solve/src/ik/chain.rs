//! FABRIK (Aristidou and Lasenby, 2011) on joint rotations, for a chain of any length.
//!
//! Its passes give the chain its shape. They converge slowly on a taut chain and stall against limits, so the last
//! millimetres are left to [`super::newton`]. Lengths are in shares of the chain's own.
//!
//! The larger functions are not inlined in a debug build, where a crowd's would then take 12 MB of stack.

use kinerig_math::{Lane, Q, Rows, V3, mix64};

use super::bounds::Bounds;
use super::{at_most, ramp};

const PASSES: usize = 4;
const RESTARTS: usize = 8;
/// A tip within this many tolerances has arrived, though the iterations ran out.
const ARRIVED: f32 = 25.0;

/// A joint that turns. Each has [`Chain::ROWS`] working rows, at these offsets.
#[derive(Clone, Copy)]
pub(super) struct Link(u32);

impl Link {
    /// Its local rotation, which is the result.
    pub const LOCAL: u32 = 0;
    /// Its rotation in the space of the chain's parent.
    pub const TURNED: u32 = 4;
    /// From it to the next joint, in its own axes.
    const BONE: u32 = 8;
    /// Where the next joint is.
    pub const END: u32 = 11;
    const WISH: u32 = 14;
    const KEPT: u32 = 17;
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

    /// Gives it a local rotation, under a parent whose rotation and end are `above`. Returns its own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn place<L: Lane>(self, rows: &mut Rows<'_, L>, above: (Q<L>, V3<L>), local: Q<L>) -> (Q<L>, V3<L>) {
        let turned = above.0 * local;
        let end = above.1 + turned.rotate(self.vector(rows, Self::BONE));
        self.set_rotation(rows, Self::LOCAL, local);
        self.set_rotation(rows, Self::TURNED, turned);
        self.set_vector(rows, Self::END, end);
        (turned, end)
    }
}

#[inline(always)]
pub(super) fn base<L: Lane>() -> (Q<L>, V3<L>) {
    (Q::identity(), V3::splat(V3::ZERO))
}

pub struct Chain {
    /// One for each joint but the tip.
    pub bounds: Vec<Option<Bounds>>,
    /// The rows of each such joint's posed rotation, of what the last frame multiplied its own by, which is zero before
    /// the first, and of its bone in its own axes.
    pub given: Vec<[u32; 3]>,
    /// The first working row.
    pub work: u32,
    /// In the root's axes: the way that a straight chain swings when it must shorten.
    pub fold: V3<f32>,
    pub iterations: usize,
    /// In the target's unit.
    pub tolerance: f32,
}

/// For each of a limited joint's three ways to turn: how the tip moves for a radian, then the radians that are free
/// backwards and forwards, and one row unused.
pub(super) const WAY: u32 = 6;

impl Chain {
    pub const ROWS: usize = Link::SCRATCH as usize + 3 * WAY as usize;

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

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bounded<L: Lane>(&self, index: usize, local: Q<L>) -> Q<L> {
        match &self.bounds[index] {
            Some(bounds) => bounds.rotation(bounds.clamp(bounds.measure(local))),
            None => local,
        }
    }

    /// `target` is measured from the root, in its parent's axes. `miss` is what the last frame returned: the way from the
    /// tip to the target. Lanes that are not `wanted` get any pose.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn solve<L: Lane>(&self, rows: &mut Rows<'_, L>, target: V3<L>, wanted: L::Mask, miss: V3<L>, dt: L) -> V3<L> {
        let mut length = L::splat(0.0);
        for [_, _, bone] in &self.given {
            length = length + V3::from_array(rows.get_array(*bone)).length();
        }
        let unit = length.reciprocal_or(0.0);
        let mut above = base();
        for (index, [posed, _, bone]) in self.given.iter().enumerate() {
            self.link(index).set_vector(rows, Link::BONE, V3::from_array(rows.get_array(*bone)) * unit);
            above = self.link(index).place(rows, above, self.bounded(index, Q::from_array(rows.get_array(*posed))));
        }
        let target = at_most(target * unit, L::splat(1.0));
        let tolerance = unit * self.tolerance;
        self.shape(rows, target);

        // Limits make local minima. From one it starts again inside the limits, and takes that result if it arrives.
        // The last attempt starts from the last frame's pose, if the answer has leapt away from that.
        let restarts = if self.bounds.iter().any(Option::is_some) { RESTARTS } else { 0 };
        let mut is_open = wanted;
        let mut leash = L::splat(0.0);
        for attempt in 0..restarts + 2 {
            if attempt > restarts {
                (is_open, leash) = self.trail(rows, target, miss, dt);
            }
            if attempt > 0 && L::all(!is_open) {
                continue;
            }
            if (1..=restarts).contains(&attempt) {
                self.start_inside(rows, attempt - 1);
            } else if attempt > 0 && restarts == 0 {
                self.straighten(rows, target);
                self.reach_out(rows);
            }
            self.refine(rows, (target, tolerance), is_open, attempt > 0 && restarts > 0);
            let mut has_arrived = (self.tip(rows) - target).length().le(tolerance * ARRIVED);
            for link in
                (0..self.bounds.len()).filter(|_| attempt > restarts && restarts > 0).map(|index| self.link(index))
            {
                let moved = link.vector(rows, Link::END) - link.vector(rows, Link::WISH);
                has_arrived = has_arrived & moved.length().le(leash);
            }
            for link in (0..self.bounds.len()).map(|index| self.link(index)) {
                let local = link.rotation(rows, Link::LOCAL);
                let kept = link.rotation(rows, Link::KEPT);
                let kept = if attempt == 0 { local } else { Q::select(is_open & has_arrived, local, kept) };
                link.set_rotation(rows, Link::KEPT, kept);
            }
            is_open = is_open & !has_arrived & target.dot(target).below(0.999);
        }
        let mut above = base();
        for link in (0..self.bounds.len()).map(|index| self.link(index)) {
            above = link.place(rows, above, link.rotation(rows, Link::KEPT));
        }
        target - above.1
    }

    /// Brings the tip near to the target, from the pose alone.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shape<L: Lane>(&self, rows: &mut Rows<'_, L>, target: V3<L>) {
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
        self.start(rows, lead, hinge, tip.length(), distance);
        for pass in 0..=PASSES {
            match pass {
                PASSES => self.straighten(rows, target),
                _ => self.reach_back(rows, target),
            }
            self.reach_out(rows);
        }
    }

    /// Goes from the last frame's pose towards the kept one, as far as the target's motion and time allow, and keeps
    /// that. Gives the lanes that did not get all the way, and how far their joints may be from last frame's places.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn trail<L: Lane>(&self, rows: &mut Rows<'_, L>, target: V3<L>, miss: V3<L>, dt: L) -> (L::Mask, L) {
        let mut above = base();
        let mut goal = Q::identity();
        let mut apart = L::splat(0.0);
        let zero = L::splat(0.0);
        let mut way = zero;
        let mut rest = L::splat(1.0);
        for (index, [posed, change, _]) in self.given.iter().enumerate() {
            let last = (Q::from_array(rows.get_array(*posed)) * Q::from_array(rows.get_array(*change))).normalized();
            let link = self.link(index);
            let last = self.bounded(index, last);
            above = link.place(rows, above, last);
            link.set_vector(rows, Link::WISH, above.1);
            goal = goal * link.rotation(rows, Link::KEPT);
            let turn = (above.0.conjugate() * goal).vector();
            let length = link.vector(rows, Link::BONE).length();
            apart = apart + turn.dot(turn) * length;
            // No joint moves further than this on the way.
            way = way + (last.conjugate() * link.rotation(rows, Link::KEPT)).vector().length() * rest;
            rest = rest - length;
        }
        // Rounding must not count as motion, or a still chain would creep while time stands still.
        let motion = ((target - above.1 - miss).length() - 1e-5).max(zero);
        let allowed = motion * (motion * motion * 2000.0 + 3.0) + dt * 2.0;
        let apart = apart.sqrt() * 2.0;
        let change = Q::from_array(rows.get_array(self.given[0][1]));
        let is_behind = change.dot(change).above(0.0) & allowed.lt(apart);
        if !L::all(!is_behind) {
            let mut above = base();
            for (index, link) in (0..self.bounds.len()).map(|index| (index, self.link(index))) {
                let last = link.rotation(rows, Link::LOCAL);
                let kept = link.rotation(rows, Link::KEPT);
                let local =
                    Q::select(is_behind, self.bounded(index, last.slerp(kept, allowed / apart.max(way * 2.0))), kept);
                link.set_rotation(rows, Link::KEPT, local);
                above = link.place(rows, above, local);
            }
        }
        // A taut chain bows by the root of its slack.
        (is_behind, allowed * 0.5 + motion.sqrt() * 0.7)
    }

    /// Turns the root by `lead`, and curls a straight chain that must shorten, which no pass could do.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn start<L: Lane>(&self, rows: &mut Rows<'_, L>, lead: Q<L>, hinge: V3<L>, posed: L, distance: L) {
        let count = self.bounds.len();
        // An arc that turns by θ is shorter than its length by θ² / 24.
        let curl = ((posed - distance).max(L::splat(0.0)) * 24.0).sqrt() * ramp(posed, L::splat(0.95), L::splat(1.0));
        let each = curl * (1.0 / count as f32);
        let mut above = base();
        for index in 0..count {
            let link = self.link(index);
            let own = link.rotation(rows, Link::TURNED).conjugate().rotate(hinge);
            let (lead, angle) = if index == 0 { (lead, (each - curl) * 0.5) } else { (Q::identity(), each) };
            let local = lead * link.rotation(rows, Link::LOCAL) * Q::about(own, angle);
            above = link.place(rows, above, self.bounded(index, local));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn start_inside<L: Lane>(&self, rows: &mut Rows<'_, L>, restart: usize) {
        let mut above = base();
        for (index, bounds) in self.bounds.iter().enumerate() {
            // The middle of every range first, and then scattered places.
            let bits = mix64((restart * 65_536 + index) as u64).to_le_bytes();
            let share = V3::from_array([0, 1, 2].map(|i| if restart == 0 { 0.5 } else { f32::from(bits[i]) / 255.0 }));
            let local = match bounds {
                Some(bounds) => Q::splat(bounds.rotation(bounds.inside(share))),
                None => self.link(index).rotation(rows, Link::LOCAL),
            };
            above = self.link(index).place(rows, above, local);
        }
    }

    /// FABRIK's first half: where each joint would be if the tip were dragged to the target.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reach_back<L: Lane>(&self, rows: &mut Rows<'_, L>, target: V3<L>) {
        let mut wish = target;
        for index in (0..self.bounds.len()).rev() {
            let link = self.link(index);
            let start = self.start_of(rows, index);
            let end = link.vector(rows, Link::END);
            link.set_vector(rows, Link::WISH, wish);
            wish = wish + dragged(start - end, wish - end);
        }
        // The second half, from the root, which stays.
        let mut at = V3::splat(V3::ZERO);
        let mut was = wish;
        for link in (0..self.bounds.len()).map(|index| self.link(index)) {
            let end = link.vector(rows, Link::WISH);
            at = at + dragged(end - was, at - was);
            was = end;
            link.set_vector(rows, Link::WISH, at);
        }
    }

    /// Wishes each bone nearer to the target's direction, as far as it takes for the tip to get that far.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn straighten<L: Lane>(&self, rows: &mut Rows<'_, L>, target: V3<L>) {
        let one = L::splat(1.0);
        let axis = target.normalized_or(target);
        let distance = target.length();
        // The slack goes with the square of the bones' angles, so none must be left by rounding.
        let kept = ((one - distance - 1e-6).max(L::splat(0.0)) / (one - self.tip(rows).dot(axis)).max(L::splat(1e-9)))
            .min(one)
            .sqrt();
        let mut at = V3::splat(V3::ZERO);
        for index in 0..self.bounds.len() {
            let bone = self.link(index).vector(rows, Link::END) - self.start_of(rows, index);
            let length = bone.length();
            at = at + (axis * length).mix(bone, kept).normalized_or(axis) * length;
            self.link(index).set_vector(rows, Link::WISH, at);
        }
    }

    /// Turns each joint towards where the next one is wished, within its limits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reach_out<L: Lane>(&self, rows: &mut Rows<'_, L>) {
        let mut above = base::<L>();
        for index in 0..self.bounds.len() {
            let link = self.link(index);
            let local = link.rotation(rows, Link::LOCAL);
            let bone = link.vector(rows, Link::BONE);
            let from = bone.normalized_or(V3::splat(V3::new(0.0, 1.0, 0.0)));
            let to = (above.0 * local).conjugate().rotate(link.vector(rows, Link::WISH) - above.1).normalized_or(from);
            let swung = (local * Q::arc(from, to, from.perpendicular())).normalized();
            above = link.place(rows, above, self.bounded(index, Q::select(bone.dot(bone).above(1e-12), swung, local)));
        }
    }

    #[inline(always)]
    pub(super) fn start_of<L: Lane>(&self, rows: &Rows<'_, L>, index: usize) -> V3<L> {
        if index == 0 { V3::splat(V3::ZERO) } else { self.link(index - 1).vector(rows, Link::END) }
    }
}

/// A bone whose near end has been moved by `shift`. It points at where its far end was, but as if it were longer by
/// the shift, so that an end that is moved on to or past the other does not flip it.
#[inline(always)]
fn dragged<L: Lane>(bone: V3<L>, shift: V3<L>) -> V3<L> {
    let length = bone.length();
    (bone * (shift.length() * length.reciprocal_or(0.0) + 1.0) - shift).normalized_or(bone) * length
}
