//! `kinerig speech` on real recordings, against their authors' labels. No model was trained or tuned on speakers 11 and
//! 13.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::common::data;
use crate::folder::{Folder, KINERIG, frames, numbers};
use crate::speech::viseme;

/// A phone's name and times.
type Label = (String, f64, f64);

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap()).trim().to_owned()
}

fn speech(folder: &Folder, audio: &Path, language: &str, text: Option<&str>) -> Value {
    let line = format!("speech % --lang {language} -o take.json {}", if text.is_some() { "--text %" } else { "" });
    folder.run_on(&line, &[audio, Path::new(text.unwrap_or_default())]);
    folder.json("take.json")
}

/// The share of p, b and m near whose middle the lips close, and that of vowels in whose middle they are closed.
fn lip_closure_rates<'a>(name: &str, lines: impl Iterator<Item = (&'a Value, &'a Vec<Label>)>) -> [f64; 2] {
    let mut counts = [[0.0; 2]; 2];
    for (take, labels) in lines {
        let closed = viseme(take, "PP");
        for (phone, start, end) in labels {
            let near = |reach: f64| {
                (0..closed.len()).filter(move |&k| (k as f64 / 100.0 - (start + end) / 2.0).abs() <= reach)
            };
            let (kind, holds) = match phone.trim_start_matches('_') {
                "p" | "b" | "m" => (0, near(0.04).any(|frame| closed[frame] >= 0.6)),
                vowel if vowel.chars().all(|letter| "aeiouyAEIOUY@69".contains(letter)) => {
                    (1, near(0.0051).any(|frame| closed[frame] > 0.5))
                }
                _ => continue,
            };
            counts[kind] = [counts[kind][0] + f64::from(holds), counts[kind][1] + 1.0];
        }
    }
    let shares = counts.map(|[hits, all]| hits / all);
    println!(
        "{name}: closed at {:.1}% of {} bilabials, and in {:.1}% of {} vowels",
        shares[0] * 100.0,
        counts[0][1],
        shares[1] * 100.0,
        counts[1][1]
    );
    shares
}

struct Line {
    audio: PathBuf,
    emotion: String,
    labels: Vec<Label>,
    text: String,
}

fn held_out_lines() -> Vec<Line> {
    let line = |cells: Vec<&str>| {
        let file = if cells[4].is_empty() { String::new() } else { read(&data("speech/de-emodb").join(cells[4])) };
        let marks = file.lines().skip_while(|line| *line != "#").map(|line| Vec::from_iter(line.split_whitespace()));
        let is_phone =
            |words: &Vec<&str>| words.len() > 2 && !words[2].starts_with(['+', '-', '[', '1', '2', '3', '4', '5']);
        let marks: Vec<(String, f64)> =
            marks.filter(is_phone).map(|words| (words[2].into(), words[0].parse().unwrap())).collect();
        let labels = marks.windows(2).map(|pair| (pair[0].0.clone(), pair[0].1, pair[1].1)).collect();
        Line { audio: data("speech/de-emodb").join(cells[0]), emotion: cells[3].into(), labels, text: cells[5].into() }
    };
    let table = read(&data("speech/de-emodb/labels.tsv"));
    table
        .lines()
        .map(|row| Vec::from_iter(row.split('\t')))
        .filter(|cells| ["11", "13"].contains(&cells[1]))
        .map(line)
        .collect()
}

#[test]
#[ignore = "needs espeak-ng and the test data"]
fn left_out_speakers_close_their_lips_show_their_emotion_and_are_flagged_for_a_wrong_text() {
    let folder = Folder::new();
    let lines = held_out_lines();
    let other =
        |index: usize| lines.iter().cycle().skip(index * 8).find(|other| other.text != lines[index].text).unwrap();
    let takes = |text: &dyn Fn(usize) -> Option<String>| {
        Vec::from_iter((0..lines.len()).map(|index| speech(&folder, &lines[index].audio, "de", text(index).as_deref())))
    };
    let right = takes(&|index| Some(lines[index].text.clone()));
    let wrong = takes(&|index| Some(other(index).text.clone()));
    for (name, takes) in [("German with text", &right), ("German without", &takes(&|_| None))] {
        let [closed, vowels] = lip_closure_rates(name, takes.iter().zip(lines.iter().map(|line| &line.labels)));
        assert!(closed >= 0.85 && vowels <= 0.1);
    }

    let flagged = [&right, &wrong].map(|takes| takes.iter().filter(|take| take["flagged"] == true).count());
    println!("of {} lines, {flagged:?} are flagged with the right and a wrong text", lines.len());
    assert!(flagged[0] * 10 <= lines.len() && flagged[1] * 10 >= 9 * lines.len());

    let classes = [("joy", "happiness"), ("anger", "anger"), ("sorrow", "sadness"), ("calm", "neutral")];
    let total = |take: &Value, name: &str| numbers(&take["emotion"][name]).iter().sum::<f64>();
    let of = |label: &'static str| {
        right.iter().zip(&lines).filter(move |(_, line)| line.emotion == label).map(|(take, _)| take)
    };
    let recalls = classes.map(|(name, label)| {
        let is_found = |take: &&Value| classes.iter().all(|other| total(take, other.0) <= total(take, name));
        of(label).filter(is_found).count() as f64 / of(label).count() as f64
    });
    println!("recall of joy, anger, sorrow and calm: {recalls:.2?}");
    assert!(recalls.iter().sum::<f64>() / 4.0 >= 0.7);
    let excitement = |label| {
        of(label).map(|take| total(take, "excitement") / viseme(take, "sil").len() as f64).sum::<f64>()
            / of(label).count() as f64
    };
    assert!(
        excitement("anger").min(excitement("happiness")) > 0.5
            && excitement("sadness").max(excitement("neutral")) < 0.2
    );
}

