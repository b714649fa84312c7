"""Make the eight music stems: perform the scores as MIDI and render them with FluidSynth."""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mido
import numpy as np
import soundfile
import soxr
from clip import SAMPLE_RATE, Signal, seed_for, write_clip
from songs import Stem, song1, song2

Event = tuple[float, mido.Message]  # time in seconds

CLIP_SECONDS = 14.0
LEAD_IN_SECONDS = 0.08
RENDER_RATE = 44_100
DEBIAN_SOUND_FONT = Path("/usr/share/sounds/sf2/FluidR3_GM.sf2")
TIMING_SPREAD_SECONDS = 0.008
VELOCITY_SPREAD = 6
PERCUSSION_CHANNEL = 9
EXPRESSION_CONTROL = 11
ALL_SOUND_OFF_CONTROL = 120
BEND_PER_SEMITONE = 4096
TICKS_PER_BEAT = 960
MIDI_TEMPO = 500_000  # the file's default; event times already hold the song's tempo


def sing(start: float, end: float, rng: np.random.Generator) -> Iterator[Event]:
    """Shape a note as a singer would: scoop up to it, swell, and let vibrato grow."""
    rate_hz, depth, scoop = rng.uniform(5.2, 6.0), rng.uniform(0.3, 0.5), rng.uniform(0.3, 0.9)
    for age in np.arange(0, end - start, 0.005):
        vibrato = depth * np.clip((age - 0.1) / 0.3, 0, 1) * np.sin(2 * np.pi * rate_hz * age)
        bend = round(BEND_PER_SEMITONE * (vibrato - scoop * np.exp(-age / 0.04)))
        fade = min(1, (end - start - age) / 0.05)
        swell = round(fade * (104 + 20 * np.sin(np.pi * age / (end - start))))
        yield start + age, mido.Message("pitchwheel", pitch=bend)
        yield start + age, mido.Message("control_change", control=EXPRESSION_CONTROL, value=swell)
    # The voice presets have a long release, which would ring on like reverb.
    yield end, mido.Message("control_change", control=ALL_SOUND_OFF_CONTROL)


def perform(stem: Stem) -> list[Event]:
    """Turn a score into time-ordered events with humanised timing and velocity."""
    rng = np.random.default_rng(seed_for(stem.name))
    beat_seconds = 60 / stem.tempo
    # Notes on one beat share their timing error, so a strum keeps its order.
    onsets = {
        beat: LEAD_IN_SECONDS + beat * beat_seconds + rng.normal(0, TIMING_SPREAD_SECONDS)
        for beat in sorted({note.start for note in stem.notes})
    }
    events: list[Event] = [(0.0, mido.Message("program_change", program=stem.program))]
    next_start: dict[int, float] = {}
    # Go backwards, so that each note can end before its key is struck again.
    for note in sorted(stem.notes, key=lambda note: note.start, reverse=True):
        start = onsets[note.start] + note.lag
        key = 0 if stem.sung else note.pitch  # a singer has one note at a time
        end = min(start + note.length * beat_seconds, next_start.get(key, np.inf) - 0.004)
        next_start[key] = start
        velocity = int(np.clip(rng.normal(note.velocity, VELOCITY_SPREAD), 1, 127))
        events.append((start, mido.Message("note_on", note=note.pitch, velocity=velocity)))
        events.append((end, mido.Message("note_off", note=note.pitch)))
        if stem.sung:
            events.extend(sing(start, end, rng))
    return sorted(events, key=lambda event: event[0])


def to_midi(stem: Stem) -> mido.MidiFile:
    channel = PERCUSSION_CHANNEL if stem.percussion else 0
    track = mido.MidiTrack()
    last_tick = 0
    for seconds, message in perform(stem):
        tick = mido.second2tick(seconds, TICKS_PER_BEAT, MIDI_TEMPO)
        track.append(message.copy(channel=channel, time=tick - last_tick))
        last_tick = tick
    return mido.MidiFile(ticks_per_beat=TICKS_PER_BEAT, tracks=[track])


def render(stem: Stem, sound_font: Path) -> Signal:
    """Render a stem without reverb or chorus, as 16 kHz mono."""
    with tempfile.TemporaryDirectory() as folder:
        midi_path, wave_path = Path(folder, "stem.mid"), Path(folder, "stem.wav")
        to_midi(stem).save(midi_path)
        options = f"-n -i -q --reverb=0 --chorus=0 -O float -r {RENDER_RATE}".split()
        subprocess.run(["fluidsynth", *options, "-F", wave_path, sound_font, midi_path], check=True)
        stereo, _ = soundfile.read(wave_path)
    return soxr.resample(stereo.mean(axis=1), RENDER_RATE, SAMPLE_RATE, quality="VHQ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sound-font", type=Path, default=DEBIAN_SOUND_FONT)
    sound_font = parser.parse_args().sound_font
    if not sound_font.is_file():
        parser.error(f"{sound_font} not found; install fluid-soundfont-gm or pass --sound-font")
    for stem in song1() + song2():
        write_clip(stem.name, render(stem, sound_font), CLIP_SECONDS)


if __name__ == "__main__":
    main()
