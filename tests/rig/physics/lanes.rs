//! One character has its chains in the lanes, and a crowd its characters. Both must give the same bits.

use std::fmt::Write;

use kinerig::glam::{Quat, Vec3};
use kinerig::{BindOptions, Crowd, Document, Instance, Joint, Rig, Skeleton, Transform};

use crate::fixture::Random;

/// A ring of chains that differ in length, branching, material, pins and colliders, of which some are linked.
fn outfit(random: &mut Random) -> Rig {
    let mut joints =
        vec![Joint::new("hips", None, Transform::IDENTITY), Joint::new("leg", Some(0), Transform::IDENTITY)];
    let mut dynamics = String::new();
    let count = 3 + random.below(20);
    for chain in 0..count {
        let out = Quat::from_rotation_y(chain as f32 * 6.3 / count as f32) * Vec3::X;
        let mut parent = 0;
        for link in 0..2 + random.below(4) {
            let offset = if link == 0 { out * 0.16 } else { out * 0.01 - Vec3::Y * 0.1 };
            joints.push(Joint::new(
                format!("c{chain}.{link}"),
                Some(parent),
                Transform::IDENTITY.with_translation(offset),
            ));
            parent = joints.len() - 1;
        }
        if chain % 5 == 4 {
            joints.push(Joint::new(
                format!("branch{chain}"),
                Some(parent - 1),
                Transform::IDENTITY.with_translation(out * 0.1),
            ));
        }
        let preset = ["hair", "hair", "skirt", "skirt", "tail", "cape"][random.below(6)];
        let collide = ["links", "links", "links", "joints"][random.below(4)];
        let stiffness = random.below(4);
        _ = write!(
            dynamics,
            r#"<chain root="c{chain}.0" preset="{preset}" collide="{collide}" stiffness="{stiffness}"/>"#
        );
        if chain > 0 && random.below(3) > 0 {
            _ = write!(dynamics, r#"<link from="c{}.0" to="c{chain}.0" stretch="0.2"/>"#, chain - 1);
        }
        if chain % 4 == 1 {
            _ = write!(dynamics, r#"<pin joint="c{chain}.1" target-joint="leg" weight="0.3"/>"#);
        }
    }
    let xml = format!(
        r#"<rig version="2"><dynamics wind="2 0 1">{dynamics}
            <capsule joint="leg" to-offset="0 -0.5 0" radius="14cm" to-radius="8cm"/>
            <sphere joint="hips" offset="0 -0.1 0" radius="15cm"/>
            <box joint="leg" offset="0.1 -0.3 0" size="0.2 0.1 0.2"/>
            <plane joint="hips" offset="0 -0.35 0"/>
        </dynamics></rig>"#
    );
    let skeleton = Skeleton::new(joints, Vec::new()).unwrap();
    Rig::bind(&Document::parse("outfit.xml", &xml).unwrap(), &skeleton, &BindOptions::default()).unwrap()
}

#[test]
fn chains_of_any_shapes_give_the_same_bits_alone_and_in_a_crowd() {
    const CHARACTERS: usize = 8;
    let mut random = Random(11);
    for case in 0..12 {
        let rig = outfit(&mut random);
        let mut crowd = Crowd::new(&rig, CHARACTERS);
        let mut instances = vec![Instance::new(&rig); CHARACTERS];
        for frame in 0..40 {
            let pose = |character: usize| {
                let wave = (frame as f32 * 0.08 * (1 + character) as f32).sin();
                let mut pose = rig.skeleton().rest_pose();
                pose[0] = pose[0].with_translation(Vec3::new(0.4, 0.1, 0.0) * wave);
                pose[1] = pose[1].with_rotation(Quat::from_rotation_x(1.2 * wave));
                pose
            };
            let poses = Vec::from_iter((0..CHARACTERS).map(pose));
            let time_steps = [(); CHARACTERS].map(|()| [0.0, 0.004, 1.0 / 60.0, 1.0 / 60.0, 0.04][random.below(5)]);
            crowd.evaluate_stages(.., &time_steps, &poses.concat()).unwrap();
            for (index, instance) in instances.iter_mut().enumerate() {
                instance.evaluate(time_steps[index], &poses[index]).unwrap();
                assert!(
                    instance.snapshot() == crowd[index].snapshot(),
                    "case {case}, frame {frame}, character {index}"
                );
            }
        }
        assert_ne!(crowd[7].local_pose()[2].rotation(), Quat::IDENTITY);
    }
}
