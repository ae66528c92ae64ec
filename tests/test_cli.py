import os
import subprocess
import sys

import pytest

from tiewise.cli import COMMANDS, execute
from tiewise.commands import ties
from tiewise.commands.arguments import parse_options
from tiewise.settings import Span

CALLS = "caller,callee,timestamp\n1,2,1700000000\n2,3,1700000500\n"


def options(*arguments):
    return parse_options("tiewise ties", "", ties.Options, arguments, lambda: {"sample", "window"})


def test_the_command_line_wins_over_the_file(tmp_path):
    config = tmp_path / "run.toml"
    config.write_text(
        'inputs = ["a.csv"]\nout = "r"\nburst-gap = "1h"\nwindow = "14d"\nsample = 9\n'
        '[conf]\n"spark.speculation" = true\nspark.driver.memory = "8g"\n'
    )
    found = options("--config", str(config), "--window", "2w", "--step=36h")
    assert (found.burst_gap, found.window, found.step) == (3600, 14 * 86_400, 36 * 3600)
    assert list(found.inputs) == ["a.csv"]
    assert found.conf == {"spark.speculation": "true", "spark.driver.memory": "8g"}


@pytest.mark.parametrize("text", ["20s", "0.5s", "90m", "26h", "28d", "0s"])
def test_spans_print_as_they_are_written(text):
    assert str(Span.parse(text)) == text


@pytest.mark.parametrize(
    ("arguments", "messages"),
    [
        ("tie", ["Did you mean ties?"]),
        ("ties a.csv", ["--out is required"]),
        ("ties a.csv --out r --burst-gab 1h", ["Did you mean --burst-gap?"]),
        (
            "ties a.csv --out r --window 28 --weekly-groups 0",
            ["--window", "28d", "--weekly-groups 0"],
        ),
        ("ties a.csv --out r --config typo.toml", ["Unknown key windwo", "Did you mean window?"]),
        ("ties a.csv --out r --config absent.toml", ["absent.toml"]),
        ("ties absent.csv --out r", ["absent.csv"]),
        ("ties no_time.csv --out r", ["time", "caller", "--columns"]),
        ("ties calls.csv --out calls.csv", ["Cannot write results"]),
        ("predict nowhere", ["tiewise ties"]),
        ("prepare --master yarn", ["does not take --master"]),
    ],
)
def test_a_fault_is_a_short_message_and_exit_2(arguments, messages, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "typo.toml").write_text('windwo = "7d"')
    (tmp_path / "calls.csv").write_text(CALLS)
    (tmp_path / "no_time.csv").write_text("caller,callee\n1,2\n")
    code, _, err = cli(*arguments.split())
    assert code == 2 and len(err.splitlines()) <= 5
    assert all(message in err for message in messages), err


def test_no_java_is_a_short_message_and_exit_2(tmp_path):
    (tmp_path / "calls.csv").write_text(CALLS)
    command = [sys.executable, "-m", "tiewise", "ties", "calls.csv", "--out", "r"]
    bare = {key: value for key, value in os.environ.items() if key != "JAVA_HOME"} | {"PATH": ""}
    done = subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)
    assert done.returncode == 2
    assert "Java 25" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as stopped:
        execute([command, "--help"])
    assert stopped.value.code == 0 and "--config" in capsys.readouterr().out


def test_a_closed_pipe_only_ends_the_output(tmp_path):
    program = (
        "import pathlib, tiewise.progress as p; progress = p.Progress(quiet=False)\n"
        "for _ in range(2):\n"
        "    with progress.stage('Working'): progress.say(['a line'])\n"
        "pathlib.Path('finished').touch()"
    )
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed:
        for arguments in ["-c", program], ["-m", "tiewise", "--help"]:
            command = [sys.executable, *arguments]
            subprocess.run(command, cwd=tmp_path, stdout=closed, stderr=closed, check=True)
    assert (tmp_path / "finished").exists()


def test_importing_and_help_load_nothing_heavy():
    program = (
        "import sys, tiewise.cli as cli; cli._all_keys();"
        "print(*{'pyspark', 'numba', 'pandas', 'pyarrow'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
