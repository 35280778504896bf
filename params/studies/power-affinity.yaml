# Follows STFC's evaluation of the WS-Tesla x8 server (Kozin and Cable, 2010).
question: What do placement and power cost?
repeats: {smoke: 2, standard: 3, full: 5}

experiments:
  # First, while the GPUs are cold.
  - benchmark: idle

  # Every group of cores against every GPU, then all the GPUs at once.
  - benchmark: transfer
    params:
      direction: [h2d, d2h]
      bytes: {smoke: 16MiB, standard: 32MiB}
      core: {standard: groups, source: each}
  - benchmark: transfer
    params: {direction: [h2d, d2h], memory: pinned, bytes: {smoke: 16MiB, standard: 32MiB}, copies: [1, all]}

  # The same work on the CPUs and on the GPUs: time, power and energy. GROMACS stands in where the
  # site has no NAMD, and our md runs even where there is neither.
  - benchmark: namd
    params: {nodes: 1, threads: &threads {standard: all, full: sweep}, gpus: sweep}
    energy: true
  - benchmark: gromacs
    params: {nodes: 1, threads: *threads, gpus: sweep}
    repeats: {standard: 2, full: 3}
    energy: true
  - benchmark: md
    params: {atoms: {smoke: 4000, standard: 512000}, nodes: 1, ranks: all, gpus: sweep}
    energy: true
  - benchmark: nbody
    params: {precision: fp64, bodies: {smoke: 4096, standard: 65536, full: 262144}, threads: all, gpus: sweep}
    energy: true
  - benchmark: linpack
    params: {n: {smoke: 2048, standard: 16384, full: 38400}, ranks: all, gpus: sweep}
    energy: true
  - benchmark: gemm
    params: {precision: fp64, n: {smoke: 1024, standard: 4096, full: 16384}}
    energy: true
  - benchmark: gemm
    params: {device: gpu, precision: fp64, copies: [1, all]}
    energy: true

  # Heat as the load holds.
  - benchmark: burn
    params: {copies: all}
    seconds: {smoke: 3, standard: 30, full: 10min}
    energy: true

report:
  answer: placement
  follows: STFC's evaluation of the WS-Tesla x8 server (2010)
  stand_ins: {gromacs: [namd], md: [namd], linpack: [hpl]}
  sections: [
    introduction, system, topology, method, transfer, namd, gromacs, md, linpack, nbody, gemm,
    throughput, results, idle, energy, burn, comparison, conclusion,
  ]
  titles: {system: Setup, transfer: Placement and transfers, energy: Power measurements}
