//! The templates that a rig can use.

use std::path::Path;
use std::sync::LazyLock;

use kinerig::{Assets, Document, Element, embedded_files};

#[derive(Clone)]
pub struct Template {
    pub name: String,
    /// The file of the library that a rig must include for it.
    pub include: Option<String>,
    pub has_stages: bool,
    /// Each parameter's name and default.
    pub parameters: Vec<(String, Option<String>)>,
}

fn templates_in(root: &Element, include: Option<&str>) -> Vec<Template> {
    let parameter =
        |param: &Element| Some((param.attribute("name")?.to_owned(), param.attribute("default").map(str::to_owned)));
    let template = |element: &Element| {
        let parameters = element.children().filter(|child| child.name() == "param").filter_map(parameter).collect();
        let name = element.attribute("name")?.to_owned();
        let has_stages = element.children().any(|child| child.name() == "stage");
        Some(Template { name, include: include.map(str::to_owned), has_stages, parameters })
    };
    root.children().filter(|element| element.name() == "template").filter_map(template).collect()
}

static LIBRARY: LazyLock<Vec<Template>> = LazyLock::new(|| {
    let files =
        embedded_files().iter().filter(|(path, _)| path.starts_with("kinerig:graphs/lib/") && path.ends_with(".xml"));
    let documents = files.filter_map(|(path, text)| Some((path, Document::parse(path, text).ok()?)));
    documents.flat_map(|(path, document)| templates_in(document.root(), Some(path))).collect()
});

/// The rig's own templates, then those of the files that it includes, then the library's.
pub fn templates(root: &Element, file: &str, assets: Option<&dyn Assets>) -> Vec<Template> {
    let mut found = templates_in(root, None);
    let includes = root.children().filter(|child| child.name() == "include").filter_map(|child| child.attribute("src"));
    for src in includes.filter(|src| !src.starts_with("kinerig:")) {
        let path = Path::new(file).with_file_name("").join(src).to_string_lossy().into_owned();
        let document = assets.and_then(|assets| Document::parse(&path, &assets.text(&path).ok()?).ok());
        found.extend(document.iter().flat_map(|document| templates_in(document.root(), None)));
    }
    let rest = Vec::from_iter(LIBRARY.iter().filter(|known| found.iter().all(|own| own.name != known.name)).cloned());
    [found, rest].concat()
}
