//! Knock-downs of the embedded character.

use kinerig::glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};
use kinerig::{BindOptions, Ground, GroundRay};

use crate::fixture::{Random, document};
use crate::motion::character;
use crate::scene::{DT, Scene, assert_below, max_distance};

fn text(parameters: &str) -> String {
    format!(
        r#"<include src="kinerig:graphs/lib/ragdoll.xml"/><input name="hit" type="trigger"/><input name="up" type="trigger"/>
        <use template="humanoid-ragdoll" id="body" hips="hips" spine="spine" chest="upper_chest" neck="neck" head="head"
             when="hit" wound="goal" impulse="other" recover="up" {parameters}/>
        <output name="settled" value="body.fall.settled ? 1 : 0"/><output name="wound" value="body.fall.wound"/>"#
    )
}

fn hit(scene: &mut Scene, wound: Vec3, impulse: Vec3) -> &mut Scene {
    scene.set("goal", wound).set("other", impulse).set("hit", true)
}

/// Of the places of all joints, those of the body. The skirt and the hair are for a `dynamics` to keep off the ground.
fn body(scene: &Scene, places: Vec<DVec3>) -> Vec<DVec3> {
    let is_worn = |name: &str| name.starts_with("skirt") || name.starts_with("ponytail");
    let joints = places.into_iter().zip(scene.skeleton.joints()).filter(|(_, joint)| !is_worn(&joint.name));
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
    fn all(scene: &Scene) -> Vec<Self> {
        let rig = document(&text(r#"left-end=".L" right-end=".R""#)).expanded(&BindOptions::default()).unwrap();
        let rest = scene.skeleton.rest_pose();
        let stage = rig.root().children().find(|element| element.name() == "stage").unwrap();
        let limits = stage.children().next().unwrap().children().skip(1).map(|body| {
            let joint = scene.joint(body.attribute("joint").unwrap());
            let (matrix, turn) = scene.world(&rest, Some(joint));
            let aim = body
                .attribute("to")
                .map_or(DVec3::Y, |to| matrix.inverse().transform_point3(scene.at_in(&rest, to)).normalize());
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

    fn excess(&self, scene: &Scene) -> f64 {
        let q = (self.rest * self.frame).inverse()
            * scene.character.local_pose()[self.joint].rotation().as_dquat()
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
fn can_reach(scene: &Scene, limits: &[Limits], side: &str, wound: DVec3, random: &mut Random) -> bool {
    let pose = scene.character.local_pose();
    let arm = ["upper_arm", "forearm", "hand"]
        .map(|name| limits.iter().find(|l| l.joint == scene.joint(&format!("{name}.{side}"))).unwrap());
    let shoulder = scene.world(pose, scene.skeleton.joints()[arm[0].joint].parent).0;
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
    let mut scene = Scene::hero(&text(""));
    let mut random = Random(11);
    let clips = character().clips;
    let limits = Limits::all(&scene);
    let mut reachable = 0;
    let mut misses = Vec::new();
    let mut latest = 0f64;
    let mut widest = 0f64;
    let mut shakiest = 0f64;
    for index in 0..count {
        let clip = &clips[1 + index % 3];
        clip.sample((random.signed() + 1.0) * 0.5 * clip.duration(), &mut scene.pose, &mut []);
        scene.character.reset();
        scene.step(0.0);
        let part = scene.world(&scene.pose, Some(limits[random.below(limits.len())].joint)).0;
        let point =
            part.transform_point3(DVec3::Y * 0.1 * f64::from(random.signed() + 0.8)).as_vec3() + random.vector() * 0.12;
        hit(&mut scene, point, random.vector() * Vec3::new(5.0, 1.5, 5.0));
        let mut history = Vec::new();
        let mut frame = 0;
        while scene.step(DT).output("settled") == 0.0 {
            let matrices = scene.skeleton.model_matrices(scene.character.local_pose());
            let joints = body(&scene, matrices.iter().map(|matrix| matrix.translation.as_dvec3()).collect());
            // It has taken over from the clip by now.
            if frame > 5 {
                assert!(
                    joints.iter().all(|joint| joint.y > -1e-5),
                    "hit {index}, frame {frame}: a joint is under the ground"
                );
                assert!(
                    limits.iter().all(|limits| limits.excess(&scene) < 1e-3),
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
        let rested = scene.joints();
        assert!(scene.play(0.1).joints() == rested && scene.at("head").y < 0.95, "hit {index}: {}", scene.at("head"));

        let wound = Vec3::from_slice(scene.character.outputs().last().unwrap().floats()).as_dvec3();
        let sides = ["L", "R"].map(|side| {
            let [shoulder, elbow, hand] = ["upper_arm", "forearm", "hand"].map(|name| format!("{name}.{side}"));
            let palm = scene.world(scene.character.local_pose(), Some(scene.joint(&hand))).0.transform_point3(PALM);
            let bones = [
                [scene.at(&shoulder), scene.at(&elbow)],
                [scene.at(&elbow), scene.at(&hand)],
                [scene.at(&hand), palm * 2.0 - scene.at(&hand)],
            ];
            let is_own = bones
                .iter()
                .zip([0.05, 0.04, 0.03])
                .any(|(&bone, radius)| (super::distance(wound, bone) - radius).abs() < 2e-4);
            (!is_own).then(|| (palm.distance(wound), can_reach(&scene, &limits, side, wound, &mut random)))
        });
        if sides.iter().flatten().any(|side| side.1) {
            let gap = sides.iter().flatten().map(|side| side.0).fold(f64::MAX, f64::min);
            reachable += 1;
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
    let mut scene = Scene::hero(&text(""));
    let rest = scene.play(0.2).joints();
    assert_below(max_distance(&rest, &Scene::hero("").step(0.0).joints()), 1e-6);
    hit(&mut scene, CHEST, Vec3::Z * -3.0).play(0.6);
    let hips = scene.at("hips");
    let feet = scene.at("foot.L").midpoint(scene.at("foot.R"));
    assert!(hips.y > 0.8 && hips.z < -0.3 && feet.z < -0.2, "it does not step back: {hips}, {feet}");
    assert!(scene.play(3.0).at("head").y < 0.3);
    scene.set("up", true);
    assert_below((0..32).map(|_| max_distance(&scene.joints(), &scene.step(DT).joints())).fold(0.0, f64::max), 0.25);
    assert_below(max_distance(&scene.joints(), &rest), 1e-6);
}

#[test]
fn parts_with_no_weight_keep_their_animation() {
    let mut scene = Scene::hero(&text(r#"legs="0" tone="0.6""#));
    let rest = scene.step(0.0).joints();
    hit(&mut scene, CHEST, Vec3::Z * -3.0).play(2.0);
    for name in ["hips", "shin.L", "toe.R"] {
        assert_below(scene.at(name).distance(rest[scene.joint(name)]), 1e-5);
    }
    assert!(scene.at("hand.L").distance(CHEST.into()).min(scene.at("hand.R").distance(CHEST.into())) < 0.3);
}

#[test]
fn it_lands_on_the_hosts_ground_and_stays_there_while_the_root_moves() {
    let normal = Vec3::new(0.0, 1.0, -0.3).normalize();
    let mut scene = Scene::hero(&text(""));
    let slope = |rays: &mut [GroundRay]| {
        rays.iter_mut().for_each(|ray| ray.hit = Some((ray.origin.dot(normal) / normal.y, normal)))
    };
    let ground = Some(&slope as &dyn Ground);
    hit(scene.step_on(ground, 0.0), CHEST, Vec3::Z * -3.0);
    (0..480).for_each(|_| _ = scene.step_on(ground, DT));
    let landed = body(&scene, scene.joints());
    let heights = || landed.iter().map(|joint| joint.dot(normal.into()));
    assert!(heights().all(|height| (0.0..0.6).contains(&height)) && scene.at("hips").y < 0.0, "{}", scene.at("hips"));
    (1..60).for_each(|frame| _ = scene.place(Vec3::X * 0.05 * frame as f32, 0.03 * frame as f32).step_on(ground, DT));
    assert_below(max_distance(&body(&scene, scene.joints()), &landed), 1e-4);
}

#[test]
fn the_frame_rate_does_not_change_a_fall() {
    let frame =
        |scene: &mut Scene, time: f32, dt: f32| _ = hit(scene, CHEST, Vec3::Z * -3.0).set("hit", time == 0.0).step(dt);
    assert_below(crate::scene::frame_rate_difference(|| Scene::hero(&text("")), 3, frame), 0.005);
}
