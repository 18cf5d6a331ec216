//! Bakes as a game takes them: every clip, loops, root motion, steps and ends.

use kinerig::anim::{Interpolation, TrackTarget};
use kinerig::glam::{Quat, Vec3};
use kinerig::io::Model;
use serde_json::Value;

use crate::folder::{Folder, KINERIG, frames, load, numbers, project, sample};
use crate::poses::{joints_at, matrices_at, vertices_at};

const OUTFIT: &str =
    r#"<include src="kinerig:graphs/lib/outfit.xml"/><use template="character-outfit" id="outfit" wind="2 0 0"/>"#;

#[test]
fn every_clip_is_baked_under_its_own_name() {
    let folder = Folder::new();
    folder.write_rig(
        "rig.xml",
        r#"<joint name="badge" parent="chest"/><target-translate joint="badge" offset="vec3(0, time * 1cm, 0)"/>"#,
    );
    let source = load(&folder.path("hero.glb"));
    for name in ["all.glb", "all.fbx"] {
        folder.run(&format!("run rig.xml --model hero.glb --all-clips --fps 10 -o {name}"));
        let baked = load(&folder.path(name));
        let [badge, chest] = ["badge", "chest"].map(|joint| baked.skeleton.find(joint).unwrap());
        assert_eq!(baked.clips.len(), source.clips.len());
        for (clip, original) in baked.clips.iter().zip(&source.clips) {
            assert!(
                clip.name == original.name && (clip.duration() - original.duration()).abs() < 1e-5,
                "{}",
                clip.name
            );
            let joints = joints_at(&baked, clip, 0.5);
            assert!((joints[badge].distance(joints[chest]) - 0.005).abs() < 1e-5);
            assert!(
                joints[chest].distance(joints_at(&source, original, 0.5)[source.skeleton.find("chest").unwrap()])
                    < 1e-5
            );
        }
    }
    assert_eq!(folder.output("run rig.xml --model hero.glb --all-clips -o all.csv", &[]).status.code(), Some(2));
}

/// The largest angle, in degrees, between a joint's local rotations in two frames. The top joints may travel.
fn largest_turn(bake: &Value, [a, b]: [usize; 2]) -> f32 {
    let rotation = |frame: usize, joint: usize| {
        Quat::from_slice(&Vec::from_iter(numbers(&frames(bake)[frame]["local"][joint])[3..7].iter().map(|&x| x as f32)))
    };
    let turn =
        |joint: usize| 2.0 * (rotation(a, joint).conjugate() * rotation(b, joint)).xyz().length().asin().to_degrees();
    (2..bake["joints"].as_array().unwrap().len()).map(turn).fold(0.0, f32::max)
}

#[test]
fn a_looping_clip_with_physics_loops_in_pose_and_in_speed() {
    let folder = Folder::new();
    folder.write_rig("rig.xml", OUTFIT);
    for clip in ["run", "walk_left"] {
        let bake = |flags: &str| {
            folder.run(&format!("run rig.xml --model hero.glb --clip {clip} --fps 50 {flags} -o a.json"));
            folder.json("a.json")
        };
        let (cold, looped) = (bake("--no-loop"), bake(""));
        let last = frames(&looped).len() - 1;
        assert!(largest_turn(&cold, [0, last]) > 5.0 && largest_turn(&looped, [0, last]) < 0.01, "{clip}");
        let fastest = (1..last - 1).map(|frame| largest_turn(&looped, [frame, frame + 1])).fold(0.0, f32::max);
        assert!(largest_turn(&looped, [last - 1, 1]) < 2.2 * fastest, "{clip}");
    }
    assert_eq!(folder.report("run rig.xml --model hero.glb --clip start -o a.json")["looped"], serde_json::json!([]));
}

