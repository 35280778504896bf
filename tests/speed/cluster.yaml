# The work that the scale benchmark times: the cluster study, without the links inside a node.
question: Is every node and every link of this cluster healthy?
report: {answer: health}

experiments:
  # Every node at once, so that the slow ones stand out.
  - benchmark: stream
    params: {nodes: each}
  - benchmark: gemm
    params: {precision: fp64, nodes: each}

  # Point to point, within a node and between two.
  - benchmark: mpi
    params:
      nodes: [1, 2]
      operation: [latency, bandwidth, bibandwidth]
  - benchmark: mpi
    params: {device: cpu, nodes: 2, ranks: all, operation: message_rate, bytes: 8}
  - benchmark: mpi
    params: {device: cpu, nodes: 2, socket: [near, far], bytes: [8, 1MiB]}

  # Every link.
  - benchmark: mpi
    params: {device: cpu, nodes: all, pairs: all, operation: latency, bytes: 8}
    repeats: {smoke: 2, standard: 3}
  - benchmark: mpi
    params: {device: cpu, nodes: all, pairs: all, operation: bandwidth, bytes: {smoke: 64KiB, standard: 1MiB}}
    repeats: {smoke: 2, standard: 3}

  # Collectives, as the job grows.
  - benchmark: mpi
    params:
      device: cpu
      nodes: sweep
      operation: [allreduce, broadcast, alltoall]
      bytes: {smoke: [8, 4KiB], standard: 8..256KiB x32}
  - benchmark: nccl
    params: {nodes: sweep, gpus: all, bytes: 64KiB..256MiB x16}
