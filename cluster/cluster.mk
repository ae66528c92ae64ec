# Included by the Makefile. See docs/clusters.md.

.PHONY: pack test-cluster

pack: $(INSTALLED)
	PATH="$(CURDIR)/$(BIN):$$PATH" cluster/pack.sh dist/tiewise-env.tar.gz

CACHE := .cache/cluster
UV := $(BIN)/uv --quiet
SERVICES := tools airflow s3 graphframes delta hadoop iceberg spark-for-iceberg

test-cluster: $(INSTALLED) $(SERVICES:%=$(CACHE)/%/.ready)
	$(BIN)/pytest -m cluster $(TESTS)

$(CACHE)/tools/.ready: cluster/cluster.mk
	@command -v micromamba >/dev/null || { echo "make test-cluster needs micromamba."; exit 1; }
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --channel conda-forge \
		seaweedfs=4.18 docker-compose=5.5.1
	touch $@

$(CACHE)/airflow/.ready: cluster/cluster.mk cluster/airflow.lock | $(INSTALLED)
	$(UV) venv --clear --python $(BIN)/python $(@D)
	$(UV) pip install --python $(@D) --requirement cluster/airflow.lock
	touch $@

# Iceberg's newest build is for Spark 4.1, which needs an older Java. tiewise comes from the archive.
$(CACHE)/spark-for-iceberg/.ready: cluster/cluster.mk | $(INSTALLED)
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D)/java --channel conda-forge openjdk=21
	$(UV) pip install --python $(BIN)/python --target $(@D) 'pyspark==4.1.*'
	touch $@

# Hadoop's jars must be of the version that PySpark carries.
HADOOP = $(patsubst hadoop-client-api-%.jar,%,$(notdir $(shell find .venv -name 'hadoop-client-api-*.jar')))
PACKAGES_s3 = org.apache.hadoop:hadoop-aws:$(HADOOP)
PACKAGES_hadoop = org.apache.hadoop:hadoop-client-minicluster:$(HADOOP),org.bouncycastle:bcpkix-jdk18on:1.87
PACKAGES_graphframes = io.graphframes:graphframes-spark4_2.13:0.12.3
PACKAGES_delta = io.delta:delta-spark_4.3_2.13:4.5.0
PACKAGES_iceberg = org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0

# Spark fetches the jars as it does for a user's --packages, into jars/.
$(CACHE)/%/.ready: cluster/cluster.mk requirements.lock | $(INSTALLED)
	rm -rf $(@D)/jars && mkdir -p $(@D) && touch $(@D)/nothing.py
	PATH="$(CURDIR)/$(BIN):$$PATH" spark-submit --packages $(PACKAGES_$*) \
		--conf spark.jars.ivy=$(CURDIR)/$(@D) $(@D)/nothing.py > $(@D)/log 2>&1 \
		|| { cat $(@D)/log; exit 1; }
	touch $@
