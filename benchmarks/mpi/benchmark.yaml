title: MPI communication
method: >
  The OSU micro-benchmarks' method, in our own code. Latency is half a ping-pong. Bandwidth and
  message rate send windows of 64 non-blocking messages and wait for an acknowledgement;
  bidirectional bandwidth counts both directions, and several pairs of ranks are summed. A
  collective is timed call by call after a barrier, and averaged over the ranks. A staged buffer
  lives on the GPU and is copied through pinned host memory for every message. Every byte that
  arrives is checked.
devices: [cpu, gpu]
parallel: mpi
min_ranks: 2
params:
  operation:
    help: the pattern of messages
    words: [latency, bandwidth, bibandwidth, message_rate, allreduce, broadcast, alltoall]
    default: [latency, bandwidth]
    together: true
  bytes:
    help: the size of one message
    kind: bytes
    default: {smoke: [8, 64KiB], standard: 8..4MiB x8, full: 1..4MiB}
    together: true
  buffer:
    help: on a GPU, whether MPI gets the GPU's memory or a copy; on the CPU always host
    words: [host, device, staged]
    default: [device, staged]
    together: true
  pairs:
    help: measure every pair of nodes, in rounds of disjoint pairs
    words: [all]
metrics:
  latency: {unit: us, better: lower}
  bandwidth: {unit: GB/s, ceiling: network}
  message_rate: {unit: messages/s}
sweep: bytes
seconds: {smoke: 0.02, standard: 0.1, full: 0.5}
