//! The runtime's promises where the operator's own example does not reach, and files that only seem whole.

use kinerig::glam::Vec3;
use kinerig::tools::{TrainOptions, train_motion};
use kinerig::{Assets, Crowd, Document, Instance, InstructionSet};

use super::{ALL_CLIPS, MotionDatabases, rig};
use crate::allocator::without_allocating;
use crate::fixture::{Random, arm, clips};

/// Random motion: as `moves`, as `past` with every other kind of channel, and barely learned as `learned.kmlm`.
fn random_databases() -> MotionDatabases {
    let mut random = Random(5);
    let skeleton = arm(&mut random);
    let past = r#"<foot joint="hand"/><features>
        <channel quantity="trajectory-velocity" by="distance"><sample offset="-1"/><sample offset="1"/></channel>
        <channel quantity="angular-velocity" joint="hand"/><channel quantity="phase" joint="hand"/></features>"#;
    let databases = MotionDatabases::of(&skeleton, clips(&mut random, &skeleton)).with("moves", "", ALL_CLIPS);
    let databases = databases.with("past", "", &format!("{ALL_CLIPS}{past}"));
    let mut options = TrainOptions::default();
    let [database, model] = ["past.kmdb", "learned.kmlm"].map(|name| databases.folder.path().join(name));
    options.effort = 0.001;
    std::fs::write(&model, train_motion(&database, &model, &options, &|_, _| ()).unwrap()).unwrap();
    databases
}

fn naming(file: &str, rig: &Document) -> Document {
    Document::parse("test.xml", &rig.to_string().replace("moves.kmdb", file)).unwrap()
}

#[test]
fn wild_goals_give_the_same_finite_bits_everywhere_and_after_a_restore() {
    const WILD: [f32; 6] = [f32::NAN, f32::INFINITY, f32::MAX, -1e30, 1e-41, 0.0];
    let databases = random_databases();
    let host = r#"position="place" facing="place" max-distance="1" max-angle="1" query="character""#;
    let more = r#"<database src="past.kmdb" when="flag"/><point time="1" position="place * 2"/><profile joint="arm" share="0.01"/>"#;
    for document in [rig(&format!(r#"{host} blend="fade""#), more), naming("learned.kmlm", &rig(host, ""))] {
        let rig = databases.bind(&document).unwrap();
        for set in InstructionSet::available() {
            let mut random = Random(9);
            let mut alone = Instance::new(&rig);
            let mut crowd = Crowd::new(&rig, 1);
            crowd.set_instruction_set(set);
            for _ in 0..400 {
                let mut number = || if random.below(10) == 0 { WILD[random.below(6)] } else { 3.0 * random.signed() };
                let [velocity, place] = [0; 2].map(|_| Vec3::from_array([0; 3].map(|_| number())));
                let dt = number() * 0.02;
                alone.set_input(rig.input("velocity").unwrap(), velocity).unwrap();
                alone.set_input(rig.input("place").unwrap(), place).unwrap();
                alone.set_input(rig.input("flag").unwrap(), dt > 0.01).unwrap();
                let snapshot = alone.snapshot();
                without_allocating(|| {
                    crowd.iter_mut().for_each(|character| character.restore(&snapshot).unwrap());
                    alone.evaluate(dt, &[]).and(crowd.evaluate(dt, &[])).unwrap();
                });
                assert!(crowd.iter().all(|character| character.snapshot() == alone.snapshot()));
                assert!(alone.local_pose().iter().chain([&alone.root()]).flat_map(|local| local.0).all(f32::is_finite));
            }
        }
    }
}

#[test]
fn a_changed_file_with_a_right_checksum_is_refused_or_plays() {
    let databases = random_databases();
    let mut random = Random(2);
    for (file, rounds) in [("past.kmdb", 1500), ("learned.kmlm", 200)] {
        let whole = databases.bytes(file).unwrap();
        let document = naming("changed", &rig("", ""));
        let is_database = file.ends_with("kmdb");
        let mut refused = 0;
        for _ in 0..rounds {
            let mut bytes = whole[..whole.len() - if is_database { 4 } else { 8 }].to_vec();
            // The skeleton, the channels and the clips come first.
            let reach = if random.below(4) == 0 { bytes.len() } else { 900 };
            bytes[12 + random.below(reach - 12)] = [0, 1, 0x7f, 0xff, random.bits() as u8][random.below(5)];
            let fnv = bytes
                .iter()
                .fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3));
            let checksum: &[u8] = if is_database { &crc32fast::hash(&bytes).to_le_bytes() } else { &fnv.to_le_bytes() };
            std::fs::write(databases.folder.path().join("changed"), [&bytes, checksum].concat()).unwrap();
            match databases.bind(&document) {
                Err(error) => refused += usize::from(error.to_string().contains("cannot use `changed`")),
                Ok(rig) => {
                    let mut character = Instance::new(&rig);
                    (0..4).for_each(|_| character.evaluate(0.3, &[]).unwrap());
                    assert!(
                        character.explain_searches(1, &[]).is_ok() && character.root().0.iter().all(|x| x.is_finite())
                    );
                }
            }
        }
        assert!((rounds / 20..rounds).contains(&refused), "{refused} of {rounds}");
    }
}
