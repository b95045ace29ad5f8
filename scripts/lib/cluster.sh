# shellcheck shell=bash
# A throw-away cluster on a private socket. It runs from a private copy of the server, with pg_mine
# installed only there, so that no existing cluster ever loads the build under test.

as_server() {
    if [ "$(id -u)" = 0 ]; then
        (cd / && setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@")
    else
        "$@"
    fi
}

# The server finds its files relative to its program, so only the programs are real copies.
copy_server() {
    local root=$1 bindir directory
    bindir=$("$PG_CONFIG" --bindir)
    for directory in "$("$PG_CONFIG" --sharedir)" "$("$PG_CONFIG" --pkglibdir)" "$bindir"; do
        mkdir -p "$root$directory"
        cp -Rsf "$directory/." "$root$directory"
    done
    rm -f "$root$bindir"/{postgres,initdb,pg_ctl,pg_config} \
        "$root$("$PG_CONFIG" --pkglibdir)/pg_mine.so" \
        "$root$("$PG_CONFIG" --sharedir)"/extension/pg_mine*
    cp "$bindir"/{postgres,initdb,pg_ctl,pg_config} "$root$bindir"

    # A server that brings its own shared libraries finds them relative to its program, too.
    ldd "$bindir/postgres" "$bindir/initdb" | awk '$3 ~ /\/\.\.\// { print $3 }' | sort -u |
        while read -r library; do
            directory=$root$(realpath -s "${library%/*}")
            mkdir -p "$directory"
            ln -sf "$(realpath "$library")" "$directory/${library##*/}"
        done
    [[ $("$root$bindir/pg_config" --sharedir 2>/dev/null) == "$root"/* ]] ||
        die "this PostgreSQL cannot run from a copy; PG_MINE_IN_PLACE=1 installs into it instead"
}

install_from_checkout() {
    in_turn make --silent --jobs="$(nproc)" PG_CONFIG="$PG_CONFIG" DESTDIR="$1" install
}

stop_cluster() {
    local data
    for data in "$cluster"/run/*/postmaster.pid; do
        [ ! -f "$data" ] || as_server "$server_bin/pg_ctl" stop -s -m immediate -D "${data%/*}"
    done
    rm -rf "$cluster"
}

# ASan must be loaded before the module is. It deadlocks if gettext's first malloc starts it, so an
# empty library starts it before all others. That is built once, as a cluster's servers start side by side.
prepare_asan() {
    gcc -shared -fPIC -fsanitize=address -Wl,-z,initfirst -o "$cluster/first.so" -x c - <<<'int unused;'
    PG_MINE_ASAN_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so) $cluster/first.so"
    export PG_MINE_ASAN_PRELOAD
}

# start_cluster INSTALLER: INSTALLER puts pg_mine under the root directory that it is given.
start_cluster() {
    cluster=$(mktemp -d "${TMPDIR:-/tmp}/pg_mine.XXXXXX")
    PG_CONFIG=$(command -v "$PG_CONFIG")
    local root=$cluster/root
    [ -z "${PG_MINE_IN_PLACE:-}" ] || root=
    server_bin=$root$("$PG_CONFIG" --bindir)
    trap stop_cluster EXIT
    umask 022
    chmod 755 "$cluster"
    [ -z "$root" ] || copy_server "$root"
    "$1" "$root"
    [[ ${SANITIZE:-} != *address* ]] || prepare_asan

    mkdir -m 700 "$cluster/run"
    [ "$(id -u)" != 0 ] || chown nobody "$cluster/run"
    unset PGDATA PGSERVICE PGHOSTADDR PGOPTIONS PGSSLMODE PGCLIENTENCODING
    export PGHOST=$cluster/run PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
    export PG_MINE_CLUSTER=$cluster/run PG_MINE_ROOT=$root PATH=$server_bin:$PATH
    local preloads=()
    ! has_extension pg_cron ||
        preloads=("shared_preload_libraries = 'pg_cron'" "cron.use_background_workers = on")
    start_server data log "${preloads[@]}"
}

# start_server FOLDER LOG [SETTING...]: a server in the run folder, which stops with the cluster.
start_server() {
    local data=$cluster/run/$1 log=$cluster/run/$2
    as_server "$server_bin/initdb" --no-sync --auth=trust --username=postgres --encoding=UTF8 \
        --locale=C --pgdata="$data" >/dev/null
    {
        echo "listen_addresses = ''"
        echo "unix_socket_directories = '$PGHOST'"
        echo "fsync = off"
        echo "autovacuum = off" # its snapshots would hold back the tests' own vacuums at random
        echo "timezone = 'UTC'"
        echo "max_worker_processes = 24"
        echo "max_parallel_workers = 16"
        echo "shared_buffers = ${PG_MINE_SHARED_BUFFERS:-128MB}"
        echo "max_wal_size = 8GB"
        printf '%s\n' "${@:3}"
    } >>"$data/postgresql.conf"

    # ASan unmaps the signal stack that a thread ends with, and PoCL's LLVM installs one of its own.
    local environment=({POCL_CACHE_DIR,CUDA_CACHE_PATH}"=$cluster/run/kernels")
    [ -z "${PG_MINE_ASAN_PRELOAD:-}" ] || environment+=("LD_PRELOAD=$PG_MINE_ASAN_PRELOAD"
        ASAN_OPTIONS=detect_leaks=0:abort_on_error=1:detect_stack_use_after_return=0:use_sigaltstack=0)
    as_server env "${environment[@]}" "$server_bin/pg_ctl" start -s -w -D "$data" -l "$log" ||
        { cat "$log" >&2 && false; }
}
