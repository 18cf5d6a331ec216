//! `docs/hero.md`, followed as it is written on a real avatar and real captures.

use std::fs::read;

use crate::common::data;
use crate::folder::{Folder, joint};
use crate::real_motion::joint_positions;

fn blocks(language: &str) -> impl Iterator<Item = &'static str> {
    include_str!("../../docs/hero.md")
        .split("```")
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
#[ignore = "needs the test data"]
fn the_guide_gives_a_character_that_walks_up_a_slope() {
    let folder = Folder::new();
    let capture = |name: &str| read(data(&format!("locomotion/accad-male1/Male1_{name}.bvh"))).unwrap();
    folder.write("me.glb", read(data("gltf/valid/White_M_1_Casual.glb")).unwrap());
    folder.write("gesture.bvh", capture("A3_SwingArms"));
    for name in ["A1_Stand", "B1_StandToWalk", "B2_WalkToStand", "B3_Walk", "B9_WalkToTurnLeft90", "C03_Run"] {
        folder.write(&format!("clips/{name}.bvh"), capture(name));
    }
    folder.write("me.xml", blocks("xml").next().unwrap());
    let lines = Vec::from_iter(blocks("sh").flat_map(str::lines).map(|line| line.strip_prefix("kinerig ").unwrap()));
    lines.iter().for_each(|line| drop(folder.run(line)));

    folder.run(&lines.iter().find(|line| line.ends_with("me.gif")).unwrap().replace("me.gif", "me.json"));
    folder.run(
        &lines
            .iter()
            .find(|line| line.ends_with("me.gif"))
            .unwrap()
            .replace("me.gif", "cooked.json")
            .replace("me.xml", "me.krig"),
    );
    assert!(folder.json("cooked.json")["frames"] == folder.json("me.json")["frames"]);
    let bake = folder.json("me.json");
    let hips = joint_positions(&bake, joint(&bake, "Hips")).pop().unwrap();
    let height = hips.y - hips.z * 10f64.to_radians().tan();
    assert!((2.4..3.7).contains(&hips.z) && (0.85..1.1).contains(&height), "{hips}");
}
