//! Planted feet that the rig slides or lifts, and hips that it sinks or drags back.

use glam::Vec3;
use kinerig_anim::{CollectVec, MapEach, Result};

use super::contacts::{Contact, contacts, given_height, rest_height};
use super::fault::{Comparison, Fault, Faults, Scene, is_allowed};
use super::pose::Pose;
use super::report::{FeetSummary, FindingKind, Size};
use super::tracks::{HIPS, Tracks};

/// A foot that slides in the given motion must slide this many times as far before the rig has made it worse.
const WORSE: f32 = 1.25;
/// An operator is named if it adds this share of what the one that adds most does.
const BLAMED_SHARE: f32 = 0.25;
/// From heel to toe, as a share of the body's height.
const FOOT_LENGTH: f32 = 0.1;

/// A fault that passes its threshold.
struct Candidate {
    kind: FindingKind,
    metres: f32,
    threshold: f32,
    point: usize,
    message: String,
    /// Where it starts and where it is worst.
    frames: [usize; 2],
    /// From the one that adds most.
    operators: Vec<usize>,
}

struct FeetCheck<'t, 'a> {
    tracks: &'t Tracks<'a>,
    movers: Vec<usize>,
    /// The worst of each kind and cause.
    worst: Vec<Candidate>,
}

pub(super) fn check<'a>(tracks: &Tracks<'a>, faults: &mut Faults<'a>) -> Result<FeetSummary> {
    let mut check = FeetCheck { tracks, movers: tracks.movers(), worst: Vec::new() };
    let contacts = contacts(tracks);
    for contact in &contacts {
        check.slide(contact);
        check.float(contact);
    }
    let hips_sink = check.hips_sink();
    check.hips_offset();
    check.hips_pulled_by_root();

    let planted = || contacts.iter().flat_map(|contact| contact.frames.clone().map(|frame| (frame, contact.toe)));
    let planted_seconds = planted().count() as f32 * tracks.run.dt();
    let speed = |count: usize| {
        let distance: f32 = planted().map(|(frame, toe)| tracks.step(frame, toe, count).with_y(0.0).length()).sum();
        1000.0 * distance / planted_seconds.max(1e-6)
    };
    let summary = FeetSummary {
        planted_seconds,
        slide_mm_per_s: speed(check.movers.len()),
        given_slide_mm_per_s: speed(0),
        hips_sink_mm: 1000.0 * hips_sink,
    };
    check.note_given(&contacts, &summary, faults);
    check.report(faults)?;
    Ok(summary)
}

