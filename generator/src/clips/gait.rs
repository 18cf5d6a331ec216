//! Procedural footsteps and body motion for a speed and turn rate over time. A planted foot does not slide.

use std::f64::consts::{PI, TAU};

use super::pose::{Pose, curl_fingers, solve_leg_ik};
use crate::bones::Bones;
use crate::math::{DVec3, Frame, dvec3, rotation_degrees, smoothstep};

/// In metres a second.
pub const WALK: f64 = 1.3;
pub const RUN: f64 = 3.8;
/// The root's path is integrated at this many steps a second, for this many seconds beyond both ends of the clip.
const RATE: f64 = 500.0;
const MARGIN: f64 = 2.0;
const SIDES: [&str; 2] = ["L", "R"];

#[derive(Clone, Copy)]
struct RootSample {
    position: DVec3,
    /// In degrees.
    heading: f64,
    /// In strides. The left foot lands at whole numbers.
    phase: f64,
}

/// A foot's time on the ground.
struct Stance {
    lands: f64,
    lifts: f64,
    position: DVec3,
    heading: f64,
}

pub struct Gait<'a> {
    bones: &'a Bones,
    motion: fn(f64) -> (f64, f64),
    samples: Vec<RootSample>,
    stances: [Vec<Stance>; 2],
}

fn lerp(a: f64, b: f64, t: f64) -> f64 {
    a + (b - a) * t
}

/// From 0 at a walk to 1 at a run.
fn run_blend(speed: f64) -> f64 {
    ((speed - WALK) / (RUN - WALK)).clamp(0.0, 1.0)
}

/// The lesser of two numbers, rounded off where they are within about `width`.
fn soft_min(a: f64, b: f64, width: f64) -> f64 {
    (a + b - ((a - b) * (a - b) + width * width).sqrt()) / 2.0
}

impl<'a> Gait<'a> {
    pub fn new(bones: &'a Bones, seconds: f64, motion: fn(f64) -> (f64, f64)) -> Self {
        let step = |sample: &RootSample, time: f64, dt: f64| {
            let (speed, rate) = motion(time + dt / 2.0);
            let strides = dt / lerp(1.08, 0.72, run_blend(speed));
            // The body is fastest as it falls onto a foot.
            let surge = 1.0 + 0.07 * libm::cos(2.0 * TAU * (sample.phase + strides / 2.0 - 0.03));
            let forward = rotation_degrees(DVec3::Y * (sample.heading + rate * dt / 2.0)) * DVec3::Z;
            let position = sample.position + forward * (speed * surge * dt);
            RootSample { position, heading: sample.heading + rate * dt, phase: sample.phase + strides }
        };
        let mut samples = vec![RootSample { position: DVec3::ZERO, heading: 0.0, phase: 0.0 }];
        (0..(MARGIN * RATE) as usize).for_each(|k| samples.push(step(&samples[k], -(k as f64) / RATE, -1.0 / RATE)));
        samples.reverse();
        for k in 0..((seconds + MARGIN) * RATE) as usize {
            samples.push(step(&samples[samples.len() - 1], k as f64 / RATE, 1.0 / RATE));
        }
        let mut gait = Self { bones, motion, samples, stances: Default::default() };
        gait.stances = [0, 1].map(|side| gait.footprints(side));
        gait
    }

    fn at(&self, time: f64) -> RootSample {
        let k = ((time + MARGIN) * RATE).clamp(0.0, (self.samples.len() - 2) as f64);
        let a = self.samples[k as usize];
        let b = self.samples[k as usize + 1];
        let t = k.fract();
        let position = a.position + (b.position - a.position) * t;
        RootSample { position, heading: lerp(a.heading, b.heading, t), phase: lerp(a.phase, b.phase, t) }
    }

    fn time_of(&self, phase: f64) -> f64 {
        let k = self.samples.partition_point(|sample| sample.phase < phase).clamp(1, self.samples.len() - 1);
        let a = self.samples[k - 1].phase;
        let b = self.samples[k].phase;
        ((k - 1) as f64 + (phase - a) / (b - a)) / RATE - MARGIN
    }

