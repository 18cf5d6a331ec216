//! Writing a model, and bakes on top of it, as a binary FBX.
//!
//! `draco-io` can write FBX, but shortens takes and drops custom curves.

mod animation;
mod bind_pose;
mod geometry;
mod keys;
mod materials;
mod meshes;
mod objects;
pub(super) mod record;
mod scene;
mod space;

use kinerig_anim::{Bake, Clip, Diagnostic, Result};

use crate::model::Model;
use crate::{bake_layout, full_appearance, written_clips};
use animation::{Channels, StackWriter};
use materials::MaterialWriter;
use meshes::MeshWriter;
use objects::{Objects, ROOT};
use record::{Record, int, properties, property, text};
use scene::Scene;
use space::FileSpace;

/// The bytes of an FBX that holds the model with its materials and textures, the joints that `bake` added to it, the
/// model's clips, and `bake` as its last take.
///
/// A model read from FBX gets that file's unit and axes. Any other is written in centimetres with Y up.
pub fn write_fbx(model: &Model, bake: Option<&Bake>) -> Result<Vec<u8>> {
    Ok(write(model, bake.map_or(&[], std::slice::from_ref), &mut Vec::new())?)
}

pub(crate) fn write(model: &Model, bakes: &[Bake], warnings: &mut Vec<Diagnostic>) -> Result<Vec<u8>, Diagnostic> {
    let skeleton = bake_layout::shared_skeleton(model, bakes)?;
    model.check_meshes(skeleton)?;
    let appearance = full_appearance::of(model)?;
    let space = FileSpace::of(model);
    let clips = written_clips::gather(model, bakes, &[], &skeleton.rest_pose(), true)?;
    let scene = Scene::new(model, skeleton, clips, &space)?;
    let channels = Channels::new(model, &scene);
    let rate = bakes.last().map(|bake| bake.fps).or(model.frame_rate).unwrap_or(30.0);

    let mut objects = Objects::default();
    let ids = scene.write(&mut objects, channels.user_properties());
    let meshes = MeshWriter { model, surfaces: &appearance.surfaces, scene: &scene, space: &space, ids: &ids };
    let morphs = meshes.write(&mut objects, &mut MaterialWriter::new(&appearance, warnings));
    let stacks = StackWriter { scene: &scene, channels: &channels, ids: &ids, morphs: &morphs, rate };
    let current = scene.clips.last();
    let mut takes = vec![text("Current", current.map_or("", |clip| &clip.name))];
    takes.extend(scene.clips.iter().map(|clip| stacks.write(&mut objects, clip)));

    let mut sections = vec![global_settings(&space, rate, current), documents(current), Record::new("References")];
    sections.extend(objects.into_sections());
    sections.push(Record::new("Takes").with(takes));
    record::file(sections)
}

fn global_settings(space: &FileSpace, rate: f64, current: Option<&Clip>) -> Record {
    const TIME_MODES: [(f64, i32); 8] =
        [(120.0, 1), (100.0, 2), (60.0, 3), (50.0, 4), (48.0, 5), (30.0, 6), (25.0, 10), (24.0, 11)];
    const CUSTOM_MODE: i32 = 14;
    let [right, up, front] = space.source.axes;
    let mut settings = Vec::new();
    for (name, (axis, sign)) in [("UpAxis", up), ("FrontAxis", front), ("CoordAxis", right), ("OriginalUpAxis", up)] {
        settings.extend([property(name, "int", "").int(axis), property(&format!("{name}Sign"), "int", "").int(sign)]);
    }
    let mode = TIME_MODES.iter().find(|(known, _)| *known == rate).map_or(CUSTOM_MODE, |(_, mode)| *mode);
    settings.extend([
        property("UnitScaleFactor", "double", "").double(space.unit_scale_factor),
        property("OriginalUnitScaleFactor", "double", "").double(space.unit_scale_factor),
        property("TimeMode", "enum", "").int(mode),
        property("CustomFrameRate", "double", "").double(rate),
        property("TimeSpanStart", "KTime", "").long(0),
        property("TimeSpanStop", "KTime", "").long(keys::ticks(current.map_or(0.0, Clip::duration), rate)),
    ]);
    Record::new("GlobalSettings").with(vec![int("Version", 1000), properties(settings)])
}

fn documents(current: Option<&Clip>) -> Record {
    let active = property("ActiveAnimStackName", "KString", "").text(current.map_or("", |clip| &clip.name));
    let own = properties(vec![property("SourceObject", "object", ""), active]);
    let document = Record::new("Document").long(1).text("Scene").text("Scene");
    Record::new("Documents").with(vec![int("Count", 1), document.with(vec![own, Record::new("RootNode").long(ROOT)])])
}
