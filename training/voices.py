"""Writes synthetic speech with its text, for `kinerig speech-train`.

It needs Debian's espeak-ng, flite, wamerican, wfrench and wngerman, and PyPI's huggingface_hub, numpy and onnxruntime.
"""

import argparse
import csv
import json
import random
import subprocess
import unicodedata
import wave
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

Speak = Callable[[str, Path], None]

DICTIONARIES = {"en": "american-english", "fr": "french", "de": "ngerman"}
SHORT_WORDS = {
    "en": "the of and a to in is you that it he was for on are with they I be this have from or by we my me up but so"
    " what when she would there do if will much about them put some now how go who good think just our boy where",
    "fr": "le de un et à il ne je son que se qui ce dans en du elle au pour pas vous par sur plus me on mon lui nous"
    " comme mais avec tout bien où sans tu deux moi même peu chez oui bon",
    "de": "der die und in den von zu das mit sich des auf für ist im dem nicht ein als auch es an aus er hat nach"
    " bei um am noch wie über so zum war nur aber vor bis mehr durch man schon ja neu",
}
PIPER = ["en_US/ljspeech/medium", "en_US/john/medium", "en_GB/cori/high"]
FLITE = ["rms", "awb", "kal16"]
ESPEAK = {"en": "en-us", "fr": "fr", "de": "de"}


def sentences(language: str, chance: random.Random) -> Iterator[str]:
    """Words at random, so that a model cannot learn which sound comes next."""
    listed = Path("/usr/share/dict", DICTIONARIES[language]).read_text(encoding="utf-8").split()
    words = [word for word in listed if word.isalpha() and word.islower() and 3 <= len(word) <= 8]
    while True:
        count = chance.randint(5, 12)
        line = [chance.choice(chance.choice([words, SHORT_WORDS[language].split()])) for _ in range(count)]
        line[chance.randrange(count - 1)] += chance.choice(["", ","])
        yield " ".join(line) + chance.choice("..?!")


def piper(voice: str, chance: random.Random) -> Speak:
    name = f"en/{voice}/{voice.replace('/', '-')}.onnx"
    model, settings = (hf_hub_download("rhasspy/piper-voices", file) for file in (name, f"{name}.json"))
    config = json.loads(Path(settings).read_text(encoding="utf-8"))
    session = onnxruntime.InferenceSession(model)

    def speak(text: str, path: Path) -> None:
        command = ["espeak-ng", "-q", "--ipa", "-v", config["espeak"]["voice"], text]
        clauses = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout.splitlines()
        letters = unicodedata.normalize("NFD", ", ".join(clause.strip() for clause in clauses) + text[-1])
        numbers = config["phoneme_id_map"]
        spaced = "^_" + "".join(f"{letter}_" for letter in letters if letter in numbers) + "$"
        ids = np.array([[numbers[letter][0] for letter in spaced]], dtype=np.int64)
        scales = np.array([0.667, chance.uniform(0.8, 1.15), 0.8], dtype=np.float32)
        feed = {"input": ids, "input_lengths": np.array([ids.size], dtype=np.int64), "scales": scales}
        samples = np.pad(session.run(None, feed)[0].ravel(), 3000)
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, config["audio"]["sample_rate"], 0, "NONE", ""))
            file.writeframes((samples / np.abs(samples).max() * 24000).astype("<i2").tobytes())

    return speak


def flite(voice: str) -> Speak:
    def speak(text: str, path: Path) -> None:
        subprocess.run(["flite", "-voice", voice, "-t", text, "-o", path], check=True)

    return speak


def espeak(language: str, chance: random.Random) -> Speak:
    def speak(text: str, path: Path) -> None:
        voice = ESPEAK[language] + chance.choice(["", "+m1", "+m2", "+m3", "+f1", "+f2", "+f4", "+klatt"])
        subprocess.run(["espeak-ng", "-v", voice, "-s", str(chance.randint(140, 200)), "-w", path, text], check=True)

    return speak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, chance = parser.parse_args().folder, random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    voices = [(voice.split("/")[1], "en", 90 if "high" in voice else 170, piper(voice, chance)) for voice in PIPER]
    voices += [(voice, "en", 70, flite(voice)) for voice in FLITE]
    voices += [(f"espeak-{language}", language, 50, espeak(language, chance)) for language in ESPEAK]
    with (folder / "lines.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "speaker", "lang", "transcript"])
        for name, language, count, speak in voices:
            for number, text in zip(range(count), sentences(language, chance), strict=False):
                speak(text, folder / f"{name}-{number}.wav")
                table.writerow([f"{name}-{number}.wav", name, language, text])


if __name__ == "__main__":
    main()
