//! The frozen samples, and the character that they are for.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use kinerig::io::{LoadOptions, Model};
use kinerig::{Assets, BindOptions, Diagnostic, Document, Instance, Limits, Morph, Result, Rig, Skeleton};

fn tests_folder() -> PathBuf {
    // The fuzzer's package lies below the project's.
    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().map(|folder| folder.join("tests"));
    folders.find(|folder| folder.is_dir()).unwrap()
}

pub fn path_in(version: u32, name: &str) -> PathBuf {
    tests_folder().join(format!("stored/v{version}")).join(name)
}

/// One of the small files that other tools wrote.
pub fn sample(name: &str) -> Vec<u8> {
    std::fs::read(tests_folder().join("samples").join(name)).unwrap()
}

pub fn path(name: &str) -> PathBuf {
    path_in(1, name)
}

pub fn read(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

pub static RIG: LazyLock<String> = LazyLock::new(|| String::from_utf8(read("rig.xml")).unwrap());

pub static BODY: LazyLock<Model> = LazyLock::new(|| {
    let mut model = Model::load(path("body.bvh"), &LoadOptions::default()).unwrap();
    model.skeleton = Skeleton::new(model.skeleton.joints().to_vec(), vec![Morph::new("jaw", 0.0)]).unwrap();
    model
});

/// Low enough that nothing which they allow takes long.
pub fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.file_bytes = 4 << 20;
    limits.joints = 200;
    limits.operators = 300;
    limits.rbf_keys = 64;
    limits.baked_transforms = 200_000;
    limits
}

/// The samples, and nothing else on the disk. A motion database may be replaced.
pub struct SampleFiles<'a>(pub Option<&'a [u8]>);

impl Assets for SampleFiles<'_> {
    fn text(&self, path: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(path)?).into_owned())
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        match (path, self.0) {
            ("moves.kmdb", Some(bytes)) => Ok(bytes.to_vec()),
            ("moves.kmdb" | "moves.kmlm" | "line.json", _) => Ok(read(path)),
            _ => Err(Diagnostic::error("there is no such sample").into()),
        }
    }
}

pub fn options<'a>(files: &'a SampleFiles<'a>) -> BindOptions<'a> {
    let mut options = BindOptions::default();
    options.assets = Some(files);
    options.clips = &BODY.clips;
    options.conventions.unit = BODY.unit;
    options.limits = limits();
    options.recordable = true;
    options
}

pub fn bind(xml: &str, database: Option<&[u8]>) -> Result<Rig> {
    Rig::bind(&Document::parse_with("rig.xml", xml, &limits())?, &BODY.skeleton, &options(&SampleFiles(database)))
}

/// Runs frames at 30 Hz. No result may be other than finite.
pub fn play(character: &mut Instance, frames: usize) {
    for _ in 0..frames {
        character.evaluate(1.0 / 30.0, &[]).unwrap();
        assert!(character.local_pose().iter().chain([&character.root()]).all(|local| local.is_finite()));
        assert!(character.morphs().iter().all(|x| x.is_finite()));
        assert!(character.outputs().all(|value| value.floats().iter().all(|x| x.is_finite())));
    }
}
