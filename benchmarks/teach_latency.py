"""Time `teach` as its user meets it: the real command, answered over HTTP from gold.

python benchmarks/teach_latency.py DATA LABEL [MORE_RAW_TEXT...]
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

import psutil
import spacy

from spacy_crup.corpus import read_corpus

ANSWERS, TERMS, LAST_ANSWERS = 50, 5, 5
#: A quick reader, so that most answers arrive while the model is at work.
READING_SECONDS = 1.0


def call(address: str, path: str, body: object = None) -> Any:
    headers = {"Content-Type": "application/json", "Origin": address.rsplit("/", 2)[0]}
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(address + path, data, headers)) as response:
        return json.load(response)


def answer_all(address: str, label: str, names: set[str]) -> dict[str, float]:
    """Marks each word that is a gold mention anywhere, which is as much work to learn."""
    question, waits, delays = call(address, "look", {})["card"], [], []
    for number in range(ANSWERS):
        time.sleep(READING_SECONDS)
        words = [word for word in question["words"] if word["text"].lower() in names]
        marks = [[word["start"], word["end"], label] for word in words]
        start = time.perf_counter()
        question = call(address, "answer", {"text": question["text"], "marks": marks})["card"]
        waits.append(time.perf_counter() - start)
        if number >= ANSWERS - LAST_ANSWERS:
            while call(address, "progress")["learned"] <= number:
                time.sleep(0.05)
            delays.append(time.perf_counter() - start)
    return {
        "next_text_seconds_95th_percentile": statistics.quantiles(waits, n=20)[-1],
        "learned_seconds_median": statistics.median(delays),
        "learned_seconds_most": max(delays),
    }


def main(data: str, label: str, *more_text: str) -> None:
    docs = read_corpus(data, spacy.blank("en")).docs
    names = [span.text.lower() for doc in docs for span in doc.ents if span.label_ == label]
    with tempfile.TemporaryDirectory() as folder:
        terms, raw = Path(folder, "terms.txt"), Path(folder, "raw.jsonl")
        terms.write_text("\n".join(list(dict.fromkeys(names))[:TERMS]), "utf-8")
        raw.write_text("".join(json.dumps({"text": doc.text}) + "\n" for doc in docs), "utf-8")
        command = [sys.executable, "-m", "spacy_crup", "teach", "en_core_web_sm", raw, *more_text]
        command += ["--labels", label, "--terms", terms, "--no-browser", "-o", Path(folder, "out")]
        start = time.perf_counter()
        with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                found = (re.search(r"http://\S+", line) for line in process.stderr)
                address = next(filter(None, found))[0]
                call(address, "look", {})
                figures = {"first_question_seconds": time.perf_counter() - start}
                figures["first_question_gigabytes"] = process.memory_info().rss / 1e9
                figures |= answer_all(address, label, set(names))
                figures["last_gigabytes"] = process.memory_info().rss / 1e9
            finally:
                process.kill()
    print(json.dumps({name: round(figure, 3) for name, figure in figures.items()}, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
