"""The schema of config.yaml. Mappings under `define` describe things; lists select them."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bss_methods.files import file_stem
from bss_methods.limits import MAX_SEEDS
from bss_methods.scenes.schema import AngleSets, Choices, Corpus, Name, Room
from bss_methods.steps.whitening import Start
from bss_methods.study.presentation import FigureOptions, Names, TableOptions
from bss_methods.validation import Checked, Count, Integer, Positive

CONFIG_FORMAT = 1
RESERVED_FOLDERS = ("store", "logs")


def _folder_name(name: str) -> str:
    if name != file_stem(name) or name in RESERVED_FOLDERS or set(name) & set("{}"):
        raise ValueError('names a folder: avoid / \\ : * ? " < > | { }, "store" and "logs"')
    return name


def _known_format(number: int) -> int:
    if number > CONFIG_FORMAT:
        raise ValueError("this config was written for a later version of bss-methods")
    return number


Seeds = Annotated[Count, Field(le=MAX_SEEDS)]
Settings = dict[str, Any]  # as the user wrote them; each method checks its own
Paper = Literal["mitsui", "mitsui_readings", "yatabe"]


class MethodDefinition(Checked):
    use: str | None = None  # one of our methods, or file.py:function
    estimates: str | None = None  # a folder of <scene>_source<N> files made elsewhere
    title: str | None = None
    settings: Settings = {}
    by_group: dict[str, Settings] = {}
    grid: Choices = {}
    inputs: Names = []  # files that the method reads, such as weights
    math: bool = False  # typeset what stands between dollar signs in the title
    threads: Count = 1
    mem_mb: Count | None = None
    gpus: Annotated[Integer, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.estimates and (self.use or self.settings or self.by_group or self.grid):
            raise ValueError("a folder of estimates has no use, settings, by_group or grid")
        return self


class Experiment(Checked):
    title: str = ""
    note: str = ""
    scenes: Names = Field(min_length=1)  # names under define.scenes, or CSV files
    methods: Names = Field(min_length=1)
    baseline: str | None = None
    paper: Paper | None = None
    ranked: bool = False
    seeds: Seeds | None = None  # at most this many
    settings: Settings = {}
    start: Start | None = None  # for each method that takes one of our starts, and sets none
    grids: dict[str, Choices] = {}
    curve_points: Annotated[Count, Field(le=1000)] = 20
    detail_scene: str | None = None  # scored after every iteration, up to the baseline's last
    costs: bool = False  # log the costs of our own methods too
    tuned_on: str | None = None  # an experiment whose best grid points its methods take
    by: Names = Field([], max_length=2)
    listen: Names = []
    table: TableOptions = TableOptions()
    figures: FigureOptions = FigureOptions()

    @model_validator(mode="after")
    def _looks_are_shared(self) -> Self:
        if self.figures.highlight is not None:
            raise ValueError("figures.highlight holds for all experiments: put it at the top level")
        return self


class Definitions(Checked):
    methods: dict[Name, MethodDefinition] = {}
    rooms: dict[Name, Room] = {}
    scenes: dict[Name, list[dict[str, Any]]] = {}  # each a `Scene` or a `Draw`, checked if used
    experiments: dict[Annotated[Name, AfterValidator(_folder_name)], Experiment] = {}


class Regression(Checked):
    experiment: str
    baselines: str
    tolerance: Positive
    tolerances: dict[str, Positive] = {}  # for the columns that `metrics` adds


class Config(Checked):
    format: Annotated[Count, AfterValidator(_known_format)]
    corpus: Annotated[Corpus, BeforeValidator(lambda name: str(name).lower())]
    data_root: str
    mirror: str | None = None
    seeds: Seeds
    experiments: Names = Field(min_length=1)
    methods: Annotated[Names, Field(min_length=1)] | None = None
    add_methods: Names = []
    metrics: Names = []
    keep_audio: bool = False
    figures: FigureOptions = FigureOptions()  # for every experiment
    angles: AngleSets | None = None
    n_iter: Count | None = None
    timeout: Annotated[Positive, Field(le=1e6)]
    retry_failed: bool = False
    job_seconds: Positive
    regression: Regression
    define: Definitions
