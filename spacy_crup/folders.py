"""Read a model's folder without following its links to anywhere else."""

from pathlib import Path


def stays_inside(path: Path, folder: Path) -> bool:
    """A snapshot in the hub's cache is made of links into the `blobs` of its repository."""
    target, folder = path.resolve(), folder.resolve()
    is_blob = folder.parent.name == "snapshots" and target.parent == folder.parent.parent / "blobs"
    return is_blob or target.is_relative_to(folder)
