question: Does the code for several GPUs work? (Logical devices share one GPU; no figure here is a speed.)
repeats: 1

experiments:
  - {benchmark: p2p, params: {gpus: 3}, oversubscribe: true}
  - {benchmark: nbody, params: {device: gpu, precision: fp32, gpu_set: [0+0, 0+0+0+0]}, oversubscribe: true}
  - {benchmark: montecarlo, params: {gpus: 2, copies: 2, precision: fp32}, oversubscribe: true}
  - {benchmark: scan, params: {gpus: 4, precision: fp64}, oversubscribe: true, profile: true}
  - {benchmark: reduce, params: {gpus: 2, copies: 2, precision: fp64}, oversubscribe: true}
  - {benchmark: nccl, params: {gpus: 2, bytes: 1MiB}, oversubscribe: true}
  - {benchmark: mpi, params: {device: gpu, gpus: 2}, oversubscribe: true}
  - {benchmark: transfer, params: {direction: h2d, memory: pinned, bytes: 1MiB, copies: 3}, oversubscribe: true}
