"""Whose work a pipeline holds, and under which licences.

All of it is kept in the meta, licence texts included, so that it outlives the base's folder.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any, cast

import srsly
from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from spacy_crup.licenses import HEADER, own_text, texts_in
from spacy_crup.pipeline.model import EncoderModel, TaggerModel
from spacy_crup.prior.files import shipped_priors

META_KEY = "spacy_crup"

Meta = dict[str, Any]
Source = dict[str, str]

#: What says who made a pipeline, with spaCy's defaults.
_IDENTITY = {"name": "pipeline", "version": "0.0.0", "author": "", "email": "", "url": ""}
_UNKNOWN_LICENSE = "LicenseRef-unknown"
_APACHE = "Apache-2.0"
_PRIOR = {
    "name": "The prior on entities of spacy-crup",
    "author": "The spacy-crup contributors",
    "license": "CC-BY-SA-4.0",
}
#: The mark of the prior of 0.1.0, of which its pipelines hold copies.
_FIRST_PRIOR = [10.064674377441406, -0.32889989018440247, -6.933724880218506]
_FIRST_SOURCES = [
    {
        "name": "Few-NERD",
        "url": "https://github.com/thunlp/Few-NERD",
        "author": "Ding, Xu, Chen, Wang, Han, Xie, Zheng and Liu",
        "license": "CC-BY-SA-4.0",
    },
    {
        "name": "WNUT-17",
        "url": "https://github.com/leondz/emerging_entities_17",
        "author": "Derczynski, Nichols, van Erp and Limsopatham",
        "license": "CC-BY-4.0",
    },
    {
        "name": "WordNet 3.0",
        "url": "https://wordnet.princeton.edu/",
        "author": "Princeton University",
        "license": "WordNet 3.0 License",
    },
]
_LATER_SOURCES = [
    {
        "name": "MultiCoNER 2",
        "url": "https://multiconer.github.io/",
        "author": "Fetahu, Chen, Kar, Rokhlenko and Malmasi",
        "license": "CC-BY-4.0",
    },
    {
        "name": "The Schema-Guided Dialogue dataset",
        "url": "https://github.com/google-research-datasets/dstc8-schema-guided-dialogue",
        "author": "Rastogi, Zang, Sunkara, Gupta and Khaitan",
        "license": "CC-BY-SA-4.0",
    },
]


def credit_base(meta: Meta, folder: Path | None) -> bool:
    """Make the pipeline that was loaded from `folder` a source, and say if it was none before.

    What the user has changed since loading stays, and so does all of a pipeline that is already
    their own: one that we saved, and that is not a package.
    """
    if "license_texts" not in meta.get(META_KEY, {}):
        folder = folder or _installed_folder(meta)
    texts = _license_texts(meta)
    if folder is None:
        return False
    file = folder / "meta.json"
    base = cast(Meta, srsly.read_json(file)) if file.is_file() else dict(meta)
    title = _title(base)
    is_own = "license_texts" in base.get(META_KEY, {}) and folder.name != title
    # Earlier releases kept the base's name, but not its files.
    for place in filter(None, (folder, None if is_own else _installed_folder(base))):
        if text := texts_in(place):
            texts[title] = text
            break
    is_named = base["name"] != _IDENTITY["name"] or base.get("author")
    source = {"name": title} | {key: base.get(key) for key in ("url", "author", "license")}
    if is_own or not is_named or not _add_source(meta, source):
        return False
    description = f"Based on {title}. Components: {', '.join(meta['components'])}."
    for key, default in (_IDENTITY | {"description": description}).items():
        if meta.get(key, "") == base.get(key, ""):
            meta[key] = default
    return True


def credit_weights(meta: Meta, models: Iterable[TaggerModel]) -> None:
    """List the encoders and the prior that `models` hold, and add their licences."""
    held = []
    for model in filter(lambda one: one.is_initialized, models):
        held.append(encoder := _encoder_source(model.encoder_model))
        _add_source(meta, encoder)
        if encoder not in (encoders := meta.setdefault(META_KEY, {}).setdefault("encoders", [])):
            encoders.append(dict(encoder))
        if text := model.encoder_model.origin["license_text"]:
            _license_texts(meta)[encoder["name"]] = text
        if sources := _sources_of_prior(model):
            held.append(_PRIOR)
            for source in (_PRIOR, *sources):
                _add_source(meta, source)
    terms = _terms(meta)
    added = [term for source in held for term in _terms(source) if term not in terms]
    if added := list(dict.fromkeys(added)):
        meta["license"] = " AND ".join(terms + added)
        meta.setdefault(META_KEY, {}).setdefault("weight_licenses", []).extend(added)


def drop_weight_licenses(meta: Meta) -> None:
    """They go with the weights. The sources stay, as a distilled pipeline was taught by them."""
    meta.get(META_KEY, {}).pop("encoders", None)
    added = meta.get(META_KEY, {}).pop("weight_licenses", ())
    meta["license"] = " AND ".join(term for term in _terms(meta) if term not in added)


def write_licenses(meta: Meta, folder: Path) -> None:
    """The two files that `spacy package` puts in a wheel's metadata."""
    sources = [one for one in meta.get("sources") or () if isinstance(one, dict)]
    texts = dict(_license_texts(meta))
    if _PRIOR in sources:
        texts[_PRIOR["name"]] = own_text("prior")
    if any(_APACHE in _terms(source) for source in sources):
        texts[_APACHE] = own_text(_APACHE)
    if not sources and not texts:
        return
    listed = "".join(
        f"\n{source.get('name')}\n"
        + "".join(f"  {key}: {value}\n" for key, value in source.items() if key != "name")
        for source in sources
    )
    notices = "".join(f"\n# {name}\n\n{text}" for name, text in texts.items())
    contents = {
        "LICENSE": f"Its parts are under these licences: {meta['license'] or 'none is stated'}.\n"
        f"LICENSES_SOURCES names its sources, and has their notices and licence texts.\n",
        "LICENSES_SOURCES": f"It was made from these sources, with changes.\n{listed}{notices}",
    }
    for name, text in contents.items():
        path = folder / name
        old = path.read_text("utf-8", errors="replace") if path.exists() else ""
        # Somebody else's file is replaced only if ours now quotes it.
        if old.startswith(HEADER) or old in notices:
            path.write_text(f"{HEADER}\n{text}", "utf-8")


