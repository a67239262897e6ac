import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from cluster.commands.check import check
from simulee.errors import SimuleeError

BANK = "id,question,A,B,C,answer\nq1,Which?,x,y,y,A\nq2,What?,x,y,z,E\nq3,How many?,,,,4\n"


@pytest.fixture
def run(tmp_path):
    app = typer.Typer()
    app.command()(check)

    def run(text, *options, charset="utf-8"):
        (path := tmp_path / "bank.csv").write_text(text, encoding="utf-8")
        result = CliRunner(charset).invoke(app, [str(path), *options], catch_exceptions=False)
        assert result.exit_code == 0
        return result.stdout

    return run


def test_json(run):
    output = json.loads(run(BANK, "--json"))
    assert output["items"][1] == {
        "id": "q3",
        "type": "numeric",
        "question": "How many?",
        "options": [],
        "keys": ["4"],
    }
    assert [(entry["where"], list(entry)) for entry in output["skipped"]] == [
        ("line 3", ["where", "reason"])
    ]
    assert output["warnings"] == ["An option is repeated within its item: line 2."]


def test_summary(run):
    output = run(BANK)
    assert "2 items read (1 single choice, 1 numeric), 1 skipped." in output
    assert "* A. x" in output
    assert "line 3: the key 'E' names no option" in output
    assert "An option is repeated" in output


def test_keys_option(run):
    bank = "question,A,B,C,answer\nWhich?,x,y,z,1\n"
    with pytest.raises(SimuleeError, match="--keys from-0"):
        run(bank)
    assert "* B. y" in run(bank, "--keys", "from-0")


def test_column_options(run):
    bank = 'Frage,A1,"A, 2",A3,Loesung\nWas?,x,y,z,B\n'
    columns = ["question=Frage", 'options=A1,"A, 2"', "options=A3", "Answer = Loesung"]
    assert "* B. y\n    C. z" in run(bank, *(f"--column={column}" for column in columns))
    with pytest.raises(SimuleeError, match="question=Frage"):
        run(bank, "--column", "Frage")


def test_a_bank_that_cannot_be_sat_is_listed(run):
    bank = "question,answer,image\nHow many?,4,a.png\n"
    assert "0 items read, 1 skipped.\n\nSkipped:\n  line 2: it needs a picture" in run(bank)
    assert "1 item read" in run(bank, "--ignore-media", "--format", "table")


def test_text_stays_text(run):
    output = run("question,answer\n[bold]a[/x] \x1b]0;title\x07 \u202e,4\n")
    assert r"[bold]a[/x] \x1b]0;title\x07 \u202e" in output


def test_a_terminal_with_few_characters(run):
    assert r"\u03c0" in run("question,answer\nWhat is π?,3.14\n", charset="cp1252")


def test_loads_no_heavy_library():
    code = "import sys, cluster.commands.check; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    heavy = {b"torch", b"ray", b"polars", b"numpy", b"fastexcel", b"lxml", b"docx"}
    assert not heavy & set(loaded.split())
