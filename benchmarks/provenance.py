"""Which code and which machine a result comes from."""

import os
import platform
import subprocess
from functools import cache
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

_ROOT = Path(__file__).parents[1]
_CODE = ("spacy_crup", "benchmarks")


def provenance() -> dict[str, Any]:
    information = Path("/proc/cpuinfo")
    lines = information.read_text().splitlines() if information.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    hardware = {
        "cpu": next(models, platform.processor() or platform.machine()),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_initialized() else None,
    }
    return {"version": version("spacy-crup"), "commit": commit(), "hardware": hardware}


@cache
def commit() -> str | None:
    """Marked dirty if the code has changed since. None unless it runs from a checkout."""
    if not (_ROOT / ".git").exists():
        return None
    status = ["status", "--porcelain", *_CODE, ":!benchmarks/results", ":!*.md", ":!*.png"]
    try:
        head, changes = (
            subprocess.check_output(["git", *arguments], cwd=_ROOT, text=True).strip()
            for arguments in (["rev-parse", "--short", "HEAD"], status)
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return head + "-dirty" * bool(changes)


@cache
def code_digest() -> bytes:
    """Changes with any file of the code, so that no run resumes another version's work."""
    paths = [path for path in (_ROOT / "spacy_crup").rglob("*.*") if path.suffix != ".pyc"]
    paths = sorted([*paths, *(_ROOT / "benchmarks").rglob("*.py")])
    return blake2b(b"".join(path.read_bytes() for path in paths)).digest()
