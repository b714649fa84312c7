"""Pauses, the room's decay and an empty top band."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
import scipy.signal

import bss_methods as bss
from bss_methods.audio.pauses import find_pauses, runs
from bss_methods.audio.sound_files import resample
from bss_methods.audio.stft import Stft
from bss_methods.driver import iterate
from bss_methods.registry import find_method
from bss_methods.scenes import sisec
from bss_methods.scenes.mixing import mix
from bss_methods.scenes.recipe import Recipe
from bss_methods.steps.decay import without_decays
from bss_methods.steps.empty_band import count_occupied_bins
from bss_methods.steps.pause_cut import explains
from tests.helpers import BLIND, RATE, easy_scene, improvement, random_spectrogram, relative_error

HALFWAY = 40_000
PLACES = np.repeat([0, HALFWAY, 2 * HALFWAY], [2 * RATE, RATE, 3 * RATE])
IS_PAUSE = np.insert(np.zeros(2 * HALFWAY, bool), PLACES, True)


def noise(n_samples, decibels, pole=0.0, seed=0):
    """Two channels of steady noise, at a level relative to the scene's."""
    white = np.random.default_rng(seed).normal(size=(2, n_samples))
    coloured = scipy.signal.lfilter([1], [1, -pole], white)
    return coloured / coloured.std() * easy_scene()[0].std() * 10 ** (decibels / 20)


FLOORS = {
    "zeros": np.zeros((2, len(IS_PAUSE))),
    "dither": np.round(np.random.default_rng(0).triangular(-1, 0, 1, (2, len(IS_PAUSE)))) / 2**15,
    "hiss": noise(len(IS_PAUSE), -45),
    "rumble": noise(len(IS_PAUSE), -45, pole=0.97),
    "hum": noise(len(IS_PAUSE), -70) + 3e-4 * np.sin(np.arange(len(IS_PAUSE)) * 100 * np.pi / RATE),
}


@cache
def paused_scene(floor="zeros"):
    """The easy scene with pauses before, halfway and after, and a floor throughout."""
    mixture, references = (np.insert(signals, PLACES, 0, axis=1) for signals in easy_scene())
    return mixture + FLOORS[floor], references


