//! Every character of the test data on every actor's locomotion, as rig files and tables that the command can run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use kinerig::anim::{Body, Clip, RetargetOptions, retarget};
use kinerig::glam::Vec3;
use kinerig::io::{LoadOptions, Model};

use crate::common::data;
use crate::folder::{Folder, load, project};
use crate::poses::joints_at;
use crate::real_motion::QUATERNIUS;

const HUMANS: [&str; 10] = [
    "gltf/valid/White_M_1_Casual.glb",
    "gltf/mesh2motion/human-female.glb",
    "gltf/mesh2motion/human-male.glb",
    "gltf/mesh2motion/human-bunny.glb",
    "gltf/mesh2motion/human-sintel.glb",
    "gltf/kaykit/Knight.glb",
    "gltf/khronos/CesiumMan.glb",
    "gltf/khronos/RiggedFigure.glb",
    "vrm/godette/Godette_vrm_v4.vrm",
    QUATERNIUS,
];

/// The length of a grown human's leg, for which speeds are given.
const ADULT_LEG: f32 = 0.85;
/// A loop plays for this many seconds.
const LOOP_SECONDS: f32 = 3.0;

/// Defaults only. The input `fit` turns the feet's stage off, for comparison.
const FEET: &str = r#"<input name="fit" default="1"/><stage name="feet" weight="fit"><foot-ik/></stage>"#;

pub struct Character {
    pub path: PathBuf,
    /// What `--model-unit` must say, if the file's own unit is wrong.
    unit: Option<f32>,
    pub model: Model,
    pub body: Body,
}

impl Character {
    fn new(path: PathBuf, unit: Option<f32>) -> Self {
        let mut options = LoadOptions::default();
        options.unit = unit;
        let model = Model::load(&path, &options).unwrap();
        Self { path, unit, body: Body::of(&model.skeleton), model }
    }

    /// In metres.
    pub fn leg_length(&self) -> f32 {
        self.body.leg_length * self.model.unit
    }

    /// The velocity at which a clip that plays in place would travel: against that of its lowest toe, at the median.
    fn travel(&self, clip: &Clip) -> Vec3 {
        const STEPS: usize = 120;
        let interval = clip.duration() / STEPS as f32;
        let poses = Vec::from_iter((0..=STEPS).map(|step| joints_at(&self.model, clip, step as f32 * interval)));
        let mut velocities = Vec::new();
        for toe in self.body.legs.iter().map(|leg| leg.tip()) {
            let floor = poses.iter().map(|pose| pose[toe].y).fold(f32::MAX, f32::min);
            let down = poses.windows(2).filter(|pair| pair[0][toe].y < floor + 0.03 * self.leg_length());
            velocities.extend(down.map(|pair| (pair[0][toe] - pair[1][toe]).dot(self.body.forward) / interval));
        }
        velocities.sort_by(f32::total_cmp);
        self.body.forward * velocities[velocities.len() / 2]
    }
}

/// One run. Its files last until the next cell is made.
pub struct Cell<'a> {
    pub name: String,
    pub character: &'a Character,
    pub rig: PathBuf,
    pub inputs: PathBuf,
    pub seconds: f32,
    /// The file or the name of a clip, and that clip as the host plays it on the character.
    pub host_clip: Option<(PathBuf, Clip)>,
}

impl Cell<'_> {
    /// What `kinerig run` or `kinerig audit` takes to run it.
    pub fn arguments(&self) -> Vec<OsString> {
        let mut arguments = vec![self.rig.clone().into()];
        let mut add = |flag: &str, value: OsString| arguments.extend([flag.into(), value]);
        add("--model", self.character.path.clone().into());
        add("--inputs", self.inputs.clone().into());
        add("--seconds", self.seconds.to_string().into());
        if let Some(unit) = self.character.unit {
            assert_eq!(unit, 0.01, "the flag takes the name of a unit");
            add("--model-unit", "cm".into());
        }
        if let Some((clip, _)) = &self.host_clip {
            add("--clip", clip.into());
        }
        arguments
    }
}

