import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from simulee.answers import read_answers
from simulee.errors import SimuleeError


@st.composite
def sittings(draw):
    """A key, and each student's letters: "" is omitted and None is not given."""
    key = draw(st.text("ABCD", min_size=1, max_size=5))
    row = st.lists(st.sampled_from([*"ABCD", "", None]), min_size=len(key), max_size=len(key))
    return key, [list(key), *draw(st.lists(row, max_size=6))]


@settings(max_examples=120)
@given(sittings(), st.booleans(), st.booleans(), st.sampled_from(["csv", "parquet", "jsonl"]))
def test_a_sitting_reads_back(tmp_path_factory, sitting, wide, raw, suffix):
    key, rows = sitting
    cells, expected = [], []
    for s, row in enumerate(rows):
        for q, (pick, right) in enumerate(zip(row, key, strict=True), 1):
            written = pick if raw else str(int(pick == right))
            cells.append((f"s{s}", f"q{q}", {None: "NA", "": "omit"}.get(pick, written)))
            if pick is not None:
                status, choice = ("ok", pick if raw else None) if pick else ("omitted", None)
                expected.append((f"q{q}", f"s{s}", status, choice, None, float(pick == right)))
    name = "choice" if raw else "score"
    frame = pl.DataFrame(cells, ["student", "item", name], orient="row")
    if wide:
        frame = frame.pivot("item", index="student")
    else:
        frame = frame.filter(pl.col(name) != "NA").with_columns(pl.col(name).replace("omit", None))
    path = tmp_path_factory.getbasetemp() / f"sitting.{suffix}"
    getattr(frame, f"write_{suffix.replace('jsonl', 'ndjson')}")(path)
    read = read_answers(path, key=key if raw else None)
    assert sorted(read.responses.rows()) == sorted(expected)
    assert [entry.keys for entry in read.entries] == [(k,) if raw else () for k in key]


HEADINGS = ["student", "item", "choice", "score", "answer", "key", "max", "q1", "q2", "total", ""]
CELLS = [*"0129AB-", "", "NA", "KEY", "0.5", "TRUE", '"A,B"', "q1", "x y"]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(HEADINGS), min_size=1, max_size=4),
    st.lists(st.lists(st.sampled_from(CELLS), min_size=4, max_size=4), max_size=4),
    st.sampled_from([None, "A", "AB", "12", ""]),
)
def test_any_table_gives_a_sound_sitting_or_a_message(tmp_path_factory, header, rows, key):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(",".join(row[: len(header)]) for row in (header, *rows)))
    try:
        sitting = read_answers(path, key=key)
    except SimuleeError:
        return
    responses = sitting.responses
    assert set(responses["item"]) == {entry.id for entry in sitting.entries}
    assert responses["score"].is_between(0, 1).all(ignore_nulls=False)
    assert responses.select("student", "item").is_unique().all()
