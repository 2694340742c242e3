"""Annotate a corpus of any size, on this machine or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spacy.language import Language

from spacy_crup.corpus import Problem, ReadOptions
from spacy_crup.corpus.records import Reading
from spacy_crup.errors import CrupError
from spacy_crup.output import require_new_output, staged
from spacy_crup.workflow.apply.annotate import annotate
from spacy_crup.workflow.apply.cluster import annotate_on_cluster
from spacy_crup.workflow.apply.fingerprint import fingerprint
from spacy_crup.workflow.apply.read import read_records
from spacy_crup.workflow.apply.records import Record, in_batches
from spacy_crup.workflow.apply.shards import Shard, ShardFolder, read_summary, write_shard
from spacy_crup.workflow.apply.write import output_format
from spacy_crup.workflow.copying import private_copy
from spacy_crup.workflow.load import load

_LISTED_ERRORS = 20


@dataclass
class Applied:
    """What `apply` has written."""

    records: int = 0
    entities: int = 0
    #: Records that an interrupted run had already annotated.
    reused_records: int = 0
    #: Records that could not be annotated. Each keeps its place in the output, with an `error`.
    bad_records: int = 0
    #: The first few of those errors, as "file:position: cause".
    errors: list[str] = field(default_factory=list)
    #: Doubts about whole files, such as lines that resemble JSON.
    problems: list[Problem] = field(default_factory=list)


def apply(
    model: Language | str | Path,
    source: str | Path,
    output: str | Path,
    *,
    scheduler: str | None = None,
    id_key: str | None = None,
    options: ReadOptions | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> Applied:
    """Write the entities of every text of a corpus, keeping ids and order.

    An interrupted run leaves a folder of shards beside `output`, from which the next one goes on.

    model: A pipeline, which other threads may use meanwhile, or anything that `load` opens.
    source: A file or folder of texts.
    output: The path to create. Its extension chooses its format.
    scheduler: The address of a Dask scheduler, whose workers then run the model.
    id_key: The key or column that holds each record's id.
    options: How to read a file that is ambiguous.
    on_progress: Called with the number of records just finished.
    RETURNS: The counts of what was written, and the first errors.
    """
    source, output = Path(source), Path(output)
    if scheduler is not None and isinstance(model, Language):
        raise CrupError("Workers load the model themselves: save it and pass its path instead.")
    as_docs, join = output_format(output)
    require_new_output(output)
    if source.is_dir() and output.resolve().is_relative_to(source.resolve()):
        raise CrupError(f"{output} is inside the input, {source}. Choose an output elsewhere.")
    result = Applied()
    reading = Reading(options or ReadOptions(), problems=result.problems)
    records = read_records(source, reading, id_key)
    if isinstance(model, Language):
        nlp, zone = private_copy(model)
    else:
        nlp = load(model)
        zone = nlp.memory_zone
    digest = fingerprint(model, nlp)
    folder = ShardFolder(output, model_fingerprint=digest, as_docs=as_docs)
    report_progress = on_progress or (lambda count: None)
    shards: list[Path] = []

    def unfinished(batches: Iterable[list[Record]]) -> Iterator[tuple[Path, list[Record]]]:
        for batch in batches:
            shards.append(path := folder.path_for(batch))
            if path.exists():
                result.reused_records += len(batch)
                report_progress(len(batch))
            else:
                yield path, batch

    batches = unfinished(in_batches(records))
    finished: Iterator[tuple[Path, Shard]]
    if scheduler is None or isinstance(model, Language):
        finished = (
            (path, annotate(nlp, zone, batch, digest, as_docs=as_docs)) for path, batch in batches
        )
    else:
        finished = annotate_on_cluster(batches, scheduler, model, digest, as_docs=as_docs)
    for path, shard in finished:
        write_shard(path, shard)
        report_progress(shard.summary.records)

    for summary in map(read_summary, shards):
        result.records += summary.records
        result.entities += summary.entities
        result.bad_records += len(summary.errors)
        result.errors += summary.errors[: _LISTED_ERRORS - len(result.errors)]
    with staged(output, overwrite=False) as scratch:
        join(shards, scratch)
    folder.remove()
    return result
