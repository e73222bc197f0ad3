"""Every tuning constant of the model, with its reason. `benchmarks.check_quality` guards them.

Log odds and evidence are in nats. A word's weight in a document is about 1, and less in a long one.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from crosscurrent.models.lift.settings import LiftSettings
from crosscurrent.models.settings import ModelSettings

# --- Documents

FULL_LENGTH = 10.0  # past this, a document's weight grows as its square root, or articles would outvote headlines
MOST_WORDS = 250  # different ones, its commonest, that a document counts by. With all, long lists and FAQs blur themes
CHINESE_SHARE = 0.25  # of a document's words, from which it counts as Chinese: such texts often quote English names
# A new language gets rates of its own from this many documents of a window, but never needs more than the second share
# of it, or less than the first: about that many short texts are mistaken for any one language.
MIN_LANGUAGE_DOCUMENTS, LANGUAGE_SHARES = 20, (0.005, 0.1)

# --- The likelihood

SMOOTHING = 0.27  # a: the shape and rate of the Gamma prior on a topic's lifts. Lower gives more, narrower topics
THEME_SMOOTHING = 2.0  # the same for a theme's, which so rest on commoner words...
THEME_SMOOTHING_MASS = 20_000  # ...once there is this weight of words to learn them from
RATE_SMOOTHING = 0.05  # pseudo-counts a word, spread by the pooled rates, so that a small source borrows those
# Themes are measured against rates that lie this far towards the pooled ones. By its own rates alone, a source with
# one subject would be about nothing.
THEME_POOLING = 0.5
THEME_WEIGHT = 1.5  # of a theme's log odds in those of its topics: it places documents whose topic's words are few
OTHER_SOURCE_POPULARITY = 0.1  # what another source's document adds to a topic's weight: sources differ in coverage
RECENT_HALF_LIFE = 1_000  # documents of a source. A topic's weight follows these, so a quiet one swallows no new one

# --- Seeds and examples

SEED_WORD_ODDS = 10.0  # what each of a seed topic's words adds to a document's log odds for it: enough to decide
SEED_REPULSION = 1.0  # what each word of a document that has none of them takes off, so only close likeness gets in
MIN_SEEDED_SHARE = 0.7  # seed words a document that a topic needs to merge into the seed's
LESSON_SMOOTHING = 1.0  # added to a word's expected use in the examples, so that a rare word seen once says little
LESSON_SHARPNESS = 1.5  # a word's weight is its surplus to this power: one telling word beats many that lean a little
MIN_LIKENESS = 0.22  # from which a document is drawn to a topic. It is low, as an example's 1 includes its chance words
LESSON_ODDS = 4.0  # for each word, at a likeness 1 higher. Near the threshold, the topics' counts still decide
COUNTER_EXAMPLE_WEIGHT = 2.0  # so that "not this topic" wins where a document is like both kinds of example
CONTRAST_EXAMPLES = 10  # counter-examples at which their word rates count by half: in full, a few erase the subject
RELEARNING_STEPS = 2  # that a round gains when the examples change: to place documents afresh, and for others to follow

# --- Sampling

# Topics die easily and are born with difficulty, so new documents start in too many: this many times the square root
# of their number, up to a limit that bounds a sweep's cost.
INITIAL_TOPICS_FACTOR, MAX_INITIAL_TOPICS = 4.0, 1_000
# Sweeps, and the log odds of a new topic in them. Births are easier at first, while mistakes can still be undone.
INITIAL_SWEEPS, INITIAL_BIRTH_ODDS = 4, 1.5
LATER_SWEEPS, LATER_BIRTH_ODDS = 2, 0.5
SPLIT_SWEEPS = 3  # for the halves of a topic to drift apart, or together again
MIN_SPLIT_DOCUMENTS = 8  # smaller topics have too few words in each half to tell two subjects apart
EXTRA_SWEEP_WORDS = 200_000  # a long round with fewer words than this can afford more sweeps
MIN_FREE_COLUMNS, DOCUMENTS_PER_FREE_COLUMN = 32, 200  # room for births in one step; every column costs time
# For speed, a document that stayed in its topic with this probability is passed over in the next sweep, but for a
# random share of them, and but for every few steps. The first step with themes is one of those.
SKIP_CERTAINTY, RECHECK_SHARE, FULL_SWEEP_STEPS = 0.95, 0.1, 3
REVISITED_DOCUMENTS = 150  # the latest older ones, and as many at random, are resampled: they were placed on less
# A topic is found only when several of its documents are initialised together, which a small round cannot offer. So
# the latest documents are initialised again, each time that small rounds have brought a third as many.
SMALL_ROUND_DOCUMENTS, REINITIALISED_DOCUMENTS = 300, 600
# In between, on a model of so many documents, a small round only places its own, in one step: more steps would cost
# much and change little. Births are easy there, since nothing else starts a topic.
PLACING_FROM_DOCUMENTS, PLACING_BIRTH_ODDS = 5_000, 3.0
# Below both of these, the second as a share of all that the model holds, a chain is minor, and is run less often.
MINOR_CHAIN_DOCUMENTS, MINOR_CHAIN_SHARE = 150, 0.02
# From so many words and documents, a chain is run as partitions, for several cores. Their number is fixed, so that the
# result is the same on any machine.
PARTITIONS, PARTITIONED_WORDS, PARTITIONED_DOCUMENTS = 4, 500_000, 8_000
TOPIC_REACH = np.float32(6)  # a topic this far below the best has under 0.3% of its odds, and is never drawn
THEME_REACH = np.float32(12)  # no theme counts as further below the best, so that clear words can overrule it

# --- Rounds

USUAL_STEPS, MAX_STEPS = 2, 7  # for a round that adds little to what is known, and for one that is all of it
FIRST_THEME_STEP = 2  # the step after which a round first makes themes, once its topics have formed or split
STALE_SHARE = 0.25  # of the documents, which may be newer than the themes before those are rebuilt
LEAST_FADE = 0.005  # half-lives, which small rounds let gather: it is a third of a percent of a count
YOUNG_DOCUMENTS = 2_000  # below which themes change fast and cost little, and so are rebuilt sooner
MATURE_DOCUMENTS, MATURE_ROUNDS = 50_000, 30  # from this size rebuilds are costly, and at least this many rounds apart

# --- Merging and retiring topics

MIN_MERGE_COSINE = 0.43  # of two topics' profiles. Lower joins different stories about the same person
PROFILE_WORDS = 32  # enough to hold what two sources share, though each has words of its own
PROFILE_RARITY = 0.15  # a word's score is divided by its total weight to this power: common words match by chance
MAX_LEAD = 1.4  # times its second word that a profile's first may count, or a feed's search word would match all
MIN_SURPLUS = 1e-3  # of its count, which a word keeps where a source has one topic and no contrast
MIN_LIVE_DOCUMENTS = 0.49  # so a topic of one document retires after a half-life
MIN_ARCHIVED_DOCUMENTS = 1.5  # that a topic must once have had to be remembered: one document is no profile
FADED_PROFILE_DOCUMENTS = 10  # below this and half its peak, a topic's profile is no longer updated from its remains
CAP_REFILL = 0.92  # of a cap on words or counts, which is left when it is enforced, so that newcomers can grow

# --- Themes

COST_EXPONENT = 0.7  # the best themes have the most information / cost ** this. Lower gives more themes
PIECE_COST_EXPONENT = 0.5  # the same, for the finest grouping that is considered
MAX_COST_PRICE = 2.1  # nats of information for which a nat of cost is always paid, or one clear split hides the rest
# Groups more alike than the cosine are one subject, however much splitting them would tell. It is lower below so many
# documents, whose few topics would each be a theme, and higher with embeddings, where all topics are more alike.
MIN_JOIN_COSINE, JOIN_COSINE_DOCUMENTS = 0.1, 8_300
MIN_JOIN_COSINE_WITH_VECTORS, JOIN_COSINE_DOCUMENTS_WITH_VECTORS = 0.13, 3_000
STABILITY_BONUS = 0.01  # the share of information by which new themes must beat the last: close calls would flicker
MAX_PIECES = 32  # clusters of like topics, from which themes are put together; so also the most themes in a language
MAX_ANCHOR_TOPICS = 300  # the largest topics decide the themes, at a cost that is quadratic, and the others follow...
MIN_ANCHOR_SHARE = 0.002  # ...as do those with less than this share of the documents, whose words are mostly chance
THEME_WORDS = 3_000  # the commonest of a language. Rarer ones tell of topics, and little of themes
THEME_RARITY = 0.4  # a word's surplus is divided by its total weight to this power, to even out the words' variances
TYPICAL_USE = np.float32(0.7)  # a word's weight in a document, which is left out so that it does not predict itself

# --- Specialist sources

# Nats a word that a lopsided mix of other sources' subjects explains. General sources stay below the first, and from
# the second a source is a specialist in full...
SPECIALIST_NATS = (0.12, 0.18)
MAX_BORROWING = 0.7  # ...and takes this share of its rates from the others. With more, its style becomes a subject
SPECIALIST_SUBJECTS = 16  # groups of topics in that mix. Single topics would explain a source's style as well
SPECIALIST_EM_STEPS = 30  # which fit the mix to within a thousandth of a nat
MIN_SPECIALIST_MASS = 500  # of words. A smaller source borrows most of its rates anyway

# --- Documents of random words

# Below the first weight of words, all words are rare and nothing is rejected. From there to the second, real text has
# at most these shares of words that are used once, which gives away a source or a language that is spam alone.
OUTLIER_MASSES, MAX_UNSEEN_SHARES = (2_000, 20_000), (0.8, 0.4)
MADE_UP_UNSEEN_SHARE = 0.9  # of made-up words; the rest happen to be real, or to recur
OUTLIER_TEMPERING = 0.75  # of the words' log likelihood, and less in a long text: real rare words come together
OUTLIER_PRIOR_DOCUMENTS = 20  # real ones that every batch is taken to hold, so that one odd document is no flood
MAX_OUTLIER_SHARE = 0.5  # so that even in a flood a document is rejected only for its own words
MIN_OUTLIER_PROBABILITY = 0.9  # losing a real document is worse than keeping a random one
OUTLIER_EM_STEPS = 10  # the shares have then settled
MIN_SHARED_WORDS = 0.35  # a document that has this share of its words in another is no accident

# --- Noise words

MIN_NOISE_WEIGHT = 15.0  # of a word in a subcorpus, below which nothing is concluded
MAX_NOISE_NATS = 0.1  # that a use of a noise word tells about the topic...
MIN_TELLING_NATS = 0.6  # ...unless it tells this much elsewhere: then it is a specialist's subject
MIN_NOISE_TOPICS = 4  # among fewer, in effect, a word that is everywhere is the subject

# --- Embeddings, chosen on the two built-in models

CONCENTRATION = 35.0  # a topic's log odds are this times (vector . mean - mean . mean / 2): about as much as its words
THEME_CONCENTRATION = 8.0  # the same for a theme, whose documents lie further apart
MEAN_SHRINKAGE = 2.0  # documents at the centre that every mean starts with, or one document would make a sharp topic
CENTRE_DOCUMENTS = 20.0  # from which a subcorpus's centre is more its own than its language's
MIN_MERGE_VECTOR_COSINE = 0.7  # of two topics' vectors, which is as good as a match of their words
MERGE_VECTOR_SHARE = 0.3  # of the similarity of two topics of one language. Vectors alone blur related stories
THEME_VECTOR_SHARE = 0.25  # the same, when topics are grouped into themes
VECTOR_NATS = 8.0  # the information, for each document, in a mean vector of length 1
MIN_BRIDGE_COSINE = 0.4  # of their vectors, from which themes of different languages are one

# --- What is reported

KEY_WORD_RARITY = 0.35  # a key word's score is divided by its total weight to this power: readers want the specific
MIN_WORDING_DOCUMENTS, MIN_WORDING_USES = 3.5, 1.2  # in effect 4 and 2, when a little faded
MIN_ESTABLISHED_DOCUMENTS = 4.5  # fewer often agree by chance, and no reader would call them a topic
SURELY_ESTABLISHED_DOCUMENTS = 500  # a topic of so many may be broad, but a reader cannot dismiss it as a fluke
# Nats a document, for what sampling gains by choosing among many chance groupings. It falls past so many documents.
ESTABLISHED_MARGIN, FULL_MARGIN_DOCUMENTS = 0.7, 20
DOUBT_NATS = 5.0  # of evidence, over which the doubt in a confidence falls by a factor of e
# The log odds that a new document's best topic is right: a constant, and the weights of the logs of its evidence, its
# length and its lead over the next topic. A logistic regression on the corpora of `benchmarks.calibration` gave them.
CALIBRATION, MAX_LEAD_NATS = (-0.63, 0.48, 0.39, 0.49), 100.0
RUNNERS_UP_SHARE = 0.9  # of the remaining probability, which goes to the next few topics
RANK_PENALTY = 0.3  # nats a rank among those, which stands in for the themes' say
BACKGROUND_SHARE = 0.05  # of held-out documents, taken to follow plain rates, so that none is all but impossible


@dataclass(frozen=True)
class Hyperparameters:
    """The user's settings, and the quantities that depend on them."""

    common: ModelSettings
    own: LiftSettings
    seed_phrases: tuple[list[np.ndarray], ...] = ()  # of each seed topic. A document needs all of a phrase's words

    @property
    def seed_words(self) -> np.ndarray:
        return np.concatenate([np.empty(0, np.uint64), *chain.from_iterable(self.seed_phrases)])

    @property
    def smoothing(self) -> float:
        return SMOOTHING / self.common.resolution**0.5

    @property
    def min_merge_cosine(self) -> float:
        """The odds of the default, times the square root of the resolution."""
        odds = MIN_MERGE_COSINE / (1 - MIN_MERGE_COSINE) * self.common.resolution**0.5
        return odds / (1 + odds)


def theme_smoothing(mass: float) -> float:
    return max(SMOOTHING, THEME_SMOOTHING * min(mass / THEME_SMOOTHING_MASS, 1))
