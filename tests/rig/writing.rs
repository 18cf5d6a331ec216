//! Reading XML as people save it, and writing it back.

use kinerig::{BindOptions, Document, Element, Instance, MirrorMode, Rig, embedded_files};

use crate::fixture::{Random, arm, document};

const SOURCE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<!-- Before. -->
<rig version="2">
  <include src="kinerig:exprs/shape.expr"/>
  <include src="kinerig:graphs/lib/all.xml"/>

  <stage name="main">
    <!-- The elbow,
         on two lines. -->
    <source-rotate id="elbow" joint="forearm"
                   aim="+y"/> <!-- Beside. -->
    <expr id="swell">
      let x = saturate(elbow.angle); # a comment
      x &lt; 0.5 ? x : x > 0.9 ? 1 : 0.7
    </expr>

    <mirror>
      <use template="muscle" id="biceps" origin="arm" insertion="forearm" end="hand"/>
    </mirror>
    <use template="corrective" id="fix" driver="arm">
      <key pose="euler(1rad, 0, 0)" offset="1cm 0 0"/>
    </use>
  </stage>
  <output name="a &amp; &quot;b&quot;" value="swell * 2"/>
</rig>
<!-- After. -->
"#;

fn parse(text: &str) -> Document {
    Document::parse("test.xml", text).unwrap()
}

fn bits(text: &str) -> Vec<u32> {
    let mut random = Random(3);
    let skeleton = arm(&mut random);
    let mut instance = Instance::new(&Rig::bind(&parse(text), &skeleton, &BindOptions::default()).unwrap());
    let mut floats = Vec::new();
    for _ in 0..8 {
        instance.evaluate(0.1, &random.pose(&skeleton)).unwrap();
        floats.extend(instance.local_pose().iter().flat_map(|local| local.0));
        floats.extend(instance.outputs().map(|value| value.floats()[0]));
    }
    floats.into_iter().map(f32::to_bits).collect()
}

#[test]
fn files_in_our_style_come_back_unchanged() {
    let library = embedded_files().iter().filter(|(name, _)| name.ends_with(".xml")).map(|(_, text)| *text);
    for text in library.chain([SOURCE, include_str!("../../graphs/quaternius.xml")]) {
        assert_eq!(parse(text).to_string(), text);
    }
}

#[test]
fn edits_keep_comments_and_order() {
    let mut document =
        parse("<rig version='2'>\n\t<!-- a -->\n\t<a y='1' x='2'/>\n\t<b/>\n\t<!-- c -->\n\t<c>1</c>\n</rig>");
    let root = document.root_mut();
    root.retain(|child| child.name() != "b");
    root.children_mut().next().unwrap().set_attribute("y", "<\"");
    root.children_mut().last().unwrap().set_text("2");
    root.push(Element::new("d"));
    let wanted =
        "<rig version=\"2\">\n\t<!-- a -->\n\t<a y=\"&lt;&quot;\" x=\"2\"/>\n\t<!-- c -->\n\t<c>2</c>\n\t<d/>\n</rig>";
    assert_eq!(document.to_string(), wanted);
}

#[test]
fn rewritten_rigs_give_the_same_bits_and_are_evenly_indented() {
    let source = parse(SOURCE);
    let options = BindOptions::default();
    let flipped_twice = source.mirrored(MirrorMode::Flip, &options).unwrap().mirrored(MirrorMode::Flip, &options);
    for rewritten in [source.expanded(&options), source.compiled(&options), flipped_twice] {
        let text = rewritten.unwrap().to_string();
        assert_eq!(bits(&text), bits(SOURCE), "{text}");
        let comments: Vec<_> =
            ["Before", "The elbow", "Beside", "After"].map(|word| text.find(word).expect(word)).into();
        assert!(comments.is_sorted() && text.matches("<!--").count() == 4, "{text}");
        let mut depth = 0;
        for line in text.lines().filter(|line| line.trim_start().starts_with('<') && !line.starts_with("<?")) {
            let tag = line.trim_start();
            depth -= usize::from(tag.starts_with("</"));
            assert_eq!(line.len() - tag.len(), 2 * depth, "{line} in\n{text}");
            depth += usize::from(tag.ends_with('>') && !["/>", "</", "<!--"].iter().any(|mark| tag.contains(mark)));
        }
        assert!(!text.contains("\n\n\n") && text.lines().all(|line| line == line.trim_end()), "{text}");
    }
}

#[test]
fn how_a_file_was_saved_changes_nothing() {
    let spellings = [
        format!("\u{feff}{SOURCE}"),
        SOURCE.replace('\n', "\r\n"),
        SOURCE.replace('\n', "\r"),
        SOURCE.replace("  ", "\t"),
        SOURCE.replace("x &lt; 0.5", "<![CDATA[x < 0.5]]>"),
        SOURCE.replace("&lt;", "&#60;").replace("x > 0.9", "x &gt; <!-- gap --> &#x30;.9"),
        SOURCE.replace('"', "'").replace("/>", " />"),
        SOURCE.replace("<!-- Before. -->", "<!DOCTYPE rig [<!ENTITY unused 'a > b'>]>"),
    ];
    for text in spellings {
        assert_eq!(bits(&text), bits(SOURCE), "{text}");
        assert_eq!(bits(&parse(&text).to_string()), bits(SOURCE), "{text}");
    }
}

#[test]
fn entities_of_a_dtd_are_never_expanded() {
    for body in ["<expr>&a;</expr>", "<output name='x' value='&a;'/>"] {
        let error =
            Document::parse("test.xml", &format!("<!DOCTYPE rig [<!ENTITY a '1'>]><rig version='2'>{body}</rig>"));
        assert!(error.unwrap_err().to_string().contains("never expanded"));
    }
}

#[test]
fn a_file_that_is_cut_off_anywhere_is_refused() {
    for end in 0..SOURCE.find("</rig>").unwrap() + "</rig".len() {
        let error = Document::parse("test.xml", &SOURCE[..end]).unwrap_err();
        assert!(error.diagnostics()[0].place.is_some(), "{error}");
    }
    assert_eq!(document("").to_string(), r#"<rig version="2"/>"#);
}
