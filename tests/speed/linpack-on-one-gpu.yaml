question: How does our dense solver compare with cuSOLVER's, and which settings suit it?
repeats: 1

experiments:
  - {benchmark: linpack, params: {device: gpu, gpus: 1, n: 92160, solver: [cusolver, shakedown]}}
  - {benchmark: linpack, params: {device: gpu, gpus: 1, n: 92160, nb: [512, 768, 1536, 2048]}}
  - {benchmark: linpack, params: {device: gpu, gpus: 1, n: 92160, chunk: [8, 32, 128]}}
  - {benchmark: linpack, params: {device: gpu, gpus: 1, n: 92160, look_ahead: off}}
