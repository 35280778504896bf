title: Prefix sum
method: >
  One array is spread over the ranks, one a GPU, and each makes the inclusive prefix sum of its part
  with CUB. With communication and several ranks, each first sums its part, and an MPI scan gives it
  its starting value. As in SHOC, bandwidth counts the input bytes once; traffic counts all the bytes
  read and written. The elements are random whole numbers, so every prefix must be exact.
devices: [gpu]
parallel: mpi
params:
  precision: {help: of the elements, words: [fp64, fp32], default: [fp64, fp32], together: true}
  communication:
    help: whether the ranks combine their parts
    words: [on, off]
    default: [on, off]
    together: true
    role: switch
    baseline: off
    sides: {on: the run with communication, off: the one without it}
    labels: {on: with communication, off: without communication}
    traits: {communicates: [on], implies_device: []}
  n: {help: elements on each GPU, kind: count, words: [auto], default: auto, role: size}
  scaling:
    help: the array grows with the GPUs
    words: [weak]
    default: weak
    label: "{} scaling"
    traits: {weak: [weak]}
metrics:
  bandwidth: {unit: GB/s}
  traffic: {unit: GB/s, ceiling: memory, intensity: 0.5} # an addition for a read and a write
seconds: {smoke: 0.02, standard: 0.25, full: 2}
