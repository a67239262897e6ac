from dataclasses import replace

import pytest

import simulee
from simulee import Bank, Item, Population
from tests.sittings import choices, two_parameter, write_wide

AWKWARD = [
    "</script><script>document.title = 'ran'</script><img src=x onerror=alert(1)>",
    r"\(\text{<img src=x onerror=alert(1)>} \href{javascript:alert(1)}{x}\) {{ 7 * 7 }}",
    '=HYPERLINK("http://example.invalid")',
    "{=1+1}",
    "<r><t>rich</t></r>",
]


@pytest.fixture(scope="session")
def real_bank():
    """Twenty items, of which q7 has the wrong key and the first few have awkward text."""
    options = ("secret-w", "secret-x", "secret-y", "secret-z")
    items = [
        Item(
            f"q{n}",
            "single_choice",
            f"Secret question {n}?",
            options,
            "A",
            extra={"note": "secret"},
        )
        for n in range(20)
    ]
    for n, text in enumerate(AWKWARD):
        items[n] = replace(items[n], question=text, options=(*options[:3], text))
    items[6] = replace(items[6], question=r"What is \(\frac{3}{4}\) of $8, or of $12? zebra")
    items[7] = replace(items[7], keys=("C",))
    return Bank(tuple(items))


@pytest.fixture(scope="session")
def real_run(real_bank, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    picked = choices(two_parameter(250, 20)[0])
    picked[:, 9] = "A"
    table = write_wide(folder / "secret.csv", picked, [item.id for item in real_bank])
    simulee.analyse(table, folder / "run", bank=real_bank)
    return folder / "run"


@pytest.fixture(scope="session")
def simulated_run(pair, example_bank, tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated") / "run"
    simulee.simulate(example_bank, Population(*pair, max_tokens=6), folder, progress=False)
    return folder