def _encoder_source(encoder: EncoderModel) -> Source:
    name, revision = encoder.source, encoder.origin["revision"]
    stated = encoder.origin["license"] or _UNKNOWN_LICENSE
    with suppress(InvalidLicenseExpression):
        stated = canonicalize_license_expression(stated)
    source = {"name": Path(name).name if Path(name).is_absolute() else name, "license": stated}
    if revision:
        source |= {"url": f"https://huggingface.co/{name}/tree/{revision}", "revision": revision}
    return source


def _sources_of_prior(model: TaggerModel) -> list[Source]:
    """What its prior, or the layers that were tuned for one, were trained on, if we shipped it."""
    prior = model.head.linear and model.head.linear.prior
    if (mark := prior.mark if prior else model.encoder_model.attrs["tuned_for"]) is None:
        return []
    if list(mark) == _FIRST_PRIOR:
        return _FIRST_SOURCES
    is_shipped = any(one.mark == list(mark) for one in shipped_priors())
    return _FIRST_SOURCES + _LATER_SOURCES if is_shipped else []


def _add_source(meta: Meta, source: dict[str, Any]) -> bool:
    source = {key: value for key, value in source.items() if value}
    if is_new := source not in (sources := meta.get("sources") or []):
        meta["sources"] = [*sources, source]
    return is_new


def _license_texts(meta: Meta) -> dict[str, str]:
    return meta.setdefault(META_KEY, {}).setdefault("license_texts", {})


def _terms(meta: Meta) -> list[str]:
    return list(filter(None, (meta.get("license") or "").split(" AND ")))


def _title(meta: Meta) -> str:
    """The name of a package's data folder."""
    return f"{meta['lang']}_{meta['name']}-{meta['version']}"


def _installed_folder(meta: Meta) -> Path | None:
    return _package_folder(f"{meta['lang']}_{meta['name']}", _title(meta))


@cache  # The search is too slow for every update.
def _package_folder(name: str, title: str) -> Path | None:
    try:
        folder = Path(str(distribution(name).locate_file(f"{name}/{title}")))
    except PackageNotFoundError:
        return None
    return folder if folder.is_dir() else None
