//! The template library against theory, on bones that run along no axis and are of any size.

use kinerig::glam::{Affine3A, Quat, Vec3};
use kinerig::{BindOptions, Instance, Joint, Morph, Rig, Skeleton, Transform, embedded_files};

use crate::fixture::{Random, bind};

/// The chain `hips`, `upper`, `lower`, `tip`.
struct Limb {
    skeleton: Skeleton,
    size: f32,
}

impl Limb {
    /// From each joint's position and rotation in model space.
    fn new(size: f32, places: [(Vec3, Quat); 4]) -> Self {
        let joints = ["hips", "upper", "lower", "tip"].into_iter().enumerate().map(|(index, name)| {
            let parent = index.checked_sub(1);
            let (origin, above) = parent.map_or_else(Default::default, |p| places[p]);
            let (position, own) = places[index];
            let rest = Transform::new(above.inverse() * (position - origin) * size, above.inverse() * own, Vec3::ONE);
            Joint::new(name, parent, rest)
        });
        Self { skeleton: Skeleton::new(joints.collect(), vec![Morph::new("fold", 0.0)]).unwrap(), size }
    }

    /// Legs that hang along −y, each with unrelated joint axes.
    fn all() -> impl Iterator<Item = Self> {
        [0.01, 1.0, 1.0, 100.0].into_iter().zip(0..).map(|(size, seed)| {
            let mut random = Random(seed);
            Self::new(size, [1.0, 0.9, 0.5, 0.0].map(|height| (Vec3::Y * height, random.rotation())))
        })
    }

