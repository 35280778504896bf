# Our solver beside cuSOLVER's, and beside the products that bound it, for docs/performance.md.
question: How fast is Linpack on one GPU?
repeats: {smoke: 1, standard: 3}

experiments:
  - benchmark: linpack
    params: &large {device: gpu, gpus: 1, n: {smoke: 8192, standard: 92160}}
    energy: true
  - {benchmark: linpack, params: {<<: *large, solver: cusolver}, repeats: 1}
  - {benchmark: gemm, params: {device: gpu, gpu: 0, precision: fp64}, seconds: {smoke: 0.05, standard: 2}}
