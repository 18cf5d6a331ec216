//! Each parser and decoder, given any bytes. It may refuse them; what it accepts is then used, and must hold up.
//!
//! The tests in `hostile.rs` and the fuzzer in `fuzz/` both run these.

use std::path::Path;
use std::sync::LazyLock;

use kinerig::anim::Take;
use kinerig::io::{self, LoadOptions, Model, Sequence, SequenceOptions, Terrain};
use kinerig::tools::{self, BakeOptions, Controls, SpeechOptions};
use kinerig::{
    BindOptions, Cooked, Document, Expression, Instance, Recording, Registry, Replay, Rig, Type, embedded_files,
};

use crate::samples::{BODY, RIG, SampleFiles, bind, limits, options, path, path_in, play, read, sample};

pub struct Reader {
    pub name: &'static str,
    pub read: fn(&[u8]) -> Option<()>,
    /// Bytes that it accepts.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const READERS: [Reader; 18] = [
    Reader { name: "xml", read: xml, seeds: rigs },
    Reader { name: "expression", read: expression, seeds: || EXPRESSIONS.map(Vec::from).into() },
    Reader {
        name: "assembly",
        read: expression,
        seeds: || EXPRESSIONS.map(|text| compile(text).unwrap().assembly().into()).into(),
    },
    Reader { name: "bvh", read: |bytes| model("bvh", bytes), seeds: || vec![read("body.bvh")] },
    Reader { name: "gltf", read: |bytes| model("gltf", bytes), seeds: || vec![GLTF.into(), glb()] },
    Reader { name: "draco", read: |bytes| model("glb", bytes), seeds: || vec![sample("draco.glb")] },
    Reader { name: "fbx", read: |bytes| model("fbx", bytes), seeds: || vec![sample("textured.fbx"), fbx()] },
    Reader { name: "alembic", read: alembic, seeds: || vec![sample("flag.abc")] },
    Reader { name: "audio", read: audio, seeds: || vec![sample("hum.opus"), rf64()] },
    Reader { name: "csv", read: table, seeds: || vec![TABLE.into()] },
    Reader {
        name: "obj",
        read: ground,
        seeds: || vec!["v -1 0 -1\nv 1 0.2 -1\nv 1 0 1\nv -1 0 1\nf 1/1 4//2 3 -3\n".into()],
    },
    Reader { name: "take", read: take, seeds: || vec![read("line.json")] },
    Reader {
        name: "database",
        read: database,
        seeds: || vec![read("moves.kmdb"), std::fs::read(path_in(2, "moves.kmdb")).unwrap()],
    },
    Reader { name: "learned", read: database, seeds: || vec![read("moves.kmlm")] },
    Reader { name: "cooked", read: cooked, seeds: || vec![read("rig.krig"), read("set.krig"), cooked_today()] },
    Reader { name: "speech", read: speech_model, seeds: || vec![read("emotion.model")] },
    Reader {
        name: "snapshot",
        read: snapshot,
        seeds: || vec![read("state.snap"), std::fs::read(path_in(3, "state.snap")).unwrap()],
    },
    Reader {
        name: "recording",
        read: recording,
        seeds: || vec![read("run.krec"), std::fs::read(path_in(2, "face.krec")).unwrap()],
    },
];

const EXPRESSIONS: [&str; 3] = [
    "let s = 1 + 0.3 * a ^ 2; b and not (a gt 30deg) ? vec3(s, 1 / s, -s % 2) : cross(v, normalize(v + vec3(1cm, 0, 2)))",
    "dot(rotate(slerp(q, inverse(q), clamp(a, 0, 1)), v), v) + atan2(v.x, q.w) # a comment",
    "max(abs(sin(a * pi)), sqrt(length(v)), 1e-3) <= 2 or b",
];
const TABLE: &str =
    "time,velocity.x,velocity.y,velocity.z,root.x,teleport\n0,0,0,1.2,0,\n0.1,\"0.5\",0,1,0.02,true\n0.2,0,0,0,1,\n";
