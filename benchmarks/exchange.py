"""What share of a step goes on the exchange between two actors, under `split`."""

from benchmarks.common import SMALL_UPPER, choice_items, parser, timed
from cluster.runtime import embedded
from simulee.students.population import Population
from simulee.students.prompts import request_for


def main() -> None:
    arguments = parser(__doc__, SMALL_UPPER)
    arguments.add_argument("--items", type=int, default=16)
    args = arguments.parse_args()
    population = Population(args.upper, args.lower, students=7)
    requests = [request_for(item, population) for item in choice_items(args.bank, args.items)]
    bounds = population.upper.locate(), population.lower.locate()
    for bound in bounds:
        bound.fetch()
    with embedded():
        import ray

        from actors.launch import open_pool
        from actors.placement import Placement

        for placement in (Placement.TOGETHER, Placement.SPLIT):
            with open_pool(*bounds, args.dtype, placement, pairs=1) as (pool, _):
                seconds, _results = timed(pool, requests)
                spent = ray.get(pool.pairs[0].actors[0].seconds.remote())
            print(
                f"{placement}: {seconds:.1f} s, of which {spent['steps']:.1f} s in steps; "
                f"sending and waiting take {spent['exchange'] / spent['steps']:.1%} of those"
            )


if __name__ == "__main__":
    main()