    fn rig(&self, body: &str) -> Rig {
        let rig = bind(&format!(r#"<include src="kinerig:graphs/lib/all.xml"/>{body}"#), &self.skeleton);
        assert_eq!(rig.warnings(), []);
        rig
    }

    /// With one joint turned about the axes of model space.
    fn turned(&self, rig: &Rig, joint: &str, turn: Quat) -> Posed {
        let joint = self.skeleton.find(joint).unwrap();
        let mut pose = self.skeleton.rest_pose();
        let own = self.skeleton.model_rotations(&pose)[joint];
        pose[joint] = pose[joint].with_rotation(pose[joint].rotation() * own.inverse() * turn * own);
        let mut instance = Instance::new(rig);
        instance.evaluate(0.0, &pose).unwrap();
        Posed { instance, size: self.size }
    }
}

struct Posed {
    instance: Instance,
    size: f32,
}

impl Posed {
    fn matrix(&self, joint: &str, pose: &[Transform]) -> Affine3A {
        let skeleton = self.instance.rig().skeleton();
        skeleton.model_matrices(pose)[skeleton.find(joint).unwrap()]
    }

    /// What a joint does to the skin that is bound to it.
    fn skinning(&self, joint: &str) -> Affine3A {
        let rest = self.instance.rig().skeleton().rest_pose();
        self.matrix(joint, self.instance.local_pose()) * self.matrix(joint, &rest).inverse()
    }

    /// In units of the limb's size.
    fn position(&self, joint: &str) -> Vec3 {
        Vec3::from(self.matrix(joint, self.instance.local_pose()).translation) / self.size
    }

    #[track_caller]
    fn assert_turns(&self, joint: &str, turn: Quat) {
        for axis in Vec3::AXES {
            assert_near(self.skinning(joint).transform_vector3(axis), turn * axis);
        }
    }
}

#[track_caller]
fn assert_near(found: Vec3, wanted: Vec3) {
    assert!(found.abs_diff_eq(wanted, 2e-5), "{found} is not {wanted}");
}

#[test]
fn a_twist_chain_spreads_the_childs_roll_and_ignores_its_bend() {
    for limb in Limb::all() {
        let rig =
            limb.rig(r#"<use template="twist-chain" id="t" bone="lower" child="tip" count="3" amount="1 - 0.2"/>"#);
        let posed = limb.turned(&rig, "tip", Quat::from_rotation_x(0.9) * Quat::from_rotation_y(2.5));
        for (joint, share) in [("t.1", 0.25), ("t.2", 0.5), ("t.3", 0.75)] {
            posed.assert_turns(joint, Quat::from_rotation_y(2.5 * 0.8 * share));
            assert_near(posed.position(joint), Vec3::Y * 0.5 * (1.0 - share));
        }
    }
}

#[test]
fn a_counter_twist_keeps_the_bend_and_lets_the_roll_in_along_the_bone() {
    for limb in Limb::all() {
        let rig = limb.rig(r#"<use template="counter-twist" id="t" bone="upper" child="lower"/>"#);
        let bend = Quat::from_rotation_z(1.2);
        let posed = limb.turned(&rig, "upper", bend * Quat::from_rotation_y(-2.0));
        posed.assert_turns("t.1", bend);
        posed.assert_turns("t.2", bend * Quat::from_rotation_y(-1.0));
        assert_near(posed.position("t.1"), posed.position("upper"));
        assert_near(posed.position("t.2"), posed.position("upper").midpoint(posed.position("lower")));
    }
}

#[test]
fn a_half_angle_joint_makes_its_share_of_the_rotation() {
    for limb in Limb::all() {
        let rig = limb.rig(
            r#"<use template="half-angle" id="half" joint="lower"/>
               <use template="half-angle" id="quarter" joint="lower" share="0.25"/>"#,
        );
        let axis = Vec3::new(1.0, 2.0, -2.0) / 3.0;
        let posed = limb.turned(&rig, "lower", Quat::from_axis_angle(axis, 2.4));
        posed.assert_turns("half", Quat::from_axis_angle(axis, 1.2));
        posed.assert_turns("quarter", Quat::from_axis_angle(axis, 0.6));
    }
}

#[test]
fn a_volume_keeper_puts_skin_where_the_two_bones_tubes_meet() {
    let quarter = std::f32::consts::FRAC_PI_2;
    for axes in [Quat::IDENTITY, Quat::from_rotation_z(quarter), Quat::from_rotation_x(-quarter)] {
        let limb = Limb::new(3.0, [1.0, 0.9, 0.5, 0.0].map(|height| (Vec3::Y * height, axes)));
        let rig = limb.rig(r#"<use template="volume-keeper" id="knee" joint="lower" child="tip"/>"#);
        limb.turned(&rig, "lower", Quat::IDENTITY).assert_turns("knee", Quat::IDENTITY);
        let bend = Quat::from_rotation_x(1.5);
        let skinning = limb.turned(&rig, "lower", bend).skinning("knee");
        for around in [Vec3::X, Vec3::Z, Vec3::new(0.6, 0.0, -0.8)] {
            let point = skinning.transform_vector3(around);
            for bone in [Vec3::Y, bend * Vec3::Y] {
                assert!((point.reject_from(bone).length() - 1.0).abs() < 1e-5, "{point} is off the tube about {bone}");
            }
        }
        let folded = limb.turned(&rig, "lower", Quat::from_rotation_x(3.1)).skinning("knee");
        assert!((folded.transform_vector3(Vec3::Z).length() - 1.6).abs() < 1e-5);
    }
}

#[test]
fn a_muscle_spans_its_two_points_and_keeps_its_volume() {
    for limb in Limb::all() {
        let forward = 0.05 * limb.size;
        let rig = limb.rig(&format!(
            r#"<use template="muscle" id="m" origin="upper" insertion="lower" end="tip" insertion-offset="0 0 {forward}"/>"#
        ));
        limb.turned(&rig, "lower", Quat::IDENTITY).assert_turns("m", Quat::IDENTITY);
        let origin = Vec3::Y * 0.82;
        let insertion = Vec3::new(0.0, 0.4, 0.05);
        let knee = Vec3::Y * 0.5;
        let bend = Quat::from_rotation_x(-2.0) * Quat::from_rotation_y(0.7);
        let skinning = limb.turned(&rig, "lower", bend).skinning("m");
        let moved = |point: Vec3| skinning.transform_point3(point * limb.size) / limb.size;
        assert_near(moved(origin), origin);
        assert_near(moved(insertion), knee + bend * (insertion - knee));
        assert!((skinning.matrix3.determinant() - 1.0).abs() < 1e-4);
        assert!(skinning.transform_vector3(Vec3::X).length() > 1.2);
    }
}

#[test]
fn a_skirt_panel_is_pushed_but_never_pulled() {
    for limb in Limb::all() {
        let panel = |id: &str, heading: u32| {
            format!(
                r#"<use template="skirt-lift" id="{id}" hips="hips" thigh="upper" knee="lower" heading="{heading}deg"
                        slack="0.1rad"/>"#
            )
        };
        let rig = limb.rig(&[panel("front", 0), panel("side", 90), panel("back", 180)].concat());
        let kick = limb.turned(&rig, "upper", Quat::from_rotation_x(-2.0) * Quat::from_rotation_y(1.0));
        kick.assert_turns("front", Quat::from_rotation_x(-1.9));
        kick.assert_turns("side", Quat::IDENTITY);
        kick.assert_turns("back", Quat::IDENTITY);
        let split = limb.turned(&rig, "upper", Quat::from_rotation_z(1.6));
        split.assert_turns("side", Quat::from_rotation_z(1.5));
        split.assert_turns("front", Quat::IDENTITY);
        limb.turned(&rig, "hips", Quat::from_rotation_x(-1.0)).assert_turns("front", Quat::from_rotation_x(-1.0));
    }
}

#[test]
fn correctives_pass_through_their_keys_and_rest_at_rest() {
    let limb = Limb::new(1.0, [1.0, 0.9, 0.5, 0.0].map(|height| (Vec3::Y * height, Quat::IDENTITY)));
    let rig = limb.rig(
        r#"<use template="corrective" id="a" driver="lower" parent="upper">
             <key pose="euler(1rad, 0, 0)" offset="0 0 2cm" id="bent"/>
             <key pose="euler(0, 0, 1rad)" offset="3cm 0 0"/>
           </use>
           <use template="corrective-transform" id="b" driver="lower" parent="upper">
             <key pose="euler(1rad, 0, 0)" offset="0 0 0" rotate="euler(0, 0.5rad, 0)" scale="2 1 1"/>
           </use>
           <use template="corrective-morph" id="c" driver="lower" morph="fold">
             <key pose="euler(1rad, 0, 0)" weight="0.8"/>
           </use>
           <output name="bent" value="a.poses.bent"/>"#,
    );
    // By symmetry, half way between two keys is their mean.
    for (angle, share) in [(0.0, 0.0), (0.5, 0.5), (1.0, 1.0)] {
        let posed = limb.turned(&rig, "lower", Quat::from_rotation_x(angle));
        assert!((posed.instance.morphs()[0] - 0.8 * share).abs() < 1e-5);
        let stretched = Quat::from_rotation_y(0.5 * share) * Vec3::X * 2f32.powf(share);
        assert_near(posed.skinning("b").transform_vector3(Vec3::X), stretched);
    }
    for (turn, offset, bent) in
        [(Vec3::ZERO, Vec3::ZERO, 0.0), (Vec3::X, Vec3::Z * 0.02, 1.0), (Vec3::Z, Vec3::X * 0.03, 0.0)]
    {
        let posed = limb.turned(&rig, "lower", Quat::from_scaled_axis(turn));
        assert_near(posed.position("a"), Vec3::Y * 0.9 + offset);
        assert!((posed.instance.outputs().next().unwrap().floats()[0] - bent).abs() < 1e-5);
    }
}

#[test]
fn the_embedded_files_are_those_of_the_folders() {
    let mut found = Vec::new();
    for folder in ["exprs", "graphs/lib"] {
        let entries = std::fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        found.extend(entries.map(|entry| format!("kinerig:{folder}/{}", entry.unwrap().file_name().display())));
    }
    found.retain(|name| !name.ends_with("/Cargo.toml") && !name.ends_with("/embed.rs"));
    let mut listed: Vec<&str> = embedded_files().iter().map(|(name, _)| *name).collect();
    found.sort();
    listed.sort_unstable();
    assert_eq!(listed, found);

    let all = include_str!("../../graphs/lib/all.xml");
    for file in listed.iter().filter_map(|name| name.strip_prefix("kinerig:graphs/lib/")) {
        assert!(
            ["all.xml", "hello.json"].contains(&file) || all.contains(&format!("src=\"{file}\"")),
            "all.xml lacks {file}"
        );
    }
}

#[test]
fn the_full_body_rig_is_short_and_sound() {
    let text = include_str!("../../graphs/quaternius.xml");
    assert!(text.lines().count() < 60);
    let document = kinerig::Document::parse("quaternius.xml", text).unwrap();
    assert_eq!(Rig::without_skeleton(&document, &BindOptions::default()).unwrap().warnings(), []);
}
