//! Sleep, and updates every few frames.

use std::sync::atomic::{AtomicUsize, Ordering};

use kinerig::glam::{Quat, Vec3};
use kinerig::{Crowd, GroundRay, Instance, Transform};

use super::{HERO, Plane, furthest, in_world, joints_in_model, set, walker};
use crate::fixture::Random;
use crate::motion::{Player, assert_close, hand_clip, root_motion_clip};
use crate::pinned::reference::results;
use crate::scene::DT;

/// Its hand and its root move at a steady 1 and 2 m/s.
fn steady() -> Player {
    let body = r#"<input name="jump" type="trigger"/>
        <clip id="ramp" clip="ramp"/>
        <clip id="walk" clip="walk" loop="true" root-motion="true"><event name="step" time="0.013s"/></clip>
        <layer id="c" pose="walk" over="ramp"><mask joint="hand"/></layer><set-pose pose="c"/>
        <event name="leap" when="jump"/><target-morph name="bulge" value="time"/>"#;
    Player::new(body, &[hand_clip("ramp", 20.0, &[0.0, 20.0]), root_motion_clip("walk", 0.1, 2.0)])
}

#[test]
fn steady_motion_is_shown_without_lag_whatever_the_interval_and_its_changes() {
    let [mut every, mut some] = [steady(), steady()];
    let mut random = Random(2);
    let mut travelled = 0.0;
    for frame in 0..400 {
        if frame % 23 == 0 {
            some.0.set_update_interval([1, 2, 4, 7, 16][random.below(5)], random.below(100));
        }
        let dt = if frame % 50 == 49 { 0.0 } else { DT };
        every.step(dt);
        some.step(dt);
        travelled += some.0.root_motion().translation().z;
        assert_eq!(some.0.time(), every.0.time());
        assert_close(some.x(), every.x(), 1e-3);
        assert_close(some.0.morphs()[0], every.0.morphs()[0], 1e-4);
        assert_close(some.position().z, every.position().z, 1e-4);
        assert_close(travelled, every.position().z, 1e-3);
        assert!(some.0.events().eq(every.0.events()), "frame {frame}");
        assert_eq!(some.0.timed_events().count(), every.0.timed_events().count());
        some.0.timed_events().zip(every.0.timed_events()).for_each(|(a, b)| assert_close(a.time, b.time, 1e-4));
    }
}

#[test]
fn uneven_frames_sleep_and_triggers_lose_and_double_nothing() {
    let mut player = steady();
    let mut random = Random(4);
    let [mut steps, mut leaps, mut jumps] = [0; 3];
    for frame in 0..700 {
        let is_ending = frame >= 680;
        player.0.set_update_interval(if is_ending { 1 } else { 5 }, 3);
        player.0.set_asleep(!is_ending && random.below(6) == 0);
        if frame % 40 == 7 && !is_ending {
            player.set("jump", true);
            jumps += 1;
        }
        let before = player.position().z;
        player.step([0.0, 0.004, 0.016, 0.017, 0.033, 0.09][random.below(6)]);
        assert_close(player.position().z - before, player.0.root_motion().translation().z, 1e-4);
        assert!(player.position().z >= before - 1e-5);
        steps += player.0.timed_events().filter(|event| event.name == "step").count();
        leaps += player.0.events().filter(|name| *name == "leap").count();
    }
    let time = player.0.time();
    assert_close(player.position().z, 2.0 * time as f32, 1e-3);
    assert_eq!((steps, leaps), (((time - 0.013) / 0.1) as usize + 1, jumps));
}

