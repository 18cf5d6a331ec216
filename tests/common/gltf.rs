//! Independent glTF readers: the Khronos validator and three.js. They need `node`, with both packages on `NODE_PATH`.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kinerig::glam::DVec3;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a script of `tests/oracles` answers.
pub fn ask<T: DeserializeOwned>(script: &str, question: &impl Serialize) -> T {
    let mut node = Command::new("node")
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/oracles").join(script))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("`node` is installed");
    let sent = node.stdin.take().unwrap().write_all(&serde_json::to_vec(question).unwrap());
    let output = node.wait_with_output().unwrap();
    assert!(output.status.success() && sent.is_ok(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// An error that the Khronos validator reports.
#[derive(Debug, Deserialize)]
pub struct Violation {
    pub code: String,
    pub pointer: String,
    pub message: String,
}

/// The validator's errors in each file.
pub fn validate(files: &[impl AsRef<Path>]) -> Vec<Vec<Violation>> {
    ask("validate.mjs", &files.iter().map(AsRef::as_ref).collect::<Vec<&Path>>())
}

/// Asserts that the validator finds no error in any of the files.
pub fn assert_valid(files: &[impl AsRef<Path>]) {
    for (file, errors) in files.iter().zip(validate(files)) {
        assert!(errors.is_empty(), "{}: {errors:#?}", file.as_ref().display());
    }
}

/// The poses wanted of one file.
#[derive(Serialize)]
pub struct Request {
    pub file: PathBuf,
    /// An animation's index, negative from the end or `None` for the rest pose, and a time in seconds.
    pub samples: Vec<(Option<isize>, f64)>,
    /// Whether to fill in [`Pose::surfaces`].
    pub surfaces: bool,
}

/// What three.js makes of a [`Request`].
#[derive(Deserialize)]
pub struct Posed {
    /// Each node's name.
    pub names: Vec<String>,
    /// A pose for each sample.
    pub poses: Vec<Pose>,
}

#[derive(Deserialize)]
pub struct Pose {
    /// Each node's world position.
    pub positions: Vec<[f64; 3]>,
    /// For each node, the centre of each of its deformed triangles.
    pub surfaces: Vec<Vec<[f64; 3]>>,
}

/// Poses the files with three.js.
pub fn three(requests: &[Request]) -> Vec<Posed> {
    ask("three.mjs", &requests)
}

/// For each GLB and JSON file of one bake, the largest distance in metres, over all frames and listed joints, from
/// the JSON's world position to the one that three.js reads from the GLB's last animation.
pub fn largest_gaps(bakes: &[(impl AsRef<Path>, impl AsRef<Path>)]) -> Vec<f64> {
    #[derive(Deserialize)]
    struct Frame {
        time: f64,
        world: Vec<[f64; 7]>,
    }
    #[derive(Deserialize)]
    struct Baked {
        joints: Vec<String>,
        frames: Vec<Frame>,
    }
    let read = |json: &Path| serde_json::from_slice(&std::fs::read(json).unwrap()).unwrap();
    let ours: Vec<Baked> = bakes.iter().map(|(_, json)| read(json.as_ref())).collect();
    let requests = bakes.iter().zip(&ours).map(|((glb, _), baked)| Request {
        file: glb.as_ref().to_owned(),
        samples: baked.frames.iter().map(|frame| (Some(-1), frame.time)).collect(),
        surfaces: false,
    });
    let largest = |(baked, posed): (&Baked, Posed)| {
        let joint_gap = |(joint, name): (usize, &String)| {
            let node_gap = |node: usize| {
                let frames = baked.frames.iter().zip(&posed.poses);
                let gaps = frames.map(|(f, p)| DVec3::from_slice(&f.world[joint]).distance(p.positions[node].into()));
                gaps.fold(0.0, f64::max)
            };
            // Names may repeat, so the best node of that name counts.
            let named = (0..posed.names.len()).filter(|&node| posed.names[node] == *name);
            named.map(node_gap).reduce(f64::min).unwrap_or_else(|| panic!("the GLB has no node `{name}`"))
        };
        baked.joints.iter().enumerate().map(joint_gap).fold(0.0, f64::max)
    };
    ours.iter().zip(three(&requests.collect::<Vec<_>>())).map(largest).collect()
}

/// The JSON and the binary chunk of a GLB, or the JSON of a text glTF.
pub fn chunks(bytes: &[u8]) -> (Value, &[u8]) {
    if !bytes.starts_with(b"glTF") {
        return (serde_json::from_slice(bytes).unwrap(), &[]);
    }
    let (json, rest) = bytes[20..].split_at(u32::from_le_bytes(bytes[12..16].try_into().unwrap()) as usize);
    (serde_json::from_slice(json).unwrap(), rest.get(8..).unwrap_or_default())
}
