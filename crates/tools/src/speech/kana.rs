//! Japanese readings.

use kinerig_anim::CollectVec;

use super::sounds::Token;

/// A consonant, and its kana for the five vowels.
const ROWS: [(&str, &str); 16] = [
    ("", "アイウエオ"),
    ("k", "カキクケコ"),
    ("ɡ", "ガギグゲゴ"),
    ("s", "サ・スセソ"),
    ("z", "ザ・ズゼゾ"),
    ("t", "タ・・テト"),
    ("d", "ダ・・デド"),
    ("n", "ナニヌネノ"),
    ("h", "ハ・・ヘホ"),
    ("b", "バビブベボ"),
    ("p", "パピプペポ"),
    ("m", "マミムメモ"),
    ("j", "ヤ・ユ・ヨ"),
    ("ɾ", "ラリルレロ"),
    ("w", "ワ・・・・"),
    ("", "・ヰ・ヱヲ"),
];
/// The kana whose consonant is not their row's, each with its vowel.
const IRREGULAR: [(char, &str, usize); 9] = [
    ('シ', "ɕ", 1),
    ('ジ', "dʑ", 1),
    ('ヂ', "dʑ", 1),
    ('チ', "tɕ", 1),
    ('ツ', "ts", 2),
    ('ヅ', "z", 2),
    ('ヒ', "ç", 1),
    ('フ', "ɸ", 2),
    ('ヴ', "b", 2),
];
const VOWELS: [&str; 5] = ["a", "i", "ɯ", "e", "o"];

pub(super) fn is_kana(letter: char) -> bool {
    matches!(letter, 'ぁ'..='ゖ' | 'ァ'..='ヶ' | 'ー')
}

pub(super) fn is_kanji(letter: char) -> bool {
    matches!(letter, '\u{3400}'..='\u{9fff}')
}

/// Spaces end words, and `。` clauses. A small `ッ` only holds the next consonant, which alignment finds by itself.
pub(super) fn read(kana: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let phone = |name: &str| Token::Phone(name.to_owned());
    for letter in kana.chars() {
        let letter = if matches!(letter, 'ぁ'..='ゖ') {
            char::from_u32(letter as u32 + 0x60).unwrap_or(letter)
        } else {
            letter
        };
        let place = |row: &str| row.chars().position(|known| known == letter && letter != '・');
        let regular = ROWS.iter().find_map(|&(consonant, row)| Some((consonant, place(row)?)));
        let irregular = IRREGULAR.iter().find(|known| known.0 == letter).map(|known| (known.1, known.2));
        if let Some((consonant, vowel)) = regular.or(irregular) {
            // `ン` takes the place of the consonant after it.
            let last = tokens.iter_mut().rfind(|token| **token != Token::WordEnd).filter(|last| **last == phone("ɴ"));
            match (last, consonant) {
                (Some(last), "p" | "b" | "m") => *last = phone("m"),
                (Some(last), "k" | "ɡ") => *last = phone("ŋ"),
                _ => {}
            }
            tokens.extend([consonant, VOWELS[vowel]].into_iter().filter(|name| !name.is_empty()).map(phone));
        } else if let Some(vowel) = place("ァィゥェォ").or(place("ャ・ュ・ョ")) {
            let last = tokens.pop_if(|last| VOWELS.iter().any(|vowel| *last == phone(vowel)));
            let follows = |names: &[&str]| names.iter().any(|name| tokens.last() == Some(&phone(name)));
            let is_bare =
                last == Some(phone("ɯ")) && (follows(&VOWELS) || !matches!(tokens.last(), Some(Token::Phone(_))));
            let glides = place("ャュョ").is_some() && !follows(&["ɕ", "dʑ", "tɕ", "ç"]);
            tokens.extend(
                is_bare.then(|| phone("w")).into_iter().chain(glides.then(|| phone("j"))).chain([phone(VOWELS[vowel])]),
            );
        } else {
            tokens.extend(match letter {
                'ン' => Some(phone("ɴ")),
                ' ' => Some(Token::WordEnd),
                '。' => Some(Token::ClauseEnd),
                _ => None,
            });
        }
    }
    tokens
}

/// The dictionary reads no digits, so they become kanji.
pub(super) fn with_numerals(text: &str) -> String {
    let digit =
        |letter: &char| "0123456789０１２３４５６７８９".chars().position(|known| known == *letter).map(|at| at % 10);
    let letters = text.chars().collect_vec();
    let mut written = String::new();
    for run in letters.chunk_by(|a, b| digit(a).is_some() == digit(b).is_some()) {
        let digits: Vec<usize> = run.iter().filter_map(digit).collect_vec();
        let numeral = |digit: usize| "零一二三四五六七八九".chars().nth(digit);
        if digits.is_empty() {
            written.extend(run);
        } else if digits.len() > 12 || digits[0] == 0 {
            written.extend(digits.iter().filter_map(|&digit| numeral(digit)));
        } else {
            for (group, digits) in
                digits.rchunks(4).enumerate().rev().filter(|(_, digits)| digits.iter().any(|&digit| digit > 0))
            {
                for (power, &digit) in digits.iter().rev().enumerate().rev().filter(|(_, digit)| **digit > 0) {
                    written.extend(numeral(digit).filter(|_| digit > 1 || power == 0));
                    written += ["", "十", "百", "千"][power];
                }
                written += ["", "万", "億"][group];
            }
        }
    }
    written
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kana_and_numbers_are_read() {
        let name = |token| if let Token::Phone(name) = token { name } else { "|".into() };
        let spoken = |kana: &str| read(kana).into_iter().map(name).collect::<Vec<_>>().join(" ");
        assert_eq!(spoken("キャンプ でんき"), "k j a m p ɯ | d e ŋ k i");
        assert_eq!(spoken("シャッター ファン ウィ"), "ɕ a t a | ɸ a ɴ | w i");
        assert_eq!(with_numerals("25個、１００１０円、007"), "二十五個、一万十円、零零七");
    }
}
