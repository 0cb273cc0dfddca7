#!/usr/bin/env bash
# The C and Fortran compilers make programs that run.
set -euo pipefail
program=$(mktemp)
trap 'rm -f "$program"' EXIT
gcc -x c -o "$program" - <<<'int main(void) { return 0; }'
"$program"
gfortran -x f95 -ffree-form -o "$program" - <<<'end'
"$program"
