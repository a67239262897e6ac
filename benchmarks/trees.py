"""Records the shapes of real classes' trees, for `benchmarks.gpu` to replay. They hold no text."""

import json
from dataclasses import replace
from pathlib import Path

from benchmarks.common import choice_items, parser, timed
from simulee.engine.tree import shared_length
from simulee.simulation import in_process
from simulee.students import defaults
from simulee.students.population import Population
from simulee.students.prompts import request_for


def main() -> None:
    arguments = parser(__doc__, defaults.UPPER)
    arguments.add_argument("--items", type=int, default=9)
    arguments.set_defaults(lower=defaults.LOWER)
    given, shapes = arguments.parse_args(), {}
    items, pair = choice_items(given.bank, given.items), Population(given.upper, given.lower)
    with in_process(pair.upper.locate(), pair.lower.locate(), given.dtype) as (engine, _):
        encode = engine.readers[0].renderer.encode
        for students in 7, 100:
            population = Population(given.upper, given.lower, students)
            asked = (replace(request_for(i, population), asides={}, options=()) for i in items)
            results = timed(engine, asked)[1]
            prompts = [encode(result.prompts[0]) for result in results]
            shared, trees = shared_length(min(prompts), max(prompts)), []
            for result, prompt in zip(results, prompts, strict=True):
                before, replies = [], []
                for reply in sorted(result.replies, key=lambda reply: reply.students):
                    tokens = encode(reply.text)
                    replies.append(
                        [len(reply.students), shared_length(before, tokens), len(tokens)]
                    )
                    before = tokens
                trees.append({"prompt": len(prompt) - shared, "replies": replies})
            shapes[students] = {"shared": shared, "items": trees}
    Path(__file__).with_name("gpu").joinpath("trees.json").write_text(json.dumps(shapes) + "\n")


if __name__ == "__main__":
    main()
