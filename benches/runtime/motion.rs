//! What transitions and inactive states cost.

use std::hint::black_box;

use criterion::Criterion;
use kinerig::Instance;
use kinerig::io::Model;

use crate::ratio::compare;
use crate::{DT, subject};

/// A machine that is in `run`, and `how` it got there from `walk`. It has `idle` further states, each with a way on.
fn machine(how: &str, idle: usize, model: &Model) -> impl FnMut() + use<> {
    let text = format!(
        r#"<rig version="2"><input name="speed"/>
        <clip id="walk" clip="walk" loop="true" root-motion="true"/><clip id="run" clip="run" loop="true" root-motion="true"/>
        <repeat count="{idle}"><clip id="c{{i}}" clip="stop" root-motion="true"><event name="e{{i}}" time="1s"/></clip></repeat>
        <state-machine id="m"><state name="walk" pose="walk"/><state name="run" pose="run"/>
          <transition from="walk" to="run" when="time gt 0" {how}/>
          <transition from="run" to="walk" when="speed lt -1"/>
          <repeat count="{idle}">
            <state name="s{{i}}" pose="c{{i}}"/><transition from="s{{i}}" to="run" when="finished or speed gt {{i}}"/>
          </repeat>
        </state-machine><set-pose pose="m"/></rig>"#
    );
    let mut instance = Instance::new(&subject::bind(&text, model));
    move || black_box(&mut instance).evaluate(DT, &[]).unwrap()
}

/// Two clips that are compressed to an `error`, and their blend.
fn two_clips(error: &str, model: &Model) -> kinerig::Rig {
    let text = format!(
        r#"<rig version="2">
        <clip id="walk" clip="walk" loop="true" error="{error}"/><clip id="run" clip="run" loop="true" error="{error}"/>
        <blend id="both"><sample pose="walk"/><sample pose="run"/></blend><set-pose pose="both"/></rig>"#
    );
    subject::bind(&text, model)
}

pub fn run(criterion: &mut Criterion, model: &Model) {
    for error in ["0.1mm", "3mm"] {
        criterion.bench_function(&format!("motion/compress two clips to {error}"), |bencher| {
            bencher.iter(|| two_clips(error, model));
        });
        let mut instance = Instance::new(&two_clips(error, model));
        criterion.bench_function(&format!("motion/blend two clips of {error}"), |bencher| {
            bencher.iter(|| black_box(&mut instance).evaluate(DT, &[]).unwrap());
        });
    }
    // Long enough never to end.
    let lasting = |blend: &str| machine(&format!(r#"duration="100000000s" blend="{blend}""#), 0, model);
    for blend in ["inertial", "spring"] {
        compare(criterion, &format!("motion/{blend} against a fade"), [1; 2], lasting(blend), lasting("fade"));
    }
    compare(criterion, "motion/a hundred inactive states", [1; 2], machine("", 100, model), machine("", 0, model));
}
