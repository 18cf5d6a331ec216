//! The demo's files, and the skin that its rig saves.

use std::fs::File;
use std::path::Path;

use kinerig::Transform;
use kinerig::anim::Clip;
use kinerig::glam::Vec3;
use kinerig::io::{LoadOptions, Model};

use crate::folder::Folder;

fn pose_at(model: &Model, clip: &Clip, time: f32) -> Vec<Transform> {
    let mut pose = model.skeleton.rest_pose();
    clip.sample(time, &mut pose, &mut []);
    pose
}

/// The area within the ring of skin that lies, at rest, in the plane through `centre`.
fn section_area(model: &Model, skin: &[Vec3], centre: Vec3, normal: Vec3) -> f32 {
    let rest = &model.meshes[0].positions;
    let height = |vertex: usize| (rest[vertex] - centre).dot(normal);
    let crossing = |[from, to]: [usize; 2]| skin[from].lerp(skin[to], height(from) / (height(from) - height(to)));
    let mut area = Vec3::ZERO;
    for [a, b, c] in model.meshes[0].triangles.iter().map(|triangle| triangle.map(|vertex| vertex as usize)) {
        let edge = |rising: bool| {
            [[a, b], [b, c], [c, a]].into_iter().find(|edge| edge.map(|end| height(end) > 0.0) == [!rising, rising])
        };
        if let (Some(up), Some(down)) = (edge(true), edge(false))
            && rest[a].distance(centre) < 0.18
        {
            area += crossing(up).cross(crossing(down)) / 2.0;
        }
    }
    area.length()
}

/// Parallel planes that cut the limb near a joint.
struct CrossSections {
    joint: usize,
    normal: Vec3,
    centres: Vec<Vec3>,
}

impl CrossSections {
    fn near(model: &Model, name: &str) -> Self {
        let joint = model.skeleton.find(name).unwrap();
        let rest = model.skeleton.model_matrices(&model.skeleton.rest_pose())[joint];
        let origin = Vec3::from(rest.translation);
        let along = Vec3::from(rest.y_axis);
        // At the shoulder, only upright planes outside the armpit cut the arm alone.
        let (normal, millimetres) = match name.starts_with("upper_arm") {
            true => (Vec3::X * origin.x.signum(), 1..80),
            false => (along, -60..20),
        };
        let centres = millimetres.step_by(2).map(|offset| origin + normal * (offset as f32 / 1000.0)).collect();
        Self { joint, normal, centres }
    }

    /// The least and the greatest share of its rest area that a section has.
    fn area_range(&self, model: &Model, pose: &[Transform]) -> (f32, f32) {
        let (skin, _) = model.meshes[0].deform(&model.skeleton.model_matrices(pose), &[]);
        let area = |skin: &[Vec3], centre| section_area(model, skin, centre, self.normal);
        let shares = self.centres.iter().map(|&centre| area(&skin, centre) / area(&model.meshes[0].positions, centre));
        shares.fold((f32::MAX, 0.0), |(least, greatest), share| (least.min(share), greatest.max(share)))
    }

    /// The share left where two bones weigh the same. Their blend shrinks everything across the joint's axis of
    /// rotation by the cosine of half its angle.
    fn area_by_linear_skinning(&self, model: &Model, pose: &[Transform]) -> f32 {
        let rest = model.skeleton.rest_pose();
        let rotation = rest[self.joint].rotation().inverse() * pose[self.joint].rotation();
        let axis = model.skeleton.model_rotations(&rest)[self.joint] * rotation.xyz().normalize();
        rotation.w.abs() * (rotation.w * axis.dot(self.normal)).hypot(axis.cross(self.normal).length())
    }
}

fn check_skin(model: &Model) {
    let plain = model.clip("range_of_motion").unwrap();
    let rigged = model.clips.last().unwrap();
    for name in ["hand.L", "forearm.L", "upper_arm.L", "hand.R", "forearm.R", "upper_arm.R"] {
        let sections = CrossSections::near(model, name);
        let pose = pose_at(model, plain, 0.0);
        let least = sections.area_range(model, &pose).0;
        let theory = sections.area_by_linear_skinning(model, &pose);
        // No plane meets the shoulder's ring of equal weights, so there the theory is only a lower bound.
        let most = if name.starts_with("upper_arm") { 0.5 } else { theory + 0.01 };
        assert!((theory - 0.01..most).contains(&least), "{name} keeps {least} without the rig; theory {theory}");
        for time in [0.0, 1.5, 2.0, 3.0, 4.0, 5.0] {
            let (least, greatest) = sections.area_range(model, &pose_at(model, rigged, time));
            assert!(least > 0.8 && greatest < 1.6, "{name} keeps {least} to {greatest} at {time} s");
        }
    }
}

fn seconds_of_gif(path: &Path) -> f32 {
    let frames = gif::DecodeOptions::new().read_info(File::open(path).unwrap()).unwrap().into_iter();
    frames.map(|frame| u32::from(frame.unwrap().delay)).sum::<u32>() as f32 / 100.0
}

#[test]
fn the_demo_keeps_the_volume_of_wrists_elbows_and_shoulders() {
    let folder = Folder::new();
    let edited = include_str!("../../assets/steer.csv").to_owned() + "# mine\n";
    folder.write("demo/steer/steer.csv", &edited);
    folder.run("demo");
    assert_eq!(folder.text("demo/steer/steer.csv"), edited);
    let file = |name: &str| folder.path("demo").join(name);
    assert_eq!(std::fs::read_to_string(file("demo.xml")).unwrap(), include_str!("../../graphs/demo.xml"));
    assert_eq!(seconds_of_gif(&file("demo.gif")), 6.0);
    assert!((16.0..16.1).contains(&seconds_of_gif(&file("steer/steer.gif"))));
    assert!((14.0..14.1).contains(&seconds_of_gif(&file("hero.gif"))));
    let is_current = folder.bytes("demo/hero/moves.kmdb") == include_bytes!("../../assets/moves.kmdb");
    assert!(is_current, "run `kinerig motion build assets/moves.xml -o assets/moves.kmdb`");
    check_skin(&Model::load(file("demo.glb"), &LoadOptions::default()).unwrap());
}
