title: Linpack (Shakedown's solver)
method: >
  One dense fp64 system of random values is solved across all the ranks, by LU with partial
  pivoting and back substitution. The solver is Shakedown's own, block-cyclic with look-ahead over
  LAPACK or over cuBLAS and cuSOLVER, unless a case names a library's; so this is not an official
  HPL result. As in HPL, a solve counts ⅔n³ + 1.5n² operations, generating the system is not timed,
  and the scaled residual, from a regenerated matrix, must be within 16.
devices: [cpu, gpu]
parallel: mpi
params:
  precision: {help: of the whole solve, words: [fp64], default: fp64}
  n: {help: rows and columns of the matrix, kind: count, words: [auto], default: auto}
  nb: {help: rows and columns of a block, kind: count, words: [auto], default: auto}
  p: {help: rows of the grid of ranks, kind: count, words: [auto], default: auto}
  q: {help: columns of the grid of ranks, kind: count, words: [auto], default: auto}
  solver:
    help: ours, unless this names a library's; scalapack is for CPUs, and cusolver for one GPU
    words: [shakedown, scalapack, cusolver]
  chunk: {help: blocks of columns that one matrix product updates, kind: count}
  look_ahead:
    help: whether the next panel is factored during the update, as it is by default
    words: [on, off]
metrics:
  rate: {unit: GFLOP/s, ceiling: arithmetic}
  elapsed: {unit: s, better: lower}
seconds: {smoke: 0.05, standard: 3}