def spectrogram_of(signals, rate=RATE, window="hamming"):
    n_fft = 4 * round(0.064 * rate)
    return Stft(n_fft, n_fft // 4, window, rate, signals.shape[1]).forward(signals)


@pytest.mark.parametrize("floor", FLOORS)
def test_pauses_are_found_and_no_sound_is_lost(floor):
    found = find_pauses(paused_scene(floor)[0], RATE)
    assert found[IS_PAUSE].mean() > 0.97
    assert np.sum(paused_scene()[0][:, found] ** 2) < 1e-5 * np.sum(easy_scene()[0] ** 2)


@pytest.mark.parametrize("decibels", [-30, -45, -60])
def test_a_quiet_talker_is_no_pause(decibels):
    loud, talkers = easy_scene()
    quiet = talkers[[0, 0]] * 10 ** (decibels / 20) + noise(loud.shape[1], decibels - 20)
    found = find_pauses(np.hstack([loud, quiet]), RATE)
    assert np.sum(talkers[0, found[loud.shape[1] :]] ** 2) < 1e-3 * np.sum(talkers[0] ** 2)


@pytest.mark.parametrize("has_direction", [False, True])
def test_louder_noise_is_a_pause_unless_it_has_a_direction(has_direction):
    floor = noise(len(IS_PAUSE), -25)
    if has_direction:
        floor[1] = np.roll(floor[0], 2)
    found = find_pauses(paused_scene()[0] + floor, RATE)
    assert found[IS_PAUSE].mean() == pytest.approx(0 if has_direction else 1, abs=0.1)


def test_a_click_does_not_turn_steady_sound_into_a_pause():
    recording = noise(5 * RATE, 0)
    recording[:, 20_000] = 1e4
    assert not find_pauses(recording, RATE).any()


@pytest.mark.parametrize("name", BLIND)
def test_digital_silence_leaves_the_sources_as_they_were(name):
    mixture = easy_scene()[0] + noise(2 * HALFWAY, -40)  # no zeros of its own to be cut
    plain = bss.separate(mixture, RATE, name, n_iter=6)
    before = 2**14  # a whole number of hops, so that a fixed filter acts on the same frames
    padded = bss.separate(np.pad(mixture, ((0, 0), (before, 2 * RATE))), RATE, name, n_iter=6)
    assert padded.shape == (2, before + mixture.shape[1] + 2 * RATE)
    inner = slice(100, -100)  # without the cross-fades
    assert relative_error(padded[:, before : -2 * RATE][:, inner], plain[:, inner]) < 1e-3


@pytest.mark.parametrize("name", ["mira", "fdica"])
def test_faint_pauses_cost_little_and_the_sources_add_up(name):
    mixture, references = paused_scene("hiss")
    sources = bss.separate(mixture, RATE, name, n_iter=40, ref_mic=1)
    for part in IS_PAUSE, ~IS_PAUSE:
        assert relative_error(sources.sum(axis=0)[part], mixture[1, part]) < 1e-3

    def gain(part):
        sources = bss.separate(mixture[:, part], RATE, name, n_iter=40)
        return improvement(references[:, part], sources, mixture[:, part])

    assert gain(slice(None)) > gain(~IS_PAUSE) - 1.5


def test_joins_have_no_clicks():
    def gate(spectrogram, n_iter, rng):
        """Far from any fixed filter, so that both ends of a join matter."""
        share = np.linspace(0, 1, spectrogram.shape[2])
        yield np.array([share, 1 - share])[:, None] * spectrogram[0]

    time = np.arange(len(IS_PAUSE)) / RATE
    hum = 1e-3 * np.sin(2 * np.pi * np.array([[50], [70]]) * time)
    envelope = np.convolve(~IS_PAUSE, np.hanning(801) / 400, "same") ** 8
    mixture = hum + envelope * np.sin(2 * np.pi * np.array([[200], [300]]) * time)
    sources, pauses = bss.separate(mixture, RATE, gate), runs(find_pauses(mixture, RATE))
    assert len(pauses) == 3
    for join in pauses[0].stop, pauses[1].start, pauses[1].stop, pauses[2].start:
        steps = np.abs(np.diff(sources[:, join - 8 : join + 8]))
        assert steps[:, 7].max() < 1.5 * np.delete(steps, 7, axis=1).max()


@pytest.mark.parametrize("n_microphones", [2, 3])
def test_a_learnt_filter_gives_the_same_sources(n_microphones):
    mixture = np.insert(easy_scene(2, n_microphones)[0], PLACES, 0, axis=1)
    settings = {"n_iter": 10, "n_sources": 2, "ref_mic": 1}
    applied = bss.learn_demixing(mixture, RATE, "iva", **settings).apply(mixture)
    assert relative_error(applied, bss.separate(mixture, RATE, "iva", **settings)) < 1e-4


def test_a_plug_in_gets_the_transform_of_its_spectrogram():
    lengths = []

    def through_time(spectrogram, n_iter, rng, *, stft):
        lengths.append(stft.n_samples)
        yield stft.forward(stft.inverse(spectrogram))

    mixture, _ = paused_scene("hiss")
    assert relative_error(bss.separate(mixture, RATE, through_time), mixture) < 1e-4
    assert lengths == [np.sum(~find_pauses(mixture, RATE))]


def test_a_plug_in_on_waveforms_gets_the_whole_recording():
    mixture, _ = paused_scene("hiss")
    np.testing.assert_array_equal(bss.separate(mixture, RATE, lambda x, rate: x), mixture)


def test_an_estimate_may_go_beyond_its_demixing_matrix():
    def halved(spectrogram, n_iter, rng):
        identity = np.tile(np.eye(2), (spectrogram.shape[1], 1, 1))
        yield bss.Estimate(lambda: spectrogram / 2, lambda: identity)

    mixture, _ = paused_scene()
    assert relative_error(bss.separate(mixture, RATE, halved), mixture / 2) < 1e-3


@pytest.mark.parametrize("name", ["oracle_variance", "oracle_least_squares"])
def test_an_oracles_references_are_cut_alike(name):
    oracle, (mixture, references) = find_method(name), paused_scene()
    *_, last = iterate(oracle, oracle.settings({}), mixture, RATE, 0, references)
    assert improvement(references, last.sources(), mixture) > 15


def test_nothing_is_cut_if_too_little_would_be_left():
    mixture = np.pad(noise(RATE, 0), ((0, 0), (0, 4 * RATE)))
    sources = bss.separate(mixture, RATE, "iva", n_iter=2, n_fft=2 * RATE)
    assert relative_error(sources.sum(axis=0), mixture[0]) < 1e-3


def test_pauses_take_no_more_memory_than_sound():
    def peak_bytes(mixture):
        tracemalloc.start()
        bss.separate(mixture, RATE, "mira", n_iter=3)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    paused = np.tile(paused_scene("hiss")[0], 3)
    bss.separate(easy_scene()[0], RATE, "mira", n_iter=3)  # compiling takes memory too
    assert peak_bytes(paused) < peak_bytes(noise(paused.shape[1], 0))


def frames_kept(decibels):
    amplitudes = 10 ** (np.array(decibels, float) / 20)
    return without_decays(np.ones((2, 5, 1), np.complex64) * amplitudes).tolist()


def test_a_decay_is_left_out_but_a_quiet_sound_after_it_is_not():
    decibels = [0] * 10 + [-10, -20, -30, -40, -50] + [-40] * 5
    assert frames_kept(decibels) == [*range(12), *range(15, 20)]


def test_what_follows_a_click_is_no_decay():
    assert frames_kept([0] * 10 + [40] + [0] * 10) == list(range(21))


def test_a_recording_that_only_decays_keeps_its_frames():
    assert frames_kept(range(0, -120, -10)) == list(range(12))


@pytest.mark.parametrize("window", ["hamming", "hann"])
@pytest.mark.parametrize("rate", [44_100, 48_000])
@pytest.mark.parametrize("bits", [16, 32])
def test_the_band_that_resampling_adds_is_left_out(window, rate, bits):
    mixture = resample(easy_scene()[0] + noise(2 * HALFWAY, -30), RATE, rate)
    mixture = np.round(mixture * 2.0 ** (bits - 1)) / 2.0 ** (bits - 1)
    spectrogram = spectrogram_of(mixture, rate, window)
    edge_hz = count_occupied_bins(spectrogram) / spectrogram.shape[1] * rate / 2
    assert 7000 < edge_hz < 9000


def test_a_faint_top_band_that_holds_sound_is_kept():
    mixture = easy_scene()[0]
    low = scipy.signal.sosfilt(scipy.signal.butter(12, 0.3, output="sos"), mixture)
    bursts = noise(mixture.shape[1], -50) * (np.arange(mixture.shape[1]) % RATE < RATE // 4)
    spectrogram = spectrogram_of(low + bursts)
    assert count_occupied_bins(spectrogram) == spectrogram.shape[1]


def real_scene(folder, clips, angles, **keys):
    root = sisec.DataRoot(folder)
    sources = [root.find(sisec.CLIPS[clip]) for clip in clips]
    files = [sisec.rwcp_responses("e2a", angle, [21, 23]) for angle in angles]
    responses = [[root.find(file) for file in pair] for pair in files]
    form = {"name": "real", "group": "", "n_microphones": 2, "sample_rate": RATE}
    return mix(Recipe(sources=sources, responses=responses, **form, **keys))


@pytest.mark.parametrize("angles", [(50, 70), (50, 130), (70, 110)])
@pytest.mark.parametrize(
    "clips", [("song1_guitar", "song1_vocals"), ("song2_guitar", "song2_synth")]
)
def test_real_music_has_no_empty_band(real_data, clips, angles):
    spectrogram = spectrogram_of(real_scene(real_data, clips, angles, tail=True).mixture)
    assert count_occupied_bins(spectrogram) == spectrogram.shape[1]


def test_the_default_method_does_not_lose_to_a_real_decay(real_data):
    def gain(tail):
        scene = real_scene(real_data, ("female1", "female2"), (70, 110), tail=tail)
        sources = bss.separate(scene.mixture, RATE, seed=7)
        return improvement(scene.images[:, 0], sources, scene.mixture)

    assert gain(tail=True) > gain(tail=False) - 1


def test_a_filter_explains_images_only_if_it_gives_every_frame():
    spectrogram, matrices = random_spectrogram(2, 9, 600), np.tile(np.eye(2), (9, 1, 1))
    images = spectrogram.copy()
    assert explains(matrices, spectrogram, images)
    images[:, :, 301] = 0
    assert not explains(matrices, spectrogram, images)
