"""The scenes of a study, each with the key under which its audio is stored."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bss_methods.bench.digest import PACKAGE, code_digest, digest, file_digest
from bss_methods.bench.launch import PROJECT
from bss_methods.bench.provenance import version_of
from bss_methods.bench.store import Record
from bss_methods.bench.study import Study
from bss_methods.errors import BSSError, about
from bss_methods.files import file_stem
from bss_methods.limits import MAX_SCENES, check_limit
from bss_methods.scenes import sisec
from bss_methods.scenes.catalogue import Catalogue, drawn_scenes
from bss_methods.scenes.mixing import dimensions
from bss_methods.scenes.recipe import Recipe
from bss_methods.scenes.scene_list import read_scene_list
from bss_methods.scenes.schema import Draw, Scene
from bss_methods.validation import check_known, validate

CLIPS = PROJECT / "data" / "clips"


def _scenes(study: Study, name: str) -> Iterator[tuple[Scene, list[Path]]]:
    """Each scene of a set, with any folder in which its files are looked up first."""
    if Path(name).suffix.lower() in (".csv", ".tsv", ".txt"):
        path = study.locate(name)
        yield from ((scene, [path.parent]) for scene in read_scene_list(path))
        return
    check_known("scene set", name, study.config.define.scenes)
    for number, entry in enumerate(study.config.define.scenes[name]):
        where = f"config: define.scenes.{name}.{number}"
        if "draw" in entry:
            yield from ((scene, []) for scene in drawn_scenes(validate(Draw, entry, where)))
        else:
            scene, angles = validate(Scene, entry, where), study.config.angles
            if angles and len(scene.angles) > 1:
                scene = validate(Scene, entry | {"angles": angles}, "config: angles")
            yield scene, []


def _recipes(study: Study, sets: list[str], root: sisec.DataRoot) -> list[Recipe]:
    catalogue = Catalogue(study.config.corpus, CLIPS, root, study.config.define.rooms)
    recipes: list[Recipe] = []
    spellings = {"speech": "speech", "music": "music"}  # letter case does not split a group
    for scene, folders in (found for name in sets for found in _scenes(study, name)):
        group = spellings.setdefault(scene.group.casefold(), scene.group)
        scene = scene.model_copy(update={"group": group})
        recipes += catalogue.recipes(scene, partial(study.locate, first=folders))
        check_limit("scenes in an experiment", len(recipes), MAX_SCENES)
    for name, count in Counter(file_stem(recipe.name).casefold() for recipe in recipes).items():
        if count > 1:
            raise BSSError(f"{count} scenes are called {name!r}; give each its own name")
    if not recipes:
        raise BSSError(f"{', '.join(sets)}: no scenes for the corpus {study.config.corpus}")
    return recipes


def complete_data_root(study: Study, sets: list[list[str]], download: bool) -> sisec.DataRoot:
    """Fetch the archives that these scene sets lack."""
    folder = study.locate_or_shipped(study.config.data_root)
    for attempt in range(2):
        root = sisec.DataRoot(folder)
        for names in sets:
            _recipes(study, names, root)
        for archive, files in root.missing.items():
            if attempt or not download:
                raise BSSError(
                    f"{folder} lacks {min(files)}, which comes in {archive.url}. "
                    + ("Put a copy there." if download else "A real run or `bss data` fetches it.")
                )
            from bss_methods.scenes.fetch import fetch  # slow to import

            fetch(archive, folder, study.config.mirror)
        if not root.missing:
            break
    return root


def _record(recipe: Recipe, tuning_clips: set[str]) -> Record:
    with about(f"scene {recipe.name}"):
        n_microphones, n_samples, _ = dimensions(recipe)
    inputs = {str(path): file_digest(path) for path in recipe.files}
    content = recipe.model_dump(exclude={"name", "group", "sources", "responses"})
    libraries = ["numpy", "scipy", "soxr", *["pyroomacoustics"] * bool(recipe.room)]
    key = digest(
        content,
        recipe.snr is not None and recipe.name,  # the name seeds the noise
        [inputs[str(path)] for path in recipe.files],
        code_digest(PACKAGE / "scenes" / "mixing.py"),
        [version_of(library) for library in libraries],
    )
    clips = {name: {f"{name}.flac", clip.file_name} for name, clip in sisec.CLIPS.items()}
    used = {name for name in clips for path in recipe.sources if path.name.lower() in clips[name]}
    return {
        "key": key,
        "name": recipe.name,
        "group": recipe.group,
        "recipe": recipe.model_dump(mode="json"),
        "inputs": inputs,
        "n_microphones": n_microphones,
        "n_samples": n_samples,
        "synthetic_clips": any(path.parent == CLIPS for path in recipe.sources),
        "reconstructed": recipe.is_recorded and any(map(sisec.is_reconstruction, recipe.sources)),
        "tuning_clips": bool(used & tuning_clips),
    }


def plan_scenes(study: Study, sets: list[str], root: sisec.DataRoot) -> list[Record]:
    tuning_clips = {clip for scene, _ in _scenes(study, "tuning") for clip in scene.sources}
    return [_record(recipe, tuning_clips) for recipe in _recipes(study, sets, root)]
