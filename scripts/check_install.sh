#!/usr/bin/env bash
# Installs the last commit in a fresh environment, away from the checkout, and trains and tags there.
#
#     scripts/check_install.sh wheel|git PYTHON [UV]
#
# With UV, the path of uv, that installs in place of pip.
set -euo pipefail
route=$1 python=$2 uv=${3:-}
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

if [ -n "$uv" ]; then "$uv" venv --quiet --python "$python" env; else "$python" -m venv env; fi
export PATH="$work/env/bin:${uv:+$(dirname "$uv"):}$PATH" VIRTUAL_ENV="$work/env"
pip=(${uv:+"$uv"} pip)

git clone --quiet "$repository" clone
cp clone/fixtures/demo/dev.conll corpus.conll
if [ "$route" = git ]; then
    package="git+file://$repository"
else
    if [ -n "$uv" ]; then "$uv" build --quiet --wheel clone -o .; else pip wheel --quiet --no-deps ./clone; fi
    package=$(echo ./*.whl)
fi
rm -rf clone
"${pip[@]}" install --quiet "$package"

if python -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    cure=$(ncrft train corpus.conll -o early 2>&1 | tail -n 1) || true
    [[ $cure == *--no-deps* ]]
    eval "$cure --quiet"
fi

ncrft train corpus.conll -o by_ncrft --epochs 2
ncrft configs my_configs
echo "(import 'tagger.libsonnet') { train: 'corpus.conll', hold_out: 10, epochs: 2 }" \
    > my_configs/mine.jsonnet
mkdir -p env/nltk_data/tokenizers/punkt  # Keeps `allennlp` from downloading NLTK data.
allennlp train my_configs/mine.jsonnet -s by_allennlp --include-package ncrft_allennlp > allennlp.log 2>&1 ||
    { tail -n 30 allennlp.log; exit 1; }
echo "Nadia left Lisbon." | ncrft tag by_allennlp
python -c 'import platform, torch; print("passed on Python", platform.python_version(), "torch", torch.__version__)'
