"""The tracker's constants. Times are in days."""

from typing import NamedTuple

MAX_WORDS = 80  # of a document: news says what happened first
MAX_TERMS = 3 * MAX_WORDS  # each word gives itself, its prefix and a pair
PREFIX_LETTERS = 5
STORIES_PER_TERM = 64  # a term remembers the stories that used it last
MEMBERS = 8  # a story remembers the documents that joined it last
SHORTLIST = 6  # stories that are weighed in full
RELATED = 3
HIDDEN = 64  # units in each network of the link model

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

    pair_weight: float = 0.35  # of a term, against a word that is as rare
    prefix_weight: float = 0.75
    name_bonus: float = 0.3  # for a word that always has a capital in mid-sentence
    story_rarity: float = 0.55  # rarity is counted in stories (1), in documents (0), or between the two
    join_odds: float = -0.75  # log odds from which a document joins a story, at its last placing
    haste_penalty: float = 0.2  # for each e-fold less hindsight: a wrong join draws others, and a late one costs little
    # The penalty is this much higher at a cosine of 0, and tails off up to the second number. Otherwise the first
    # reports of an event join a large story of the same hour, and their words bring in all the rest.
    weak_link_penalty: float = 1.5
    weak_cosine: float = 0.18
    merge_odds: float = -0.3  # the same for two stories, in a stream whose stories last about a day
    pace_bonus: float = 0.5  # for each e-fold that they last longer: a slow affair has few reports to go by
    size_bonus: float = 0.6  # log odds for each e-fold of size, when a document chooses between stories
    stay_bonus: float = 0.5  # log odds for the story that a document is already in
    announce_at: int = 4  # documents that are not copies...
    doubt_odds: float = -2.0  # ...and half as many again, if the log odds of being another story are above this
