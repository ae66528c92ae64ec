# One image for every node of the mini-cluster, so that all have the same Python and libraries.
FROM python:3.15-slim-trixie

# Spark's scripts need ps, and LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-25-jre-headless procps libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 tiewise \
    && install --directory --owner tiewise /results

WORKDIR /opt/tiewise
COPY pyproject.toml requirements.lock ./
RUN pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --compile-bytecode \
        --constraint requirements.lock --requirement pyproject.toml --extra graph
COPY . .
RUN uv pip install --system --no-cache --compile-bytecode --no-deps .

USER 1000
WORKDIR /home/tiewise
ENTRYPOINT ["/opt/tiewise/cluster/start.sh"]
