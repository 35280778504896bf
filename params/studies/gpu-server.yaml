# Follows CSCS's evaluation of the HP ProLiant SL270s Gen8 (Schoenemeyer, Harake and Peter, 2013).
question: How good is this multi-GPU server?
repeats: {smoke: 2, standard: 3, full: 5}

experiments:
  - benchmark: p2p

  # Each GPU alone over the sizes, then more and more of them at once.
  - benchmark: transfer
    params: {memory: pinned}
  - benchmark: transfer
    params: {memory: pinned, bytes: {smoke: 64MiB, standard: 256MiB}, copies: sweep}

  - benchmark: stream
    params: {device: [cpu, gpu]}

  - benchmark: nbody
    params: {gpus: {standard: sweep, source: each}}
  - benchmark: montecarlo
    params: {gpus: {standard: sweep, source: each}}
  - benchmark: reduce
    params: {gpus: sweep}
  - benchmark: scan
    params: {gpus: sweep}

  # Throughput: an independent job on every GPU, against one alone.
  - benchmark: gemm
    params: {device: gpu, precision: fp64, copies: [1, all]}

  - benchmark: burn
    params: {copies: all}
    energy: true

report:
  sections: [
    introduction, system, method, topology, p2p, transfer, stream, nbody, montecarlo, reduce, scan,
    gemm, throughput, results, burn, energy, comparison, conclusion,
  ]
  titles: {system: Server description}
