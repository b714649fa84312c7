"""Make the eight speech clips with Piper text-to-speech."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import soxr
from clip import SAMPLE_RATE, Signal, seed_for, write_clip
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice, SynthesisConfig

CLIP_SECONDS = 10.0
TAIL_SECONDS = 0.1
PAUSE_SECONDS = (0.2, 0.4)
FIT_TOLERANCE_SECONDS = 0.2
MAX_TAKES = 12

VOICE_REPO = "rhasspy/piper-voices"
LJSPEECH = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
CORI = "en/en_GB/cori/high/en_GB-cori-high.onnx"
JOHN = "en/en_US/john/medium/en_US-john-medium.onnx"


@dataclass(frozen=True)
class Reading:
    """One clip. Its text is paced to fill the clip, so a longer text is spoken faster."""

    name: str
    model: str
    pitch_ratio: float  # scales pitch and formants together
    start_seconds: float
    text: str


READINGS = (
    Reading("female1", LJSPEECH, 1.0, 0.10,
            "The ferry left the harbour just before sunrise. Most passengers stayed inside with "
            "their coffee, while a few of us watched the cliffs vanish in the fog."),
    Reading("female2", CORI, 1.0, 0.35,
            "If you want a good loaf, give the dough plenty of time. Fold it gently every half "
            "hour, then leave it somewhere cool until the kitchen is quiet and the oven is free."),
    Reading("female3", LJSPEECH, 0.94, 0.25,
            "Nobody had wound the station clock for years. When the roof was finally repaired, "
            "the builders found a family of owls asleep behind its face."),
    Reading("female4", CORI, 1.06, 0.05,
            "Our orchard gave more pears than usual this autumn. We filled every jar in the "
            "house, sold six boxes at the market, and still had enough for the whole village."),
    Reading("male1", JOHN, 1.0, 0.20,
            "Follow the gravel path as far as the wooden bridge. From there the trail climbs "
            "sharply through the pines, so fill your bottles before you cross."),
    Reading("male2", JOHN, 0.94, 0.45,
            "A cold front will reach the coast on Thursday evening. Expect heavy showers at "
            "first, with clear skies and a light frost by morning."),
    Reading("male3", JOHN, 1.05, 0.15,
            "She took the old radio apart on the garage floor. Each screw went into a numbered "
            "cup, and by midnight the speaker was playing jazz from a distant city."),
    Reading("male4", JOHN, 1.10, 0.30,
            "The museum keeps its largest maps in a room downstairs. Some show islands that "
            "never existed, copied with great care from one edition to the next for a century."),
)  # fmt: skip


def load_voice(model: str, seed: int) -> PiperVoice:
    """Load a voice on one thread, with the random nodes of its graph seeded."""
    config = Path(hf_hub_download(VOICE_REPO, f"{model}.json")).read_text(encoding="utf-8")
    onnxruntime.set_seed(seed)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    network = onnxruntime.InferenceSession(
        hf_hub_download(VOICE_REPO, model), options, providers=["CPUExecutionProvider"]
    )
    return PiperVoice(network, PiperConfig.from_dict(json.loads(config)))


def trim_silence(sentence: Signal) -> Signal:
    """Cut what lies 40 dB under the peak at either end, leaving a faded 30 ms margin."""
    margin = round(0.03 * SAMPLE_RATE)
    loud = np.flatnonzero(np.abs(sentence) > 0.01 * np.abs(sentence).max())
    trimmed = sentence[max(0, loud[0] - margin) : loud[-1] + margin].copy()
    fade = np.linspace(0, 1, margin // 3)
    trimmed[: len(fade)] *= fade
    trimmed[-len(fade) :] *= fade[::-1]
    return trimmed


def speak(voice: PiperVoice, reading: Reading, length_scale: float) -> Signal:
    """Return one take of the text, with a pause between sentences."""
    rng = np.random.default_rng(seed_for(reading.name))
    config = SynthesisConfig(length_scale=length_scale, normalize_audio=False)
    parts: list[Signal] = []
    for chunk in voice.synthesize(reading.text, config):
        pause = rng.uniform(*PAUSE_SECONDS) if parts else reading.start_seconds
        # Declaring a different input rate shifts pitch and formants alike.
        sentence = soxr.resample(
            chunk.audio_float_array.astype(np.float64),
            chunk.sample_rate * reading.pitch_ratio,
            SAMPLE_RATE,
            quality="VHQ",
        )
        parts += [np.zeros(round(pause * SAMPLE_RATE)), trim_silence(sentence)]
    return np.concatenate(parts)


def fill_clip(reading: Reading) -> Signal:
    """Adjust the speaking rate until the last word ends just before the clip does."""
    voice = load_voice(reading.model, seed_for(reading.name))
    target_seconds = CLIP_SECONDS - TAIL_SECONDS - FIT_TOLERANCE_SECONDS / 2
    length_scale = reading.pitch_ratio
    for _ in range(MAX_TAKES):
        take = speak(voice, reading, length_scale)
        seconds = len(take) / SAMPLE_RATE
        if abs(seconds - target_seconds) <= FIT_TOLERANCE_SECONDS / 2:
            print(f"{reading.name}: length scale {length_scale / reading.pitch_ratio:.2f}")
            return take
        length_scale *= target_seconds / seconds
    raise RuntimeError(f"{reading.name}: no take fits {CLIP_SECONDS} s; change the text's length")


def main() -> None:
    for reading in READINGS:
        write_clip(reading.name, fill_clip(reading), CLIP_SECONDS)


if __name__ == "__main__":
    main()