#[test]
fn root_motion_moves_to_the_root_joint_and_nothing_else_moves() {
    let folder = Folder::new();
    folder.write_rig("none.xml", "");
    // A capture has its travel on the hips, and no root.
    folder.run("run none.xml --model hero.glb --clip walk_corner -o plain.glb");
    let plain = load(&folder.path("plain.glb"));
    let clip = plain.clips.last().unwrap();
    let hips = plain.skeleton.find("hips").unwrap();
    let mut joints = plain.skeleton.joints().to_vec();
    joints[hips].parent = None;
    let mut capture =
        Model::new(kinerig::Skeleton::new(joints, plain.skeleton.morphs().to_vec()).unwrap(), Vec::new(), Vec::new());
    let times = Vec::from_iter((0..=72).map(|frame| frame as f32 / 30.0));
    let worlds = Vec::from_iter(
        times.iter().map(|&time| matrices_at(&plain, clip, time).0[hips].to_scale_rotation_translation()),
    );
    let mut tracks = clip.tracks.clone();
    let track =
        |target, values| kinerig::anim::Track::new(target, Interpolation::Linear, times.clone(), values).unwrap();
    tracks.push(track(TrackTarget::Rotation(hips), worlds.iter().flat_map(|world| world.1.to_array()).collect()));
    tracks.push(track(TrackTarget::Translation(hips), worlds.iter().flat_map(|world| world.2.to_array()).collect()));
    capture.clips.push(kinerig::anim::Clip::new("corner", tracks));
    folder.write("capture.glb", kinerig::io::write_glb(&capture, None).unwrap());

    for format in ["glb", "fbx"] {
        folder.run(&format!("run none.xml --model capture.glb --all-clips --fps 30 --root-joint motion -o a.{format}"));
        let baked = load(&folder.path(&format!("a.{format}")));
        let [root, pelvis, hand] = ["motion", "hips", "hand.L"].map(|name| baked.skeleton.find(name).unwrap());
        assert_eq!(baked.skeleton.joints()[pelvis].parent, Some(root));
        for &time in &times {
            let found = joints_at(&baked, &baked.clips[0], time);
            assert!(found[root].distance(found[pelvis].with_y(0.0)) < 1e-4);
            assert!(found[hand].distance(joints_at(&plain, clip, time)[plain.skeleton.find("hand.L").unwrap()]) < 1e-4);
        }
        let end = matrices_at(&baked, &baked.clips[0], 2.4).0[root];
        let facing = matrices_at(&plain, clip, 2.4).0[plain.skeleton.find("root").unwrap()].transform_vector3(Vec3::Z);
        assert!(facing.z < 0.5 && end.transform_vector3(Vec3::Z).angle_between(facing) < 0.15);
    }
    folder
        .refuses("run none.xml --model hero.glb --root-joint hand.L -o b.glb", &["`hand.L` is no joint above `hips`"]);
}

#[test]
fn a_rigs_own_root_motion_goes_to_the_root_joint_alone() {
    let folder = Folder::new();
    let run = |flags: &str, name: &str| {
        let line = format!("run % --model hero.glb --set velocity=1,0,0 --seconds 2 --fps 20 {flags} -o {name}");
        folder.run_on(&line, &[&project("graphs/hero.xml")]);
        load(&folder.path(name))
    };
    let (plain, rooted) = (run("", "a.glb"), run("--root-joint root", "b.glb"));
    let [before, after] = [&plain, &rooted].map(|model| vertices_at(model, model.clips.last().unwrap(), 2.0));
    assert!(before.iter().zip(after).all(|(before, after)| before.distance(after) < 1e-4));
    let joints = rooted.skeleton.joints();
    let moved_tops = rooted.clips.last().unwrap().tracks.iter().filter_map(|track| match *track.target() {
        TrackTarget::Translation(joint) if joints[joint].parent.is_none() => Some(&*joints[joint].name),
        _ => None,
    });
    assert_eq!(Vec::from_iter(moved_tops), ["root"]);
}

#[test]
fn a_clip_that_ends_between_frames_keeps_its_end_and_its_steps() {
    let folder = Folder::new();
    let body =
        r#"<joint name="b" parent="a"/><source-scale id="s" joint="a"/><target-translate joint="b" offset="s.scale"/>"#;
    folder.write_rig("rig.xml", body);
    let source = sample("last_key_24fps.gltf");
    for name in ["a.glb", "a.fbx"] {
        folder.run_on(&format!("run rig.xml --model % --clip clip -o {name}"), &[&source]);
        let baked = load(&folder.path(name));
        let clip = baked.clip("clip_rigged").unwrap();
        assert!((clip.duration() - 25.0 / 24.0).abs() < 1e-6);
        assert!(joints_at(&baked, clip, clip.duration())[0].distance(Vec3::Z * 5.0) < 1e-5);
        let track = |target: TrackTarget| clip.tracks.iter().find(|track| *track.target() == target).unwrap();
        let (scale, follower) = (track(TrackTarget::Scale(0)), track(TrackTarget::Translation(1)));
        assert_eq!([scale.interpolation(), follower.interpolation()], [Interpolation::Step; 2], "{name}");
        assert_eq!([0.499, 0.5, 1.04, clip.duration()].map(|time| scale.sample(time).x), [1.0, 0.0, 0.0, 1.0]);
    }
    folder.run_on("run rig.xml --model % --clip clip -o a.json", &[&source]);
    assert_eq!(numbers(&frames(&folder.json("a.json"))[63]["local"][0])[2], 5.0);
}

