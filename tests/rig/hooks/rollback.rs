//! Saved states.

use kinerig::{Crowd, Instance, UsageError};

use super::HERO;
use crate::allocator::without_allocating;
use crate::hero::RandomHost;
use crate::motion::{Player, hand_clip};
use crate::promises::results;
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
