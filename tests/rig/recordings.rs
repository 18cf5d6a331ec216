//! Recording a host's calls, and replaying them. `promises` does so for every operator.

use kinerig::glam::Vec3;
use kinerig::{Character, GroundRay, Instance, Limits, Recording, Replay, Rig};

use crate::allocator::{bytes_of, without_allocating};
use crate::fixture::{Random, arm, bind, document};
use crate::hero;
use crate::motion::{hand_clip, three_joint_arm, try_bind};
use crate::pinned::hero::RandomHost;
use crate::pinned::reference::results;

/// By way of the file, which must hold all that it takes.
pub fn replay_of(character: &Character) -> Replay {
    replay_file(&character.recording().unwrap().to_bytes()).1
}

pub fn replay_file(bytes: &[u8]) -> (Recording, Replay) {
    let recording = Recording::parse("take.krec", bytes).unwrap();
    let mut options = recording.bind_options();
    options.inspectable = true;
    let rig = Rig::bind(&recording.document(&Limits::default()).unwrap(), recording.skeleton(), &options).unwrap();
    let replay = Replay::new(&recording, &rig).unwrap();
    (recording, replay)
}

#[test]
fn the_hero_replays_within_a_bound_whatever_the_host_did() {
    let rig = hero::rig();
    let bound = 3 << 20;
    let mut character = Instance::new(&rig);
    let mut host = RandomHost::new(&rig, 5);
    let mut seen = Vec::new();
    let [held, _] = bytes_of(|| character.record(bound).unwrap());
    assert!((bound..bound + 100_000).contains(&held), "{held}");
    let mut earlier = character.snapshot();
    let mut noise = Random(1);
    for frame in 0..9000 {
        // Ground that never answers the same way twice.
        let bump = 0.03 * noise.signed();
        let ground =
            |rays: &mut [GroundRay]| rays.iter_mut().for_each(|ray| ray.hit = Some((ray.origin.y - bump, Vec3::Y)));
        match frame % 500 {
            100 => earlier = character.snapshot(),
            300 => character.restore(&earlier).unwrap(),
            499 => character.reset(),
            _ => {}
        }
        without_allocating(|| {
            let dt = host.drive(&mut character);
            character.evaluate_on(Some(&ground), ..2, dt, &[]).unwrap();
            character.evaluate_on(Some(&ground), 2.., dt, &[]).unwrap();
        });
        seen.push(results(&character));
    }
    let frames = character.recorded_frames();
    let mut replay = replay_of(&character);
    assert!(frames.start > 0 && frames.end == 9000 && frames.end - frames.start > 1000, "{frames:?}");
    let jumps = (0..20).map(|_| frames.start + noise.below(frames.clone().count()) as u64);
    for frame in frames.clone().chain(jumps) {
        replay.seek(frame).unwrap();
        assert!(results(&replay) == seen[frame as usize], "frame {frame}");
    }
    assert_eq!(replay.first_difference(), None);
    assert!(replay.seek(frames.start - 1).unwrap_err().to_string().contains("the recording has frames"));
}

#[test]
fn a_recording_holds_the_clips_that_the_host_swapped_in() {
    let body = r#"<input name="style" type="asset"/><clip id="c" clip="walk" set="style"/><set-pose pose="c"/>"#;
    let rig = try_bind(&document(body), &three_joint_arm(), &[hand_clip("walk", 4.0, &[0.0, 4.0])]).unwrap();
    let mut character = Instance::new(&rig);
    let style = rig.input("style").unwrap();
    let mut seen = Vec::new();
    character.record(1 << 20).unwrap();
    for frame in 0..200 {
        let asset = rig.prepare_clips(style, &[hand_clip("walk", 4.0, &[frame as f32, 0.0])]).unwrap();
        character.set_asset(style, Some(&asset)).unwrap();
        without_allocating(|| character.evaluate(0.1, &[]).unwrap());
        seen.push(results(&character));
    }
    let mut replay = replay_of(&character);
    assert!((0..200).all(|frame| replay.seek(frame).is_ok() && results(&replay) == seen[frame as usize]));
}

#[test]
fn another_rig_is_found_to_differ_from_the_frame_in_which_it_does() {
    let body = |limit: u32| document(&format!(r#"<output name="o" value="min(time, {limit})"/>"#));
    let mut character = Instance::new(&try_bind(&body(9), &three_joint_arm(), &[]).unwrap());
    character.record(1 << 16).unwrap();
    (0..8).for_each(|_| character.evaluate(1.0, &[]).unwrap());
    let mut recording = character.recording().unwrap();
    let mut replay = Replay::new(&recording, &try_bind(&body(3), &three_joint_arm(), &[]).unwrap()).unwrap();
    replay.seek(7).unwrap();
    assert_eq!(replay.first_difference(), Some(3));

    recording.end_at(2);
    assert_eq!(Vec::from_iter(replay_file(&recording.to_bytes()).0.times()), [1.0, 2.0, 3.0]);
    assert!(character.clone().recording().is_none());
    character.reload(&try_bind(&body(3), &three_joint_arm(), &[]).unwrap());
    character.evaluate(1.0, &[]).unwrap();
    assert_eq!(character.recorded_frames(), 0..1);
}

#[test]
fn faults_are_named() {
    let skeleton = arm(&mut Random(1));
    let said = |result: kinerig::Result<()>| result.unwrap_err().to_string();
    assert!(said(Instance::new(&bind("", &skeleton)).record(1 << 20)).contains("not bound as recordable"));
    let mut character = Instance::new(&try_bind(&document(""), &skeleton, &[]).unwrap());
    assert!(said(character.record(100)).contains("bytes or more, not 100"));
    assert!(said(character.record(usize::MAX)).contains("cannot set"));
    character.record(1 << 20).unwrap();
    assert!(character.recording().is_none());
    character.evaluate(0.0, &[]).unwrap();
    let mut bytes = character.recording().unwrap().to_bytes();
    assert!(said(Recording::parse("a.krec", &bytes[..bytes.len() - 1]).map(drop)).contains("damaged"));
    bytes[8] = 5;
    assert!(said(Recording::parse("a.krec", &bytes).map(drop)).contains("has version 5"));
}