#[test]
fn a_turning_root_stays_on_its_circle_and_keeps_what_the_host_adds() {
    let [mut every, mut some] = [(); 2].map(|()| Player::new(r#"<move-root velocity="0 0 2" turn="90deg"/>"#, &[]));
    some.0.set_update_interval(4, 0);
    for _ in 0..240 {
        for player in [&mut every, &mut some] {
            let root = player.0.root();
            player.0.set_root(root.with_translation(root.translation() + Vec3::Y * 0.01));
            player.step(DT);
        }
        // The chord of four frames lies 1.7 mm inside the arc.
        assert!(some.position().abs_diff_eq(every.position(), 0.002));
        assert!(some.0.root().rotation().abs_diff_eq(every.0.root().rotation(), 1e-4));
    }
}

#[test]
fn the_hero_walks_up_a_slope_as_it_does_in_every_frame() {
    let [mut every, mut some] = [walker(), walker()];
    some.set_update_interval(3, 1);
    let mut history = [Vec::new(), Vec::new()];
    for _ in 0..360 {
        for (hero, history) in [&mut every, &mut some].into_iter().zip(&mut history) {
            Plane::SLOPE.step(hero);
            history.push(["toe.L", "head"].map(|joint| in_world(hero, joint)));
        }
    }
    let [every, some] = history.map(|history| {
        let steps = || history[120..].windows(2);
        let planted = steps().filter(|pair| pair[0][0].distance(pair[1][0]) < 0.004).count();
        let head = steps().map(|pair| pair[0][1].distance(pair[1][1]));
        (planted, head.clone().fold(f32::MAX, f32::min), head.fold(0.0, f32::max), history[359][1])
    });
    assert!(
        some.0 * 10 > every.0 * 8 && some.1 > every.1 * 0.8 && some.2 < every.2 * 1.2,
        "{some:?} against {every:?}"
    );
    assert!(some.3.distance(every.3) < 0.1, "{some:?} against {every:?}");
}

#[test]
fn a_crowd_takes_turns_in_full_groups_and_sleepers_have_none() {
    let mut crowd = Crowd::new(&HERO, 80);
    for (index, character) in crowd.iter_mut().enumerate() {
        character.set_update_interval(4, index);
        character.set_asleep(index >= 64);
    }
    let calls = AtomicUsize::new(0);
    let ground = |rays: &mut [GroundRay]| _ = calls.fetch_add(usize::from(!rays.is_empty()), Ordering::Relaxed);
    let counts = Vec::from_iter((0..9).map(|_| {
        crowd.evaluate_on(Some(&ground), .., &[DT], &[]).unwrap();
        calls.swap(0, Ordering::Relaxed)
    }));
    // All start in the first frame, and each is brought into its turn by the second.
    assert_eq!(counts[2..].iter().skip(3).collect::<Vec<_>>(), [&(counts[0] / 4); 4], "{counts:?}");
}

#[test]
fn a_sleeper_stays_and_wakes_as_if_no_time_had_passed() {
    let [mut awake, mut sleeper] = [walker(), walker()];
    for frame in 0..90 {
        if frame == 60 {
            let pose = sleeper.local_pose().to_vec();
            sleeper.set_asleep(true);
            (0..30).for_each(|_| sleeper.evaluate(DT, &[]).unwrap());
            assert_eq!((sleeper.local_pose(), sleeper.root_motion()), (&pose[..], Transform::IDENTITY));
            sleeper.set_asleep(false);
        }
        awake.evaluate(DT, &[]).unwrap();
        sleeper.evaluate(DT, &[]).unwrap();
        assert_eq!((results(&sleeper), sleeper.time()), (results(&awake), awake.time()));
    }

    // One that was moved meanwhile has no kick.
    let elsewhere = Transform::new(Vec3::X * 2.0, Quat::IDENTITY, Vec3::ONE);
    sleeper.set_asleep(true);
    sleeper.set_root(elsewhere);
    sleeper.set_asleep(false);
    awake.teleport(elsewhere);
    [&mut awake, &mut sleeper].into_iter().for_each(|hero| hero.evaluate(DT, &[]).unwrap());
    assert_eq!(results(&sleeper), results(&awake));
}

#[test]
fn ranges_of_stages_and_reloads_do_not_disturb_an_interval() {
    let [mut whole, mut parted]: [Instance; 2] = [walker(), walker()];
    for frame in 0..40 {
        for hero in [&mut whole, &mut parted] {
            hero.set_update_interval(4, 2);
            hero.set_asleep((20..23).contains(&frame));
            set(hero, "wave", frame == 5);
        }
        whole.evaluate(DT, &[]).unwrap();
        parted.evaluate_stages(..2, DT, &[]).unwrap();
        parted.evaluate_stages(2.., DT, &[]).unwrap();
        assert_eq!(results(&whole), results(&parted), "frame {frame}");
        if frame % 7 == 0 {
            parted.reload(&HERO);
        }
        assert_eq!(furthest(&joints_in_model(&whole), &joints_in_model(&parted)), 0.0, "frame {frame}");
        assert_eq!(whole.root(), parted.root());
    }
}
