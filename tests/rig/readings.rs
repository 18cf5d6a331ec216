//! What tools read of an inspectable rig.

use kinerig::glam::{Quat, Vec3};
use kinerig::{Axis, BindOptions, Instance, Joint, ReadingRole, Rig, Skeleton, Transform, Unit, Value};

use crate::fixture::document;
use crate::hero;

fn chain() -> Skeleton {
    let up = Transform::IDENTITY.with_translation(Vec3::Z * 100.0);
    let joints =
        ["arm", "forearm", "hand"].into_iter().enumerate().map(|(i, name)| Joint::new(name, i.checked_sub(1), up));
    Skeleton::new(joints.collect(), Vec::new()).unwrap()
}

fn read(character: &Instance, operator: usize, name: &str, role: ReadingRole) -> (Value, Unit, Vec<usize>) {
    let reading =
        character.readings(operator).find(|reading| reading.name == name && reading.role == role).expect(name);
    (reading.value, reading.unit, reading.child.to_vec())
}

#[test]
fn ports_targets_and_earlier_poses_are_read_in_a_host_of_other_conventions() {
    let body = r#"<joint name="twist" parent="forearm"/><input name="goal" type="position"/>
        <stage name="first"><source-rotate id="wrist" joint="hand"/><target-bend-roll joint="twist" roll="wrist.roll / 2"/></stage>
        <two-bone-ik root="arm" tip="hand" target="goal"/>
        <constraint-position joint="twist"><from joint="arm"/><from joint="hand" weight="time"/></constraint-position>"#;
    let mut options = BindOptions::default();
    options.conventions.unit = 0.01;
    options.conventions.up = Axis::Z;
    options.conventions.forward = Axis::X;
    options.inspectable = true;
    let rig = Rig::bind(&document(body), &chain(), &options).unwrap();
    let mut character = Instance::new(&rig);
    let mut pose = chain().rest_pose();
    pose[2] = pose[2].with_rotation(Quat::from_rotation_z(0.8));
    character.set_root(Transform::IDENTITY.with_translation(Vec3::X * 20.0));
    character.set_input(rig.input("goal").unwrap(), Vec3::new(70.0, 30.0, 200.0)).unwrap();
    character.evaluate(0.25, &pose).unwrap();

    let (roll, unit, _) = read(&character, 1, "roll", ReadingRole::Input);
    assert!((roll.floats()[0] - 0.4).abs() < 1e-6 && unit == Unit::Angle);
    // Nothing in the rig reads this one.
    assert!((read(&character, 0, "angle", ReadingRole::Output).0.floats()[0] - 0.8).abs() < 1e-6);
    let target = Vec3::from_slice(read(&character, 2, "target", ReadingRole::Target).0.floats());
    assert!(target.abs_diff_eq(Vec3::new(50.0, 30.0, 200.0), 1e-3), "{target}");
    let weights = character.readings(3).filter(|reading| reading.name == "weight" && reading.child == [1]);
    assert_eq!(Vec::from_iter(weights.map(|reading| reading.value)), [Value::Float(0.25)]);

    let [first, second] = [0, 1].map(|stage| character.pose_before(stage).unwrap());
    assert_eq!((&first[..3], first[3], &second[..3]), (&pose[..], Transform::IDENTITY, &pose[..]));
    assert!(second[3].rotation().abs_diff_eq(Quat::from_rotation_z(0.4), 1e-6));
    assert_ne!(character.local_pose()[1], pose[1]);
    assert_eq!(character.pose_before(2), None);
}

#[test]
fn only_operators_that_ran_have_a_cost_and_the_path_leads_the_way() {
    let rig = hero::bound(|options| options.inspectable = true);
    let mut character = Instance::new(&rig);
    character.set_timed(true);
    character.set_lod(1);
    character.set_input(rig.input("velocity").unwrap(), Vec3::Z * 1.3).unwrap();
    (0..240).for_each(|_| character.evaluate(1.0 / 60.0, &[]).unwrap());
    let ran = |kind: &str| rig.operators().iter().zip(character.costs()).any(|(o, cost)| o.kind == kind && *cost > 0.0);
    let kinds = ["motion-matching", "foot-ik", "target-bend-roll", "clip", "dynamics", "two-bone-ik"];
    assert_eq!(kinds.map(ran), [true, true, true, false, false, false]);

    let last = character.readings(0).filter(|reading| reading.role == ReadingRole::Path).last().unwrap();
    let ahead = character.root().rotation() * Vec3::from_slice(last.value.floats());
    assert!(ahead.abs_diff_eq(Vec3::Z * 1.3, 0.02), "{ahead}");
    assert_eq!(Instance::new(&hero::rig()).readings(0).count(), 0);
}
