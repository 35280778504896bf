title: Sparse solve (Shakedown's own solver, not official HPCG)
short_name: sparse solve
method: >
  Shakedown's own solver on HPCG's problem; its figure is not an official HPCG result. Conjugate
  gradients in fp64 on a stored 27-point matrix, with four levels of multigrid and symmetric
  Gauss–Seidel, over ranks that exchange halos. The rating is HPCG's: its flop count for 50
  iterations, over the time to reach the residual that its reference ordering reaches in 50, plus a
  tenth of the set-up. The solver skips work on a zero first guess and reuses triangular products,
  so it does less arithmetic than is counted; it uses neither the stencil nor a lower precision.
  HPCG's symmetry test must pass, and the product, the multigrid cycle and the final residual are
  checked against plain versions.
devices: [cpu, gpu]
parallel: mpi
params:
  nx:
    help: points along x on each rank
    kind: count
    words: [auto]
    default: auto
    role: size
    quantity: local_x
  ny:
    help: points along y; auto copies an axis that is given
    kind: count
    words: [auto]
    default: auto
    role: size
    quantity: local_y
  nz:
    help: points along z; likewise
    kind: count
    words: [auto]
    default: auto
    role: size
    quantity: local_z
  precision: {help: of all the data and arithmetic, words: [fp64], default: fp64}
  scaling:
    help: the grid grows with the ranks
    words: [weak]
    default: weak
    label: "{} scaling"
    traits: {weak: [weak]}
metrics:
  rate: {unit: GFLOP/s}
  elapsed: {unit: s, better: lower}
  setup: {unit: s, better: lower, quantity: setup_time}
seconds: {smoke: 0.05, standard: 5, full: 1800, source: 60}
repeats: {full: 2, source: 3}
unofficial: true
step: a set of iterations in CG
