title: Peer-to-peer copies
short_name: peer-to-peer
method: >
  cudaMemcpyPeerAsync copies random data between every pair of GPUs, with peer access on and off;
  without it the driver stages the data through the host. One-way copies are pushed by their source.
  Two-way copies run at once and count both directions. Latency is the time of an 8-byte copy,
  measured on the GPU over 64 that were queued in advance. With the engine sm, a kernel on the
  source writes the data instead. Every word that arrives is checked.
devices: [gpu]
parallel: gpus
min_ranks: 2
params:
  direction:
    help: one way or both
    words: [uni, bi]
    default: [uni, bi]
    together: true
    labels: {uni: one way, bi: both ways}
    traits: {both_ways: [bi], implies_device: [], own_panel: []}
  peer_access:
    help: direct or through the host
    words: [on, off]
    default: [on, off]
    together: true
    role: switch
    baseline: off
    implied: on
    sides: {on: a direct copy, off: a copy through the host}
    label: peer access {}
    traits: {through_host: [off]}
  engine:
    help: "what copies: the GPU's copy engines, or a kernel on its multiprocessors"
    words: [ce, sm]
    implied: ce
    together: true
    labels: {ce: by copy engines, sm: by a kernel}
    traits: {below_peak: [sm]}
  bytes:
    help: the size of one copy
    kind: bytes
    default: {smoke: 16MiB, standard: 256MiB}
    role: message_size
  src: {help: the source GPU, kind: index, words: [each], default: each, together: true, role: source}
  dst:
    help: the destination GPU
    kind: index
    words: [each]
    default: each
    together: true
    role: destination
metrics:
  bandwidth: {unit: GB/s, ceiling: peer, reference: peer}
  latency: {unit: us, better: lower, own_message_size: true}
seconds: {smoke: 0.01, standard: 0.05, full: 0.5}
name_order: [device, direction]
