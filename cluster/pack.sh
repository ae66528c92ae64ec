#!/usr/bin/env bash
# Pack tiewise and its locked dependencies for `spark-submit --archives`.
#
#   PLATFORM       the nodes' platform, as uv names it. By default, Linux on this processor.
#   BUNDLE_PYTHON  the folder of a relocatable Python, for nodes that lack this version.
set -euo pipefail

archive=${1:?usage: pack.sh ARCHIVE.tar.gz}
project=$(cd "$(dirname "$0")/.." && pwd)
version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')
platform=${PLATFORM:-$(uname -m | sed s/arm64/aarch64/)-manylinux_2_28}

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
environment=$stage/environment
mkdir -p "$environment/bin" "$(dirname "$archive")"

# The cluster brings its own PySpark, which must match its jars.
echo pyspark > "$stage/provided.txt"
uv pip install --quiet --target "$environment/packages" --link-mode copy \
  --python "$(command -v python)" --python-platform "$platform" \
  --constraint "$project/requirements.lock" --excludes "$stage/provided.txt" \
  --refresh-package tiewise "$project[graph]"
# Every executor unpacks this, and the libraries' own tests are a third of its files.
rm -rf "$environment"/packages/{bin,pyarrow/include}
find "$environment/packages" -type d -name tests -prune -exec rm -rf {} +

python="python$version"
if [ -n "${BUNDLE_PYTHON:-}" ]; then
  [ -x "$BUNDLE_PYTHON/bin/$python" ] || { echo "$BUNDLE_PYTHON has no bin/$python." >&2; exit 2; }
  cp -RP "$BUNDLE_PYTHON/." "$environment/python"
  python="\$here/python/bin/$python"
fi

cat > "$environment/bin/python" <<LAUNCHER
#!/bin/sh
# Python with the packed libraries, and none of the node's own.
here=\$(cd "\$(dirname "\$0")/.." && pwd)
export PYTHONPATH="\${PYTHONPATH:+\$PYTHONPATH:}\$here/packages"
# YARN unpacks read-only, and an executor may have no home for compiled kernels either.
[ -w "\$here" ] || export NUMBA_CACHE_DIR="\${NUMBA_CACHE_DIR:-\$PWD/kernels}"
exec "$python" -S "\$@"
LAUNCHER
chmod +x "$environment/bin/python"
chmod -R a+rX "$environment"

tar -C "$environment" -cf - . | gzip -1 > "$archive.partial"
mv "$archive.partial" "$archive"
echo "Packed $archive ($(du -h "$archive" | cut -f1)) for Python $version on $platform."
