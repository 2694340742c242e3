"""A distilled pipeline becomes a wheel that works where nothing but spaCy is installed."""

import json
import os
import zipfile
from importlib.metadata import distribution

from packaging.requirements import Requirement
from spacy.cli.package import package

from tests.support.tiny import entities
from tests.support.training import SENTENCE
from tests.test_packaging import run

USE = """
import importlib.util, json, sys
import spacy

assert not any(map(importlib.util.find_spec, ["torch", "spacy_crup", "transformers"]))
print(json.dumps([[span.text, span.label_] for span in spacy.load("en_toy")(sys.argv[1]).ents]))
"""


def link_with_requirements(name, site, linked):
    installed = distribution(name)
    if installed.name in linked:
        return
    linked.add(installed.name)
    for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
        if not (site / top).exists():
            (site / top).symlink_to(installed.locate_file(top))
    for requirement in map(Requirement, installed.requires or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            link_with_requirements(requirement.name, site, linked)


def test_a_wheel_works_with_spacy_alone(distilled, tmp_path):
    distilled.nlp.to_disk(tmp_path / "model")
    (site := tmp_path / "site").mkdir()
    link_with_requirements("spacy", site, set())
    package(tmp_path / "model", tmp_path, name="toy", create_sdist=False, create_wheel=True)
    (wheel,) = tmp_path.glob("en_toy-*/dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    (metadata,) = site.glob("en_toy-*/METADATA")
    lines = metadata.read_text().splitlines()
    required = [line.partition(": ")[2] for line in lines if line.startswith("Requires-Dist")]
    assert {Requirement(requirement).name for requirement in required} <= {"spacy"}
    assert "# Model card" in lines

    # -S leaves out the environment's own packages.
    found = run("-S", "-c", USE, SENTENCE, cwd=tmp_path, env=os.environ | {"PYTHONPATH": "site"})
    assert list(map(tuple, json.loads(found))) == entities(distilled.nlp(SENTENCE)) != []
