//! Saved states, and what snapshots and reloads keep.

use kinerig::anim::Take;
use kinerig::{Crowd, Instance, UsageError};

use super::HERO;
use crate::allocator::without_allocating;
use crate::fixture::{Random, arm, clips, document};
use crate::matching::{ALL_CLIPS, MotionDatabases};
use crate::motion::{Player, hand_clip};
use crate::pinned::hero::RandomHost;
use crate::pinned::reference::results;
use crate::recordings::replay_of;

#[test]
fn a_rollback_gives_the_same_bits_anywhere_and_is_recorded() {
    let mut hero = Instance::new(&HERO);
    let mut crowd = Crowd::new(&HERO, 9);
    let mut saved = hero.save();
    let mut host = RandomHost::new(&HERO, 3);
    crowd[4].record(8 << 20).unwrap();
    for round in 0..12 {
        for _ in 0..40 {
            let dt = host.drive(&mut hero);
            hero.evaluate(dt, &[]).unwrap();
        }
        without_allocating(|| {
            hero.save_into(&mut saved).unwrap();
            crowd[4].roll_back(&saved).unwrap();
        });
        assert_eq!(crowd[4].snapshot(), hero.snapshot());
        for _ in 0..5 {
            hero.evaluate(0.02, &[]).unwrap();
            crowd.evaluate(0.02, &[]).unwrap();
            assert_eq!(results(&crowd[4]), results(&hero), "round {round}");
        }
    }
    let mut replay = replay_of(&crowd[4]);
    crowd[4].recorded_frames().for_each(|frame| replay.seek(frame).unwrap());
    assert_eq!((results(&replay), replay.first_difference()), (results(&hero), None));
}

#[test]
fn a_saved_state_keeps_its_assets_and_fits_no_other_rig() {
    let body = r#"<input name="style" type="asset"/><clip id="c" set="style"/><set-pose pose="c" swap="0"/>"#;
    let mut player = Player::new(body, &[]);
    let rig = player.0.rig().clone();
    let style = rig.input("style").unwrap();
    player.0.set_asset(style, Some(&rig.prepare_clips(style, &[hand_clip("walk", 1.0, &[3.0; 2])]).unwrap())).unwrap();
    let mut saved = player.0.save();
    player.0.reset();
    player.0.roll_back(&saved).unwrap();
    assert_eq!(player.step(0.1).x(), 3.0);

    let mut other = Player::new(body, &[]).0;
    assert_eq!([other.roll_back(&saved), other.save_into(&mut saved)], [Err(UsageError::OtherRig); 2]);
}

#[test]
fn the_hero_speaks_on_through_a_reload() {
    let take = Take::parse("line", r#"{"fps": 2, "loudness": [0, 1, 0], "visemes": {"aa": [0, 1, 0]}}"#).unwrap();
    let voice = HERO.input("voice").unwrap();
    let mut hero = Instance::new(&HERO);
    hero.set_asset(voice, Some(&HERO.prepare_take(voice, take).unwrap())).unwrap();
    (0..20).for_each(|_| hero.evaluate(0.02, &[]).unwrap());
    let mut reloaded = hero.clone();
    reloaded.reload(&crate::hero::rig());
    [&mut hero, &mut reloaded].into_iter().for_each(|hero| hero.evaluate(0.02, &[]).unwrap());
    assert!(hero.morphs().iter().any(|&weight| weight > 0.3));
    assert_eq!(results(&reloaded), results(&hero));
}

#[test]
fn a_snapshot_is_refused_with_another_database_under_the_same_name() {
    let skeleton = arm(&mut Random(7));
    let body = document(r#"<motion-matching id="m" database="moves.kmdb" velocity="0 0 1"/><set-pose pose="m"/>"#);
    let [mut first, mut same, mut other] = [3, 3, 4].map(|seed| {
        let databases =
            MotionDatabases::of(&skeleton, clips(&mut Random(seed), &skeleton)).with("moves", "", ALL_CLIPS);
        Instance::new(&databases.bind(&body).unwrap())
    });
    first.evaluate(0.3, &[]).unwrap();
    same.restore(&first.snapshot()).unwrap();
    let error = other.restore(&first.snapshot()).unwrap_err();
    assert!(error.to_string().contains("another motion database"), "{error}");
    assert_eq!((same.time(), other.time()), (first.time(), 0.0));
}
