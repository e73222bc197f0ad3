"""The plain search, `q`: every word or "quoted phrase" must be there, and no word is an operator."""

import re

from crosscurrent.errors import UserError

LONGEST_SEARCH = 200


def search_terms(search: str) -> list[str]:
    if len(search) > LONGEST_SEARCH:
        raise UserError(f"a search is at most {LONGEST_SEARCH} characters long")
    terms = re.findall(r'["“]([^"”]+)["”]|([^\s"“”,，、]+)', search.replace("\0", " "))
    return [term for phrase, word in terms if (term := (phrase or word).strip())]
