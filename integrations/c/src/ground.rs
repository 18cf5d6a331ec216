//! Frames on the host's ground.

use std::ffi::c_void;

use kinerig::{Crowd, Instance};

use crate::frames::transforms;
use crate::pointers::{array, invalid, non_null};
use crate::status::{Outcome, Status, guard};
use crate::types::Transform;

/// A ray that looks for ground under a character, in the host's world.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct GroundRay {
    /// The place in its crowd of the character that asks; 0 for an instance.
    pub character: usize,
    /// Where it starts.
    pub origin: [f32; 3],
    /// The character's down, which tilts with its root. It is of unit length.
    pub direction: [f32; 3],
    /// How far it goes.
    pub length: f32,
    /// For the host to set: the distance to the first ground that it meets. It comes negative, which means none.
    pub distance: f32,
    /// For the host to set: that ground's normal.
    pub normal: [f32; 3],
}

/// The host's ground.
#[repr(C)]
pub struct Ground {
    /// Answers the rays of one operator, for up to eight characters. The call comes from any of a crowd's threads.
    pub cast: Option<unsafe extern "C" fn(user: *mut c_void, rays: *mut GroundRay, count: usize)>,
    /// Passed to `cast`.
    pub user: *mut c_void,
}

// SAFETY: `Ground::cast` tells the host that any thread may call it with `user`.
unsafe impl Sync for Ground {}

impl kinerig::Ground for Ground {
    fn cast(&self, rays: &mut [kinerig::GroundRay]) {
        const BATCH: usize = 128;
        let (Some(cast), mut plain) = (self.cast, [GroundRay::default(); BATCH]) else { return };
        for rays in rays.chunks_mut(BATCH) {
            for (to, from) in plain.iter_mut().zip(&*rays) {
                let character = from.character;
                let origin = from.origin.into();
                let direction = from.direction.into();
                *to = GroundRay { character, origin, direction, length: from.length, distance: -1.0, normal: [0.0; 3] };
            }
            // SAFETY: `plain` has room for that many.
            unsafe { cast(self.user, plain.as_mut_ptr(), rays.len()) };
            rays.iter_mut().zip(plain).for_each(|(to, from)| to.hit = Some((from.distance, from.normal.into())));
        }
    }
}

pub(crate) fn checked(ground: Option<&Ground>) -> Outcome<Option<&dyn kinerig::Ground>> {
    match ground {
        Some(Ground { cast: None, .. }) => Err(invalid("the ground's `cast` is null")),
        _ => Ok(ground.map(|ground| ground as _)),
    }
}

/// Like `kinerig_instance_evaluate_stages`, on the host's ground. If that is null, the ground is level at height 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_instance_evaluate_on(
    instance: Option<&mut Instance>,
    ground: Option<&Ground>,
    first: usize,
    end: usize,
    dt: f32,
    pose: *const Transform,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the header's contract.
        let pose = unsafe { transforms(pose, count) }?;
        Ok(non_null(instance, "instance")?.evaluate_on(checked(ground)?, first..end, dt, pose)?)
    })
}

/// Like `kinerig_instance_warm_up`, on the host's ground.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_instance_warm_up_on(
    instance: Option<&mut Instance>,
    ground: Option<&Ground>,
    seconds: f32,
    pose: *const Transform,
    count: usize,
) -> Status {
    guard(|| {
        let instance = non_null(instance, "instance")?;
        // SAFETY: the header's contract.
        Ok(instance.warm_up_on(checked(ground)?, seconds, unsafe { transforms(pose, count) }?)?)
    })
}

/// Like `kinerig_crowd_evaluate_stages`, on the host's ground.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_crowd_evaluate_on(
    crowd: Option<&mut Crowd>,
    ground: Option<&Ground>,
    first: usize,
    end: usize,
    dt: *const f32,
    dt_count: usize,
    pose: *const Transform,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the header's contract.
        let (dt, pose) = unsafe { (array(dt, dt_count, "dt")?, transforms(pose, count)?) };
        Ok(non_null(crowd, "crowd")?.evaluate_on(checked(ground)?, first..end, dt, pose)?)
    })
}

/// Like `kinerig_crowd_warm_up`, on the host's ground.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_crowd_warm_up_on(
    crowd: Option<&mut Crowd>,
    ground: Option<&Ground>,
    seconds: f32,
    pose: *const Transform,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| Ok(non_null(crowd, "crowd")?.warm_up_on(checked(ground)?, seconds, unsafe { transforms(pose, count) }?)?))
}
