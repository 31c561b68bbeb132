#!/usr/bin/env bash
# Runs a command with Podman as its Docker engine, in namespaces that end with it. Needs root.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/wherenext-stack

prepare() {
    mkdir -p "$cache"/{lib,wheels}
    # Podman's state goes to the cache or to memory, and its containers join no cgroup.
    mount --types tmpfs tmpfs /var/lib
    mount --bind --mkdir "$cache/lib" /var/lib/containers
    mount --types tmpfs tmpfs /dev/shm
    resolvers=$(cat /etc/resolv.conf)
    mount --types tmpfs tmpfs /run
    test -e /etc/resolv.conf || install -D <(echo "$resolvers") "$(realpath -m /etc/resolv.conf)"
    # crun refuses a mix of cgroup versions.
    if mountpoint --quiet /sys/fs/cgroup/unified; then umount /sys/fs/cgroup/unified; fi
    export CONTAINERS_CONF=$here/containers.conf BUILDAH_ISOLATION=chroot

    if ! podman image exists localhost/debian; then
        rm -rf "$cache/debian"
        debootstrap --variant=minbase bookworm "$cache/debian"
        echo 'APT::Install-Recommends false;' >"$cache/debian/etc/apt/apt.conf.d/lean"
        tar --create --directory "$cache/debian" . | podman import - localhost/debian
        rm -r "$cache/debian"
    fi
    # The build will have no network. redis needs async-timeout on Debian's Python 3.11.2.
    download=(python3 -m pip download --quiet --dest "$cache/wheels" --find-links "$cache/wheels"
        --python-version 3.11 --only-binary :all:)
    lock=$here/../../requirements.lock
    torch=$(grep ^torch== "$lock")+cpu
    "${download[@]}" --no-deps ${TORCH_INDEX_URL:+--index-url "$TORCH_INDEX_URL"} "$torch"
    "${download[@]}" --requirement "$lock" "$torch" hatchling async-timeout
    for image in python=python:3.11-slim-bookworm python-build=python:3.11-bookworm \
        postgres=postgres:17-bookworm redis=redis:7.2-alpine; do
        podman build --quiet --layers --format docker --network host --target "${image%=*}" \
            --tag "${image#*=}" --build-context wheels="$cache/wheels" "$here"
    done
}

serve() {
    ip link set lo up
    export DOCKER_HOST=unix:///run/podman.sock DOCKER_BUILDKIT=0 TORCH_INDEX_URL=
    export COMPOSE_FILE=docker-compose.yml:$here/podman.yml
    # No name server is within reach, so a stopped container's name should fail at once.
    echo "nameserver 127.0.0.1" >/run/resolv.conf
    mount --bind /run/resolv.conf /etc/resolv.conf
    podman system service --time 0 "$DOCKER_HOST" &>"$cache/podman.log" &
    # Podman leaves the timing of health checks to systemd.
    while sleep 3; do
        podman ps --quiet | xargs -r -n 1 podman healthcheck run || true
    done &>/dev/null &
    timeout 60 sh -c 'until test -S /run/podman.sock; do sleep 0.1; done'
}

case ${PODMAN_STAGE:-} in
"") PODMAN_STAGE=prepare exec unshare --mount --pid --mount-proc --kill-child catatonit -- "$0" "$@" ;;
prepare) prepare; PODMAN_STAGE=serve exec unshare --net "$0" "$@" ;;
serve) serve; "$@" ;;
esac
