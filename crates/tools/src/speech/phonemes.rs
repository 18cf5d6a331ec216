//! From text to phones, by espeak-ng or MeCab. They run as programs of their own, because of their size and licence.

use std::io;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use kinerig_anim::Diagnostic;

use super::kana;
use super::language::Language;
use super::sounds::{PhoneClass, Token};

const DICTIONARY: &str = "/var/lib/mecab/dic/open-jtalk/naist-jdic";
const DICTIONARY_VARIABLE: &str = "KINERIG_MECAB_DICTIONARY";

/// What cannot be read is left out, with a warning. An error means that a program is missing or has failed.
pub(super) fn phonemise(
    text: &str,
    language: Language,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Token>, Diagnostic> {
    let text = text.replace(|letter: char| letter.is_control() && letter != '\n', " ");
    match language {
        Language::Japanese => mecab(&text, warnings),
        _ => espeak(&text, language),
    }
}

/// What espeak-ng and MeCab give as their versions, as far as they are installed.
pub fn phonemiser_versions() -> String {
    let version = |program: &str| run(Command::new(program).arg("--version"), "", program).unwrap_or_default();
    // espeak-ng goes on to say where its data is, which may differ between the machines of a cluster.
    let espeak = version("espeak-ng");
    format!("{}; {}", espeak.split("Data at").next().unwrap_or_default().trim(), version("mecab").trim())
}

fn run(command: &mut Command, input: &str, package: &str) -> Result<String, Diagnostic> {
    let program = command.get_program().to_string_lossy().into_owned();
    let failed = |cause: &dyn std::fmt::Display| Diagnostic::error(format!("`{program}` failed: {cause}"));
    // A file, since a long text would fill both pipes.
    let file = tempfile::tempfile().and_then(|mut file| writeln!(file, "{input}").and(file.rewind()).map(|()| file));
    let output = command.stdin(file.map_err(|error| failed(&error))?).output().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => missing(&format!("`{program}`"), package),
        _ => failed(&error),
    })?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(failed(&String::from_utf8_lossy(&output.stderr).trim())),
    }
}

fn missing(what: &str, package: &str) -> Diagnostic {
    Diagnostic::error(format!("{what} is not installed"))
        .with_help(format!("on Debian and Ubuntu: apt install {package}"))
}

fn espeak(text: &str, language: Language) -> Result<Vec<Token>, Diagnostic> {
    let voice = if language == Language::English { "en-us" } else { language.code() };
    // Words in capitals may be spelt out.
    let text = if text.contains(char::is_lowercase) { text.to_owned() } else { text.to_lowercase() };
    let arguments = ["-q", "-b", "1", "--ipa", "--sep=_", "--stdin", "-v", voice];
    let mut tokens = Vec::new();
    for clause in run(Command::new("espeak-ng").args(arguments), &text, "espeak-ng")?.lines() {
        for word in clause.split_whitespace() {
            // Brackets mark a word of another language.
            let word: String = word.split(['(', ')']).step_by(2).collect();
            for name in word.split('_').map(|name| name.replace(['ˈ', 'ˌ', '-'], "")) {
                let follows_vowel = matches!(tokens.last(), Some(Token::Phone(last)) if is_vowel(last));
                let name = match (language, name.as_str()) {
                    (Language::English, "ɜː") => "ɝ",
                    (Language::English, "r") => "ɹ",
                    (Language::German, "ɜ") => "ɐ",
                    (Language::German, "ɾ") if follows_vowel => "ɐ̯",
                    (Language::German, "ɾ" | "r") => "ʁ",
                    (Language::German, "ɔø") => "ɔʏ",
                    (Language::German, "y") => "ʏ",
                    // What espeak-ng 1.51 has no IPA for.
                    (Language::German, "??") => "ʊɐ̯",
                    (_, name) => name,
                };
                tokens.extend(
                    name.contains(|letter| PhoneClass::of(letter).is_some()).then(|| Token::Phone(name.into())),
                );
            }
            tokens.push(Token::WordEnd);
        }
        tokens.push(Token::ClauseEnd);
    }
    Ok(tokens)
}

fn is_vowel(phone: &str) -> bool {
    phone.chars().find_map(PhoneClass::of).is_some_and(PhoneClass::is_vowel)
}

fn mecab(text: &str, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Token>, Diagnostic> {
    const PACKAGES: &str = "mecab open-jtalk-mecab-naist-jdic";
    let dictionary = std::env::var_os(DICTIONARY_VARIABLE).map_or(DICTIONARY.into(), PathBuf::from);
    if !dictionary.join("sys.dic").is_file() {
        let note = format!("looked in {}, which {DICTIONARY_VARIABLE} changes", dictionary.display());
        return Err(missing("MeCab's dictionary", PACKAGES).with_note(note));
    }
    // The package lacks the settings that MeCab wants beside a dictionary.
    let folder = tempfile::tempdir().and_then(|folder| {
        for name in ["sys.dic", "unk.dic", "char.bin", "matrix.bin"] {
            #[cfg(unix)]
            std::os::unix::fs::symlink(dictionary.canonicalize()?.join(name), folder.path().join(name))?;
            #[cfg(not(unix))]
            std::fs::copy(dictionary.join(name), folder.path().join(name))?;
        }
        std::fs::write(folder.path().join("dicrc"), "cost-factor = 800\nbos-feature = BOS/EOS,*,*,*,*,*,*,*,*\n")?;
        Ok(folder)
    });
    let folder = folder.map_err(|error| Diagnostic::error(format!("cannot set up MeCab's dictionary: {error}")))?;
    let mut command = Command::new("mecab");
    command.arg("-d").arg(folder.path()).arg("-r").arg(folder.path().join("dicrc")).args(["-b", "4000000"]);
    let mut tokens = Vec::new();
    let mut reading = String::new();
    for line in run(&mut command, &kana::with_numerals(text), PACKAGES)?.lines() {
        let (word, features) = line.split_once('\t').unwrap_or(("。", ""));
        match features.split(',').nth(8).unwrap_or(word) {
            spoken if spoken.contains(kana::is_kana) && !spoken.contains(kana::is_kanji) => {
                reading += &format!("{spoken} ")
            }
            _ if !word.contains(char::is_alphanumeric) => reading.push('。'),
            _ => {
                tokens.extend(kana::read(&std::mem::take(&mut reading)));
                match word.is_ascii().then(|| espeak(word, Language::English).ok()).flatten() {
                    Some(english) => tokens.extend(english),
                    None => warnings.push(
                        Diagnostic::warning(format!("`{word}` has no known reading")).with_help("write it in kana"),
                    ),
                }
            }
        }
    }
    tokens.extend(kana::read(&reading));
    Ok(tokens)
}
