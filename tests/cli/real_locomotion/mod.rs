//! `foot-ik` with its defaults on flat ground, for every character on every actor's locomotion. Each run is compared
//! with the same run without it, which also says when a toe is planted: no contact of the rig's own is read.

mod audited;
mod courses;
mod matrix;

use kinerig::glam::Vec3;
use kinerig::io::Files;
use kinerig::tools::{BakeOptions, Controls, bake};
use kinerig::{BindOptions, Limits, Rig};

use matrix::{Cell, Check, for_each_animal_cell, for_each_human_cell};

const FPS: f32 = 60.0;

/// In metres, and metres a second.
const MAX_HIP_DROP: f32 = 0.03;
const MAX_SLIDE: f32 = 0.01;
/// In metres: how much more a joint may jump than it does without foot IK, and how much more its step may change from one
/// frame to the next.
const MAX_JUMP: f32 = 0.02;
const MAX_ACCELERATION: f32 = 0.035;

/// The path of one joint through the world, in metres.
type Path = Vec<Vec3>;

struct Run {
    hips: Path,
    /// The knee, the ankle and the toe of each leg.
    legs: Vec<[Path; 3]>,
}

/// The cell without foot IK, and with it.
fn run(cell: &Cell<'_>) -> [Run; 2] {
    let model = &cell.character.model;
    let body = &cell.character.body;
    let files = Files::default();
    let mut options = BindOptions::default();
    options.assets = Some(&files);
    options.clips = &model.clips;
    options.conventions.unit = model.unit;
    let rig = Rig::bind(&files.document(&cell.rig).unwrap(), &model.skeleton, &options);
    let rig = rig.unwrap_or_else(|error| panic!("{}: {error}", cell.name));
    ["0", "1"].map(|fit| {
        let mut controls = Controls::new(&rig);
        controls.load(&cell.inputs, None, &Limits::default()).unwrap();
        controls.set("fit", fit, &Limits::default()).unwrap();
        let mut options = BakeOptions::default();
        options.seconds = Some(cell.seconds.into());
        options.controls = Some(controls);
        options.loops = false;
        let baked = bake(&rig, model, cell.host_clip.as_ref().map(|(_, clip)| clip), &options).unwrap().bake;
        let frames = Vec::from_iter(baked.frames.iter().map(|frame| baked.skeleton.model_matrices(&frame.local_pose)));
        let path =
            |joint: usize| frames.iter().map(|frame| Vec3::from(frame[joint].translation) * model.unit).collect();
        Run {
            hips: path(body.hips.unwrap()),
            legs: body.legs.iter().map(|leg| [leg.lower, leg.end, leg.tip()].map(path)).collect(),
        }
    })
}

/// The values within `reach` frames of one.
fn around<T>(values: &[T], frame: usize, reach: usize) -> &[T] {
    &values[frame.saturating_sub(reach)..values.len().min(frame + reach + 1)]
}

/// The speed over the ground from one frame to the next.
fn speed(path: &Path, frame: usize) -> f32 {
    (path[frame + 1] - path[frame]).with_y(0.0).length() * FPS
}

/// The frames in which a toe is planted: for two frames or more it is within 0.035 legs of its lowest nearby, and
/// slower than 0.35 legs a second or 0.3 of the hips' speed. For a grown human those are 3 cm and 30 cm/s.
fn planted_frames(toe: &Path, hips: &Path, leg: f32) -> Vec<usize> {
    let floor = |frame: usize| around(toe, frame, 45).iter().map(|at| at.y).fold(f32::MAX, f32::min);
    let is_planted = |&frame: &usize| {
        let is_low = toe[frame].y.max(toe[frame + 1].y) < floor(frame) + 0.035 * leg;
        is_low && speed(toe, frame) < (0.35 * leg).max(0.3 * speed(hips, frame))
    };
    let frames = Vec::from_iter((0..toe.len() - 1).filter(is_planted));
    frames.chunk_by(|a, b| b - a == 1).filter(|contact| contact.len() >= 2).flatten().copied().collect()
}