    /// A foot comes down where the body will be part of the way through its stance. One that is there already stays.
    fn footprints(&self, side: usize) -> Vec<Stance> {
        let first = self.samples[0].phase;
        let last = self.samples[self.samples.len() - 1].phase;
        let mut stances = Vec::<Stance>::new();
        for stride in first.floor() as i32..=last.ceil() as i32 {
            let phase = f64::from(stride) + side as f64 / 2.0;
            let lands = self.time_of(phase);
            let speed = (self.motion)(lands).0;
            let lifts = self.time_of(phase + lerp(0.6, 0.28, run_blend(speed).sqrt()));
            let RootSample { position, heading, .. } = self.at(lerp(lands, lifts, 0.42));
            let inward = [-1.0, 1.0][side] * 0.04 * (speed / WALK).min(1.3);
            let position = position + rotation_degrees(DVec3::Y * heading) * dvec3(inward, 0.0, 0.0);
            match stances.last_mut() {
                Some(last) if last.position.distance(position) < 0.01 && (last.heading - heading).abs() < 2.0 => {
                    last.lifts = lifts
                }
                _ => stances.push(Stance { lands, lifts, position, heading }),
            }
        }
        stances
    }

    /// The ankle in the world, the degrees by which the toes bend, and how far the foot is from being planted.
    fn foot(&self, side: usize, time: f64) -> (Frame, f64, f64) {
        let stances = &self.stances[side];
        let index = stances.partition_point(|stance| stance.lands <= time).max(1) - 1;
        let stride = |from: usize| match (stances.get(from), stances.get(from.wrapping_add(1))) {
            (Some(from), Some(to)) => (from.position.distance(to.position) / 1.4).min(1.4),
            _ => 0.0,
        };
        let (ankle, toe) = ["foot", "toe"].map(|name| self.bones.frame(&format!("{name}.{}", SIDES[side]))).into();
        // It lands on its heel, and leaves from its toes.
        let rolled = |index: usize, time: f64| {
            let Stance { lands, lifts, position, heading } = stances[index];
            let span = (lifts - lands).min(0.65);
            let pitch = 46.0 * stride(index).min(1.1) * smoothstep(lifts - span * 0.5, lifts + span * 0.15, time)
                - 16.0
                    * stride(index.wrapping_sub(1)).min(0.8)
                    * smoothstep(lands + span * 0.22, lands - span * 0.08, time);
            let pivot = if pitch > 0.0 { toe.origin } else { ankle.origin.with_y(0.0) - DVec3::Z * 0.05 };
            (
                position
                    + rotation_degrees(DVec3::Y * heading)
                        * (pivot + rotation_degrees(DVec3::X * pitch) * (ankle.origin - pivot)),
                heading,
                pitch,
            )
        };
        let (mut origin, mut heading, mut pitch) = rolled(index, time);
        let mut toes = pitch.max(0.0);
        let mut airborne = 0.0;
        if let Some(next) = stances.get(index + 1).filter(|_| time > stances[index].lifts) {
            let u = (time - stances[index].lifts) / (next.lands - stances[index].lifts);
            let (to, to_heading, to_pitch) = rolled(index + 1, time);
            let t = smoothstep(0.0, 1.0, u);
            let run = run_blend((self.motion)(time).0);
            let arch = libm::sin(PI * u * (1.3 - 0.3 * u));
            let lift = lerp(0.03 + 0.025 * stride(index), 0.3, run) * arch * arch;
            origin += (to - origin) * t + DVec3::Y * lift;
            heading = lerp(heading, to_heading, t);
            pitch = lerp(pitch, to_pitch, t) + 35.0 * run * arch * arch;
            toes *= smoothstep(0.4, 0.0, u);
            airborne = smoothstep(0.0, 0.2, u) * smoothstep(1.0, 0.8, u);
        }
        (
            Frame {
                origin,
                rotation: rotation_degrees(DVec3::Y * heading) * rotation_degrees(DVec3::X * pitch) * ankle.rotation,
            },
            toes,
            airborne,
        )
    }

