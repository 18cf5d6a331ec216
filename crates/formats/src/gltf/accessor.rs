//! Buffer views and accessors, decoded within the memory limit.

use std::collections::HashMap;
use std::ops::{Deref, Range};
use std::rc::Rc;

use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Diagnostic};

use super::json::{GltfResult, JsonCursor};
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
    fn of(object: &JsonCursor) -> GltfResult<Self> {
        let at = object.get("componentType");
        let code = at.integer()?;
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
        let value = match self {
            Self::F32 => return f32::from_bits(bits),
            Self::I8 => f32::from(bits as i8),
            Self::I16 => f32::from(bits as i16),
            Self::U8 | Self::U16 | Self::U32 => bits as f32,
        };
        if normalized { self.normalize(value) } else { value }
    }

    fn normalize(self, value: f32) -> f32 {
        let max = match self {
            Self::F32 => return value,
            Self::I8 => 127.0,
            Self::U8 => 255.0,
            Self::I16 => 32767.0,
            Self::U16 => 65535.0,
            Self::U32 => u32::MAX as f32,
        };
        (value / max).max(-1.0)
    }

    fn require_unsigned(self, object: &JsonCursor) -> GltfResult<Self> {
        match self {
            Self::U8 | Self::U16 | Self::U32 => Ok(self),
            _ => Err(object.error("holds indices, so its `componentType` must be an unsigned integer")),
        }
    }
}

/// An accessor's `type`, and the numbers in each of its elements.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct AccessorType {
    pub name: &'static str,
    pub width: usize,
}

pub(super) const SCALAR: AccessorType = AccessorType { name: "SCALAR", width: 1 };
pub(super) const VEC2: AccessorType = AccessorType { name: "VEC2", width: 2 };
pub(super) const VEC3: AccessorType = AccessorType { name: "VEC3", width: 3 };
pub(super) const VEC4: AccessorType = AccessorType { name: "VEC4", width: 4 };
pub(super) const MAT4: AccessorType = AccessorType { name: "MAT4", width: 16 };

/// The bytes of a buffer view.
pub(super) enum BufferView<'a> {
    Stored(&'a [u8]),
    Decoded(Rc<Vec<u8>>),
}

impl Deref for BufferView<'_> {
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
    view: BufferView<'a>,
    span: Range<usize>,
    stride: usize,
}

impl Elements<'_> {
    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.view[self.span.clone()].chunks(self.stride)
    }
}

/// The data of an accessor that has none of its own, from a compressed primitive.
pub(super) enum Decompressed {
    Indices(Vec<u32>),
    /// As stored, before any normalising.
    Numbers(Vec<f32>),
}

/// The state of reading one file.
pub(super) struct Reader<'a> {
    pub root: JsonCursor<'a>,
    pub resources: &'a Resources,
    pub options: &'a LoadOptions,
    pub warnings: &'a mut Vec<Diagnostic>,
    /// By accessor.
    decompressed: HashMap<usize, Decompressed>,
    stored_bytes: usize,
    decoded_bytes: usize,
    views: HashMap<usize, Rc<Vec<u8>>>,
    floats: HashMap<usize, Rc<Vec<f32>>>,
    /// The error for each accessor among `floats` that holds a number that is not finite.
    non_finite_errors: HashMap<usize, Diagnostic>,
}

impl<'a> Reader<'a> {
    pub fn new(
        root: &JsonCursor<'a>,
        resources: &'a Resources,
        file_bytes: usize,
        options: &'a LoadOptions,
        warnings: &'a mut Vec<Diagnostic>,
    ) -> Self {
        let stored_bytes = file_bytes + resources.buffers.iter().flatten().map(Vec::len).sum::<usize>();
        Self {
            root: root.clone(),
            resources,
            options,
            warnings,
            decompressed: HashMap::new(),
            stored_bytes,
            decoded_bytes: 0,
            views: HashMap::new(),
            floats: HashMap::new(),
            non_finite_errors: HashMap::new(),
        }
    }

