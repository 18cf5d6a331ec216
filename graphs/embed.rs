//! The rigs that Kinerig embeds.

macro_rules! library {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("kinerig:graphs/lib/", $name), include_str!(concat!("lib/", $name)))),*]
    };
}

/// The template library: the path by which a rig names each file, and its text.
pub const LIBRARY: &[(&str, &str)] = library![
    "hello.json",
    "all.xml",
    "corrective.xml",
    "face.xml",
    "half-angle.xml",
    "humanoid.xml",
    "muscle.xml",
    "outfit.xml",
    "ragdoll.xml",
    "skin.xml",
    "skirt.xml",
    "skirt-lift.xml",
    "twist.xml",
    "volume-keeper.xml",
];

/// The helper bones of the embedded character.
pub const DEMO: &str = include_str!("demo.xml");
/// The embedded character's whole rig.
pub const HERO: &str = include_str!("hero.xml");
/// The inputs that `kinerig demo` gives to [`HERO`].
pub const HERO_INPUTS: &str = include_str!("hero.csv");
