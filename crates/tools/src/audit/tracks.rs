//! Where the hips and the toes are in each frame of a run, before and after each operator that moves them.

use std::collections::BTreeSet;

use glam::{Affine3A, Vec3};
use kinerig_anim::{CollectVec, Value, portable};
use kinerig_compiler::document::Element;
use kinerig_host::Character;
use kinerig_runtime::ReadingRole;

use super::pose::Pose;
use super::run::Run;
use super::subject::{SIMULATING, Subject, port};

/// The index of the hips among the tracked joints. The toes follow.
pub(super) const HIPS: usize = 0;

/// One frame. Positions are in the world, in metres.
pub(super) struct Sample {
    /// The tracked joints in the given motion, and then after each of [`Tracks::writers`].
    pub positions: Vec<Vec<Vec3>>,
    /// How far each of [`Tracks::root_movers`] has carried each tracked joint in this frame.
    pub carried: Vec<Vec<Vec3>>,
    /// The height of the pose's own floor.
    pub floor: f32,
    /// The ground's height under each tracked joint, where the host gives that as an input.
    pub host_heights: Vec<Option<f32>>,
    /// The level direction that the hips face in the given motion.
    pub facing: Vec3,
    /// Whether the frame says nothing about feet and hips: the host teleported, or a simulation has the body.
    pub is_exempt: bool,
}

impl Sample {
    pub fn given(&self, point: usize) -> Vec3 {
        self.positions[0][point]
    }

    pub fn rigged(&self, point: usize) -> Vec3 {
        self.positions[self.positions.len() - 1][point]
    }
}

pub(super) struct Tracks<'a> {
    pub run: &'a Run<'a>,
    pub joints: Vec<usize>,
    /// The operators that write those joints or any above them, in the order in which they run.
    pub writers: Vec<usize>,
    /// The operators that add to the root motion of the clips.
    pub root_movers: Vec<usize>,
    pub samples: Vec<Sample>,
}

fn toe_of(subject: &Subject<'_>, leg: &Element) -> Option<usize> {
    let name = leg.attribute("toe").or(leg.attribute("foot"))?;
    let part = || subject.body.joint(name.strip_prefix('@')?.trim_end_matches('?').parse().ok()?);
    subject.skeleton().find(name).or_else(part)
}

/// The joints that stand on the ground: those that a `foot-ik` names, or else the body's.
fn toes(subject: &Subject<'_>) -> Vec<usize> {
    let legs = subject.of_kind("foot-ik").flat_map(|operator| subject.elements[operator].children());
    let named = legs.map(|leg| toe_of(subject, leg));
    let mut toes: BTreeSet<usize> = named.collect::<Option<_>>().unwrap_or_default();
    for leg in &subject.body.legs {
        if !toes.iter().any(|&toe| subject.skeleton().ancestry(toe).any(|above| above == leg.upper)) {
            toes.insert(leg.tip());
        }
    }
    toes.into_iter().collect_vec()
}

impl<'a> Tracks<'a> {
    /// `None` for a body with no legs.
    pub fn new(run: &'a Run<'a>) -> Option<Self> {
        let subject = run.subject;
        let joints: Vec<usize> = std::iter::once(subject.body.hips?).chain(toes(subject)).collect_vec();
        let above: BTreeSet<usize> = joints.iter().flat_map(|&joint| subject.skeleton().ancestry(joint)).collect();
        let writes = subject.rig.driven().iter().filter(|write| subject.is_added(write));
        let writes = writes.filter(|write| write.joint.is_some_and(|joint| above.contains(&joint)));
        let mut writers: Vec<usize> = writes.map(|write| write.operator).collect_vec();
        writers.dedup();
        let root_movers = subject.of_kind("motion-matching").chain(subject.of_kind("move-root")).collect_vec();
        (joints.len() > 1).then_some(Self { run, joints, writers, root_movers, samples: Vec::new() })
    }

