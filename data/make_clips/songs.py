"""The scores of the two pieces. Times are in beats, in 4/4; pitches are MIDI note numbers."""

from collections.abc import Iterator
from dataclasses import dataclass

BEATS_PER_BAR = 4
SEMITONES = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
ACCIDENTALS = {"": 0, "#": 1, "b": -1}

# General MIDI programs, counted from zero, and percussion keys.
BRIGHT_PIANO, STEEL_GUITAR, OVERDRIVEN_GUITAR, SLAP_BASS = 1, 25, 29, 36
CHOIR_AAHS, SOLO_VOX, POLYSYNTH, STANDARD_KIT = 52, 85, 90, 0
KICK, SNARE, CLOSED_HAT, OPEN_HAT, CRASH = 36, 38, 42, 46, 49
TOMS = (50, 47, 45, 43)


@dataclass(frozen=True)
class Note:
    start: float
    length: float
    pitch: int
    velocity: int
    lag: float = 0.0  # seconds behind the other notes on this beat, as in a strum


@dataclass(frozen=True)
class Stem:
    name: str
    tempo: float  # beats per minute
    program: int
    notes: list[Note]
    sung: bool = False
    percussion: bool = False


def pitch(name: str) -> int:
    """Convert a name such as F#4 to a MIDI note number."""
    return 12 * (int(name[-1]) + 1) + SEMITONES[name[0]] + ACCIDENTALS[name[1:-1]]


def chords(*spellings: str) -> list[list[int]]:
    return [[pitch(name) for name in spelling.split()] for spelling in spellings]


def melody(score: str, velocity: int, legato: float = 0.97) -> list[Note]:
    """Read `pitch:beats` tokens, with `-` for a rest and `|` between bars."""
    notes = []
    for bar, tokens in enumerate(score.split("|")):
        beat = float(bar * BEATS_PER_BAR)
        for token in tokens.split():
            name, beats = token.split(":")
            if name != "-":
                notes.append(Note(beat, float(beats) * legato, pitch(name), velocity))
            beat += float(beats)
        if beat != (bar + 1) * BEATS_PER_BAR:
            raise ValueError(f"bar {bar + 1} does not have {BEATS_PER_BAR} beats: {tokens}")
    return notes


def hits(pattern: str, bar: int) -> Iterator[tuple[float, float, str]]:
    """Yield start, length and symbol of each hit in a one-bar grid; `.` holds the last hit."""
    step = BEATS_PER_BAR / len(pattern)
    slots = [slot for slot, symbol in enumerate(pattern) if symbol != "."]
    for slot, end in zip(slots, [*slots[1:], len(pattern)], strict=True):
        yield bar * BEATS_PER_BAR + slot * step, (end - slot) * step, pattern[slot]


def strum(progression: list[list[int]], patterns: list[str], string_lag: float) -> list[Note]:
    """Strum one chord a bar: D is a downstroke, U an upstroke and x a damped stroke."""
    notes = []
    for bar, chord in enumerate(progression):
        strokes = {
            "D": (chord, 0.98, 100),
            "U": (chord[::-1][:4], 0.98, 84),
            "x": (chord[:2], 0.55, 80),
        }
        for start, length, symbol in hits(patterns[bar % len(patterns)], bar):
            strings, held, velocity = strokes[symbol]
            notes += [
                Note(start, length * held, string, velocity, order * string_lag)
                for order, string in enumerate(strings)
            ]
    return notes


def keyboard(progression: list[list[int]], patterns: list[str], velocity: int) -> list[Note]:
    """Play one chord a bar: C is the whole chord and a digit one of its notes."""
    notes = []
    for bar, chord in enumerate(progression):
        for start, length, symbol in hits(patterns[bar % len(patterns)], bar):
            keys = chord if symbol == "C" else [chord[int(symbol)]]
            notes += [Note(start, length * 0.9, key, velocity) for key in keys]
    return notes


def rock_beat(bars: int) -> list[Note]:
    """Play a backbeat with ghost notes, and a tom fill and a crash every four bars."""
    sounds = {
        "k": (KICK, 105),
        "S": (SNARE, 112),
        "s": (SNARE, 55),
        "H": (CLOSED_HAT, 108),
        "h": (CLOSED_HAT, 84),
        "o": (OPEN_HAT, 98),
        "c": (CRASH, 100),
    } | {str(index): (tom, 100) for index, tom in enumerate(TOMS)}
    phrase = [
        ("k.....k.k.......", "....S.......S...", "c...H.h.H.h.H.h."),
        ("k.....k...k.....", "....S..s....S..s", "H.h.H.h.H.h.H.o."),
        ("k..k....k.k.....", "....S....s..S...", "H.h.H.hhH.h.H.h."),
        ("k.....k.k.......", "....S.....SS0123", "H.h.H.h.o......."),
    ]
    return [
        Note(start, length * 0.9, *sounds[symbol])
        for bar in range(bars)
        for pattern in phrase[bar % len(phrase)]
        for start, length, symbol in hits(pattern, bar)
    ]


