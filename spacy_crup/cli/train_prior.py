"""The `train-prior` command."""

from pathlib import Path
from typing import Annotated

import typer

from spacy_crup.cli.progress import showing_progress
from spacy_crup.output import require_new_output
from spacy_crup.terminal.console import plain, stderr
from spacy_crup.terminal.options import GpuOption, ReadFlags, with_read_options


@with_read_options
def train_prior(
    corpora: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="A file or folder for each corpus.")
    ],
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The safetensors file to create.")
    ],
    encoder: Annotated[str | None, typer.Option(help="The Hugging Face encoder.")] = None,
    wordnet: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="WordNet's dict folder, to label English common nouns."),
    ] = None,
    lang: Annotated[str, typer.Option(help="The language, which picks the tokenizer.")] = "en",
    words: Annotated[int | None, typer.Option(help="The most words from each corpus.")] = None,
    steps: Annotated[int | None, typer.Option(help="The number of training steps.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="The same seed, the same prior.")] = 0,
    gpu_id: GpuOption = -1,
    options: ReadFlags,
) -> None:
    """Train a prior on entities for an encoder, from corpora with many labels."""
    require_new_output(output)
    from spacy_crup.workflow.load import use_gpu
    from spacy_crup.workflow.train_prior import train_prior

    use_gpu(gpu_id)
    given = {"words": words, "steps": steps}
    with showing_progress() as on_progress:
        train_prior(
            corpora,
            output,
            encoder=encoder,
            wordnet=wordnet,
            lang=lang,
            settings={name: value for name, value in given.items() if value is not None},
            seed=seed,
            options=options,
            on_progress=on_progress,
        )
    stderr.print(
        plain(f"Saved {output}. Name it as the component's `prior` in a config."),
        soft_wrap=True,
    )
