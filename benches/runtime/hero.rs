//! The whole character of `graphs/hero.xml`: alone and in a crowd, at its levels of detail, and stage by stage.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use criterion::Criterion;
use kinerig::glam::{Quat, Vec3};
use kinerig::io::{Files, Model};
use kinerig::{BindOptions, Character, Crowd, InputId, Instance, Rig};

use crate::ratio::compare;
use crate::{CROWD, DT, skin};

/// The frames for which a character keeps to one plan.
const PLAN: usize = 120;

fn rig() -> Rig {
    let model = Model::from_glb("character.glb", include_bytes!("../../assets/character.glb")).unwrap();
    let files = Files::default();
    let mut options = BindOptions::default();
    options.assets = Some(&files as _);
    options.clips = &model.clips;
    let document = files.document(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../graphs/hero.xml")).unwrap();
    Rig::bind(&document, &model.skeleton, &options).unwrap()
}

/// Has characters stand, walk and run in turn, and look, reach, wave and speak as they go. Each is at another point
/// of that.
struct Player {
    inputs: [InputId; 6],
    frame: usize,
}

impl Player {
    fn new(rig: &Rig) -> Self {
        Self {
            inputs: ["velocity", "look", "grip", "reach", "wave", "speak"].map(|name| rig.input(name).unwrap()),
            frame: 0,
        }
    }

    fn steer(&self, character: &mut Character, index: usize) {
        let [velocity, look, grip, reach, wave, speak] = self.inputs;
        let clock = self.frame + 37 * index;
        let plan = clock / PLAN;
        let root = character.root();
        character.set_input(grip, root.to_affine().transform_point3(Vec3::new(0.3, 1.2, 0.3))).unwrap();
        if clock.is_multiple_of(PLAN) || self.frame == 0 {
            let way = Quat::from_rotation_y(0.9 * plan as f32) * Vec3::Z;
            character.set_input(velocity, way * [0.0, 1.3, 1.3, 3.8][plan % 4]).unwrap();
            character.set_input(look, root.translation() + 9.0 * way + Vec3::Y).unwrap();
            character.set_input(reach, f32::from(plan.is_multiple_of(3))).unwrap();
            character.set_input(wave, plan % 4 == 1).unwrap();
            character.set_input(speak, plan.is_multiple_of(2)).unwrap();
        }
    }
}

/// Each call runs one frame of the first `stages`, to skinning matrices. `lod` gives each character's level.
fn crowd(rig: &Rig, lod: fn(usize) -> u32, stages: usize) -> impl FnMut() + use<> {
    crowd_with(rig, &|character, index| character.set_lod(lod(index)), stages)
}

/// Like [`crowd`]. `prepare` gets each character, with its index, before the first frame.
fn crowd_with(rig: &Rig, prepare: &dyn Fn(&mut Character, usize), stages: usize) -> impl FnMut() + use<> {
    let mut crowd = Crowd::new(rig, CROWD);
    let mut player = Player::new(rig);
    let skin = skin::palette(rig);
    let mut matrices = vec![[0.0; 16]; CROWD * skin.len()];
    for (index, character) in crowd.iter_mut().enumerate() {
        character.set_seed(index as u64);
        prepare(character, index);
    }
    let mut frame = move || {
        crowd.iter_mut().enumerate().for_each(|(index, character)| player.steer(character, index));
        crowd.evaluate_into(None, ..stages, &[DT], &[], &skin, black_box(&mut matrices)).unwrap();
        player.frame += 1;
    };
    (0..PLAN / 2).for_each(|_| frame());
    frame
}

/// Each call runs as many frames as a crowd has characters.
fn alone(rig: &Rig, stages: usize) -> impl FnMut() + use<> {
    let mut character = Instance::new(rig);
    let mut player = Player::new(rig);
    move || {
        for _ in 0..CROWD {
            player.steer(&mut character, 0);
            black_box(&mut character).evaluate_stages(..stages, DT, &[]).unwrap();
            player.frame += 1;
        }
    }
}

/// The microseconds of each character in each call of each work, in ascending order. The works take turns.
fn times(calls: usize, works: &mut [impl FnMut()]) -> Vec<Vec<f64>> {
    let mut times = vec![Vec::new(); works.len()];
    for _ in 0..calls {
        for (work, times) in works.iter_mut().zip(&mut times) {
            let start = Instant::now();
            work();
            times.push(start.elapsed().as_secs_f64() * 1e6 / CROWD as f64);
        }
    }
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    times
}

/// Does work of its own kind once, if Criterion's filter lets `name` through.
fn once(criterion: &mut Criterion, name: &str, work: impl FnOnce()) {
    let mut work = Some(work);
    criterion.bench_function(name, |bencher| {
        work.take().into_iter().for_each(|work| work());
        bencher.iter(|| std::thread::sleep(Duration::from_millis(1)));
    });
}

/// Saving and rolling back, each against a copy of as many bytes as a character holds.
fn rollback(criterion: &mut Criterion, rig: &Rig) {
    let mut character = Instance::new(rig);
    Player::new(rig).steer(&mut character, 0);
    character.warm_up(1.0, &[]).unwrap();
    let mut saved = character.save();
    let bytes = vec![1u8; rig.character_bytes()];
    let mut copied = bytes.clone();
    let mut copy = || black_box(&mut copied).copy_from_slice(black_box(&bytes));
    let save = || black_box(&character).save_into(black_box(&mut saved)).unwrap();
    compare(criterion, "hero/saving against a copy", [1; 2], save, &mut copy);
    let roll_back = || black_box(&mut character).roll_back(black_box(&saved)).unwrap();
    compare(criterion, "hero/rolling back against a copy", [1; 2], roll_back, &mut copy);
}

pub fn run(criterion: &mut Criterion) {
    let rig = rig();
    let all = rig.stages().len();
    compare(criterion, "hero/crowd against alone", [CROWD; 2], crowd(&rig, |_| 0, all), alone(&rig, all));
    compare(criterion, "hero/LOD 1 against 0", [CROWD; 2], crowd(&rig, |_| 1, all), crowd(&rig, |_| 0, all));
    compare(criterion, "hero/LOD 2 against 0", [CROWD; 2], crowd(&rig, |_| 2, all), crowd(&rig, |_| 0, all));
    let unsorted = crowd(&rig, |index| index as u32 % 3, all);
    let sorted = crowd(&rig, |index| (3 * index / CROWD) as u32, all);
    compare(criterion, "hero/mixed levels, unsorted against sorted", [CROWD; 2], unsorted, sorted);
    let staggered = crowd_with(&rig, &|character, index| character.set_update_interval(4, index), all);
    compare(criterion, "hero/every 4th frame against each", [CROWD; 2], staggered, crowd(&rig, |_| 0, all));
    let dozing = crowd_with(&rig, &|character, index| character.set_asleep(index % 10 != 0), all);
    compare(criterion, "hero/nine in ten asleep against none", [CROWD; 2], dozing, crowd(&rig, |_| 0, all));
    rollback(criterion, &rig);
    once(criterion, "hero/steadiness", || {
        let frames = times(4 * PLAN, &mut [crowd(&rig, |_| 0, all)]).remove(0);
        let [median, p99] = [50, 99].map(|percent| frames[frames.len() * percent / 100]);
        println!("ratio hero/steadiness: the 99th percentile is {:.2}× the median of {median:.1} µs\n", p99 / median);
    });
    // A stage costs what it adds to those before it. A crowd's first includes the matrices.
    once(criterion, "hero/stages", || {
        let medians =
            |times: Vec<Vec<f64>>| Vec::from_iter([0.0].into_iter().chain(times.iter().map(|own| own[own.len() / 2])));
        let single = medians(times(40, &mut Vec::from_iter((1..=all).map(|stages| alone(&rig, stages)))));
        let many = medians(times(40, &mut Vec::from_iter((1..=all).map(|stages| crowd(&rig, |_| 0, stages)))));
        for (index, stage) in rig.stages().enumerate() {
            let [single, many] = [&single, &many].map(|sums| sums[index + 1] - sums[index]);
            println!("ratio hero/stage {stage}: {single:.1} µs alone, {many:.1} µs in a crowd");
        }
    });
}
