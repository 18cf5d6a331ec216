//! Includes, templates, repeats and mirrors.

use std::cell::RefCell;

use kinerig_anim::{Diagnostic, Result, Side};

use super::{assert_errors, document, rig_text};
use crate::document::{Document, MirrorMode, Sides};
use crate::{Assets, BindOptions};

/// Rig bodies by path, and the paths that have been asked for.
struct Folder<'a> {
    files: &'a [(&'a str, &'a str)],
    requests: RefCell<Vec<String>>,
}

impl Assets for Folder<'_> {
    fn text(&self, path: &str) -> Result<String> {
        self.requests.borrow_mut().push(path.to_owned());
        let (_, body) = self.files.iter().find(|(name, _)| *name == path).ok_or(Diagnostic::error("no such file"))?;
        Ok(rig_text(body))
    }
}

impl<'a> Folder<'a> {
    fn new(files: &'a [(&'a str, &'a str)]) -> Self {
        Self { files, requests: RefCell::default() }
    }

    fn expand(&self, path: &str) -> Result<Document> {
        let options = BindOptions { assets: Some(self), ..BindOptions::default() };
        Document::parse(path, &self.text(path)?)?.expanded(&options)
    }
}

fn expand(body: &str) -> Document {
    document(body).expanded(&BindOptions::default()).unwrap()
}

/// One attribute of each of the root's children that has it.
fn values<'a>(document: &'a Document, attribute: &str) -> Vec<&'a str> {
    document.root().children().filter_map(|child| child.attribute(attribute)).collect()
}

/// Each `<expr>` as `id = text`.
fn equations(document: &Document) -> Vec<String> {
    let expressions = document.root().children().filter(|child| child.name() == "expr");
    expressions.map(|child| format!("{} = {}", child.attribute("id").unwrap(), child.text())).collect()
}

#[test]
fn a_file_that_two_others_include_is_read_once_where_it_is_first_named() {
    let folder = Folder::new(&[
        ("rigs/main.xml", "<include src='parts/a.xml'/><expr id='main'>1</expr><include src='b.xml'/>"),
        ("rigs/parts/a.xml", "<include src='../shared.xml'/><expr id='a'>1</expr>"),
        ("rigs/parts/../shared.xml", "<expr id='shared'>1</expr>"),
        ("rigs/b.xml", "<include src='./shared.xml'/><expr id='b'>1</expr>"),
    ]);
    assert_eq!(values(&folder.expand("rigs/main.xml").unwrap(), "id"), ["shared", "a", "main", "b"]);
    assert_eq!(folder.requests.take(), Vec::from_iter(folder.files.iter().map(|(path, _)| *path)));
}

#[test]
fn a_path_in_an_included_file_still_names_the_same_file() {
    let folder = Folder::new(&[
        ("rigs/main.xml", "<clip id='a' src='walk.bvh'/><include src='parts/run.xml'/>"),
        ("rigs/parts/run.xml", "<clip id='b' src='run.bvh'/><clip id='c' src='/clips/idle.bvh'/>"),
    ]);
    let expanded = folder.expand("rigs/main.xml").unwrap();
    assert_eq!(values(&expanded, "src"), ["walk.bvh", "parts/run.bvh", "/clips/idle.bvh"]);
}

