//! Sets of clips that the host swaps while a rig runs.

use kinerig::{BindOptions, Crowd, Rig, UsageError};

use super::{HAND, Player, assert_close, hand_clip, three_joint_arm};
use crate::allocator::without_allocating;
use crate::fixture::document;

const BODY: &str = r#"<input name="style" type="asset"/><input name="other" type="asset"/>
    <clip id="c" clip="walk" set="style"/><set-pose pose="c" swap="500ms"/><output name="has" value="style"/>"#;

#[test]
fn a_swap_keeps_the_phase_and_hides_the_jump() {
    let mut player = Player::new(BODY, &[hand_clip("walk", 4.0, &[0.0, 4.0])]);
    let rig = player.0.rig().clone();
    let style = player.0.rig().input("style").unwrap();
    let limp =
        rig.prepare_clips(style, &[hand_clip("jump", 1.0, &[9.0; 2]), hand_clip("walk", 8.0, &[10.0, 18.0])]).unwrap();
    player.step(1.0);
    without_allocating(|| player.0.set_asset(style, Some(&limp)).unwrap());
    assert_close(player.step(0.0).x(), 1.0, 1e-4);
    assert_close(player.step(1.0).x(), 13.0, 1e-3);
    assert_eq!(player.output("has"), 1.0);
    player.0.set_asset(style, None).unwrap();
    assert_close(player.step(1.0).x(), 2.5, 1e-3);

    assert_eq!(player.0.set_asset(rig.input("other").unwrap(), Some(&limp)), Err(UsageError::Handle));
    assert_eq!(player.0.set_input(style, true), Err(UsageError::Handle));
    assert!(
        rig.prepare_clips(style, &[hand_clip("Walk", 1.0, &[0.0])])
            .unwrap_err()
            .to_string()
            .contains("looks for `walk`")
    );
}

#[test]
fn a_snapshot_finds_its_asset_for_as_long_as_anyone_holds_it() {
    let mut player = Player::new(BODY, &[]);
    let rig = player.0.rig().clone();
    let style = player.0.rig().input("style").unwrap();
    let prepare = || rig.prepare_clips(style, &[hand_clip("walk", 4.0, &[1.0, 5.0])]).unwrap();
    player.step(0.1).0.set_asset(style, Some(&prepare())).unwrap();
    let snapshot = player.0.snapshot();
    let mut crowd = Crowd::new(&rig, 3);
    crowd[2].restore(&snapshot).unwrap();
    crowd.evaluate(0.2, &[]).unwrap();
    assert_eq!(crowd[2].local_pose(), player.step(0.2).0.local_pose());
    assert_ne!(crowd[2].local_pose(), crowd[1].local_pose());

    crowd[2].reset();
    drop(player);
    assert!(crowd[0].restore(&snapshot).unwrap_err().to_string().contains("its asset for `style` is gone"));
    let _again = prepare();
    crowd[0].restore(&snapshot).unwrap();
}

#[test]
fn a_reload_plays_on_with_the_asset_whatever_the_edit() {
    let bind = |body: &str| Rig::bind(&document(body), &three_joint_arm(), &BindOptions::default()).unwrap();
    let body = BODY.replace(r#"clip="walk" "#, "");
    let edits = [
        body.clone(),
        format!(r#"<input name="first" type="asset"/><source-curve id="grip" name="grip"/>{body}"#),
        body.replace(r#"set="style""#, r#"set="style" error="0.05mm""#),
    ];
    for edit in edits {
        let rig = bind(&body);
        let style = rig.input("style").unwrap();
        let limp = rig.prepare_clips(style, &[hand_clip("walk", 8.0, &[10.0, 18.0])]).unwrap();
        let mut crowd = Crowd::new(&rig, 3);
        crowd.iter_mut().for_each(|character| character.set_asset(style, Some(&limp)).unwrap());
        crowd.evaluate(1.0, &[]).unwrap();
        crowd.reload(&bind(&edit));
        without_allocating(|| {
            crowd[0].set_asset(style, Some(&limp)).unwrap();
            crowd.evaluate(0.1, &[]).unwrap();
        });
        crowd.iter().for_each(|character| assert_close(character.local_pose()[HAND].translation().x, 11.1, 1e-3));

        // A rig that has no use for the asset clears it.
        crowd.reload(&bind(&body.replace(r#"set="style""#, r#"set="style" clip="run""#)));
        assert_eq!(crowd[1].input(style), Ok(false.into()));
    }
}
