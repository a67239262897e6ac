"""A Word table either lays out questions and options, or holds data for one."""

from collections.abc import Iterator

from simulee.items.lettered.lines import Line, Role, Token, side_by_side, token_of

Row = list[list[Line]]  # each cell's lines


def table_lines(rows: list[Row]) -> Iterator[Line]:
    rows = [row for row in rows if any(row)]
    if not _is_layout(rows):
        yield from map(_data, rows)
        return
    for row in rows:
        yield from _joined_to_labels([line for cell in row for line in cell])


def _is_layout(rows: list[Row]) -> bool:
    tokens = [token_of(line) for row in rows for cell in row for line in cell]
    options = [each for token in tokens for each in _options(token)]
    if (
        (len(rows) == 1 and tokens[0].role is Role.NUMBER)
        or any(token.role is Role.KEY and not token.unsure for token in tokens)
        or any(option.starred or not option.rest.text for option in options)
    ):
        return True
    # "A. Smith" may be a name. Options have letters in a run, and no other cells beside or below.
    letters = {ord(option.label) for option in options}
    if len(letters) < 2 or max(letters) - min(letters) >= len(letters):
        return False
    begun = False
    for row in rows:
        cells = [[token_of(line) for line in cell] for cell in row if cell]
        count = sum(len(_options(token)) for cell in cells for token in cell)
        begun = begun or count > 0
        is_plain = [all(token.role is Role.TEXT for token in cell) for cell in cells]
        if begun and count < 2 <= len(cells) and any(is_plain) and cells[0][0].rest.text:
            return False
    return True


def _options(token: Token) -> list[Token]:
    return list(side_by_side(token, narrow=True)) if token.role is Role.OPTION else []


def _data(row: Row) -> Line:
    parts = []
    for cell in row:
        trimmed = [line.part(-len(line.text.lstrip()), len(line.text.rstrip())) for line in cell]
        parts += [_plain("|"), *(trimmed or [_plain("")])]
    first = next(line for cell in row for line in cell)
    return _joined([*parts, _plain("|")], first)._replace(is_data=True)


def _joined_to_labels(lines: list[Line]) -> list[Line]:
    """A number or a letter often has a cell to itself, beside its text."""
    joined: list[Line] = []
    for line in lines:
        last = token_of(joined[-1]) if joined else None
        if last and last.role is not Role.TEXT and not last.rest.text:
            line = _joined([joined.pop(), line], last.line)
        joined.append(line)
    return joined


def _plain(text: str) -> Line:
    return Line("", text, looks=bytes(len(text)))


def _joined(lines: list[Line], like: Line) -> Line:
    return like._replace(
        text=" ".join(line.text for line in lines),
        looks=b"\0".join(line.looks for line in lines),
        media=max(line.media for line in lines),
    )
