# shellcheck shell=bash
# Installs what is missing, on Debian or Ubuntu. With everything present it needs no network.

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Scripts may run side by side, but their builds and installations take turns.
in_turn() {
    mkdir -p build
    flock build/lock "$@"
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_install() {
    command -v apt-get >/dev/null || die "please install the equivalents of: $*"
    echo "Installing $*" >&2
    [ -n "${apt_is_updated:-}" ] || as_root flock /var/lock/pg_mine-apt apt-get update -qq >&2
    apt_is_updated=1
    as_root flock /var/lock/pg_mine-apt env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# need_command COMMAND PACKAGE...
need_command() {
    command -v "$1" >/dev/null || apt_install "${@:2}"
}

# The compiler, and the server and headers that belong to $PG_CONFIG. Sets pg_major.
need_postgres() {
    export PG_CONFIG=${PG_CONFIG:-pg_config}
    need_command make make
    need_command gcc gcc libc6-dev
    need_command "$PG_CONFIG" postgresql libpq-dev
    pg_major=$("$PG_CONFIG" --version | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
    [ "$pg_major" -ge 15 ] || die "PostgreSQL 15 or later is needed; set PG_CONFIG to its pg_config"
    [ -x "$("$PG_CONFIG" --bindir)/initdb" ] || apt_install "postgresql-$pg_major"
    [ -f "$("$PG_CONFIG" --includedir-server)/postgres.h" ] ||
        apt_install "postgresql-server-dev-$pg_major"
}

# need_conda PREFIX PACKAGE...: installs packages from conda-forge, unless PREFIX has them.
need_conda() {
    [ ! -s "$1/conda-meta/history" ] || return 0
    command -v micromamba >/dev/null || die "${*:2} needs micromamba on PATH"
    micromamba create -q -y -p "$1" -c conda-forge "${@:2}"
}

need_cmocka() {
    echo '#include <cmocka.h>' | gcc -E - >/dev/null 2>&1 || apt_install libcmocka-dev
}

has_extension() {
    [ -f "$("$PG_CONFIG" --sharedir)/extension/$1.control" ]
}

# need_extension NAME SUFFIX: only a server from Debian's packages can get one.
need_extension() {
    if ! has_extension "$1" && [[ $("$PG_CONFIG" --bindir) == /usr/lib/postgresql/* ]]; then
        apt_install "postgresql-$pg_major-$2"
    fi
}

# need_python "MODULE..." REQUIREMENT...: sets $python to an interpreter that has the modules.
need_python() {
    local venv=${PG_MINE_VENV:-build/venv}
    for python in "$venv/bin/python" python3 /usr/bin/python3; do
        "$python" -c "import ${1// /, }" 2>/dev/null && return
    done
    python=$venv/bin/python
    if [ ! -x "$venv/bin/pip" ]; then
        python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
        in_turn python3 -m venv "$venv"
    fi
    in_turn "$python" -m pip install --quiet --disable-pip-version-check "${@:2}" >&2
}