    /// The pose of everything but the legs.
    fn body(&self, time: f64) -> Pose<'a> {
        let (speed, rate) = (self.motion)(time);
        let phase = self.at(time).phase;
        let stride = (speed / WALK).min(1.0);
        let run = run_blend(speed);
        let stepping = (speed / WALK + rate.abs() / 90.0).min(1.0);
        let swing = libm::cos(TAU * phase) * stride;
        let sway = libm::sin(TAU * (phase - 0.05)) * stepping;
        let breath = libm::sin(TAU * time / 4.0) * (1.0 - stepping);
        let acceleration = ((self.motion)(time + 0.1).0 - (self.motion)(time - 0.1).0) / 0.2;
        let lean = 2.0 * stride + 7.0 * run + 2.2 * acceleration;
        let bank = -0.05 * speed * rate;
        // A walker is highest above the planted foot, and a runner lowest.
        let bob = lerp(
            -0.016 * stride * libm::cos(2.0 * TAU * (phase - 0.03)),
            -0.032 * libm::cos(2.0 * TAU * (phase - 0.13)),
            run,
        );
        let shift = dvec3(
            lerp(0.02, 0.008, run) * sway + 0.006 * breath - 0.008 * bank,
            bob - 0.008 - 0.012 * stride - 0.04 * run,
            0.004 * lean,
        );
        let twist = lerp(5.0, 8.0, run) * swing;
        let mut pose = curl_fingers(Pose { shift, ..Pose::rest(self.bones) }, 0.25 + 0.4 * run)
            .with("hips", [lean * 0.6, -twist, bank * 0.7 + 2.0 * sway])
            .with("spine", [lean * 0.4, twist * 0.8, -1.5 * sway])
            .with("chest", [-0.8 * breath, twist + 0.03 * rate, -0.8 * sway])
            .with("head", [0.6 * breath - lean * 0.6, 0.1 * rate - twist * 0.7, -bank * 0.4]);
        for (side, sign) in SIDES.into_iter().zip([1.0, -1.0]) {
            let reach = -sign * libm::cos(TAU * (phase - 0.02 + 0.1 * run)) * stride;
            let upper = dvec3(
                lerp(17.0, 36.0, run) * reach - 3.0 * stride - 14.0 * run,
                8.0 * sign,
                (lerp(-35.0, -31.0, run) + breath) * sign,
            );
            pose.angles[self.bones.index(&format!("upper_arm.{side}"))] = upper;
            pose.angles[self.bones.index(&format!("forearm.{side}"))].x =
                lerp(8.0 + 6.0 * stride, 78.0, run) + lerp(9.0, 16.0, run) * reach;
        }
        pose
    }

    /// Each bone relative to its parent, with the root motion in the root bone.
    pub fn locals(&self, time: f64) -> Vec<Frame> {
        let bones = self.bones;
        let RootSample { position, heading, .. } = self.at(time);
        let root = Frame { origin: position, rotation: rotation_degrees(DVec3::Y * heading) };
        let mut locals = self.body(time).locals();
        let hips = bones.index("hips");
        let feet = [0, 1].map(|side| self.foot(side, time));
        locals[bones.index("root")] = root;
        let reach = 0.997 * (bones.get("thigh").length + bones.get("shin").length);
        let hip = |locals: &[Frame], side: &str| {
            root.then(locals[hips]).to_world(locals[bones.index(&format!("thigh.{side}"))].origin)
        };
        // The hips come down for a planted foot, and a foot in the air gives way.
        for (side, (foot, _, airborne)) in SIDES.into_iter().zip(feet) {
            let leg = hip(&locals, side) - foot.origin;
            let slack = (reach * reach - leg.with_y(0.0).length_squared()).max(0.3).sqrt() - leg.y;
            locals[hips].origin.y += soft_min(0.0, slack + 0.3 * airborne, 0.008);
        }
        for (side, (mut foot, toes, _)) in SIDES.into_iter().zip(feet) {
            let leg = foot.origin - hip(&locals, side);
            foot.origin -= leg.normalize() * (leg.length() - reach).max(0.0);
            let along = foot.rotation * DVec3::X;
            solve_leg_ik(
                bones,
                &mut locals,
                side,
                foot,
                (root.rotation * DVec3::Z * 2.0 + DVec3::Y.cross(along)).normalize(),
            );
            let toe = bones.index(&format!("toe.{side}"));
            let rest = bones.frame(&format!("foot.{side}")).rotation;
            locals[toe].rotation = rest.inverse() * rotation_degrees(DVec3::X * -toes) * bones.0[toe].frame.rotation;
        }
        locals
    }
}
