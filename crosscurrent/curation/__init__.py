"""Users' edits. Readers lay them over the model's results at once, and a job teaches them to its model.

Each edit takes `dry_run`, which describes the change and stores nothing.
"""

from crosscurrent.curation.documents import Documents, exclude, merge_stories, move, split, split_story
from crosscurrent.curation.journal import Change, history
from crosscurrent.curation.lookup import find_theme, find_topic, require_unmerged
from crosscurrent.curation.review import Question, questions
from crosscurrent.curation.themes import cut_themes, move_to_theme, rename_theme
from crosscurrent.curation.tones import set_tone
from crosscurrent.curation.topics import hide, merge, rename
from crosscurrent.curation.undoing import undo

__all__ = [
    "Change",
    "Documents",
    "Question",
    "cut_themes",
    "exclude",
    "find_theme",
    "find_topic",
    "hide",
    "history",
    "merge",
    "merge_stories",
    "move",
    "move_to_theme",
    "questions",
    "rename",
    "rename_theme",
    "require_unmerged",
    "set_tone",
    "split",
    "split_story",
    "undo",
]
