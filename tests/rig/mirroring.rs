//! A mirrored rig, fed mirrored poses, gives the mirror of what its original gives.

use kinerig::anim::TrackTarget;
use kinerig::glam::{Affine3A, Quat, Vec3};
use kinerig::{BindOptions, Document, Instance, Joint, MirrorMode, Morph, Registry, Rig, Skeleton, Transform};

use crate::fixture::{Random, bind, clips, document};
use crate::motion::try_bind;

const LIMB: [&str; 4] = ["arm", "forearm", "hand", "helper"];

fn across(name: &str) -> String {
    match name.strip_suffix("_mirrored") {
        Some(original) => original.to_owned(),
        None if name.contains(".L") => name.replace(".L", ".R"),
        None => name.replace(".R", ".L"),
    }
}

/// A skeleton whose positions are symmetric.
struct Body {
    skeleton: Skeleton,
    reflection: Affine3A,
}

impl Body {
    /// `hips` and `badge` in the middle, and a [`LIMB`] on each side. No two joints' axes are related.
    fn new(seed: u64, axis: Vec3) -> Self {
        Self::with_axes(seed, axis, Random::rotation)
    }

    fn with_axes(seed: u64, axis: Vec3, mut axes: impl FnMut(&mut Random) -> Quat) -> Self {
        let mut random = Random(seed);
        let flip = Vec3::ONE - 2.0 * axis;
        let mut places = vec![("hips".to_owned(), None, random.vector().reject_from(axis))];
        places.push(("badge".to_owned(), Some(0), random.vector().reject_from(axis)));
        let positions = LIMB.map(|_| random.vector() * 0.5 + axis);
        for (side, flip, first) in [("L", Vec3::ONE, 2), ("R", flip, 6)] {
            let parents = [0, first, first + 1, first];
            places.extend((0..4).map(|i| (format!("{}.{side}", LIMB[i]), Some(parents[i]), positions[i] * flip)));
        }
        let rotations: Vec<Quat> = places.iter().map(|_| axes(&mut random)).collect();
        let joints = places.iter().zip(&rotations).map(|((name, parent, position), &own)| {
            let (origin, back) = parent.map_or_else(Default::default, |p: usize| (places[p].2, rotations[p].inverse()));
            Joint::new(name, *parent, Transform::new(back * (position - origin), back * own, Vec3::ONE))
        });
        let morphs = ["bulge.L", "bulge.R", "breath"].map(|name| Morph::new(name, 0.0));
        Self {
            skeleton: Skeleton::new(joints.collect(), morphs.to_vec()).unwrap(),
            reflection: Affine3A::from_scale(flip),
        }
    }

    /// The pose in which each joint does to the skin the mirror of what its twin does in `pose`.
    fn mirrored_pose(&self, pose: &[Transform]) -> Vec<Transform> {
        let skeleton = &self.skeleton;
        let skinning = skinning(&self.skeleton, pose);
        let rest = skeleton.model_matrices(&skeleton.rest_pose());
        let model = |joint: usize| {
            let twin = skeleton.find(&across(&skeleton.joints()[joint].name)).unwrap();
            self.reflection * skinning[twin] * self.reflection * rest[joint]
        };
        let local = |(index, joint): (usize, &Joint)| {
            let local = joint.parent.map_or(Affine3A::IDENTITY, model).inverse() * model(index);
            let (scale, rotation, translation) = local.to_scale_rotation_translation();
            Transform::new(translation, rotation.normalize(), scale)
        };
        skeleton.joints().iter().enumerate().map(local).collect()
    }

    /// The largest departure of `twin` from the mirror of `original`. Added joints pair up by `twin_of`.
    fn asymmetry(&self, original: &Instance, twin: &Instance, twin_of: fn(&str) -> String) -> (f32, String) {
        let [ours, theirs] = [original, twin].map(|c| skinning(c.rig().skeleton(), c.local_pose()));
        let departure = |a: Affine3A, b: Affine3A| {
            let pairs = (self.reflection * a * self.reflection).to_cols_array().into_iter().zip(b.to_cols_array());
            pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
        };
        let joints = original.rig().skeleton().joints().iter().zip(ours).map(|(joint, ours)| {
            let other = twin.rig().skeleton().find(&twin_of(&joint.name)).expect(&joint.name);
            (departure(ours, theirs[other]), joint.name.clone())
        });
        let root = (departure(original.root().to_affine(), twin.root().to_affine()), "the root".to_owned());
        joints.chain([root]).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
    }

