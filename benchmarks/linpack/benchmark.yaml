title: Linpack (Shakedown's solver)
short_name: Linpack
method: >
  One dense fp64 system of random values is solved across all the ranks, by LU with partial
  pivoting (tournament pivoting, on several rows of GPUs) and back substitution. The solver is
  Shakedown's own, block-cyclic with look-ahead over LAPACK or over cuBLAS (and cuSOLVER, for very
  tall panels), unless a case names a library's; so this is not an official HPL result.
  As in HPL, a solve counts ⅔n³ + 1.5n² operations, generating the system is not timed,
  and the scaled residual, from a regenerated matrix, must be within 16.
devices: [cpu, gpu]
parallel: mpi
heavy: true
params:
  precision: {help: of the whole solve, words: [fp64], default: fp64, implied: fp64}
  n:
    help: rows and columns of the matrix
    kind: count
    words: [auto]
    default: auto
    role: size
    quantity: matrix_order
  nb:
    help: rows and columns of a block
    kind: count
    words: [auto]
    default: auto
    role: tuning
    quantity: block_size
  p:
    help: rows of the grid of ranks
    kind: count
    words: [auto]
    default: auto
    role: tuning
    quantity: grid_rows
  q:
    help: columns of the grid of ranks
    kind: count
    words: [auto]
    default: auto
    role: tuning
    quantity: grid_columns
  solver:
    help: ours, unless this names a library's; scalapack is for CPUs, and cusolver for one GPU
    words: [shakedown, scalapack, cusolver]
    labels: {shakedown: own solver, cusolver: cuSOLVER, scalapack: ScaLAPACK}
    traits: {own_block_size: [cusolver]}
  chunk: {help: blocks of columns that one matrix product updates, kind: count, role: tuning}
  look_ahead:
    help: whether the next panel is factored during the update, as it is by default
    words: [on, off]
  carrier:
    help: what carries the data between ranks; by default NCCL where each has a GPU of its own
    words: [mpi, nccl]
    role: switch
    baseline: mpi
    sides: {nccl: NCCL, mpi: MPI}
    labels: {mpi: over MPI, nccl: over NCCL}
    traits: {nccl: [nccl]}
metrics:
  # An update reads and writes each value of the trailing matrix, for 2 × nb operations.
  rate: {unit: GFLOP/s, ceiling: arithmetic, intensity: 1, intensity_times: block_size}
  elapsed: {unit: s, better: lower}
seconds: {smoke: 0.05, standard: 3}
unofficial: true
topics: [top500]
