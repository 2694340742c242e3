"""Open any BASE as a spaCy pipeline, and save one whole or not at all."""

import re
from collections.abc import Sequence
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.util import is_package

from spacy_crup.errors import CrupError
from spacy_crup.output import staged
from spacy_crup.workflow.history import record_step
from spacy_crup.workflow.pipeline_folder import find_damaged_file, open_folder

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_SPACY_PACKAGE_NAME = re.compile(r"[a-z]{2,3}_(core|ent|dep|sent)_\w+")


def load(base: str | Path) -> Language:
    """Open a model as a pipeline that can learn.

    base: `blank:xx`, a spaCy pipeline, or a Hugging Face token classifier, by name or folder.
    RETURNS: The pipeline.
    """
    name, folder = str(base), Path(base)
    if name.startswith("blank:") or (folder / "config.cfg").is_file():
        return _load_pipeline(name if name.startswith("blank:") else folder)
    if (folder / "config.json").is_file():
        return import_classifier(name)
    if name and is_package(name):
        return _load_pipeline(name)
    if folder.exists():
        raise CrupError(
            f"{name} is not a model: a spaCy pipeline's folder has a config.cfg, and a "
            f"Hugging Face model's has a config.json."
        )
    if isinstance(base, str) and _HUB_NAME.fullmatch(name):
        return import_classifier(name)
    advice = "Give a folder, an installed pipeline, blank:en, or a hub name such as owner/model."
    if _SPACY_PACKAGE_NAME.fullmatch(name):
        advice = f"Install it with `python -m spacy download {name}`."
    raise CrupError(f"There is no model '{name}'. {advice}")


def import_classifier(
    model: str | Path, *, lang: str = "en", tag_names: Sequence[str] | None = None
) -> Language:
    """Turn a Hugging Face token classifier into a pipeline that finds what it finds.

    model: Its hub name or folder.
    lang: The language, which picks the tokenizer.
    tag_names: Names for its classes, in order, in place of its own.
    RETURNS: A pipeline with one `fscil_crf_ner`.
    """
    from spacy_crup.papers.fscil.importing import add_classifier

    if isinstance(model, Path) and not model.is_dir():
        raise CrupError(f"There is no model folder {model}. Check the path.")
    nlp = _load_pipeline(f"blank:{lang}")
    component = add_classifier(nlp, str(model), tag_names)
    record_step(nlp, "import", component.name, added=list(component.labels))
    return nlp


def save(nlp: Language, output: Path) -> None:
    with staged(output, overwrite=False) as scratch:
        nlp.to_disk(scratch)


def use_gpu(gpu_id: int) -> None:
    """Put pipelines that are loaded from now on onto GPU `gpu_id`; -1 keeps the CPU."""
    if gpu_id < 0:
        return
    try:
        spacy.require_gpu(gpu_id)
    except (ValueError, RuntimeError) as error:
        raise CrupError(
            f"Cannot use GPU {gpu_id}: {error}. It needs CuPy and a CUDA build of torch; "
            f"leave out --gpu-id to use the CPU."
        ) from error


def _load_pipeline(name: str | Path) -> Language:
    try:
        return open_folder(name) if isinstance(name, Path) else spacy.load(name)
    except CrupError:
        raise
    except Exception as error:  # Each of a pipeline's components can fail in its own way.
        if isinstance(name, Path) and (file := find_damaged_file(name)):
            raise CrupError(f"{file} is cut short or damaged. Restore an intact copy.") from error
        raise CrupError(f"Cannot load the pipeline {name}: {str(error).strip()}") from error
