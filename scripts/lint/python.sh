# shellcheck shell=bash
python=${DSCC_TOOLS:-$HOME/.cache/dscc/tools}/pulumi/bin
mapfile -t sources < <(git ls-files '*.py')
"$python/ruff" check --quiet --no-cache --line-length 110 --select E,F,B,UP "${sources[@]}"
"$python/ruff" format --quiet --no-cache --line-length 110 --diff "${sources[@]}"
"$python/mypy" --strict --untyped-calls-exclude pulumi --ignore-missing-imports --no-error-summary \
  --cache-dir target/mypy "${sources[@]}"
