//! What a faulty rig is told.

use kinerig::{BindOptions, Diagnostic, Document, Instance, Registry, Rig};

use crate::expressions::damaged;
use crate::fixture::{Random, arm};

fn load(text: &str) -> kinerig::Result<Rig> {
    Rig::bind(&Document::parse("test.xml", text)?, &arm(&mut Random(1)), &BindOptions::default())
}

fn problems(body: &str) -> Vec<Diagnostic> {
    load(&format!("<rig version=\"2\">\n{body}</rig>"))
        .map_or_else(|error| error.diagnostics().to_vec(), |rig| rig.warnings().to_vec())
}

const WRIST: &str = r#"<source-rotate id="s" joint="hand"/>"#;

#[test]
fn each_fault_gets_one_message_with_its_place_and_cause() {
    let cases: &[(&str, &[&str])] = &[
        (
            r#"<source-rotate id="e" joint="forarm"/><output name="o" value="e.roll"/>"#,
            &["no joint named `forarm`", "has `forearm`"],
        ),
        (r#"<output name="o" value="s.rol"/>"#, &["no port named `rol`", "`roll`"]),
        ("<output name='o' value='1 +\u{200b} 2'/>", &[r"`\u{200b}`", "invisible"]),
        (r#"<target-rotate joint="helper" quat="s.roll"/>"#, &["takes a quat, but this is a float"]),
        (r#"<target-rotate joint="helper" amont="2"/>"#, &["`amont`", "`amount`"]),
        (
            r#"<source-rotat id="e" joint="hand"/><output name="o" value="e.roll"/>"#,
            &["unknown element", "`source-rotate`"],
        ),
        (r#"<expr id="s">1</expr>"#, &["two inputs or operators are named `s`"]),
        (
            r#"<target-rotate joint="helper"/><target-expmap joint="helper"/>"#,
            &["layer 0", "<target-rotate", "<target-expmap"],
        ),
        (r#"<stage name="early"><target-rotate joint="helper" quat="s"/></stage>"#, &["later"]),
        (
            r#"<constraint-aim joint="helper"><from joint="hand"/></constraint-aim><constraint-orientation joint="forearm"><from joint="helper"/></constraint-orientation>"#,
            &["cycle", "<constraint-aim", "<constraint-orientation", "`hand`", "through the hierarchy"],
        ),
        (r#"<expr id="e">e + 1</expr>"#, &["cycle", "<delay>"]),
        (r#"<output name="左腕" value="1 + 左腕"/>"#, &["test.xml:2:30", "`左腕`"]),
        (r#"<target-morph name="bulge" value="0,5"/>"#, &["decimal point"]),
        (r#"<target-translate joint="helper" offset="0 5km 0"/>"#, &["unknown unit `km`"]),
        (r#"<target-translate joint="helper" offset="0 s.roll 0"/>"#, &["vec3(x, y, z)"]),
        (r#"<output name="o" value="s.roll ? 1 : 0"/>"#, &["compare it"]),
        (
            r#"<rbf id="r" radius="0"><in name="a" value="1"/><out name="y"/><key a="0" y="0"/></rbf><output name="o" value="r.y"/>"#,
            &["`radius` must be above 0"],
        ),
        (
            r#"<rbf id="r"><in name="a" value="1"/><out name="y"/><key a="0" y="0"/><key a="0" y="1"/></rbf>"#,
            &["keys 1 and 2"],
        ),
    ];
    for (body, phrases) in cases {
        let found = problems(&format!("{body}{WRIST}"));
        let text = found.iter().map(Diagnostic::to_string).collect::<String>();
        assert!(
            found.len() == 1
                && found[0].is_error()
                && text.contains("test.xml:2:")
                && phrases.iter().all(|phrase| text.contains(phrase)),
            "{text}"
        );
    }
}

#[test]
fn all_faults_are_reported_at_once() {
    let found = problems(
        r#"<source-rotate id="s" joint="hnad"/><output name="o" value="s.rol + s.angel + nobody"/><target-morph name="buldge" value="1"/>"#,
    );
    assert_eq!(found.len(), 5, "{found:#?}");
}

#[test]
fn a_file_that_is_empty_cut_off_or_newer_is_refused() {
    let whole = format!("<rig version=\"2\">{WRIST}</rig>");
    for text in (0..whole.len()).map(|end| &whole[..end]).chain(["<rig version=\"3\"/>", "<rig/>"]) {
        assert!(load(text).unwrap_err().to_string().contains("test.xml"), "{text}");
    }
}

#[test]
fn only_bare_angles_draw_a_warning() {
    let warnings = |roll: &str| {
        problems(&format!(
            r#"<include src="kinerig:exprs/shape.expr"/>{WRIST}<target-bend-roll joint="helper" roll="{roll}"/>"#
        ))
    };
    for roll in [
        "45",
        "-45",
        "s.roll * 0.5 + 45",
        "time gt 1 ? 45 : 0",
        "clamp(s.roll, 0, 45)",
        "sin(45)",
        "ramp(0, 45, s.roll)",
    ] {
        let found = warnings(roll);
        assert!(
            found.len() == 1 && !found[0].is_error() && found[0].to_string().contains("45deg"),
            "{roll}: {found:?}"
        );
    }
    for roll in [
        "0",
        "45deg",
        "pi / 2",
        "s.roll * 0.5",
        "(1 - time) * 1rad",
        "sin(time + 1)",
        "saturate(s.roll)",
        "s.roll * lerp(0.2, 1, time)",
    ] {
        assert_eq!(warnings(roll), [], "{roll}");
    }
}

#[test]
fn damaged_rigs_are_refused_or_stay_finite() {
    let mut random = Random(2);
    let mut ran = 0;
    let skeleton = arm(&mut random);
    for descriptor in Registry::default().descriptors() {
        for _ in 0..300 {
            let Ok(rig) = load(&format!("<rig version=\"2\">{}</rig>", damaged(descriptor.example, &mut random)))
            else {
                continue;
            };
            let mut character = Instance::new(&rig);
            for dt in [0.0, 0.1] {
                character.evaluate(dt, &random.pose(&skeleton)).unwrap();
            }
            assert!(character.local_pose().iter().all(|local| local.is_finite()));
            ran += 1;
        }
    }
    assert!(ran > 100);
}

#[test]
fn a_name_that_the_model_has_twice_is_refused_with_both_paths() {
    let names = [("rig:Hips", None), ("head phone 1", Some(0)), ("end", Some(0)), ("end", Some(1))];
    let joints = names.map(|(name, parent)| kinerig::Joint::new(name, parent, kinerig::Transform::IDENTITY));
    let skeleton = kinerig::Skeleton::new(joints.to_vec(), Vec::new()).unwrap();
    let drive = |joint| {
        Rig::bind(
            &crate::fixture::document(&format!(r#"<target-rotate joint="{joint}"/>"#)),
            &skeleton,
            &BindOptions::default(),
        )
    };
    assert_eq!(drive("head phone 1").unwrap().helpers(), [1]);
    let text = drive("end").unwrap_err().to_string();
    assert!(text.contains("`rig:Hips/end`") && text.contains("`rig:Hips/head phone 1/end`"), "{text}");
}

#[test]
fn rbf_keys_so_close_that_the_result_overshoots_are_named() {
    let warnings = |settings: &str, keys: &[(f32, f32)]| {
        let keys: String = keys.iter().map(|(x, y)| format!("\n<key x=\"{x}deg\" y=\"{y}\"/>")).collect();
        let rbf = format!(r#"<rbf id="r" {settings}><in name="x" value="s.roll"/><out name="y"/>{keys}</rbf>"#);
        let text = format!(r#"<rig version="2">{WRIST}{rbf}<output name="o" value="r.y"/></rig>"#);
        Vec::from_iter(load(&text).unwrap().warnings().iter().map(ToString::to_string))
    };
    let close = [(0.0, 0.0), (45.0, 0.4), (90.0, 1.0), (45.1, 0.6)];
    // The natural cubic spline leaves the pair with a slope of 2 a degree, and peaks 45 · 2 / (3 · √3) higher.
    let found = warnings(r#"kernel="cubic""#, &close);
    assert_eq!(found.len(), 1);
    for phrase in ["keys 2 and 4", "`y` overshoots by 17.", "from -17.", "from 0.00 to 1.00", "key 2 is at test.xml:3"]
    {
        assert!(found[0].contains(phrase), "{}", found[0]);
    }
    assert_eq!(warnings("", &close).len(), 1);

    for settings in [r#"kernel="linear""#, r#"smoothing="0.01""#, r#"blend="pose-weights""#] {
        assert_eq!(warnings(settings, &close), [""; 0], "{settings}");
    }
    assert_eq!(warnings("", &[(0.0, 0.0), (45.0, 0.5), (45.1, 0.501), (90.0, 1.0)]), [""; 0]);
}
