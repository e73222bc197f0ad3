"""The tracker's constants. Times are in days."""

from typing import NamedTuple

MAX_WORDS = 80  # of a document: news says what happened first
MAX_TERMS = 3 * MAX_WORDS  # each word gives itself, its prefix and a pair
PREFIX_LETTERS = 5
STORIES_PER_TERM = 64  # a term remembers the stories that used it last
MEMBERS = 8  # a story remembers the documents that joined it last
SHORTLIST = 6  # stories that are weighed in full
RELATED = 3
HIDDEN = 16  # units in each network of the link model

LAGS = (0, 24, 192, 1_024)  # a document is placed on arrival, and again when this many more have been read
WINDOW = LAGS[-1] + 1

MAX_QUIET_DAYS = 90.0
MAX_OPEN_STORIES = 30_000
MAX_CLOSED_STORIES = 5_000  # announced ones, kept so that later stories can name them as related
MAX_POSTINGS = 3_000_000
MAX_IDLE_TERMS = 200_000  # in no story, but kept for their rates
RATE_MEMORY = 200_000  # documents, beyond which the terms' counts fade


class Tuning(NamedTuple):
    """What the kernels take as an argument, so that a benchmark can vary it without compiling them again."""

    pair_weight: float = 0.45  # of a term, against a word that is as rare
    prefix_weight: float = 0.7
    name_bonus: float = 0.4  # for a word that always has a capital in mid-sentence
    story_rarity: float = 0.6  # rarity is counted in stories (1), in documents (0), or between the two
    join_odds: float = -0.7  # log odds from which a document joins a story
    merge_odds: float = -0.6
    size_bonus: float = 0.6  # log odds for each e-fold of size, when a document chooses between stories
    stay_bonus: float = 0.0  # log odds for the story that a document is already in
    announce_at: int = 4  # documents that are not copies
