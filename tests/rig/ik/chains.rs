//! `fabrik`.

use kinerig::glam::{DQuat, DVec3, Quat, Vec3};
use kinerig::{Joint, Skeleton, Transform};

use super::{DT, Scene, assert_below, max_distance, random_chain};
use crate::fixture::Random;

/// In radians: the most bend, or else the ranges of `bend_h` and `bend_v`; and the range of the roll.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    cone: Option<f64>,
    ranges: [[f64; 2]; 3],
}

impl Limit {
    pub fn random(random: &mut Random) -> Self {
        let kind = random.below(3);
        let mut share = || 0.6 + 0.4 * f64::from(random.signed());
        let (cone, ranges) = match kind {
            0 => (Some(1.3 * share()), [[-1.3, 1.3], [-1.3, 1.3], [-share(), share()]]),
            1 => (None, [[-0.2 * share(), 2.4 * share()], [0.0; 2], [0.0; 2]]),
            _ => (None, [[-share(), share()], [-share(), share()], [-0.5, 0.5]]),
        };
        Self { cone, ranges }
    }

    pub fn xml(self, joint: &str) -> String {
        let range = |(name, [low, high]): (&str, [f64; 2])| format!(r#" min-{name}="{low}rad" max-{name}="{high}rad""#);
        let ranges =
            ["bend-h", "bend-v", "roll"].into_iter().zip(self.ranges).skip(if self.cone.is_some() { 2 } else { 0 });
        let cone = self.cone.map(|cone| format!(r#" max-bend="{cone}rad""#)).unwrap_or_default();
        format!(r#"<bone joint="{joint}" aim="+x" up="+y"{cone}{}/>"#, ranges.map(range).collect::<String>())
    }

    pub fn sample(self, random: &mut Random) -> Quat {
        let [h, v, roll] = self.ranges.map(|[low, high]| low + (high - low) * (0.5 + 0.5 * f64::from(random.signed())));
        let bend = DQuat::from_xyzw(0.0, (h / 2.0).tan(), (v / 2.0).tan(), 1.0).normalize();
        let bend = DQuat::from_scaled_axis(bend.to_scaled_axis().clamp_length_max(self.cone.unwrap_or(9.0)));
        (bend * DQuat::from_rotation_x(roll)).as_quat()
    }

    /// By how much a turn from rest breaks it.
    pub fn excess(self, turn: DQuat) -> f64 {
        let roll = 2.0 * (turn.x / turn.w).atan();
        let bend = turn * DQuat::from_rotation_x(-roll);
        let angles = [2.0 * (bend.y / bend.w).atan(), 2.0 * (bend.z / bend.w).atan(), roll];
        let ranges = angles.into_iter().zip(self.ranges).map(|(angle, [low, high])| (low - angle).max(angle - high));
        ranges.fold(self.cone.map_or(0.0, |cone| (turn * DVec3::X).angle_between(DVec3::X) - cone), f64::max)
    }
}

struct Chain {
    scene: Scene,
    limits: Vec<Option<Limit>>,
    tip: String,
    length: f64,
}

impl Chain {
    /// Bones along x, bent at rest by up to `bend`, of which `limited` in 4 have limits.
    fn new(random: &mut Random, bones: usize, bend: f32, limited: usize) -> Self {
        let straightened = |joint: &Joint| {
            let bone = Vec3::X * joint.rest.translation().length();
            let turn = Quat::from_scaled_axis(random.vector() * bend);
            Joint::new(&joint.name, joint.parent, Transform::new(bone, turn, Vec3::ONE))
        };
        let joints: Vec<Joint> =
            random_chain(&mut Random(bones as u64), bones).joints().iter().map(straightened).collect();
        let length = joints[2..].iter().map(|joint| f64::from(joint.rest.translation().x)).sum();
        let limits: Vec<_> = (0..bones).map(|_| (random.below(4) < limited).then(|| Limit::random(random))).collect();
        let xml: String = limits
            .iter()
            .zip(0..)
            .filter_map(|(limit, joint)| Some(limit.as_ref()?.xml(&format!("j{joint}"))))
            .collect();
        let body = format!(r#"<fabrik root="j0" tip="j{bones}" target="goal">{xml}</fabrik>"#);
        Self {
            scene: Scene::new(&Skeleton::new(joints, Vec::new()).unwrap(), &body),
            limits,
            tip: format!("j{bones}"),
            length,
        }
    }

    fn reachable(&self, random: &mut Random) -> DVec3 {
        let mut pose = self.scene.pose.clone();
        for (local, limit) in pose[1..].iter_mut().zip(&self.limits) {
            *local =
                local.with_rotation(local.rotation() * limit.map_or(random.rotation(), |limit| limit.sample(random)));
        }
        self.scene.at_in(&pose, &self.tip)
    }

    /// Gives the miss, having checked the lengths and the limits.
    fn reach(&mut self, goal: DVec3) -> f64 {
        let scene = self.scene.aim(goal).step(DT);
        for (joint, (posed, solved)) in scene.pose.iter().zip(scene.character.local_pose()).enumerate() {
            assert_eq!((posed.translation(), posed.scale()), (solved.translation(), solved.scale()));
            let turn = (posed.rotation().inverse() * solved.rotation()).as_dquat().normalize();
            let limit = joint.checked_sub(1).and_then(|joint| *self.limits.get(joint)?);
            assert!(limit.is_none_or(|limit| limit.excess(turn) < 1e-4), "joint {joint}");
        }
        scene.at(&self.tip).distance(goal)
    }
}

#[test]
fn a_free_chain_lands_within_a_millimetre() {
    let random = &mut Random(1);
    for (bones, bend) in
        [1, 2, 3, 5, 12, 40].into_iter().flat_map(|bones| [0.0, 0.1, 0.6, 1.5].map(|bend| (bones, bend)))
    {
        let mut chain = Chain::new(random, bones, bend, 0);
        let start = chain.scene.step(DT).at("j0");
        for trial in 0..100 {
            let taut = chain.length * (1.0 - 0.05 * f64::from(random.signed()).powi(4));
            let goal = chain.reachable(random);
            assert_below(
                chain.reach(if trial % 3 == 0 && bones > 1 { start + (goal - start).normalize() * taut } else { goal }),
                1e-3,
            );
        }
        // Out of reach it is straight, and on its own tip it stays as it is posed.
        assert_below(chain.reach(start + DVec3::Y * (chain.length + 1.0)) - 1.0, 1e-4);
        chain.reach(chain.scene.at_in(&chain.scene.pose, &chain.tip));
        let posed: Vec<_> = (0..bones).map(|j| chain.scene.at_in(&chain.scene.pose, &format!("j{j}"))).collect();
        assert_below(max_distance(&posed, &chain.scene.play(2.0).joints()[1..]), 2e-3 * chain.length);
    }
}

#[test]
fn a_limited_chain_lands_within_a_millimetre() {
    limited_chains(2, 20);
}

#[test]
fn so_do_fifty_thousand_more() {
    limited_chains(4, 250);
}

fn limited_chains(seed: u64, chains: usize) {
    let random = &mut Random(seed);
    let mut misses = Vec::new();
    for (bones, limited) in [2, 3, 4, 7, 20].into_iter().flat_map(|bones| [2, 4].map(|limited| (bones, limited))) {
        for trial in 0..chains {
            let mut chain = Chain::new(random, bones, [0.0, 0.6][trial % 2], limited);
            for _ in 0..20 {
                let goal = chain.reachable(random);
                chain.scene.character.teleport(Transform::IDENTITY);
                misses.extend(Some(chain.reach(goal)).filter(|&miss| miss >= 1e-3).map(|miss| (bones, limited, miss)));
            }
        }
    }
    assert_eq!(misses, []);
}

#[test]
fn sweeps_all_around_and_through_full_extension_have_no_jump() {
    let random = &mut Random(3);
    for trial in 0..60 {
        let limited = trial % 2 * 3;
        let bones = [2, 3, 6][trial % 3];
        let mut chain = Chain::new(random, bones, [0.0, 0.3, 1.0][trial / 6 % 3], limited);
        let start = chain.scene.step(DT).at("j0");
        let posed = (chain.scene.at_in(&chain.scene.pose, &chain.tip) - start).normalize();
        let length = chain.length;
        let axis = posed.cross(random.vector().as_dvec3()).normalize();
        let around =
            (0..360).map(|degrees| DQuat::from_axis_angle(axis, f64::from(degrees).to_radians()) * posed * 0.8);
        let goals = around.chain((0..300).map(|step| posed * (0.8 + f64::from(step) * 0.001)));
        let mut last = None;
        chain.scene.character.teleport(Transform::IDENTITY);
        for goal in goals {
            let miss = chain.reach(start + goal * length);
            assert!(limited > 0 || miss < 1e-3 + (goal.length() - 1.0).max(0.0) * length);
            let now = chain.scene.joints();
            assert_below(
                max_distance(&last.replace(now.clone()).unwrap_or(now.clone()), &now) / length,
                if limited > 0 { 0.15 } else { 0.05 },
            );
        }
    }
}

#[test]
fn a_clips_event_chooses_the_group() {
    let mut scene = Scene::hero(
        r#"<stage name="motion">
             <clip id="idle" clip="idle"><event name="stiff" time="1s" until="2s"/></clip><set-pose pose="idle"/>
           </stage>
           <fabrik id="hand" root="chest" tip="hand.L" target="0.1 1.3 0.35" fade="200ms">
             <group name="arm" when="idle.stiff" root="upper_arm.L"/>
             <group name="body" when="time lt 3"/>
           </fabrik>
           <output name="arm" value="hand.arm"/><output name="body" value="hand.body"/>"#,
    );
    let mut plain = Scene::hero(r#"<clip id="idle" clip="idle"/><set-pose pose="idle"/>"#);
    let mut last = scene.step(0.0).joints();
    for frame in 1..=210 {
        let now = scene.step(DT).joints();
        let chest = scene.turned("chest").angle_between(plain.step(DT).turned("chest"));
        assert_below(max_distance(&std::mem::replace(&mut last, now.clone()), &now), 0.1);
        let shares = [scene.output("arm"), scene.output("body")];
        let miss = scene.at("hand.L").distance(DVec3::new(0.1, 1.3, 0.35));
        match frame {
            30 | 170 => assert!(shares == [0.0, 1.0] && miss < 1e-4 && chest > 0.02),
            66 => assert!((0.4..0.7).contains(&shares[0]) && (shares[0] + shares[1] - 1.0).abs() < 1e-5),
            100 => assert!(shares == [1.0, 0.0] && miss < 1e-4 && chest < 1e-5),
            210 => assert_below(max_distance(&now, &plain.joints()), 1e-6),
            _ => {}
        }
    }
}
