title: Matrix multiplication
short_name: GEMM
method: >
  Two matrices of random values are multiplied by BLAS on the CPU and by cuBLAS on the GPU, counting
  2mnk operations. They are square, unless a faster shape is known for the GPU's model; each result
  records it. fp32 uses no tensor cores; TF32, fp16 and bf16 do, with fp32 sums. FP8 (e4m3) gives
  bf16, and its partial sums are promoted to fp32 unless the accumulation is fast. INT8 sums exactly
  in 32 bits, and its operations are counted as if they were FLOPs.
  Random values draw more power than constants. The timing is brief, and a long load may be slower.
  The whole product is checked in fp64 against a random vector (Freivalds' test).
devices: [cpu, gpu]
params:
  precision:
    help: of the operands
    words: [fp64, fp32, tf32, fp16, bf16, fp8, int8]
    default: fp64
    together: true
  accumulation:
    help: "of fp8; fast leaves the sums in the tensor cores' own, narrower format"
    words: [full, fast]
    implied: full
    label: "{} accumulation"
  n: {help: "rows and columns of each matrix; auto may choose an oblong shape", kind: count, words: [auto], default: auto, role: size}
metrics:
  # 2n³ operations for three matrices of n² values.
  rate: {unit: GFLOP/s, ceiling: arithmetic, reference: matrix_product, intensity: 0.6667, intensity_times: size}
seconds: {smoke: 0.05, standard: 1, full: 10}
