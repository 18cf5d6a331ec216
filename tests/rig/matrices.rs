//! Model and skinning matrices, against glam in double precision.

use kinerig::glam::{DMat4, DVec3, Mat4, Vec3};
use kinerig::{
    BindOptions, Crowd, Document, Instance, InstructionSet, Joint, Palette, Rig, Skeleton, Transform, UsageError,
    skinning_matrices,
};

use crate::allocator::without_allocating;
use crate::fixture::Random;

/// A forest whose children may come before their parents. Some joints do not inherit scale.
fn forest(random: &mut Random, count: usize) -> Rig {
    let joint = |index: usize| {
        let above = count - 1 - index;
        let parent = (above > 0 && random.below(9) > 0).then(|| index + 1 + random.below(above.min(4)));
        let mut joint = Joint::new(format!("j{index}"), parent, Transform::IDENTITY);
        joint.compensated = random.below(5) == 0;
        joint
    };
    let skeleton = Skeleton::new((0..count).map(joint).collect(), Vec::new()).unwrap();
    Rig::bind(&Document::parse("empty.xml", r#"<rig version="2"/>"#).unwrap(), &skeleton, &BindOptions::default())
        .unwrap()
}

/// Its rotations are not of unit length.
fn pose(random: &mut Random, count: usize) -> Vec<Transform> {
    let local = |_| Transform::new(random.vector(), random.rotation() * 1.7, Vec3::ONE + random.vector() * 0.1);
    (0..count).map(local).collect()
}

/// Some joints twice, and some not at all.
fn skin(random: &mut Random, count: usize) -> (Vec<u32>, Vec<[f32; 16]>) {
    let bone = |_| {
        let inverse_bind = Mat4::from_scale_rotation_translation(Vec3::splat(1.5), random.rotation(), random.vector());
        (random.below(count) as u32, inverse_bind.to_cols_array())
    };
    (0..count).map(bone).unzip()
}

fn model_matrix(skeleton: &Skeleton, pose: &[Transform], joint: usize) -> DMat4 {
    let Joint { parent, compensated, .. } = skeleton.joints()[joint];
    let local = pose[joint];
    let undo = parent.filter(|_| compensated).map_or(DVec3::ONE, |parent| pose[parent].scale().as_dvec3().recip());
    parent.map_or(DMat4::IDENTITY, |parent| model_matrix(skeleton, pose, parent))
        * DMat4::from_translation(local.translation().as_dvec3())
        * DMat4::from_scale(undo)
        * DMat4::from_quat(local.rotation().as_dquat().normalize())
        * DMat4::from_scale(local.scale().as_dvec3())
}

fn bits<const N: usize>(matrices: &[[f32; N]]) -> Vec<u32> {
    matrices.as_flattened().iter().map(|x| x.to_bits()).collect()
}

/// In both layouts.
fn alone(rig: &Rig, palette: &Palette, pose: &[Transform]) -> (Vec<[f32; 16]>, Vec<[f32; 12]>) {
    let mut instance = Instance::new(rig);
    let mut columns = vec![[f32::NAN; 16]; palette.len()];
    let mut rows = vec![[f32::NAN; 12]; palette.len()];
    without_allocating(|| {
        instance.evaluate(0.0, pose).unwrap();
        instance.matrices(palette, &mut columns).unwrap();
        instance.matrices(palette, &mut rows).unwrap();
    });
    (columns, rows)
}

#[test]
fn a_palette_gives_the_products_down_any_hierarchy_in_both_layouts() {
    let mut random = Random(5);
    for count in [1, 2, 7, 8, 9, 40] {
        let rig = forest(&mut random, count);
        let pose = pose(&mut random, count);
        let (joints, inverse_bind) = skin(&mut random, count);
        let (columns, rows) = alone(&rig, &rig.skinning_palette(&joints, &inverse_bind).unwrap(), &pose);
        for bone in 0..count {
            let found = Mat4::from_cols_array(&columns[bone]);
            let wanted = model_matrix(rig.skeleton(), &pose, joints[bone] as usize)
                * Mat4::from_cols_array(&inverse_bind[bone]).as_dmat4();
            assert!(found.as_dmat4().abs_diff_eq(wanted, 2e-5), "bone {bone} of {count}: {found} is not {wanted}");
            assert_eq!(rows[bone], found.transpose().to_cols_array()[..12]);
        }
        let mut in_two_calls = vec![[0.0; 16]; count];
        skinning_matrices(&alone(&rig, rig.model_palette(), &pose).0, &joints, &inverse_bind, &mut in_two_calls)
            .unwrap();
        assert_eq!(bits(&in_two_calls), bits(&columns));
    }
}

#[test]
fn a_crowd_of_mixed_levels_gives_each_character_its_own_matrices_even_if_one_overflows() {
    const JOINTS: usize = 21;
    const CHARACTERS: usize = 29;
    let mut random = Random(6);
    let rig = forest(&mut random, JOINTS);
    let (joints, inverse_bind) = skin(&mut random, JOINTS);
    let mut poses = pose(&mut random, CHARACTERS * JOINTS);
    poses[3 * JOINTS..4 * JOINTS].iter_mut().for_each(|local| *local = local.with_scale(Vec3::splat(3e38)));
    poses[6 * JOINTS..7 * JOINTS].fill(Transform([0.0; 10]));
    for palette in [rig.model_palette(), &rig.skinning_palette(&joints, &inverse_bind).unwrap()] {
        let (columns, rows): (Vec<_>, Vec<_>) = poses.chunks(JOINTS).map(|pose| alone(&rig, palette, pose)).unzip();
        assert!(columns.concat().as_flattened().iter().all(|x| x.is_finite()));
        for (set, threads) in InstructionSet::available().into_iter().flat_map(|set| [(set, 1), (set, 2)]) {
            let mut crowd = Crowd::new(&rig, CHARACTERS);
            crowd.set_instruction_set(set);
            crowd.set_threads(threads);
            crowd.iter_mut().zip(0..).for_each(|(character, index)| character.set_lod(index % 3 * 5));
            let mut fused = vec![[f32::NAN; 16]; CHARACTERS * JOINTS];
            let mut afterwards = vec![[f32::NAN; 12]; CHARACTERS * JOINTS];
            without_allocating(|| {
                crowd.evaluate_into(None, .., &[0.0], &poses, palette, &mut fused).unwrap();
                crowd.matrices(palette, &mut afterwards).unwrap();
            });
            assert_eq!(bits(&fused), bits(&columns.concat()), "{}", set.name());
            assert_eq!(bits(&afterwards), bits(&rows.concat()), "{}", set.name());
        }
    }
}

#[test]
fn a_palette_that_does_not_fit_is_refused_before_the_frame_runs() {
    let mut random = Random(7);
    let [rig, other] = [(); 2].map(|()| forest(&mut random, 12));
    let mut crowd = Crowd::new(&rig, 2);
    let mut matrices = [[0.0; 16]; 24];
    let mut frame =
        |palette: &Palette, count: usize| crowd.evaluate_into(None, .., &[1.0], &[], palette, &mut matrices[..count]);
    assert_eq!(frame(other.model_palette(), 24), Err(UsageError::Handle));
    assert_eq!(frame(rig.model_palette(), 12), Err(UsageError::Length { expected: 24, found: 12 }));
    assert_eq!(frame(&rig.skinning_palette(&[], &[]).unwrap(), 0), Ok(()));
    assert_eq!(crowd[0].time(), 1.0);
    assert_eq!(rig.skinning_palette(&[12], &[[0.0; 16]]).err(), Some(UsageError::Index));
}
