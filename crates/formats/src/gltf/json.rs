//! Typed access to JSON that tracks the path to each value, for messages.

use std::fmt::Display;

use kinerig_anim::{Diagnostic, Error, Result};
use serde_json::Value;

/// A result whose error does not name the file yet.
pub(super) type GltfResult<T> = Result<T, Diagnostic>;

/// The member of `extras` that holds whatever we add to a file.
pub(super) const EXTRAS_KEY: &str = "kinerig";

/// A value and the path to it, such as `accessors[3].count`. A missing member is null.
#[derive(Clone)]
pub(super) struct JsonCursor<'a> {
    pub value: &'a Value,
    path: String,
}

impl<'a> JsonCursor<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, path: String::new() }
    }

    pub fn get(&self, key: &str) -> Self {
        let path = if self.path.is_empty() { key.to_owned() } else { [&self.path, ".", key].concat() };
        Self { value: &self.value[key], path }
    }

    pub fn item(&self, index: usize) -> Self {
        Self { value: &self.value[index], path: format!("{}[{index}]", self.path) }
    }

    pub fn exists(&self) -> bool {
        !self.value.is_null()
    }

    pub fn if_present(self) -> Option<Self> {
        self.exists().then_some(self)
    }

    /// The length of an array; 0 for anything else.
    pub fn len(&self) -> usize {
        self.value.as_array().map_or(0, Vec::len)
    }

    /// The items of an array, which may be missing.
    pub fn items(&self) -> GltfResult<impl Iterator<Item = Self> + use<'a>> {
        if self.exists() && !self.value.is_array() {
            return Err(self.expected("an array"));
        }
        let list = self.clone();
        Ok((0..self.len()).map(move |index| list.item(index)))
    }

    /// A string, which may be missing.
    pub fn text(&self) -> GltfResult<Option<&'a str>> {
        self.exists().then(|| self.value.as_str().ok_or_else(|| self.expected("a string"))).transpose()
    }

    /// This object's name, unless it is missing or empty.
    pub fn name(&self) -> GltfResult<Option<&'a str>> {
        Ok(self.get("name").text()?.filter(|name| !name.is_empty()))
    }

    pub fn integer(&self) -> GltfResult<usize> {
        integer(self.value).ok_or_else(|| self.expected("a whole number below 2³²"))
    }

    pub fn integer_or(&self, default: usize) -> GltfResult<usize> {
        if self.exists() { self.integer() } else { Ok(default) }
    }

    pub fn float_or(&self, default: f32) -> GltfResult<f32> {
        let number = if self.exists() { self.value.as_f64().map(|x| x as f32) } else { Some(default) };
        number.filter(|x| x.is_finite()).ok_or_else(|| self.expected("a finite number"))
    }

    pub fn floats_or<const N: usize>(&self, mut floats: [f32; N]) -> GltfResult<[f32; N]> {
        if self.exists() {
            if self.len() != N || self.items()?.any(|item| !item.exists()) {
                return Err(self.expected(&format!("{N} numbers")));
            }
            for (float, item) in floats.iter_mut().zip(self.items()?) {
                *float = item.float_or(0.0)?;
            }
        }
        Ok(floats)
    }

    /// This number, as an index into `list`.
    pub fn index_in(&self, list: &Self) -> GltfResult<usize> {
        let index = self.integer()?;
        if index >= list.len() {
            return Err(self.error(format!("is {index}, but `{}` has {} items", list.path, list.len())));
        }
        Ok(index)
    }

    pub fn error(&self, cause: impl Display) -> Diagnostic {
        Diagnostic::error(format!("`{}` {cause}", self.path))
    }

    pub fn warning(&self, cause: impl Display) -> Diagnostic {
        Diagnostic::warning(self.error(cause).message)
    }

    /// An error at this path, from one that a constructor in `kinerig_anim` gave.
    pub fn invalid(&self, error: &Error) -> Diagnostic {
        self.error(format!("is not valid: {}", error.diagnostics()[0].message))
    }

    fn expected(&self, what: &str) -> Diagnostic {
        if self.exists() { self.error(format!("must be {what}")) } else { self.error("is missing") }
    }
}

/// Some exporters write `3.0`. A GLB's sizes are 32-bit, so a product of two of these fits a `u64`.
pub(super) fn integer(value: &Value) -> Option<usize> {
    value.as_f64().filter(|x| x.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(x)).map(|x| x as usize)
}

/// The items of an array; none for anything else.
pub(super) fn slice(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The items of an object's array member, which is not created, as glTF forbids empty arrays.
pub(super) fn slice_mut<'a>(object: &'a mut Value, key: &str) -> &'a mut [Value] {
    object.get_mut(key).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// Appends to an object's array member and returns the item's index.
pub(super) fn push(object: &mut Value, key: &str, item: impl Into<Value>) -> usize {
    match &mut object[key] {
        Value::Array(items) => items.push(item.into()),
        other => *other = Value::Array(vec![item.into()]),
    }
    slice(&object[key]).len() - 1
}

/// Removes a member, keeping the order of the others.
pub(super) fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(key)
}
