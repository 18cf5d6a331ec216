//! Radial basis function interpolation between example poses.

mod overshoot;
mod ports;

use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Diagnostic, Type};
use kinerig_kernels::rig::rbf_steps;
use kinerig_runtime::executor::{Float, Slot};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output};
use kinerig_solve::rbf::{Dimension, FitError, Kernel, Polynomial, Rbf, Settings};

use crate::bind::{Context, TypedElement};
use crate::registry::Builtin;
use overshoot::{Keys, Overshoot};
use ports::{In, Out};

pub(crate) const RBF: Builtin = (
    &Descriptor::new(
        "rbf",
        "Interpolates outputs between keys that are scattered over its inputs. With no smoothing it passes through \
         every key.",
        &[&[
            Attribute::new(
                "kernel",
                Kind::Choice(&["gaussian", "linear", "cubic", "thin-plate", "multiquadric"]),
                "With distance d and radius r: exp(−(d/r)²), −d, d³, d²·ln d, or −√(1 + (d/r)²).",
            )
            .or("gaussian"),
            Attribute::constant("radius", Type::Float, "r; else 1.5 times the mean distance from a key to its nearest."),
            Attribute::new(
                "polynomial",
                Kind::Choice(&["none", "constant", "linear"]),
                "The trend that is added; else `linear` for `cubic` and `thin-plate`, and `constant` for the rest. \
                 Linear terms take only float and vector inputs.",
            ),
            Attribute::constant("smoothing", Type::Float, "Added to the diagonal: the larger, the looser the fit.").or("0"),
            Attribute::new(
                "blend",
                Kind::Choice(&["interpolate", "pose-weights"]),
                "With `pose-weights`, outputs are the keys' values times their pose weights, and never overshoot.",
            )
            .or("interpolate"),
        ]],
    )
    .children(&[
        Descriptor::new(
            "in",
            "One input: a float, a vector or a quaternion. The squares of the inputs' distances add up.",
            &[&[
                Attribute::new("name", Kind::Name, "Its attribute in each key.").required(),
                Attribute::new("value", Kind::Port(None), "Its value.").required(),
                Attribute::new(
                    "distance",
                    Kind::Choice(&["rotation", "swing", "twist"]),
                    "For a quaternion: the angle of the whole rotation, of the swing of `axis`, or of the twist about it.",
                )
                .or("rotation"),
                Attribute::new("axis", Kind::Axis, "The axis of a swing or a twist."),
                Attribute::constant("scale", Type::Float, "Multiplies its distance, to weigh it against the others.").or("1"),
            ]],
        ),
        Descriptor::new(
            "out",
            "One output port.",
            &[&[
                Attribute::new("name", Kind::Name, "Its name, and its attribute in each key.").required(),
                Attribute::new(
                    "type",
                    Kind::Choice(&["float", "vec3", "quat", "scale"]),
                    "A `quat` is interpolated as a rotation vector of up to 180°, and a `scale`, a vec3, by its logarithm.",
                )
                .or("float"),
            ]],
        ),
        Descriptor::new(
            "key",
            "One example.",
            &[&[Attribute::new(
                "id",
                Kind::Name,
                "Names an output port with its pose weight. Pose weights are never negative, sum to 1, and are 1 at \
                 their own key.",
            )]],
        )
        .further_attributes("A constant for each `<in>` and each `<out>`."),
    ])
    .outputs(&[Output::any("NAME", "One for each `<out>`, then one for each key that has an `id`.")])
    .example(
        r#"<source-rotate id="shoulder" joint="arm"/>
<rbf id="deltoid" kernel="thin-plate">
  <in name="h" value="shoulder.bend_h"/>
  <in name="v" value="shoulder.bend_v"/>
  <out name="push" type="vec3"/>
  <key h="0" v="0" push="0 0 0"/>
  <key h="80deg" v="0" push="1cm 0 0" id="raised"/>
  <key h="-80deg" v="0" push="-2cm 0 0"/>
  <key h="0" v="80deg" push="0 0 15mm"/>
</rbf>"#,
    ),
    |cx, item| rbf(cx, item).unwrap_or_default(),
);

/// Binds the operator. It returns `None` once a problem has been reported.
fn rbf(cx: &Context<'_>, item: TypedElement<'_>) -> Option<()> {
    let ins: Vec<Option<In<'_>>> = item.children("in").map(|item| In::new(cx, item)).collect_vec();
    let outs: Vec<Option<Out<'_>>> = item.children("out").map(|item| Out::new(cx, item)).collect_vec();
    let keys: Vec<TypedElement<'_>> = item.children("key").collect_vec();
    let is_valid = ports::check_names(cx, item, &keys);
    let ins: Vec<_> = ins.into_iter().collect::<Option<_>>()?;
    let outs: Vec<_> = outs.into_iter().collect::<Option<_>>()?;
    let settings = settings(cx, item, &ins);
    if keys.len() > cx.read.limits.rbf_keys {
        cx.read.report(exceeded("the number of keys", "rbf_keys", cx.read.limits.rbf_keys).at(&item.element.span));
        return None;
    }
    let points = table(&keys, |key| ins.iter().map(|input| input.at(cx, key)).collect_vec());
    let values = table(&keys, |key| outs.iter().map(|output| output.at(cx, key)).collect_vec());
    let settings = settings.filter(|_| is_valid)?;
    let points = points?;
    let values = values?;

    let point: Vec<u32> = ins.iter().flat_map(In::rows).collect_vec();
    let blends_poses = cx.read.word(item, "blend") == "pose-weights";
    let weights = if blends_poses || keys.iter().any(|key| key.has("id")) {
        let one_hot = |key: usize| (0..keys.len()).map(|other| f32::from(other == key)).collect_vec();
        // With a constant term the keys' functions sum to 1 everywhere, so there is always something to normalise.
        let settings = Settings { polynomial: settings.polynomial.max(Polynomial::Constant), ..settings.clone() };
        let cardinal = fit(cx, item, &keys, &settings, &points, &(0..keys.len()).map(one_hot).collect_vec())?;
        rbf_steps::pose_weights(cx, rbf_steps::interpolate(cx, cardinal, &point), keys.len())
    } else {
        0
    };
    let mut row = match blends_poses || outs.is_empty() {
        true => rbf_steps::weighted_sum(cx, weights, &values),
        false => {
            let fitted = fit(cx, item, &keys, &settings, &points, &values)?;
            let mut outputs = Vec::new();
            for output in &outs {
                let first = outputs.last().map_or(0, |last: &std::ops::Range<usize>| last.end);
                outputs.push(first..first + output.width());
            }
            let all = Keys { dimensions: &settings.dimensions, points: &points, values: &values, outputs: &outputs };
            if let Some(overshoot) = all.overshoot(&fitted) {
                warn_of_overshoot(cx, &keys, &outs[overshoot.output], &overshoot);
            }
            rbf_steps::interpolate(cx, fitted, &point)
        }
    };
    for output in &outs {
        row += output.publish(cx, row);
    }
    for (row, id) in (weights..).zip(&keys).filter_map(|(row, &key)| Some((row, cx.read.name(key, "id")?))) {
        cx.output(id, Float::at(row));
    }
    Some(())
}

