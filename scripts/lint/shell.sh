# shellcheck shell=bash
{
  git ls-files '*.sh'
  git grep -lE '^#!.*\b(ba)?sh$' -- .ci scripts
} | sort -u | xargs shellcheck
