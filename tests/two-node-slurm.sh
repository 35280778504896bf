#!/usr/bin/env bash
# A small real site on this machine, for as long as COMMAND runs on its login node:
#   tests/two-node-slurm.sh COMMAND...
# COMMAND runs as the ordinary user `tester`. The hosts login, n1 and n2 have their own names,
# networks and /tmp, and share the checkout, the cache and the current folder. They have no route
# out, so `shakedown fetch` comes first. tests/site has their configuration.
#   SITE_DEBIAN   trixie (the default, with Slurm 24.11) or sid (26.05)
#   SITE_NODES    2 (the default) to 9, for n1 to n9; odd and even nodes have a leaf switch each
# COMMAND finds in SITE_SHELL a program for outside use: SITE_SHELL USER HOST COMMAND...
# It needs root, iproute2, acl and mmdebstrap; tests/run installs them on Debian and Ubuntu.
set -euo pipefail

project=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
count=${SITE_NODES:-2}
[[ $count == [2-9] ]] || { echo "SITE_NODES is from 2 to 9, not '$count'" >&2; exit 2; }
cache=$(readlink -m "${SHAKEDOWN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/shakedown}")
debian=$("$project/tests/site/debian-root.sh" "${SITE_DEBIAN:-trixie}" "$cache/test-site")
singularity=$("$project/bin/shakedown-prefix" singularity)
state=$(mktemp -d /tmp/shakedown-slurm-XXXXXX)
prefix=${state##*/}
subnet=10.91.0
mapfile -t nodes < <(seq -f n%g "$count")
declare -A address=([login]=$subnet.1)
for node in "${nodes[@]}"; do address[$node]=$subnet.$((${node#n} + 1)); done
export SITE_SHELL=$state/shell

# Below this process's own cgroups, so that its limits hold for the hosts too.
cgroups=()
for controller in cpuset memory devices freezer; do
    own=/sys/fs/cgroup/$controller$(sed -n "s/^[0-9]*:$controller://p" /proc/self/cgroup)
    [[ -e $own/tasks ]] && cgroups+=("${own%/}/$prefix")
done

clean_up() {
    for host in "${!address[@]}"; do
        for _ in {1..50}; do
            ip netns pids "$prefix-$host" 2>/dev/null | grep . | xargs -r kill -KILL 2>/dev/null || break
            sleep 0.1
        done
        ip netns delete "$prefix-$host" 2>/dev/null || true
    done
    for cgroup in "${cgroups[@]}"; do
        find "$cgroup"-* -depth -type d -exec rmdir {} + 2>/dev/null || true
    done
    rm -rf --one-file-system "$state"
}
trap clean_up EXIT
trap 'exit 143' TERM INT

connect_hosts() {
    for host in "${!address[@]}"; do
        ip netns add "$prefix-$host"
        ip -n "$prefix-$host" link set lo up
        echo "${address[$host]} $host" >>"$state/hosts"
    done
    ip -n "$prefix-login" link add switch up type bridge
    ip -n "$prefix-login" address add "${address[login]}/24" dev switch
    for node in "${nodes[@]}"; do
        ip -n "$prefix-$node" link add eth0 type veth peer name "to-$node" netns "$prefix-login"
        ip -n "$prefix-login" link set "to-$node" master switch up
        ip -n "$prefix-$node" address add "${address[$node]}/24" dev eth0
        ip -n "$prefix-$node" link set eth0 up
    done
}

# The site builds its own images, in a folder with a default ACL as project folders have. What
# takes long to install and is the same everywhere comes from this machine's cache.
list_shared_folders() {
    local platform own
    platform=linux-$(uname -m)
    own=$cache/test-site/cache
    mkdir -p "$own"
    setfacl --default --modify group:5000:rwx "$own"
    printf '%s\t%s\t%s\n' "$own" "$cache" rw
    for part in prefixes packages micromamba nextflow builds; do
        mkdir -p "$cache/$platform/$part" "$own/$platform/$part"
        printf '%s\t%s\t%s\n' "$cache/$platform/$part" "$cache/$platform/$part" rw
    done
    printf '%s\t%s\t%s\n' "$project" "$project" ro "$PWD" "$PWD" rw
}

make_cgroups() {
    for cgroup in "${cgroups[@]}"; do
        mkdir "$cgroup-$1"
        [[ $cgroup != */cpuset/* ]] ||
            for file in cpuset.cpus cpuset.mems; do cat "${cgroup%/*}/$file" >"$cgroup-$1/$file"; done
    done
}

# A host is the namespaces of a process that sleeps in them.
write_shell() {
    cat >"$SITE_SHELL" <<SCRIPT
#!/bin/sh
user=\$1 host=\$2; shift 2
for cgroup in ${cgroups[*]}; do echo \$\$ >"\$cgroup-\$host/cgroup.procs"; done
exec nsenter --target "\$(cat "$state/\$host.pid")" --net --uts --mount --cgroup \\
    /site/log-in.sh "\$user" "\$PWD" "\$@"
SCRIPT
    chmod +x "$SITE_SHELL"
}

boot() {
    make_cgroups "$1"
    (
        for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup-$1/cgroup.procs"; done
        exec nsenter --net="/run/netns/$prefix-$1" unshare --uts --mount --cgroup \
            "$state/boot.sh" "$1" "$debian" "$state" </dev/null
    ) >&2 &
    disown
    until [[ -s $state/$1.pid ]]; do
        kill -0 "$!"
        sleep 0.05
    done
}

await_nodes() {
    for _ in {1..200}; do
        [[ $("$SITE_SHELL" root login sinfo -h -p wide -t idle -o %D) == $((count + 1)) ]] && return
        sleep 0.3
    done
    tail "$state"/*.log >&2
    echo "the test site did not start" >&2
    exit 1
}

chmod 755 "$state"
cp "$project"/tests/site/* "$state"
sed -i "s/@nodes@/n[1-$count]/; s/@even@/$(seq -s, -f n%g 2 2 "$count")/; s/@odd@/$(seq -s, -f n%g 1 2 "$count")/" \
    "$state"/*.conf
echo "$cache" >"$state/cache"
echo "$singularity" >"$state/singularity"
list_shared_folders >"$state/shared"
connect_hosts
write_shell
for host in login "${nodes[@]}"; do boot "$host"; done
for host in login "${nodes[@]}"; do "$SITE_SHELL" root "$host" /site/start-services.sh >&2; done
await_nodes
"$SITE_SHELL" tester login "$@"
