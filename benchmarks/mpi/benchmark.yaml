title: MPI communication
short_name: MPI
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
    role: pattern
    label: "{}"
    labels: {bibandwidth: two-way bandwidth, message_rate: message rate}
    traits:
      point_to_point: [latency, bandwidth, bibandwidth, message_rate]
      both_ways: [bibandwidth]
      summary: [latency, bandwidth]
  bytes:
    help: the size of one message
    kind: bytes
    default: {smoke: [8, 64KiB], standard: 8..4MiB x8, full: 1..4MiB}
    together: true
    role: message_size
  buffer:
    help: on a GPU, whether MPI gets the GPU's memory or a copy; on the CPU always host
    words: [host, device, staged]
    default: [device, staged]
    together: true
    role: switch
    baseline: staged
    sides: {device: CUDA-aware MPI, staged: staging through the host}
    labels: {host: host buffers, device: GPU buffers, staged: staged GPU buffers}
    traits: {gpu_buffer: [device, staged], below_peak: [staged], implies_device: []}
  pairs:
    help: >-
      rounds of disjoint pairs of nodes: all the pairs; each port with a few partners, or once;
      or one half of the nodes with the other, on all ports at once
    words: [all, few, once, bisection]
    label: "{} pairs"
    labels: {few: each port, once: each port once, bisection: bisection}
    traits: {all_pairs: [], few_pairs: [few], one_pair: [once], bisection: [bisection]}
  rail:
    help: use only this compute port of each node, counted in the order of their PCI addresses
    kind: index
    words: [each]
    label: rail {}
    traits: {rail: []}
metrics:
  latency: {unit: us, better: lower}
  bandwidth: {unit: GB/s, ceiling: network, reference: network}
  message_rate: {unit: messages/s}
sweep: bytes
seconds: {smoke: 0.02, standard: 0.1, full: 0.5}
name_order: [operation]
