//! The hashes that `tests/platforms` holds other platforms to, and the tiny numbers that they would differ on.

use std::path::Path;

use kinerig::io::Files;
use kinerig::{BindOptions, Instance, Rig};

use crate::cooked::hero_bytes;
use crate::fixture::bind;
use crate::pinned::hero::{HERO_HASH, hash_of_cooked};
use crate::pinned::history::{
    DECAY_HASH, DECAY_RIG, RETARGET_HASH, RETARGET_SKELETON, hash_of_rig, hash_without_poses, parse_skeleton, skeleton,
};

#[test]
fn the_cooked_hero_has_its_hash() {
    assert_eq!(hash_of_cooked(hero_bytes()), HERO_HASH, "in tests/rig/pinned/hero_hash.txt");
}

#[test]
fn the_rig_that_decays_has_the_shared_hash() {
    assert_eq!(hash_of_rig(DECAY_RIG), DECAY_HASH);
}

#[test]
fn the_rig_that_retargets_has_the_shared_hash() {
    let files = Files::default();
    let mut options = BindOptions::default();
    options.assets = Some(&files);
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("integrations/fixture/retarget/rig.xml");
    let rig = Rig::bind(&files.document(&path).unwrap(), &parse_skeleton(RETARGET_SKELETON), &options).unwrap();
    assert_eq!(rig.warnings(), []);
    assert_eq!(hash_without_poses(&mut Instance::new(&rig)), RETARGET_HASH);
}

fn first_output(character: &Instance) -> f32 {
    character.outputs().next().unwrap().floats()[0]
}

#[test]
fn state_decays_to_zero_and_never_to_a_denormal() {
    let body = r#"<input name="x" type="float" default="1"/><smooth id="s" x="x" half-life="1s"/>
                  <output name="scaled" value="s * 1e18"/>"#;
    let rig = bind(body, &skeleton());
    let mut character = Instance::new(&rig);
    character.evaluate(0.0, &[]).unwrap();
    // What a host's own smoothing leaves of a stick that was let go.
    character.set_input(rig.input("x").unwrap(), 1e-44).unwrap();
    for seconds in 1..70 {
        character.evaluate(1.0, &[]).unwrap();
        // 2⁻⁶⁰ is the first power below 10⁻¹⁸, so it is not kept for the next frame.
        let expected = if seconds <= 60 { 0.5f32.powi(seconds) * 1e18 } else { 0.0 };
        assert!((first_output(&character) - expected).abs() <= 1e-4 * expected, "after {seconds} s");
    }
}

#[test]
fn a_denormal_within_a_frame_keeps_its_bits() {
    let body = r#"<input name="x" type="float" default="1e-14"/><output name="y" value="x * x * x / x / x"/>"#;
    let mut character = Instance::new(&bind(body, &skeleton()));
    character.evaluate(0.0, &[]).unwrap();
    let x = 1e-14f32;
    assert!((x * x * x).is_subnormal());
    assert_eq!(first_output(&character), x * x * x / x / x);
}
