//! Binding the hero from its cooked file, against binding it from its sources.

use std::hint::black_box;
use std::path::Path;

use criterion::Criterion;
use kinerig::io::{Files, Model};
use kinerig::{BindOptions, Cooked, Document, Rig};

use crate::ratio::compare;

pub fn run(criterion: &mut Criterion) {
    let model = Model::from_glb("character.glb", include_bytes!("../../assets/character.glb")).unwrap();
    let files = Files::default();
    let mut options = BindOptions::default();
    options.assets = Some(&files);
    options.clips = &model.clips;
    let source = || files.document(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../graphs/hero.xml")).unwrap();
    let bytes: &'static [u8] = kinerig::tools::cook(&source(), &model.skeleton, &options).unwrap().0.leak();
    let cooked = || Document::from_cooked(&Cooked::parse("hero.krig", bytes).unwrap(), &options.limits).unwrap();
    let bind = |document: Document| drop(black_box(Rig::bind(&document, &model.skeleton, &options).unwrap()));
    compare(criterion, "loading/cooked against source", [1; 2], || bind(cooked()), || bind(source()));
}
