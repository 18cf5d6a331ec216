//! Rig files, to read and to edit.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use kinerig::io::write_whole;
use kinerig::{BindOptions, MirrorMode};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::OrRaise;
use crate::limits::{files, limits};

/// The child indices from the root to an element. Removed children still count, so removing one moves no other.
type ElementPath = Vec<usize>;

/// A rig file as a tree that keeps its comments and spacing. `str()` gives its XML.
///
/// `file` names it in messages, and includes are found relative to it.
#[pyclass(module = "kinerig")]
pub struct Document {
    pub tree: kinerig::Document,
    /// The children that each element has lost.
    removed: HashMap<ElementPath, BTreeSet<usize>>,
}

impl Document {
    pub fn of(tree: kinerig::Result<kinerig::Document>) -> PyResult<Self> {
        Ok(Self { tree: tree.or_raise()?, removed: HashMap::new() })
    }

    /// Makes another document from this one and the files that it includes.
    fn derive(
        this: &Bound<'_, Self>,
        derive: impl Send + FnOnce(&kinerig::Document, &BindOptions<'_>) -> kinerig::Result<kinerig::Document>,
    ) -> PyResult<Self> {
        let tree = this.try_borrow()?.tree.clone();
        Self::of(this.py().detach(|| {
            let files = files();
            let mut options = BindOptions::default();
            options.assets = Some(&files);
            options.limits = limits();
            derive(&tree, &options)
        }))
    }

    /// The index, among its remaining siblings, of the element at `element_path`.
    fn sibling_index(&self, element_path: &[usize]) -> Option<usize> {
        let (&number, parent) = element_path.split_last()?;
        let Some(removed) = self.removed.get(parent) else { return Some(number) };
        (!removed.contains(&number)).then(|| number - removed.range(..number).count())
    }

    fn element(&mut self, element_path: &[usize]) -> PyResult<&mut kinerig::Element> {
        let indices: Vec<_> =
            (1..=element_path.len()).map(|depth| self.sibling_index(&element_path[..depth])).collect();
        let found = indices.into_iter().try_fold(self.tree.root_mut(), |element, i| element.children_mut().nth(i?));
        found.ok_or_else(|| PyValueError::new_err("the element has been removed from its document"))
    }
}

#[pymethods]
impl Document {
    #[new]
    #[pyo3(signature = (text, file="rig.xml"))]
    fn new(py: Python<'_>, text: &str, file: &str) -> PyResult<Self> {
        Self::of(py.detach(|| kinerig::Document::parse_with(file, text, &limits())))
    }

    /// Reads a rig file, as XML or cooked. `encoding` applies to XML that declares none.
    #[staticmethod]
    #[pyo3(signature = (path, *, encoding=None))]
    fn load(py: Python<'_>, path: PathBuf, encoding: Option<String>) -> PyResult<Self> {
        let mut files = files();
        files.encoding = encoding;
        Self::of(py.detach(|| files.document(&path)))
    }

    /// Writes its XML, whole or not at all.
    fn save(&self, path: PathBuf) -> PyResult<()> {
        write_whole(&path, |out| write!(out, "{}", self.tree)).or_raise()
    }

    /// The `<rig>` element.
    #[getter]
    fn root(this: Py<Self>) -> Element {
        Element { document: this, element_path: Vec::new() }
    }

    /// A copy with its includes and templates written out, which needs no other file.
    pub fn expanded(this: &Bound<'_, Self>) -> PyResult<Self> {
        Self::derive(this, kinerig::Document::expanded)
    }

    /// A copy in the newest version of the format. Only the attributes of its `<rig>` change.
    fn upgraded(this: &Bound<'_, Self>) -> PyResult<Self> {
        Self::derive(this, |document, options| Ok(document.upgraded(options)))
    }

    /// A copy in which the `<use>` with this id is replaced by the plain elements that it stands for.
    fn unpacked(this: &Bound<'_, Self>, id: &str) -> PyResult<Self> {
        Self::derive(this, |document, options| document.unpacked(id, options))
    }

    /// An expanded copy with a side mirrored.
    #[pyo3(signature = (mode="left-to-right"))]
    fn mirrored(this: &Bound<'_, Self>, mode: &str) -> PyResult<Self> {
        let mode = match mode {
            "left-to-right" => MirrorMode::LeftToRight,
            "right-to-left" => MirrorMode::RightToLeft,
            "flip" => MirrorMode::Flip,
            _ => return Err(PyValueError::new_err("`mode` must be left-to-right, right-to-left or flip")),
        };
        Self::derive(this, |tree, options| tree.mirrored(mode, options))
    }

