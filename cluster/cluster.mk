# Included by the Makefile. See docs/clusters.md.

.PHONY: pack test-cluster

pack: $(INSTALLED)
	PATH="$(CURDIR)/$(BIN):$$PATH" cluster/pack.sh dist/tiewise-env.tar.gz

CACHE := .cache/cluster
UV := $(BIN)/uv --quiet
SERVICES := $(addprefix $(CACHE)/,$(addsuffix /.ready,tools spark35 airflow s3 graphframes3 graphframes4))

test-cluster: $(INSTALLED) $(SERVICES)
	$(BIN)/pytest -m cluster $(TESTS)

$(CACHE)/tools/.ready: cluster/cluster.mk
	@command -v micromamba >/dev/null || { echo "make test-cluster needs micromamba."; exit 1; }
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --channel conda-forge \
		seaweedfs=4.18 docker-compose=5.5.1
	touch $@

# The locked versions of everything but Spark and the GraphFrames that goes with it.
$(CACHE)/spark35/.ready: cluster/cluster.mk requirements.lock | $(INSTALLED)
	$(UV) venv --clear --python $(BIN)/python $(@D)
	grep -vE '^(pyspark|py4j|graphframes-py)==' requirements.lock > $(@D)/constraints.txt
	$(UV) pip install --compile-bytecode --python $(@D) --constraint $(@D)/constraints.txt \
		pyspark==3.5.10 graphframes-py==0.11.0 --editable .
	touch $@

$(CACHE)/airflow/.ready: cluster/cluster.mk cluster/airflow.lock | $(INSTALLED)
	$(UV) venv --clear --python $(BIN)/python $(@D)
	$(UV) pip install --compile-bytecode --python $(@D) --requirement cluster/airflow.lock
	touch $@

# hadoop-aws must be of the Hadoop version that PySpark carries.
HADOOP = $(patsubst hadoop-client-api-%.jar,%,$(notdir $(shell find .venv -name 'hadoop-client-api-*.jar')))
PACKAGES_s3 = org.apache.hadoop:hadoop-aws:$(HADOOP)
PACKAGES_graphframes3 = io.graphframes:graphframes-spark3_2.12:0.11.0
PACKAGES_graphframes4 = io.graphframes:graphframes-spark4_2.13:0.12.3

# Spark fetches the jars as it does for a user's --packages, into jars/.
$(CACHE)/%/.ready: cluster/cluster.mk requirements.lock | $(INSTALLED)
	rm -rf $(@D)/jars && mkdir -p $(@D) && touch $(@D)/nothing.py
	PATH="$(CURDIR)/$(BIN):$$PATH" spark-submit --packages $(PACKAGES_$*) \
		--conf spark.jars.ivy=$(CURDIR)/$(@D) $(@D)/nothing.py > $(@D)/log 2>&1 \
		|| { cat $(@D)/log; exit 1; }
	touch $@