/// A clip in a file of its own.
struct Motion {
    path: PathBuf,
    model: Model,
    is_in_place: bool,
    is_loop: bool,
}

struct Actor {
    name: &'static str,
    /// A walk and a run.
    motions: [Motion; 2],
    /// What a database is built of, and the speeds at which that is asked to walk and to run.
    database: Vec<PathBuf>,
    speeds: [f32; 2],
}

/// Writes the start of a clip to a file of its own, which is quicker to read than its source.
fn excerpt(folder: &Folder, name: &str, source: &Path, clip: &Path, flags: &str) -> PathBuf {
    let line = format!("run empty.xml --model % --clip % --fps 30 {flags} -o {name}.bvh");
    folder.run_on(&line, &[source, clip]);
    folder.path(&format!("{name}.bvh"))
}

fn actors(folder: &Folder) -> [Actor; 4] {
    let motion =
        |path: &PathBuf, is_in_place, is_loop| Motion { path: path.clone(), model: load(path), is_in_place, is_loop };
    let accad = [
        "B9_WalkToTurnLeft90",
        "C11_RunTurnLeft90",
        "A1_Stand",
        "B1_StandToWalk",
        "B2_WalkToStand",
        "B3_Walk",
        "C02_RunToStand",
        "C03_Run",
        "C05_WalkToRun",
    ]
    .map(|name| data(&format!("locomotion/accad-male1/Male1_{name}.bvh")));
    let o3de = ["WalkStopTurn1", "Run1"].map(|name| {
        let take = data(&format!("../fbx/o3de/{name}.fbx"));
        excerpt(folder, name, &take, &take, "--seconds 15")
    });
    let quaternius = ["Walk_Loop", "Jog_Fwd_Loop", "Idle_Loop"]
        .map(|name| excerpt(folder, name, &data(QUATERNIUS), name.as_ref(), ""));
    let own = ["walk", "run", "idle", "start", "stop", "walk_corner", "walk_to_run", "run_stop"]
        .map(|name| excerpt(folder, name, &project("assets/character.glb"), name.as_ref(), ""));
    let actor = |name, clips: &[PathBuf], is_in_place, is_loop, speeds| Actor {
        name,
        motions: [0, 1].map(|index| motion(&clips[index], is_in_place, is_loop)),
        database: clips.to_vec(),
        speeds,
    };
    [
        actor("ACCAD", &accad, false, false, [1.2, 3.6]),
        actor("O3DE", &o3de, false, false, [1.2, 3.5]),
        actor("Quaternius", &quaternius, true, true, [1.05, 5.5]),
        actor("own", &own, false, true, [1.3, 3.8]),
    ]
}

/// Writes the files of the cells, each in place of the last.
struct Cells<'a> {
    folder: &'a Folder,
    character: &'a Character,
}

