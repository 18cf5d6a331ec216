//! The sounds that the acoustic model tells apart, in every language, and how phones are written.

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// In IPA.
    Phone(String),
    WordEnd,
    ClauseEnd,
}

/// The IPA letters that count as each sound. The first is its name. Silence comes first, and the vowels last.
const SOUNDS: [&str; 37] = [
    " ",
    "p",
    "b",
    "mɱ",
    "fɸ",
    "vβʋ",
    "θ",
    "ð",
    "tʔʈ",
    "dɾɖ",
    "nɴɲ",
    "lɫʎɭ",
    "kcq",
    "ɡgɟ",
    "ŋ",
    "s",
    "z",
    "ʃʒɕʑ",
    "ç",
    "ʁxχrʀɣ",
    "hɦ",
    "jɥ",
    "wɰ",
    "ɹɚɝɻ",
    "aɑʌä",
    "æ",
    "ɛ",
    "e",
    "i",
    "ɪᵻɨ",
    "əɐɜ",
    "ɔɒ",
    "o",
    "ʊɯ",
    "uʉ",
    "yʏ",
    "øœ",
];

/// Silence has one state, and each other sound a start, a middle and an end.
pub(super) const STATES: usize = 3 * SOUNDS.len() - 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct PhoneClass(pub u8);

impl PhoneClass {
    pub const SILENCE: Self = Self(0);

    pub fn all() -> impl Iterator<Item = Self> {
        (0..SOUNDS.len() as u8).map(Self)
    }

    pub fn of(letter: char) -> Option<Self> {
        Self::all().skip(1).find(|sound| SOUNDS[usize::from(sound.0)].contains(letter))
    }

    pub fn of_state(state: usize) -> Self {
        Self(state.div_ceil(3) as u8)
    }

    pub fn letter(self) -> char {
        SOUNDS[usize::from(self.0)].chars().next().unwrap_or(' ')
    }

    pub fn states(self) -> std::ops::Range<usize> {
        (3 * usize::from(self.0)).saturating_sub(2)..3 * usize::from(self.0) + 1
    }

    /// `ɹ` counts, since it can carry a syllable.
    pub fn is_vowel(self) -> bool {
        self.0 >= 23
    }
}

/// A phone, a cue or a pause, with its times in seconds.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub(super) struct Phone {
    /// In IPA, or a cue's letter. A pause has none.
    #[serde(rename = "phone")]
    pub name: String,
    pub start: f64,
    pub end: f64,
}

const ARPABET: &str = "AA ɑ AE æ AH ʌ AO ɔ AW aʊ AX ə AXR ɚ AY aɪ B b CH tʃ D d DH ð DX ɾ EH ɛ EL l EM m EN n ER ɝ EY eɪ \
    F f G ɡ HH h IH ɪ IX ɨ IY i JH dʒ K k L l M m N n NG ŋ OW oʊ OY ɔɪ P p Q ʔ R ɹ S s SH ʃ T t TH θ UH ʊ UW u V v W w \
    Y j Z z ZH ʒ";

/// A phone of the CMU dictionary, in either case and with any stress, in IPA.
pub(super) fn from_arpabet(name: &str) -> Option<&'static str> {
    let words = ARPABET.split(' ');
    let name = name.to_ascii_uppercase();
    let bare = if name == "AH0" { "AX" } else { name.trim_end_matches(['0', '1', '2']) };
    words.clone().zip(words.skip(1)).step_by(2).find(|pair| pair.0 == bare).map(|pair| pair.1)
}

/// SAMPA's letters that are not IPA's own. Other letters stay.
pub(super) fn from_sampa(name: &str) -> String {
    let letter = |letter: char| {
        let mut pairs = "@629{AEIOUYVQ3SZCXNRTDBGHJL?:".chars().zip("əɐøœæɑɛɪɔʊʏʌɒɜʃʒçχŋʁθðβɣɥɲʎʔː".chars());
        pairs.find(|pair| pair.0 == letter).map_or(letter, |pair| pair.1)
    };
    name.chars().map(letter).collect()
}
