# A Spark master and two workers on one machine, and the demo as a job on them.
#
#   docker compose up --build --detach && docker compose logs --follow demo
#   docker compose cp demo:/results/demo .
name: tiewise

x-node: &node
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  volumes:
    - results:/results

x-healthcheck: &healthcheck
  test: [CMD, /opt/tiewise/cluster/start.sh, healthy]
  interval: 5s
  timeout: 10s
  retries: 24

x-worker: &worker
  <<: *node
  command: [worker]
  healthcheck: *healthcheck
  depends_on:
    master: {condition: service_healthy}

services:
  master:
    <<: *node
    command: [master]
    healthcheck: *healthcheck
    environment: {MASTER_HOST: master, NODE_HOST: master}
    ports: ["127.0.0.1:8080:8080"]

  worker-1:
    <<: *worker
    environment: {MASTER_HOST: master, NODE_HOST: worker-1}
    ports: ["127.0.0.1:8081:8080"]

  worker-2:
    <<: *worker
    environment: {MASTER_HOST: master, NODE_HOST: worker-2}
    ports: ["127.0.0.1:8082:8080"]

  demo:
    <<: *node
    command: [submit, demo, --out, /results/demo]
    environment: {MASTER_HOST: master, NODE_HOST: demo}
    depends_on:
      worker-1: {condition: service_healthy}
      worker-2: {condition: service_healthy}

volumes:
  results:
