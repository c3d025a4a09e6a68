#!/bin/sh
# Installs the system programs that the checks start, where apt can be used, and otherwise says which are missing.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

missing=""
[ -n "${OPTSERVER_BROWSER:-}" ] || has chromium-headless-shell || has chromium || has google-chrome || missing="$missing chromium"
has redis-server || missing="$missing redis-server"
has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
has npm || missing="$missing npm"
has caddy || missing="$missing caddy"
has gcc || missing="$missing gcc"
has sbatch || missing="$missing slurm-client"
for daemon in slurmctld slurmd; do has $daemon || has /usr/sbin/$daemon || missing="$missing $daemon"; done
has munged || has /usr/sbin/munged || missing="$missing munge"
has mpiexec.openmpi || missing="$missing openmpi-bin"
has mpiexec.mpich || missing="$missing mpich"
[ -e "/usr/lib/$(uname -m)-linux-gnu/openmpi/include/mpi.h" ] || missing="$missing libopenmpi-dev"
[ -e "/usr/include/$(uname -m)-linux-gnu/mpich/mpi.h" ] || missing="$missing libmpich-dev"
has xfoil || missing="$missing xfoil"
has ccx || missing="$missing calculix-ccx"
has ngspice || missing="$missing ngspice"
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ]; then as_root="env"; else as_root="sudo -n"; fi
if has apt-get && $as_root true 2>/dev/null; then
    echo "Installing:$missing"
    $as_root apt-get update -qq
    if apt-cache show chromium-headless-shell >/dev/null 2>&1; then  # the same engine, in less time
        missing=$(echo "$missing" | sed 's/ chromium/&-headless-shell/')
    fi
    # shellcheck disable=SC2086
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing >/dev/null
else
    echo "Some checks will fail until you install:$missing" >&2
    exit 1
fi
