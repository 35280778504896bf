#!/usr/bin/env bash
# A real Slurm cluster on this machine, for as long as COMMAND runs on its login node:
#   tests/two-node-slurm.sh COMMAND...
# The nodes n1 and n2 have their own host names and networks, so their ranks talk over TCP.
# COMMAND finds SLURM_CONF set, and in CLUSTER_SHELL a stand-in for ssh that reaches the nodes.
# It needs root, Slurm with PMIx, munge and iproute2; tests/run installs them on Debian and Ubuntu.
set -euo pipefail

state=$(mktemp -d /tmp/shakedown-slurm-XXXXXX)
prefix=${state##*/}
subnet=10.91.0
declare -A address=([login]=$subnet.1 [n1]=$subnet.2 [n2]=$subnet.3)
export SLURM_CONF=$state/slurm.conf CLUSTER_SHELL=$state/shell

on() { ip netns exec "$prefix-$1" "${@:2}"; }

clean_up() {
    for host in "${!address[@]}"; do
        ip netns pids "$prefix-$host" 2>/dev/null | xargs -r kill -KILL 2>/dev/null || true
        ip netns delete "$prefix-$host" 2>/dev/null || true
    done
    rm -rf "$state"
}
trap clean_up EXIT
trap 'exit 143' TERM INT

connect_hosts() {
    for host in "${!address[@]}"; do
        ip netns add "$prefix-$host"
        on "$host" ip link set lo up
    done
    on login ip link add switch type bridge
    on login ip address add "${address[login]}/24" dev switch
    on login ip link set switch up
    for node in n1 n2; do
        on "$node" ip link add eth0 type veth peer name "to-$node" netns "$prefix-login"
        on login ip link set "to-$node" master switch up
        on "$node" ip address add "${address[$node]}/24" dev eth0
        on "$node" ip link set eth0 up
    done
    # Each host resolves every name from this file alone.
    {
        echo "127.0.0.1 localhost"
        for host in "${!address[@]}"; do echo "${address[$host]} $host"; done
    } >"$state/hosts"
}

# A host sees its own interfaces in /sys, and the rest of this machine's.
write_shell() {
    mkdir "$state/sys"
    cat >"$CLUSTER_SHELL" <<SCRIPT
#!/bin/sh
host=\$1; shift
exec nsenter --net="/run/netns/$prefix-\$host" unshare --uts --mount sh -ec '
    hostname "\$0"
    mount --bind $state/hosts /etc/hosts
    mount -t sysfs sysfs $state/sys
    for part in class/net devices/virtual/net; do mount --bind $state/sys/\$part /sys/\$part; done
    exec bash -c "\$*"' "\$host" "\$@"
SCRIPT
    chmod +x "$CLUSTER_SHELL"
}

write_configuration() {
    cat >"$SLURM_CONF" <<CONFIGURATION
ClusterName=testbed
SlurmctldHost=login
SlurmUser=root
AuthInfo=socket=$state/munge/socket
StateSaveLocation=$state/saved
SlurmctldPidFile=$state/login.pid
SlurmctldLogFile=$state/login.log
SlurmdPidFile=$state/%n.pid
SlurmdLogFile=$state/%n.log
SlurmdSpoolDir=$state/%n/spool
TmpFS=$state/%n
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ReturnToService=2
KillWait=10
NodeName=n[1-2] CPUs=$(nproc) RealMemory=4000 Features=test
PartitionName=main Nodes=n[1-2] Default=YES MaxTime=2:00:00
PartitionName=narrow Nodes=n[1-2] MaxNodes=1
CONFIGURATION
}

start_daemons() {
    mkdir -p "$state"/{munge,saved,n1/spool,n2/spool}
    chmod 755 "$state" "$state/munge"
    mungekey --create --keyfile "$state/munge/key"
    on login munged --force --key-file "$state/munge/key" --socket "$state/munge/socket" \
        --pid-file "$state/munge/pid" --log-file "$state/munge/log" --seed-file "$state/munge/seed"
    "$CLUSTER_SHELL" login slurmctld
    "$CLUSTER_SHELL" n1 slurmd
    "$CLUSTER_SHELL" n2 slurmd
    for _ in {1..100}; do
        [[ $("$CLUSTER_SHELL" login sinfo -h -p main -t idle -o %D) == 2 ]] && return
        sleep 0.3
    done
    tail "$state"/*.log >&2
    echo "the test cluster did not start" >&2
    exit 1
}

connect_hosts
write_shell
write_configuration
start_daemons
"$CLUSTER_SHELL" login "exec $(printf '%q ' "$@")"
