"""The Schema-Guided Dialogue dataset as a corpus: each turn is a text, and each slot a label."""

import json
from fnmatch import fnmatch
from pathlib import Path
from zipfile import ZipFile

import srsly


def write_turns(archive: Path, path: Path) -> None:
    """Each distinct turn that has a slot, as JSONL with spans such as Hotels_1.hotel_name."""
    turns = {}
    with ZipFile(archive) as members:
        # Deeper folders repeat the dialogues under other names for their slots.
        names = [name for name in members.namelist() if name.count("/") == 2]
        for name in sorted(name for name in names if fnmatch(name, "*/dialogues_*.json")):
            for turn in (one for talk in json.loads(members.read(name)) for one in talk["turns"]):
                spans = [
                    {
                        "start": slot["start"],
                        "end": slot["exclusive_end"],
                        "label": f"{frame['service']}.{slot['slot']}",
                    }
                    for frame in turn["frames"]
                    for slot in frame["slots"]
                ]
                if spans:
                    turns[turn["utterance"]] = {"text": turn["utterance"], "spans": spans}
    srsly.write_gzip_jsonl(path, turns.values())
