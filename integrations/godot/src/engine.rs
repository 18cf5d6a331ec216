//! The engine's methods that a frame calls for each bone and blend shape. They are called by pointer, since a call by
//! name would cost more than the rig.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use godot::prelude::*;
use godot::sys::{self, GodotFfi};
use kinerig::Transform;

use crate::convert::{quat, quaternion, vec3, vector3};

struct Method(sys::GDExtensionMethodBindPtr);

// SAFETY: the engine never changes or frees a method's binding while an extension runs.
unsafe impl Send for Method {}
// SAFETY: as above.
unsafe impl Sync for Method {}

impl Method {
    /// `hash` stands for the signature, as `extension_api.json` gives it. Later versions of Godot keep old ones
    /// working.
    fn find(class: &str, name: &str, hash: i64) -> Self {
        let (class_name, method_name) = (StringName::from(class), StringName::from(name));
        // SAFETY: both pointers are to live `StringName`s.
        let method = unsafe {
            sys::interface_fn!(classdb_get_method_bind)(class_name.sys().cast(), method_name.sys().cast(), hash)
        };
        assert!(!method.is_null(), "this version of Godot has no {class}.{name}");
        Self(method)
    }

    /// # Safety
    /// The object must be alive and of the method's class, and the method must take an index and give a `T`.
    unsafe fn get<T: Default>(&self, object: sys::GDExtensionObjectPtr, index: i64) -> T {
        let mut result = T::default();
        let arguments = [(&raw const index).cast()];
        // SAFETY: the caller's promise.
        unsafe {
            sys::interface_fn!(object_method_bind_ptrcall)(
                self.0,
                object,
                arguments.as_ptr(),
                (&raw mut result).cast(),
            );
        }
        result
    }

    /// # Safety
    /// The object must be alive and of the method's class, and the method must take an index and a `T`.
    unsafe fn set<T>(&self, object: sys::GDExtensionObjectPtr, index: i64, value: T) {
        let arguments = [(&raw const index).cast(), (&raw const value).cast()];
        // SAFETY: the caller's promise.
        unsafe {
            sys::interface_fn!(object_method_bind_ptrcall)(self.0, object, arguments.as_ptr(), std::ptr::null_mut());
        }
    }
}

struct Methods {
    get_position: Method,
    get_rotation: Method,
    get_scale: Method,
    set_position: Method,
    set_rotation: Method,
    set_scale: Method,
    get_blend_shape: Method,
    set_blend_shape: Method,
}

static METHODS: LazyLock<Methods> = LazyLock::new(|| Methods {
    get_position: Method::find("Skeleton3D", "get_bone_pose_position", 711720468),
    get_rotation: Method::find("Skeleton3D", "get_bone_pose_rotation", 476865136),
    get_scale: Method::find("Skeleton3D", "get_bone_pose_scale", 711720468),
    set_position: Method::find("Skeleton3D", "set_bone_pose_position", 1530502735),
    set_rotation: Method::find("Skeleton3D", "set_bone_pose_rotation", 2823819782),
    set_scale: Method::find("Skeleton3D", "set_bone_pose_scale", 1530502735),
    get_blend_shape: Method::find("MeshInstance3D", "get_blend_shape_value", 2339986948),
    set_blend_shape: Method::find("MeshInstance3D", "set_blend_shape_value", 1602489585),
});

/// A node that is known to be a `Skeleton3D`.
pub struct Skeleton3D(Gd<Node3D>);

/// The bones of a skeleton that is alive. Use it before anything else runs, which could free the node.
pub struct Bones(sys::GDExtensionObjectPtr);

impl Skeleton3D {
    pub fn new(node: Gd<Node3D>) -> Option<Self> {
        node.is_class("Skeleton3D").then_some(Self(node))
    }

    /// `None` if the node has been freed.
    pub fn bones(&self) -> Option<Bones> {
        self.0.is_instance_valid().then(|| Bones(self.0.obj_sys()))
    }
}

impl Bones {
    pub fn pose(&self, bone: i64) -> Transform {
        let methods = &*METHODS;
        // SAFETY: the skeleton is alive, these are the methods' types, and the engine checks the index.
        let (position, rotation, scale) = unsafe {
            (
                methods.get_position.get::<Vector3>(self.0, bone),
                methods.get_rotation.get::<Quaternion>(self.0, bone),
                methods.get_scale.get::<Vector3>(self.0, bone),
            )
        };
        Transform::new(vec3(position), quat(rotation), vec3(scale))
    }

    /// Sets the channels in which `pose` differs from the bone's `current` one.
    pub fn set_pose(&self, bone: i64, current: &Transform, pose: &Transform) {
        let methods = &*METHODS;
        // SAFETY: as in `pose`.
        unsafe {
            if pose.translation() != current.translation() {
                methods.set_position.set(self.0, bone, vector3(pose.translation()));
            }
            if pose.rotation() != current.rotation() {
                methods.set_rotation.set(self.0, bone, quaternion(pose.rotation()));
            }
            if pose.scale() != current.scale() {
                methods.set_scale.set(self.0, bone, vector3(pose.scale()));
            }
        }
    }
}

/// A node that is known to be a `MeshInstance3D`.
pub struct MeshInstance3D(Gd<Node3D>);

/// The blend shapes of a mesh that is alive. Use it before anything else runs, which could free the node.
pub struct BlendShapes(sys::GDExtensionObjectPtr);

impl MeshInstance3D {
    pub fn new(node: Gd<Node3D>) -> Option<Self> {
        node.is_class("MeshInstance3D").then_some(Self(node))
    }

    /// `None` if the node has been freed.
    pub fn blend_shapes(&self) -> Option<BlendShapes> {
        self.0.is_instance_valid().then(|| BlendShapes(self.0.obj_sys()))
    }
}

impl BlendShapes {
    pub fn weight(&self, shape: usize) -> f32 {
        // SAFETY: the mesh is alive, a `float` is passed as a double, and the engine checks the index.
        unsafe { METHODS.get_blend_shape.get::<f64>(self.0, shape as i64) as f32 }
    }

    pub fn set_weight(&self, shape: usize, weight: f32) {
        // SAFETY: as in `weight`.
        unsafe { METHODS.set_blend_shape.set(self.0, shape as i64, f64::from(weight)) }
    }
}
