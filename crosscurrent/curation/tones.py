"""The edit that corrects the tone of passages."""

from crosscurrent.curation.documents import Documents, choose
from crosscurrent.curation.journal import Change, Draft, record
from crosscurrent.curation.lookup import counted, find_topic, label
from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.mentions import passages_of
from crosscurrent.store.catalogue import Edit
from crosscurrent.store.mention_views import SET_TONE

_TONES = {"negative": -1.0, "neutral": 0.0, "positive": 1.0}


def set_tone(
    analysis: Analysis,
    documents: Documents,
    tone: str,
    topic: int | str | None = None,
    *,
    dry_run: bool = False,
) -> Change:
    """Give a tone to some documents' passages: all of them, or those on a topic."""
    if tone not in _TONES:
        raise UserError(f"a tone is {', '.join(_TONES)}, not {tone!r}")

    def plan(analysis: Analysis) -> Draft:
        id_ = None if topic is None else find_topic(analysis, topic)
        where = documents if isinstance(documents, str) else None
        passages = passages_of(analysis.snapshot, where, id_)
        moves = passages.merge(choose(analysis, documents)[["source", "sequence"]])
        if moves.empty:
            raise UserError("no passage matches, so nothing was changed")
        count, about = len(moves.drop_duplicates(["source", "sequence"])), "" if id_ is None else label(analysis, id_)
        description = f"Mark {counted(len(moves), 'passage')}{about and f' on {about}'} as {tone}."
        return Draft(SET_TONE, description, count, [Edit(SET_TONE)], moves=moves.assign(tone=_TONES[tone]))

    return record(analysis, plan, dry_run)
