"""Faulty channels, separate recorders and lapel microphones."""

import warnings
from functools import cache

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

import bss_methods as bss
from bss_methods.audio import sound_files
from bss_methods.audio.tracks import Tracks
from bss_methods.recordings.mending import faults_in_words
from bss_methods.recordings.survey import Survey
from bss_methods.scenes.mixing import convolve
from tests.helpers import RATE, easy_scene, encoded, relative_error

pytestmark = pytest.mark.filterwarnings("error::bss_methods.RecordingWarning")
PAIR, TALKERS = easy_scene()
ARRAY = easy_scene(2, 4)[0]
TIME = np.arange(PAIR.shape[1]) / RATE
HISS = np.random.default_rng(0).normal(size=len(TIME))
BITS = np.repeat(np.random.default_rng(0).choice([1000, 2000], len(TIME) // 8), 8)
FAULTY = {
    "dead": (0 * TIME, "channel 3 is silent"),
    "dither": (HISS / 2**15, "channel 3 holds steady noise"),
    "hiss": (0.1 * HISS, "channel 3 holds steady noise"),
    "buzz": (ARRAY[2] + 2 * (TIME * 50 % 1 - 0.5), "channel 3 holds steady noise"),
    "timecode": (np.sign(np.sin(2 * np.pi * BITS.cumsum() / RATE + 0.1)), "channel 3 holds steady"),
    "copy": (-0.5 * ARRAY[0] + HISS / 2**15, "channels 1 and 3 are identical"),
}


def separate(mixture, **settings):
    return bss.separate(mixture, RATE, n_iter=24, **settings)


def survey(mixture):
    return Survey(Tracks.of(mixture), RATE, 0, range(1, 9))


def on_another_clock(signal, seconds, ppm):
    signal = soxr.resample(signal, RATE, RATE * (1 + ppm * 1e-6))
    return Tracks.of([signal]).read(-round(seconds * RATE), len(signal) + 99)[0]


@cache
def synchronised_sdr():
    return bss.evaluate(TALKERS, separate(PAIR)).sdr.mean()


@pytest.mark.parametrize("kind", FAULTY)
def test_a_faulty_channel_is_left_out(kind):
    channel, note = FAULTY[kind]
    with pytest.warns(bss.RecordingWarning, match=f"{note}.*left out") as caught:
        sources = separate([*ARRAY[:2], channel, ARRAY[3]])
    np.testing.assert_array_equal(sources, separate(ARRAY[[0, 1, 3]]))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("kind", ["dead", "dither", "hiss", "timecode", "copy"])
def test_too_few_channels_remain(kind):
    with pytest.raises(bss.BSSError, match="too few channels remain"):
        separate([ARRAY[0], FAULTY[kind][0]])


def test_a_faulty_reference_gives_way_to_the_next():
    with pytest.warns(bss.RecordingWarning) as caught:
        sources = separate([HISS / 2**15, *PAIR])
    assert "given at microphone 2" in str(caught[-1].message)
    np.testing.assert_array_equal(sources, separate(PAIR))


@pytest.mark.parametrize("gain", [1, 0.6, 0.25])
def test_panned_mono_as_mp3_is_a_copy(gain, tmp_path):
    path = encoded(tmp_path / "a.mp3", PAIR[0] * [[1], [gain]], "libmp3lame")
    with pytest.raises(bss.BSSError, match="channels 1 and 2 are identical"):
        separate(sound_files.read(path)[0])


def test_a_published_method_gets_a_warning_and_the_recording_as_it_is():
    seen, mixture = [], np.array([PAIR[0], np.roll(PAIR[1], 1600), 0.1 * HISS])

    def hers(signals, rate):
        seen.append(signals)
        return signals

    with pytest.warns(bss.RecordingWarning) as caught:
        bss.separate(mixture, RATE, hers)
    np.testing.assert_array_equal(seen, [mixture])
    assert [str(warning.message).partition(";")[0] for warning in caught] == [
        "channel 3 holds steady noise, such as hiss, hum or timecode",
        "channel 2 is 100 ms late",
    ]


@given(st.floats(-1.5, 1.5), st.floats(10, 200), st.sampled_from([-1, 1]))
def test_a_clock_is_measured(seconds, ppm, sign):
    found = survey([PAIR[0], on_another_clock(PAIR[1], seconds, sign * ppm)]).clocks[1]
    assert found.drift * 1e6 == pytest.approx(sign * ppm, abs=1.5)
    assert found.offset == pytest.approx(seconds, abs=0.005)


@pytest.mark.parametrize(("seconds", "ppm"), [(0.1, 0), (0, 40), (3, -200), (0.01, 0)])
def test_a_clock_is_corrected(seconds, ppm):
    mixture = Tracks.of([PAIR[0], on_another_clock(PAIR[1], seconds, ppm)]).read()
    with warnings.catch_warnings(record=True, action="always") as caught:
        sources = separate(mixture)
    assert bss.evaluate(TALKERS, sources[:, : len(TIME)]).sdr.mean() > synchronised_sdr() - 1.5
    assert len(caught) == (seconds != 0.01)  # so short a delay could be the room's


def test_the_channels_of_one_recorder_share_its_clock():
    clocks = survey([*ARRAY[:2], *(on_another_clock(x, 0.5, 60) for x in ARRAY[2:])]).clocks
    assert list(clocks) == [2, 3]
    assert clocks[2] == clocks[3]


@given(st.integers(0, 10**6), st.sampled_from([0, 3, 50, 300]), st.booleans())
def test_a_sound_recording_raises_no_alarm(seed, most_delay, take_turns):
    rng, dry = np.random.default_rng(seed), TALKERS.copy()
    if take_turns:
        dry[0, 40_000:] = dry[1, :40_000] = 0
    responses = 0.01 * rng.normal(size=(2, 3, 2000)) * np.exp(-np.arange(2000) / 600)
    for n, m in np.ndindex(2, 3):
        responses[n, m, rng.integers(most_delay + 1)] += rng.uniform(0.4, 1)
    assert faults_in_words(survey(sum(map(convolve, dry, responses, strict=True)))) == []


def test_a_recorder_that_stops_early_costs_only_its_channel():
    mixture, talkers = (np.tile(each, 2) for each in easy_scene(2, 3))
    mixture[2, 100_000:] = 0
    assert bss.evaluate(talkers, separate(mixture, n_sources=2)).sdr.min() > 15


def test_each_lapel_microphone_gives_its_own_talker():
    room = 0.02 * np.random.default_rng(0).normal(size=3000) * np.exp(-np.arange(3000) / 800)
    room[40] = 0.2
    mixture = TALKERS + [convolve(talker, room[None])[0] for talker in TALKERS[::-1]]
    with pytest.warns(bss.RecordingWarning, match="given at microphone 2"):
        assert bss.evaluate(TALKERS, separate(mixture, ref_mic="best")).sdr.min() > 18
    assert bss.evaluate(TALKERS, separate(mixture)).sdr.min() < 10


def test_a_talker_who_is_absent_from_a_loop_back_track():
    echo = convolve(TALKERS[0], np.r_[np.zeros(100), 0.8, 0, 0.3][None])[0]
    with pytest.warns(bss.RecordingWarning, match="given at microphone 2"):
        sources = separate([TALKERS[0], echo + TALKERS[1]], ref_mic="best")
    scores = bss.evaluate(TALKERS, sources)
    assert scores.sdr.min() > 15
    assert not scores.lag.any()


def test_best_keeps_the_first_microphone_of_a_compact_array():
    np.testing.assert_array_equal(separate(PAIR, ref_mic="best"), separate(PAIR))


@pytest.mark.parametrize("method", ["mira", "ilrma", "fastmnmf"])
def test_all_gives_each_source_at_every_microphone(method):
    images = separate(PAIR, method=method, ref_mic="all")
    assert relative_error(images.sum(axis=0), PAIR) < 1e-3
    assert relative_error(images[:, 0], separate(PAIR, method=method)) < 1e-3
    orders = [bss.evaluate(TALKERS, images[:, m]).permutation.tolist() for m in range(2)]
    assert orders[0] == orders[1]
