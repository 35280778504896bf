title: mdtest
short_name: mdtest
method: >
  The site's own mdtest has each rank create files of 4 KiB with O_DIRECT, in a folder of its own.
  A rank of another node then looks them up, reads and checks them, and they are removed. The rate
  is mdtest's own.
devices: [cpu]
parallel: mpi
repeats: {smoke: 1, standard: 3}
params:
  operation:
    help: what is timed; file_stat needs several nodes, as one would answer from its cache
    words: [file_creation, file_stat, file_read, file_removal]
    default: [file_creation, file_removal]
    labels: {file_creation: file creation, file_stat: stat, file_read: file read, file_removal: file removal}
    traits: {disk: [], own_panel: [], implies_device: []}
  scratch:
    help: each node's own disk, or the site's shared folder from all nodes at once
    words: [local, shared]
    default: local
    labels: {local: local disk, shared: shared file system}
    traits: {shared_disk: [shared]}
  files: {help: of each node, kind: count, words: [auto], default: auto, label: "{} files"}
metrics:
  rate: {unit: operations/s}
name_order: [operation, scratch]
program:
  executable: mdtest
  supplied: true
  format: mdtest
  selects: {operation: operation}
  echoes: [ranks]
  scratch_files: [mdtest]