const GLTF: &str = include_str!("seed.gltf");

static SAMPLE: LazyLock<Rig> = LazyLock::new(|| bind(&RIG, None).unwrap());

/// With the right checksum, or damage would never get past that.
pub fn with_checksum(bytes: &[u8]) -> Vec<u8> {
    let body = &bytes[..bytes.len().saturating_sub(8)];
    let hash = body
        .iter()
        .fold(0xcbf2_9ce4_8422_2325u64, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    [body, &hash.to_le_bytes()].concat()
}

fn as_file<T>(extension: &str, bytes: &[u8], read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file").with_extension(extension);
    std::fs::write(&path, bytes).unwrap();
    read(&path)
}

fn load_options() -> LoadOptions {
    let mut options = LoadOptions::default();
    options.limits = limits();
    options.colors = true;
    options
}

/// The sample, each operator's example that fits its character, and the library.
fn rigs() -> Vec<Vec<u8>> {
    let fitted = |example: &str| {
        let sided = ["arm", "forearm", "hand"]
            .iter()
            .fold(example.to_owned(), |text, joint| text.replace(&format!("\"{joint}\""), &format!("\"{joint}.L\"")));
        let played = ["idle", "walk", "run", "wave"]
            .iter()
            .fold(sided, |text, clip| text.replace(&format!("clip=\"{clip}\""), "clip=\"body\""));
        format!("<rig version=\"2\">{}</rig>", played.replace("\"bulge\"", "\"jaw\""))
    };
    let examples = Vec::from_iter(Registry::default().descriptors().map(|descriptor| fitted(descriptor.example)));
    let library = embedded_files().iter().filter(|file| file.0.ends_with("twist.xml")).map(|file| file.1.to_owned());
    let all = [RIG.clone()].into_iter().chain(examples).chain(library);
    all.filter(|text| bind(text, None).is_ok()).map(String::into_bytes).collect()
}

fn glb() -> Vec<u8> {
    io::write_glb(&as_file("gltf", GLTF.as_bytes(), |path| Model::load(path, &load_options())).unwrap(), None).unwrap()
}

fn fbx() -> Vec<u8> {
    io::write_fbx(&Model::from_glb("seed.glb", &glb()).unwrap(), None).unwrap()
}

/// A tenth of a second.
fn rf64() -> Vec<u8> {
    let wav = read("hum.wav");
    let sizes = [0u64, 800, 800].map(u64::to_le_bytes).concat();
    [b"RF64\xff\xff\xff\xffWAVEds64\x1c\0\0\0", &sizes[..], &[0; 4], &wav[12..40], &[0xff; 4], &wav[44..844]].concat()
}

fn xml(bytes: &[u8]) -> Option<()> {
    let text = str::from_utf8(bytes).ok()?;
    let written = Document::parse_with("rig.xml", text, &limits()).map_err(|error| error.to_string()).ok()?.to_string();
    assert_eq!(Document::parse("rig.xml", &written).unwrap().to_string(), written);
    let rig = bind(text, None).map_err(|error| error.to_string()).ok()?;
    play(&mut Instance::new(&rig), 3);
    tools::graph_svg(&rig);
    Document::parse("rig.xml", text).ok()?.compiled(&options(&SampleFiles(None))).ok().map(drop)
}

fn compile(text: &str) -> Option<Expression> {
    let variables = [("a", Type::Float), ("b", Type::Bool), ("v", Type::Vec3), ("q", Type::Quat)];
    Expression::new(text, &variables).map_err(|error| error.to_string()).ok()
}

/// Its assembly loads, and computes the same.
fn expression(bytes: &[u8]) -> Option<()> {
    let source = compile(str::from_utf8(bytes).ok()?)?;
    let [loaded, source] = [compile(&source.assembly()).unwrap(), source].map(|mut expression| {
        expression.variables_mut()[..9].copy_from_slice(&[0.7, 1.0, 0.1, -2.0, 3.0, 0.5, 0.5, -0.5, 0.5]);
        Vec::from_iter(expression.evaluate().iter().map(|x| (!x.is_nan()).then_some(*x)))
    });
    assert_eq!(loaded, source);
    Some(())
}

/// It is played and written in each format.
fn model(extension: &str, bytes: &[u8]) -> Option<()> {
    let extension = if bytes.starts_with(b"glTF") { "glb" } else { extension };
    let model =
        as_file(extension, bytes, |path| Model::load(path, &load_options())).map_err(|error| error.to_string()).ok()?;
    let matrices = model.skeleton.model_matrices(&model.skeleton.rest_pose());
    model.meshes.iter().for_each(|mesh| drop(mesh.deform(&matrices, &model.skeleton.rest_morphs())));
    let imported = tools::import_vrm("file.vrm", &model).ok()?.map(|imported| imported.document);
    let document = imported.unwrap_or_else(|| Document::parse("rig.xml", "<rig version='2'/>").unwrap());
    let rig = Rig::bind(&document, &model.skeleton, &BindOptions::default()).ok()?;
    let mut options = BakeOptions::default();
    options.seconds = Some(0.05);
    let bake = tools::bake(&rig, &model, model.clips.first(), &options).ok()?.bake;
    drop((io::write_bvh(&model, &bake, &mut Vec::new()), io::write_csv(&model, &bake, &mut Vec::new())));
    let [glb, fbx] = [io::write_glb, io::write_fbx].map(|write| write(&model, Some(&bake)));
    glb.and(fbx).ok().map(drop)
}

fn alembic(bytes: &[u8]) -> Option<()> {
    let mut options = SequenceOptions::default();
    options.load = load_options();
    let sequence =
        as_file("abc", bytes, |path| Sequence::load(path, &[], &options)).map_err(|error| error.to_string()).ok()?;
    assert!(sequence.frames().iter().all(|frame| frame.len() == sequence.rest().len()));
    Some(())
}

fn audio(bytes: &[u8]) -> Option<()> {
    let mut options = SpeechOptions::default();
    options.load = load_options();
    as_file("audio", bytes, |path| tools::analyse_speech(Some(path), &options))
        .map_err(|error| error.to_string())
        .ok()
        .map(drop)
}

fn table(bytes: &[u8]) -> Option<()> {
    let mut controls = Controls::new(&SAMPLE);
    let mut options = BakeOptions::default();
    as_file("csv", bytes, |path| {
        drop((io::read_joint_map(path, None, &limits()), tools::outline_table(path, None, &limits())));
        controls.load(path, None, &limits()).map(drop).map_err(|error| error.to_string()).ok()
    })?;
    options.controls = Some(controls);
    options.seconds = Some(0.2);
    options.fps = 20.0;
    tools::bake(&SAMPLE, &BODY, None, &options).ok().map(drop)
}

fn ground(bytes: &[u8]) -> Option<()> {
    let terrain = as_file("obj", bytes, |path| Terrain::load(path.to_str().unwrap(), &load_options())).ok()?;
    terrain.under(kinerig::glam::Vec3::Y).map(drop)
}

fn take(bytes: &[u8]) -> Option<()> {
    static SPEAKER: LazyLock<Rig> = LazyLock::new(|| {
        let body = r#"<input name="voice" type="asset"/><lip-sync id="mouth" asset="voice"><shape viseme="aa" morph="jaw"/></lip-sync>"#;
        bind(&format!("<rig version='2'>{body}<output name='joy' value='mouth.joy'/></rig>"), None).unwrap()
    });
    let take = Take::parse("line.json", str::from_utf8(bytes).ok()?).map_err(|error| error.to_string()).ok()?;
    let mut character = Instance::new(&SPEAKER);
    let voice = SPEAKER.input("voice").unwrap();
    character.set_asset(voice, Some(&SPEAKER.prepare_take(voice, take).ok()?)).unwrap();
    play(&mut character, 10);
    Some(())
}

fn database(bytes: &[u8]) -> Option<()> {
    let bytes = match bytes.split_last_chunk::<4>() {
        Some((body, _)) if body.starts_with(b"KINEMODB\x02") => [body, &crc32fast::hash(body).to_le_bytes()].concat(),
        _ => with_checksum(bytes),
    };
    let stages = RIG.split("<stage name=\"fit\">").next()?;
    tools::describe_motion(Path::new("moves.kmdb"), &bytes, &limits()).ok()?;
    let mut character = Instance::new(&bind(&format!("{stages}</rig>"), Some(&bytes)).ok()?);
    play(&mut character, 12);
    character.explain_searches(2, &[]).ok().map(drop)
}

/// With this release's index, which the frozen sample may lack.
fn cooked_today() -> Vec<u8> {
    let document = Document::from_cooked(&Cooked::parse("rig.krig", read("rig.krig")).unwrap(), &limits()).unwrap();
    tools::cook(&document, &BODY.skeleton, &options(&SampleFiles(None))).unwrap().0
}

/// It is played as a rig, on its own skeleton and on the sample's, or else as a set.
fn cooked(bytes: &[u8]) -> Option<()> {
    static PLAYER: LazyLock<Rig> = LazyLock::new(|| bind(str::from_utf8(&read("cooked.xml")).unwrap(), None).unwrap());
    let mut bytes = bytes.to_vec();
    let length = bytes.len() as u64;
    bytes.get_mut(16..24)?.copy_from_slice(&length.to_le_bytes());
    let checksum = crc32fast::hash(&bytes[16..]);
    bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    let cooked = Cooked::parse("rig.krig", bytes).ok()?;
    let Ok(document) = Document::from_cooked(&cooked, &limits()) else {
        let style = PLAYER.input("style").unwrap();
        let mut character = Instance::new(&PLAYER);
        character.set_asset(style, Some(&PLAYER.prepare_cooked(style, &cooked).ok()?)).unwrap();
        play(&mut character, 12);
        return Some(());
    };
    let files = SampleFiles(None);
    let is_own = *cooked.skeleton() == BODY.skeleton;
    for skeleton in [&BODY.skeleton, cooked.skeleton()].into_iter().skip(is_own.into()) {
        let mut character = Instance::new(&Rig::bind(&document, skeleton, &options(&files)).ok()?);
        play(&mut character, 12);
        character.explain_searches(2, &[]).ok()?;
    }
    Some(())
}

fn speech_model(bytes: &[u8]) -> Option<()> {
    as_file("model", &with_checksum(bytes), |model| {
        let mut options = SpeechOptions::default();
        options.models = vec![model.to_owned()];
        tools::analyse_speech(Some(&path("hum.wav")), &options).ok().map(drop)
    })
}

fn snapshot(bytes: &[u8]) -> Option<()> {
    let mut character = Instance::new(&SAMPLE);
    character.restore(&with_checksum(bytes)).ok()?;
    drop((character.explain_searches(2, &[]), character.states().count(), character.colliders().count()));
    play(&mut character, 4);
    Some(())
}

fn recording(bytes: &[u8]) -> Option<()> {
    let recording = Recording::parse("run.krec", &with_checksum(bytes)).ok()?;
    let mut options = recording.bind_options();
    options.limits = limits();
    options.inspectable = true;
    let rig = Rig::bind(&recording.document(&limits()).ok()?, recording.skeleton(), &options).ok()?;
    let mut replay = Replay::new(&recording, &rig).ok()?;
    recording.frames().take(50).chain(recording.frames().take(1)).try_for_each(|frame| replay.seek(frame)).ok()
}
