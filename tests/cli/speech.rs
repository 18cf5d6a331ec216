//! `kinerig speech`, on what needs no recording and no phonemiser.

use serde_json::Value;

use crate::folder::{Folder, KINERIG, numbers};

/// A mono WAV of 16 kHz.
pub fn wav(samples: impl Iterator<Item = f32>) -> Vec<u8> {
    let data: Vec<u8> = samples.flat_map(|x| ((x * 32_767.0) as i16).to_le_bytes()).collect();
    let [size, whole] = [0, 36].map(|more| (data.len() as u32 + more).to_le_bytes());
    [b"RIFF", &whole[..], b"WAVEfmt \x10\0\0\0\x01\0\x01\0\x80\x3e\0\0\0\x7d\0\0\x02\0\x10\0data", &size, &data]
        .concat()
}

pub fn noise(count: usize) -> impl Iterator<Item = f32> {
    let next = |x: &u64| Some(x.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(1), next).map(|x| (x >> 40) as f32 / 16_777_216.0 - 0.5).take(count)
}

pub fn viseme(take: &Value, name: &str) -> Vec<f64> {
    numbers(&take["visemes"][name])
}

#[test]
fn silence_noise_and_a_hum_give_a_face_at_rest() {
    let folder = Folder::new();
    folder.write("silence.wav", wav((0..16_000).map(|_| 0.0)));
    folder.write("noise.wav", wav(noise(16_000)));
    folder.write(
        "burst.wav",
        wav(noise(16_000).zip(0..).map(|(x, index)| x * f32::from((3000..14_000).contains(&index)))),
    );
    folder.write("surf.wav", wav(noise(16_000).zip(0..).map(|(x, index)| x * (index as f32 * 6e-4).sin().powi(2))));
    folder.write("hum.wav", wav((0..16_000).map(|index| 0.3 * (index as f32 * 0.08).sin())));
    for (name, text) in
        ["silence", "noise", "burst", "surf", "hum"].into_iter().flat_map(|name| [(name, ""), (name, "--text hello")])
    {
        folder.run(&format!("speech {name}.wav {text} -o take.json"));
        let take = folder.json("take.json");
        assert_eq!([viseme(&take, "sil"), numbers(&take["emotion"]["calm"])], [[1.0; 101]; 2], "{name}");
        assert_eq!(numbers(&take["loudness"]), [0.0; 101], "{name}");
    }
    folder.write("click.wav", wav([0.5].into_iter()));
    assert_eq!(folder.report("speech click.wav -o take.json")["seconds"], 0.0);
}

#[test]
fn audio_that_is_empty_cut_off_or_something_else_is_refused() {
    let folder = Folder::new();
    let whole = wav(noise(16_000));
    let faults: [(&[u8], &str); 5] = [
        (b"", "empty"),
        (&wav(noise(0)), "no samples"),
        (&whole[..20_000], "cut off"),
        (&whole[..30], "cut off"),
        (b"no sound here, only words", "WAV, FLAC"),
    ];
    for (bytes, cause) in faults {
        folder.write("line.wav", bytes);
        folder.refuses("speech line.wav -o take.json", &["line.wav", cause]);
    }
    folder.refuses("speech absent.wav -o take.json", &["absent.wav"]);
}

#[test]
fn a_missing_phonemiser_is_named_and_the_take_is_still_made() {
    let folder = Folder::new();
    folder.write("line.wav", wav(noise(8000)));
    for (language, package) in
        [("fr", "apt install espeak-ng"), ("ja", "apt install mecab open-jtalk-mecab-naist-jdic")]
    {
        let arguments = ["speech", "line.wav", "--text", "oui", "--lang", language, "-o", "take.json"];
        let output = folder.program(KINERIG).env("PATH", "").args(arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && message.contains(package) && message.contains("sound alone"), "{message}");
    }
}

const GRID: &str = r#"File type = "ooTextFile"
Object class = "TextGrid"
xmin = 0
xmax = 1
tiers? <exists>
size = 1
item []:
    item [1]:
        class = "IntervalTier"
        name = "phones"
        xmin = 0
        xmax = 1
        intervals: size = 3
        intervals [1]:
            xmin = 0.2
            xmax = 0.3
            text = "B"
        intervals [2]:
            xmin = 0.3
            xmax = 0.7
            text = "AY1"
        intervals [3]:
            xmin = 0.7
            xmax = 1
            text = ""
"#;