def song1() -> list[Stem]:
    """A folk-pop verse in G major: G, Em7, Cadd9, Am7, D, G."""
    tempo = 104
    guitar_chords = chords(
        "G2 B2 D3 G3 D4 G4", "E2 B2 E3 G3 D4 G4", "C3 E3 G3 D4 G4",
        "A2 E3 G3 C4 E4", "D3 A3 D4 F#4", "G2 B2 D3 G3 B3 G4",
    )  # fmt: skip
    piano_chords = chords(
        "G3 D4 B4 D5 G5", "E3 E4 B4 D5 G5", "C3 E4 C5 E5 G5",
        "A3 E4 C5 E5 A5", "D3 F#4 A4 D5 F#5", "G3 D4 B4 G5 B5",
    )  # fmt: skip
    tune = """
        -:.5 D4:.5 G4:.5 A4:.5 B4:1.5 A4:.5 | G4:.75 E4:.25 G4:.5 B4:1.75 -:.75 |
        C5:.5 B4:.5 G4:.5 E4:1 G4:.5 D5:1 | C5:1.5 B4:.5 A4:1.25 -:.25 E4:.5 |
        F#4:.5 A4:1 D5:1 C5:.5 A4:.5 F#4:.5 | A4:.5 G4:3 -:.5
    """
    bass_line = """
        G2:1.5 G2:.5 D2:1 G2:.5 F#2:.5 | E2:1.5 E3:.5 B2:1 E2:.5 D2:.5 |
        C2:1.5 C3:.5 G2:1 C3:.5 B2:.5 | A2:1.5 E2:.5 A2:.5 B2:.5 C3:.5 C#3:.5 |
        D3:1.5 A2:.5 D2:1 E2:.5 F#2:.5 | G2:1 D3:.5 B2:.5 G2:2
    """
    guitar = strum(guitar_chords, ["D.DU.UDU", "D.DUxUD."], string_lag=0.009)
    piano = keyboard(piano_chords, ["C.23C.42", "C..C.342", "C124C.3."], velocity=104)
    return [
        Stem("song1_guitar", tempo, STEEL_GUITAR, guitar),
        Stem("song1_vocals", tempo, CHOIR_AAHS, melody(tune, 104), sung=True),
        Stem("song1_piano", tempo, BRIGHT_PIANO, piano),
        Stem("song1_bass", tempo, SLAP_BASS, melody(bass_line, 104, legato=0.9)),
    ]


def song2() -> list[Stem]:
    """A synth-rock chorus in F minor: Fm, Db, Ab, Eb, Bbm, C, Fm."""
    tempo = 122
    power_chords = chords(
        "F2 C3 F3", "Db3 Ab3 Db4", "Ab2 Eb3 Ab3", "Eb3 Bb3 Eb4",
        "Bb2 F3 Bb3", "C3 G3 C4", "F2 C3 F3",
    )  # fmt: skip
    synth_chords = chords(
        "F4 Ab4 C5 F5", "F4 Ab4 Db5 F5", "Eb4 Ab4 C5 Eb5", "Eb4 G4 Bb4 G5",
        "F4 Bb4 Db5 F5", "E4 G4 C5 E5", "F4 Ab4 C5 Ab5",
    )  # fmt: skip
    tune = """
        C4:1 C4:.5 Eb4:.5 F4:1.5 -:.5 | Ab4:1 F4:.5 Eb4:.5 F4:1 Db4:1 |
        C4:1.5 -:.5 Ab3:.5 C4:.5 Eb4:1 | G4:1.5 F4:.5 Eb4:1.5 -:.5 |
        Db4:.5 F4:.5 Bb4:1.5 Ab4:.5 F4:1 | G4:1.5 E4:.5 C4:1 -:.5 E4:.5 | G4:.5 F4:3.5
    """
    guitar = strum(power_chords, ["D.xDxxDU", "DxxD.xD."], string_lag=0.004)
    synth = keyboard(synth_chords, ["C..2.13.C..0.23.", "0.23.1C..3.2C.1."], velocity=100)
    return [
        Stem("song2_guitar", tempo, OVERDRIVEN_GUITAR, guitar),
        Stem("song2_synth", tempo, POLYSYNTH, synth),
        Stem("song2_vocals", tempo, SOLO_VOX, melody(tune, 104), sung=True),
        Stem("song2_drums", tempo, STANDARD_KIT, rock_beat(len(power_chords)), percussion=True),
    ]
