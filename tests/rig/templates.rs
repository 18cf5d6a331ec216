//! Templates, repeats and includes.

use kinerig::{Assets, BindOptions, Diagnostic, Document, Instance, Result, Rig};

use crate::fixture::{Random, arm, bind, document};

/// Each output's name and first component.
fn outputs(rig: &Rig) -> Vec<(&str, f32)> {
    let mut instance = Instance::new(rig);
    instance.evaluate(0.0, &[]).unwrap();
    rig.outputs()
        .iter()
        .zip(instance.outputs())
        .map(|(output, value)| (output.name.as_str(), value.floats()[0]))
        .collect()
}

fn rig(body: &str) -> Rig {
    bind(body, &arm(&mut Random(1)))
}

#[test]
fn parameters_have_defaults_and_compute() {
    let rig = rig(r#"<template name="t">
                       <param name="a"/><param name="b" default="{a * 2}"/><param name="long-name" default="{b}"/>
                       <output name="{id}" value="{a} + { long-name } + {b + 0.5}"/>
                     </template>
                     <use template="t" id="x" a="1"/><use template="t" id="y" a="-1" b="50cm"/>"#);
    assert_eq!(outputs(&rig), [("x", 5.5), ("y", 0.5)]);
}

#[test]
fn repeats_count_and_nest() {
    let rig = rig(r#"<repeat count="2" var="row" from="1">
                       <repeat count="{row}"><output name="{{{row}_{i}" value="{row * 10 + i}"/></repeat>
                     </repeat>
                     <repeat count="0"><unknown/></repeat>"#);
    assert_eq!(outputs(&rig), [("{1_0", 10.0), ("{2_0", 20.0), ("{2_1", 21.0)]);
}

#[test]
fn ids_are_prefixed_and_never_capture_what_is_passed_in() {
    let rig = rig(r#"<template name="inner">
                       <param name="x"/>
                       <expr id="k">100</expr><expr id="sum">let n = 1000; k + n + {x}</expr>
                     </template>
                     <template name="outer">
                       <param name="x"/>
                       <expr id="k">10</expr><use template="inner" id="in" x="k + {x}"/>
                       <expr id="twice">in.sum * 2 + shared</expr>
                     </template>
                     <expr id="k">1</expr><expr id="n">2</expr><expr id="shared">0.5</expr>
                     <use template="outer" id="左 1" x="k + n"/>
                     <output name="sum" value="`左 1.in.sum`"/><output name="twice" value="`左 1.twice`"/>"#);
    assert_eq!(outputs(&rig), [("sum", 1113.0), ("twice", 2226.5)]);
}

#[test]
fn children_pass_through_nested_templates_with_their_own_names() {
    let rig = rig(r#"<template name="solver">
                       <expr id="x">0</expr>
                       <rbf id="rbf"><in name="x" value="x"/><key x="1"/><children/></rbf>
                     </template>
                     <template name="box"><expr id="k">7</expr><children/></template>
                     <template name="outer">
                       <use template="solver" id="s"><key x="0" id="here"/><children/></use>
                       <expr id="k">3</expr>
                       <use template="box" id="b"><output name="k" value="k"/></use>
                     </template>
                     <use template="outer" id="o"><key x="2" id="far"/></use>
                     <output name="weight" value="round((o.s.rbf.here - o.s.rbf.far) * 100)"/>"#);
    assert_eq!(outputs(&rig), [("k", 3.0), ("weight", 100.0)]);
}

#[test]
fn a_template_holds_joints_and_parts_of_stages() {
    let rig = rig(r#"<stage name="first"/><stage name="second"/>
                     <template name="t">
                       <param name="scale" default=""/>
                       <joint name="{id}" parent="arm" scale="{scale}"/>
                       <stage name="second"><output name="{id}" value="size.scale"/></stage>
                       <stage name="first"><source-scale id="size" joint="{id}" neutral-scale="1 1 1"/></stage>
                     </template>
                     <use template="t" id="a"/><use template="t" id="b" scale="2 2 2"/>"#);
    assert_eq!(rig.stages().collect::<Vec<_>>(), ["first", "second"]);
    assert_eq!(outputs(&rig), [("a", 1.0), ("b", 2.0)]);
}

#[test]
fn faults_name_their_place() {
    let template = "<template name='t'><param name='joint'/><param name='n' default='1'/>\n\
                    <target-rotate joint='{joint}' amount='2 * {n}'/></template>\n";
    let cases = [
        ("<use template='tt' id='a'/>", "no template named `tt`", "test.xml:3:16"),
        ("<use template='t' id='a'/>", "needs `joint`", "test.xml:3:1"),
        ("<use template='t' id='a' joint='arm' m='1'/>", "has no parameter `m`", "test.xml:3:38"),
        ("<use template='t' id='a' joint='arn'/>", "no joint named `arn`", "test.xml:3:33"),
        ("<use template='t' id='a' joint='arm' n='zz'/>", "named `zz`", "in the template used at test.xml:3"),
        ("<use template='t' id='a' joint='arm'><key/></use>", "has no `<children/>`", "test.xml:3:1"),
        ("<use template='t' id='a' joint='arm'>text</use>", "has no `<children/>`", "test.xml:3:1"),
        ("<template name='t'/>", "defined twice", "the other is at test.xml:1"),
        ("<template name='u'><param name='a'/><param name='a'/></template>", "declared twice", "test.xml:3:37"),
        (
            "<template name='u'><stage name='s'><param/></stage></template><use template='u' id='a'/>",
            "belongs",
            ":3:36",
        ),
        ("<stage name='s'><include src='a.xml'/></stage>", "belongs directly inside `<rig>`", "test.xml:3:17"),
        ("<repeat count='-1'/>", "whole number of at least 0", "test.xml:3:16"),
        ("<repeat count='1'><expr>1 + {j}</expr></repeat>", "neither a parameter nor a number", "test.xml:3:29"),
        ("<repeat count='1'><expr>{i</expr></repeat>", "has no `}`", "test.xml:3:25"),
        ("<mirror><mirror/></mirror>", "cannot hold another", "test.xml:3:9"),
    ];
    for (body, cause, place) in cases {
        let bound = Rig::bind(&document(&format!("{template}{body}")), &arm(&mut Random(1)), &BindOptions::default());
        let error = bound.expect_err(body).to_string();
        assert!(error.contains(cause) && error.contains(place), "{body}\n{error}");
    }
}

/// Files by the exact path that the runtime asks for.
struct Folder<'a>(&'a [(&'a str, &'a str)]);

impl Assets for Folder<'_> {
    fn text(&self, path: &str) -> Result<String> {
        assert!(!path.contains("://"), "asked for {path}");
        let found = self.0.iter().find(|(name, _)| *name == path).ok_or_else(|| Diagnostic::error("no such file"))?;
        Ok(if path.ends_with(".xml") { format!("<rig version='2'>{}</rig>", found.1) } else { found.1.to_owned() })
    }
}

/// Binds the first of the files.
fn included(files: &[(&str, &str)]) -> Result<Rig> {
    let folder = Folder(files);
    let mut options = BindOptions::default();
    options.assets = Some(&folder);
    Rig::without_skeleton(&Document::parse(files[0].0, &folder.text(files[0].0)?)?, &options)
}

#[test]
fn a_snapshot_knows_its_rig_by_all_the_users_files_but_not_by_their_layout() {
    let rig = |part: &str, functions: &str| {
        let main = "<include src='part.xml'/><include src='f.expr'/>";
        Instance::new(&included(&[("main.xml", main), ("part.xml", part), ("f.expr", functions)]).unwrap())
    };
    let part = "<output name='o' value='f(time)'/>";
    let functions = "fn f(x) = x + 1;";
    let snapshot = rig(part, functions).snapshot();
    rig("<!-- why -->\n  <output value=\"f(time)\"  name='o'/>", "fn f(x) =\n  x + 1;").restore(&snapshot).unwrap();
    for mut other in [rig(&part.replace("time", "dt"), functions), rig(part, &functions.replace('1', "2"))] {
        assert!(other.restore(&snapshot).unwrap_err().to_string().contains("another rig"));
    }
}

#[test]
fn includes_are_relative_come_once_and_merge_stages() {
    let rig = included(&[
        (
            "rigs/main.xml",
            r"<stage name='a'><expr id='k'>2</expr></stage>
              <include src='parts\arm.xml'/><include src='.//parts/../parts/arm.xml'/><include src='parts/f.expr'/>
              <include src='kinerig:exprs/shape.expr'/><include src='kinerig:graphs/lib/../../exprs/shape.expr'/>
              <use template='t' id='out'/>",
        ),
        (
            "rigs/parts/arm.xml",
            "<include src='f.expr'/><stage name='b'/><stage name='a'><expr id='n'>triple(k)</expr></stage>
             <template name='t'><output name='{id}' value='n + saturate(9)'/></template>",
        ),
        ("rigs/parts/f.expr", "\u{feff}fn triple(x) =\r\n\tx < 0 ? 0 : 3 * x;"),
    ])
    .unwrap();
    assert_eq!(rig.stages().collect::<Vec<_>>(), ["a", "b", ""]);
    assert_eq!(outputs(&rig), [("out", 7.0)]);
}

#[test]
fn faulty_includes_are_explained() {
    let cases = [
        ("b.xml", "includes form a cycle: a.xml → b.xml → a.xml", "b.xml:1"),
        ("gone.xml", "cannot include `gone.xml`: no such file", "a.xml:1"),
        ("https://example.invalid/a.xml", "a URL is never fetched", "a.xml:1"),
        ("kinerig:graphs/lib/twst.xml", "no such file is embedded", "has `kinerig:graphs/lib/twist.xml`"),
        ("bad.expr", "no parameter named `y`", "bad.expr:2:11"),
    ];
    for (src, cause, place) in cases {
        let main = format!("<include src='{src}'/>");
        let files = [("a.xml", &*main), ("b.xml", "<include src='./a.xml'/>"), ("bad.expr", "\nfn f(x) = y;")];
        let error = included(&files).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains(place), "{error}");
    }
    let error = document("<include src='a.xml'/>").expanded(&BindOptions::default()).unwrap_err();
    assert!(error.to_string().contains("no access to files"), "{error}");
}

#[test]
fn a_long_chain_of_includes_meets_its_limit() {
    let chain: Vec<_> = (0..40).map(|i| (format!("{i}.xml"), format!("<include src='{}.xml'/>", i + 1))).collect();
    let files: Vec<_> = chain.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    assert!(included(&files).unwrap_err().to_string().contains("`include_depth` limit"));
}

const NESTED: &str = r#"
  <template name="inner"><expr id="k">100</expr><output name="{id} k" value="k"/></template>
  <template name="outer">
    <expr id="k">10</expr>
    <use template="inner" id="in"/>
    <stage name="late">
      <curve id="line" x="0.5"><key x="0" y="0"/><key x="1" y="2"/></curve>
      <output name="{id} line" value="line"/>
    </stage>
    <output name="{id} own" value="k"/>
  </template>
  <expr id="k">1</expr>"#;

#[test]
fn an_override_changes_only_its_own_copy() {
    let cases = [
        ("", [100.0, 1.0, 10.0]),
        (r#"<override of="line" x="0.25"/>"#, [100.0, 0.5, 10.0]),
        (r#"<override of="in.k">k + a.k</override>"#, [11.0, 1.0, 10.0]),
        (r#"<override of="expr">7</override><override of="k">8</override>"#, [7.0, 1.0, 8.0]),
        (r#"<override of="line/key" y="4"/>"#, [100.0, 4.0, 10.0]),
        (r#"<override of="curve/key[2]" y="8"/>"#, [100.0, 4.0, 10.0]),
        (r#"<override of="output[@name='a own']" value="k * 3"/>"#, [100.0, 1.0, 3.0]),
        (r#"<override of="line" x="2"><key x="2" y="9"/></override>"#, [100.0, 9.0, 10.0]),
        (r#"<repeat count="2" from="1"><override of="line/key[{i}]" y="{i * 10}"/></repeat>"#, [100.0, 15.0, 10.0]),
    ];
    for (overrides, expected) in cases {
        let rig =
            rig(&format!(r#"{NESTED}<use template="outer" id="a">{overrides}</use><use template="outer" id="b"/>"#));
        let found = outputs(&rig);
        let of = |names: [&str; 3]| names.map(|name| found.iter().find(|output| output.0 == name).unwrap().1);
        assert_eq!(of(["a.in k", "a line", "a own"]), expected, "{overrides}");
        assert_eq!(of(["b.in k", "b line", "b own"]), [100.0, 1.0, 10.0], "{overrides}");
    }
}

#[test]
fn an_empty_override_gives_an_attribute_its_default() {
    let body = r#"<template name="t"><input name="x" default="3"/><output name="y" value="x"/></template>
                  <use template="t" id="a"><override of="input" default=""/></use>"#;
    assert_eq!(outputs(&rig(body)), [("y", 0.0)]);
}

#[test]
fn a_faulty_override_is_blamed_at_its_own_line() {
    let faults = [
        (r#"<override of="lin" x="1"/>"#, "`line`"),
        (r#"<override of="line/key[3]" y="1"/>"#, "has 2 of `key`"),
        (r#"<override of="line/key[0]" y="1"/>"#, "neither an id"),
        (r#"<override of="line[" y="1"/>"#, "neither an id"),
        (r#"<override x="1"/>"#, "needs the attribute `of`"),
        (r#"<override of="line" id="other"/>"#, "cannot be overridden"),
        (r#"<override of="line" xx="1"/>"#, "no attribute named `xx`"),
        (r#"<override of="line" x="unknown"/>"#, "`unknown`"),
        (r#"</use><override of="line"/><use template="inner" id="b">"#, "belongs directly inside `<use>`"),
    ];
    for (fault, phrase) in faults {
        let document = document(&format!("{NESTED}<use template=\"outer\" id=\"a\">\n{fault}</use>"));
        let line = NESTED.lines().count() + 1;
        let error = Rig::bind(&document, &arm(&mut Random(1)), &BindOptions::default()).unwrap_err();
        assert!(error.to_string().contains(phrase), "{error}");
        assert_eq!(error.diagnostics()[0].place.as_ref().unwrap().line as usize, line, "{error}");
    }
}

#[test]
fn unpacking_a_use_changes_no_result_and_leaves_the_rest() {
    let options = BindOptions::default();
    let source = document(&format!(
        r#"{NESTED}
  <!-- Kept. -->
  <use template="outer" id="a"><override of="in.k">k + a.k</override></use>
  <use template="outer" id="b"/>
  <include src="kinerig:graphs/lib/all.xml"/>
  <mirror><use template="half-angle" id="elbow" joint="forearm"/></mirror>
"#
    ));
    let unpacked = source.unpacked("a", &options).unwrap().unpacked("elbow", &options).unwrap();
    let text = unpacked.to_string();
    assert!(
        ["<!-- Kept. -->", "<include", "<mirror>", r#"id="b""#, r#"id="a.in.k""#].iter().all(|it| text.contains(it))
    );
    assert!([r#"id="a""#, "<override", "half-angle"].iter().all(|it| !text.contains(it)), "{text}");

    let [before, after] = [source.clone(), Document::parse("unpacked.xml", &text).unwrap()]
        .map(|document| document.expanded(&options).unwrap().to_string().split_whitespace().collect::<String>());
    assert_eq!(before, after);
    let error = source.unpacked("in", &options).unwrap_err().to_string();
    assert!(error.contains("no `<use>` with the id `in`"), "{error}");
}
