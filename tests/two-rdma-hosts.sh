#!/usr/bin/env bash
# Two emulated hosts with a real verbs device, for as long as COMMAND runs on their launch node:
#   tests/two-rdma-hosts.sh FOLDER COMMAND...
# The hosts r1 and r2 have two sockets each, and two rails of Soft-RoCE (rxe0, rxe1) on the second.
# They share FOLDER with this machine, and see its other files through an overlay of their own.
# They reach only each other and the launch node. COMMAND finds in CLUSTER_SHELL an ssh to them,
# which runs a command on the launch node if it is given the host "login".
# It needs root, apt, QEMU, busybox, kmod, cpio, Dropbear and ssh; tests/run --all installs them.
set -euo pipefail

shared=$(realpath "$1")
shift
state=$(mktemp -d /tmp/shakedown-rdma-XXXXXX)
network=${state##*/}
subnet=10.92.0
second_subnet=10.92.1
hosts=(r1 r2)
export CLUSTER_SHELL=$state/shell

on_network() { ip netns exec "$network" "$@"; }
address_of() { echo "$subnet.1${1#r}"; }

clean_up() {
    ip netns pids "$network" 2>/dev/null | xargs -r kill -KILL 2>/dev/null || true
    ip netns delete "$network" 2>/dev/null || true
    rm -rf "$state"
}
trap clean_up EXIT
trap 'exit 143' TERM INT

connect_hosts() {
    ip netns add "$network"
    on_network ip link set lo up
    on_network ip link add switch type bridge
    on_network ip address add "$subnet.1/24" dev switch
    on_network ip link set switch up
    printf '127.0.0.1 localhost\n%s login\n' "$subnet.1" >"$state/hosts"
    for host in "${hosts[@]}"; do
        for cable in "to-$host" "rail-$host"; do
            on_network ip tuntap add "$cable" mode tap
            on_network ip link set "$cable" mtu 4200 master switch up
        done
        echo "$(address_of "$host") $host" >>"$state/hosts"
    done
}

# Debian's kernel is unpacked and not installed, which would change how this machine boots.
unpack_kernel() {
    local package
    package=$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" {print $2; exit}')
    (cd "$state" && apt-get -qq -o APT::Sandbox::User=root download "$package")
    dpkg-deb --extract "$state"/linux-image*.deb "$state/kernel"
    [[ -d $state/kernel/lib ]] || ln -s usr/lib "$state/kernel/lib"
    release=$(basename "$state"/kernel/lib/modules/*)
    depmod --basedir "$state/kernel" "$release"
}

write_initramfs() {
    local root=$state/initramfs module
    local wanted=(virtio_pci virtio_net 9pnet_virtio 9p overlay loop squashfs fuse crc32_generic rdma_rxe rdma_ucm)
    mkdir -p "$root"/{bin,lower,changes,root}
    cp "$(command -v busybox)" "$root/bin"
    modprobe --dirname "$state/kernel" --set-version "$release" --show-depends --all "${wanted[@]}" |
        awk '$1 == "insmod" {print $2}' | while read -r module; do
        [[ -e $root/${module##*/} ]] || echo "${module##*/}" >>"$root/modules"
        cp "$module" "$root"
    done
    cat >"$root/init" <<SCRIPT
#!/bin/busybox sh
set -e
/bin/busybox --install /bin
while read -r module; do insmod "\$module"; done </modules
mount -t 9p -o trans=virtio,msize=524288,cache=loose,ro machine /lower
mount -t tmpfs changes /changes
mkdir /changes/files /changes/work
mount -t overlay -o lowerdir=/lower,upperdir=/changes/files,workdir=/changes/work root /root
mount -t 9p -o trans=virtio,msize=524288 shared '/root$shared'
mount -t devtmpfs dev /root/dev
exec switch_root /root /bin/bash $state/start
SCRIPT
    chmod +x "$root/init"
    (cd "$root" && find . | cpio --quiet --create --format newc) >"$state/initramfs.cpio"
}

