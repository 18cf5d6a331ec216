//! Knock-downs of the embedded character.

use kinerig::glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};
use kinerig::{BindOptions, Ground, GroundRay};

use crate::fixture::{Random, document};
use crate::motion::character;
use crate::stand::{DT, Stand, apart, below};

fn text(parameters: &str) -> String {
    format!(
        r#"<include src="kinerig:graphs/lib/ragdoll.xml"/><input name="hit" type="trigger"/><input name="up" type="trigger"/>
        <use template="humanoid-ragdoll" id="body" hips="hips" spine="spine" chest="upper_chest" neck="neck" head="head"
             when="hit" wound="goal" impulse="other" recover="up" {parameters}/>
        <output name="settled" value="body.fall.settled ? 1 : 0"/><output name="wound" value="body.fall.wound"/>"#
    )
}

fn hit(stand: &mut Stand, wound: Vec3, impulse: Vec3) -> &mut Stand {
    stand.set("goal", wound).set("other", impulse).set("hit", true)
}

/// Of the places of all joints, those of the body. The skirt and the hair are for a `dynamics` to keep off the ground.
fn body(stand: &Stand, places: Vec<DVec3>) -> Vec<DVec3> {
    let is_worn = |name: &str| name.starts_with("skirt") || name.starts_with("ponytail");
    let joints = places.into_iter().zip(stand.skeleton.joints()).filter(|(_, joint)| !is_worn(&joint.name));
    joints.filter_map(|(at, joint)| joint.parent.map(|_| at)).collect()
}

/// A `<body>`'s limits, by the formulas for bend and roll.
struct Limits {
    joint: usize,
    rest: DQuat,
    /// Takes x and y to its aim and up.
    frame: DQuat,
    /// Of `bend_h`, `bend_v` and `roll`.
    low: DVec3,
    high: DVec3,
}

impl Limits {
    fn all(stand: &Stand) -> Vec<Self> {
        let rig = document(&text("")).expanded(&BindOptions::default()).unwrap();
        let rest = stand.skeleton.rest_pose();
        let stage = rig.root().children().find(|element| element.name() == "stage").unwrap();
        let limits = stage.children().next().unwrap().children().skip(1).map(|body| {
            let joint = stand.joint(body.attribute("joint").unwrap());
            let (matrix, turn) = stand.world(&rest, Some(joint));
            let aim = body
                .attribute("to")
                .map_or(DVec3::Y, |to| matrix.inverse().transform_point3(stand.at_in(&rest, to)).normalize());
            let up = (turn.inverse() * if body.attribute("front").is_some() { DVec3::Y } else { DVec3::Z })
                .reject_from(aim)
                .normalize();
            let angle =
                |name: &str| body.attribute(name).unwrap().trim_end_matches("deg").parse::<f64>().unwrap().to_radians();
            let high = DVec3::new(angle("max-sideways"), angle("max-forward"), angle("max-roll"));
            let frame = DQuat::from_mat3(&DMat3::from_cols(aim, up, aim.cross(up)));
            let low = -high.with_y(angle("max-backward"));
            Self { joint, rest: rest[joint].rotation().as_dquat().normalize(), frame, low, high }
        });
        limits.collect()
    }

    fn excess(&self, stand: &Stand) -> f64 {
        let q = (self.rest * self.frame).inverse()
            * stand.character.local_pose()[self.joint].rotation().as_dquat()
            * self.frame;
        let [x, y, z, w] = (q * q.w.signum()).to_array();
        let angles =
            2.0 * DVec3::new((w * y - x * z).atan2(w * w + x * x), (w * z + x * y).atan2(w * w + x * x), x.atan2(w));
        (angles - angles.clamp(self.low, self.high)).abs().max_element()
    }

    /// The local rotation that is these shares of the way through the ranges.
    fn rotation(&self, shares: DVec3) -> DQuat {
        let angles = self.low + (self.high - self.low) * shares.clamp(DVec3::ZERO, DVec3::ONE);
        let bend = DQuat::from_xyzw(0.0, (angles.x / 2.0).tan(), (angles.y / 2.0).tan(), 1.0).normalize();
        self.rest * self.frame * bend * DQuat::from_rotation_x(angles.z) * self.frame.inverse()
    }
}

/// The middle of the hand's capsule, in its axes.
const PALM: DVec3 = DVec3::new(0.0, 0.06, 0.0);