/// For each step of a path, how far it lies outside the range from the step before it to the one after. A change of
/// speed, however sharp, stays inside that.
fn jumps(path: &Path) -> Vec<f32> {
    let jump = |at: &[Vec3]| {
        let [before, step, after] = [0, 1, 2].map(|index| at[index + 1] - at[index]);
        step.distance(step.clamp(before.min(after), before.max(after)))
    };
    path.windows(4).map(jump).collect()
}

fn accelerations(path: &Path) -> Vec<f32> {
    path.windows(3).map(|at| (at[0] - at[1] * 2.0 + at[2]).length()).collect()
}

/// The most by which a measure of any joint exceeds the greatest that it has within a twentieth of a second without
/// foot IK.
fn added(measure: fn(&Path) -> Vec<f32>, plain: &Run, fitted: &Run) -> f32 {
    let of_joint = |(plain, fitted): (&Path, &Path)| {
        let own = measure(plain);
        let nearby = |frame: usize| around(&own, frame, 3).iter().copied().fold(0.0, f32::max);
        measure(fitted).iter().enumerate().map(|(frame, found)| found - nearby(frame)).fold(0.0, f32::max)
    };
    let legs = plain.legs.iter().flatten().zip(fitted.legs.iter().flatten());
    legs.chain([(&plain.hips, &fitted.hips)]).map(of_joint).fold(0.0, f32::max)
}

/// What the cells of a matrix have shown.
#[derive(Default)]
struct Results {
    cells: usize,
    /// How many had no toe that was planted, and so no slide to measure.
    unplanted: usize,
    faults: Vec<String>,
}

/// Prints a cell's figures, and adds them to the faults if any is out of bounds.
fn measure(cell: &Cell<'_>, results: &mut Results) {
    let leg = cell.character.leg_length();
    let [plain, fitted] = run(cell);
    let drop = plain.hips.iter().zip(&fitted.hips).map(|(plain, fitted)| plain.y - fitted.y).fold(0.0, f32::max);
    let mut speeds = [Vec::new(), Vec::new()];
    let [jump, acceleration] = [jumps, accelerations].map(|measure| added(measure, &plain, &fitted));
    for (plain_leg, fitted_leg) in plain.legs.iter().zip(&fitted.legs) {
        for frame in planted_frames(&plain_leg[2], &plain.hips, leg) {
            speeds[0].push(speed(&plain_leg[2], frame));
            speeds[1].push(speed(&fitted_leg[2], frame));
        }
    }
    let planted = speeds[0].len();
    let [before, slide] = speeds.map(|speeds| speeds.iter().sum::<f32>() / planted.max(1) as f32);
    let figures = format!(
        "{}: hips {:.1} cm lower, slide {:.2} cm/s (from {:.1}) in {planted} frames, jump {:.1} cm, acceleration {:.1} cm",
        cell.name,
        100.0 * drop,
        100.0 * slide,
        100.0 * before,
        100.0 * jump,
        100.0 * acceleration,
    );
    println!("{figures}");
    results.cells += 1;
    results.unplanted += usize::from(planted == 0);
    let is_smooth = jump < MAX_JUMP && acceleration < MAX_ACCELERATION;
    if !(drop <= MAX_HIP_DROP && slide < MAX_SLIDE && is_smooth) {
        results.faults.push(format!("{figures}\n  kinerig run {:?}", cell.arguments()));
    }
}

fn assert_clean(for_each_cell: fn(&mut Check<'_>)) {
    let mut results = Results::default();
    for_each_cell(&mut |cell| measure(cell, &mut results));
    assert!(results.faults.is_empty(), "{}", results.faults.join("\n"));
    assert!(50 * results.unplanted < results.cells, "{} cells have no planted toe", results.unplanted);
}

#[test]
#[ignore = "needs the test data"]
fn every_human_keeps_its_height_and_its_footing_on_every_actors_locomotion() {
    assert_clean(for_each_human_cell);
}

#[test]
#[ignore = "needs the test data"]
fn the_fox_and_the_horse_keep_their_height_and_their_footing() {
    assert_clean(for_each_animal_cell);
}
