"""Annotation files in, gold `Doc`s and problems out.

A file passes through `sources` (bytes), `decoding` (text), `detection` and `formats` (records by
character offsets), `selection` (the usable ones), `merge` (one record a text), `gold` (a `Doc`) and
`checks` (the corpus as a whole).
"""

from spacy_crup.corpus.checks import CorpusSummary as CorpusSummary
from spacy_crup.corpus.options import ReadOptions as ReadOptions
from spacy_crup.corpus.problems import Problem as Problem
from spacy_crup.corpus.read import Corpus as Corpus
from spacy_crup.corpus.read import corpus_from_docs as corpus_from_docs
from spacy_crup.corpus.read import read_corpus as read_corpus
from spacy_crup.corpus.read import read_texts as read_texts
from spacy_crup.corpus.read import scan_corpus as scan_corpus
