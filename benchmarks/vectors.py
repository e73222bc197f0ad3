"""Embed labelled corpora once, for `benchmarks.quality --vectors`. Needs the `embeddings` extra."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.corpora import argument_parser, load
from benchmarks.quality import BILINGUAL, TASKS, vector_file
from crosscurrent.ingest.embedding import Embedder


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("out", type=Path, help="the folder to save in")
    parser.add_argument("--names", nargs="+", choices=TASKS, default=TASKS, metavar="CORPUS")
    arguments = parser.parse_args(argv)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.names:
        models = [None, "multilingual"] if name in BILINGUAL else [None]
        for path in {vector_file(arguments.out, name, model) for model in models}:
            np.save(path, Embedder(path.stem.partition(".")[2]).embed(load(arguments.corpora, name).texts))
            print(path, flush=True)


if __name__ == "__main__":
    main()
