name: h100-h200
question: Which GPU suits which work?
repeats: 3

experiments:
  - {benchmark: stream, params: {device: gpu}}
  - {benchmark: gemm, params: {device: gpu, precision: [fp64, bf16]}}
  - {benchmark: linpack, params: {device: gpu, n: 92160}}
  - {benchmark: cg, params: {device: gpu}}

report:
  title: The NVIDIA H200 SXM against the H100 SXM
  baseline: h100
  names: {cg: CG solver, h100: H100, h200: H200}
  text:
    introduction: |
      The H200 has the H100's multiprocessors, clock and power limit, with faster memory and more of it.
      No test here needs the extra room, so its worth is not measured. One card of each model was tested.
