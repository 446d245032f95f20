#!/usr/bin/env bash
# Installs fairhear outside the checkout, from a wheel and from a git URL, and audits with each.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"${PYTHON:-python3}" -m venv "$work/env"
cd "$work"
unset PYTHONPATH
export FAIRHEAR_CACHE=$work/cache PIP_CONSTRAINT=$checkout/requirements.lock PIP_QUIET=1
export PIP_COMPILE=0
pip="env/bin/python -m pip"

# Speakers 0 to 19 get one word in three wrong, and the others none.
{
    echo id,speaker,accent,text,hypothesis
    for n in $(seq 0 119); do
        if ((n < 60)); then heard=a,one\ two\ three,one\ two\ tree; else heard=b,one\ two\ three,one\ two\ three; fi
        echo "u$n,s$((n / 3)),$heard"
    done
} >results.csv

audit() {
    env/bin/fairhear audit results.csv --out "$1" | grep "does worse for 1 cohort"
    test -s "$1/report.html"
}

echo "== From a wheel, with no compiler and no torch"
$pip wheel --no-deps --wheel-dir dist "$checkout"
$pip install --only-binary :all: dist/fairhear-*.whl
env/bin/python -c "from importlib.util import find_spec; assert not find_spec('torch')"
audit from-wheel

echo "== The wheel has every file of the source, templates too"
diff --recursive --brief --exclude __pycache__ "$checkout/src/fairhear" env/lib/*/site-packages/fairhear

echo "== Each command's help, which is read from the installed source"
for command in $(env/bin/python -c "from fairhear.commands import NAMES; print(*NAMES)"); do
    env/bin/fairhear "$command" --help >help.txt
    grep --quiet -e --json help.txt
done

# The dependencies stay, so that they are downloaded once.
echo "== From a git URL"
$pip uninstall --yes fairhear
$pip install "git+file://$checkout"
audit from-git

echo "== The command that a missing extra names installs it"
advice=$(env/bin/fairhear audit results.csv --model some/model 2>&1 || true)
grep -F 'pip install "fairhear[models]"' <<<"$advice"
advice=$(env/bin/fairhear audit results.csv --scheduler tcp://127.0.0.1:0 2>&1 || true)
eval "${advice##*Run: }"
env/bin/python -c "import fairhear.runtime.cluster.client"
