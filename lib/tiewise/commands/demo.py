"""`tiewise demo`."""

from tiewise.commands import generate, ties
from tiewise.commands import run as everything
from tiewise.commands.runtime import CommandOptions, Overwriting, Runtime
from tiewise.settings import Seeded

CITY = {"people": 3000, "days": 152, "market_share": 0.7, "events_per_tie": 25}
SMALLER = {"cutoff_step": 25, "randomisations": 100}


class Options(Overwriting, Seeded, CommandOptions):
    """Results"""

    out: str = "results/demo"
    """The results folder: a path, or any URI that Spark can write."""


def run(options: Options, runtime: Runtime) -> None:
    common = options.model_dump(include={"out", "overwrite", "seed"})
    generate.run(generate.Options.parse(common | CITY), runtime)
    runtime.progress.say(
        [
            "To be quick, the demo uses a smaller grid than the defaults: a cutoff every "
            "{cutoff_step} percentiles, and {randomisations} randomisations.\n".format(**SMALLER)
        ]
    )
    locate = runtime.writing(options.out).locate
    calls = {
        "inputs": [locate("generate", "events")],
        "subscribers": locate("generate", "subscribers"),
    }
    # As a monthly run would: January to April, and then February to May.
    earlier = {"out": f"{options.out}/earlier", "end": "2024-05-01"}
    with Runtime(CommandOptions(quiet=True), runtime.engine) as month_before:
        ties.run(ties.Options.parse(common | calls | earlier), month_before)
    analysis = calls | {
        "start": "2024-02-01",
        "horizon": "30d",
        "compare_with": earlier["out"],
        "burst_gaps": "1h,6h,26h,3d",
        "periods": "month",
    }
    everything.run(everything.Options.parse(common | analysis | SMALLER), runtime)