#[test]
fn each_faulty_include_is_reported_in_the_file_that_holds_it() {
    let folder = Folder::new(&[
        ("a.xml", "<include src='b.xml'/>\n<include src='gone.xml'/>"),
        ("b.xml", "<include src='c.xml'/>"),
        ("c.xml", "\n\n<include src='sub/../b.xml'/>"),
    ]);
    let error = folder.expand("a.xml").unwrap_err();
    let found = error.diagnostics().iter().map(|diagnostic| {
        let place = diagnostic.place.as_ref().unwrap();
        format!("{}:{}: {}", place.file, place.line, diagnostic.message)
    });
    let expected = [
        "a.xml:2: cannot include `gone.xml`: no such file",
        "c.xml:3: includes form a cycle: a.xml → b.xml → c.xml → b.xml",
    ];
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
fn a_name_means_what_it_meant_where_it_was_written() {
    let expanded = expand(
        "<template name='t'><param name='x'/><expr id='k'>1</expr><expr id='sum'>k + {x} + outer</expr></template>
         <expr id='k'>2</expr><expr id='outer'>3</expr>
         <use template='t' id='a' x='k'/><use template='t' id='b' x='a.sum'/>",
    );
    let expected =
        ["k = 2", "outer = 3", "a.k = 1", "a.sum = a.k + k + outer", "b.k = 1", "b.sum = b.k + a.sum + outer"];
    assert_eq!(equations(&expanded), expected);
}

#[test]
fn nested_uses_stack_their_prefixes_and_an_odd_id_is_quoted() {
    let expanded = expand(
        "<template name='inner'><expr id='k'>1</expr></template>
         <template name='outer'><use template='inner' id='part'/><expr id='k'>part.k * 2</expr></template>
         <use template='outer' id='arm'/><use template='outer' id='a b'/>",
    );
    let expected = ["arm.part.k = 1", "arm.k = arm.part.k * 2", "a b.part.k = 1", "a b.k = `a b.part.k` * 2"];
    assert_eq!(equations(&expanded), expected);
}

#[test]
fn repeats_count_as_nested_loops_do() {
    let expanded = expand(
        "<repeat count='4' var='row' from='1'>
           <repeat count='{row - 1}' from='2'><expr id='n{row}_{i}'>{row * 10 + i}</expr></repeat>
         </repeat>",
    );
    let expected = (1..5).flat_map(|row| (2..2 + row - 1).map(move |i| format!("n{row}_{i} = {}", row * 10 + i)));
    assert_eq!(equations(&expanded), Vec::from_iter(expected));
}

#[test]
fn the_operator_limit_counts_every_copy() {
    let rig = document("<mirror><repeat count='3'><expr id='n{i}'>1</expr></repeat></mirror>");
    let fits = |limit: usize| {
        let mut options = BindOptions::default();
        options.limits.operators = limit;
        rig.expanded(&options).is_ok()
    };
    assert_eq!([5, 6].map(fits), [false, true]);
}

#[test]
fn all_faulty_uses_are_reported_together() {
    let marked = rig_text(
        "<template name='t'><param name='x'/></template>
         <use template='§gone' id='a'/>
         §<use template='t' id='b'/>
         <use template='t' id='c' x='1' §y='2'/>",
    );
    let causes = ["no template named `gone`", "needs `x`", "no parameter `y`"];
    assert_errors(&marked, &causes, |text| Document::parse("test.xml", text)?.expanded(&BindOptions::default()));
}

#[test]
fn the_longest_of_a_rigs_own_side_words_wins() {
    let rig = document("<sides left='port' right='star'/><sides left='support' right='support'/>");
    let sides = Sides::of(rig.root());
    assert_eq!(sides.opposite("port_fin"), Some((Side::Left, "star_fin".to_owned())));
    assert_eq!(sides.opposite("star_fin"), Some((Side::Right, "port_fin".to_owned())));
    assert_eq!(sides.opposite("hand.R"), Some((Side::Right, "hand.L".to_owned())));
    assert_eq!(sides.opposite("support"), None);
    for name in ["port_fin", "hand.R", "support", "spine_mirrored"] {
        let twin = sides.twin_name(name);
        assert_ne!(twin, name);
        assert_eq!(sides.twin_name(&twin), name);
    }
}

#[test]
fn a_twin_reads_twins_and_shares_what_is_outside_the_mirror() {
    let expanded = expand(
        "<input name='gain'/>
         <mirror>
           <source-translate id='reach.L' joint='hand.L' base='joint:arm.L'/>
           <expr id='push'>reach.L.distance * gain</expr>
         </mirror>",
    );
    assert_eq!(values(&expanded, "joint"), ["hand.L", "hand.R"]);
    assert_eq!(values(&expanded, "base"), ["joint:arm.L", "joint:arm.R"]);
    assert_eq!(equations(&expanded), ["push = reach.L.distance * gain", "push_mirrored = reach.R.distance * gain"]);
    let mirrored = expanded.root().children().filter(|child| child.attribute("mirrored") == Some("true"));
    assert_eq!(Vec::from_iter(mirrored.map(|child| child.attribute("id").unwrap())), ["reach.R"]);
}

#[test]
fn mirroring_copies_one_side_with_what_it_feeds_and_nothing_else() {
    let rig = document(
        "<source-translate id='hand' joint='hand.L'/>
         <expr id='double'>hand.distance * 2</expr>
         <source-translate id='foot' joint='foot.R'/>
         <source-translate id='hips' joint='hips'/>",
    );
    let [left, right] = [MirrorMode::LeftToRight, MirrorMode::RightToLeft]
        .map(|mode| rig.mirrored(mode, &BindOptions::default()).unwrap());
    assert_eq!(values(&left, "id"), ["hand", "hand_mirrored", "double", "double_mirrored", "foot", "hips"]);
    assert_eq!(values(&right, "id"), ["hand", "double", "foot", "foot_mirrored", "hips"]);
    assert_eq!(values(&right, "joint"), ["hand.L", "foot.R", "foot.L", "hips"]);
}
