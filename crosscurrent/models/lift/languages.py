"""Which language's word rates each document is measured against."""

from collections.abc import Collection

import numpy as np

from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.bags import Bags
from crosscurrent.tokens import Tokens, is_chinese

FORMAT_1_LANGUAGES = ("en", "zh")  # its checkpoints hold places in this list, and "en" is all that is not Chinese


def detected_languages(tokens: Tokens, bags: Bags) -> np.ndarray:
    """Return each document's language: the tokeniser's, or else English or Chinese. "" if it has no words."""
    codes = tokens.languages
    if codes is None:
        chinese = bags.sums(is_chinese(bags.words).astype(np.int32)[bags.indices])
        codes = np.where(chinese > hp.CHINESE_SHARE * bags.lengths, "zh", "en")
    return np.where(bags.lengths > 0, codes, "")


def without_strays(codes: np.ndarray, earlier: np.ndarray, known: Collection[str]) -> np.ndarray:
    """Return `codes`, with the commonest recent language in place of any that is new and rare.

    Such documents are too few to give word rates, and many have been mistaken for another language.
    """
    if (is_known := np.isin(codes, ["", *known])).all():
        return codes
    recent = np.append(earlier, codes)
    seen, counts = np.unique(recent[recent != ""], return_counts=True)
    needed = np.clip(hp.MIN_LANGUAGE_DOCUMENTS, *np.multiply(hp.LANGUAGE_SHARES, counts.sum()))
    return np.where(is_known | np.isin(codes, seen[counts >= needed]), codes, seen[counts.argmax()])
