//! Pops: jumps from one frame to the next that the motion given to the rig does not have.

use std::collections::{BTreeMap, VecDeque};

use glam::{Vec3, Vec4};
use kinerig_anim::{CollectVec, Limits, MapEach, Result, Type};
use kinerig_host::Character;
use kinerig_runtime::InputKind;

use super::blame::{
    Window, changes, input_jumps, joints_read, jump_path, output_jumps, switched_stage, value_changes,
    with_jumping_sources,
};
use super::fault::{Comparison, Fault, Faults, Scene};
use super::pose::{Channel, Pose, outlier};
use super::report::{FindingKind, Size};
use super::run::Run;
use super::subject::{SIMULATING, Subject};
use crate::formula::parse_value;

/// Eyes, lids and lips move within a frame or two by nature.
const QUICK_BY_NATURE: [&str; 4] = ["eyes", "blink", "lip-sync", "speech-motion"];
/// A suspect frame is played again at about this many steps a second.
const FINE_RATE: f64 = 480.0;
/// At a lower frame rate all motion looks sudden, so no pop is glaring.
const MIN_GLARING_RATE: f64 = 24.0;
/// A pop is a discontinuity if one of those steps has this share of it. Fast motion spreads over them.
const DISCONTINUOUS_SHARE: f32 = 0.4;
/// A pop of this many thresholds counts even if it takes the whole frame.
const GLARING: f32 = 4.0;
/// A blend of this many seconds spreads over several frames at any rate at which a pop is glaring.
const SLOW_BLEND: f32 = 0.2;
/// A simulated joint that pops by this many thresholds has done more than meet a collider.
const LEAP: f32 = 12.0;

struct Frame {
    character: Character,
    rigged: Pose,
    given: Pose,
    host: Pose,
    teleports: bool,
}

pub(super) struct PopCheck<'a> {
    run: &'a Run<'a>,
    /// Those of all joints and morphs.
    channels: Vec<Channel>,
    /// The last four.
    frames: VecDeque<Frame>,
    /// The severity of the worst pop that each channel has been reported for.
    reported: BTreeMap<Channel, f32>,
    /// The severity of the worst pop in the clip itself, and a note on it.
    in_clip: Option<(f32, String)>,
}

fn pop_in(channel: Channel, values: [Vec4; 4]) -> f32 {
    /// A smaller share of a frame's change is lost in the motion.
    const VISIBLE_SHARE: f32 = 0.25;
    if values[1] == values[2] {
        return 0.0;
    }
    let changes = changes(values, |from, to| channel.difference(from, to));
    Some(outlier(changes)).filter(|pop| *pop >= VISIBLE_SHARE * changes[1].length()).unwrap_or(0.0)
}