impl<'a> Cells<'a> {
    fn cell(&self, name: &str, motion: &str, table: &str, seconds: f32) -> Cell<'a> {
        self.folder.write_rig("cell.xml", &format!("{motion}\n{FEET}"));
        self.folder.write("cell.csv", table);
        Cell {
            name: format!("{} on {name}", self.character.path.file_stem().unwrap().display()),
            character: self.character,
            rig: self.folder.path("cell.xml"),
            inputs: self.folder.path("cell.csv"),
            seconds,
            host_clip: None,
        }
    }

    /// A table that moves the root at the pace of a clip that plays in place.
    fn pace(&self, clip: &Clip, seconds: f32) -> String {
        let Vec3 { x, z, .. } = self.character.travel(clip) * seconds;
        format!("time,root.x,root.z\n0,0,0\n{seconds},{x},{z}\n")
    }

    /// Checks a clip as a `<clip>` with these `attributes` plays it, and as the host does.
    fn play(
        &self,
        name: &str,
        attributes: &str,
        (path, clip): (&Path, Clip),
        is_in_place: bool,
        is_loop: bool,
        check: &mut Check<'_>,
    ) {
        let table = |seconds: f32| if is_in_place { self.pace(&clip, seconds) } else { "time,fit\n0,1\n".to_owned() };
        let seconds = if is_loop { LOOP_SECONDS } else { clip.duration() };
        let motion = format!(
            r#"<stage name="motion"><clip id="c" {attributes} loop="{is_loop}" root-motion="{}"/><set-pose pose="c"/></stage>"#,
            !is_in_place
        );
        check(&self.cell(&format!("{name} as a clip"), &motion, &table(seconds), seconds));
        let cell = self.cell(&format!("{name} from the host"), "", &table(clip.duration()), clip.duration());
        check(&Cell { host_clip: Some((path.to_owned(), clip)), ..cell });
    }

    /// Stands, walks, turns a corner, runs and stops.
    fn matched(&self, actor: &Actor) -> Cell<'a> {
        let clips = actor.database.iter().map(PathBuf::as_path);
        let paths = Vec::from_iter(clips.chain([self.character.path.as_path()]));
        self.folder
            .run_on(&format!("motion build {} --model % -o cell.kmdb", "% ".repeat(actor.database.len())), &paths);
        let [walk, run] = actor.speeds.map(|speed| speed * self.character.leg_length() / ADULT_LEG);
        let Body { forward, left, .. } = self.character.body;
        let legs = [
            ([0.0, 0.5], Vec3::ZERO),
            ([0.6, 3.0], forward * walk),
            ([3.1, 5.5], left * walk),
            ([5.6, 9.0], left * run),
            ([9.1, 11.0], Vec3::ZERO),
        ];
        let rows = legs.iter().flat_map(|(times, Vec3 { x, z, .. })| times.map(|time| format!("{time},{x},{z}\n")));
        let table = format!("time,velocity.x,velocity.z\n{}", String::from_iter(rows));
        let motion = r#"<input name="velocity" type="direction"/>
<stage name="motion"><motion-matching id="m" database="cell.kmdb" velocity="velocity"/><set-pose pose="m"/></stage>"#;
        self.cell(&format!("{} matched", actor.name), motion, &table, 11.0)
    }
}

pub type Check<'a> = dyn FnMut(&Cell<'_>) + 'a;

/// Calls `check` for each human on each actor's walk, run and database.
pub fn for_each_human_cell(check: &mut Check<'_>) {
    let folder = Folder::new();
    folder.write_rig("empty.xml", "");
    let actors = actors(&folder);
    for path in HUMANS.map(data).into_iter().chain([project("assets/character.glb")]) {
        let character = Character::new(path, None);
        let cells = Cells { folder: &folder, character: &character };
        for actor in &actors {
            for (gait, Motion { path, model, is_in_place, is_loop }) in ["walk", "run"].iter().zip(&actor.motions) {
                let options = RetargetOptions::default();
                let clip =
                    retarget(&model.clips[0], model.character(), character.model.character(), &options).unwrap().clip;
                let attributes = format!(r#"src="{}""#, path.display());
                cells.play(&format!("{} {gait}", actor.name), &attributes, (path, clip), *is_in_place, *is_loop, check);
            }
            check(&cells.matched(actor));
        }
    }
}

/// Calls `check` for the fox and the horse on each of their gaits.
pub fn for_each_animal_cell(check: &mut Check<'_>) {
    let folder = Folder::new();
    let fox = Character::new(data("gltf/khronos/Fox.glb"), Some(0.01));
    let horse = Character::new(data("gltf/mesh2motion/horse-animations.glb"), None);
    for (character, gaits) in [(&fox, &["Walk", "Run"][..]), (&horse, &["Walk", "Trot", "Run"])] {
        for &gait in gaits {
            let clip = character.model.clip(gait).unwrap().clone();
            let attributes = format!(r#"clip="{gait}""#);
            Cells { folder: &folder, character }.play(gait, &attributes, (gait.as_ref(), clip), true, true, check);
        }
    }
}
