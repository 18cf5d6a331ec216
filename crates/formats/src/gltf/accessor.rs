//! Buffer views and accessors, decoded within a budget.

use std::collections::HashMap;
use std::ops::{Deref, Range};
use std::rc::Rc;

use kinerig_anim::Diagnostic;
use kinerig_anim::limits::exceeded;

use super::json::{At, Parsed};
use super::meshopt;
use crate::gltf_source::Resources;
use crate::options::LoadOptions;

/// The type of an accessor's numbers, with glTF's code for it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Component {
    I8 = 5120,
    U8 = 5121,
    I16 = 5122,
    U16 = 5123,
    U32 = 5125,
    F32 = 5126,
}

impl Component {
    fn of(object: &At) -> Parsed<Self> {
        let at = object.get("componentType");
        let code = at.whole()?;
        let all = [Self::I8, Self::U8, Self::I16, Self::U16, Self::U32, Self::F32];
        all.into_iter().find(|&known| known as usize == code).ok_or_else(|| at.error("is no known component type"))
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    fn unsigned(self, bytes: &[u8]) -> u32 {
        bytes[..self.size()].iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte))
    }

    fn float(self, bytes: &[u8], normalized: bool) -> f32 {
        let bits = self.unsigned(bytes);
        let (value, most) = match self {
            Self::F32 => return f32::from_bits(bits),
            Self::I8 => (f32::from(bits as i8), 127.0),
            Self::U8 => (bits as f32, 255.0),
            Self::I16 => (f32::from(bits as i16), 32767.0),
            Self::U16 => (bits as f32, 65535.0),
            Self::U32 => (bits as f32, u32::MAX as f32),
        };
        if normalized { (value / most).max(-1.0) } else { value }
    }

    fn require_unsigned(self, object: &At) -> Parsed<Self> {
        match self {
            Self::U8 | Self::U16 | Self::U32 => Ok(self),
            _ => Err(object.error("holds indices, so its `componentType` must be an unsigned integer")),
        }
    }
}

/// An accessor's `type`, and the numbers in each of its elements.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape(pub &'static str, pub usize);

pub(super) const SCALAR: Shape = Shape("SCALAR", 1);
pub(super) const VEC2: Shape = Shape("VEC2", 2);
pub(super) const VEC3: Shape = Shape("VEC3", 3);
pub(super) const VEC4: Shape = Shape("VEC4", 4);
pub(super) const MAT4: Shape = Shape("MAT4", 16);

/// The bytes of a buffer view.
pub(super) enum View<'a> {
    Stored(&'a [u8]),
    Decoded(Rc<Vec<u8>>),
}

impl Deref for View<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Stored(bytes) => bytes,
            Self::Decoded(bytes) => bytes,
        }
    }
}

/// Evenly spaced elements, checked to lie inside their view.
struct Elements<'a> {
    view: View<'a>,
    span: Range<usize>,
    stride: usize,
}

impl Elements<'_> {
    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.view[self.span.clone()].chunks(self.stride)
    }
}

/// The state of reading one file.
pub(super) struct Reader<'a> {
    pub root: At<'a>,
    pub resources: &'a Resources,
    pub options: &'a LoadOptions,
    pub warnings: &'a mut Vec<Diagnostic>,
    stored_bytes: usize,
    decoded_bytes: usize,
    views: HashMap<usize, Rc<Vec<u8>>>,
    floats: HashMap<usize, Rc<Vec<f32>>>,
    /// The accessors among `floats` that are not finite.
    faults: HashMap<usize, Diagnostic>,
}

impl<'a> Reader<'a> {
    pub fn new(
        root: &At<'a>,
        resources: &'a Resources,
        file_bytes: usize,
        options: &'a LoadOptions,
        warnings: &'a mut Vec<Diagnostic>,
    ) -> Self {
        let stored_bytes = file_bytes + resources.buffers.iter().flatten().map(Vec::len).sum::<usize>();
        let (views, floats, faults) = Default::default();
        Self { root: root.clone(), resources, options, warnings, stored_bytes, decoded_bytes: 0, views, floats, faults }
    }

