# shellcheck shell=bash
git ls-files -z '*.lua' | xargs -0 luacheck --quiet --std luajit --globals vim --
