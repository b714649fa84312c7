"""STOI, PESQ, the image metrics and users' own, against their libraries."""

import json
import warnings

import numpy as np
import pytest
from mir_eval.separation import bss_eval_images

import bss_methods as bss
from bss_methods.audio import sound_files
from bss_methods.metrics.extra import find_metric
from bss_methods.scenes.mixing import convolve
from tests.helpers import RATE, cli, easy_scene


def stereo_images(n_channels=2):
    rng, dry = np.random.default_rng(0), easy_scene()[1][:, : 2 * RATE]
    images = np.array([convolve(x, rng.normal(size=(n_channels, 700)) / 30) for x in dry])
    noise = images.std() / 20 * rng.normal(size=images.shape)
    return images, (0.8 * images + 0.2 * images[::-1, ::-1] + noise)[::-1]


def by_mir_eval(images, estimates):
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return bss_eval_images(images.swapaxes(1, 2), estimates.swapaxes(1, 2))


@pytest.mark.parametrize("n_channels", [1, 2])
def test_image_metrics_equal_mir_evals(n_channels):
    images, estimates = stereo_images(n_channels)
    ours = bss.evaluate_images(images, estimates)
    assert np.array([ours.sdr, ours.isr, ours.sir, ours.sar, ours.permutation]) == pytest.approx(
        np.array(by_mir_eval(images, estimates)), abs=0.01
    )
    end_to_end = (each.reshape(2, -1) for each in (images, estimates))
    assert ours.si_sdr == pytest.approx(bss.evaluate(*end_to_end).si_sdr, abs=0.01)


def test_a_source_panned_hard_and_a_wrong_gain():
    images, _ = stereo_images()
    images[0, 1] = 0
    scores = bss.evaluate_images(images, images / 2)
    assert [*scores.sdr, *scores.isr] == pytest.approx([6.02] * 4, abs=0.01)
    assert scores.sir.min() > 60
    with pytest.raises(bss.BSSError, match="estimate 1 is silent"):
        bss.evaluate_images(images, 0 * images)


def test_bss_evaluate_offers_them_all(tmp_path):
    import pesq
    import pystoi

    images, estimates = (each.astype(np.float32) for each in stereo_images())
    for n in 0, 1:
        sound_files.write(tmp_path / f"r{n}.wav", images[n], RATE)
        sound_files.write(tmp_path / f"e{n}.wav", estimates[n], RATE)
    (tmp_path / "mine.py").write_text("def peak(reference, estimate):\n    return estimate.max()\n")
    files = ["-r", "r0.wav", "-r", "r1.wav", "-e", "e0.wav", "-e", "e1.wav"]
    names = "STOI", "estoi", "pesq", "images", "mine.py:peak"
    options = [word for name in names for word in ("-m", name)]
    ours = json.loads(cli("evaluate", *files, *options, "--json", cwd=tmp_path))

    def over_channels(measure):
        sources = zip(images.astype(float), estimates[::-1].astype(float), strict=True)
        return pytest.approx(
            [np.mean(list(map(measure, *source, strict=True))) for source in sources]
        )

    assert ours["stoi"] == over_channels(lambda *pair: pystoi.stoi(*pair, RATE))
    assert ours["estoi"] == over_channels(lambda *pair: pystoi.stoi(*pair, RATE, True))
    assert ours["pesq"] == over_channels(lambda *pair: pesq.pesq(RATE, *pair, "wb"))
    assert ours["mine.py:peak"] == over_channels(lambda _, estimate: estimate.max())
    assert ours["image_isr"] == pytest.approx(by_mir_eval(images, estimates)[1], abs=0.01)
    assert "Image SAR" in cli("evaluate", *files, "-m", "images", cwd=tmp_path)
    assert "did you mean 'pesq'" in cli("evaluate", *files, "-m", "pesk", cwd=tmp_path, ok=False)


@pytest.mark.parametrize("name", ["stoi", "pesq"])
def test_too_short_a_clip_gets_a_message_and_no_number(name):
    references = easy_scene()[1][:, RATE : RATE + 2000]
    with pytest.raises(bss.BSSError, match=name.upper()):
        find_metric(name, name).measure(references, references, RATE)