    /// The item of a top-level list that `index` refers to.
    pub fn follow(&self, list: &str, index: &At) -> Parsed<At<'a>> {
        let list = self.root.get(list);
        Ok(list.item(index.index_in(&list)?))
    }

    /// Accounts for memory that `at` is about to take. Data that a file uses many times counts each time.
    pub fn spend(&mut self, at: &At, count: usize, bytes_each: usize) -> Parsed<()> {
        self.decoded_bytes = self.decoded_bytes.saturating_add(count.saturating_mul(bytes_each));
        let limit = self.options.limits.file_bytes;
        if self.decoded_bytes > limit {
            return Err(exceeded(&at.error("brings the decoded data to a size that").message, "file_bytes", limit));
        }
        Ok(())
    }

    /// The bytes of the buffer view that `index` refers to.
    pub fn view(&mut self, index: &At) -> Parsed<View<'a>> {
        let view = self.follow("bufferViews", index)?;
        let index = index.whole()?;
        let Some(extension) = meshopt::extension(&view) else { return self.stored(&view).map(View::Stored) };
        if !self.views.contains_key(&index) {
            let encoded = self.stored(&extension)?;
            self.spend(&extension, meshopt::decoded_size(&extension, encoded)?, 1)?;
            self.views.insert(index, Rc::new(meshopt::decode(&extension, encoded)?));
        }
        Ok(View::Decoded(Rc::clone(&self.views[&index])))
    }

    fn stored(&self, view: &At) -> Parsed<&'a [u8]> {
        let buffers = self.root.get("buffers");
        let index = view.get("buffer").index_in(&buffers)?;
        let Some(buffer) = &self.resources.buffers[index] else {
            return Err(buffers.item(index).error("has no `uri`, and is not a GLB's binary chunk"));
        };
        let offset = view.get("byteOffset").whole_or(0)?;
        let length = view.get("byteLength").whole()?;
        buffer.get(offset..offset.saturating_add(length)).ok_or_else(|| {
            view.error(format!("takes {length} bytes from byte {offset} of a buffer that has {}", buffer.len()))
        })
    }

    /// The `count` elements of `size` bytes that `object` places with its `bufferView` and `byteOffset`.
    fn elements(&mut self, object: &At, count: usize, size: usize) -> Parsed<Elements<'a>> {
        let index = object.get("bufferView");
        let stride_at = self.follow("bufferViews", &index)?.get("byteStride");
        let stride = match stride_at.whole_or(0)? {
            0 => size,
            stride if stride < size => return Err(stride_at.error(format!("is less than an element's {size} bytes"))),
            stride => stride,
        };
        let view = self.view(&index)?;
        let start = object.get("byteOffset").whole_or(0)?;
        let length = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
        let span = start..start.saturating_add(length);
        if span.end > view.len() {
            let room = view.len();
            return Err(object.error(format!("claims {count} elements, which its view of {room} bytes cannot hold")));
        }
        Ok(Elements { view, span, stride })
    }

    /// The accessor that `index` refers to, checked to have this shape and, if one is given, this count.
    fn accessor(&self, index: &At, shape: Shape, count: Option<usize>) -> Parsed<At<'a>> {
        let accessor = self.follow("accessors", index)?;
        let used_as = |need: String| index.error(format!("needs {need}")).message;
        let found = accessor.get("count").whole()?;
        if accessor.value["type"] != shape.0 {
            return Err(accessor.error(format!(
                "has type {}, but {}",
                accessor.value["type"],
                used_as(shape.0.into())
            )));
        }
        match count {
            Some(count) if count != found => {
                Err(accessor.error(format!("has {found} elements, but {}", used_as(count.to_string()))))
            }
            // Neither a view nor another accessor bounds this count.
            None if !accessor.get("bufferView").exists() && found > self.stored_bytes => {
                Err(accessor.error(format!("claims {found} elements, which a file of this size cannot hold")))
            }
            _ => Ok(accessor),
        }
    }

    fn decode<T: Copy + Default>(
        &mut self,
        accessor: &At,
        width: usize,
        component: Component,
        number: impl Fn(&[u8]) -> T,
    ) -> Parsed<Vec<T>> {
        let count = accessor.get("count").whole()?;
        let size = width * component.size();
        let dense = accessor.get("bufferView").exists().then(|| self.elements(accessor, count, size)).transpose()?;
        self.spend(accessor, count, width * size_of::<T>())?;
        let mut numbers = vec![T::default(); count * width];
        let mut store = |index: usize, element: &[u8]| {
            let slots = numbers[index * width..][..width].iter_mut();
            slots.zip(element.chunks(component.size())).for_each(|(slot, bytes)| *slot = number(bytes));
        };
        dense.iter().flat_map(Elements::iter).enumerate().for_each(|(index, element)| store(index, element));

        if let Some(sparse) = accessor.get("sparse").if_present() {
            let changed = sparse.get("count").whole()?;
            let indices_at = sparse.get("indices");
            if changed > count {
                return Err(sparse.error(format!("changes {changed} of only {count} elements")));
            }
            let index_type = Component::of(&indices_at)?.require_unsigned(&indices_at)?;
            let indices = self.elements(&indices_at, changed, index_type.size())?;
            let values = self.elements(&sparse.get("values"), changed, size)?;
            for (index, element) in indices.iter().map(|bytes| index_type.unsigned(bytes) as usize).zip(values.iter()) {
                if index >= count {
                    return Err(indices_at.error(format!("holds {index}, but the accessor has {count} elements")));
                }
                store(index, element);
            }
        }
        Ok(numbers)
    }

    /// An accessor's numbers, which may not be finite: for normals and colours, where that does no harm.
    pub fn any_floats(&mut self, index: &At, shape: Shape, count: Option<usize>) -> Parsed<Rc<Vec<f32>>> {
        let accessor = self.accessor(index, shape, count)?;
        let index = index.whole()?;
        if !self.floats.contains_key(&index) {
            let component = Component::of(&accessor)?;
            let normalized = accessor.value["normalized"] == true;
            let floats = self.decode(&accessor, shape.1, component, |bytes| component.float(bytes, normalized))?;
            if let Some(at) = floats.iter().position(|x| !x.is_finite()) {
                self.faults.insert(index, accessor.error(format!("is not finite at element {}", at / shape.1)));
            }
            self.floats.insert(index, Rc::new(floats));
        }
        Ok(Rc::clone(&self.floats[&index]))
    }

    /// An accessor's numbers, checked to be finite.
    pub fn floats(&mut self, index: &At, shape: Shape, count: Option<usize>) -> Parsed<Rc<Vec<f32>>> {
        let floats = self.any_floats(index, shape, count)?;
        self.faults.remove(&index.whole()?).map_or(Ok(floats), Err)
    }

    /// A scalar accessor's unsigned integers.
    pub fn indices(&mut self, index: &At) -> Parsed<Vec<u32>> {
        let accessor = self.accessor(index, SCALAR, None)?;
        let component = Component::of(&accessor)?.require_unsigned(&accessor)?;
        self.decode(&accessor, 1, component, |bytes| component.unsigned(bytes))
    }
}