impl<'a> PopCheck<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        let skeleton = run.subject.skeleton();
        let joints = (0..skeleton.joints().len()).flat_map(Channel::of_joint);
        let morphs = run.subject.channels.iter().copied().filter(|channel| channel.joint().is_none());
        let channels = joints.chain(morphs).collect_vec();
        Self { run, channels, frames: VecDeque::new(), reported: BTreeMap::new(), in_clip: None }
    }

    fn window(&self) -> Window<'_> {
        std::array::from_fn(|index| &self.frames[index].character)
    }

    fn root_steps(&self) -> [Vec3; 3] {
        let positions =
            self.window().map_each(|character| character.root().translation() * self.run.subject.model.unit);
        changes(positions, |from, to| to - from)
    }

    /// Whether the host teleports the character, or jerks its root as up a stair. The rig then jumps to make up for it.
    fn is_displaced(&self) -> bool {
        self.frames.iter().any(|frame| frame.teleports)
            || outlier(self.root_steps()) > 0.5 * self.run.subject.thresholds.pop
    }

    /// Whether a channel is the place of the hips, and the root takes a stair in the frame before or after. They then
    /// jump against the root, in order not to in the world.
    fn follows_stair(&self, channel: Channel) -> bool {
        let threshold = self.run.subject.thresholds.pop;
        self.places_hips(channel)
            && self.root_steps().windows(2).any(|steps| (steps[1].y - steps[0].y).abs() > threshold)
    }

    fn places_hips(&self, channel: Channel) -> bool {
        self.run.subject.body.hips.map(Channel::Translation) == Some(channel)
    }

    fn pop(&self, channel: Channel, pose: impl Fn(&Frame) -> &Pose) -> f32 {
        pop_in(channel, std::array::from_fn(|index| pose(&self.frames[index]).get(channel)))
    }

    /// A pop as a multiple of the threshold. A small turn counts if it moves what the joint carries far enough.
    fn severity(&self, channel: Channel, pop: f32) -> f32 {
        let subject = self.run.subject;
        let by_angle = if channel.is_rotation() { pop / subject.thresholds.pop_angle } else { 0.0 };
        by_angle.max(pop * subject.extents.metres(channel) / subject.thresholds.pop)
    }

    /// The same, with a rotation judged by its angle alone.
    fn local_severity(&self, channel: Channel, pop: f32) -> f32 {
        if channel.is_rotation() { pop / self.run.subject.thresholds.pop_angle } else { self.severity(channel, pop) }
    }

    fn size(&self, channel: Channel, pop: f32) -> Size {
        let subject = self.run.subject;
        let is_turn = channel.is_rotation() && pop >= subject.thresholds.pop_angle;
        if is_turn { Size::angle(pop) } else { Size::length(pop * subject.extents.metres(channel)) }
    }

    pub fn observe(
        &mut self,
        index: usize,
        character: &Character,
        teleports: bool,
        faults: &mut Faults<'a>,
    ) -> Result<()> {
        let subject = self.run.subject;
        let rigged = Pose::of(character);
        let host = Pose { locals: character.pose_before(0).unwrap_or_else(|| rigged.locals.clone()), ..rigged.clone() };
        let given = subject.given_pose(character);
        self.frames.push_back(Frame { character: character.clone(), rigged, given, host, teleports });
        self.frames.drain(..self.frames.len().saturating_sub(4));
        if self.frames.len() < 4 || self.is_displaced() {
            return Ok(());
        }
        let frame = index - 1;
        let mut fine = Vec::new();
        for index in 0..self.channels.len() {
            let channel = self.channels[index];
            let pop = self.pop(channel, |frame| &frame.rigged);
            let severity = self.severity(channel, pop);
            if severity < 1.0 || self.reported.get(&channel).is_some_and(|reported| severity <= *reported) {
                continue;
            }
            if self.follows_stair(channel) {
                continue;
            }
            let is_given = self.pop(channel, |frame| &frame.given) > 0.5 * pop;
            if is_given && (subject.played_stage.is_none() || self.pop(channel, |frame| &frame.host) > 0.5 * pop) {
                self.note_in_clip(channel, pop, frame);
                continue;
            }
            let local_severity = self.local_severity(channel, pop);
            let (path, is_glaring) =
                if is_given { self.played_pop(local_severity) } else { self.added_pop(channel, local_severity) };
            if is_given && path.is_empty() {
                self.note_in_clip(channel, pop, frame);
            }
            let is_glaring = is_glaring && self.run.options.fps >= MIN_GLARING_RATE;
            if path.is_empty() || !(is_glaring || self.is_discontinuous(frame, channel, pop, &mut fine)?) {
                continue;
            }
            if let Some(input) = self.jumping_input(&path).filter(|_| !(is_given && self.states_change())) {
                faults.note(format!("the input `{input}` jumps, and the rig follows it"));
                continue;
            }
            let stage = path.last().and_then(|&writer| switched_stage(subject, self.window(), writer));
            let cause = stage.map(|stage| format!(", as the stage `{stage}` starts or stops")).unwrap_or_default();
            let sides = [&self.frames[1], &self.frames[2]];
            let roots = sides.map_each(|side| side.character.root());
            let fault = Fault {
                kind: FindingKind::Pop,
                size: self.size(channel, pop),
                severity,
                message: format!("{} jumps in one frame{cause}", subject.channel_name(channel)),
                culprits: subject.culprits(&path),
                stage: stage.map(str::to_owned),
                scene: Scene::Frame(self.run, frame),
                comparison: Comparison::over_time(sides.map_each(|side| side.rigged.clone()), roots, channel.joint()),
            };
            if !fault.is_allowed() {
                self.reported.insert(channel, severity);
            }
            faults.add(fault);
        }
        Ok(())
    }

    fn note_in_clip(&mut self, channel: Channel, pop: f32, frame: usize) {
        let severity = self.severity(channel, pop);
        if severity > self.in_clip.as_ref().map_or(GLARING, |worst| worst.0) {
            let what = self.run.subject.channel_name(channel);
            let size = self.size(channel, pop);
            let note = format!("the clip itself pops: {what} jumps by {size} {}", self.run.describe(frame));
            self.in_clip = Some((severity, note));
        }
    }

    /// The operators that add a pop to the given motion, and whether it counts without a closer look.
    fn added_pop(&self, channel: Channel, severity: f32) -> (Vec<usize>, bool) {
        let subject = self.run.subject;
        let path = jump_path(subject, self.window(), channel);
        if let Some(&simulation) = path.last().filter(|&&last| SIMULATING.contains(&subject.operator(last).kind)) {
            return (self.simulated_pop(simulation, severity), false);
        }
        let upstream = subject.with_upstream(path.clone());
        let has_kind = |operators: &[usize], kinds: &[&str]| {
            operators.iter().any(|&operator| kinds.contains(&subject.operator(operator).kind))
        };
        // What follows a simulated joint is as sudden as that.
        if has_kind(&path, &SIMULATING) {
            return (Vec::new(), false);
        }
        let read = upstream.iter().flat_map(|&operator| joints_read(subject, operator)).flat_map(Channel::of_joint);
        let given_severity = |channel: Channel| self.local_severity(channel, self.pop(channel, |frame| &frame.given));
        let passed_on = read.map(given_severity).fold(0.0, f32::max);
        if has_kind(&upstream, &QUICK_BY_NATURE) || passed_on >= (0.25 * severity).clamp(0.25, 1.0) {
            return (Vec::new(), false);
        }
        let is_glaring = severity >= GLARING && !self.has_fast_source(&path);
        (path, is_glaring)
    }

    /// A contact is sudden by nature. So a simulation pops only if one of its ports or its stage is switched, or if it
    /// leaps although the joints that it follows do not.
    fn simulated_pop(&self, simulation: usize, severity: f32) -> Vec<usize> {
        let subject = self.run.subject;
        let window = self.window();
        let is_switched = input_jumps(window, simulation) || switched_stage(subject, window, simulation).is_some();
        let read = joints_read(subject, simulation).into_iter().flat_map(Channel::of_joint);
        let mut followed = read.filter(|&channel| subject.writers(channel).all(|writer| writer != simulation));
        let is_shaken = followed.any(|channel| self.severity(channel, self.pop(channel, |frame| &frame.rigged)) >= 1.0);
        if is_shaken || !(is_switched || severity >= LEAP) {
            return Vec::new();
        }
        let mut path = with_jumping_sources(subject, window, vec![simulation]);
        path.retain(|&operator| operator == simulation || subject.operator(operator).writes.is_empty());
        path
    }

    /// Whether the path starts at a joint that turns far in this frame, which a curve may squeeze into it.
    fn has_fast_source(&self, path: &[usize]) -> bool {
        let subject = self.run.subject;
        let sources = subject.with_upstream(path.to_vec()).into_iter();
        let sources = sources.filter(|&operator| subject.operator(operator).kind.starts_with("source-"));
        let mut channels = sources.flat_map(|operator| joints_read(subject, operator)).map(Channel::Rotation);
        channels.any(|channel| {
            let turn = channel.difference(self.frames[1].given.get(channel), self.frames[2].given.get(channel));
            turn.length() > subject.thresholds.pop_angle
        })
    }

    fn states_change(&self) -> bool {
        !self.frames[0].character.states().eq(self.frames[2].character.states())
    }

    /// The pose operators that put a pop into the motion that they play, and whether it counts without a closer look.
    /// There are none if a clip plays on, and so has the pop itself.
    fn played_pop(&self, severity: f32) -> (Vec<usize>, bool) {
        let subject = self.run.subject;
        let window = self.window();
        let mut playing = subject.with_upstream(subject.of_kind("set-pose").collect_vec());
        playing.retain(|&operator| subject.is_pose_operator(operator));
        let kind = |operator: usize| subject.operator(operator).kind;
        let is_active = |frame: usize, name: &str| window[frame].states().any(|state| state == name);
        let has_switched = |operator: usize| {
            let mut names = subject.elements[operator].children().filter_map(|child| child.attribute("name"));
            names.any(|name| is_active(0, name) != is_active(2, name))
                || kind(operator) == "motion-matching" && output_jumps(window, operator, Some("jumped"))
        };
        let is_mixing = |operator: usize| ["blend", "blend-space", "layer", "speed-control"].contains(&kind(operator));
        let has_skipped = |operator: usize| kind(operator) == "clip" && output_jumps(window, operator, Some("time"));
        let those = |test: &dyn Fn(usize) -> bool| playing.iter().copied().filter(|&own| test(own)).collect_vec();
        let suspects = [
            those(&has_switched),
            those(&|own| is_mixing(own) || has_skipped(own)),
            those(&|own| kind(own) == "input-pose"),
        ];
        let suspects = suspects.into_iter().find(|suspects| !suspects.is_empty()).unwrap_or_default();
        // Motion matching jumps so often that some jumps fall on a jerk of a clip, which a long blend did not cause.
        let blends_slowly = |&operator: &usize| {
            let is_slow = |name: &str| {
                let seconds =
                    subject.elements[operator].attribute(name).map(|own| parse_value(own, &Limits::default()));
                seconds.is_none_or(|seconds| seconds.is_ok_and(|seconds| seconds.floats()[0] >= SLOW_BLEND))
            };
            kind(operator) == "motion-matching" && is_slow("duration") && is_slow("mirror-duration")
        };
        let is_glaring = severity >= GLARING && self.states_change() && !suspects.iter().all(blends_slowly);
        (with_jumping_sources(subject, window, suspects), is_glaring)
    }

    /// `fine` keeps the poses of the window in short steps and the root's height in each, for the other channels of this frame.
    fn is_discontinuous(&self, frame: usize, channel: Channel, pop: f32, fine: &mut Vec<(Pose, f32)>) -> Result<bool> {
        let parts = (FINE_RATE / self.run.options.fps).clamp(4.0, 512.0) as usize;
        let subject = self.run.subject;
        if fine.is_empty() {
            let keep = &mut |character: &Character| {
                fine.push((Pose::of(character), character.root().translation().y * subject.model.unit))
            };
            keep(&self.frames[0].character);
            self.run.play_finely(&self.frames[0].character, frame - 1..frame + 2, parts, keep)?;
        }
        // The first short steps still hold what was left of a long one.
        Ok(fine.get(parts / 2..).unwrap_or_default().array_windows::<4>().any(|steps| {
            let takes_stair = self.places_hips(channel) && (steps[2].1 - steps[1].1).abs() > subject.thresholds.pop;
            let values = [&steps[0], &steps[1], &steps[2], &steps[3]].map_each(|(pose, _)| pose.get(channel));
            !takes_stair && pop_in(channel, values) >= DISCONTINUOUS_SHARE * pop
        }))
    }

    /// A number that the host makes jump, and that these operators read. A bool or a choice always jumps, so easing it is
    /// the rig's job.
    fn jumping_input(&self, path: &[usize]) -> Option<&'a str> {
        let subject: &'a Subject<'a> = self.run.subject;
        let upstream = subject.with_upstream(path.to_vec());
        let inputs = subject.rig.inputs().iter().enumerate();
        let mut numbers = inputs.filter(|(_, input)| input.kind.ty() != Type::Bool && input.kind != InputKind::Choice);
        let found = numbers.find(|(index, input)| {
            let values = self.window().map_each(|own| own.input(subject.rig.input_at(*index)).unwrap_or(input.default));
            let changes = value_changes(values);
            subject.reads_input(&upstream, input) && outlier(changes) > 0.5 * changes[1].length()
        });
        found.map(|(_, input)| input.name.as_str())
    }

    pub fn finish(self, faults: &mut Faults<'a>) {
        self.in_clip.into_iter().for_each(|(_, note)| faults.note(note));
    }
}