fn warn_of_overshoot(cx: &Context<'_>, keys: &[TypedElement<'_>], output: &Out<'_>, overshoot: &Overshoot) {
    let Overshoot { keys: [first, second], at_keys, between, excess, .. } = *overshoot;
    let span = |[low, high]: [f32; 2]| {
        let decimals = (2.0 - libm::log10f(high - low).floor()).clamp(0.0, 9.0) as usize;
        format!("from {low:.decimals$} to {high:.decimals$}")
    };
    let mut message = format!(
        "keys {} and {} are so close that `{}` overshoots by {excess:.1} times the range of its keys",
        first + 1,
        second + 1,
        output.name
    );
    if output.width() == 1 {
        message += &format!(": it goes {}, and they go {}", span(between), span(at_keys));
    }
    let warning = Diagnostic::warning(message)
        .at(&keys[second].element.span)
        .with_note(format!("key {} is at {}", first + 1, keys[first].element.span))
        .with_help("move them apart or remove one, or give the `<rbf>` some `smoothing` or `kernel=\"linear\"`");
    cx.read.report(warning);
}

/// Each key's floats, if all could be read. Every key is read, so that every fault is reported.
fn table<'a>(
    keys: &[TypedElement<'a>],
    parts: impl Fn(TypedElement<'a>) -> Vec<Option<Vec<f32>>>,
) -> Option<Vec<Vec<f32>>> {
    let rows = keys.iter().map(|&key| parts(key).into_iter().collect::<Option<Vec<_>>>()).collect_vec();
    rows.into_iter().map(|parts| Some(parts?.concat())).collect()
}

fn settings(cx: &Context<'_>, item: TypedElement<'_>, ins: &[In<'_>]) -> Option<Settings> {
    let kernel = match cx.read.word(item, "kernel") {
        "linear" => Kernel::Linear,
        "cubic" => Kernel::Cubic,
        "thin-plate" => Kernel::ThinPlate,
        "multiquadric" => Kernel::Multiquadric,
        _ => Kernel::Gaussian,
    };
    let polynomial = match (cx.read.word(item, "polynomial"), kernel) {
        ("none", _) => Polynomial::None,
        ("linear", _) | ("", Kernel::Cubic | Kernel::ThinPlate) => Polynomial::Linear,
        _ => Polynomial::Constant,
    };
    let radius = cx.read.float(item, "radius");
    let smoothing = cx.read.float(item, "smoothing")?;
    if radius.is_some_and(|radius| radius <= 0.0) {
        let error = item.error_at("radius", "`radius` must be above 0");
        cx.read.report(error.with_help("leave it out to take it from the spacing of the keys"));
        return None;
    }
    if radius.is_some() && !kernel.has_radius() {
        cx.read.report(Diagnostic::warning("`radius` has no effect on this kernel").at(&item.element.span));
    }
    if smoothing < 0.0 {
        cx.read.report(item.error_at("smoothing", "`smoothing` cannot be negative"));
        return None;
    }
    let mut dimensions = Vec::new();
    let mut end = 0;
    for (metric, scale) in ins.iter().flat_map(In::metrics) {
        end += metric.width();
        dimensions.push(Dimension { metric, scale, components: end - metric.width()..end });
    }
    Some(Settings { kernel, radius, polynomial, smoothing, dimensions })
}

fn fit(
    cx: &Context<'_>,
    item: TypedElement<'_>,
    keys: &[TypedElement<'_>],
    settings: &Settings,
    points: &[Vec<f32>],
    values: &[Vec<f32>],
) -> Option<Rbf> {
    let diagnostic = match Rbf::fit(settings, points, values) {
        Ok(rbf) => return Some(rbf),
        Err(FitError::Coincident(first, second)) => (keys[second].element)
            .error(format!("keys {} and {} have the same inputs but different outputs", first + 1, second + 1))
            .with_note(format!("key {} is at {}", first + 1, keys[first].element.span))
            .with_help("remove one, or give the `<rbf>` some `smoothing` to settle between them"),
        Err(FitError::Singular) => (item.element)
            .error("no interpolation with these settings passes through the keys")
            .with_help("take a smaller `radius`, a `linear` polynomial or some `smoothing`, or move close keys apart"),
    };
    cx.read.report(diagnostic);
    None
}