#[test]
fn a_bake_that_ends_between_frames_verifies_and_one_that_lacks_a_driven_joint_does_not() {
    let folder = Folder::new();
    let rig = project("graphs/demo.xml");
    folder.run_on("run % --model hero.glb --clip run --no-loop -o run.glb", &[&rig]);
    assert!(folder.run_on("verify % --model hero.glb --against run.glb", &[&rig]).starts_with("passed"));

    folder.write_rig(
        "two.xml",
        r#"<joint name="twist" parent="fore" translate="0 12cm 0"/><joint name="other" parent="fore"/>
           <target-translate joint="twist" offset="0 1cm 0"/><target-translate joint="other" offset="0 9cm 0"/>"#,
    );
    let output = folder
        .output("verify two.xml --model % --against %", &[&sample("loop24.glb"), &sample("bake_of_one_helper.glb")]);
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stdout).contains("lacks them: `other`"));
}

#[test]
fn an_embedded_rig_runs_the_same_when_all_its_files_are_gone() {
    let folder = Folder::new();
    folder.write_rig("none.xml", "");
    folder.run("run none.xml --model hero.glb --clip wave --fps 10 -o work/clips/wave.bvh");
    folder.write("work/moves.kmdb", include_bytes!("../../assets/moves.kmdb"));
    folder.write("work/lines/hello.json", include_bytes!("../../graphs/lib/hello.json"));
    let hero = include_str!("../../graphs/hero.xml")
        .replace("../assets/", "")
        .replace("kinerig:graphs/lib/hello", "lines/hello");
    folder.write("work/hero.xml", hero.replace(r#"clip="wave""#, r#"src="clips/wave.bvh" unit="1m""#));
    folder.write("work/demo.xml", include_str!("../../graphs/demo.xml"));
    let flags = "--set velocity=0,0,1 --set wave=true --set speak=true --seconds 1 --fps 20";
    folder.run(&format!("run work/hero.xml --model hero.glb {flags} -o before.json"));
    folder.run("run work/hero.xml --model hero.glb --seconds 0 --embed -o moved/rigged.glb");
    std::fs::remove_dir_all(folder.path("work")).unwrap();
    folder.run("run moved/rigged.glb --seconds 0 --embed -o again.glb");
    for file in ["moved/rigged.glb", "again.glb"] {
        folder.run(&format!("run {file} {flags} -o after.json"));
        assert!(folder.bytes("before.json") == folder.bytes("after.json"), "{file}");
    }
    let start = &include_bytes!("../../assets/moves.kmdb")[..64];
    assert_eq!(folder.bytes("again.glb").windows(64).filter(|bytes| *bytes == start).count(), 1);
}

#[test]
fn a_long_table_is_written_in_little_memory_and_an_endless_one_is_refused_at_once() {
    let folder = Folder::new();
    let outputs: String = (0..1000).map(|index| format!(r#"<output name="o{index}" value="time"/>"#)).collect();
    folder.write_rig("wide.xml", &outputs);
    folder.write("arm.glb", std::fs::read(sample("loop24.glb")).unwrap());
    for format in ["csv", "json", "glb"] {
        folder.refuses(
            &format!("run wide.xml --model arm.glb --seconds 16000 -o a.{format}"),
            &["`baked_transforms` limit"],
        );
    }
    // Kept in memory, these frames would take 80 MB.
    folder.write_rig("one.xml", r#"<output name="t" value="time"/>"#);
    let script = r#"ulimit -d 50000 && exec "$0" run one.xml --model arm.glb --seconds 3600 -o a.csv"#;
    assert!(folder.program("sh").args(["-c", script, KINERIG]).status().unwrap().success());
    folder.run("run one.xml --model arm.glb --seconds 10 -o b.csv");
    let (long, short) = (folder.text("a.csv"), folder.text("b.csv"));
    assert!(long.starts_with(&short) && long.lines().count() == 216_002);
}
