//! The files and the asset inputs that operators name.

use kinerig_anim::{Diagnostic, Error, MapEach, Result, Take, Value};
use kinerig_expr::Parsed;
use kinerig_runtime::Connection;
use kinerig_runtime::executor::Wire;
use kinerig_runtime::pose_tree::AssetInput;

use super::binder::Named;
use super::context::Context;
use super::reader::TypedElement;
use crate::assets::Assets;
use crate::document::Text;

impl<'a> Context<'a> {
    /// Reads the file that `src` names. A failure is reported at the attribute, unless it has a line inside that file.
    pub(super) fn fetch<T>(&self, src: &Text, read: impl FnOnce(&dyn Assets, &str) -> Result<T>) -> Option<T> {
        let path = src.path();
        let fetched = match self.binder.settings.assets {
            _ if src.value.contains("://") => Err(Diagnostic::error("a URL is never fetched").into()),
            None => Err(Diagnostic::error("the host gives the rig no access to files").into()),
            Some(assets) => read(assets, &path),
        };
        for problem in fetched.as_ref().err().into_iter().flat_map(|error| error.diagnostics()).cloned() {
            let outer = src.error(format!("cannot use `{}`: {}", src.value, problem.message));
            self.read.report(match &problem.place {
                Some(place) if place.line > 0 => problem,
                _ => {
                    problem.help.into_iter().fold(outer.with_note(format!("looked for {path}")), Diagnostic::with_help)
                }
            });
        }
        fetched.ok()
    }

    /// The input or operator that an attribute names. The attribute must hold one name, and no expression.
    pub(super) fn resolve_reference(&self, text: &Text, attribute: &str) -> Option<(&'a str, Named)> {
        let parsed =
            Parsed::new(text.snippet(), None, self.read.limits).map_err(|error| self.read.report(error)).ok()?;
        let Some(name) = parsed.names().next().filter(|name| name.bytes.len() == text.value.trim().len()) else {
            self.read.report(text.error(format!("`{attribute}` takes one name, and no expression")));
            return None;
        };
        let found = self.binder.named_by(name);
        match (found, self.binder.lookup(name)) {
            (None, Some(((id, _), _))) => self.read.report(text.error(format!("`{attribute}` takes `{id}` itself"))),
            (None, None) => self.read.report(self.unknown_name(name, &text.span)),
            (Some((id, named)), _) => {
                let output = matches!(named, Named::Operator(_)).then(|| "pose".to_owned());
                let connection = Connection::new(id, output, attribute, None);
                if let (Some(operator), None) = (self.operator, &self.declaring) {
                    self.binder.connections.borrow_mut()[operator].push(connection);
                }
            }
        }
        found
    }

    pub(super) fn asset_input(&self, item: TypedElement<'_>, attribute: &str) -> Option<AssetInput> {
        let text = self.read.text(item, attribute)?;
        let (id, named) = self.resolve_reference(&text, attribute)?;
        let input =
            if let Named::Input(index) = named { self.binder.tables.borrow().inputs[index].asset } else { None };
        if input.is_none() {
            self.read.report(text.error(format!("`{id}` is no input of type `asset`")));
        }
        input
    }

    /// The take in the file that an attribute names. `None` if that is faulty, or if there is no model.
    pub fn take(&self, item: TypedElement<'_>, attribute: &str) -> Option<Take> {
        let src = self.read.name(item, attribute).and(item.element.value(attribute));
        let src = src.filter(|_| self.has_model() && self.declaring.is_none())?;
        match self.binder.settings.embedded(&src.path()) {
            Some(text) => Take::parse(&src.path(), text).ok(),
            None => self.fetch(src, |assets, path| {
                // A rig may name any file, and an error in one that is no take must not quote it.
                let text = assets.text(path).map_err(Error::without_excerpts)?;
                if !text.contains("\"fps\"") {
                    return Err(Diagnostic::error("it is no take, since it has no `fps`").into());
                }
                Take::parse(path, &text)
            }),
        }
    }

    /// Marks the asset input that an attribute names as one that takes a take. Gives its index among the asset inputs,
    /// and the wires of the id of its current asset.
    pub fn take_input(&self, item: TypedElement<'_>, attribute: &str) -> Option<(usize, [Wire; 2])> {
        let AssetInput { index, ids } = self.asset_input(item, attribute)?;
        self.binder.take_inputs.borrow_mut().push(index);
        Some((index, [ids, ids + 1].map_each(|offset| self.loaded(offset, || self.load(offset, Value::Float(0.0))))))
    }
}
