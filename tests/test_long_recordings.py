"""Blocks, pauses, moves and high sample rates. Blocks are made short, so that these are quick."""

import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bss_methods as bss
from bss_methods.audio import sound_files, tracks
from bss_methods.audio.tracks import Track, Tracks
from bss_methods.metrics import projections
from bss_methods.recordings import sizing
from bss_methods.recordings.blocks import cross_faded
from bss_methods.recordings.reminders import Reminders
from bss_methods.scenes.mixing import convolve
from tests.helpers import RATE, easy_scene, relative_error

pytestmark = pytest.mark.filterwarnings("error::bss_methods.RecordingWarning")


def talker(n, seconds):
    """Its clip again and again, each time from another place."""
    clip = easy_scene()[1][n]
    return np.concatenate([np.roll(clip, 7001 * (1 + 2 * n) * k) for k in range(seconds // 5)])


def heard(signal, delay):
    """At two microphones, from the seat at which the second is `delay` samples late."""
    rng = np.random.default_rng(10 + delay)
    responses = 0.02 * rng.normal(size=(2, 400)) * np.exp(-np.arange(400) / 100)
    responses[[0, 1], [5, 5 + delay]] += 1
    return convolve(signal, responses)


def errors_in_db(images, sources, seconds=5):
    """In each stretch, with one order of the outputs for all."""
    truth = images[:, 0]
    error = sources[bss.evaluate(truth, sources).permutation] - truth
    energies = (np.sum(x.reshape(2, -1, seconds * RATE) ** 2, axis=(0, 2)) for x in (error, truth))
    return 10 * np.log10(np.divide(*energies))


@pytest.fixture
def short_blocks(monkeypatch):
    monkeypatch.setattr(sizing, "BLOCK_SECONDS", (20, 20))


def test_each_talker_keeps_an_output_through_pauses_longer_than_a_block(short_blocks):
    first, second = talker(0, 70), talker(1, 70)
    second[: 20 * RATE] = first[30 * RATE : 60 * RATE] = 0
    images = np.array([heard(first, -3), heard(second, 2)])
    sources = bss.separate(images.sum(axis=0), RATE, n_iter=40)
    assert errors_in_db(images, sources).max() < -15
    assert relative_error(sources.sum(axis=0), images.sum(axis=0)[0]) < 1e-4


def test_a_talker_who_changes_seat_is_followed():
    first, before = talker(0, 20), np.arange(20 * RATE) < 9 * RATE
    moving = heard(first * before, -3) + heard(first * ~before, -1)
    images = np.array([moving, heard(talker(1, 20), 2)])
    with pytest.warns(bss.RecordingWarning, match="has moved by about 9 s"):
        sources = bss.separate(images.sum(axis=0), RATE, n_iter=40)
    assert errors_in_db(images, sources).max() < -14


def test_talkers_who_overlap_and_loop_are_not_taken_to_move(short_blocks):
    clips = np.tile(easy_scene()[1], 8)
    mixture = heard(clips[0], -5) + 0.4 * heard(clips[1], 5)
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        bss.separate(mixture, RATE, n_iter=40)
    assert not notes


def test_a_repeated_reminder_shows_a_seat_once():
    reminders = Reminders(2, 60 * RATE, RATE)
    sources = np.random.default_rng(0).normal(size=(2, 3 * reminders.length))
    sources[0] = np.resize(sources[0, : reminders.length + 500], sources.shape[1])
    reminders.learn([0, 1, 2], sources)
    assert (reminders.shows_seat().sum(axis=1) / reminders.length).tolist() == [1, 3]


def test_both_bands_of_a_high_rate_are_separated(monkeypatch):
    monkeypatch.setattr(sizing, "BLOCK_BYTES", 1e6)
    dry = sound_files.resample(easy_scene()[1], RATE, 48_000)
    dry += 8 * np.diff(dry, 2, prepend=dry[:, :2]) * np.cos(np.pi / 3 * np.arange(dry.shape[1]))
    images = np.array([heard(dry[0], -4), heard(dry[1], 3)])
    sources = bss.separate(images.sum(axis=0), 48_000, n_iter=40)
    assert relative_error(sources.sum(axis=0), images.sum(axis=0)[0]) < 1e-2
    order = bss.evaluate(images[:, 0], sources).permutation
    found, true = (np.fft.rfft(each) for each in (sources[order], images[:, 0]))
    for band in np.split(np.arange(true.shape[1]), [true.shape[1] // 3]):
        assert relative_error(found[:, band], true[:, band]) < 0.25


@given(st.lists(st.tuples(st.integers(1, 900), st.integers(0, 250)), min_size=1, max_size=5))
def test_blocks_that_agree_are_joined_without_a_seam(sizes):
    signal, start, blocks = np.arange(5000.0)[None], 0, []
    for length, lead in sizes:
        lead = min(lead, start)
        blocks.append((signal[:, start - lead : start + length], lead))
        start += length
    np.testing.assert_array_equal(
        np.hstack(list(cross_faded(iter(blocks), 1000))), signal[:, :start]
    )


@given(st.integers(-50, 350), st.integers(0, 400))
def test_a_track_on_disk_reads_as_its_array(start, length):
    samples = np.arange(1, 301, dtype=np.float32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tracks, "BYTES_IN_MEMORY", 100)
        track = Track()
        for piece in np.split(samples, 6):
            track.append(piece)
    expected = np.pad(samples, (50, 450))[50 + start :][:length]
    np.testing.assert_array_equal(Tracks.of([track]).read(start, start + length)[0], expected)


def test_scores_do_not_depend_on_the_size_of_a_piece(monkeypatch):
    mixture, references = easy_scene()
    estimates = references + 0.2 * mixture
    whole = bss.evaluate(references, estimates)
    monkeypatch.setattr(projections, "PIECE", 5 * projections.STRIDE)
    in_pieces = bss.evaluate(references, estimates)
    for name, values in vars(whole).items():
        np.testing.assert_allclose(getattr(in_pieces, name), values, atol=1e-6)
    assert bss.evaluate(references, np.roll(references, 600, axis=1)).lag.tolist() == [600, 600]


def test_scoring_memory_does_not_grow_with_the_length():
    peaks = []
    for repeats in 25, 100:
        references, estimates = (Tracks.of(np.tile(x, repeats)) for x in easy_scene()[::-1])
        tracemalloc.start()
        bss.Scorer(references)(estimates)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_other_methods_refuse_what_a_laptop_cannot_hold():
    with pytest.raises(bss.BSSError, match="limit of 80,000,000; only the default method"):
        bss.separate(np.broadcast_to(np.float32(0), (2, 50_000_000)), RATE, "iva")
