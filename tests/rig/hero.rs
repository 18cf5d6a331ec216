//! The whole character of `graphs/hero.xml`.

use std::path::Path;

use kinerig::glam::{Affine3A, Quat, Vec3};
use kinerig::io::Files;
use kinerig::{BindOptions, Crowd, Document, Instance, InstructionSet, Rig, Transform};

use crate::allocator::without_allocating;
use crate::motion::character;
use crate::pinned::hero::{RandomHost, hills};
use crate::pinned::reference::results;

pub fn bound(adjust: impl FnOnce(&mut BindOptions<'_>)) -> Rig {
    let model = character();
    let files = Files::default();
    let mut options = BindOptions::default();
    options.assets = Some(&files);
    options.clips = &model.clips;
    options.recordable = true;
    adjust(&mut options);
    let document = files.document(&Path::new(env!("CARGO_MANIFEST_DIR")).join("graphs/hero.xml")).unwrap();
    let rig = Rig::bind(&document, &model.skeleton, &options).unwrap();
    assert_eq!(rig.warnings(), []);
    rig
}

pub fn rig() -> Rig {
    bound(|_| {})
}

#[test]
fn it_gives_the_same_bits_alone_in_any_crowd_and_from_a_snapshot() {
    const COUNT: usize = 35;
    const FRAMES: usize = 400;
    let rig = rig();
    let hosts = || Vec::from_iter((0..COUNT).map(|seed| RandomHost::new(&rig, seed as u64)));
    let mut alone = Vec::new();
    let mut halfway = Vec::new();
    let mut kept = hosts();
    for (seed, host) in kept.iter_mut().enumerate() {
        let mut character = Instance::new(&rig);
        character.set_seed(seed as u64);
        alone.push(Vec::from_iter((0..FRAMES).map(|frame| {
            halfway.extend((frame == FRAMES / 2).then(|| character.snapshot()));
            without_allocating(|| {
                let dt = host.drive(&mut character);
                character.evaluate_on(Some(&hills), .., dt, &[]).unwrap();
            });
            results(&character)
        })));
    }
    for (set, threads) in InstructionSet::available().into_iter().flat_map(|set| [(set, 1), (set, 3)]) {
        let mut crowd = Crowd::new(&rig, COUNT);
        let mut hosts = hosts();
        let mut steps = [0.0; COUNT];
        crowd.set_instruction_set(set);
        crowd.set_threads(threads);
        crowd.iter_mut().zip(0..).for_each(|(character, seed)| character.set_seed(seed));
        #[allow(clippy::needless_range_loop, reason = "the frame is the inner index")]
        for frame in 0..FRAMES {
            // In the second half each has another place, and all that it knows comes from its snapshot.
            let who = |place: usize| if frame < FRAMES / 2 { place } else { (place * 11 + 5) % COUNT };
            without_allocating(|| {
                for (place, character) in crowd.iter_mut().enumerate() {
                    if frame == FRAMES / 2 {
                        character.reset();
                        character.restore(&halfway[who(place)]).unwrap();
                    }
                    steps[place] = hosts[who(place)].drive(character);
                }
                crowd.evaluate_on(Some(&hills), .., &steps, &[]).unwrap();
            });
            for (place, character) in crowd.iter().enumerate() {
                let is_same = results(character) == alone[who(place)][frame];
                assert!(is_same, "{} with {threads} threads, place {place}, frame {frame}", set.name());
            }
        }
    }
}

#[test]
fn it_recovers_from_an_absurd_host() {
    let rig = rig();
    for seed in 0..12 {
        let mut host = RandomHost::new(&rig, seed);
        let mut character = Instance::new(&rig);
        for _ in 0..240 {
            let dt = host.drive(&mut character);
            character.evaluate_on(Some(&hills), .., dt, &[]).unwrap();
        }
        character.set_asleep(false);
        let root = character.root();
        character.set_root(root.with_translation(root.translation().clamp(Vec3::splat(-99.0), Vec3::splat(99.0))));
        (0..10).for_each(|_| character.evaluate_on(Some(&hills), .., 1.0 / 60.0, &[]).unwrap());
        assert!(character.local_pose().iter().all(|local| local.translation().length() < 5.0), "seed {seed}");
    }
}

#[test]
fn beyond_its_level_of_detail_anchoring_is_as_if_it_were_off() {
    let path = |anchor: &str, lod: u32| {
        let model = character();
        let files = Files::default();
        let mut options = BindOptions::default();
        options.assets = Some(&files);
        let matcher =
            format!(r#"<motion-matching id="m" database="moves.kmdb" velocity="vec3(sin(2 * time), 0, 1)" {anchor}/>"#);
        let text = format!(r#"<rig version="2">{matcher}<set-pose pose="m"/></rig>"#);
        let document = Document::parse(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/walk.xml"), &text).unwrap();
        let mut character = Instance::new(&Rig::bind(&document, &model.skeleton, &options).unwrap());
        character.set_lod(lod);
        (0..200).for_each(|_| character.evaluate(1.0 / 60.0, &[]).unwrap());
        character.root()
    };
    assert_eq!(path(r#"anchor-lod="1""#, 1), path("", 1));
    assert_eq!(path(r#"anchor-lod="1""#, 2), path(r#"anchor="false""#, 2));
    assert_ne!(path(r#"anchor-lod="1""#, 2), path("", 2));
}

/// A frame that allocates nothing cannot grow. Every frame's results are finite, and at times all the state is checked.
fn soak_test(frames: usize) {
    let rig = rig();
    let mut character = Instance::new(&rig);
    let mut host = RandomHost::new(&rig, frames as u64);
    let mut snapshot = character.snapshot();
    character.record(4 << 20).unwrap();
    for frame in 0..frames {
        without_allocating(|| {
            let dt = host.drive(&mut character);
            character.evaluate_on(Some(&hills), .., dt, &[]).unwrap();
            let is_finite = character.local_pose().iter().all(Transform::is_finite) && character.root().is_finite();
            assert!(is_finite && character.morphs().iter().all(|x| x.is_finite()), "frame {frame}");
            if frame % 64 == 0 {
                character.write_snapshot(&mut snapshot).unwrap();
                character.restore(&snapshot).unwrap_or_else(|error| panic!("frame {frame}: {error}"));
            }
        });
    }
    assert!(character.non_finite_inputs() as usize > frames / 1000);

    // It is none the worse: a sane host gets a character that walks where it is told.
    character.teleport(Transform::IDENTITY);
    character.set_lod(0);
    character.set_asleep(false);
    character.set_update_interval(1, 0);
    (0..rig.stages().len()).for_each(|stage| character.set_stage_weight(stage, 1.0).unwrap());
    for (name, value) in [("velocity", Vec3::Z * 1.3), ("look", Vec3::Z * 20.0), ("grip", Vec3::Y)] {
        character.set_input(rig.input(name).unwrap(), value).unwrap();
    }
    ["reach", "effort"].into_iter().for_each(|name| character.set_input(rig.input(name).unwrap(), 0.0).unwrap());
    (0..600).for_each(|_| character.evaluate(1.0 / 60.0, &[]).unwrap());
    let start = character.root().translation();
    let matrices = rig.skeleton().model_matrices(character.local_pose());
    assert!(matrices.iter().all(|matrix| matrix.translation.length() < 2.2));
    (0..120).for_each(|_| character.evaluate(1.0 / 60.0, &[]).unwrap());
    let way = character.root().translation() - start;
    assert!(way.abs_diff_eq(Vec3::Z * 2.6, 0.4), "{way}");
}

#[test]
fn it_endures_a_wild_host() {
    soak_test(20_000);
}

#[test]
#[ignore = "takes minutes"]
fn it_endures_a_million_frames_of_a_wild_host() {
    soak_test(1_000_000);
}

#[test]
fn its_feet_stay_put_on_a_belt_and_on_a_turntable() {
    let rig = rig();
    let input = |name: &str| rig.input(name).unwrap();
    let toes = ["toe.L", "toe.R"].map(|name| rig.skeleton().find(name).unwrap());
    for (velocity, turn) in [(Vec3::Z * 0.2, 0.0), (Vec3::X * -0.2, 0.0), (Vec3::ZERO, 0.5)] {
        let mut hero = Instance::new(&rig);
        hero.set_input(input("ground_velocity"), velocity).unwrap();
        hero.set_input(input("ground_turn"), turn).unwrap();
        let mut ground = Affine3A::IDENTITY;
        let mut start = None;
        for _ in 0..360 {
            let step = Affine3A::from_rotation_translation(Quat::from_rotation_y(turn / 60.0), velocity / 60.0);
            ground = step * ground;
            let (_, rotation, translation) = (step * hero.root().to_affine()).to_scale_rotation_translation();
            hero.set_root(Transform::new(translation, rotation, Vec3::ONE));
            hero.evaluate(1.0 / 60.0, &[]).unwrap();
            let matrices = rig.skeleton().model_matrices(hero.local_pose());
            let on_ground = toes.map(|toe| (ground.inverse() * hero.root().to_affine() * matrices[toe]).translation);
            for (now, start) in on_ground.iter().zip(*start.get_or_insert(on_ground)) {
                assert!(now.distance(start) < 0.005, "{start} to {now} at {velocity} and {turn}");
            }
        }
    }
}
