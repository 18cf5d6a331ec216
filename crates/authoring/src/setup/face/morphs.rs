//! Which of a model's morphs stand for those that the face templates name.

use std::collections::BTreeMap;

use kinerig_anim::CollectVec;
use kinerig_formats::Model;

/// Morphs by name, each with its weight.
pub(super) type Shapes = Vec<(String, f32)>;

/// Other names for the morphs of `vrm-face` and `oculus-mouth`, as [`stem`] gives them, from the best. They are those
/// of VRoid, VRChat, MMD, Character Creator, Daz and Autodesk's Character Generator. `+` joins morphs that act together.
const SYNONYMS: [(&str, &str); 30] = [
    ("aa", "fclmtha aa visemeaa vrcvaa あ a ah mtha moutha vopen mouthopen jawopen"),
    ("ih", "fclmthi ih visemeih い i mthi mouthi vwide"),
    ("ou", "fclmthu ou visemeou う u uu woo mthu mouthu vtighto mouthpucker"),
    ("ee", "fclmthe ee visemee え e mthe mouthe"),
    ("oh", "fclmtho oh visemeoh お o mtho moutho vtight mouthfunnel"),
    (
        "blinkLeft",
        "fcleyecloseleft blinkleft eyeblinkleft eyecloseleft eyesclosedleft eyesclosedl eyeblinkl leyecloseh ウィンク２",
    ),
    (
        "blinkRight",
        "fcleyecloseright blinkright eyeblinkright eyecloseright eyesclosedright eyesclosedr eyeblinkr reyecloseh ｳｨﾝｸ２右",
    ),
    ("blink", "fcleyeclose blink eyeblink eyesblink eyeclose eyesclosed eyeclosed まばたき"),
    (
        "happy",
        "fclalljoy happy joy smile smilefullface mouthsmile mouthsmileleft+mouthsmileright lsmilecloseh+rsmilecloseh にこり",
    ),
    (
        "angry",
        "fclallangry angry anger browdownleft+browdownright browdropleft+browdropright lbrowdownh+rbrowdownh 怒り",
    ),
    ("sad", "fclallsorrow sad sorrow frown mouthfrownleft+mouthfrownright lsadh+rsadh+lmouthsadh+rmouthsadh 困る"),
    ("surprised", "fclallsurprised surprised surprise eyewideleft+eyewideright leyeopenh+reyeopenh びっくり"),
    ("lookUp", "lookup eyeslookup"),
    ("lookDown", "lookdown eyeslookdown"),
    ("lookLeft", "lookleft eyeslookleft"),
    ("lookRight", "lookright eyeslookright"),
    ("viseme_PP", "vrcvpp pp bmp explosive mpbuph+mpbdownh+tmpbh vm"),
    ("viseme_FF", "vrcvff ff fv dentallip fvh+tfvh vf"),
    ("viseme_TH", "vrcvth th tdih+ttdih vth lipopen"),
    ("viseme_DD", "vrcvdd dd tldn tdih+ttdih vt lipopen"),
    ("viseme_kk", "vrcvkk kk kghng kgh+tkgh vk lipopen"),
    ("viseme_CH", "vrcvch ch chj affricate shchh+tshchh vsh"),
    ("viseme_SS", "vrcvss ss sz sh+tsh vs vwide wide"),
    ("viseme_nn", "vrcvnn nn tldn tdih+ttdih vl lipopen"),
    ("viseme_RR", "vrcvrr rr er uhooh+tuhooh ver vtight tight"),
    ("viseme_aa", "vrcvaa aa ah aeaah+taeaah vaa vopen open"),
    ("viseme_E", "vrcve vrcvee e ee axeh+taxeh veh vwide wide"),
    ("viseme_ih", "visemei vrcvih ih tdih+ttdih vih vwide wide"),
    ("viseme_oh", "visemeo vrcvoh oh aoah+taoah vow vtight tight"),
    ("viseme_ou", "visemeu vrcvou ou woo uwuh+tuwuh vuw vtighto tighto"),
];

/// A shorter name must be the whole of a morph's, where a longer one may follow a prefix.
const MIN_PREFIXED_LENGTH: usize = 7;

