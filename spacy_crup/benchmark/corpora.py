"""Where the papers' corpora come from, and on what terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

_GITHUB = "https://raw.githubusercontent.com"


class Pinned(NamedTuple):
    url: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Source:
    """Pinned files by their local names, or a zip's members, or neither: the user's own copy."""

    terms: str
    files: Mapping[str, Pinned] = field(default_factory=dict)
    archive: str | None = None
    members: tuple[str, ...] = ()


def _at(repository: str, commit: str, files: Mapping[str, tuple[str, str]]) -> dict[str, Pinned]:
    root = f"{_GITHUB}/{repository}/{commit}"
    return {name: Pinned(f"{root}/{path}", sha256) for name, (path, sha256) in files.items()}


SOURCES = {
    "conll2003": Source(
        terms="CoNLL-2003 (Tjong Kim Sang and De Meulder 2003) is Reuters text: for research "
        "use only, under Reuters' terms, and not to be redistributed. This copy is unofficial.",
        files=_at(
            "kamalkraj/Named-Entity-Recognition-with-Bidirectional-LSTM-CNNs",
            "199b65ff35e8ebbb4195fdbb576ea085ceb277f5",
            {
                "train.txt": (
                    "data/train.txt",
                    "213953b5522fb7924802d883e50f027b2c6ffb5d4d0e63368ed82909f9b60423",
                ),
                "dev.txt": (
                    "data/valid.txt",
                    "c02eb19809eafb83998326a0481942eb37d96f31826ae387cfe8773699969f5b",
                ),
                "test.txt": (
                    "data/test.txt",
                    "dc4ac7f3d6d01a6bec59261814561da3b287b6b493b97d1f69c580b52ec1831b",
                ),
            },
        ),
    ),
    "ontonotes5": Source(
        terms="OntoNotes 5.0 (Weischedel et al. 2013) is licensed by the LDC as LDC2013T19."
    ),
    "fewnerd": Source(
        terms="Few-NERD (Ding et al. 2021) is under CC BY-SA 4.0.",
        archive="https://cloud.tsinghua.edu.cn/f/c1f71c011d6b461786bc/?dl=1",
        members=("supervised/train.txt", "supervised/dev.txt", "supervised/test.txt"),
    ),
    "stackoverflow": Source(
        terms="StackOverflow NER (Tabassum et al. 2020) is under the MIT licence.",
        files=_at(
            "liuyanhe86/crup",
            "c8f3f3799fb2b8568c13a69b2db10d3ec7096f25",
            {
                "train.txt": (
                    "data/stackoverflow/supervised/train.txt",
                    "1e790e55f37ec043ea1543e40e9dc33061bff6c4f8f75777a84ae9ab0f1b61fc",
                ),
                "dev.txt": (
                    "data/stackoverflow/supervised/dev.txt",
                    "f50840b758b75571f1d95bc05a58470bc667b0a1a5bebd4bf5a5079199241901",
                ),
                "test.txt": (
                    "data/stackoverflow/supervised/test.txt",
                    "55fb502eabe735ff73f393533b846be0b0e162c2823f22a057648e92b17b3f93",
                ),
            },
        ),
    ),
    "wnut17": Source(
        terms="WNUT-17 (Derczynski et al. 2017) is under CC BY 4.0.",
        files=_at(
            "leondz/emerging_entities_17",
            "e52a2d2a71ac1a051ca2d532eef28653c5c02603",
            {
                "train.txt": (
                    "wnut17train.conll",
                    "731820e13f71af324c6b55a1575ec2ce59fbaa2a0806f8f0400b98d56cd6a7a5",
                ),
                "dev.txt": (
                    "emerging.dev.conll",
                    "e053b752b8155113ca66e7db08af5f2f5f43ab993694e4774f1ec5bad42312d8",
                ),
                "test.txt": (
                    "emerging.test.annotated",
                    "2aa79b764e56ec9264a1b30fdd9b70195bd00ff400b62edd8f399d5f13c178f0",
                ),
            },
        ),
    ),
    "drugs": Source(
        terms="The drugs corpus (Explosion) is under the MIT licence.",
        files=_at(
            "explosion/projects",
            "504e1e428238a08fb038c04af04ea4b3b34756af",
            {
                "drugs_training.jsonl": (
                    "tutorials/ner_drugs/assets/drugs_training.jsonl",
                    "3925d31ffe1e474cf8a044a599ec490d9425a9a8ee9dc85c505f3e777ee1864a",
                ),
                "drugs_eval.jsonl": (
                    "tutorials/ner_drugs/assets/drugs_eval.jsonl",
                    "9deaf5e63936953fa61034d6dc11dca2814b106253ce59faf613c28e9968a892",
                ),
            },
        ),
    ),
}
