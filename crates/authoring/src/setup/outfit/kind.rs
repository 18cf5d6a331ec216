//! The kinds of thing that swing, and the names that tell them from what must not.

use crate::setup::text::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::setup) enum Kind {
    Hair,
    Ears,
    Tail,
    Skirt,
    Cape,
    Straps,
    SoftTissue,
}

impl Kind {
    /// The id of its `dynamics`.
    pub fn id(self) -> &'static str {
        match self {
            Self::Hair => "hair",
            Self::Ears => "ears",
            Self::Tail => "tail",
            Self::Skirt => "skirt",
            Self::Cape => "cape",
            Self::Straps => "straps",
            Self::SoftTissue => "tissue",
        }
    }

    /// Its built-in preset, and that preset's largest radius in metres.
    pub fn preset(self) -> (&'static str, f32) {
        match self {
            Self::Hair => ("hair", 0.01),
            Self::Ears | Self::Tail => ("tail", 0.03),
            Self::Skirt => ("skirt", 0.015),
            Self::Cape => ("cape", 0.02),
            Self::Straps => ("accessory", 0.01),
            Self::SoftTissue => ("soft-tissue", 0.0),
        }
    }
}

/// What a joint's name says of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Hint {
    Swings(Kind),
    /// A control, a corrective, a part of the face or a prop.
    Stays,
    Unknown,
}

/// These rule a joint out whatever else its name has.
const MACHINERY: &str = "ik fk pole target ctrl ctl control mch org twist roll collider collision socket slot \
                         attach attachment share corrective driver locator camera light eyebrow eyelash \
                         facial weapon prop";
/// These do unless it also names something that swings, as `hair_cheek` does.
const RIGID: &str = "eye eyes eyeball eyelid lid lids brow brows lash lip lips jaw tongue teeth tooth cheek chin nose \
                     nostril mouth face forehead temple finger thumb index pinky palm toe toes heel \
                     sword shield gun rifle pistol knife dagger blade axe arrow quiver staff wand sheath holster \
                     item helmet glasses horn horns wing wings armor armour muscle bicep biceps tricep pelvis glute \
                     ribcage rib scapula clavicle shoulder elbow wrist knee ankle arm forearm upperarm lowerarm hand \
                     leg thigh calf shin foot helper half";
/// The first kind that has a word wins, so a `hair_ribbon` is a strap and a `coat_tail` is a skirt.
const SWINGING: [(Kind, &str); 7] = [
    (
        Kind::Straps,
        "strap ribbon scarf tie necktie tassel earring pendant necklace sash cord rope sleeve sode himo \
         drawstring リボン ネクタイ 袖 紐",
    ),
    (
        Kind::Hair,
        "hair ponytail pony pigtail twintail braid bang fringe ahoge bun mane beard dread kami 髪 アホ毛 もみあげ",
    ),
    (Kind::Skirt, "skirt dress coat robe apron loincloth tabard hem suso スカート"),
    (Kind::Cape, "cape cloak mantle manto hood マント"),
    (Kind::Ears, "ear antenna antennae mimi 耳"),
    (Kind::Tail, "tail shippo 尻尾 しっぽ"),
    (Kind::SoftTissue, "bust breast boob mune oppai belly butt 胸"),
];
/// Words so distinct that they count inside a longer one, as in `fronthair`.
const STEMS: [&str; 5] = ["hair", "skirt", "ribbon", "twist", "ponytail"];

pub(super) fn hint(name: &str) -> Hint {
    let words = words(name.rsplit([':', '|']).next().unwrap_or(name));
    let has_any = |list: &str| {
        list.split_whitespace().any(|known| {
            let counts_inside = !known.is_ascii() || STEMS.contains(&known);
            let is_plural = |word: &str| word.strip_suffix('s') == Some(known);
            words.iter().any(|word| word == known || is_plural(word) || counts_inside && word.contains(known))
        })
    };
    match SWINGING.iter().find(|row| has_any(row.1)) {
        _ if has_any(MACHINERY) => Hint::Stays,
        Some(&(kind, _)) => Hint::Swings(kind),
        None if has_any(RIGID) => Hint::Stays,
        None => Hint::Unknown,
    }
}

/// Whether a joint is named as the end of its parent's bone.
pub(super) fn is_end_marker(name: &str) -> bool {
    words(name).iter().any(|word| ["end", "leaf", "nub", "tip"].contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_tell_what_swings_from_what_must_not() {
        let swinging = [
            ("J_Sec_L_CoatSkirtBack_01", Kind::Skirt),
            ("DEF-side_bang.001.L", Kind::Hair),
            ("mixamorig:Ponytail2", Kind::Hair),
            ("hair_cheek_l", Kind::Hair),
            ("左髪1", Kind::Hair),
            ("coat_tail", Kind::Skirt),
            ("b_Tail01_012", Kind::Tail),
            ("Ear_L", Kind::Ears),
            ("earring.L", Kind::Straps),
        ];
        for (name, kind) in swinging {
            assert_eq!(hint(name), Hint::Swings(kind), "{name}");
        }
        for name in ["CC_Base_L_ForearmTwist01", "ik_hand_gun", "tailIK", "MCH-hair", "weapon_r", "FACIAL_C_Hair1"] {
            assert_eq!(hint(name), Hint::Stays, "{name}");
        }
        for name in ["Bone.012", "detail", "rear", "gear", "escape"] {
            assert_eq!(hint(name), Hint::Unknown, "{name}");
        }
    }
}
