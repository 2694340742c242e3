import pytest

from spacy_crup.workflow.apply import apply


def interrupt(model, source, output, batches=3):
    done = []

    def count(records):
        done.append(records)
        if len(done) == batches:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        apply(model, source, output, on_progress=count)
    assert not output.exists()


def test_a_rerun_skips_finished_shards_and_then_removes_them(model, source, tmp_path):
    source.write_text("{broken\n" + source.read_text())
    whole, resumed = tmp_path / "whole.jsonl", tmp_path / "resumed.jsonl"
    expected = apply(model, source, whole)
    interrupt(model, source, resumed)
    progress = []
    result = apply(model, source, resumed, on_progress=progress.append)
    assert (result.reused_records, sum(progress)) == (12, 41)
    assert (result.bad_records, result.errors) == (1, expected.errors)
    assert resumed.read_bytes() == whole.read_bytes()
    assert set(tmp_path.iterdir()) == {source, whole, resumed}


def test_shards_of_another_model_at_the_same_path_are_not_reused(
    save_ruler, source, tmp_path, read_rows
):
    output = tmp_path / "out.jsonl"
    interrupt(save_ruler(tmp_path / "model"), source, output)
    assert apply(save_ruler(tmp_path / "model", "PILL"), source, output).reused_records == 0
    assert {row["spans"][0]["label"] for row in read_rows(output)} == {"PILL"}


def test_shards_of_a_pipeline_that_has_changed_in_memory_are_not_reused(nlp, source, tmp_path):
    interrupt(nlp, source, tmp_path / "same.jsonl")
    assert apply(nlp, source, tmp_path / "same.jsonl").reused_records == 12
    interrupt(nlp, source, tmp_path / "changed.jsonl")
    nlp.get_pipe("entity_ruler").add_patterns([{"label": "VERB", "pattern": "Take"}])
    assert apply(nlp, source, tmp_path / "changed.jsonl").reused_records == 0


def test_only_the_shard_of_an_edited_record_is_made_again(model, source, tmp_path, read_rows):
    output = tmp_path / "out.jsonl"
    interrupt(model, source, output)
    source.write_text(source.read_text().replace("day5.", "dayV."))
    assert apply(model, source, output).reused_records == 8
    assert read_rows(output)[5]["text"].endswith("dayV.")


def test_other_files_in_the_shard_folder_survive(model, source, tmp_path):
    notes = tmp_path / "out.jsonl.shards" / "notes.txt"
    notes.parent.mkdir()
    notes.write_text("mine")
    apply(model, source, tmp_path / "out.jsonl")
    assert list(notes.parent.iterdir()) == [notes]
