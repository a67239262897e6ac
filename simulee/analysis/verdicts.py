"""Which option the upper bound takes for right, whatever the key says."""

import numpy as np
import polars as pl

from simulee.analysis.signals import Glimpses


def verdicts(responses: pl.DataFrame, glimpses: Glimpses) -> dict[str, np.ndarray]:
    top = responses.drop_nulls("probabilities").filter(pl.col("ratio") == pl.col("ratio").max())
    return {item: np.log(np.array(law) + 1e-6) for item, law in top["item", "probabilities"].rows()}


def rival(law: np.ndarray, key: int) -> tuple[int | None, float]:
    lead = float(law.max() - law[key])
    return int(law.argmax()) if lead > 5 else None, lead
