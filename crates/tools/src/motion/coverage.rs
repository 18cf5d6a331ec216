//! Which speeds, directions and turns a database covers, and what it lacks.

use kinerig_anim::{CollectVec, MapEach};
use kinerig_compiler::operators::matching::travel::{Gait, Travel};
use kinerig_playback::matching::{Database, PoseUsage};
use serde::Serialize;

/// By eighths of a turn to the left.
const DIRECTIONS: [&str; 8] =
    ["forward", "forward-left", "left", "backward-left", "backward", "backward-right", "right", "forward-right"];
/// The speed at which a grown human starts to run, in metres a second. It scales with the root of the body's size.
pub(super) const RUNNING_SPEED: f32 = 2.2;
/// Starts, stops and turns are looked for within this many seconds.
const WINDOW: f32 = 2.0;
/// A change of facing by less than this many degrees is no turn.
const MIN_TURN: f32 = 30.0;
/// The playback rate bridges speeds that differ by less than this factor without being noticed.
const MAX_UNNOTICED_GAP: f32 = 1.35;

#[derive(Serialize)]
struct Direction {
    direction: &'static str,
    /// Ranges of speeds, in metres a second.
    speeds: Vec<[f32; 2]>,
    /// False if there are only a few steps that way.
    steady: bool,
}

/// The motion at one pace: on the spot, walking or running.
#[derive(Serialize)]
struct Pace {
    pace: &'static str,
    /// The widest turns, in degrees.
    left: f32,
    right: f32,
    /// Whether some clip gets from standing to this pace, and from it to standing.
    starts: bool,
    stops: bool,
}

#[derive(Serialize)]
pub(super) struct Coverage {
    /// Seconds of idle, mirrors apart.
    idle: f32,
    directions: Vec<Direction>,
    turns: Vec<Pace>,
    /// What the data lacks, each with what the operator does about it.
    missing: Vec<Missing>,
}

#[derive(Serialize)]
struct Missing {
    kind: &'static str,
    message: String,
}

fn directions(travel: &Travel) -> Vec<Direction> {
    let direction = |(octant, direction): (usize, &'static str)| {
        let of_octant = |gait: &&Gait| !gait.is_idle() && gait.octant() == octant;
        let is_steady = travel.gaits.iter().filter(of_octant).any(|gait| gait.is_steady);
        let of_octant = |gait: &&Gait| of_octant(gait) && gait.is_steady == is_steady;
        let mut ranges: Vec<[f32; 2]> = travel.gaits.iter().filter(of_octant).map(|gait| gait.speeds).collect_vec();
        tiny_sort::stable::sort_by(&mut ranges, |a, b| a[0].total_cmp(&b[0]));
        let mut speeds = Vec::<[f32; 2]>::new();
        for [low, high] in ranges {
            match speeds.last_mut() {
                Some(last) if low <= last[1] => last[1] = last[1].max(high),
                _ => speeds.push([low, high]),
            }
        }
        (!speeds.is_empty()).then_some(Direction { direction, speeds, steady: is_steady })
    };
    DIRECTIONS.into_iter().enumerate().filter_map(direction).collect_vec()
}

/// On the spot, and each other pace that a gait has.
fn paces(database: &Database, travel: &Travel) -> Vec<Pace> {
    let running = RUNNING_SPEED * travel.size.sqrt();
    let pace_of = |speed: f32| usize::from(speed > 2.0 * travel.standing_speed()) + usize::from(speed > running);
    let mut paces = ["on the spot", "walking", "running"].map_each(|pace| Pace {
        pace,
        left: 0.0,
        right: 0.0,
        starts: false,
        stops: false,
    });
    for pose in (0..database.marks.len()).filter(|&pose| database.marks[pose].usage != PoseUsage::Excluded) {
        let window = (0..=10).map(|step| travel.later(pose, WINDOW * step as f32 / 10.0));
        let speeds = window.clone().map(|pose| travel.velocities[pose].distance());
        let pace = &mut paces[pace_of(speeds.fold(0.0, f32::max)).min(2)];
        let [right, left] = travel.turns_within(pose, WINDOW).map_each(|turn| turn.abs().to_degrees().round());
        pace.left = pace.left.max(left);
        pace.right = pace.right.max(right);
        pace.starts |= travel.stands(pose);
        pace.stops |= travel.stands(travel.later(pose, WINDOW));
    }
    let has_gait =
        |pace: usize| travel.gaits.iter().any(|gait| gait.is_steady && gait.speeds.map_each(pace_of).contains(&pace));
    let present = paces.into_iter().enumerate().filter(|&(pace, _)| pace == 0 || has_gait(pace));
    present.map(|(_, pace)| pace).collect_vec()
}

