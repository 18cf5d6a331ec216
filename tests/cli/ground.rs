//! `run --ground`, and IK on real characters.

use std::path::Path;

use kinerig::glam::DVec3;
use serde_json::Value;

use crate::common::data;
use crate::folder::{Folder, frames, joint, numbers};
use crate::real_motion::{QUATERNIUS, bake, joint_positions};

const FEET: &str =
    r#"<foot-ik pelvis="hips"><leg foot="foot.L" toe="toe.L"/><leg foot="foot.R" toe="toe.R"/></foot-ik>"#;

fn path(bake: &Value, name: &str) -> Vec<DVec3> {
    joint_positions(bake, joint(bake, name))
}

#[test]
fn the_ground_is_a_slope_stairs_or_a_mesh_and_the_root_keeps_to_it() {
    let folder = Folder::new();
    folder.write_rig("rig.xml", FEET);
    // A ramp of 1 in 4 towards +x, wound either way, under a roof.
    folder.write(
        "ramp.obj",
        "v -8 -2 -8\nv 8 2 -8\nv 8 2 8\nv -8 -2 8\nf 1 2 3\nf 1 4 3\nv 1 5 -8\nv 9 5 -8\nv 1 5 20\nf 5 6 7\n",
    );
    let toes = |flags: &str| {
        path(&bake(&folder, &[Path::new("rig.xml"), Path::new("hero.glb")], &format!("--seconds 4 {flags}")), "toe.L")
    };
    let rest = toes("")[0];
    let sine = 0.25f64.atan();
    for ground in ["ramp.obj".to_owned(), format!("slope:{}deg,90", sine.to_degrees())] {
        for toe in toes(&format!("--ground {ground} --set root.x=time")) {
            assert!(((toe.y - toe.x / 4.0) * sine.cos() - rest.y).abs() < 1e-3, "{toe} on {ground}");
        }
    }
    let on_stairs = toes("--ground stairs:10cm,0.5,-1 --set root.z=min(time,2)")[240];
    assert!((on_stairs.y - rest.y - 0.7).abs() < 1e-3, "{on_stairs}");
    assert!((toes("--ground slope:25 --set root.y=3")[240].y - rest.y - 3.0).abs() < 1e-3);

    for (ground, phrase) in [
        ("slope", "numbers are missing"),
        ("slope:89", "steeper"),
        ("stairs:1,0", "the run must"),
        ("stairs:1,2,3,4", "wrong"),
        ("hill", "`slope:ANGLE"),
        ("none.obj", "none.obj"),
        ("dots.obj", "no faces"),
    ] {
        folder.write("dots.obj", "v 0 0 0\n");
        folder.refuses(&format!("run rig.xml --model hero.glb --ground {ground} -o x.json"), &[phrase]);
    }
    folder.write("floor.glb", folder.bytes("hero.glb"));
    folder.refuses("run rig.xml --model hero.glb --ground floor.glb -o floor.glb", &["would replace the input"]);
}

#[test]
fn pictures_show_the_ground_and_it_hides_what_is_under_it() {
    let folder = Folder::new();
    folder.write_rig("empty.xml", "");
    let picture = |flags: &str| {
        folder.run(&format!(
            "run empty.xml --model hero.glb --seconds 0 --size 200 --yaw 90 --pitch 30 -o p.png {flags}"
        ));
        let mut reader = png::Decoder::new(std::io::Cursor::new(folder.bytes("p.png"))).read_info().unwrap();
        let mut pixels = vec![0; 200 * 200 * 3];
        reader.next_frame(&mut pixels).unwrap();
        pixels
    };
    // The ground is grey or bluish, and the skin is not.
    let warm = |pixels: &[u8]| pixels.chunks(3).filter(|pixel| pixel[0] > pixel[2]).count();
    let [level, stairs, sunk] =
        ["--ground slope:0", "--ground stairs:15cm,30cm,0.3", "--ground slope:0 --set root.y=-1.2"].map(picture);
    assert!(level.iter().zip(&stairs).filter(|(a, b)| a.abs_diff(**b) > 12).count() > 3000);
    assert!(warm(&sunk) > 0 && 10 * warm(&sunk) < 8 * warm(&level), "{} of {}", warm(&sunk), warm(&level));
}

