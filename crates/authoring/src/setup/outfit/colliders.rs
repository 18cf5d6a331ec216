//! Capsules that fill a body's skin.

use glam::{Vec2, Vec3};
use kinerig_anim::CollectVec;

use super::chains::nearest_on;
use crate::setup::survey::Survey;

/// The share of a part's vertices on each side that may stick out of its capsule, as a nose or a buckle does.
const OUTLIERS: f32 = 0.03;
/// A part that is this much wider than deep gets two capsules side by side, and one that is wider still gets a third,
/// which fills the groove between them.
const FLAT: f32 = 1.2;
const GROOVED: f32 = 1.5;
/// Capsules grow until they hold this share of their part's vertices, but by no more than this share of their radius.
const COVERED: f32 = 0.7;
const MAX_GROWTH: f32 = 0.2;
const MIN_VERTICES: usize = 6;

#[derive(Clone, Copy)]
pub(super) struct Capsule {
    /// The joint that carries each end.
    pub joints: [usize; 2],
    /// In model space.
    pub centres: [Vec3; 2],
    pub radii: [f32; 2],
}

impl Capsule {
    /// How deep a point is inside it, the direction out, and how far along the capsule that is from 0 to 1.
    pub fn depth(&self, point: Vec3) -> (f32, Vec3, f32) {
        let (centre, along) = nearest_on(self.centres, point);
        let radius = self.radii[0] + (self.radii[1] - self.radii[0]) * along;
        // The side of a cone is further from its axis than its balls are at the same place.
        let slope = (self.radii[1] - self.radii[0]) / self.centres[0].distance(self.centres[1]).max(1e-6);
        let widening = 1.0 / (1.0 - (slope * slope).min(0.5)).sqrt();
        (radius * widening - centre.distance(point), (point - centre).normalize_or_zero(), along)
    }

    /// What `mirror="true"` makes of it.
    pub fn mirrored(&self, survey: &Survey<'_>) -> Self {
        let joints = self.joints.map(|joint| survey.opposite(joint));
        let offset = |end: usize| survey.reflected(self.centres[end] - survey.positions[self.joints[end]]);
        Self { joints, centres: [0, 1].map(|end| survey.positions[joints[end]] + offset(end)), radii: self.radii }
    }

    /// How far its surface is from another's at most. It is infinite for one on other joints.
    pub fn difference(&self, other: &Self) -> f32 {
        let at =
            |end: usize| self.centres[end].distance(other.centres[end]) + (self.radii[end] - other.radii[end]).abs();
        if self.joints == other.joints { at(0).max(at(1)) } else { f32::INFINITY }
    }

    /// Withdraws its surface from a point by `depth`, and leaves the opposite side where it is.
    pub fn withdraw(&mut self, point: Vec3, depth: f32) {
        let (_, out, along) = self.depth(point);
        let shares = if self.centres[0] == self.centres[1] { [1.0; 2] } else { [1.0 - along, along] };
        let effect = shares[0] * (1.0 - along) + shares[1] * along;
        for (end, share) in shares.into_iter().enumerate() {
            let step = 0.5 * depth * share / effect;
            self.radii[end] -= step;
            self.centres[end] -= out * step;
        }
    }
}

/// The middle and the half widths of some numbers, without the outliers.
fn extent(mut numbers: Vec<f32>) -> (f32, f32) {
    tiny_sort::stable::sort_by(&mut numbers, f32::total_cmp);
    let skipped = (numbers.len() as f32 * OUTLIERS) as usize;
    let [low, high] = [numbers[skipped], numbers[numbers.len() - 1 - skipped]];
    (low.midpoint(high), 0.5 * (high - low))
}

/// What to fit capsules to.
struct Segment {
    joints: [usize; 2],
    points: Vec<Vec3>,
    /// Whether the skin closes at each end, as at the top of the head. An open end lies at its joint.
    is_closed: [bool; 2],
    may_split: bool,
}

/// The capsules of the head, the neck, the trunk and the limbs. `is_loose` tells the joints whose skin swings.
pub(super) fn fit_colliders(survey: &Survey<'_>, is_loose: &[bool]) -> Vec<Capsule> {
    let body = &survey.body;
    let Some(hips) = body.hips.filter(|_| !body.legs.is_empty()) else { return Vec::new() };
    let chest = body.chest().unwrap_or(hips);
    let waist = body.spine.get(body.spine.len().saturating_sub(1) / 2).copied().filter(|&waist| waist != chest);
    let mut segments = Vec::new();
    let mut add = |joints: [usize; 2], is_closed: [bool; 2], may_split: bool| {
        segments.push(Segment { joints, points: Vec::new(), is_closed, may_split });
    };
    if let Some(head) = body.head {
        add([head, head], [true; 2], false);
        body.neck.first().into_iter().for_each(|&neck| add([neck, head], [false; 2], false));
    }
    match waist {
        Some(waist) => {
            add([waist, chest], [false, true], true);
            add([hips, waist], [true, false], true);
        }
        None => add([hips, chest], [true; 2], true),
    }
    for limb in body.arms.iter().chain(&body.legs) {
        add([limb.upper, limb.lower], [false; 2], false);
        add([limb.lower, limb.end], [false; 2], false);
    }

    let ends = body.arms.iter().chain(&body.legs).map(|limb| limb.end).collect_vec();
    let mut owners = vec![None; is_loose.len()];
    for &joint in survey.model.skeleton.order() {
        let inherited = survey.parent(joint).and_then(|parent| owners[parent]);
        let owner = segments.iter().position(|segment| segment.joints[0] == joint).or(inherited);
        owners[joint] = owner.filter(|_| !is_loose[joint] && !ends.contains(&joint));
        if let Some(owner) = owners[joint] {
            segments[owner].points.extend_from_slice(&survey.points[joint]);
        }
    }
    segments.retain(|segment| segment.points.len() >= MIN_VERTICES);
    let fitted = segments.iter().flat_map(|segment| segment.capsules(survey)).collect_vec();
    fitted.iter().map(|capsule| evened(survey, capsule, &fitted)).collect_vec()
}