#[test]
fn cues_become_continuous_weights_that_still_close_the_lips() {
    let folder = Folder::new();
    let cues = [(0.0, "X"), (0.2, "A"), (0.3, "D"), (0.4, "A"), (0.5, "X")];
    let spans = || cues.iter().zip([0.2, 0.3, 0.4, 0.5, 0.5]);
    let json = spans().map(|((start, value), end)| serde_json::json!({ "start": start, "end": end, "value": value }));
    let xml: String = spans()
        .map(|((start, value), end)| format!(r#"<mouthCue start="{start}" end="{end}">{value}</mouthCue>"#))
        .collect();
    folder.write("cues.tsv", cues.map(|(time, shape)| format!("{time}\t{shape}\r\n")).concat());
    folder.write("cues.json", serde_json::json!({ "mouthCues": Vec::from_iter(json) }).to_string());
    folder.write("cues.xml", format!("<rhubarbResult><mouthCues>{xml}</mouthCues></rhubarbResult>"));
    let takes = ["tsv", "json", "xml"].map(|ending| {
        folder.run(&format!("speech cues.{ending} -o take.json"));
        folder.json("take.json")
    });
    assert!(takes[0] == takes[1] && takes[0] == takes[2]);
    let tracks: Vec<Vec<f64>> = takes[0]["visemes"].as_object().unwrap().values().map(numbers).collect();
    assert!(tracks.iter().flat_map(|track| track.windows(2)).all(|pair| (pair[0] - pair[1]).abs() < 0.35));
    assert!((0..tracks[0].len()).all(|frame| tracks.iter().map(|track| track[frame]).sum::<f64>() <= 1.0 + 1e-9));
    let closed = viseme(&takes[0], "PP");
    let open = viseme(&takes[0], "aa");
    let rest = viseme(&takes[0], "sil");
    assert!(closed[25] == 1.0 && open[35] > 0.95 && closed[45] == 1.0 && rest[rest.len() - 1] == 1.0);
}

#[test]
fn a_text_grid_takes_the_users_visemes_and_emotion() {
    let folder = Folder::new();
    folder.write("line.TextGrid", GRID);
    folder.write("mine.csv", "phones,note,lang,shapes\naɪ,rounder,en,oh:0.5\nb,,de,FF\n");
    folder.write("mood.csv", "time,anger\n0,0\n1,0.8\n");
    folder.run("speech line.TextGrid --emotion joy -o plain.json");
    folder.run("speech line.TextGrid --visemes mine.csv --emotion mood.csv -o mine.json");
    let plain = folder.json("plain.json");
    let mine = folder.json("mine.json");
    assert!(viseme(&plain, "aa")[42] == 1.0 && viseme(&plain, "ih")[62] > 0.6 && plain["emotion"]["joy"][50] == 1.0);
    assert_eq!(plain["phones"][1], serde_json::json!({ "phone": "aɪ", "start": 0.3, "end": 0.7 }));
    assert_eq!([viseme(&mine, "PP")[25], viseme(&mine, "oh")[50], viseme(&mine, "sil")[50]], [1.0, 0.5, 0.5]);
    assert_eq!([&mine["emotion"]["anger"][50], &mine["emotion"]["calm"][50]], [0.4, 0.6]);
    assert!(folder.run("inspect mine.json").contains("take of 1.00 s"));

    folder.write("mine.csv", "lang,phones,shapes\nen,a,aaa\n");
    folder.refuses("speech line.TextGrid --visemes mine.csv -o bad.json", &["mine.csv:2", "`aa`"]);
    folder.refuses("speech line.TextGrid --emotion angry -o bad.json", &["`anger`"]);
    folder.write("line.TextGrid", &GRID[..400]);
    folder.refuses("speech line.TextGrid -o bad.json", &["line.TextGrid:", "cut off"]);
    folder.write("cues.tsv", "0.5\tA\n0.2\tB\n");
    folder.refuses("speech cues.tsv -o bad.json", &["cues.tsv:1", "must rise"]);
}

#[test]
fn the_embedded_character_speaks_and_a_batch_bakes_its_gaze() {
    let folder = Folder::new();
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let [talk, gaze, model] =
        ["graphs/talk.xml", "graphs/gaze.xml", "assets/character.glb"].map(|file| root.join(file));
    folder.write("line.TextGrid", GRID);
    folder.run("speech line.TextGrid -o line.json");
    let pictures = ["0.1", "0.9"].map(|time| {
        let line = format!(
            "run % --model % --asset voice@0.5s=line.json --head --size 96x96 --seconds 1 --time {time} -o head.png"
        );
        folder.run_on(&line, &[&talk, &model]);
        folder.bytes("head.png")
    });
    assert_ne!(pictures[0], pictures[1]);
    let job = format!(
        r#"<run rig="{}" model="{}" clip="range_of_motion" output="eyes.json"/>"#,
        gaze.display(),
        model.display()
    );
    folder.write("jobs.xml", format!(r#"<batch version="1">{job}</batch>"#));
    folder.run("batch jobs.xml");
    let bake = folder.json("eyes.json");
    let rotations = crate::folder::frames(&bake)
        .iter()
        .map(|frame| numbers(&frame["local"][crate::folder::joint(&bake, "eye.L")])[6]);
    assert!(rotations.fold(1.0, f64::min) < 2.5f64.to_radians().cos(), "the eyes never turn by 5°");
}
