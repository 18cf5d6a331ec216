//! Analysing a voiced line, against playing it. It needs espeak-ng, which also speaks the line.

use std::process::Command;
use std::time::Duration;

use criterion::Criterion;
use kinerig::tools::{SpeechOptions, analyse_speech};

use crate::ratio::compare;

const TEXT: &str = "Bring me the map, before the tide turns, and we may still make the harbour by morning.";

pub fn run(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("line.wav");
    let mut options = SpeechOptions::default();
    if !Command::new("espeak-ng").args([TEXT, "-w"]).arg(&file).status().is_ok_and(|status| status.success()) {
        return println!("speech: skipped, since espeak-ng is not installed");
    }
    options.text = Some(TEXT.to_owned());
    let analyse = || analyse_speech(Some(&file), &options).unwrap();
    // A hundredth of its length stands for the whole.
    let hundredth = Duration::from_secs_f32(analyse().take.duration() / 100.0);
    compare(
        criterion,
        "speech/against real time",
        [100, 1],
        || assert!(!analyse().is_flagged),
        || std::thread::sleep(hundredth),
    );
}