    /// The item of a top-level list that `index` refers to.
    pub fn lookup(&self, list: &str, index: &JsonCursor) -> GltfResult<JsonCursor<'a>> {
        let list = self.root.get(list);
        Ok(list.item(index.index_in(&list)?))
    }

    /// Accounts for memory that `at` is about to take. Data that a file uses many times counts each time.
    pub fn count_memory(&mut self, at: &JsonCursor, count: usize, bytes_each: usize) -> GltfResult<()> {
        self.decoded_bytes = self.decoded_bytes.saturating_add(count.saturating_mul(bytes_each));
        let limit = self.options.limits.file_bytes;
        if self.decoded_bytes > limit {
            return Err(exceeded(&at.error("brings the decoded data to a size that").message, "file_bytes", limit));
        }
        Ok(())
    }

    /// The bytes of the buffer view that `index` refers to.
    pub fn view(&mut self, index: &JsonCursor) -> GltfResult<BufferView<'a>> {
        let view = self.lookup("bufferViews", index)?;
        let index = index.integer()?;
        let Some(extension) = meshopt::extension(&view) else { return self.stored(&view).map(BufferView::Stored) };
        if !self.views.contains_key(&index) {
            let encoded = self.stored(&extension)?;
            self.count_memory(&extension, meshopt::decoded_size(&extension, encoded)?, 1)?;
            self.views.insert(index, Rc::new(meshopt::decode(&extension, encoded)?));
        }
        Ok(BufferView::Decoded(Rc::clone(&self.views[&index])))
    }

    fn stored(&self, view: &JsonCursor) -> GltfResult<&'a [u8]> {
        let buffers = self.root.get("buffers");
        let index = view.get("buffer").index_in(&buffers)?;
        let Some(buffer) = &self.resources.buffers[index] else {
            return Err(buffers.item(index).error("has no `uri`, and is not a GLB's binary chunk"));
        };
        let offset = view.get("byteOffset").integer_or(0)?;
        let length = view.get("byteLength").integer()?;
        buffer.get(offset..offset.saturating_add(length)).ok_or_else(|| {
            view.error(format!("takes {length} bytes from byte {offset} of a buffer that has {}", buffer.len()))
        })
    }

    /// The `count` elements of `size` bytes that `object` places with its `bufferView` and `byteOffset`.
    fn elements(&mut self, object: &JsonCursor, count: usize, size: usize) -> GltfResult<Elements<'a>> {
        let index = object.get("bufferView");
        let stride_at = self.lookup("bufferViews", &index)?.get("byteStride");
        let stride = match stride_at.integer_or(0)? {
            0 => size,
            stride if stride < size => return Err(stride_at.error(format!("is less than an element's {size} bytes"))),
            stride => stride,
        };
        let view = self.view(&index)?;
        let start = object.get("byteOffset").integer_or(0)?;
        let length = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
        let span = start..start.saturating_add(length);
        if span.end > view.len() {
            let available = view.len();
            return Err(
                object.error(format!("claims {count} elements, which its view of {available} bytes cannot hold"))
            );
        }
        Ok(Elements { view, span, stride })
    }

    /// The accessor that `index` refers to, checked to have this type and, if one is given, this count.
    fn accessor(&self, index: &JsonCursor, ty: AccessorType, count: Option<usize>) -> GltfResult<JsonCursor<'a>> {
        let accessor = self.lookup("accessors", index)?;
        let used_as = |need: String| index.error(format!("needs {need}")).message;
        let decompressed = self.decompressed.get(&index.integer()?);
        // Compressing may split or merge vertices, and exporters often state the number from before.
        let found = match decompressed {
            Some(Decompressed::Numbers(numbers)) if numbers.len().is_multiple_of(ty.width) => numbers.len() / ty.width,
            Some(Decompressed::Indices(indices)) if ty == SCALAR => indices.len(),
            Some(_) => return Err(accessor.error("does not have the type of its compressed data")),
            None => accessor.get("count").integer()?,
        };
        if accessor.value["type"] != ty.name {
            return Err(accessor.error(format!(
                "has type {}, but {}",
                accessor.value["type"],
                used_as(ty.name.into())
            )));
        }
        match count {
            Some(count) if count != found => {
                Err(accessor.error(format!("has {found} elements, but {}", used_as(count.to_string()))))
            }
            // Neither a view nor another accessor bounds this count.
            None if decompressed.is_none() && !accessor.get("bufferView").exists() && found > self.stored_bytes => {
                Err(accessor.error(format!("claims {found} elements, which a file of this size cannot hold")))
            }
            _ => Ok(accessor),
        }
    }

    fn decode<T: Copy + Default>(
        &mut self,
        accessor: &JsonCursor,
        width: usize,
        component: Component,
        number: impl Fn(&[u8]) -> T,
    ) -> GltfResult<Vec<T>> {
        let count = accessor.get("count").integer()?;
        let size = width * component.size();
        let dense = accessor.get("bufferView").exists().then(|| self.elements(accessor, count, size)).transpose()?;
        self.count_memory(accessor, count, width * size_of::<T>())?;
        let mut numbers = vec![T::default(); count * width];
        let mut store = |index: usize, element: &[u8]| {
            let slots = numbers[index * width..][..width].iter_mut();
            slots.zip(element.chunks(component.size())).for_each(|(slot, bytes)| *slot = number(bytes));
        };
        dense.iter().flat_map(Elements::iter).enumerate().for_each(|(index, element)| store(index, element));

        if let Some(sparse) = accessor.get("sparse").if_present() {
            let changed = sparse.get("count").integer()?;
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
    pub fn unchecked_floats(
        &mut self,
        index: &JsonCursor,
        ty: AccessorType,
        count: Option<usize>,
    ) -> GltfResult<Rc<Vec<f32>>> {
        let accessor = self.accessor(index, ty, count)?;
        let index = index.integer()?;
        if !self.floats.contains_key(&index) {
            let component = Component::of(&accessor)?;
            let normalized = accessor.value["normalized"] == true;
            let floats = match self.decompressed.get(&index) {
                Some(Decompressed::Numbers(all)) => {
                    all.iter().map(|&x| if normalized { component.normalize(x) } else { x }).collect_vec()
                }
                Some(Decompressed::Indices(_)) => return Err(accessor.error("holds both indices and other numbers")),
                None => self.decode(&accessor, ty.width, component, |bytes| component.float(bytes, normalized))?,
            };
            if let Some(at) = floats.iter().position(|x| !x.is_finite()) {
                self.non_finite_errors
                    .insert(index, accessor.error(format!("is not finite at element {}", at / ty.width)));
            }
            self.floats.insert(index, Rc::new(floats));
        }
        Ok(Rc::clone(&self.floats[&index]))
    }

    /// An accessor's numbers, checked to be finite.
    pub fn floats(&mut self, index: &JsonCursor, ty: AccessorType, count: Option<usize>) -> GltfResult<Rc<Vec<f32>>> {
        let floats = self.unchecked_floats(index, ty, count)?;
        self.non_finite_errors.remove(&index.integer()?).map_or(Ok(floats), Err)
    }

    /// Takes an accessor's data from a compressed primitive.
    pub fn set_decompressed(&mut self, accessor: usize, data: Decompressed) {
        self.floats.remove(&accessor);
        self.decompressed.insert(accessor, data);
    }

    /// A scalar accessor's unsigned integers.
    pub fn indices(&mut self, index: &JsonCursor) -> GltfResult<Vec<u32>> {
        let accessor = self.accessor(index, SCALAR, None)?;
        if let Some(Decompressed::Indices(indices)) = self.decompressed.get(&index.integer()?) {
            return Ok(indices.clone());
        }
        let component = Component::of(&accessor)?.require_unsigned(&accessor)?;
        self.decode(&accessor, 1, component, |bytes| component.unsigned(bytes))
    }
}
