"""The sentences on a rating and why it moved, which the brief and the front page share."""

from collections.abc import Iterator

from crosscurrent.dashboard.brief.blocks import Line, Phrase, clipped, named, series
from crosscurrent.dashboard.formatting import percent, score, stretch
from crosscurrent.logs import counted
from crosscurrent.query.changes import deviation
from crosscurrent.query.effects import Difference, Effect, Side
from crosscurrent.query.feedback import Feedback
from crosscurrent.query.ratings import ToneCheck
from crosscurrent.query.scores import TONE

_NAMED = 3
_SURE_SHARE = 2.0  # standard deviations
_NOTABLE_PART = 1 / 3  # of a difference


def noun(by: str) -> str:
    return "tone" if by == TONE else "rating"


def dates(side: Side) -> str:
    return stretch(side.since, side.until)  # type: ignore[arg-type]


def score_lines(feedback: Feedback) -> Iterator[Line]:
    """Give the mean, how it stands against the period before, and its sharpest fall."""
    whole, latest, word = feedback.score, feedback.latest, noun(feedback.score.by)
    if whole.mean is None:
        return
    scale = Phrase("from −1 to 1" if whole.by == TONE else clipped(whole.by, 20))
    line: list[str | Phrase] = [f"The mean {word} (", scale, ") is ", named(score(whole.mean))]
    line.append(f", over {counted(whole.documents, 'document')}.")
    if latest and not latest.is_sure:
        line.append(f" It was {score(latest.chosen.mean)} in {dates(latest.chosen)}, and {score(latest.against.mean)}")
        line.append(f" in {dates(latest.against)}, a difference that chance could explain.")
    yield line
    if latest and latest.is_sure:
        verb = "fell" if latest.difference < 0 else "rose"
        line = [f"The {word} ", named(f"{verb} by {score(abs(latest.difference))}"), *_explanation(latest)]
        if (
            feedback.comparison
            and (uneven := feedback.comparison.uneven_sources)
            and len(feedback.analysis.sources) > 1
        ):
            line += [" Not all sources were read throughout (", Phrase(clipped(", ".join(uneven), 60))]
            line.append("), which may account for some of this.")
        yield line
    if fall := feedback.fall:
        yield [f"At its sharpest, the {word} ", named(f"fell by {score(-fall.difference)}"), *_explanation(fall)]


def tone_note(check: ToneCheck) -> str:
    """Say how far tone can be trusted on this run."""
    if check.rating is None:
        return "Tone is a model's reading. These documents have no ratings to check it against."
    if check.balanced_accuracy is None:
        return "Tone is a model's reading. Too few high or low ratings were held back to check it."
    return (
        f"Tone is a model's reading. Of the reviews that it did not learn from, it finds {check.low_found:,} of the "
        f"{check.low:,} with a low rating negative, and {check.high_found:,} of the {check.high:,} with a high one "
        f"positive: a balanced accuracy of {percent(check.balanced_accuracy)}."
    )


def _explanation(move: Difference) -> Iterator[str | Phrase]:
    assert move.interval
    sides = (f"{score(side.mean)} in {dates(side)}" for side in (move.against, move.chosen))
    yield f" (± {score(move.interval.high - move.difference)}), from {' to '.join(sides)}. "
    *subjects, rest = move.topics
    causes = [each for each in subjects if each.is_sure and each.effect * move.difference > 0][:_NAMED]
    if not causes:
        yield "No one subject clearly accounts for it."
    else:
        is_most = sum(each.effect for each in causes) / move.difference > 0.5
        yield "Most of that is in " if is_most else "It is spread widely, and is clearest in "
        parts: list[Line] = [
            [named(each.name, 32), f" ({score(each.effect, signed=True)}: {_how(each, move)})"] for each in causes
        ]
        yield from (*series(parts), ".")
    if rest.is_sure and rest.effect / move.difference > _NOTABLE_PART:
        yield f" Documents with no subject account for {score(rest.effect, signed=True)} ({_how(rest, move)})."


def _how(effect: Effect, move: Difference) -> str:
    """Say how a subject changed: in its share if that clearly moved, and in its mean if that went with its effect."""
    ways, sizes = [], (effect.documents, move.chosen.documents, effect.documents_against, move.against.documents)
    now, before = effect.mean, effect.mean_against
    if now is not None and before is not None and (now - before) * effect.effect > 0:
        ways.append(f"{noun(move.by)} {score(before)} to {score(now)}")
    if not ways or abs(deviation(*sizes)) >= _SURE_SHARE:
        ways.insert(0, f"share {percent(effect.share_against)} to {percent(effect.share)}")
    return ", ".join(ways)