/// The mean of a capsule and the mirror image of its twin, if they are nearly the same. A capsule in the middle is its
/// own twin.
fn evened(survey: &Survey<'_>, capsule: &Capsule, all: &[Capsule]) -> Capsule {
    let tolerance = 0.4 * capsule.radii[0].min(capsule.radii[1]);
    let images = all.iter().map(|other| other.mirrored(survey));
    let nearest = images.min_by(|a, b| capsule.difference(a).total_cmp(&capsule.difference(b)));
    let Some(image) = nearest.filter(|image| capsule.difference(image) < tolerance) else { return *capsule };
    Capsule {
        joints: capsule.joints,
        centres: [0, 1].map(|end| capsule.centres[end].midpoint(image.centres[end])),
        radii: [0, 1].map(|end| capsule.radii[end].midpoint(image.radii[end])),
    }
}

impl Segment {
    /// The direction of its length. A head's is whichever of the body's up and forward it is longer in.
    fn axis(&self, survey: &Survey<'_>) -> Vec3 {
        let [from, to] = self.joints.map(|joint| survey.positions[joint]);
        let length = |axis: Vec3| extent(self.points.iter().map(|point| point.dot(axis)).collect_vec()).1;
        let body = &survey.body;
        let longest = if length(body.up) > length(body.forward) { body.up } else { body.forward };
        if from.distance(to) > 0.01 * survey.size { (to - from).normalize() } else { longest }
    }

    fn capsules(&self, survey: &Survey<'_>) -> Vec<Capsule> {
        let origin = survey.positions[self.joints[0]];
        let axis = self.axis(survey);
        let sideways = if axis.dot(survey.body.left).abs() < 0.7 { survey.body.left } else { survey.body.forward };
        let across = sideways.reject_from_normalized(axis).normalize_or(axis.any_orthonormal_vector());
        let axes = [across, axis.cross(across), axis];
        let local = |point: &Vec3| Vec3::from(axes.map(|axis| axis.dot(*point - origin)));
        let points: Vec<Vec3> = self.points.iter().map(local).collect_vec();
        let (middle, half_length) = extent(points.iter().map(|point| point.z).collect_vec());

        let is_one_piece = self.joints[0] == self.joints[1];
        let sections = [-1.0, 1.0].map(|side: f32| {
            let half = points.iter().copied().filter(|point| (point.z - middle) * side >= 0.0).collect_vec();
            let own = if is_one_piece || half.len() < MIN_VERTICES { &points } else { &half };
            let [x, y] = [0, 1].map(|index| extent(own.iter().map(|point| point[index]).collect_vec()));
            (Vec2::new(x.0, y.0), Vec2::new(x.1, y.1))
        });
        let is_split = self.may_split && sections.iter().any(|(_, half)| half.x > FLAT * half.y);
        let radii = sections.map(|(_, half)| if is_split { half.min_element() } else { 0.5 * half.element_sum() });

        let mut places = self.joints.map(|joint| axis.dot(survey.positions[joint] - origin));
        if self.is_closed[0] {
            places[0] = middle - half_length + radii[0];
        }
        if self.is_closed[1] {
            places[1] = middle + half_length - radii[1];
        }
        if places[1] - places[0] < 0.3 * radii[0] {
            places = match self.is_closed {
                [true, false] => [places[0].min(places[1]), places[1]],
                [false, true] => [places[0], places[0].max(places[1])],
                [true, true] => [middle; 2],
                [false, false] => places,
            };
        }
        let capsule = |side: &f32| {
            let centres = [0, 1].map(|end| {
                let (centre, half) = sections[end];
                let x = centre.x + side * (half.x - radii[end]);
                origin + axes[0] * x + axes[1] * centre.y + axis * places[end]
            });
            Capsule { joints: self.joints, centres, radii }
        };
        let has_groove = (0..2).any(|end| sections[end].1.x > GROOVED * radii[end]);
        let sides: &[f32] = match (is_split, has_groove) {
            (true, true) => &[1.0, -1.0, 0.0],
            (true, false) => &[1.0, -1.0],
            (false, _) => &[0.0],
        };
        let mut capsules = sides.iter().map(capsule).collect_vec();
        let growth = self.excess(&capsules).clamp(0.0, MAX_GROWTH * radii[0].min(radii[1]));
        for capsule in &mut capsules {
            capsule.radii = radii.map(|radius| radius + growth);
        }
        capsules.retain(|own| own.radii[0].min(own.radii[1]) > 2e-3 * survey.size);
        capsules
    }

    /// How far the skin stands out of some capsules, as the corners of a square trunk do.
    fn excess(&self, capsules: &[Capsule]) -> f32 {
        let outside = |point: &Vec3| capsules.iter().map(|own| -own.depth(*point).0).fold(f32::MAX, f32::min);
        let mut distances = self.points.iter().map(outside).collect_vec();
        tiny_sort::stable::sort_by(&mut distances, f32::total_cmp);
        distances[(COVERED * distances.len() as f32) as usize]
    }
}