#[test]
#[ignore = "needs espeak-ng and the test data"]
fn english_recordings_agree_with_their_alignments() {
    let folder = Folder::new();
    let file = |name: &str| data("speech").join(name);
    let mut lines = Vec::from(["acoustic", "cold"].map(|name| {
        let grid = read(&file(&format!("en-mfa/{name}_corpus.TextGrid")));
        let values: Vec<&str> = grid.split_once("\"phones\"").unwrap().1.split_whitespace().skip(3).collect();
        let label = |cells: &[&str]| {
            let name = cells[2].trim_matches('"');
            let name = match name {
                "P" | "B" | "M" => name.to_lowercase(),
                _ if name.ends_with(['0', '1', '2']) => "a".into(),
                _ => "x".into(),
            };
            (name, cells[0].parse().unwrap(), cells[1].parse().unwrap())
        };
        let labels: Vec<Label> = values.chunks(3).map(label).collect();
        (file(&format!("en-mfa/{name}_corpus.wav")), read(&file(&format!("en-mfa/{name}_corpus.lab"))), labels)
    }));
    let prompts = read(&file("en-arctic/prompts.txt"));
    for entry in std::fs::read_dir(file("en-arctic")).unwrap().map(|entry| entry.unwrap().path()) {
        let name = entry
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .strip_suffix(".wav")
            .map(|name| name[name.len() - 5..].to_owned());
        let prompt = name.and_then(|name| prompts.lines().find(|line| line.contains(&name))?.split('"').nth(1));
        lines.extend(prompt.map(|prompt| (entry, prompt.to_owned(), Vec::new())));
    }
    lines.push((
        file("en-librispeech/61-70968-0000.flac"),
        read(&file("en-librispeech/61-70968-0000.lab")),
        Vec::new(),
    ));
    lines.sort_by(|a, b| a.0.cmp(&b.0));
    let takes = |shift: Option<usize>| {
        let text = |index: usize| shift.map(|shift| &*lines[(index + shift) % lines.len()].1);
        Vec::from_iter((0..lines.len()).map(|index| speech(&folder, &lines[index].0, "en", text(index))))
    };
    let right = takes(Some(0));
    let labels = || lines.iter().map(|line| &line.2);
    let [with, without] = [("English with text", &right), ("English without", &takes(None))]
        .map(|(name, takes)| lip_closure_rates(name, takes.iter().zip(labels())));
    assert!(with[0] >= 0.75 && without[0] >= 0.4 && with[1].max(without[1]) <= 0.1);
    let flagged = [right, takes(Some(1))].map(|takes| takes.iter().filter(|take| take["flagged"] == true).count());
    println!("of {} lines, {flagged:?} are flagged with the right and a wrong text", lines.len());
    assert!(flagged[0] <= 1 && flagged[1] >= 9);
}

fn phones(take: &Value) -> String {
    take["phones"].as_array().unwrap().iter().map(|phone| phone["phone"].as_str().unwrap()).collect()
}

/// The times at which the lips close.
fn closures(take: &Value) -> Vec<f64> {
    let closed = viseme(take, "PP");
    (1..closed.len()).filter(|&k| closed[k - 1] < 0.6 && closed[k] >= 0.6).map(|k| k as f64 / 100.0).collect()
}

