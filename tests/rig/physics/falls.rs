//! Many knock-downs at once, in the open and beside a wall.

use kinerig::glam::{Quat, Vec3};
use kinerig::{Character, Crowd, Instance, Rig, Skeleton, Transform};

use crate::fixture::{Random, bind};
use crate::motion::character;
use crate::scene::DT;

/// The near face of the wall, ahead of the origin.
const WALL: f32 = 1.0;

/// The body's joints in the world, without the skirt and the hair.
fn places(character: &Character) -> Vec<(&str, Vec3)> {
    let joints = character.rig().skeleton().joints();
    let mut matrices = vec![[0.0; 16]; joints.len()];
    character.model_pose(&mut matrices).unwrap();
    let root = character.root().to_affine();
    let all = joints.iter().zip(matrices).filter(|(joint, _)| joint.parent.is_some());
    let body = all.filter(|(joint, _)| !joint.name.starts_with("skirt") && !joint.name.starts_with("ponytail"));
    body.map(|(joint, matrix)| (&*joint.name, root.transform_point3(Vec3::from_slice(&matrix[12..])))).collect()
}

fn ragdoll(skeleton: &Skeleton, colliders: &str) -> Rig {
    bind(
        &format!(
            r#"<include src="kinerig:graphs/lib/ragdoll.xml"/>
            <input name="hit" type="trigger"/><input name="wound" type="position"/><input name="push" type="direction"/>
            <use template="humanoid-ragdoll" id="body" when="hit" wound="wound" impulse="push">
              <override of="fall">{colliders}</override>
            </use>
            <output name="settled" value="body.fall.settled ? 1 : 0"/>"#
        ),
        skeleton,
    )
}

/// Hits characters that face any way in any pose. Gives the highest that a head comes to rest, and the furthest that a
/// joint ever gets along z.
fn fall(seed: u64, count: usize, colliders: &str, push: Vec3) -> (f32, f32) {
    let model = character();
    let rig = ragdoll(&model.skeleton, colliders);
    let [hit, wound, impulse] = ["hit", "wound", "push"].map(|name| rig.input(name).unwrap());
    let random = &mut Random(seed);
    let mut crowd = Crowd::new(&rig, count);
    let mut poses = Vec::new();
    for (index, character) in crowd.iter_mut().enumerate() {
        let clip = &model.clips[1 + index % 3];
        let mut pose = model.skeleton.rest_pose();
        clip.sample((random.signed() + 1.0) * 0.5 * clip.duration(), &mut pose, &mut []);
        let hips = model.skeleton.model_matrices(&pose)[model.skeleton.find("hips").unwrap()].translation;
        let turn = Quat::from_rotation_y(3.2 * random.signed());
        character.set_root(Transform::new(-(turn * Vec3::new(hips.x, 0.0, hips.z)), turn, Vec3::ONE));
        poses.extend(pose);
    }
    crowd.evaluate(0.0, &poses).unwrap();
    for character in crowd.iter_mut() {
        character.set_input(hit, true).unwrap();
        character.set_input(wound, random.vector() * Vec3::new(0.3, 0.8, 0.3) + Vec3::Y * 0.9).unwrap();
        character.set_input(impulse, random.vector() * Vec3::new(5.0, 1.5, 5.0) + push).unwrap();
    }
    let is_moving = |character: &&Character| character.outputs().next().unwrap().floats()[0] == 0.0;
    let mut furthest = f32::MIN;
    for frame in 0.. {
        crowd.evaluate(4.0 * DT, &poses).unwrap();
        let moving = Vec::from_iter(crowd.iter().filter(is_moving));
        furthest = moving.iter().flat_map(|own| places(own)).fold(furthest, |most, (_, at)| most.max(at.z));
        if moving.is_empty() {
            break;
        }
        assert!(frame < 120, "seed {seed}: {} do not come to rest in 8 s", moving.len());
    }
    let head = |character: &Character| places(character).iter().find(|(name, _)| *name == "head").unwrap().1.y;
    (crowd.iter().map(head).fold(0.0, f32::max), furthest)
}

fn in_the_open_and_at_a_wall(seed: u64, count: usize) {
    let (head, furthest) = fall(seed, count, "", Vec3::Z * 2.0);
    assert!(head < 0.6 && furthest > WALL + 1.0, "seed {seed}: {head}, {furthest}");
    println!("seed {seed}: the highest head is at {head:.2} m");
    // Against a wall a body may end up sitting.
    let wall = format!(r#"<box offset="0 2 {}" size="20 6 2cm"/>"#, WALL + 0.01);
    let (head, furthest) = fall(seed, count, &wall, Vec3::Z * 2.0);
    println!("at a wall, {head:.2} m; the furthest joint is at {furthest:.3} m");
    assert!(head < 1.0 && furthest < WALL + 0.02, "seed {seed}: {head}, {furthest}");
}

#[test]
fn falls_come_to_rest_on_the_ground_and_none_passes_a_thin_wall() {
    in_the_open_and_at_a_wall(0, 40);
}

#[test]
#[ignore = "takes a minute"]
fn a_thousand_falls_on_each_of_five_seeds_do_too() {
    (1..=5).for_each(|seed| in_the_open_and_at_a_wall(seed, 1000));
}

#[test]
fn a_body_meets_planes_poles_and_the_inside_of_a_room() {
    let plane = format!(r#"<plane offset="0 0 {WALL}" normal="0 0 -1"/>"#);
    let room = format!(r#"<box size="9 9 {}" inside="true"/>"#, 2.0 * WALL);
    let pole =
        |x: i8| format!(r#"<capsule offset="{0} -1 1.1" to-offset="{0} 3 1.1" radius="10cm"/>"#, f32::from(x) * 0.2);
    for (colliders, bound) in
        [(plane, WALL + 0.02), (room, WALL + 0.02), (String::from_iter((-12..=12).map(pole)), WALL + 0.15)]
    {
        let (_, furthest) = fall(6, 16, &colliders, Vec3::Z * 4.0);
        assert!((WALL - 0.15..bound).contains(&furthest), "{furthest} with {colliders}");
    }
}

#[test]
fn a_moving_collider_pushes_a_body_along_with_the_same_bits_in_a_crowd() {
    let skeleton = character().skeleton;
    let rig = ragdoll(
        &skeleton,
        r#"<box offset="vec3(0, 1, time - 1)" size="9 4 20cm"/><sphere offset="0 0 1" radius="20cm"/>"#,
    );
    let [hit, impulse] = ["hit", "push"].map(|name| rig.input(name).unwrap());
    let mut crowd = Crowd::new(&rig, 8);
    let mut alone = vec![Instance::new(&rig); 8];
    for frame in 0..180 {
        for (index, own) in alone.iter_mut().enumerate() {
            for character in [&mut crowd[index], &mut **own] {
                character.set_input(hit, frame == index).unwrap();
                character.set_input(impulse, Vec3::X * index as f32 * 0.5).unwrap();
            }
            own.evaluate(DT, &[]).unwrap();
        }
        crowd.evaluate(DT, &[]).unwrap();
    }
    for (own, in_crowd) in alone.iter().zip(crowd.iter()) {
        assert_eq!(own.local_pose(), in_crowd.local_pose());
        assert!(places(own).iter().all(|(_, at)| at.z > 2.05), "{:?}", places(own));
        assert_eq!(own.colliders().count(), 2);
    }
}