    fn __str__(&self) -> String {
        self.tree.to_string()
    }
}

/// An element of a `Document`. Editing it edits the document.
#[pyclass(frozen, module = "kinerig")]
pub struct Element {
    document: Py<Document>,
    element_path: ElementPath,
}

impl Element {
    fn with<T>(&self, py: Python<'_>, work: impl FnOnce(&mut kinerig::Element) -> T) -> PyResult<T> {
        self.document.try_borrow_mut(py)?.element(&self.element_path).map(work)
    }

    fn child(&self, py: Python<'_>, number: usize) -> Self {
        Self { document: self.document.clone_ref(py), element_path: [&self.element_path[..], &[number]].concat() }
    }
}

/// Any other name would be written as XML that reads back differently.
fn check_name(name: &str) -> PyResult<()> {
    let starts_well = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    if starts_well && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) {
        return Ok(());
    }
    Err(PyValueError::new_err(format!("`{name}` is no name for an element or an attribute")))
}

#[pymethods]
impl Element {
    /// Its name.
    #[getter]
    fn name(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |element| element.name().to_owned())
    }

    /// Its text, without that of its children.
    #[getter]
    fn text(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |element| element.text())
    }

    #[setter]
    fn set_text(&self, py: Python<'_>, text: &str) -> PyResult<()> {
        self.with(py, |element| element.set_text(text))
    }

    /// The names and values of its attributes, in order.
    fn items(&self, py: Python<'_>) -> PyResult<Vec<(String, String)>> {
        self.with(py, |element| element.attributes().map(|(name, value)| (name.into(), value.into())).collect())
    }

    /// An attribute's value, or None.
    fn get(&self, py: Python<'_>, name: &str) -> PyResult<Option<String>> {
        self.with(py, |element| element.attribute(name).map(str::to_owned))
    }

    /// Changes or adds an attribute. None removes it.
    #[pyo3(signature = (name, value))]
    fn set(&self, py: Python<'_>, name: &str, value: Option<&str>) -> PyResult<()> {
        check_name(name)?;
        self.with(py, |element| match value {
            Some(value) => element.set_attribute(name, value),
            None => element.remove_attribute(name),
        })
    }

    /// The elements directly inside it.
    fn children(&self, py: Python<'_>) -> PyResult<Vec<Self>> {
        let count = self.with(py, |element| element.children().count())?;
        let removed = self.document.try_borrow(py)?.removed.get(&self.element_path).cloned().unwrap_or_default();
        Ok((0..).filter(|number| !removed.contains(number)).take(count).map(|number| self.child(py, number)).collect())
    }

    /// Adds a last child, and returns it.
    #[pyo3(signature = (name, attributes=None))]
    fn append(&self, py: Python<'_>, name: &str, attributes: Option<Bound<'_, PyDict>>) -> PyResult<Self> {
        check_name(name)?;
        let nesting = limits().nesting;
        if self.element_path.len() + 1 >= nesting {
            return Err(PyValueError::new_err(format!("elements may be nested {nesting} deep")));
        }
        let mut child = kinerig::Element::new(name);
        for (name, value) in attributes.into_iter().flatten() {
            check_name(name.extract()?)?;
            child.set_attribute(name.extract()?, value.extract::<String>()?);
        }
        let count = self.with(py, |element| {
            element.push(child);
            element.children().count()
        })?;
        let removed = self.document.try_borrow(py)?.removed.get(&self.element_path).map_or(0, BTreeSet::len);
        Ok(self.child(py, count + removed - 1))
    }

    /// Takes it out of its document.
    fn remove(&self, py: Python<'_>) -> PyResult<()> {
        let (&number, parent) =
            self.element_path.split_last().ok_or_else(|| PyValueError::new_err("a rig needs its root"))?;
        let mut document = self.document.try_borrow_mut(py)?;
        document.element(&self.element_path)?;
        let sibling_index = document.sibling_index(&self.element_path);
        let mut indices = 0..;
        document.element(parent)?.retain(|_| indices.next() != sibling_index);
        document.removed.entry(parent.to_vec()).or_default().insert(number);
        Ok(())
    }
}
