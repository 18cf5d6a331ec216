use kinerig::io::{InputColumn, InputKind, Inputs, read_joint_map};
use kinerig::{Limits, Result};

use super::text::saved_forms;
use super::{Random, assert_refused, with_file};

const SAMPLE: &str = "time,左腕,velocity.y,crouch,jump,gait
0.5,1.5,,0,0,walk
1,,-2,1,1,
1.5,2.5,4,0,0,run
";

fn load(contents: impl AsRef<[u8]>) -> Result<Inputs> {
    load_encoded(contents, None)
}

fn load_encoded(contents: impl AsRef<[u8]>, encoding: Option<&str>) -> Result<Inputs> {
    let names = |names: &[&str]| names.iter().map(ToString::to_string).collect();
    let columns = [
        InputColumn::new("左腕", InputKind::Number),
        InputColumn::new("velocity", InputKind::Components(names(&["x", "y", "z"]))),
        InputColumn::new("crouch", InputKind::Bool),
        InputColumn::new("jump", InputKind::Trigger),
        InputColumn::new("gait", InputKind::Choice(names(&["idle", "walk", "run"]))),
    ];
    with_file("a.csv", contents, |path| Inputs::load(path, &columns, encoding, &Limits::default()))
}

/// Each column of the sample at 4 frames a second, with `-` for no value.
fn frames(inputs: &Inputs) -> [String; 6] {
    [(0, 0), (1, 0), (1, 1), (2, 0), (3, 0), (4, 0)].map(|(column, component)| {
        let shown =
            |frame| inputs.value(column, component, frame, 4.0).map_or("-".to_owned(), |value| value.to_string());
        (0..8).map(shown).collect::<Vec<_>>().join(" ")
    })
}

const EXPECTED: [&str; 6] = [
    "1.5 1.5 1.5 1.75 2 2.25 2.5 2.5",
    "- - - - - - - -",
    "-2 -2 -2 -2 -2 1 4 4",
    "- - 0 0 1 1 0 0",
    "0 0 0 0 1 0 0 0",
    "- - 1 1 1 1 2 2",
];

#[test]
fn every_saved_form_gives_the_same_values() {
    let semicolons =
        SAMPLE.replace(',', ";").replace("5;", "50;").replace("0.5", "0,5").replace("1.5", "1,5").replace("2.5", "2,5");
    let variants = [
        SAMPLE.to_owned(),
        format!("sep=;\n{semicolons}"),
        semicolons.replace(';', "\t"),
        semicolons,
        format!("Take 3, second try\n,,\n{}", SAMPLE.replace('\n', "\n\n,,,,,\n")),
        SAMPLE.to_uppercase().replace(',', " , "),
        SAMPLE.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect(),
        SAMPLE.replace(",1,1,", ",TRUE,yes").replace("0,0,", "False,no,"),
        SAMPLE.replace('\n', ",\n").replace("gait,", "gait,#notes").replace("run,", "run,fast"),
    ];
    for (form, encoding) in saved_forms(SAMPLE).into_iter().chain(variants.map(|text| (text.into_bytes(), None))) {
        let inputs = load_encoded(&form, encoding).unwrap();
        assert_eq!(frames(&inputs), EXPECTED, "{}", String::from_utf8_lossy(&form));
        assert_eq!((inputs.last_time(), inputs.warnings().len()), (1.5, 0));
    }
}

#[test]
fn a_first_line_about_colour_coding_is_a_comment() {
    let inputs = load(format!("# colour coding: red is left\n{SAMPLE}")).unwrap();
    assert_eq!(frames(&inputs), EXPECTED);
    assert_eq!(inputs.warnings(), []);
}

#[test]
fn rows_out_of_order_are_sorted_with_a_warning() {
    let lines: Vec<&str> = SAMPLE.lines().collect();
    let inputs = load([0, 3, 1, 2].map(|line| lines[line]).join("\n")).unwrap();
    assert_eq!(frames(&inputs), EXPECTED);
    assert!(inputs.warnings()[0].to_string().contains("a.csv:3:1"));
}

