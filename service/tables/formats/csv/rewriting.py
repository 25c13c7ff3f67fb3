"""Rewrite the two dialects that pyarrow would misread. Line numbers do not change."""

import re
from operator import itemgetter

from service.arrays import ByteBuffer
from service.tables.formats.csv.lines import QUOTED

_BLANK_RUN = re.compile(rb'("[^"]*+")|(?<![^\r\n]) ++|( ) *+(?=[^\r\n])| ++')
_TAB = re.compile(rb'("[^"]*+")|\t')
# A cell that starts with a quote, and is not a quoted cell that closes on its own line.
_LITERAL_QUOTE = re.compile(rb'(?<![^\t\r\n])(?:("(?:[^"\r\n]++|"")*+" *+(?![^\t\r\n]))|"[^\t\r\n]*+)')


def normalize_blanks(data: ByteBuffer, start: int, end: int) -> ByteBuffer:
    """Reduce each run of spaces and tabs outside quotes to one space, unless the runs enclose empty cells."""
    rows = data[start:end]
    shapes = {(len(line.split()), line.rstrip().count(b" ")) for line in QUOTED.sub(b"q", rows).splitlines()}
    # A row with the most words has no empty cell, so any further space in it is padding.
    word_count, space_count = max(shapes, default=(1, 0))
    has_padded_end = len({words for words, _ in shapes if words}) == 1 and (b" \n" in rows or b" \r" in rows)
    if space_count < word_count and not has_padded_end and b"\t" not in rows:
        return data
    rows = _TAB.sub(lambda match: match[1] or b" ", rows)
    return data[:start] + _BLANK_RUN.sub(lambda match: match[1] or match[2] or b"", rows) + data[end:]


def escape_literal_quotes(data: ByteBuffer, start: int, end: int, column_count: int) -> ByteBuffer:
    """Quote the TSV cells that merely start with a quote, if every line is a whole row."""
    if data.find(b'"', start, end) < 0 or all(map(itemgetter(1), _LITERAL_QUOTE.finditer(data, start, end))):
        return data
    rows = data[start:end]
    if any(line.count(b"\t") < column_count - 1 for line in rows.splitlines() if line.strip()):
        return data
    escaped = _LITERAL_QUOTE.sub(lambda match: match[1] or b'"%b"' % match[0].replace(b'"', b'""'), rows)
    return data[:start] + escaped + data[end:]
