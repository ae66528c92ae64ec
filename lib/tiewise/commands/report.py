"""`tiewise report`."""

from dataclasses import asdict
from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, DirOptions, Runtime
from tiewise.results.manifest import Summary
lazy from tiewise.report.outline import Outline
lazy from tiewise.report.page import report_files
lazy from tiewise.report.results import Results
lazy from tiewise.results.staging import Staging


class Options(DirOptions, CommandOptions):
    positionals: ClassVar = ("dir",)


def run(options: Options, runtime: Runtime) -> None:

    # A folder with nothing to report is refused before anything is written in it.
    Results(runtime.reading(options.dir))
    folder = runtime.writing(options.dir)
    results = Results(folder)

    def build(staging: Staging) -> Summary:
        with runtime.progress.stage("Drawing the report"):
            outline = Outline.of(results)
            for name, content in report_files(outline):
                staging.write_file(name, content)
        lines = [
            *(f"{finding.question} {finding.answer}" for finding in outline.findings),
            f"The report is {folder.locate('report', 'report.html')}",
        ]
        findings = [asdict(finding) for finding in outline.findings]
        return Summary(lines, {"findings": findings, "figures": [p.name for p in outline.plots]})

    folder.produce(
        "report",
        build,
        outputs=["report.html", "figures"],
        sources=list(results.jobs),
        overwrite=True,  # it is wholly derived, so nothing is lost
    )