/// What Daz puts before the name of a morph, after that of its mesh.
const DAZ_PREFIXES: [&str; 4] = ["ectrl", "facs_ctrl_", "facs_bs_", "facs_jnt_"];

/// A name in lower case, without punctuation, Daz's additions and what leads up to a mesh's dot, and with a final `_L`
/// spelt out.
fn stem(name: &str) -> String {
    let mut lower = name.to_lowercase();
    if let Some((_, own)) = DAZ_PREFIXES.iter().find_map(|prefix| lower.split_once(prefix)) {
        lower = own.trim_end_matches("_div2").to_owned();
    }
    let side = |mark: char, word: &'static str| Some((lower.strip_suffix(mark)?.strip_suffix(['_', '.', ' '])?, word));
    let (rest, side) = side('l', "left").or_else(|| side('r', "right")).unwrap_or((&lower, ""));
    let own = if rest.starts_with("vrc.") { rest } else { rest.rsplit(['.', ':']).next().unwrap_or(rest) };
    own.chars().filter(|c| c.is_alphanumeric()).chain(side.chars()).collect()
}

pub(super) struct Morphs {
    /// The stem of each name.
    stems: BTreeMap<String, String>,
    /// A VRM's own expressions.
    presets: BTreeMap<String, Shapes>,
}

impl Morphs {
    pub fn new(model: &Model) -> Self {
        let morphs = model.skeleton.morphs();
        let mut presets = BTreeMap::new();
        for (preset, binds) in model.gltf.iter().flat_map(|source| source.vrm_expressions()) {
            let mut shapes = Shapes::new();
            for (morph, weight) in binds {
                let name = &morphs[morph].name;
                if shapes.iter().all(|shape| shape.0 != *name) {
                    shapes.push((name.clone(), weight));
                }
            }
            if !shapes.is_empty() {
                presets.insert(preset, shapes);
            }
        }
        Self { stems: morphs.iter().map(|morph| (morph.name.clone(), stem(&morph.name))).collect(), presets }
    }

    pub fn has_presets(&self) -> bool {
        !self.presets.is_empty()
    }

    /// Whether its visemes are Character Creator's, which shape the lips and leave the jaw to its joint.
    pub fn leave_jaw(&self) -> bool {
        ["explosive", "bmp"].iter().any(|viseme| !self.with_stem(viseme).is_empty())
    }

    /// What stands for a template's morph. Lids that close only together are given as the left one.
    pub fn find(&self, wanted: &str) -> Shapes {
        if !["blinkLeft", "blinkRight"].contains(&wanted) {
            return self.look_up(wanted);
        }
        let [left, right] = ["blinkLeft", "blinkRight"].map(|lid| self.look_up(lid));
        let both = self.look_up("blink");
        let are_separate = both.is_empty() || !(left.is_empty() || right.is_empty() || left == right);
        match (wanted == "blinkLeft", are_separate) {
            (true, true) => left,
            (false, true) => right,
            (true, false) => both,
            (false, false) => Shapes::new(),
        }
    }

    fn look_up(&self, wanted: &str) -> Shapes {
        if let Some(shapes) = self.presets.get(wanted) {
            return shapes.clone();
        }
        let own = stem(wanted);
        let synonyms = SYNONYMS.iter().find(|row| row.0 == wanted).map_or("", |row| row.1);
        // `vrm-face` lists its own names among the synonyms, after VRoid's.
        let first = (!synonyms.split(' ').any(|synonym| synonym == own)).then_some(own.as_str());
        for synonym in first.into_iter().chain(synonyms.split_terminator(' ')) {
            let found: Vec<Shapes> = synonym.split('+').map(|stem| self.with_stem(stem)).collect_vec();
            if !found[0].is_empty() {
                return found.concat();
            }
        }
        Shapes::new()
    }

    fn with_stem(&self, wanted: &str) -> Shapes {
        let has_whole = self.stems.values().any(|stem| stem == wanted);
        let may_have_prefix = !has_whole && wanted.len() >= MIN_PREFIXED_LENGTH;
        let fits = |stem: &str| if may_have_prefix { stem.ends_with(wanted) } else { stem == wanted };
        self.stems.iter().filter(|(_, stem)| fits(stem)).map(|(name, _)| (name.clone(), 1.0)).collect_vec()
    }
}
