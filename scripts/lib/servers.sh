# shellcheck shell=bash
# Other major versions of PostgreSQL. One that Debian's packages have not installed comes from
# conda-forge, through micromamba, and pg_mine is then installed into it.

# use_server VERSION [conda]: exports what builds and clusters need for it. Call it in a subshell.
use_server() {
    local prefix=${PG_MINE_SERVERS:-${TMPDIR:-/tmp}/pg_mine-servers}/$1
    export PG_CONFIG=/usr/lib/postgresql/$1/bin/pg_config
    if [ ! -x "$PG_CONFIG" ] || [ "${2:-}" = conda ]; then
        need_conda "$prefix" "postgresql=$1"
        # That build names a compiler of its own, and flags that only it knows.
        export PG_CONFIG=$prefix/bin/pg_config PG_MINE_IN_PLACE=1 MAKEFLAGS='CC=gcc CFLAGS=-O2\ -fwrapv'
        # It comes from a glibc that still had this header.
        echo '#include <locale.h>' >"$("$PG_CONFIG" --includedir-server)/xlocale.h"
        rm -f "$("$PG_CONFIG" --pkglibdir)/pg_mine.so" "$("$PG_CONFIG" --sharedir)"/extension/pg_mine*
    fi
    echo "==== $("$PG_CONFIG" --version)"
    need_postgres
}