#[test]
#[ignore = "needs the test data"]
fn the_reach_example_puts_both_hands_on_the_goal_and_watches_it() {
    let folder = Folder::new();
    let paths = [data("../examples/reach.xml"), data(QUATERNIUS)];
    folder.write_rig("empty.xml", "");
    let rotation = |bake: &Value, frame: usize| {
        kinerig::glam::DQuat::from_slice(&numbers(&frames(bake)[frame]["world"][joint(bake, "DEF-head")])[3..])
    };
    let forward = rotation(&bake(&folder, &[Path::new("empty.xml"), &paths[1]], "--seconds 0"), 0).inverse() * DVec3::Z;
    for goal in [DVec3::new(0.0, 1.3, 0.35), DVec3::new(0.15, 1.55, 0.3), DVec3::new(-0.1, 1.25, 0.3)] {
        let run = bake(
            &folder,
            &[&paths[0], &paths[1]],
            &format!("--clip Idle_Loop --set goal={},{},{}", goal.x, goal.y, goal.z),
        );
        let [left, right, head] = ["DEF-hand.L", "DEF-hand.R", "DEF-head"].map(|name| path(&run, name));
        for frame in 0..head.len() {
            assert!(
                left[frame].distance(goal + DVec3::X * 0.08) < 1e-5
                    && right[frame].distance(goal - DVec3::X * 0.08) < 1e-3
            );
            assert!((rotation(&run, frame) * forward).angle_between(goal - head[frame]).to_degrees() < 0.1);
        }
    }
}

/// A character that walks in place, with the hip, knee, ankle and toe of each leg.
struct Walker {
    folder: Folder,
    model: std::path::PathBuf,
    flags: String,
    legs: Vec<[String; 4]>,
    /// With no IK.
    plain: Value,
    /// For each leg, the frames of each step in which its toe is planted.
    steps: Vec<Vec<Vec<usize>>>,
}

