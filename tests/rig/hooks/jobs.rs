//! A crowd on the host's own threads, and the matrix of one joint.

use kinerig::glam::{Mat4, Quat, Vec3};
use kinerig::{Crowd, GroundRay, Instance, Joint, Skeleton, Transform, UsageError};

use super::HERO;
use crate::allocator::without_allocating;
use crate::fixture::{Random, bind};
use crate::pinned::hero::RandomHost;
use crate::pinned::reference::results;

/// Each character has ground of its own height, so a job must tell the ground the right place.
fn terraces(rays: &mut [GroundRay]) {
    rays.iter_mut().for_each(|ray| ray.hit = Some((ray.origin.y - 0.003 * ray.character as f32, Vec3::Y)));
}

#[test]
fn jobs_on_any_threads_give_the_crowds_own_bits_and_allocate_nothing() {
    const COUNT: usize = 43;
    let palette = HERO.model_palette();
    let [mut whole, mut parted] = [(); 2].map(|()| Crowd::new(&HERO, COUNT));
    let [mut hosts, mut same_hosts] =
        [(); 2].map(|()| Vec::from_iter((0..COUNT as u64).map(|seed| RandomHost::new(&HERO, seed))));
    let mut wanted = vec![[0.0; 12]; COUNT * palette.len()];
    let mut found = wanted.clone();
    for frame in 0..60 {
        let steps = Vec::from_iter(hosts.iter_mut().zip(whole.iter_mut()).map(|(host, own)| host.drive(own)));
        same_hosts.iter_mut().zip(parted.iter_mut()).for_each(|(host, own)| _ = host.drive(own));
        whole.evaluate_into(Some(&terraces), .., &steps, &[], palette, &mut wanted).unwrap();

        let count = [1, 2, 5, 9][frame / 15];
        parted.set_job_count(count);
        let mut jobs = Vec::with_capacity(count);
        let (crowd, matrices, list) = (&mut parted, &mut found, &mut jobs);
        without_allocating(|| {
            list.extend({ crowd }.jobs_into(Some(&terraces), .., &steps, &[], palette, matrices).unwrap())
        });
        assert_eq!(jobs.len(), count);
        assert!(jobs.iter().flat_map(|job| job.characters()).eq(0..COUNT));
        std::thread::scope(|scope| {
            jobs.into_iter().rev().for_each(|job| _ = scope.spawn(|| without_allocating(|| job.run())));
        });
        assert!(found == wanted, "frame {frame}");
        assert!(whole.iter().zip(parted.iter()).all(|(a, b)| results(a) == results(b)), "frame {frame}");
    }
    assert_eq!(parted.jobs(None, .., &[0.1, 0.1], &[]).err(), Some(UsageError::Length { expected: COUNT, found: 2 }));
}

#[test]
fn one_joints_matrix_is_that_of_the_whole_pose() {
    let mut random = Random(5);
    let joint = |index: usize| {
        let mut joint = Joint::new(format!("j{index}"), index.checked_sub(1 + index / 290), Transform::IDENTITY);
        joint.compensated = index % 3 == 1;
        joint
    };
    let skeleton = Skeleton::new((0..300).map(joint).collect(), Vec::new()).unwrap();
    let mut character = Instance::new(&bind("", &skeleton));
    let root = Transform::new(Vec3::new(4.0, 5.0, 6.0), Quat::from_rotation_x(1.0), Vec3::new(1.0, 2.0, -1.0));
    character.set_root(root);
    character.evaluate(0.0, &random.pose(&skeleton)).unwrap();
    let mut matrices = vec![[0.0; 16]; 300];
    character.model_pose(&mut matrices).unwrap();
    for (joint, matrix) in matrices.iter().enumerate() {
        without_allocating(|| assert_eq!(character.joint_in_model(joint), Ok(*matrix)));
        let wanted = Mat4::from(root.to_affine()) * Mat4::from_cols_array(matrix);
        assert!(Mat4::from_cols_array(&character.joint_in_world(joint).unwrap()).abs_diff_eq(wanted, 1e-4));
    }
    assert_eq!(character.joint_in_world(300), Err(UsageError::Index));
}
