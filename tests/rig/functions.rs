//! Curves and radial basis functions.

use kinerig::glam::{Quat, Vec3};
use kinerig::{Crowd, Instance, InstructionSet, Skeleton, Value};

use crate::arm_rig::assert_near;
use crate::fixture::{Random, bind};

/// The outputs of a rig for each value of its input `x`, which must have the same bits alone and in a crowd.
pub fn sample<T: Copy + Into<Value>>(body: &str, xs: &[T]) -> Vec<Vec<f64>> {
    let rig = bind(&format!(r#"<input name="x" type="{}"/>{body}"#, xs[0].into().ty()), &Skeleton::default());
    let input = rig.input("x").unwrap();
    let mut alone = Instance::new(&rig);
    let floats = |character: &kinerig::Character| -> Vec<f64> {
        character.outputs().flat_map(|value| value.floats().to_vec()).map(f64::from).collect()
    };
    let results: Vec<_> = xs
        .iter()
        .map(|&x| {
            alone.set_input(input, x).unwrap();
            alone.evaluate(0.0, &[]).unwrap();
            floats(&alone)
        })
        .collect();
    for set in InstructionSet::available() {
        let mut crowd = Crowd::new(&rig, xs.len());
        crowd.set_instruction_set(set);
        crowd.iter_mut().zip(xs).for_each(|(character, &x)| character.set_input(input, x).unwrap());
        crowd.evaluate(0.0, &[]).unwrap();
        assert_eq!(crowd.iter().map(floats).collect::<Vec<_>>(), results, "{body} on {}", set.name());
    }
    results
}

fn curve(options: &str, keys: &str, xs: &[f32]) -> Vec<f64> {
    sample(&format!(r#"<curve id="c" x="x" {options}>{keys}</curve><output name="y" value="c"/>"#), xs).concat()
}

#[test]
fn curves_join_their_keys_and_go_on_as_their_ends_say() {
    let keys = r#"<key x="3" y="5"/><key x="1" y="1"/><key x="2" y="2"/>"#;
    assert_near(&curve(r#"interpolation="step""#, keys, &[0., 1.9, 2., 2.9, 3.]), &[1., 1., 2., 2., 5.], 0.0);
    let ends = [
        ("constant", [1., 3.5, 5., 5.]),
        ("linear", [0.5, 3.5, 6.5, 12.5]),
        ("cycle", [3.5, 3.5, 1.5, 1.5]),
        ("cycle-offset", [-0.5, 3.5, 5.5, 9.5]),
        ("oscillate", [1.5, 3.5, 3.5, 1.5]),
    ];
    for (end, wanted) in ends {
        assert_near(&curve(&format!(r#"before="{end}" after="{end}""#), keys, &[0.5, 2.5, 3.5, 5.5]), &wanted, 1e-6);
    }
    let smooth = curve(r#"interpolation="bezier""#, keys, &std::array::from_fn::<_, 101, _>(|i| 1.0 + i as f32 / 50.0));
    assert!(smooth.is_sorted() && [smooth[0], smooth[50], smooth[100]] == [1., 2., 5.]);
}

#[test]
fn a_weighted_bezier_passes_through_its_parametric_points() {
    for (a, b) in [(1.0 / 3.0, 1.0 / 3.0), (0.8, 0.1), (0.05, 0.9), (0.7, 0.7)] {
        let bezier = |p: [f64; 4], t: f64| {
            (1. - t).powi(3) * p[0] + 3. * t * (1. - t) * ((1. - t) * p[1] + t * p[2]) + t.powi(3) * p[3]
        };
        let points = |p| (0..=40).map(move |i| bezier(p, f64::from(i) / 40.0));
        let xs: Vec<f32> = points([0., 2. * a, 2. - 2. * b, 2.]).map(|x| x as f32).collect();
        let keys = format!(
            r#"<key x="0" y="1" out-slope="2" out-weight="{a}"/><key x="2" y="3" in-slope="-1" in-weight="{b}"/>"#
        );
        assert_near(
            &curve(r#"interpolation="bezier""#, &keys, &xs),
            &points([1., 1. + 4. * a, 3. + 2. * b, 3.]).collect::<Vec<_>>(),
            2e-5,
        );
    }
}

#[test]
fn rotation_distances_are_angles_whatever_the_sign() {
    // Between two keys, the linear kernel gives 1/2 + (d0 - d1) / 2d01.
    let q = Quat::from_rotation_z(0.4) * Quat::from_rotation_x(0.9);
    let far = Quat::from_rotation_z(1.0) * Quat::from_rotation_x(1.5);
    let whole = [q.angle_between(Quat::IDENTITY), q.angle_between(far), far.angle_between(Quat::IDENTITY)];
    for (distance, [d0, d1, apart]) in [
        ("", whole),
        (r#"distance="swing" axis="+x""#, [0.4, 0.6, 1.0]),
        (r#"distance="twist" axis="+x""#, [0.9, 0.6, 1.5]),
    ] {
        let body = format!(
            r#"<rbf id="r" kernel="linear"><in name="q" value="x" {distance}/><out name="y"/><key q="0 0 0 -1" y="0"/><key q="{}" y="1"/></rbf><output name="y" value="r"/>"#,
            Value::Quat(far)
        );
        assert_near(&sample(&body, &[q, -q]).concat(), &[f64::from(0.5 + (d0 - d1) / (2.0 * apart)); 2], 1e-5);
    }
}

#[test]
fn rotations_and_scales_interpolate_by_their_logarithms() {
    let body = r#"<rbf id="r" kernel="linear"><in name="a" value="x"/><out name="q" type="quat"/><out name="s" type="scale"/>
<key a="0" q="0 0 0 1" s="1 1 1"/><key a="1" q="euler(0, 2rad, 0)" s="16 1 0.0625"/></rbf><output name="q" value="r.q"/><output name="s" value="r.s"/>"#;
    assert_near(&sample(body, &[0.25f32])[0], &[0., 0.25f64.sin(), 0., 0.25f64.cos(), 2., 1., 0.5], 1e-5);
}

#[test]
fn the_automatic_radius_reproduces_keys_and_pose_weights_share_one() {
    let mut random = Random(1);
    let points: Vec<Vec3> = (0..40).map(|_| random.vector() * 0.02).collect();
    let keys: String = (0..12)
        .map(|i| format!(r#"<key id="k{i}" p="{}" y="{}"/>"#, Value::Vec3(points[i]), i as f32 / 12.0))
        .collect();
    let outputs: String = (0..12).map(|i| format!(r#"<output name="k{i}" value="r.k{i}"/>"#)).collect();
    let results = sample(
        &format!(
            r#"<rbf id="r"><in name="p" value="x"/><out name="y"/>{keys}</rbf>{outputs}<output name="y" value="r"/>"#
        ),
        &points,
    );
    for (i, result) in results.iter().enumerate() {
        assert!(result[..12].iter().all(|&weight| weight >= 0.0));
        assert_near(&[result[..12].iter().sum()], &[1.0], 1e-5);
        if i < 12 {
            assert_near(&[result[i], result[12]], &[1.0, i as f64 / 12.0], 1e-5);
        }
    }
}

#[test]
fn a_wide_kernel_falls_back_to_double_precision() {
    let keys: String = (0..6).map(|i| format!(r#"<key a="{i}" y="{}"/>"#, i % 2)).collect();
    let body = format!(
        r#"<rbf id="r" radius="8"><in name="a" value="x"/><out name="y"/>{keys}</rbf><output name="y" value="r"/>"#
    );
    assert_near(&sample(&body, &[0f32, 1., 2., 3., 4., 5.]).concat(), &[0., 1., 0., 1., 0., 1.], 1e-5);
}

#[cfg(feature = "io")]
mod scipy {
    use std::process::{Command, Stdio};

    use serde_json::json;

    use super::*;

    /// A problem for SciPy, and our values at its queries. The last queries lie outside the keys.
    fn problem(
        random: &mut Random,
        kernel: &str,
        degree: i32,
        dimensions: usize,
        smoothing: f32,
        size: f32,
    ) -> (serde_json::Value, Vec<f64>) {
        let radius = match kernel {
            "gaussian" | "multiquadric" => size * [0.3, 0.6][random.below(2)] * dimensions as f32,
            _ => 1.0,
        };
        let mut point =
            |reach: f32| (0..dimensions).map(|_| f64::from(random.signed() * reach * size)).collect::<Vec<_>>();
        let points: Vec<_> = (0..5 * dimensions).map(|_| point(1.0)).collect();
        let queries: Vec<_> = (0..20).map(|i| point(if i < 14 { 1.0 } else { 2.5 })).collect();
        let values: Vec<f64> = points.iter().map(|_| random.signed().into()).collect();
        let each = |text: &dyn Fn(usize) -> String| (0..dimensions).map(text).collect::<String>();
        let keys: String = points
            .iter()
            .zip(&values)
            .map(|(p, y)| format!(r#"<key {} y="{y}"/>"#, each(&|i| format!(r#" a{i}="{}""#, p[i]))))
            .collect();
        let body = format!(
            r#"{}<rbf id="r" kernel="{kernel}" polynomial="{}" radius="{radius}" smoothing="{smoothing}">{}<out name="y"/>{keys}</rbf><output name="y" value="r"/>"#,
            each(&|i| format!(r#"<input name="x{i}"/>"#)),
            ["none", "constant", "linear"][(degree + 1) as usize],
            each(&|i| format!(r#"<in name="a{i}" value="x{i}"/>"#))
        );
        let rig = bind(&body, &Skeleton::default());
        let mut character = Instance::new(&rig);
        let ours = queries
            .iter()
            .map(|query| {
                query
                    .iter()
                    .enumerate()
                    .for_each(|(i, &x)| character.set_input(rig.input(&format!("x{i}")).unwrap(), x as f32).unwrap());
                character.evaluate(0.0, &[]).unwrap();
                f64::from(character.outputs().next().unwrap().floats()[0])
            })
            .collect();
        (
            json!({"kernel": kernel, "degree": degree, "radius": radius, "smoothing": smoothing, "points": points, "values": values, "queries": queries}),
            ours,
        )
    }

    #[test]
    #[ignore = "needs Python with SciPy"]
    fn every_kernel_agrees_with_scipy() {
        let mut random = Random(2);
        let mut cases = Vec::new();
        for kernel in ["gaussian", "linear", "cubic", "thin-plate", "multiquadric"] {
            for (degree, dimensions) in (-1..2).flat_map(|degree| (1..7).map(move |d| (degree, d))) {
                for (smoothing, size) in [(0.0, 1.0), (0.0, 0.02), (0.0, 40.0), (0.1, 1.0)] {
                    cases.push(problem(&mut random, kernel, degree, dimensions, smoothing, size));
                }
            }
        }
        let mut python = Command::new(std::env::var_os("KINERIG_TEST_PYTHON").unwrap_or("python3".into()));
        python.args(["-W", "ignore", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracles/scipy_rbf.py")]);
        let mut child = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        serde_json::to_writer(
            std::io::BufWriter::new(child.stdin.take().unwrap()),
            &cases.iter().map(|case| &case.0).collect::<Vec<_>>(),
        )
        .unwrap();
        let answers: Vec<Vec<f64>> = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(answers.len(), cases.len());
        let mut worst = 0f64;
        for ((problem, ours), theirs) in cases.iter().zip(&answers) {
            let range = theirs.iter().fold(f64::MIN, |a, &b| a.max(b)) - theirs.iter().fold(f64::MAX, |a, &b| a.min(b));
            let error = ours.iter().zip(theirs).map(|(a, b)| (a - b).abs() / range).fold(0.0, f64::max);
            assert!(error < 1e-4, "{error} of the range in {problem}");
            worst = worst.max(error);
        }
        println!("{} problems, at worst {worst:e} of the range", cases.len());
    }
}
