//! The committed character is what the generator gives, and is sound.

use std::collections::HashMap;

use kinerig::glam::{Affine3A, Vec3};
use kinerig::io::Model;

const COMMITTED: &[u8] = include_bytes!("../../assets/character.glb");
const MIRROR: Vec3 = Vec3::new(-1.0, 1.0, 1.0);

fn committed() -> Model {
    Model::from_glb("character.glb", COMMITTED).unwrap()
}

/// Equal for equal positions, -0 included.
fn key(position: Vec3) -> [u32; 3] {
    (position + 0.0).to_array().map(f32::to_bits)
}

fn matrices_at(model: &Model, time: f32) -> Vec<Affine3A> {
    let mut pose = model.skeleton.rest_pose();
    model.clip("range_of_motion").unwrap().sample(time, &mut pose, &mut []);
    model.skeleton.model_matrices(&pose)
}

#[test]
fn the_committed_file_is_current() {
    assert!(kinerig_character::glb().unwrap() == COMMITTED, "run `cargo run -p kinerig-character`");
    let mut body = committed();
    body.clips.truncate(1);
    let body = kinerig::io::write_glb(&Model::new(body.skeleton, body.meshes, body.clips), None).unwrap();
    assert!(body.len() < 1 << 20 && COMMITTED.len() - body.len() < 600_000, "the body, and its locomotion");
}

#[test]
fn the_skin_is_one_closed_surface_of_human_size() {
    let mesh = &committed().meshes[0];
    let mut edges = HashMap::new();
    let mut litres = 0.0;
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize]);
        for (from, to) in [(a, b), (b, c), (c, a)] {
            assert!(edges.insert((key(from), key(to)), from).is_none(), "two triangles run along {from} to {to}");
        }
        litres += 1000.0 * a.dot(b.cross(c)) / 6.0;
    }
    let open: Vec<_> =
        edges.iter().filter(|((from, to), _)| !edges.contains_key(&(*to, *from))).map(|(_, at)| at).collect();
    assert!(open.is_empty(), "the skin has holes at {open:?}");
    let points: HashMap<_, _> = edges.iter().map(|((from, _), position)| (from, position.y)).collect();
    assert_eq!(points.len() + mesh.triangles.len() - edges.len() / 2, 2, "Euler's formula for a sphere");
    assert!((50.0..75.0).contains(&litres), "{litres}");
    let (sole, crown) = points.values().fold((f32::MAX, f32::MIN), |(low, high), &y| (low.min(y), high.max(y)));
    assert!(sole.abs() < 0.003 && (crown - 1.75).abs() < 0.005, "{sole} to {crown}");
}

#[test]
fn each_bone_points_along_its_y_axis() {
    let skeleton = committed().skeleton;
    let chains = [
        "hips spine chest upper_chest neck head",
        "shoulder.L upper_arm.L forearm.L hand.L",
        "thigh.R shin.R foot.R toe.R",
    ];
    for name in chains.iter().chain(&["thumb1.L thumb2.L thumb3.L"]).flat_map(|chain| chain.split(' ').skip(1)) {
        let offset = skeleton.joints()[skeleton.find(name).unwrap()].rest.translation();
        assert!(offset.y > 0.0 && offset.x == 0.0 && offset.z == 0.0, "{name}: {offset}");
    }
}

#[test]
fn the_two_sides_mirror_each_other_in_motion() {
    let model = committed();
    let mesh = &model.meshes[0];
    let at: HashMap<_, _> = mesh.positions.iter().enumerate().map(|(vertex, &rest)| (key(rest), vertex)).collect();
    for time in [0.0, 3.0, 4.8] {
        let (posed, _) = mesh.deform(&matrices_at(&model, time), &[]);
        for (rest, position) in mesh.positions.iter().zip(&posed) {
            assert!(posed[at[&key(*rest * MIRROR)]].distance(*position * MIRROR) < 1e-5, "{rest} at {time} s");
        }
    }
}

#[test]
fn the_clip_loops_with_its_feet_planted() {
    let model = committed();
    assert_eq!(model.clip("range_of_motion").unwrap().duration(), 6.0);
    assert_eq!(matrices_at(&model, 0.0), matrices_at(&model, 6.0));
    let rest = model.skeleton.model_matrices(&model.skeleton.rest_pose());
    let toe = model.skeleton.find("toe.L").unwrap();
    for frame in 0..=150 {
        assert!(matrices_at(&model, frame as f32 / 25.0)[toe].abs_diff_eq(rest[toe], 1e-5), "frame {frame}");
    }
}

#[test]
fn gaits_loop_at_their_speed_and_plant_their_feet() {
    let model = committed();
    let [root, left, right] = ["root", "toe.L", "toe.R"].map(|name| model.skeleton.find(name).unwrap());
    for clip in &model.clips[1..] {
        let pose = |frame: usize| {
            let mut pose = model.skeleton.rest_pose();
            clip.sample(frame as f32 / 25.0, &mut pose, &mut []);
            pose
        };
        let last = (clip.duration() * 25.0).round() as usize;
        let frames: Vec<_> = (0..=last).map(|frame| model.skeleton.model_matrices(&pose(frame))).collect();
        for toe in [left, right] {
            let steps = frames.windows(2).map(|pair| pair[0][toe].translation.distance(pair[1][toe].translation));
            assert!(steps.filter(|step| *step < 1e-4).count() * 7 >= last, "{}: a toe is never still", clip.name);
            assert!(frames.iter().all(|frame| frame[toe].translation.y > 0.02), "{}: a toe sinks", clip.name);
        }
        if let Some((_, speed)) = [("idle", 0.0), ("walk", 1.3), ("run", 3.8)].iter().find(|gait| gait.0 == clip.name) {
            assert!((frames[last][root].translation.z / clip.duration() - speed).abs() < 0.005, "{}", clip.name);
            let is_closed =
                |(a, b): (&kinerig::Transform, &kinerig::Transform)| a.to_affine().abs_diff_eq(b.to_affine(), 2e-3);
            assert!(pose(0).iter().zip(&pose(last)).skip(root + 1).all(is_closed), "{} has a seam", clip.name);
        }
    }
}
