"""An Airflow 3 DAG that scores every tie each month, from the 120 days before the 1st.

Each month is compared with the one before, if that has results.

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
needs the cluster's spark-submit on its PATH, and the right to read `results`. Strengths are
compared only between months that the same `model` scored.
"""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
from airflow.timetables.trigger import CronTriggerTimetable

SETTINGS = ("home", "spark_settings", "archive", "master", "table", "model", "results", "out_table")

# A run that is triggered by hand may have no logical date.
NOW = "(dag_run.logical_date or dag_run.run_after)"
END = "{{ " + NOW + ".strftime('%Y-%m-01') }}"
BEFORE = "{{ (" + NOW + ".replace(day=1) - macros.timedelta(days=1)).strftime('%Y-%m-01') }}"

# Values arrive in the environment, so the shell never reads one as code. With --overwrite a retry
# picks up late data; if nothing has changed, it skips the finished jobs.
COMMAND = """
set -euo pipefail

# Reads manifests on this machine, with the credentials in the cluster's settings.
status() {
  printf -v settings %q "$TIEWISE_SPARK_SETTINGS"
  PYSPARK_SUBMIT_ARGS="--deploy-mode client --properties-file $settings pyspark-shell" \\
    "$TIEWISE_HOME/.venv/bin/tiewise" status --master local "$@"
}

run_id="$(date +%s)-$$"
set -- --out "$TIEWISE_RESULTS/$END" --run-id "$run_id"
last_month="$(status "$TIEWISE_RESULTS/$BEFORE")"
if grep -q '^ties: whole' <<< "$last_month"; then
  set -- "$@" --compare-with "$TIEWISE_RESULTS/$BEFORE"
fi

spark-submit --master "$TIEWISE_MASTER" --properties-file "$TIEWISE_SPARK_SETTINGS" \\
  --archives "$TIEWISE_ARCHIVE#environment" \\
  --conf "spark.pyspark.driver.python=$TIEWISE_HOME/.venv/bin/python" \\
  "$TIEWISE_HOME/jobs/run.py" \\
  --table "$TIEWISE_TABLE" --end "$END" --lookback 120d --max-lateness 7d --max-gap 12h \\
  --model "$TIEWISE_MODEL" --out-table "$TIEWISE_OUT_TABLE" --overwrite "$@"

# In cluster mode on Kubernetes, spark-submit exits 0 even if the job failed (SPARK-26365).
status "$TIEWISE_RESULTS/$END" --require ties,score,report --run-id "$run_id"
"""

with DAG(
    dag_id="tiewise_monthly",
    doc_md=__doc__,
    # Under create_cron_data_intervals, a plain cron string would date each run a month earlier.
    schedule=CronTriggerTimetable("0 6 2 * *", timezone="UTC"),
    start_date=datetime(2024, 1, 1, tzinfo=UTC),
    catchup=False,
    # A month needs the one before it.
    max_active_runs=1,
    default_args={"retries": 3, "retry_delay": timedelta(hours=2)},
) as dag:
    BashOperator(
        task_id="score_ties",
        bash_command=COMMAND,
        append_env=True,
        env={"END": END, "BEFORE": BEFORE}
        | {f"TIEWISE_{key.upper()}": f"{{{{ var.json.tiewise.{key} }}}}" for key in SETTINGS},
    )
