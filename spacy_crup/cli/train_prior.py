"""The `train-prior` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spacy_crup.cli import shared
from spacy_crup.cli.progress import showing_progress
from spacy_crup.output import require_new_output
from spacy_crup.terminal.console import print_note
from spacy_crup.terminal.options import GpuOption, ReadFlags, with_read_options


@with_read_options
def train_prior(
    corpora: Annotated[
        list[Path], Argument(metavar="DATA...", help="A file or folder for each corpus.")
    ],
    *,
    output: shared.File,
    foreign: Annotated[
        list[Path] | None, Option(metavar="DATA", help="A corpus in another language.")
    ] = None,
    encoder: Annotated[str | None, Option(help="The encoder, as for learn.")] = None,
    wordnet: Annotated[
        Path | None, Option(metavar="DIR", help="WordNet's dict folder, to label common nouns.")
    ] = None,
    lang: shared.Lang = "en",
    words: Annotated[int | None, Option(help="The most words from each corpus.")] = None,
    least_gain: Annotated[
        float | None, Option(help="The new wordings that a text must bring for each word.")
    ] = None,
    steps: Annotated[int | None, Option(help="The number of training steps.")] = None,
    tune_encoder: Annotated[
        bool, Option("--tune-encoder", help="Tune the encoder too, and put its layers in the file.")
    ] = False,
    seed: shared.Seed = 0,
    gpu_id: GpuOption = -1,
    options: ReadFlags,
) -> None:
    """Train a prior on entities for an encoder, from corpora with many labels."""
    require_new_output(output)
    from spacy_crup.workflow.load import use_gpu
    from spacy_crup.workflow.train_prior import train_prior

    use_gpu(gpu_id)
    given = {"words": words, "least_gain": least_gain, "steps": steps, "tune_encoder": tune_encoder}
    with showing_progress() as on_progress:
        train_prior(
            corpora,
            output,
            foreign=foreign or (),
            encoder=encoder,
            wordnet=wordnet,
            lang=lang,
            settings={name: value for name, value in given.items() if value is not None},
            seed=seed,
            options=options,
            on_progress=on_progress,
        )
    print_note(f"Saved {output}. Name it as the component's `prior` in a config.")
