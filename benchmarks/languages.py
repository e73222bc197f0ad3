"""Topic quality in each language, and with languages mixed. The folder holds XQuAD and JSQuAD as labelled corpora."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.mining import mine
from benchmarks.timing import print_table
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.text import Tokenizer

TRANSLATIONS = ("en", "zh", "de", "es", "ru", "ar", "th", "tr")  # of the same texts, in the same order
SEEDS = (1, 2, 3)


def topic_nmi(corpus: Corpus, vectors: np.ndarray | None = None) -> float:
    return mean(corpus.nmi(mine(corpus, seed, vectors=vectors).topic) for seed in SEEDS)


def language_row(folder: Path, language: str) -> list[object]:
    corpus, plain = load(folder, language), load(folder, language)
    vars(plain)["tokens"] = Tokenizer(TextSettings(language_rules=False)).tokenize(plain.texts)
    return [language, f"{np.mean(corpus.tokens.languages == language):.1%}", topic_nmi(corpus), topic_nmi(plain)]


def mixed(folder: Path) -> tuple[Corpus, np.ndarray]:
    """Each text in just one language, all in one source; and those languages."""
    corpora = [load(folder, language) for language in TRANSLATIONS]
    chosen = np.random.default_rng(0).integers(len(corpora), size=len(corpora[0]))
    texts = [corpora[language].texts[index] for index, language in enumerate(chosen)]
    return Corpus("mixed", texts, np.full(len(texts), "mixed"), corpora[0].labels), np.array(TRANSLATIONS)[chosen]


def mixed_row(folder: Path, saved: Path | None) -> list[object]:
    from sklearn.cluster import KMeans

    from crosscurrent.ingest.embedding import Embedder

    corpus, languages = mixed(folder)
    vectors = np.load(saved) if saved and saved.exists() else Embedder("multilingual").embed(corpus.texts)
    if saved:
        np.save(saved, vectors)
    classes = len(set(corpus.labels))
    k_means = mean(corpus.nmi(KMeans(classes, n_init=10, random_state=seed).fit_predict(vectors)) for seed in SEEDS)
    told = f"{np.mean(corpus.tokens.languages == languages):.1%}"
    return [told, topic_nmi(corpus), topic_nmi(corpus, vectors), k_means]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--languages", nargs="*", default=[*TRANSLATIONS, "ja"], metavar="CODE")
    parser.add_argument("--mixed", action="store_true", help="also mix them, which needs the `embeddings` extra")
    parser.add_argument("--vectors", type=Path, help="a .npy file that keeps the mixed texts' vectors")
    arguments = parser.parse_args(argv)
    header = ["language", "told right", "topic NMI", "with `language_rules = false`"]
    print_table(header, (language_row(arguments.corpora, language) for language in arguments.languages))
    if arguments.mixed:
        header = ["told right", "words alone", "with embeddings", "k-means on the same vectors, told K"]
        print_table(header, [mixed_row(arguments.corpora, arguments.vectors)])


if __name__ == "__main__":
    main()