impl<'a> FeetCheck<'_, 'a> {
    fn name(&self, point: usize) -> &str {
        self.tracks.run.subject.joint_name(self.tracks.joints[point])
    }

    /// The movers that make a measure grow. It takes the number of movers that act.
    fn blame(&self, measure: impl Fn(usize) -> f32) -> Vec<usize> {
        let values: Vec<f32> = (0..=self.movers.len()).map(measure).collect_vec();
        let mut growths: Vec<(f32, usize)> =
            values.windows(2).map(|pair| pair[1] - pair[0]).zip(self.movers.clone()).collect_vec();
        tiny_sort::stable::sort_by(&mut growths, |a, b| b.0.total_cmp(&a.0));
        let least = growths.first().map_or(0.0, |most| BLAMED_SHARE * most.0);
        growths.into_iter().filter(|(growth, _)| *growth >= least).map(|(_, operator)| operator).collect_vec()
    }

    fn add(&mut self, candidate: Candidate) {
        let subject = self.tracks.run.subject;
        let cause = |own: &Candidate| {
            (own.kind, own.operators.first().copied(), is_allowed(own.kind, &subject.culprits(&own.operators)))
        };
        match self.worst.iter_mut().find(|known| cause(known) == cause(&candidate)) {
            Some(known) if known.metres < candidate.metres => *known = candidate,
            Some(_) => {}
            None => self.worst.push(candidate),
        }
    }

    /// A toe's height above the ground, less that above the floor in the given motion. Near an edge it takes whichever
    /// ground under the foot fits best.
    fn lift(&self, frame: usize, toe: usize, count: usize) -> f32 {
        let tracks = self.tracks;
        let position = tracks.position(frame, toe, count);
        let reach = FOOT_LENGTH * tracks.run.subject.extents.size;
        let offsets = [Vec3::ZERO, Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z];
        let grounds = offsets.map(|offset| tracks.ground(frame, toe, position + offset * reach));
        let sole = position.y - given_height(tracks, frame, toe);
        sole - sole.clamp(grounds.into_iter().fold(f32::MAX, f32::min), grounds.into_iter().fold(f32::MIN, f32::max))
    }

    /// How far a toe gets from where it was planted, and the frame of that. A step through the air is no slide.
    fn travel(&self, contact: &Contact, count: usize) -> (f32, usize) {
        let tracks = self.tracks;
        // A short contact may lie wholly within such a step.
        let nearby = tracks.around(contact.frames.start, 0.3).start..contact.frames.end;
        let least_lift = nearby.map(|frame| self.lift(frame, contact.toe, count)).fold(f32::MAX, f32::min);
        let in_air = least_lift.max(0.0) + 0.5 * tracks.run.subject.thresholds.foot_float;
        let mut offset = Vec3::ZERO;
        let mut farthest = (0.0, contact.frames.start);
        for frame in contact.frames.clone().filter(|&frame| self.lift(frame, contact.toe, count) < in_air) {
            offset += tracks.step(frame, contact.toe, count).with_y(0.0);
            farthest = if offset.length() > farthest.0 { (offset.length(), frame) } else { farthest };
        }
        farthest
    }

    fn slide(&mut self, contact: &Contact) {
        let threshold = self.tracks.run.subject.thresholds.foot_slide;
        let (given, _) = self.travel(contact, 0);
        let (rigged, frame) = self.travel(contact, self.movers.len());
        if rigged > WORSE * given + threshold {
            self.add(Candidate {
                kind: FindingKind::FootSlide,
                metres: rigged - given,
                threshold,
                point: contact.toe,
                message: format!("`{}` slides while it is planted", self.name(contact.toe)),
                frames: [contact.frames.start - 1, frame],
                operators: self.blame(|count| self.travel(contact, count).0),
            });
        }
    }

    fn float(&mut self, contact: &Contact) {
        const SECONDS: f32 = 0.4;
        let tracks = self.tracks;
        let threshold = tracks.run.subject.thresholds.foot_float;
        let toe = contact.toe;
        // Bringing a foot that floats in the clip down to the ground is no fault.
        let error = |frame: usize, count: usize| {
            let lift = self.lift(frame, toe, count);
            let in_clip = given_height(tracks, frame, toe) - rest_height(tracks, toe);
            lift.abs().min((lift + in_clip).abs())
        };
        let added = |frame: usize| error(frame, self.movers.len()) - error(frame, 0);
        // It must last for most of a short contact, or for longer than a step takes.
        let errors: Vec<(f32, usize)> = contact.frames.clone().map(|frame| (added(frame), frame)).collect_vec();
        let length = ((SECONDS / tracks.run.dt()) as usize).clamp(1, (2 * errors.len()).div_ceil(3));
        // A toe that catches up with its place in the pose is taking a step.
        let gap =
            |frame: usize| (tracks.samples[frame].rigged(toe) - tracks.samples[frame].given(toe)).with_y(0.0).length();
        let stays = |stretch: &&[(f32, usize)]| {
            gap(tracks.around(stretch[0].1, 0.2).start) - gap(stretch[length - 1].1) < threshold
        };
        let least = errors
            .windows(length)
            .filter(stays)
            .filter_map(|stretch| stretch.iter().min_by(|a, b| a.0.total_cmp(&b.0)));
        let Some(&(metres, frame)) = least.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|most| most.0 > threshold) else {
            return;
        };
        let side = if self.lift(frame, toe, self.movers.len()) > 0.0 { "above" } else { "in" };
        self.add(Candidate {
            kind: FindingKind::FootFloat,
            metres,
            threshold,
            point: toe,
            message: format!("`{}` is {side} the ground while it is planted", self.name(toe)),
            frames: [frame; 2],
            operators: self.blame(|count| error(frame, count)),
        });
    }

    /// The largest value of a measure over the frames that count, and its frame.
    fn largest(&self, measure: impl Fn(usize) -> f32) -> (f32, usize) {
        let frames = (0..self.tracks.samples.len()).filter(|&frame| !self.tracks.samples[frame].is_exempt);
        frames.map(|frame| (measure(frame), frame)).fold((0.0, 0), |most, own| if own.0 > most.0 { own } else { most })
    }

    /// How far the ground under the feet lies below the root's floor and above it, in each frame.
    fn relief(&self) -> Vec<[f32; 2]> {
        let tracks = self.tracks;
        let relief = |frame: usize| {
            let sample = &tracks.samples[frame];
            let [mut below, mut above] = [0f32; 2];
            for point in 0..tracks.joints.len() {
                // On a slope the heel stands lower than the toe.
                let heel = sample.rigged(point) - sample.facing * (FOOT_LENGTH * tracks.run.subject.extents.size);
                for at in [sample.given(point), sample.rigged(point), heel] {
                    let height = tracks.ground(frame, point, at) - sample.floor;
                    below = below.max(-height);
                    above = above.max(height);
                }
            }
            [below, above]
        };
        let each: Vec<[f32; 2]> = (0..tracks.samples.len()).map(relief).collect_vec();
        // The hips make ready for a stair, and take time to recover from it.
        let near = |frame: usize| {
            [0, 1].map_each(|side| each[tracks.around(frame, 0.5)].iter().fold(0.0, |most, own| own[side].max(most)))
        };
        (0..each.len()).map(near).collect_vec()
    }

    fn hips_sink(&mut self) -> f32 {
        let tracks = self.tracks;
        let threshold = tracks.run.subject.thresholds.hips_sink;
        let relief = self.relief();
        let drop =
            |frame: usize, count: usize| tracks.position(frame, HIPS, 0).y - tracks.position(frame, HIPS, count).y;
        let required = |frame: usize| relief[frame][0] + 0.5 * relief[frame][1];
        let (metres, frame) = self.largest(|frame| drop(frame, self.movers.len()) - required(frame));
        if metres > threshold {
            self.add(Candidate {
                kind: FindingKind::HipsSink,
                metres,
                threshold,
                point: HIPS,
                message: "the hips are lower than the ground requires".to_owned(),
                frames: [frame; 2],
                operators: self.blame(|count| drop(frame, count)),
            });
        }
        metres
    }

    /// Hips that are held behind their place in the pose.
    fn hips_offset(&mut self) {
        const TRAVELLING: f32 = 0.3;
        let tracks = self.tracks;
        let thresholds = tracks.run.subject.thresholds;
        let relief = self.relief();
        let behind = |frame: usize, count: usize| {
            let offset = tracks.position(frame, HIPS, 0) - tracks.position(frame, HIPS, count);
            let velocity = tracks.step(frame, HIPS, self.movers.len()).with_y(0.0) / tracks.run.dt();
            let travel =
                if velocity.length() > TRAVELLING * thresholds.scale { velocity.normalize() } else { Vec3::ZERO };
            offset.dot(tracks.samples[frame].facing).max(offset.dot(travel))
        };
        // A body that tilts with a slope moves its hips along it.
        let (metres, frame) =
            self.largest(|frame| behind(frame, self.movers.len()) - relief[frame][0] - relief[frame][1]);
        if metres > thresholds.hips_drag {
            self.add(Candidate {
                kind: FindingKind::HipsDrag,
                metres,
                threshold: thresholds.hips_drag,
                point: HIPS,
                message: "the hips are held back".to_owned(),
                frames: [frame; 2],
                operators: self.blame(|count| behind(frame, count)),
            });
        }
    }

    /// Hips that go backwards in the world, further than the clip does, because motion matching corrects the root.
    fn hips_pulled_by_root(&mut self) {
        let tracks = self.tracks;
        let subject = tracks.run.subject;
        let matchers = subject.of_kind("motion-matching").count();
        let back =
            |frame: usize, count: usize| (-tracks.step(frame, HIPS, count).dot(tracks.samples[frame].facing)).max(0.0);
        let backwards =
            (1..tracks.samples.len()).filter(|&frame| back(frame, matchers) > 0.0 && !tracks.samples[frame].is_exempt);
        for span in backwards.collect_vec().chunk_by(|a, b| a + 1 == *b) {
            let distance = |count: usize| span.iter().map(|&frame| back(frame, count.min(matchers))).sum::<f32>();
            if distance(matchers) > WORSE * distance(0) + subject.thresholds.hips_drag {
                self.add(Candidate {
                    kind: FindingKind::HipsDrag,
                    metres: distance(matchers) - distance(0),
                    threshold: subject.thresholds.hips_drag,
                    point: HIPS,
                    message: "the hips are dragged backwards over the ground".to_owned(),
                    frames: [span[0] - 1, span[span.len() - 1]],
                    operators: self.blame(distance),
                });
            }
        }
    }

    fn note_given(&self, contacts: &[Contact], summary: &FeetSummary, faults: &mut Faults<'a>) {
        let tracks = self.tracks;
        let thresholds = tracks.run.subject.thresholds;
        let name = tracks.run.name();
        let slide = contacts.iter().map(|contact| self.travel(contact, 0).0).fold(0.0, f32::max);
        if contacts.is_empty() && !self.movers.is_empty() {
            faults.note(format!("in {name}, no foot is ever planted, so the feet are not judged"));
        } else if summary.given_slide_mm_per_s > 400.0 * thresholds.scale {
            faults.note(format!("{name} moves on the spot, so its planted feet travel over the ground"));
        } else if slide > thresholds.foot_slide {
            faults.note(format!("in {name}, planted feet slide by up to {}", Size::length(slide)));
        }
        let off_ground = |contact: &Contact| {
            let frame = contact.frames.start.midpoint(contact.frames.end);
            let in_clip = given_height(tracks, frame, contact.toe) - rest_height(tracks, contact.toe);
            (self.lift(frame, contact.toe, 0) + in_clip).abs()
        };
        let height = contacts.iter().map(off_ground).fold(0.0, f32::max);
        if height > 2.0 * thresholds.foot_float {
            faults.note(format!("in {name}, planted feet are up to {} off the ground", Size::length(height)));
        }
    }

    fn report(self, faults: &mut Faults<'a>) -> Result<()> {
        let run = self.tracks.run;
        let subject = run.subject;
        for Candidate { kind, metres, threshold, point, message, frames, operators } in self.worst {
            let [first, last] = &run.characters_at(frames)?;
            let focus = Some(self.tracks.joints[point]);
            let comparison = match frames[0] == frames[1] {
                true => Comparison::of_rig([subject.given_pose(last), Pose::of(last)], last.root(), focus),
                false => Comparison::over_time([first, last].map_each(Pose::of), [first.root(), last.root()], focus),
            };
            let mut operators = subject.with_upstream(operators);
            operators.retain(|&operator| !subject.is_pose_operator(operator) || self.movers.contains(&operator));
            faults.add(Fault {
                kind,
                size: Size::length(metres),
                severity: metres / threshold,
                message,
                culprits: subject.culprits(&operators),
                stage: None,
                scene: Scene::Frame(run, frames[1]),
                comparison,
            });
        }
        Ok(())
    }
}
