title: Memory bandwidth
short_name: STREAM
method: >
  The four STREAM kernels run over three arrays of random fp64 values, each array at least four
  times the last-level cache. Copy and scale count 16 bytes an element, add and triad 24. On the
  CPU each thread is pinned to a core and first touches its own share, and the faster of plain and
  streaming stores is used, and a pass is timed in slices of at most 32 MiB an array and thread. On
  the GPU, the fastest of four block sizes is used. Every element that a kernel wrote is checked.
  This is a tuned variant of STREAM that quotes medians, not an official STREAM result.
devices: [cpu, gpu]
params:
  n: {help: elements in each array, kind: count, words: [auto], default: auto, role: size}
metrics:
  copy: {unit: GB/s, ceiling: memory}
  scale: {unit: GB/s, ceiling: memory}
  add: {unit: GB/s, ceiling: memory}
  # Two operations for three values.
  triad: {unit: GB/s, ceiling: memory, reference: triad, intensity: 0.6667}
headline: triad
sweep: threads
seconds: {smoke: 0.02, standard: 0.25, full: 2}
topics: [dimms]
