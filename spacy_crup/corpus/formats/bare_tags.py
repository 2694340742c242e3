"""A file of tags whose words are in another file. It is recognized only to be refused."""

from spacy_crup.corpus.decoding import TextFile
from spacy_crup.corpus.detection import TextFormat
from spacy_crup.corpus.records import Reading
from spacy_crup.corpus.tags import is_tag


def _find(file: TextFile, reading: Reading) -> None:
    # The sample cuts long lines short, perhaps inside a tag.
    words = [word for line in file.sample for word in line.split()[:100]]
    if not reading.allow_raw and len(set(words)) > 1 and all(map(is_tag, words)):
        raise file.at().error(
            "This file has only tags, so the words and the tags are in two files. Join them with "
            "a tab between each line of words and its line of tags, as `paste WORDS TAGS` does."
        )


FORMAT = TextFormat("", _find, order=1)
