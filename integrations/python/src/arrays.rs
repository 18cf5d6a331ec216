//! NumPy arrays in and out. They are copied, so no other thread can change one while the GIL is released.

use bytemuck::Pod;
use kinerig::glam::{Affine3A, Mat4, Vec3};
use kinerig::{Transform, Type, Value};
use numpy::{PyArray1, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

pub type Object<'py> = Bound<'py, PyAny>;

/// The numbers of an array-like argument, in C order.
pub struct Floats {
    argument: &'static str,
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

impl Floats {
    pub fn of(argument: &'static str, object: &Object<'_>) -> PyResult<Self> {
        let copy = |array: &Bound<'_, PyArrayDyn<f32>>| {
            Ok(Self { argument, shape: array.shape().to_vec(), values: array.to_vec()? })
        };
        if let Ok(array) = object.cast::<PyArrayDyn<f32>>()
            && array.is_c_contiguous()
            && array.is_aligned()
        {
            return copy(array);
        }
        let numpy = object.py().import("numpy")?;
        let array = numpy.call_method1("asarray", (object,))?.cast_into::<PyUntypedArray>()?;
        // NumPy alone would turn None into NaN, parse strings and drop imaginary parts.
        if !b"fiub".contains(&array.dtype().kind()) {
            let class = object.get_type().name()?;
            let dtype = array.dtype();
            return Err(PyTypeError::new_err(format!("`{argument}` needs real numbers, not {class} of dtype {dtype}")));
        }
        copy(numpy.call_method1("require", (array, "float32", "CA"))?.cast()?)
    }

    /// The length of its first axis.
    pub fn rows(&self) -> usize {
        self.shape.first().copied().unwrap_or(0)
    }

    pub fn check(&self, shape: &[usize]) -> PyResult<()> {
        if self.shape == shape {
            return Ok(());
        }
        let Self { argument, shape: found, .. } = self;
        Err(PyValueError::new_err(format!("`{argument}` must have shape {shape:?}, not {found:?}")))
    }

    pub fn shaped(self, shape: &[usize]) -> PyResult<Vec<f32>> {
        self.check(shape).map(|()| self.values)
    }

    /// Its transforms, if its axes but for the last are `shape`.
    pub fn transforms(&self, shape: &[usize]) -> PyResult<&[Transform]> {
        self.check(&[shape, &[10]].concat()).map(|()| bytemuck::cast_slice(&self.values))
    }

    /// Its matrices, column by column.
    pub fn matrices(&self) -> PyResult<Vec<[f32; 16]>> {
        self.check(&[self.rows(), 4, 4])?;
        Ok(self.values.as_chunks().0.iter().map(transposed).collect())
    }
}

pub fn transform(argument: &'static str, object: &Object<'_>) -> PyResult<Transform> {
    Ok(Floats::of(argument, object)?.transforms(&[])?[0])
}

pub fn point(argument: &'static str, object: &Object<'_>) -> PyResult<Vec3> {
    Ok(Vec3::from_slice(&Floats::of(argument, object)?.shaped(&[3])?))
}

/// The shape of a value: none for a scalar.
pub fn shape_of(ty: Type) -> Vec<usize> {
    if ty.width() == 1 { Vec::new() } else { vec![ty.width()] }
}

fn transposed(matrix: &[f32; 16]) -> [f32; 16] {
    std::array::from_fn(|i| matrix[i % 4 * 4 + i / 4])
}

pub fn array<'py, T: numpy::Element>(py: Python<'py>, values: Vec<T>, shape: &[usize]) -> PyResult<Object<'py>> {
    Ok(PyArray1::from_vec(py, values).reshape(shape)?.into_any())
}

/// An array with a row of floats for each item.
pub fn rows<'py, T: Pod>(py: Python<'py>, items: &[T]) -> PyResult<Object<'py>> {
    array::<f32>(py, bytemuck::cast_slice(items).to_vec(), &[items.len(), size_of::<T>() / size_of::<f32>()])
}

pub fn vector<'py>(py: Python<'py>, values: &[f32]) -> Object<'py> {
    PyArray1::from_slice(py, values).into_any()
}

/// Matrices that are stored column by column, as an array whose leading axes are `shape`.
pub fn matrices<'py>(py: Python<'py>, columns: &[[f32; 16]], shape: &[usize]) -> PyResult<Object<'py>> {
    array(py, columns.iter().flat_map(transposed).collect(), &[shape, &[4, 4]].concat())
}

pub fn affines<'py>(py: Python<'py>, affines: &[Affine3A]) -> PyResult<Object<'py>> {
    let columns: Vec<_> = affines.iter().map(|&affine| Mat4::from(affine).to_cols_array()).collect();
    matrices(py, &columns, &[affines.len()])
}

pub fn value(py: Python<'_>, value: Value) -> PyResult<Object<'_>> {
    match value {
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        _ => Ok(vector(py, value.floats())),
    }
}

/// Values of one type, as an array with a row for each.
pub fn values<'py>(py: Python<'py>, ty: Type, values: &[Value]) -> PyResult<Object<'py>> {
    let floats = values.iter().flat_map(Value::floats);
    let shape = [vec![values.len()], shape_of(ty)].concat();
    match ty {
        Type::Bool => array(py, floats.map(|&x| x != 0.0).collect(), &shape),
        _ => array(py, floats.copied().collect(), &shape),
    }
}