    pub fn observe(&mut self, character: &Character, teleports: bool) {
        let subject = self.run.subject;
        let unit = subject.model.unit;
        let to_world = Affine3A::from_scale(Vec3::splat(unit)) * character.root().to_affine();
        let mut pose = Pose::of(character);
        let mut matrices = subject.skeleton().model_matrices(&pose.locals);
        let in_world =
            |matrices: &[Affine3A], joint: usize| to_world.transform_point3(matrices[joint].translation.into());
        let tracked = |matrices: &[Affine3A]| self.joints.iter().map(|&own| in_world(matrices, own)).collect_vec();
        let mut positions = vec![tracked(&matrices)];
        let mut is_exempt = teleports;
        for &writer in self.writers.iter().rev() {
            pose.undo(character, |write| write.operator == writer);
            matrices = subject.skeleton().model_matrices(&pose.locals);
            let before = tracked(&matrices);
            let has_moved = before.iter().zip(&positions[0]).any(|(a, b)| a.distance(*b) > 1e-4);
            is_exempt |= has_moved && SIMULATING.contains(&subject.operator(writer).kind);
            positions.insert(0, before);
        }
        let across = match subject.body.legs[..] {
            [left, right, ..] => in_world(&matrices, left.upper) - in_world(&matrices, right.upper),
            _ => to_world.transform_vector3(subject.body.left),
        };
        let facing = across.cross(Vec3::Y).normalize_or_zero() * if subject.body.is_mirrored { -1.0 } else { 1.0 };

        let carried_by = |&operator: &usize| {
            let vector = |role, name| match port(character, operator, role, Some(name)) {
                Some(Value::Vec3(vector)) => portable::rotate(character.root().rotation(), vector),
                Some(Value::Float(turn)) => turn * Vec3::Y,
                _ => Vec3::ZERO,
            };
            let (velocity, turn) = match subject.operator(operator).kind {
                "move-root" => (vector(ReadingRole::Input, "velocity"), vector(ReadingRole::Input, "turn")),
                _ => {
                    let along = |name, axis: Vec3| axis * vector(ReadingRole::Output, name).y;
                    let correction =
                        along("correction_left", subject.body.left) + along("correction_forward", subject.body.forward);
                    (portable::rotate(character.root().rotation(), correction), Vec3::ZERO)
                }
            };
            let step =
                |point: &Vec3| (velocity + turn.cross(*point - Vec3::from(to_world.translation))) * self.run.dt();
            positions[0].iter().map(step).collect_vec()
        };
        let carried = self.root_movers.iter().map(carried_by).collect_vec();
        let host_heights = self.joints.iter().map(|&joint| self.host_height(character, joint)).collect_vec();
        self.samples.push(Sample {
            positions,
            carried,
            host_heights,
            floor: to_world.translation.y,
            facing,
            is_exempt,
        });
    }

    /// The operators that move the tracked joints, in the order of [`Tracks::step`].
    pub fn movers(&self) -> Vec<usize> {
        [&self.root_movers[..], &self.writers].concat()
    }

    /// How a tracked joint moves into a frame if only the first `count` movers act. With none it is the given motion.
    pub fn step(&self, frame: usize, point: usize, count: usize) -> Vec3 {
        let sample = &self.samples[frame];
        let writers = count.saturating_sub(self.root_movers.len());
        let step = sample.positions[writers][point] - self.samples[frame.saturating_sub(1)].positions[writers][point];
        step - sample.carried.iter().skip(count).map(|carried| carried[point]).sum::<Vec3>()
    }

    /// Where a tracked joint is if only the first `count` movers act, apart from their share in the root's travel.
    pub fn position(&self, frame: usize, point: usize, count: usize) -> Vec3 {
        self.samples[frame].positions[count.saturating_sub(self.root_movers.len())][point]
    }

    /// The frames within `seconds` of one.
    pub fn around(&self, frame: usize, seconds: f32) -> std::ops::Range<usize> {
        let frames = (seconds / self.run.dt()).min(240.0) as usize;
        frame.saturating_sub(frames)..(frame + frames + 1).min(self.samples.len())
    }

    /// The ground's height at a position of a tracked joint. With no terrain it is the plane at 0, or for a root that is
    /// far from that, its own floor.
    pub fn ground(&self, frame: usize, point: usize, position: Vec3) -> f32 {
        let sample = &self.samples[frame];
        let reach = 0.4 * self.run.subject.extents.size;
        let under = match &self.run.options.ground {
            Some(terrain) => terrain.under(position + Vec3::Y * reach).map(|(height, _)| height),
            None => Some(0.0).filter(|_| sample.floor.abs() < 0.5 * reach),
        };
        sample.host_heights[point].or(under).unwrap_or(sample.floor)
    }

    /// The ground's height under a tracked toe, if the host gives that to its `<leg>` through an input.
    fn host_height(&self, character: &Character, joint: usize) -> Option<f32> {
        let subject = self.run.subject;
        let is_input = |text: &str| subject.rig.input(text.trim().trim_matches('`').trim_end_matches(".y")).is_some();
        subject.of_kind("foot-ik").find_map(|operator| {
            let mut legs = subject.elements[operator].children();
            let leg = legs
                .position(|leg| toe_of(subject, leg) == Some(joint) && leg.attribute("height").is_some_and(is_input))?;
            let height = character.readings(operator).find(|own| own.name == "height" && own.child == [leg])?;
            Some(height.value.floats()[0])
        })
    }
}
