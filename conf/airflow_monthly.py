"""An Airflow 3 DAG that scores every tie each month, from the 120 days before the 1st.

Copy it to the DAGs folder, and set the Variable `tiewise` to JSON such as:

    {
      "home": "/opt/tiewise",
      "spark_settings": "/opt/tiewise/conf/spark-cluster.conf",
      "archive": "hdfs:///apps/tiewise-env.tar.gz",
      "master": "yarn",
      "table": "cdr",
      "model": "hdfs:///tiewise/training/strength-model.json",
      "results": "hdfs:///tiewise/monthly",
      "out_table": "analytics.ties"
    }

`home` is a checkout on the Airflow worker, in which `make install` has been run. The worker also
needs the cluster's spark-submit on its PATH.
"""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

SETTINGS = ("home", "spark_settings", "archive", "master", "table", "model", "results", "out_table")

# A run that is triggered by hand may have no logical date.
END = "{{ (dag_run.logical_date or dag_run.run_after).strftime('%Y-%m-01') }}"

# Values arrive in the environment, so the shell never reads one as code. With --overwrite a retry
# picks up late data; if nothing has changed, it skips the finished jobs.
COMMAND = """
spark-submit --master "$TIEWISE_MASTER" --properties-file "$TIEWISE_SPARK_SETTINGS" \\
  --archives "$TIEWISE_ARCHIVE#environment" \\
  --conf "spark.pyspark.driver.python=$TIEWISE_HOME/.venv/bin/python" \\
  "$TIEWISE_HOME/jobs/run.py" \\
  --table "$TIEWISE_TABLE" --end "$END" --lookback 120d --max-gap 12h --model "$TIEWISE_MODEL" \\
  --out "$TIEWISE_RESULTS/$END" --out-table "$TIEWISE_OUT_TABLE" --overwrite
"""

with DAG(
    dag_id="tiewise_monthly",
    doc_md=__doc__,
    schedule="0 6 2 * *",
    start_date=datetime(2024, 1, 1, tzinfo=UTC),
    catchup=False,
    # A results folder at a URI has no lock.
    max_active_runs=1,
    default_args={"retries": 3, "retry_delay": timedelta(hours=2)},
):
    BashOperator(
        task_id="score_ties",
        bash_command=COMMAND,
        append_env=True,
        env={"END": END}
        | {f"TIEWISE_{key.upper()}": f"{{{{ var.json.tiewise.{key} }}}}" for key in SETTINGS},
    )