impl Walker {
    /// A toe is planted within 2 cm of its lowest, and below `slow`.
    fn new(model: &str, clip: &str, (attributes, flags): (&str, &str), legs: Vec<[String; 4]>, slow: f64) -> Self {
        let folder = Folder::new();
        let model = data(model);
        let flags = format!("--seconds 8 {flags}");
        let xml: String = legs.iter().map(|[_, _, foot, toe]| format!(r#"<leg foot="{foot}" toe="{toe}"/>"#)).collect();
        let walk =
            format!(r#"<stage name="walk"><clip id="c" clip="{clip}" loop="true"/><set-pose pose="c"/></stage>"#);
        folder.write_rig("plain.xml", &walk);
        folder.write_rig(
            "rig.xml",
            &format!(r#"{walk}<input name="lock" type="bool"/><foot-ik lock="lock" {attributes}>{xml}</foot-ik>"#),
        );
        let plain = bake(&folder, &[Path::new("plain.xml"), &model], &flags);
        let steps = legs.iter().map(|[.., toe]| {
            let toe = path(&plain, toe);
            let lowest = toe.iter().map(|at| at.y).fold(f64::MAX, f64::min);
            let is_planted =
                |&k: &usize| toe[k].y < lowest + 0.02 && (toe[k + 1] - toe[k - 1]).with_y(0.0).length() * 30.0 < slow;
            let planted: Vec<usize> = (1..toe.len() - 1).filter(is_planted).collect();
            planted.chunk_by(|a, b| b - a < 6).map(|step| (step[0]..=step[step.len() - 1]).collect()).collect()
        });
        let steps = steps.collect();
        Self { folder, model, flags, legs, plain, steps }
    }

    /// The most by which the knees' speed changes in a frame, in degrees.
    fn jerk(&self, bake: &Value) -> f64 {
        let jerks = self.legs.iter().flat_map(|leg| {
            let [hip, knee, ankle] = [0, 1, 2].map(|joint| path(bake, &leg[joint]));
            let bend = move |k: usize| (knee[k] - hip[k]).angle_between(ankle[k] - knee[k]).to_degrees();
            (2..480).map(move |k| (bend(k + 1) - 2.0 * bend(k) + bend(k - 1)).abs())
        });
        jerks.fold(0.0, f64::max)
    }

    /// Checks heights and knees, and gives the mean and the longest slide in a step. `height` is above the ground.
    fn walk(&self, ground: &str, lock: bool, height: impl Fn(DVec3) -> f64) -> [f64; 2] {
        let run = bake(
            &self.folder,
            &[Path::new("rig.xml"), &self.model],
            &format!("{} --ground {ground} --set lock={lock}", self.flags),
        );
        let mut off = 0.0f64;
        let mut slides = Vec::new();
        for ([.., toe], steps) in self.legs.iter().zip(&self.steps) {
            let plain = path(&self.plain, toe);
            let toe = path(&run, toe);
            off = steps.iter().flatten().map(|&k| (height(toe[k]) - plain[k].y).abs()).fold(off, f64::max);
            slides.extend(
                steps
                    .iter()
                    .map(|step| step.windows(2).map(|k| (toe[k[1]] - toe[k[0]]).with_y(0.0).length()).sum::<f64>()),
            );
        }
        let jerk = self.jerk(&run) / self.jerk(&self.plain);
        let slide = [slides.iter().sum::<f64>() / slides.len() as f64, slides.iter().copied().fold(0.0, f64::max)];
        println!(
            "{ground}, lock {lock}: height off by {:.1} mm, slide {slide:.4?} m, knees {jerk:.2}× the clip's",
            off * 1e3
        );
        assert!(slides.len() > 10 && off < 0.01 && jerk < 1.5);
        slide
    }
}

fn slopes() -> [(&'static str, impl Fn(DVec3) -> f64); 3] {
    let (sine, cosine) = 25f64.to_radians().sin_cos();
    let all = [
        ("slope:25", DVec3::new(0.0, cosine, -sine)),
        ("slope:25,90", DVec3::new(-sine, cosine, 0.0)),
        ("slope:-25", DVec3::new(0.0, cosine, sine)),
    ];
    all.map(|(ground, normal)| (ground, move |at: DVec3| at.dot(normal)))
}

#[test]
#[ignore = "needs the test data"]
fn the_mannequin_walks_on_slopes_and_climbs_stairs() {
    let legs =
        ["L", "R"].map(|side| ["thigh", "shin", "foot", "toe"].map(|joint| format!("DEF-{joint}.{side}"))).to_vec();
    let walker = Walker::new(QUATERNIUS, "Walk_Loop", (r#"pelvis="DEF-hips""#, "--set root.z=1.05*time"), legs, 0.5);
    for (ground, height) in slopes() {
        assert!(walker.walk(ground, true, height)[1] < 0.01);
    }
    for (rise, run) in [(0.15, 0.3), (0.17, 0.28), (0.12, 0.41)] {
        let height = |at: DVec3| at.y - rise * (((at.z - 1.0) / run).floor() + 1.0).max(0.0);
        assert!(walker.walk(&format!("stairs:{rise},{run}"), true, height)[1] < 0.01);
    }
}

#[test]
#[ignore = "needs the test data"]
fn the_fox_walks_on_slopes_and_slides_half_as_far() {
    let legs = [
        ["LeftUpperArm_09", "LeftForeArm_010", "LeftHand_011", "LeftHand_011"],
        ["RightUpperArm_06", "RightForeArm_07", "RightHand_08", "RightHand_08"],
        ["LeftLeg01_015", "LeftLeg02_016", "LeftFoot01_017", "LeftFoot02_018"],
        ["RightLeg01_019", "RightLeg02_020", "RightFoot01_021", "RightFoot02_022"],
    ];
    let legs = legs.map(|leg| leg.map(|joint| format!("b_{joint}"))).to_vec();
    let settings = (r#"pelvis="b_Hip_01" tilt="1" side-tilt="0.2""#, "--model-unit cm --set root.z=1.1*time");
    let walker = Walker::new("gltf/khronos/Fox.glb", "Walk", settings, legs, 1.1);
    for (ground, height) in slopes() {
        assert!(walker.walk(ground, true, &height)[0] < 0.5 * walker.walk(ground, false, &height)[0]);
    }
}
