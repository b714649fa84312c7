"""What the planner asks of a job: scenes to mix, and runs to perform."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, cast

from pydantic import JsonValue

from bss_methods.metrics.extra import Column
from bss_methods.runs.documents import Document, Spec
from bss_methods.scenes.recipe import Recipe

Origin = Literal["builtin", "plugin", "estimates"]  # ours, a user's code, or files made elsewhere
Values = dict[str, JsonValue]


class SceneSpec(Spec):
    key: str  # a digest of all that decides its audio
    recipe: Recipe
    conditions: Values  # its columns in scores.csv
    inputs: dict[Path, str]  # the SHA-256 of each file that it is made from
    n_microphones: int
    n_samples: int
    synthetic_clips: bool
    reconstructed: bool
    tuning_clips: bool
    source_names: list[str]

    @property
    def name(self) -> str:
        return self.recipe.name

    @property
    def group(self) -> str:
        return self.recipe.group


class MetricSpec(Spec):
    name: str
    use: str  # a name for `find_metric`
    digest: str
    columns: list[Column]


class Needs(Spec):
    """What a method asks of the machine."""

    threads: int = 1
    mem_mb: int | None = None
    gpus: int = 0


class RunSpec(Spec):
    key: str  # a digest of all that decides its result
    launch: str  # the launch of the workflow that stored its result, or is about to
    entry: str  # its row in the tables: the method, with its grid point
    method: str
    origin: Origin
    use: str  # a name for `find_method`, or the folder of estimates
    estimates: list[Path] = []
    settings: Values  # those that differ from the method's defaults
    tuning: str | None = None  # the key of a choice of further settings, which tuning makes
    needs: Needs = Needs()
    wants_costs: bool = False
    scene: str
    scene_key: str
    seed: int
    rng_seed: int
    curve_points: int
    dense_until: int = 0  # every iteration up to this one is scored too

    @property
    def n_iter(self) -> int:
        return cast(int, self.settings.get("n_iter", 1))

    @property
    def ref_mic(self) -> int:
        return cast(int, self.settings.get("ref_mic", 0))

    @property
    def label(self) -> str:
        return f"{self.entry} on {self.scene}, seed {self.seed}"


class Batch(Document):
    results: Path  # results/<corpus>
    watched: dict[Path, int]  # the files that its keys cover, as `edits.watch` found them


class MixBatch(Batch):
    code: dict[Path, int]  # watched likewise
    scenes: list[SceneSpec]


class RunBatch(Batch):
    runs: list[RunSpec]
    timeout: float
    progress_per_run: float  # in estimated seconds
    metrics: list[MetricSpec] = []
    keep_audio: bool = False
    only_scores: bool = False  # the runs are stored with their audio, and lack only a metric


class RunList(Document):
    """An experiment's runs. It is the same before and after those that are due are performed."""

    results: Path
    timeout: float
    runs: list[RunSpec]
    scenes: list[SceneSpec]
    baseline: str  # an entry's name
    listen: list[str]  # the scenes that the user chose for the report's audio
    example_code: str  # a digest of the code that repeats a run for the cross-check


def inputs_of(scenes: Iterable[SceneSpec]) -> dict[Path, str]:
    """The SHA-256 of every file that these scenes are made from."""
    return {path: sha for scene in scenes for path, sha in scene.inputs.items()}