#[test]
#[ignore = "needs MeCab and the test data"]
fn japanese_is_read_through_its_kanji() {
    let folder = Folder::new();
    let audio = data("speech/ja-commonvoice/common_voice_ja_24511055.mp3");
    let take = speech(&folder, &audio, "ja", Some(&read(&audio.with_extension("lab"))));
    // マッピルマ, キャンプ and トモッテ have five closures between them.
    assert!(
        take["flagged"] == false && phones(&take).starts_with("mapi") && closures(&take).len() == 5,
        "{}",
        phones(&take)
    );
    assert_eq!(speech(&folder, &audio, "ja", Some("今日は天気がいいので公園へ散歩に行きましょう"))["flagged"], true);
}

fn program(folder: &Folder, name: &str, arguments: &[&str]) {
    let output = folder.program(name).args(arguments).output().unwrap();
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs espeak-ng and sox"]
fn french_words_are_found_where_they_were_put() {
    let folder = Folder::new();
    let words = ["salut", "bonjour", "cheval", "maison", "voiture", "pourquoi"];
    for word in words {
        program(&folder, "espeak-ng", &["-v", "fr+f3", "-w", "word.wav", word]);
        program(&folder, "sox", &["word.wav", &format!("{word}.wav"), "pad", "0.2", "2", "trim", "0", "1.5"]);
    }
    let files = words.map(|word| format!("{word}.wav"));
    program(&folder, "sox", &Vec::from_iter(files.iter().map(String::as_str).chain(["line.ogg"])));
    let take = speech(&folder, Path::new("line.ogg"), "fr", Some(&words.join(", ")));
    let found = closures(&take);
    let wanted = [1.7, 4.7, 7.7];
    assert!(
        found.len() == 3 && found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 0.08),
        "{found:?}"
    );
    assert!(take["flagged"] == false && phones(&take).contains("bɔ̃ʒu"), "{}", phones(&take));
    assert_eq!(
        speech(&folder, Path::new("line.ogg"), "fr", Some("il fait très froid, dehors ce matin, en ville"))["flagged"],
        true
    );
}

#[test]
#[ignore = "needs espeak-ng, opus-tools and the test data"]
fn opus_gives_the_take_of_its_reference_decoding() {
    let folder = Folder::new();
    let line = held_out_lines().swap_remove(0);
    // Low rates use the speech coder, and high ones the transform coder.
    for kilobits in ["8", "20", "96"] {
        program(&folder, "opusenc", &["--bitrate", kilobits, line.audio.to_str().unwrap(), "a.opus"]);
        program(&folder, "opusdec", &["--rate", "48000", "--no-dither", "a.opus", "a.wav"]);
        let [ours, theirs] = ["a.opus", "a.wav"].map(|name| speech(&folder, Path::new(name), "de", Some(&line.text)));
        let [found, wanted] = [&ours, &theirs].map(|take| numbers(&take["loudness"]));
        assert!(
            found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 0.02),
            "{kilobits}"
        );
        assert!(closures(&ours).iter().zip(closures(&theirs)).all(|(a, b)| (a - b).abs() < 0.011), "{kilobits}");
    }
}

#[test]
#[ignore = "needs espeak-ng, sox and the test data"]
fn every_format_rate_and_channel_count_gives_the_same_take_which_rests_after_the_speech() {
    let folder = Folder::new();
    let line = held_out_lines().swap_remove(0);
    let original = speech(&folder, &line.audio, "de", Some(&line.text));
    let audio = line.audio.to_str().unwrap();
    let copies = [
        "-r 44100 -c 2 a.flac",
        "-r 48000 -c 6 -b 24 a.wav",
        "-r 96000 -e float a.wav",
        "-r 22050 a.ogg",
        "-r 32000 -c 2 a.mp3",
        "-r 8000 -e u-law a.wav",
    ];
    for copy in copies {
        let words = Vec::from_iter(copy.split(' '));
        program(&folder, "sox", &[&["-R", "-v", "0.5", audio], &words[..], &["pad", "0", "1"]].concat());
        let take = speech(&folder, Path::new(words[words.len() - 1]), "de", Some(&line.text));
        // An MP3 with no tag starts late by its encoder's delay.
        let found = closures(&take);
        let wanted = closures(&original);
        let tolerance = if copy.ends_with("mp3") { 0.07 } else { 0.031 };
        assert!(
            found.len() == wanted.len() && found.iter().zip(&wanted).all(|(a, b)| (a - b).abs() < tolerance),
            "{copy}: {found:?}, {wanted:?}"
        );
        assert!(viseme(&take, "sil")[viseme(&original, "sil").len() + 12..].iter().all(|&rest| rest == 1.0), "{copy}");
    }
    for name in ["a.flac", "a.wav"] {
        folder.write(name, &folder.bytes(name)[..12_000]);
        folder.refuses(&format!("speech {name} -o cut.json"), &[name, "cut off"]);
    }
}

