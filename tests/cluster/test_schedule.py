"""The monthly DAG in Airflow, from a partitioned Hive table to another."""

import json
import shutil

import pandas as pd
import pytest

from tests.cluster.expectations import table
from tests.cluster.processes import CACHE, ROOT, run

pytestmark = pytest.mark.cluster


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
    env = cluster.env | {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW_VAR_TIEWISE": json.dumps(variable, default=str),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
        "SCARF_ANALYTICS": "false",
        "DO_NOT_TRACK": "1",
    }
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
    assert not (month / "predict.json").exists()
    (partition,) = (tmp_path / "warehouse/ties").glob("*=*/*=*")
    assert partition.match("observation_start=2024-01-02/observation_end=2024-05-01")
    expected = table(local / "ties").merge(table(local / "strength"))
    pd.testing.assert_frame_equal(table(partition), expected, rtol=1e-9)
