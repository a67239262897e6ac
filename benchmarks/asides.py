"""What the forecast's signals cost: the default class with its asides, and without."""

from dataclasses import replace

from benchmarks.common import choice_items, parser, timed
from simulee.simulation import in_process
from simulee.students import defaults
from simulee.students.population import Population
from simulee.students.prompts import request_for


def main() -> None:
    arguments = parser(__doc__, defaults.UPPER)
    arguments.add_argument("--items", type=int, default=16)
    arguments.set_defaults(lower=defaults.LOWER)
    given = arguments.parse_args()
    population = Population(given.upper, given.lower)
    first, *asked = (request_for(i, population) for i in choice_items(given.bank, given.items + 1))
    bare = [replace(request, asides={}) for request in asked]
    bounds = population.upper.locate(), population.lower.locate()
    with in_process(*bounds, given.dtype) as (engine, _):
        seconds = []
        for requests in asked, bare:
            timed(engine, [first])  # so that each side starts with only the instructions cached
            seconds.append(timed(engine, requests)[0])
    whole, plain = seconds
    print(f"With asides {whole:.1f} s, without {plain:.1f} s: {whole / plain - 1:.0%} more.")


if __name__ == "__main__":
    main()
