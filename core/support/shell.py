"""Commands as text that the user can paste into a shell.

The app cannot know the user's shell, and on a shared server not even their system. So a word is written in a way that
sh, PowerShell and cmd.exe all read alike, if there is one. Otherwise it is written for this system's usual shell: on
Windows, that is PowerShell 5.1.
"""

import re
import shlex
import sys
from collections.abc import Iterable

_PLAIN_WORD = re.compile(r"(--|-(?=\d))?\w[\w./:=+-]*")
"""A word that needs no quotes, such as --vary, -0.5 or noise=0.3. PowerShell would cut -a.b, and alter 1,007."""
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["“”„$`!\n]|%.*%|\\\\|\\\Z')
"""What some shell acts on even between double quotes. PowerShell takes curly quotes for straight ones."""
_SINGLE_QUOTES_OF_POWERSHELL = re.compile("['‘’‚‛]")


def shell_command(words: Iterable[str]) -> str:
    """The line that passes these words to a program. The first is the program's name."""
    return " ".join(_quoted(word) for word in words)


def _quoted(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    if word and not _SPECIAL_IN_DOUBLE_QUOTES.search(word):
        return f'"{word}"'
    if sys.platform == "win32":
        return _quoted_for_powershell(word)
    return shlex.quote(word)


def _quoted_for_powershell(word: str) -> str:
    """The word in single quotes, between which PowerShell acts on nothing. A single quote inside is doubled."""
    # PowerShell 5.1 hands a word to a program without escaping it, which loses these three kinds.
    if not word or '"' in word or word.endswith("\\"):
        word = _quoted_for_program(word)
    escaped = _SINGLE_QUOTES_OF_POWERSHELL.sub(r"\g<0>\g<0>", word)
    return f"'{escaped}'"


def _quoted_for_program(word: str) -> str:
    """The word in double quotes, as a Windows program reads it from its command line.

    A double quote inside is doubled, and so are backslashes before any double quote. ``subprocess.list2cmdline``
    puts a backslash before the quote instead, after which PowerShell 5.1 misjudges which spaces are quoted.
    """
    escaped = re.sub(r'(\\+)("|\Z)', r"\1\1\2", word)
    escaped = escaped.replace('"', '""')
    return f'"{escaped}"'
