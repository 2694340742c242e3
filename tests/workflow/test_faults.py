"""Interruptions, full disks, resuming, and the same model from the same seed."""

import errno
import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
import torch

from spacy_crup import CrupError
from spacy_crup.papers.training import checkpoints
from tests.support.tiny import COMPONENTS, toy_docs, write_columns
from tests.support.training import TOKEN, contents, learned, predictions, teach
from tests.test_architecture import ENTRY_POINT_IMPORTS

SHORT = {"epochs": 1, "batch_texts": 10}


def interrupt_at(step):
    def on_progress(stage, done, total):
        if (stage, done) == ("Training", step):
            raise KeyboardInterrupt

    return on_progress


def state(nlp):
    return nlp.config.to_str(), dict(nlp.meta), [learned(part) for _, part in nlp.components]


@pytest.mark.parametrize("changes_settings", [False, True])
def test_an_interrupted_learn_leaves_the_pipeline_as_it_was(trained, component, changes_settings):
    before, found = state(trained), predictions(trained)
    settings = {}
    if changes_settings and component == "linear_ner":
        settings = {"overwrite_threshold": 0.9}
    elif changes_settings:
        settings = {"model": {"encoder": {"trained_depth": 0.5}}}
        if component == "fscil_crf_ner":
            settings |= {"protect_old_labels": False, "replay_weight": 0.0}
    with pytest.raises(KeyboardInterrupt):
        teach(trained, "DRUG", component=component, settings=settings, on_progress=interrupt_at(1))
    assert state(trained) == before
    assert predictions(trained) == found


def test_a_failed_learn_takes_out_the_component_that_it_added(tiny_encoder, tmp_path):
    nlp = spacy.blank("xx")
    with pytest.raises(KeyboardInterrupt):
        teach(nlp, "PER", encoder=tiny_encoder, on_progress=interrupt_at(1))
    with pytest.raises(CrupError, match="Could not load the model"):
        teach(nlp, "PER", encoder=str(tmp_path))
    assert state(nlp) == state(spacy.blank("xx"))


@pytest.mark.parametrize("epochs", [1, 3])
def test_training_that_diverges_stops_and_reaches_no_weight(trained_paper, epochs):
    before = state(trained_paper)
    with pytest.raises(CrupError, match="not finite"):
        teach(trained_paper, "DRUG", schedule=TOKEN | {"epochs": epochs, "learn_rate": 1e39})
    assert state(trained_paper) == before


def test_a_run_resumes_from_its_own_checkpoint_to_the_same_model(
    trained_folders, paper, tmp_path, monkeypatch
):
    def run(**options):
        nlp, steps = spacy.load(trained_folders[paper]), []
        options.setdefault("on_progress", lambda *at: steps.extend(at[1:2] * (at[0] == "Training")))
        teach(nlp, "DRUG", schedule=SHORT, **options)
        return state(nlp), steps

    monkeypatch.setattr(checkpoints, "_INTERVAL_SECONDS", 0)
    whole, steps = run()
    assert steps == [0, 1, 2, 3, 4, 5]
    with pytest.raises(KeyboardInterrupt):
        run(checkpoints=tmp_path, on_progress=interrupt_at(3))
    (checkpoint,) = tmp_path.iterdir()
    assert run(checkpoints=tmp_path) == (whole, [0, 4, 5])

    checkpoint.write_bytes(checkpoint.read_bytes()[:100])
    assert run(checkpoints=tmp_path) == (whole, steps)
    reseeded, its_steps = run(checkpoints=tmp_path, seed=1)
    assert reseeded != whole
    assert its_steps == steps


def kill(*arguments):
    os.kill(os.getpid(), signal.SIGKILL)


def press_control_c(*arguments):
    raise KeyboardInterrupt


def fill_the_disk(*arguments):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture
def learn_and_fail(cli, trained_folder, component, tmp_path, monkeypatch):
    """Run `learn`, with a fault after it has written part of its output."""
    data = write_columns(tmp_path / "data", toy_docs(spacy.vocab.Vocab(), 3, ["PER"]))
    steps = "" if component == "linear_ner" else "epochs = 1"
    (tmp_path / "config").write_text(f"[learn]\n{steps}")
    write_bytes, before = Path.write_bytes, contents(trained_folder)

    def run(fault):
        def write(path, data):
            is_model = path.parts[-2:] == (component, "model")
            return fault() if is_model else write_bytes(path, data)

        monkeypatch.setattr(Path, "write_bytes", write)
        options = ["--config", tmp_path / "config", "--output", tmp_path / "out"]
        options += ["--component", component]
        return cli("learn", trained_folder, data, *options)

    yield run
    assert contents(trained_folder) == before
    assert not (tmp_path / "out").exists()


def test_a_full_disk_gets_a_message_and_leaves_nothing(learn_and_fail, tmp_path):
    status, _, errors = learn_and_fail(fill_the_disk)
    assert status == 1
    assert "Could not write" in errors
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config", "data"]


def test_control_c_leaves_nothing(learn_and_fail, tmp_path):
    status, _, _ = learn_and_fail(press_control_c)
    assert status != 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config", "data"]


@pytest.mark.skipif(sys.platform != "linux", reason="Needs fork.")
def test_a_kill_leaves_no_half_written_output(learn_and_fail):
    child = multiprocessing.get_context("fork").Process(target=learn_and_fail, args=[kill])
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL


FRESH_PROCESS = """
import sys, spacy, torch
torch.set_num_threads(int(sys.argv[1]))
spacy.blank("xx")
print(*sorted(name for name in sys.modules if name.startswith("spacy_crup")))
pipelines = [spacy.load(folder) for folder in sys.argv[3:]]
from tests.workflow.test_faults import learn_two_labels
for nlp in pipelines:
    learn_two_labels(nlp).to_disk(f"{sys.argv[2]}/{nlp.pipe_names[0]}")
"""


def learn_two_labels(nlp):
    teach(nlp, "DRUG LOC", schedule=SHORT)
    return nlp.pipeline[0][1]


def test_a_fresh_process_needs_no_import_and_learns_the_same_model(trained_folders, tmp_path):
    arguments = [torch.get_num_threads(), tmp_path, *trained_folders.values()]
    other_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    result = subprocess.run(
        [sys.executable, "-c", FRESH_PROCESS, *map(str, arguments)],
        env=os.environ | {"PYTHONHASHSEED": other_seed, "HF_HUB_OFFLINE": "1"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.split() == sorted(ENTRY_POINT_IMPORTS)
    for component in COMPONENTS:
        here = learn_two_labels(spacy.load(trained_folders[component]))
        expected = learned(here)
        assert learned(here.from_disk(tmp_path / component)) == expected
