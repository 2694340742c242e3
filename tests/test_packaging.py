"""A pipeline becomes a wheel that works by name, offline, with nothing imported first."""

import json
import os
import subprocess
import sys
import zipfile
from importlib.metadata import version

import spacy
from spacy.cli.package import package

from tests.support.tiny import entities, toy_docs, write_columns

TEXT = "Dara Okafor took codeine in San Remo ."

USE = """
import json, sys
import spacy

nlp = spacy.load("xx_toy")
names = list(nlp.pipe_names)
found = {}
for name in names:
    with nlp.select_pipes(enable=name):
        before = [[span.text, span.label_] for span in nlp(sys.argv[1]).ents]
        import spacy_crup

        spacy_crup.learn(nlp, "drugs.conll", component=name, measure=False)
        found[name] = [before, [[span.text, span.label_] for span in nlp(sys.argv[1]).ents]]
print(json.dumps(found))
"""


def run(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_wheel_of_both_components_loads_offline_and_learns(trained_folders, tmp_path):
    nlp = spacy.blank("xx")
    expected = {}
    for name, folder in trained_folders.items():
        source = spacy.load(folder)
        expected[name] = [list(entity) for entity in entities(source(TEXT))]
        nlp.add_pipe(name, source=source)
    nlp.to_disk(tmp_path / "model")
    write_columns(tmp_path / "drugs.conll", toy_docs(nlp.vocab, 60, ["DRUG"]))

    package(tmp_path / "model", tmp_path, name="toy", create_sdist=False, create_wheel=True)
    (wheel,) = tmp_path.glob("xx_toy-*/dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        (metadata,) = (name for name in archive.namelist() if name.endswith("/METADATA"))
        lines = archive.read(metadata).decode().splitlines()
    assert [line for line in lines if line.startswith("Requires-Dist: spacy-crup")] == [
        f"Requires-Dist: spacy-crup>={version('spacy-crup')}"
    ]
    assert {"License: LicenseRef-unknown", "License-File: LICENSES_SOURCES"} <= set(lines)
    run("-m", "pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site", wheel)

    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty"), "PYTHONPATH": "site"}
    found = json.loads(run("-c", USE, TEXT, cwd=tmp_path, env=os.environ | offline))
    assert found.keys() == expected.keys()
    for name, (before, after) in found.items():
        assert before == expected[name] == [["Dara Okafor", "PER"], ["San Remo", "LOC"]]
        assert after == [before[0], ["codeine", "DRUG"], before[1]]
