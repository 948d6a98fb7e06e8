"""From the bytes of an R file to rdata's tree of objects, in which nothing has been converted yet.

The format does not record an object's size, so every object must be parsed to reach the next. The format is described
in the manual "R Internals", section 1.8, and its types are numbered in R's serialize.c.
"""

import io
import re
import sys
from typing import Any

from rdata.parser import RData, RObject, RObjectInfo, RObjectType, parse_data
from rdata.parser._parser import BYTECODE_SPECIAL_SET
from rdata.parser._xdr import ParserXDR

from ....support.errors import IDATLabError

_USUAL_FORM = re.compile(rb"(RDX[23]\n)?X\n")
"""The start of a file in the form that R writes by default, XDR. The others are text and the computer's own binary."""
_MAX_RECURSION = 50_000
"""The depth of calls allowed. rdata goes a level deeper for each object of a workspace, and each term of a formula."""

_BYTECODE_PARTS = {part.value for part in BYTECODE_SPECIAL_SET}
_HAS_ATTRIBUTES = 1 << 9
_WEAK_REFERENCE = 23
_RAW = 24
_PERSISTENT_NAME = 247
_PACKAGE = 248
_BASE_NAMESPACE = 250
_UNBOUND_VALUE = 252
_SKIPPED_TYPES = {_WEAK_REFERENCE, _RAW, _PERSISTENT_NAME, _PACKAGE, _BASE_NAMESPACE, _UNBOUND_VALUE}


def parse(data: bytes) -> RData:
    """Return the tree of an uncompressed R file."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _MAX_RECURSION))
    start = _USUAL_FORM.match(data)
    if start is None:
        return _parse_rare_form(data)
    parser = _Parser(memoryview(data)[start.end() :], expand_altrep=False, altrep_constructor_dict={})
    tree = parser.parse_all()
    parser.check_complete()
    return tree


def _parse_rare_form(data: bytes) -> RData:
    try:
        return parse_data(data, expand_altrep=False)
    except Exception:  # rdata has no one error for an object that it does not know
        raise IDATLabError(
            "This R file was saved with ascii = TRUE or xdr = FALSE, and in that form not every object can be read. "
            "Save it again without that option, or save the table alone."
        ) from None


class _Parser(ParserXDR):
    """rdata's parser, made to pass over the types that it refuses. None is part of a table, but models hold them."""

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> RObject:
        """Parse the next object. Within a compiled function, ``info_int`` is its type, which has been read already."""
        references = [] if reference_list is None else reference_list
        if info_int == RObjectType.ATTRLIST.value:
            info_int = RObjectType.ATTRLANG.value  # which rdata knows, and which is laid out in the same way
        if info_int in _BYTECODE_PARTS:
            return super().parse_R_object(references, bytecode_rep_list, info_int)

        flags = self.file.read(4)
        if flags[3] in _SKIPPED_TYPES:
            return self._skip(int.from_bytes(flags), references)
        self.file.seek(-4, io.SEEK_CUR)
        return super().parse_R_object(references)

    def _skip(self, flags: int, references: list[RObject]) -> RObject:
        """Read past the object that starts with these flags, and return an object of no particular type for it."""
        info = RObjectInfo(RObjectType.ANY, object=False, attributes=False, tag=False, gp=0, reference=0)
        placeholder = RObject(info, value=None, attributes=None)
        object_type = flags & 0xFF
        if object_type == _RAW:
            self.parse_string(self.parse_int())
        if object_type in (_PERSISTENT_NAME, _PACKAGE):
            self.parse_int()  # always 0
            for _ in range(self.parse_int()):
                self.parse_R_object(references)
        if object_type in (_WEAK_REFERENCE, _PERSISTENT_NAME, _PACKAGE):
            references.append(placeholder)  # later objects refer to earlier ones by their position
        if flags & _HAS_ATTRIBUTES:
            self.parse_R_object(references)
        return placeholder