    /// Outputs must be equal where they have the same name, or twin names.
    #[track_caller]
    fn assert_mirrors(&self, original: &Document, twin: &Document, twin_of: fn(&str) -> String) {
        let mut clips =
            if original.to_string().contains("<clip") { clips(&mut Random(3), &self.skeleton) } else { Vec::new() };
        clips.iter_mut().for_each(|clip| clip.tracks.retain(|track| !matches!(track.target(), TrackTarget::Scale(_))));
        let bound = |document| Instance::new(&try_bind(document, &self.skeleton, &clips).unwrap());
        let mut a = bound(original);
        let mut b = bound(twin);
        let mut random = Random(99);
        for _ in 0..12 {
            let mut posed = |rest: &Transform| {
                let turned = rest.rotation() * Quat::from_scaled_axis(random.vector());
                Transform::new(
                    rest.translation() + random.vector() * 0.05,
                    turned,
                    Vec3::splat(1.0 + 0.1 * random.signed()),
                )
            };
            let pose: Vec<Transform> = self.skeleton.rest_pose().iter().map(&mut posed).collect();
            let [left, right, centre] = random.vector().to_array();
            a.set_morphs(&[left, right, centre]).unwrap();
            b.set_morphs(&[right, left, centre]).unwrap();
            a.evaluate(0.05, &pose).unwrap();
            b.evaluate(0.05, &self.mirrored_pose(&pose)).unwrap();

            let (worst, joint) = self.asymmetry(&a, &b, twin_of);
            assert!(worst < 1e-4, "{joint} is off by {worst} in\n{twin}");
            let morphs = Vec3::from_slice(a.morphs());
            assert!(Vec3::new(morphs.y, morphs.x, morphs.z).abs_diff_eq(Vec3::from_slice(b.morphs()), 1e-4), "{twin}");
            assert_eq!(a.events().count(), b.events().count(), "{twin}");
            for (output, ours) in a.rig().outputs().iter().zip(a.outputs()) {
                let name = twin_of(&output.name);
                let theirs = b.rig().output(&name).unwrap_or_else(|| panic!("no output `{name}` in\n{twin}"));
                let theirs = b.output(theirs).unwrap();
                let is_near = ours.floats().iter().zip(theirs.floats()).all(|(a, b)| (a - b).abs() < 1e-4);
                assert!(is_near, "{} is {ours} and {theirs} in\n{twin}", output.name);
            }
        }
    }

    /// Flipping gives the mirror, and flipping again the same text.
    #[track_caller]
    fn assert_flips(&self, original: &Document) {
        let flipped = mirrored(original, MirrorMode::Flip);
        self.assert_mirrors(original, &flipped, across);
        let plain = original.expanded(&BindOptions::default()).unwrap();
        assert_eq!(mirrored(&flipped, MirrorMode::Flip).to_string(), plain.to_string());
    }
}

fn skinning(skeleton: &Skeleton, pose: &[Transform]) -> Vec<Affine3A> {
    let rest = skeleton.model_matrices(&skeleton.rest_pose());
    skeleton.model_matrices(pose).iter().zip(rest).map(|(posed, rest)| *posed * rest.inverse()).collect()
}

fn mirrored(document: &Document, mode: MirrorMode) -> Document {
    document.mirrored(mode, &BindOptions::default()).unwrap()
}

/// Axes that differ by quarter turns, without which no local transform is the mirror of an uneven scale.
fn quarter_turns(random: &mut Random) -> Quat {
    let mut turn = |axis| Quat::from_axis_angle(axis, random.below(4) as f32 * std::f32::consts::FRAC_PI_2);
    turn(Vec3::X) * turn(Vec3::Y) * turn(Vec3::Z)
}