/// Whether a search of one arm's poses puts its palm on the wound, with the wrist straight and all above the ground.
fn can_reach(stand: &Stand, limits: &[Limits], side: &str, wound: DVec3, random: &mut Random) -> bool {
    let pose = stand.character.local_pose();
    let arm = ["upper_arm", "forearm", "hand"]
        .map(|name| limits.iter().find(|l| l.joint == stand.joint(&format!("{name}.{side}"))).unwrap());
    let shoulder = stand.world(pose, stand.skeleton.joints()[arm[0].joint].parent).0;
    let miss = |upper: DVec3, elbow: f64| {
        let mut matrix = shoulder;
        let mut buried = 0.0;
        for (limits, shares) in arm.iter().zip([upper, DVec3::new(0.5, elbow, 0.5), DVec3::splat(0.5)]) {
            matrix *= DAffine3::from_rotation_translation(
                limits.rotation(shares),
                pose[limits.joint].translation().as_dvec3(),
            );
            buried += (0.04 - matrix.translation.y).max(0.0);
        }
        matrix.transform_point3(PALM).distance(wound) + buried
    };
    (0..12).any(|_| {
        let mut best = (random.vector().as_dvec3() * 0.5 + 0.5, 0.5);
        for step in (0..300).map(|round| 0.4 * 0.985f64.powi(round)) {
            let next = (best.0 + random.vector().as_dvec3() * step, best.1 + f64::from(random.signed()) * step);
            best = if miss(next.0, next.1) < miss(best.0, best.1) { next } else { best };
        }
        miss(best.0, best.1) < 0.01
    })
}

fn random_hits(count: usize) {
    let mut stand = Stand::hero(&text(""));
    let mut random = Random(11);
    let clips = character().clips;
    let limits = Limits::all(&stand);
    let mut reachable = 0;
    let mut misses = Vec::new();
    let [mut latest, mut widest, mut shakiest] = [0f64; 3];
    for index in 0..count {
        let clip = &clips[1 + index % 3];
        clip.sample((random.signed() + 1.0) * 0.5 * clip.duration(), &mut stand.pose, &mut []);
        stand.character.reset();
        stand.step(0.0);
        let part = stand.world(&stand.pose, Some(limits[random.below(limits.len())].joint)).0;
        let point =
            part.transform_point3(DVec3::Y * 0.1 * f64::from(random.signed() + 0.8)).as_vec3() + random.vector() * 0.12;
        hit(&mut stand, point, random.vector() * Vec3::new(5.0, 1.5, 5.0));
        let mut history = Vec::new();
        let mut frame = 0;
        while stand.step(DT).output("settled") == 0.0 {
            let matrices = stand.skeleton.model_matrices(stand.character.local_pose());
            let joints = body(&stand, matrices.iter().map(|matrix| matrix.translation.as_dvec3()).collect());
            // It has taken over from the clip by now.
            if frame > 5 {
                assert!(
                    joints.iter().all(|joint| joint.y > -1e-5),
                    "hit {index}, frame {frame}: a joint is under the ground"
                );
                assert!(
                    limits.iter().all(|limits| limits.excess(&stand) < 1e-3),
                    "hit {index}, frame {frame}: a limit is broken"
                );
            }
            history.push(joints);
            frame += 1;
            assert!(frame < 480, "hit {index} does not come to rest");
        }
        // Jitter is a joint that goes back, forth and back in three frames. One reversal is a bounce.
        let jitter = history[frame - 40..].windows(4).flat_map(|w| {
            let steps = (0..w[0].len()).map(|joint| [0, 1, 2].map(|frame| w[frame + 1][joint] - w[frame][joint]));
            let shakes = steps.filter(|[a, b, c]| a.dot(*b) < 0.0 && b.dot(*c) < 0.0);
            shakes.map(|[a, b, c]| a.length().min(b.length()).min(c.length()))
        });
        latest = latest.max(frame as f64 / 60.0);
        shakiest = jitter.fold(shakiest, f64::max);
        let rested = stand.joints();
        assert!(stand.play(0.1).joints() == rested && stand.at("head").y < 0.95, "hit {index}: {}", stand.at("head"));

        let wound = Vec3::from_slice(stand.character.outputs().last().unwrap().floats()).as_dvec3();
        let sides = ["L", "R"].map(|side| {
            let [shoulder, elbow, hand] = ["upper_arm", "forearm", "hand"].map(|name| format!("{name}.{side}"));
            let palm = stand.world(stand.character.local_pose(), Some(stand.joint(&hand))).0.transform_point3(PALM);
            let bones = [
                [stand.at(&shoulder), stand.at(&elbow)],
                [stand.at(&elbow), stand.at(&hand)],
                [stand.at(&hand), palm * 2.0 - stand.at(&hand)],
            ];
            let is_own = bones
                .iter()
                .zip([0.05, 0.04, 0.03])
                .any(|(&bone, radius)| (super::distance(wound, bone) - radius).abs() < 2e-4);
            (!is_own).then(|| (palm.distance(wound), can_reach(&stand, &limits, side, wound, &mut random)))
        });
        if sides.iter().flatten().any(|side| side.1) {
            let gap = sides.iter().flatten().map(|side| side.0).fold(f64::MAX, f64::min);
            reachable = reachable + 1;
            widest = widest.max(gap);
            misses.extend((gap > 0.05).then_some((index, gap, wound.y)));
        }
    }
    println!(
        "{count} hits: at rest after {latest:.1} s, jitter {:.2} mm; {reachable} in reach, within {:.1} cm",
        shakiest * 1e3,
        widest * 100.0
    );
    assert!(reachable > count / 3 && misses.is_empty() && shakiest < 1e-3, "{misses:?}");
}