impl Coverage {
    pub fn of(database: &Database) -> Self {
        let travel = Travel::of(database, bytemuck::cast_slice(&database.steps.values()));
        let idle_seconds = |(clip, start): (&kinerig_playback::matching::DatabaseClip, usize)| {
            let poses = (start..start + clip.poses - 1).filter(|&pose| travel.is_idle(pose)).count();
            if clip.mirror_of.is_none() { poses as f32 * clip.interval } else { 0.0 }
        };
        let mut coverage = Self {
            idle: database.clips.iter().zip(database.starts()).map(idle_seconds).sum(),
            directions: directions(&travel),
            turns: paces(database, &travel),
            missing: Vec::new(),
        };
        // Without feet nothing is known to stand.
        if coverage.idle == 0.0 && !database.body.feet.is_empty() {
            coverage.lacks("idle", "an idle: the character stands in one still pose".to_owned());
        }
        coverage.find_missing_speeds();
        coverage.find_missing_transitions();
        coverage
    }

    pub fn lacks_idle(&self) -> bool {
        self.missing.iter().any(|missing| missing.kind == "idle")
    }

    fn lacks(&mut self, kind: &'static str, message: String) {
        self.missing.push(Missing { kind, message });
    }

    fn find_missing_speeds(&mut self) {
        let has = |name: &&str| self.directions.iter().any(|direction| direction.direction == *name);
        let absent: Vec<&str> = DIRECTIONS.into_iter().step_by(2).filter(|name| !has(name)).collect_vec();
        let forward = self.directions.iter().find(|direction| direction.direction == DIRECTIONS[0]);
        let speeds = forward.map_or(Vec::new(), |forward| forward.speeds.clone());
        for pair in speeds.windows(2).filter(|pair| pair[1][0] > MAX_UNNOTICED_GAP * pair[0][1]) {
            let range = format!("speeds from {:.2} to {:.2} m/s", pair[0][1], pair[1][0]);
            self.lacks("speeds", format!("{range}: the nearest clips play faster or slower"));
        }
        if self.directions.iter().all(|direction| !direction.steady) {
            self.lacks("speeds", "steady travel: no clip keeps up a speed".to_owned());
        } else if !absent.is_empty() {
            let message =
                format!("travel {}: the character turns to go that way, whatever its `facing`", absent.join(", "));
            self.lacks("directions", message);
        }
    }

    fn find_missing_transitions(&mut self) {
        let lacking = |lacks: fn(&Pace) -> bool| -> Vec<&str> {
            self.turns.iter().filter(|pace| lacks(pace)).map(|pace| pace.pace).collect_vec()
        };
        let lists = [
            ("starts", lacking(|pace| !pace.starts), "starts into", "the pose blends into the stride"),
            ("stops", lacking(|pace| !pace.stops), "stops from", "the pose blends out of the stride"),
            ("turns", lacking(|pace| pace.left.min(pace.right) < MIN_TURN), "turns", "the root is turned instead"),
        ];
        for (kind, paces, what, remedy) in lists {
            let paces: Vec<&str> =
                paces.into_iter().filter(|&pace| kind == "turns" || pace != "on the spot").collect_vec();
            if !paces.is_empty() {
                self.lacks(kind, format!("{what} {}: {remedy}", paces.join(", ")));
            }
        }
    }
}
