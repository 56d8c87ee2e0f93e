#!/bin/sh
# Runs the check from a kit, with these arguments. The wheels go into a temporary folder, so no environment changes.
# PYTHON names the interpreter that has JAX, Numba and CuPy.
set -eu
kit=$(cd "$(dirname "$0")" && pwd)
python=${PYTHON:-python3}
if [ ! -d "$kit/wheels" ]; then
  echo "error: this script runs from a kit; make one with make_kit.py, or run check.py" >&2
  exit 2
fi
site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT
trap 'exit 130' INT TERM
if ! "$python" -m pip install --quiet --no-index --no-deps --no-cache-dir --target "$site" "$kit"/wheels/*.whl >&2; then
  echo "error: $python could not install the kit. Set PYTHON, or make the kit again with this machine's --python" >&2
  exit 2
fi
PYTHONPATH="$site${PYTHONPATH:+:$PYTHONPATH}" "$python" "$kit/check/check.py" --kernels "$kit/kernels" "$@"
