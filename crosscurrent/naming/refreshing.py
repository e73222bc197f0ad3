"""Brings a run's tables `names` and `spellings` up to date with its last commit."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

from crosscurrent.config import NamingSettings
from crosscurrent.logs import log
from crosscurrent.naming import endpoint
from crosscurrent.naming.namer import LISTED_WORDS, KeyWord, Namer, Spellings
from crosscurrent.naming.sampling import Samples, Subject, draw_samples
from crosscurrent.store import lookups
from crosscurrent.store.catalogue import Catalogue, Naming
from crosscurrent.store.commits import Store
from crosscurrent.store.derived import replace_derived
from crosscurrent.store.parquet import Encoded, encode_rows
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.texts import tokenizer_of

_GROWTH = 1.3  # a subject is named again when it has grown or shrunk by this factor...
_WATCHED_WORDS = 5  # ...or one of its first key words is new
_EXCERPTS, _EXCERPT_CHARACTERS = 8, 300  # that a language model is shown


def refresh(snapshot: Snapshot, settings: NamingSettings | None = None) -> None:
    """Name the topics and themes that are new or have changed. Safe beside a live job.

    With `settings`, a language model is then asked about the largest. If that fails, they keep their phrases.
    """
    sizes, key_words, namings = _sizes(snapshot), _key_words(snapshot), snapshot.catalogue.namings
    due = [each for each in sizes if each not in namings or _has_changed(namings[each], sizes[each], key_words[each])]
    _name(snapshot, sizes, key_words, due)
    if settings:
        _generate(Snapshot(snapshot.store), sizes, settings)


def name_unnamed(store: Store) -> None:
    """Name what an edit has just made. Other names stay, so that undoing the edit restores all as it was."""
    snapshot = Snapshot(store)
    made = {("topic", edit.topic) for edit in snapshot.catalogue.edits if edit.action == "create"}
    made |= {("theme", edit.theme) for edit in snapshot.catalogue.edits if edit.action == "cut"}
    sizes, unnamed = _sizes(snapshot), made - snapshot.catalogue.namings.keys()
    _name(snapshot, sizes, _key_words(snapshot), [subject for subject in sizes if subject in unnamed])


def _name(
    snapshot: Snapshot, sizes: Mapping[Subject, int], key_words: Mapping[Subject, list[KeyWord]], due: list[Subject]
) -> None:
    if not due:
        return
    tokenizer, namings = tokenizer_of(snapshot), dict(snapshot.catalogue.namings)
    samples = draw_samples(snapshot, tokenizer, sizes, due)
    others = [namings[subject] for subject in (namings.keys() & sizes.keys()).difference(due)]
    namer = Namer(samples, tokenizer, others, _stored_spellings(snapshot, key_words), snapshot.has_mentions)
    for subject in due:
        namings[subject] = namer.name(subject, sizes[subject], key_words[subject], namings.get(subject))
    spellings = encode_rows("spellings", [(*key, spelling) for key, spelling in namer.spellings.items()])
    replace_derived(snapshot, {"names": _encoded(snapshot.catalogue, namings), "spellings": spellings})


def _generate(snapshot: Snapshot, sizes: Mapping[Subject, int], settings: NamingSettings) -> None:
    """Ask about the largest subjects. A reply is kept until the subject's phrases or the model change."""
    catalogue, namings = snapshot.catalogue, dict(snapshot.catalogue.namings)
    # A theme of one topic goes by that topic's name.
    topics = (s for s in sizes if s[0] == "topic" and (entry := catalogue.entry(s[1])) and not entry.hidden)
    themes = (s for s in sizes if s[0] == "theme" and len(catalogue.members.get(s[1], ())) > 1)
    largest = [*islice(topics, settings.largest), *islice(themes, settings.largest)]
    # While a model has named nothing, its settings are the likely cause, and it is asked again.
    has_worked = any(each.generated_name and each.generated_by == settings.model for each in namings.values())
    due = [s for s in largest if s in namings and not (has_worked and namings[s].generated_by == settings.model)]
    if not due:
        return
    samples = draw_samples(snapshot, tokenizer_of(snapshot), sizes, due)
    model, causes = endpoint.Endpoint(settings), Counter[str]()
    try:
        for subject in due:
            name: str | None
            try:
                name, summary = model.describe(namings[subject].words, _excerpts(samples, subject))
            except endpoint.NoNameError as error:
                name = summary = None
                causes[str(error)] += 1
            siblings = (namings[other] for other in namings if other[0] == subject[0] and other != subject)
            if name and any(name.casefold() == (other.generated_name or other.name).casefold() for other in siblings):
                name = None
            generated = {"generated_name": name, "summary": summary, "generated_by": settings.model}
            namings[subject] = namings[subject]._replace(**generated)  # type: ignore[arg-type]
    except endpoint.EndpointError as error:
        log.warning("%s. Topics keep the names that were found in their documents.", error)
    for cause, count in causes.items():
        log.warning("%s did not name %d of %d topics and themes: %s.", settings.model, count, len(due), cause)
    if namings != catalogue.namings:
        replace_derived(snapshot, {"names": _encoded(catalogue, namings)})


def _excerpts(samples: Samples, subject: Subject) -> list[str]:
    texts = dict.fromkeys(" ".join(samples.passages.cleaned[index].split()) for index in samples.subjects[subject][:20])
    return [text[:_EXCERPT_CHARACTERS] for text in islice(texts, _EXCERPTS)]


def _encoded(catalogue: Catalogue, namings: Mapping[Subject, Naming]) -> Encoded:
    merged = {("topic", topic) for topic in catalogue.model_merges}
    return encode_rows("names", [namings[subject] for subject in sorted(namings.keys() - merged)])


def _has_changed(naming: Naming, size: int, key_words: Sequence[KeyWord]) -> bool:
    first_words = [each.spelling for each in key_words if each.source is None][:_WATCHED_WORDS]
    is_like_in_size = naming.documents / _GROWTH < size < naming.documents * _GROWTH
    return not is_like_in_size or not all(word in naming.words for word in first_words)


def _sizes(snapshot: Snapshot) -> dict[Subject, int]:
    """Return each subject's documents, the largest first, since it has first choice of a name."""
    sizes: Counter[Subject] = Counter()
    for topic, theme, documents in lookups.topic_sizes(snapshot):
        sizes.update({("topic", topic): documents, ("theme", theme): documents})
    return dict(sizes.most_common())


def _key_words(snapshot: Snapshot) -> Mapping[Subject, list[KeyWord]]:
    key_words = defaultdict(list)
    for level in ("topic", "theme"):
        for id_, source, word, spelling in lookups.key_words(snapshot, level, LISTED_WORDS):
            key_words[level, id_].append(KeyWord(source, word, spelling))
    return key_words


def _stored_spellings(snapshot: Snapshot, key_words: Mapping[Subject, list[KeyWord]]) -> Spellings:
    """Return the stored spellings of the words that are still listed."""
    listed = {(*subject, each.source, each.word) for subject, own in key_words.items() for each in own}
    return {row[:4]: row[4] for row in lookups.spellings(snapshot) if row[:4] in listed}