# The hosts' first process. The kernel hands it `host` and `address`.
write_start() {
    cat >"$state/start" <<SCRIPT
set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mkdir /dev/shm /dev/pts
mount -t devpts pts /dev/pts # which a build's container needs
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
hostname "\$host"
cp $state/hosts /etc/hosts
ip link set lo up
ip address add "\$address/24" dev eth0
ip link set eth0 mtu 4200 up
rdma link add rxe0 type rxe netdev eth0
ip address add "$second_subnet.\${address##*.}/24" dev eth1
echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore # each adapter answers only for its own address
ip link set eth1 mtu 4200 up
rdma link add rxe1 type rxe netdev eth1
rm -f ~root/.bashrc # of the overlay; what it starts would take seconds at every login
mkdir -p ~root/.ssh
mount -t tmpfs -o mode=700 keys ~root/.ssh
cp $state/key.pub ~root/.ssh/authorized_keys
ulimit -l unlimited
dropbear -E -s -r $state/host-key
while true; do sleep 1000; done
SCRIPT
}

write_shell() {
    ssh-keygen -q -t ed25519 -N '' -f "$state/key"
    dropbearkey -t ed25519 -f "$state/host-key" 2>/dev/null |
        awk '$1 == "ssh-ed25519" {print "r?", $1, $2}' >"$state/known_hosts"
    cat >"$CLUSTER_SHELL" <<SCRIPT
#!/bin/sh
if [ "\$1" = login ]; then
    shift
    exec nsenter --net=/run/netns/$network unshare --uts --mount sh -ec '
        hostname login
        mount --bind $state/hosts /etc/hosts
        exec bash -c "\$*"' sh "\$@"
fi
exec ssh -F none -i $state/key -o BatchMode=yes -o IdentitiesOnly=yes \\
    -o UserKnownHostsFile=$state/known_hosts "\$@"
SCRIPT
    chmod +x "$CLUSTER_SHELL"
}

boot() {
    local host=$1 files=security_model=none,multidevs=remap
    on_network qemu-system-x86_64 -machine q35 -accel tcg -cpu max -nodefaults -no-reboot \
        -m 2G -smp 2,sockets=2 \
        -object memory-backend-ram,id=memory0,size=1G -numa node,cpus=0,memdev=memory0 \
        -object memory-backend-ram,id=memory1,size=1G -numa node,cpus=1,memdev=memory1 \
        -device pxb-pcie,id=socket1,bus_nr=128,numa_node=1 \
        -device pcie-root-port,id=port1,bus=socket1,chassis=1 \
        -netdev "tap,id=cable,ifname=to-$host,script=no,downscript=no" \
        -device "virtio-net-pci,bus=port1,netdev=cable,romfile=,mac=52:54:00:92:00:0${host#r}" \
        -device pcie-root-port,id=port2,bus=socket1,chassis=2 \
        -netdev "tap,id=rail,ifname=rail-$host,script=no,downscript=no" \
        -device "virtio-net-pci,bus=port2,netdev=rail,romfile=,mac=52:54:00:92:01:0${host#r}" \
        -fsdev "local,id=machine,path=/,readonly=on,$files" \
        -device virtio-9p-pci,bus=pcie.0,fsdev=machine,mount_tag=machine \
        -fsdev "local,id=shared,path=$shared,$files" \
        -device virtio-9p-pci,bus=pcie.0,fsdev=shared,mount_tag=shared \
        -kernel "$state/kernel/boot/vmlinuz-$release" -initrd "$state/initramfs.cpio" \
        -append "console=ttyS0 quiet panic=-1 mitigations=off host=$host address=$(address_of "$host")" \
        -display none -serial "file:$state/$host.log" -daemonize -pidfile "$state/$host.pid"
}

wait_for() {
    local host=$1 deadline=$((SECONDS + 600))
    until "$CLUSTER_SHELL" login "$CLUSTER_SHELL" "$host" true </dev/null 2>"$state/ssh.log"; do
        if [[ ! -e $state/$host.pid ]] || ((SECONDS > deadline)); then
            tail -n 30 "$state/$host.log" "$state/ssh.log" >&2
            echo "the host $host did not start" >&2
            exit 1
        fi
        sleep 2
    done
}

connect_hosts
unpack_kernel
write_initramfs
write_start
write_shell
for host in "${hosts[@]}"; do boot "$host"; done
for host in "${hosts[@]}"; do wait_for "$host"; done
"$CLUSTER_SHELL" login "exec $(printf '%q ' "$@")"
