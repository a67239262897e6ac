"""How many planted wrong keys a finished run's class finds, and how often it cries wolf.

Each planting is the product's own rerun, on a copy of the run.
"""

import argparse
import random
from dataclasses import replace

import numpy as np
from scipy.stats import binomtest

from benchmarks.common import rerun_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--plantings", type=int, default=20)
    parser.add_argument("--second-look", action="store_true", help="loads the models")
    args = parser.parse_args()
    with rerun_of(args.run, args.second_look) as (items, rerun):
        alarms = rerun(items).items["likelier_key"].count()
        found, named = [], []
        for seed in range(args.plantings):
            rng, planted = random.Random(seed), list(items)
            for n in (chosen := rng.sample(range(len(items)), len(items) // 3)):
                wrong = rng.choice(sorted({*items[n].letters} - {*items[n].keys}))
                planted[n] = replace(items[n], keys=(wrong,))
            likelier = rerun(planted).items["likelier_key"]
            found.append(np.mean([likelier[n] is not None for n in chosen]))
            named += [likelier[n] in items[n].keys for n in chosen if likelier[n]]
    recall, false = np.mean(found), alarms / len(items)
    low, high = binomtest(alarms, len(items)).proportion_ci()
    print(
        f"Found {recall:.1%} ({min(found):.0%} to {max(found):.0%} over plantings), "
        f"naming the true key in {np.mean(named):.1%} of those.\n"
        f"False alarms: {alarms} of {len(items)}, {false:.1%} ({low:.1%} to {high:.1%}).\n"
        f"Precision if 2% of keys are wrong: {recall * 0.02 / (recall * 0.02 + false * 0.98):.0%}."
    )


if __name__ == "__main__":
    main()
