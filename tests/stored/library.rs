//! Stored files outlive a change to the `kinerig:` library.

use kinerig::{Instance, Limits, Recording, Rig};

use crate::readers::with_checksum;
use crate::samples::{bind, play};

#[test]
fn a_recording_brings_its_own_library_and_a_snapshot_fits_either() {
    let rig =
        "<rig version='2'><include src='kinerig:exprs/shape.expr'/><output name='o' value='saturate(time)'/></rig>";
    let mut today = Instance::new(&bind(rig, None).unwrap());
    today.record(1 << 16).unwrap();
    play(&mut today, 90);

    // As a release with another `saturate` would have stored it.
    let mut bytes = today.recording().unwrap().to_bytes();
    let ours = b"saturate(x) = clamp(x, 0, 1)";
    let at = bytes.windows(ours.len()).position(|window| window == ours).unwrap();
    bytes[at + ours.len() - 2] = b'2';
    let recording = Recording::parse("old.krec", &with_checksum(&bytes)).unwrap();
    let document = recording.document(&Limits::default()).unwrap();
    let mut earlier = Instance::new(&Rig::bind(&document, recording.skeleton(), &recording.bind_options()).unwrap());

    earlier.restore(&today.snapshot()).unwrap();
    play(&mut earlier, 1);
    assert_eq!([&today, &earlier].map(|character| character.outputs().next().unwrap().floats()[0]), [1.0, 2.0]);
}
