"""Get a corpus whole and verified, or fail. `spacy project assets` exits 0 either way."""

import gzip
import shutil
import tempfile
import tomllib
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.dialogues import write_turns
from spacy_crup.errors import CrupError
from spacy_crup.output import staged


@dataclass(frozen=True, kw_only=True)
class Origin:
    """One entry of corpora.toml: pinned files, or a zip's members, or neither."""

    terms: str
    root: str = ""
    files: Mapping[str, Sequence[str]] = field(default_factory=dict)
    archive: str | None = None
    members: Sequence[str] = ()
    #: Whether the archive holds dialogues, of which the turns are kept.
    dialogues: bool = False


_LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
ORIGINS = {name: Origin(**entry) for name, entry in _LISTED.items()}


def fetch(
    origin: Origin, folder: Path, *, mirror: Path | None = None, log: Callable[[str], None]
) -> None:
    """Fill `folder` with what it lacks, from the corpus's folder in a mirror if there is one."""
    log(origin.terms)
    if origin.files:
        for name, (path, sha256) in origin.files.items():
            address = f"{origin.root}/{path}" if mirror is None else mirror / name
            _retrieve(address, folder / name, sha256 or None, log)
    elif folder.is_dir() and any(folder.iterdir()):
        log(f"Using the copy in {folder}, for which no checksum is known.")
    elif mirror is not None:
        if not mirror.is_dir():
            raise CrupError(f"The mirror has no folder {mirror}.")
        with staged(folder) as scratch:
            for file in filter(Path.is_file, mirror.iterdir()):
                _retrieve(file, scratch / file.name, None, log)
        log("No checksum is known for these files.")
    elif origin.archive is not None:
        with tempfile.TemporaryDirectory() as temporary, staged(folder) as scratch:
            _retrieve(origin.archive, archive := Path(temporary, "corpus.zip"), None, log)
            scratch.mkdir()
            try:
                if origin.dialogues:
                    write_turns(archive, scratch / "utterances.jsonl.gz")
                for member in (zipfile.Path(archive, name) for name in origin.members):
                    (scratch / member.name).write_bytes(member.read_bytes())
            except (zipfile.BadZipFile, zlib.error, FileNotFoundError) as error:
                raise CrupError(f"{origin.archive} is corrupt or has changed: {error}.") from error
    else:
        raise CrupError(
            f"This corpus cannot be downloaded. Put your own copy in {folder}, as train, dev and "
            f"test files, or name a mirror that has it."
        )


def _retrieve(
    address: str | Path, path: Path, sha256: str | None, log: Callable[[str], None]
) -> None:
    """From a URL or a mirror's file, unless `path` has the right checksum already."""
    import pooch

    def download(url: str, scratch: str, _: object) -> None:
        log(f"Fetching {url}")
        if isinstance(address, Path):
            shutil.copyfile(address, scratch)
        else:
            pooch.HTTPDownloader()(url, scratch, None)
            if path.suffix == ".gz" and not url.endswith(".gz"):
                Path(scratch).write_bytes(gzip.compress(Path(scratch).read_bytes()))

    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(str(address), sha256, path.name, path.parent, downloader=download)
    except OSError as error:
        advice = "Check the connection, or the mirror."
        raise CrupError(f"Could not fetch {address}: {error}. {advice}") from error
    except ValueError as error:
        raise CrupError(f"{address} is corrupt or has changed. {error}") from error
