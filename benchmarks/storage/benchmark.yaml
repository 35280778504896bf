title: Storage
method: >
  fio writes and reads a file for each thread in blocks of 1 MiB, eight at a time; reads random
  blocks of 4 KiB, 32 at a time; and creates files of 4 KiB. All of it uses O_DIRECT, a write's time
  includes its fsync, and every block has a checksum that is verified when it is read. The rate of a
  shared file system is all the nodes' work over the time from the first start to the last end, and
  its latency is the worst node's. The caches of drives and servers are part of what is measured.
devices: [cpu]
parallel: nodes
repeats: {smoke: 1, standard: 3}
seconds: {smoke: 0.3, standard: 5, full: 30}
params:
  operation:
    help: what is timed
    words: [write, read, randread, create]
    default: [write, read, randread, create]
    labels: {write: sequential write, read: sequential read, randread: random read, create: file creation}
    traits: {disk: [], own_panel: [], implies_device: []}
    metrics:
      write: [bandwidth]
      read: [bandwidth]
      randread: [iops, latency, latency_p99]
      create: [rate]
  scratch:
    help: each node's own disk, or the site's shared folder from all nodes at once
    words: [local, shared]
    default: local
    labels: {local: local disk, shared: shared file system}
    traits: {shared_disk: [shared]}
  volume:
    help: that each node writes; auto is 8 GiB, or 64 GiB at full size, if there is room
    kind: bytes
    words: [auto]
    default: auto
    role: length
    label: "{} B a node"
  files:
    help: of each node; auto is one a core up to 16, or some thousands to create
    kind: count
    words: [auto]
    default: auto
    label: "{} files"
metrics:
  bandwidth: {unit: GB/s}
  iops: {unit: operations/s, label: IOPS}
  rate: {unit: operations/s}
  latency: {unit: us, better: lower}
  latency_p99: {unit: us, better: lower, label: 99th percentile of latency}
name_order: [operation, scratch]
program:
  name: fio
  executable: fio
  locks: [{name: storage, devices: [cpu]}]
  on_path: true
  format: fio
  selects: {job: operation}
  scratch_files: ["fio.*"]
