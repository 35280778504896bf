question: Is every node and every link of this cluster healthy?

experiments:
  # Every node at once, so that the slow ones stand out.
  - benchmark: stream
    params: {nodes: each}
  - benchmark: gemm
    params: {precision: fp64, nodes: each}
  - benchmark: gemm
    params: {device: gpu, precision: bf16, nodes: each}

  # Every node's host links and NVLinks.
  - benchmark: transfer
    params: {nodes: each, direction: [h2d, d2h], memory: pinned, bytes: {smoke: 64MiB, standard: 256MiB}}
  - benchmark: p2p
    params: {nodes: each, direction: uni, peer_access: "on"}
  - benchmark: nccl
    params: {nodes: each, gpus: all, operation: all_reduce, bytes: {smoke: 4MiB, standard: 4GiB}}

  # Point to point, within a node and between two.
  - benchmark: mpi
    params:
      nodes: [1, 2]
      operation: [latency, bandwidth, bibandwidth]
  - benchmark: mpi
    params: {device: cpu, nodes: 2, ranks: all, operation: message_rate, bytes: 8}
  - benchmark: mpi
    params: {device: cpu, nodes: 2, socket: [near, far], bytes: [8, 1MiB]}

  # Every port, from host and from GPU memory, and then all at once.
  - benchmark: mpi
    params: {device: [cpu, gpu], buffer: device, nodes: all, pairs: few, operation: bandwidth, bytes: {smoke: 64KiB, standard: 1MiB}}
    repeats: {smoke: 2, standard: 3}
  - benchmark: mpi
    params: {device: cpu, nodes: all, pairs: bisection, operation: bandwidth, bytes: {smoke: 64KiB, standard: 1MiB}}
    repeats: {smoke: 2, standard: 3}

  # Every pair of nodes, on one rail.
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
    params: {nodes: sweep, gpus: all}

report:
  answer: health