#[test]
fn random_hits_end_at_rest_within_limits_with_a_hand_on_the_wound() {
    random_hits(40);
}

#[test]
#[ignore = "takes a minute"]
fn a_thousand_random_hits_do_too() {
    random_hits(1000);
}

const CHEST: Vec3 = Vec3::new(0.05, 1.25, 0.2);

#[test]
fn it_changes_nothing_until_it_is_hit_staggers_falls_and_recovers() {
    let mut stand = Stand::hero(&text(""));
    let rest = stand.play(0.2).joints();
    below(apart(&rest, &Stand::hero("").step(0.0).joints()), 1e-6);
    hit(&mut stand, CHEST, Vec3::Z * -3.0).play(0.6);
    let hips = stand.at("hips");
    let feet = stand.at("foot.L").midpoint(stand.at("foot.R"));
    assert!(hips.y > 0.8 && hips.z < -0.3 && feet.z < -0.2, "it does not step back: {hips}, {feet}");
    assert!(stand.play(3.0).at("head").y < 0.3);
    stand.set("up", true);
    below((0..32).map(|_| apart(&stand.joints(), &stand.step(DT).joints())).fold(0.0, f64::max), 0.25);
    below(apart(&stand.joints(), &rest), 1e-6);
}

#[test]
fn parts_with_no_weight_keep_their_animation() {
    let mut stand = Stand::hero(&text(r#"legs="0" tone="0.6""#));
    let rest = stand.step(0.0).joints();
    hit(&mut stand, CHEST, Vec3::Z * -3.0).play(2.0);
    for name in ["hips", "shin.L", "toe.R"] {
        below(stand.at(name).distance(rest[stand.joint(name)]), 1e-5);
    }
    assert!(stand.at("hand.L").distance(CHEST.into()).min(stand.at("hand.R").distance(CHEST.into())) < 0.3);
}

#[test]
fn it_lands_on_the_hosts_ground_and_stays_there_while_the_root_moves() {
    let normal = Vec3::new(0.0, 1.0, -0.3).normalize();
    let mut stand = Stand::hero(&text(""));
    let slope = |rays: &mut [GroundRay]| {
        rays.iter_mut().for_each(|ray| ray.hit = Some((ray.origin.dot(normal) / normal.y, normal)))
    };
    let ground = Some(&slope as &dyn Ground);
    hit(stand.step_on(ground, 0.0), CHEST, Vec3::Z * -3.0);
    (0..480).for_each(|_| _ = stand.step_on(ground, DT));
    let landed = body(&stand, stand.joints());
    let heights = || landed.iter().map(|joint| joint.dot(normal.into()));
    assert!(heights().all(|height| (0.0..0.6).contains(&height)) && stand.at("hips").y < 0.0, "{}", stand.at("hips"));
    (1..60).for_each(|frame| _ = stand.place(Vec3::X * 0.05 * frame as f32, 0.03 * frame as f32).step_on(ground, DT));
    below(apart(&body(&stand, stand.joints()), &landed), 1e-4);
}

#[test]
fn the_frame_rate_does_not_change_a_fall() {
    let frame =
        |stand: &mut Stand, time: f32, dt: f32| _ = hit(stand, CHEST, Vec3::Z * -3.0).set("hit", time == 0.0).step(dt);
    below(crate::stand::between_rates(|| Stand::hero(&text("")), 3, frame), 0.005);
}