#[test]
fn an_unrelated_column_is_skipped_with_a_warning() {
    let inputs = load(SAMPLE.replace("gait", "gait,notes").replace("run", "run,faster")).unwrap();
    assert_eq!(frames(&inputs), EXPECTED);
    assert!(inputs.warnings()[0].message.contains("`notes`"));
}

#[test]
fn a_trigger_fires_once_at_or_after_its_row() {
    let cases =
        [("-1", 0), ("0", 0), ("0.0167", 1), ("0.017", 1), ("0.02", 2), ("0.020", 2), ("0.5001", 31), ("0.55", 33)];
    for (time, frame) in cases.into_iter().chain([("0.10000000149", 6), ("1.666667", 100)]) {
        let inputs = load(format!("time,jump\n{time},1\n")).unwrap();
        let fired: Vec<usize> = (0..200).filter(|&frame| inputs.value(3, 0, frame, 60.0) == Some(1.0)).collect();
        assert_eq!(fired, [frame], "{time}");
    }
}

#[test]
fn faults_name_their_place_and_cause() {
    let faults: [(&str, &[&str]); 15] = [
        ("time,cruoch\n0,1\n", &["a.csv:1:6", "`cruoch`", "has `crouch`"]),
        ("time,jump,JUMP\n0,1,1\n", &["a.csv:1:11", "two columns"]),
        ("frame,jump\n0,1\n", &["no `time` column"]),
        ("time,左腕\n\n0,0,5\n", &["a.csv:3:5", "`0.5` rather than `0,5`"]),
        ("time\t左腕\n0\t1,234\n", &["a.csv:2:3", "`1,234` is ambiguous"]),
        ("time;左腕\n0,5;1.234\n", &["a.csv:2:5", "`1.234` is ambiguous"]),
        ("time,左腕\n0,NaN\n1,fast\n", &["a.csv:2:3", "not a finite", "a.csv:3:3", "not a number"]),
        ("time,gait\n0,wlak\n", &["a.csv:2:3", "has `walk`"]),
        ("time,jump\n0,2\n,1\n", &["neither true nor false", "a.csv:3:1", "no time"]),
        ("time,jump,gait\n0,1,run\n1,0", &["a.csv:3:", "cut off"]),
        ("time,jump,velocity\n0,1,2\n", &["a.csv:1:11", "has `velocity."]),
        ("time,colour\n0,1\n", &["`colour` is no input"]),
        ("time,jump\n#N/A,1\n1,0\n", &["a.csv:2:1", "`#N/A`"]),
        ("time,jump\n", &["no rows"]),
        ("", &["empty"]),
    ];
    for (text, parts) in faults {
        assert_refused(load(text), parts);
    }
}

#[test]
fn damaged_files_give_finite_values_or_a_place() {
    let mut random = Random(3);
    for _ in 0..3000 {
        match load(random.damaged(SAMPLE.as_bytes())) {
            Ok(inputs) => assert!(frames(&inputs).iter().all(|column| !column.contains(['N', 'i']))),
            Err(error) => assert!(error.diagnostics()[0].place.is_some(), "{error}"),
        }
    }
}

#[test]
fn a_joint_map_has_two_columns() {
    let read = |text: &str| with_file("map.csv", text, |path| read_joint_map(path, None, &Limits::default()));
    let expected = [("Bip01 L Hand", "hand.L"), ("b", "左腕")].map(|(from, to)| (from.to_owned(), to.to_owned()));
    for text in [
        "Bip01 L Hand,hand.L\nb,左腕",
        "My map\nSource;Target\nBip01 L Hand;hand.L\nunused;\n\nb;左腕\n",
        "target\tsource\nhand.L\tBip01 L Hand\n左腕\tb\n",
    ] {
        assert_eq!(read(text).unwrap(), expected);
    }
    assert_refused(read("a,b\nc,d,e\n"), &["map.csv:2:1", "this has 3"]);
}
