title: IOR
short_name: IOR
method: >
  The site's own IOR writes a file for each rank in transfers of 1 MiB, with O_DIRECT and a closing
  fsync. Each rank then reads and checks a file that another node wrote. The rate is IOR's own.
devices: [cpu]
parallel: mpi
repeats: {smoke: 1, standard: 3}
params:
  operation:
    help: what is timed
    words: [write, read]
    default: [write, read]
    label: "{}"
    traits: {disk: [], own_panel: [], implies_device: []}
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
metrics:
  bandwidth: {unit: GB/s}
name_order: [operation, scratch]
program:
  name: IOR
  executable: ior
  supplied: true
  format: ior
  selects: {operation: operation}
  echoes: [ranks]
  scratch_files: ["ior.*"]
