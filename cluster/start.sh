#!/usr/bin/env bash
# One node of a standalone Spark cluster. docker-compose.yml and the cluster tests both run this.
#
#   start.sh master | worker       run the node in the foreground
#   start.sh healthy               succeed once this node is ready for work
#   start.sh submit JOB ARGS...    run jobs/JOB.py on the cluster
set -euo pipefail

project=$(cd "$(dirname "$0")/.." && pwd)
: "${MASTER_HOST:=127.0.0.1}" "${MASTER_PORT:=7077}"
: "${NODE_HOST:=127.0.0.1}" "${NODE_UI_PORT:=8080}"
: "${WORKER_CORES:=2}" "${WORKER_MEMORY:=2g}" "${WORKER_DIR:=${TMPDIR:-/tmp}/spark-worker}"
master=spark://$MASTER_HOST:$MASTER_PORT

# Spark's web pages listen on every interface unless this names one.
export SPARK_LOCAL_IP=$NODE_HOST SPARK_LOCAL_HOSTNAME=$NODE_HOST
export SPARK_DAEMON_MEMORY=${SPARK_DAEMON_MEMORY:-512m}

case ${1:-} in
  master)
    # The REST port would run anybody's code, and Python jobs do not use it.
    export SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false ${SPARK_MASTER_OPTS:-}"
    exec spark-class org.apache.spark.deploy.master.Master \
      --host "$MASTER_HOST" --port "$MASTER_PORT" --webui-port "$NODE_UI_PORT"
    ;;
  worker)
    exec spark-class org.apache.spark.deploy.worker.Worker \
      --host "$NODE_HOST" --webui-port "$NODE_UI_PORT" --work-dir "$WORKER_DIR" \
      --cores "$WORKER_CORES" --memory "$WORKER_MEMORY" "$master"
    ;;
  healthy)
    # A master is ready when it is alive, and a worker when it has registered with one.
    exec python - "$NODE_HOST" "$NODE_UI_PORT" <<'PYTHON'
import http.client, json, sys
node = http.client.HTTPConnection(sys.argv[1], int(sys.argv[2]), timeout=5)
node.request("GET", "/json/")
state = json.load(node.getresponse())
sys.exit(state.get("status") != "ALIVE" and not state.get("masterurl"))
PYTHON
    ;;
  submit)
    exec spark-submit --master "$master" --properties-file "$project/conf/spark-mini-cluster.conf" \
      "$project/jobs/${2:?which job?}.py" "${@:3}"
    ;;
  *)
    sed -n '4,6s/^#  //p' "$0" >&2
    exit 2
    ;;
esac
