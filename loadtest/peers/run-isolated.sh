#!/usr/bin/env bash
# Runs a command in a network namespace that has only a loopback interface. Restate has no setting that disables the
# update check, which it sends to GitHub when it starts.
set -euo pipefail
PATH=$PATH:/usr/sbin

unshare=(unshare --net)
# PostgreSQL does not run as root, so another user must keep its id in the user namespace.
[ "$(id -u)" = 0 ] || unshare+=(--map-current-user --keep-caps)
if ! "${unshare[@]}" ip link set lo up; then
  echo "cannot create a network namespace (requires Linux, unshare and ip), so Restate will check for updates" >&2
  exec "$@"
fi
exec "${unshare[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
