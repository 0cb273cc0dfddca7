# shellcheck shell=bash
python=${DSCC_TOOLS:-$HOME/.cache/dscc/tools}/pulumi/bin
sources=(pulumi/*.py cli/tests/integrations/*.py)
"$python/ruff" check --quiet --no-cache --line-length 110 --select E,F,B,UP "${sources[@]}"
"$python/ruff" format --quiet --no-cache --line-length 110 --diff "${sources[@]}"
"$python/mypy" --strict --untyped-calls-exclude pulumi --no-error-summary \
  --cache-dir target/mypy-pulumi "${sources[@]}"
