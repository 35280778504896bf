title: High-Performance Linpack (HPL)
short_name: HPL
method: >
  The site's own build of HPL solves one random dense fp64 system on all ranks, from an HPL.dat
  that is written for the probed machine. The rate is the program's own, ⅔N³ + 1.5N² operations
  over the time of the solve, and counts only if its residual test passed. With emulation on,
  NVIDIA's HPL emulates fp64 with narrower arithmetic, which is not a native fp64 result.
devices: [cpu, gpu]
parallel: mpi
heavy: true
repeats: {smoke: 1, standard: 3}
params:
  n:
    help: the order of the matrix; auto is sized from the memory
    kind: count
    words: [auto]
    default: auto
    role: size
    quantity: matrix_order
  memory_share:
    help: "the share of the memory that the matrix takes when n is auto, such as 0.8"
    kind: number
    role: size
  nb: {help: the block size, kind: count, words: [auto], default: auto, role: tuning, quantity: block_size}
  p:
    help: rows of the process grid; auto is the squarest
    kind: count
    words: [auto]
    default: auto
    role: tuning
    quantity: grid_rows
  q:
    help: columns of the process grid
    kind: count
    words: [auto]
    default: auto
    role: tuning
    quantity: grid_columns
  emulation:
    help: "emulated fp64, in NVIDIA's HPL on Blackwell"
    words: ["off", "on"]
    traits: {emulated: ["on"]}
metrics:
  # An update reads and writes each value of the trailing matrix, for 2 × nb operations.
  rate: {unit: GFLOP/s, ceiling: arithmetic, reference: dense_solve, intensity: 1, intensity_times: block_size}
  elapsed: {unit: s, better: lower}
program:
  name: HPL
  executable: xhpl
  supplied: true
  published: {repository: nvidia/hpc-benchmarks, tag: "26.02", device: gpu}
  script: hpl
  outputs: [hpccoutf.txt]
  format: hpl
  echoes: [device, ranks, n, nb, p, q]
  timed_until: '^W[RC]\d\S* +\d+ +\d+'
topics: [top500]