#[test]
#[ignore = "needs espeak-ng, sox and the test data"]
fn half_an_hour_with_its_text_fits_in_500_megabytes() {
    let folder = Folder::new();
    let lines = held_out_lines();
    let lines = Vec::from_iter(lines.iter().cycle().take(650));
    program(&folder, "sox", &Vec::from_iter(lines.iter().map(|line| line.audio.to_str().unwrap()).chain(["long.wav"])));
    folder.write("long.txt", Vec::from_iter(lines.iter().map(|line| &*line.text)).join("\n"));
    let line = r#"ulimit -v 488000 && "$0" speech long.wav --text-file long.txt --lang de -o take.json"#;
    program(&folder, "sh", &["-c", line, KINERIG]);
    let take = folder.json("take.json");
    let mut labels = Vec::new();
    let mut start = 0.0;
    for line in lines {
        labels.extend(
            line.labels
                .iter()
                .map(|(name, from, to)| (name.clone(), start + from, start + to))
                .filter(|label| label.1 > 1700.0),
        );
        start += (line.audio.metadata().unwrap().len() - 44) as f64 / 32_000.0;
    }
    assert!(
        start > 1800.0
            && take["flagged"] == false
            && lip_closure_rates("the end of a long file", [(&take, &labels)].into_iter())[0] > 0.85,
        "{start}"
    );
}

#[test]
#[ignore = "needs espeak-ng and the test data"]
fn a_batch_lists_the_lines_that_disagree_also_when_it_skips_them() {
    let folder = Folder::new();
    let lines = held_out_lines();
    let job = |name: &str, text: &str| {
        format!(r#"<speech audio="{}" lang="de" text="{text}" output="{name}.json"/>"#, lines[0].audio.display())
    };
    folder.write(
        "jobs.xml",
        format!(r#"<batch version="1">{}{}</batch>"#, job("right", &lines[0].text), job("wrong", &lines[20].text)),
    );
    for count in ["done", "skipped"] {
        let report = folder.report("batch jobs.xml");
        assert!(report[count] == 2 && report["flagged"] == serde_json::json!(["speech wrong.json"]), "{report}");
    }
    assert!(folder.run("batch jobs.xml").ends_with("disagree:\n  speech wrong.json\n"));
}

#[test]
#[ignore = "needs espeak-ng and the test data"]
fn the_given_example_and_the_full_one_move_the_avatar() {
    let folder = Folder::new();
    let line = held_out_lines().swap_remove(0);
    let model = data("gltf/valid/White_M_1_Casual.glb");
    let take = speech(&folder, &line.audio, "de", Some(&line.text));
    folder.write("face.xml", read(&data("../examples/face.xml")));
    let full = Path::new(env!("CARGO_MANIFEST_DIR")).join("graphs/valid-face.xml");
    for (rig, flags) in [(Path::new("face.xml"), ""), (&full, "--asset voice=take.json")] {
        folder.run_on(&format!("run % --model % {flags} --fps 50 --seconds 11 -o bake.json"), &[rig, &model]);
        let bake = folder.json("bake.json");
        let weights = |name: &str| {
            Vec::from_iter(
                frames(&bake).iter().map(|frame| frame["morphs"][format!("h_expressions.{name}")].as_f64().unwrap()),
            )
        };
        assert!(
            weights("MPB_Down_h").iter().zip(viseme(&take, "PP").iter().step_by(2)).all(|(a, b)| (a - b).abs() < 1e-3)
        );
        assert!(weights("LeyeClose_h").iter().any(|&closure| closure >= 0.5));
    }
}

#[test]
#[ignore = "needs espeak-ng and the test data"]
fn training_gives_the_embedded_emotion_model_and_a_model_of_sounds_that_aligns() {
    let folder = Folder::new();
    let table = data("speech/de-emodb/labels.tsv");
    let line = held_out_lines().swap_remove(0);
    folder.run_on("speech-train emotion % --leave-out 11,13 --threads 2 -o emotion.model", &[&table]);
    assert!(folder.bytes("emotion.model") == include_bytes!("../../assets/speech/emotion.model"));
    folder.run_on(
        "speech-train sounds % --lang de --leave-out 03,08,11,13,16 --epochs 2 --threads 2 -o own.model",
        &[&table],
    );
    folder.run_on("speech % --text % --lang de --model own.model -o take.json", &[&line.audio, Path::new(&line.text)]);
    assert_eq!(folder.json("take.json")["flagged"], false);
    folder.write("own.model", &folder.bytes("own.model")[..9000]);
    folder.refuses("speech line.wav --model own.model -o other.json", &["own.model", "damaged"]);
}
