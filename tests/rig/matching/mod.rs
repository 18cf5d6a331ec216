//! Motion matching, on clips whose features follow from theory and on the embedded character.

mod features;
mod first_database;
mod robustness;
mod rules;
mod size;
mod steering;

use kinerig::anim::Clip;
use kinerig::glam::Vec3;
use kinerig::io::{Files, Model, write_glb};
use kinerig::tools::{MotionOptions, build_motion, describe_motion};
use kinerig::{Assets, BindOptions, Document, Explanation, Instance, Limits, Rig, Skeleton};
use serde_json::Value;

use crate::fixture::document;
use crate::motion::{Player, character};

/// The XML that adds every clip of the model to a database.
pub const ALL_CLIPS: &str = r#"<clip src="character.glb"/>"#;

/// A folder with a model in `character.glb`, and the databases that have been built of it.
pub struct MotionDatabases {
    folder: tempfile::TempDir,
    skeleton: Skeleton,
}

impl Assets for MotionDatabases {
    fn text(&self, path: &str) -> kinerig::Result<String> {
        Files::default().text(path)
    }

    fn bytes(&self, path: &str) -> kinerig::Result<Vec<u8>> {
        Files::default().bytes(&self.folder.path().join(path).to_string_lossy())
    }
}

impl MotionDatabases {
    pub fn of(skeleton: &Skeleton, clips: Vec<Clip>) -> Self {
        let databases = Self { folder: tempfile::tempdir().unwrap(), skeleton: skeleton.clone() };
        let glb = write_glb(&Model::new(skeleton.clone(), Vec::new(), clips), None).unwrap();
        std::fs::write(databases.folder.path().join("character.glb"), glb).unwrap();
        databases
    }

    /// The embedded character, with the demo's database as `moves`, after `edit` has changed its clips' XML.
    fn demo(edit: impl FnOnce(&str) -> String) -> Self {
        let model = character();
        let xml = include_str!("../../../assets/moves.xml");
        let clips = &xml[xml.find("<clip").unwrap()..xml.find("</database>").unwrap()];
        Self::of(&model.skeleton, model.clips).with("moves", "", &edit(clips))
    }

    fn build(&self, name: &str, attributes: &str, body: &str) -> kinerig::Result<Vec<u8>> {
        let [xml, kmdb] = ["xml", "kmdb"].map(|extension| self.folder.path().join(format!("{name}.{extension}")));
        std::fs::write(&xml, format!(r#"<database version="1" {attributes}>{body}</database>"#)).unwrap();
        let bytes = build_motion(&[xml], &kmdb, &MotionOptions::default())?.bytes;
        std::fs::write(kmdb, &bytes).unwrap();
        Ok(bytes)
    }

    #[track_caller]
    pub fn with(self, name: &str, attributes: &str, body: &str) -> Self {
        self.build(name, attributes, body).unwrap();
        self
    }

    /// With the database `moves` of another model.
    fn with_moves_of(self, other: &Self) -> Self {
        std::fs::write(self.folder.path().join("moves.kmdb"), other.bytes("moves.kmdb").unwrap()).unwrap();
        self
    }

    fn describe(&self, name: &str) -> Value {
        let file = format!("{name}.kmdb");
        describe_motion(&self.folder.path().join(&file), &self.bytes(&file).unwrap(), &Limits::default()).unwrap()
    }

    pub fn bind(&self, document: &Document) -> kinerig::Result<Rig> {
        let mut options = BindOptions::default();
        options.assets = Some(self);
        options.recordable = true;
        Rig::bind(document, &self.skeleton, &options)
    }

    /// A character that has run frame 0 of a [`rig`].
    #[track_caller]
    fn player(&self, attributes: &str, children: &str) -> Player {
        let mut player = Player(Instance::new(&self.bind(&rig(attributes, children)).unwrap()));
        player.step(0.0);
        player
    }
}

/// A matcher of `moves` that goes at the input `velocity`. The inputs `flag` and `place` are spare.
fn rig(attributes: &str, children: &str) -> Document {
    let ports = ["left_planted", "right_planted", "searched", "jumped", "cost", "time", "rate"];
    let outputs = ports.map(|port| format!(r#"<output name="the_{port}" value="m.{port}"/>"#)).concat();
    document(&format!(
        r#"<input name="velocity" type="direction"/><input name="flag" type="bool"/><input name="place" type="position"/>
           <motion-matching id="m" database="moves.kmdb" velocity="velocity" {attributes}>{children}</motion-matching>
           <set-pose pose="m"/>{outputs}"#
    ))
}

/// Desired velocities that make a character start, turn and stop.
const GOAL_VELOCITIES: [Vec3; 7] = [
    Vec3::new(0.0, 0.0, 1.3),
    Vec3::new(1.3, 0.0, 0.0),
    Vec3::new(3.8, 0.0, 0.0),
    Vec3::new(-3.8, 0.0, 0.0),
    Vec3::ZERO,
    Vec3::new(0.9, 0.0, -0.9),
    Vec3::ZERO,
];

/// Plays each of [`GOAL_VELOCITIES`] for four seconds, and calls `each` after every frame.
fn play_goals(player: &mut Player, mut each: impl FnMut(&mut Player)) {
    for goal in GOAL_VELOCITIES {
        player.set("velocity", goal);
        (0..240).for_each(|_| each(player.step(1.0 / 60.0)));
    }
}

fn explained(player: &Player, named: &[(&str, f32)]) -> Explanation {
    player.0.explain_searches(3, named).unwrap().remove(0)
}