#[test]
fn every_operator_mirrors() {
    // The goals of these are in the world, which a mirror leaves as it is.
    let steered = ["motion-matching", "motion-warp", "orientation-warp"];
    for descriptor in Registry::default().descriptors().filter(|descriptor| !steered.contains(&descriptor.name)) {
        // So are wind and impulses. Chains that these wild poses drive into colliders are chaotic, so they start
        // afresh.
        let mut body = descriptor.example.replace(r#"wind="2 0 1""#, r#"reset="time gt 0.12""#);
        body = body.replace(r#"impulse="2 0 0""#, r#"impulse="0 2 0""#);
        body = body.lines().filter(|line| !line.contains("<link ")).collect::<Vec<_>>().join("\n");
        for name in LIMB.into_iter().chain(["bulge"]) {
            for before in ['"', ':'] {
                body = body.replace(&format!("{before}{name}\""), &format!("{before}{name}.L\""));
            }
        }
        body = body.replace(r#"role="hand.L""#, r#"role="hand""#);
        let example = document(descriptor.example);
        let id = example.root().children().find(|e| e.name() == descriptor.name).and_then(|e| e.attribute("id"));
        // A place in the world is reflected, not equal.
        let ports = descriptor.outputs.iter().filter(|port| !port.help.contains("in world space"));
        for port in ports.map(|port| port.name).filter(|port| *port != "NAME" || !descriptor.gives_pose()) {
            let suffix = if port == "NAME" { String::new() } else { format!(".{port}") };
            // A mirror renames an output that is called `left`, so the name has no word for a side.
            body += &format!(r#"<output name="port{port}" value="{}{suffix}"/>"#, id.unwrap());
        }
        // Packing rounds the two sides differently, within its bound.
        let body = body.replace("<clip ", r#"<clip error="0.01mm" "#);
        for seed in 0..3 {
            let scales_unevenly =
                ["target-scale", "blender-stretch-to", "blender-limit-scale"].contains(&descriptor.name);
            let axes = if scales_unevenly { quarter_turns } else { Random::rotation };
            Body::with_axes(seed, Vec3::X, axes).assert_flips(&document(&body));
        }
    }
}

#[test]
fn bases_neutrals_and_offsets_mirror() {
    let rig = document(
        r#"<source-rotate id="a" joint="hand.L" base="model" neutral-rotate="euler(10deg, 20deg, 30deg)"/>
           <source-translate id="b" joint="hand.L" base="joint:arm.R" neutral-translate="1 2 3"/>
           <source-rotate id="c"><from joint="arm.L"/><from joint="arm.R" weight="2"/></source-rotate>
           <stage name="early">
             <target-euler joint="badge" angles="10deg 20deg 30deg" mode="add"/>
             <constraint-aim joint="helper.R" up-vector="1 1 0" offset="euler(5deg, 0, 9deg)"><from joint="hand.L"/></constraint-aim>
           </stage>
           <target-bend-roll joint="helper.L" base="joint:badge" bend_h="a.bend_v" roll="c.roll"/>
           <target-translate joint="helper.L" base="model" offset="b.offset * 0.1"/>"#,
    );
    (0..3).for_each(|seed| Body::new(seed, Vec3::X).assert_flips(&rig));
}

/// A left shoulder that also drives a joint and a morph in the middle.
const SHOULDER: &str = r#"
  <!-- The shoulder. -->
  <joint name="pad" parent="arm.L" translate="1cm 2cm 3cm" rotate="euler(10deg, 20deg, 30deg)"/>
  <joint name="stud" parent="pad" toward="hand.L" translate="4cm 0 0" scale="1 2 3"/>
  <source-rotate id="shoulder" joint="arm.L"/>
  <source-rotate id="lean" joint="hips" aim="+y"/>
  <expr id="push.L">`shoulder`.expmap * 0.3 + vec3(lean.roll, 0, 0) * 0.1</expr>
  <target-expmap joint="badge" expmap="push.L"/>
  <target-translate joint="badge" offset="`push.L` * 0.1"/>
  <target-scale joint="pad" log="push.L"/>
  <constraint-aim joint="stud">
    <from joint="forearm.L"/>
  </constraint-aim>
  <target-morph name="bulge.L" value="shoulder.roll"/>
  <target-morph name="breath" value="shoulder.bend_h"/>
  <output name="strain.L" value="shoulder.angle"/>
"#;

fn with_suffix(name: &str) -> String {
    if ["pad", "stud"].contains(&name) { format!("{name}_mirrored") } else { across(name) }
}

#[test]
fn both_sides_drive_a_centre_joint_symmetrically() {
    let left = document(SHOULDER);
    let added = mirrored(&left, MirrorMode::LeftToRight);
    let block = document(&format!("<mirror>{SHOULDER}</mirror>"));
    for body in (0..3).map(|seed| Body::new(seed, Vec3::X)) {
        body.assert_flips(&left);
        body.assert_mirrors(&added, &block, with_suffix);
        body.assert_mirrors(&block, &block, with_suffix);
    }
    assert_eq!(mirrored(&mirrored(&left, MirrorMode::Flip), MirrorMode::Flip).to_string(), left.to_string());
    for mode in [MirrorMode::LeftToRight, MirrorMode::RightToLeft] {
        assert_eq!(mirrored(&added, mode).to_string(), added.to_string());
    }
}

#[test]
fn twins_add_up_on_a_centre_morph() {
    let rig = r#"<mirror><source-morph id="m" name="bulge.L"/><target-morph name="breath" value="m"/></mirror>"#;
    let mut instance = Instance::new(&bind(rig, &Body::new(0, Vec3::X).skeleton));
    instance.set_morphs(&[0.25, 0.5, 0.0]).unwrap();
    instance.evaluate(0.0, &[]).unwrap();
    assert_eq!(instance.morphs(), [0.25, 0.5, 0.75]);
}

#[test]
fn the_library_mirrors_about_any_axis() {
    for (name, axis) in ["x", "y", "z"].into_iter().zip(Vec3::AXES) {
        let mut rig = document(
            r#"<include src="kinerig:graphs/lib/all.xml"/>
               <mirror>
                 <use template="twist-chain" id="a.L" bone="forearm.L" child="hand.L"/>
                 <use template="counter-twist" id="b.L" bone="arm.L" child="forearm.L"/>
                 <use template="volume-keeper" id="c.L" joint="forearm.L" child="hand.L"/>
                 <use template="muscle" id="d.L" origin="hips" insertion="arm.L" end="forearm.L" origin-offset="1cm 2cm 3cm"/>
                 <use template="skirt-lift" id="e.L" hips="hips" thigh="arm.L" knee="forearm.L" heading="40deg"/>
                 <use template="corrective" id="f.L" driver="arm.L"><key pose="euler(1rad, 0, 0)" offset="1cm 2cm 0"/></use>
               </mirror>"#,
        );
        rig.root_mut().set_attribute("mirror-axis", name);
        Body::new(5, axis).assert_mirrors(&rig, &rig, across);
    }
}

#[test]
fn a_mirrored_rig_runs_on_its_own_output() {
    let body = Body::new(1, Vec3::X);
    let rig = r#"<mirror>
                   <joint name="pad.L" parent="arm.L" translate="1cm 2cm 3cm"/>
                   <source-rotate id="elbow.L" joint="forearm.L"/>
                   <target-expmap joint="pad.L" expmap="elbow.L.expmap"/>
                 </mirror>"#;
    let first = bind(rig, &body.skeleton);
    let second = bind(rig, first.skeleton());
    assert_eq!(second.warnings(), []);
    let baked = Body { skeleton: first.skeleton().clone(), ..body };
    baked.assert_mirrors(&document(rig), &document(rig), across);
}

#[test]
fn sides_teach_other_words_and_centre_names() {
    let rig = document(
        r#"<sides left="gauche" right="droit"/><sides left="L_shape" right="L_shape"/>
           <input name="poing_gauche"/><input name="effort"/>
           <mirror><target-morph name="bras_gauche" value="poing_gauche * effort"/><target-rotate joint="L_shape"/></mirror>
           <input name="poing_droit"/>"#,
    );
    let text = rig.expanded(&BindOptions::default()).unwrap().to_string();
    assert!(
        text.contains(r#"<target-morph name="bras_droit" value="poing_droit * effort" mirrored="true"/>"#),
        "{text}"
    );
    assert!(text.contains(r#"<target-rotate joint="L_shape" mirrored="true"/>"#), "{text}");
}

#[test]
fn stages_keep_their_own_twins_and_weights() {
    let rig = document(
        r#"<input name="grip.L"/>
           <stage name="a" weight="grip.L"><target-rotate joint="hand.L"/><target-rotate joint="hand.R"/></stage>
           <stage name="b"><target-rotate joint="hand.L"/></stage>"#,
    );
    assert!(mirrored(&rig, MirrorMode::Flip).to_string().contains(r#"weight="grip.R""#));
    assert_eq!(mirrored(&rig, MirrorMode::LeftToRight).to_string().matches("hand.R").count(), 2);
}

#[test]
fn a_joint_with_no_twin_is_named() {
    let joints = vec![Joint::new("arm.R", None, Transform::IDENTITY)];
    let rig = document(r#"<target-rotate joint="arm.R" mirrored="true"/>"#);
    let error = Rig::bind(&rig, &Skeleton::new(joints, vec![]).unwrap(), &BindOptions::default()).unwrap_err();
    assert!(error.to_string().contains("the skeleton has no `arm.L`"), "{error}");
}

#[test]
#[cfg(feature = "io")]
#[ignore = "needs KINERIG_TEST_DATA"]
fn the_full_body_rig_is_symmetric_in_every_clip() {
    let path = crate::common::data("gltf/quaternius/AnimationLibrary_Godot_Standard.gltf");
    let model = kinerig::io::Model::load(path, &Default::default()).unwrap();
    let document = Document::parse("quaternius.xml", include_str!("../../graphs/quaternius.xml")).unwrap();
    let rig = Rig::bind(&document, &model.skeleton, &BindOptions::default()).unwrap();
    assert_eq!(rig.warnings(), []);
    let body = Body { skeleton: model.skeleton.clone(), reflection: Affine3A::from_scale(Vec3::new(-1.0, 1.0, 1.0)) };

    let mut a = Instance::new(&rig);
    let mut b = Instance::new(&rig);
    let mut worst = (0.0, String::new());
    let mut has_moved = vec![false; rig.skeleton().joints().len()];
    assert_eq!(model.clips.len(), 46);
    for (clip, step) in model.clips.iter().flat_map(|clip| (0..20).map(move |step| (clip, step))) {
        let mut pose = model.skeleton.rest_pose();
        clip.sample(clip.duration() * step as f32 / 20.0, &mut pose, &mut []);
        // No clip rolls the upper arms or the thighs.
        for (name, rate) in [("upper_arm.L", 0.02), ("upper_arm.R", 0.03), ("thigh.L", -0.02), ("thigh.R", 0.01)] {
            let limb = &mut pose[model.skeleton.find(&format!("DEF-{name}")).unwrap()];
            *limb = limb.with_rotation(limb.rotation() * Quat::from_rotation_y(rate * step as f32));
        }
        a.evaluate(0.0, &pose).unwrap();
        b.evaluate(0.0, &body.mirrored_pose(&pose)).unwrap();
        worst = std::cmp::max_by(worst, body.asymmetry(&a, &b, across), |a, b| a.0.total_cmp(&b.0));
        for ((has_moved, local), joint) in has_moved.iter_mut().zip(a.local_pose()).zip(rig.skeleton().joints()) {
            *has_moved |= local.0.iter().zip(joint.rest.0).any(|(now, rest)| (now - rest).abs() > 1e-3);
        }
    }
    println!("{} is off by {}", worst.1, worst.0);
    // The model's own rest pose is symmetric to about 1e-4.
    assert!(worst.0 < 1e-3, "{} is off by {}", worst.1, worst.0);
    for (joint, has_moved) in rig.skeleton().joints().iter().zip(has_moved).skip(rig.host_joints()) {
        let is_marker = [".origin", ".insertion", ".pivot"].iter().any(|end| joint.name.ends_with(end));
        assert!(has_moved || is_marker, "{} never moves", joint.name);
    }
}
