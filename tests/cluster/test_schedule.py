"""The monthly DAG in Airflow, from a partitioned Hive table to another."""

import json
import shutil
import subprocess

import pandas as pd
import pytest

from tests.cluster.expectations import table
from tests.cluster.processes import CACHE, ROOT, environment, run

pytestmark = pytest.mark.cluster

RENDER_JANUARY = """
import datetime, json, pathlib, runpy, sys
import jinja2, pendulum
from airflow.timetables.base import TimeRestriction

dag = runpy.run_path(sys.argv[1])["dag"]
since = TimeRestriction(pendulum.datetime(2024, 11, 15), None, catchup=True)
run = dag.timetable.next_dagrun_info(last_automated_data_interval=None, restriction=since)
while run.run_after < pendulum.datetime(2025, 1, 2):
    last = run.data_interval
    run = dag.timetable.next_dagrun_info(last_automated_data_interval=last, restriction=since)
(task,) = dag.tasks
months = {
    name: jinja2.Template(task.env[name]).render(dag_run=run, macros=datetime)
    for name in ("END", "BEFORE")
}
rendered = {**task.env, **months, "command": task.bash_command}
pathlib.Path("task.json").write_text(json.dumps(rendered))
"""


def airflow_settings(folder):
    return {
        "AIRFLOW_HOME": str(folder / "airflow"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
        "SCARF_ANALYTICS": "false",
        "DO_NOT_TRACK": "1",
    }


@pytest.mark.parametrize("data_intervals", ["False", "True"])
def test_januarys_run_has_one_month_and_fails_without_results(tmp_path, data_intervals):
    env = environment() | airflow_settings(tmp_path)
    env["AIRFLOW__SCHEDULER__CREATE_CRON_DATA_INTERVALS"] = data_intervals
    dag = ROOT / "conf/airflow_monthly.py"
    run([CACHE / "airflow/bin/python", "-c", RENDER_JANUARY, dag], env, tmp_path)
    task = json.loads((tmp_path / "task.json").read_text())
    assert (task["END"], task["BEFORE"]) == ("2025-01-01", "2024-12-01")

    # As spark-submit does in cluster mode on Kubernetes, this one exits 0 whatever happened.
    (tmp_path / "spark-submit").write_text('#!/bin/sh\necho "$@" > submitted\n')
    (tmp_path / "spark-submit").chmod(0o755)
    (tmp_path / "my spark.conf").write_text("spark.submit.deployMode cluster\n")
    env |= dict.fromkeys(task, "x") | {"END": task["END"], "BEFORE": task["BEFORE"]}
    env |= {
        "PATH": f"{tmp_path}:{env['PATH']}",
        "TIEWISE_HOME": str(ROOT),
        "TIEWISE_RESULTS": str(tmp_path),
        "TIEWISE_SPARK_SETTINGS": str(tmp_path / "my spark.conf"),
    }
    command = ["bash", "-c", task["command"]]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "no current results of ties, score, report" in done.stderr
    assert "--compare-with" not in (tmp_path / "submitted").read_text()


def test_the_dag_scores_a_month_and_is_safe_to_retry(
    cli, cluster, archive, spark_settings, city, reference, tmp_path
):
    events = table(city / "events")
    days = pd.to_datetime(events.timestamp, unit="s").dt.strftime("%Y-%m-%d")
    events.assign(dt=days).to_parquet(tmp_path / "cdr", partition_cols=["dt"])
    # A run that opened a partition that it has no need of would fail.
    next((tmp_path / "cdr/dt=2024-05-09").iterdir()).write_text("not Parquet")

    settings = tmp_path / "spark.conf"
    settings.write_text(
        f"{spark_settings.read_text()}spark.sql.warehouse.dir {tmp_path}/warehouse\n"
        f"spark.hadoop.javax.jdo.option.ConnectionURL jdbc:derby:{tmp_path}/metastore;create=true\n"
    )
    create = f"""
        CREATE TABLE cdr (caller BIGINT, callee BIGINT, timestamp BIGINT, duration INT, dt STRING)
        USING parquet PARTITIONED BY (dt) LOCATION '{tmp_path}/cdr';
        MSCK REPAIR TABLE cdr"""
    run(["spark-sql", "--properties-file", settings, "-e", create], cluster.env, tmp_path)

    model = tmp_path / "the model $HOME.json"
    shutil.copy(reference / "strength-model.json", model)
    variable = {
        "home": ROOT,
        "spark_settings": settings,
        "archive": archive,
        "master": cluster.url,
        "table": "cdr",
        "model": model,
        "results": tmp_path / "monthly",
        "out_table": "default.ties",
    }
    (tmp_path / "airflow/dags").mkdir(parents=True)
    shutil.copy(ROOT / "conf/airflow_monthly.py", tmp_path / "airflow/dags")
    env = cluster.env | airflow_settings(tmp_path)
    env["AIRFLOW_VAR_TIEWISE"] = json.dumps(variable, default=str)
    april = ["--end", "2024-04-01", "--out", tmp_path / "monthly/2024-04-01"]
    assert cli("ties", city / "events", *april, "--weekly-groups-from", reference).code == 0
    airflow = CACHE / "airflow/bin/airflow"
    run([airflow, "db", "migrate"], env, tmp_path)
    monthly = [airflow, "dags", "test", "tiewise_monthly", "2024-05-02T06:00:00+00:00"]
    assert "ties: up to date" not in run(monthly, env, tmp_path)
    assert "ties: up to date" in run(monthly, env, tmp_path)

    local = tmp_path / "local"
    window = ["--end", "2024-05-01", "--lookback", "120d", "--weekly-groups-from", reference]
    assert cli("ties", city / "events", "--out", local, *window).code == 0
    assert cli("score", local, "--model", model).code == 0
    month = tmp_path / "monthly/2024-05-01"
    for name in ("ties", "strength"):
        pd.testing.assert_frame_equal(table(month / name), table(local / name), rtol=1e-9)
    assert not (month / "predict.json").exists() and (month / "compare.json").exists()
    (partition,) = (tmp_path / "warehouse/ties").glob("*=*/*=*")
    assert partition.match("observation_start=2024-01-02/observation_end=2024-05-01")
    expected = table(local / "ties").merge(table(local / "strength"))
    pd.testing.assert_frame_equal(table(partition), expected, rtol=1e-9)
