title: Deep-learning training
method: >
  PyTorch trains torchvision's ResNet-50 or Inception-v3 by SGD with momentum, on random images or
  on the site's image folder. Each rank has a replica and its own batch, and gradients are averaged
  through Gloo on CPUs and NCCL on GPUs. The rate counts the images of all ranks over the time of
  whole steps, without start-up, staging, compilation and warm-up. The loss must halve on a repeated
  batch and stay finite, every layer must get a gradient, and the replicas must end up the same.
devices: [cpu, gpu]
parallel: nccl
feeds_gpu: true
repeats: {smoke: 2, standard: 3}
seconds: {smoke: 0.2, standard: 10, full: 60, source: 30}
params:
  model:
    help: the network
    words: [resnet50, inception3]
    default: resnet50
    labels: {resnet50: ResNet-50, inception3: Inception-v3}
  precision:
    help: fp16 and bf16 are mixed with fp32; auto is fp32 on a CPU and fp16 on a GPU
    words: [auto, fp32, tf32, fp16, bf16]
    default: auto
    role: switch
    baseline: fp32
  batch:
    help: images in a step; auto suits the device
    kind: count
    words: [auto]
    default: auto
    role: tuning
  scaling:
    help: "whether the batch is each rank's, or is shared among them"
    words: [weak, strong]
    default: weak
    label: "{} scaling"
    traits: {weak: [weak], strong: [strong]}
  batch_cap: {help: "the most images of all ranks in a step, which lowers the batch; 8192 unless given", kind: count}
  pixels:
    help: "the side of an image; unless given, 224 or 299 as the network has it, and 80 at the smoke size"
    kind: count
    role: dataset_size
    label: "{} pixels"
  mode:
    help: how PyTorch runs a step; unless given, eager on a CPU, and on a GPU graphed if it can compile
    words: [eager, compiled, graphed, tuned]
  dataset:
    help: "random images, or a name in the site file for an image folder"
    kind: text
    words: [synthetic]
    default: synthetic
    labels: {synthetic: random images}
  storage:
    help: "read the folder in place, or from a copy in /dev/shm"
    words: [in-place, shm]
    default: in-place
    role: switch
    baseline: in-place
    sides: {shm: a copy in memory, in-place: the folder in place}
    labels: {in-place: read in place, shm: staged to /dev/shm}
  prefetch: {help: batches that each loader of the folder keeps ready, kind: count, default: 2, role: tuning, label: "{} batches read ahead"}
  loaders:
    help: processes of each rank that decode the folder; unless given they follow its cores
    kind: count
    role: tuning
metrics:
  rate: {unit: images/s}
  input_wait: {unit: "%", better: lower}
sweep: batch
program:
  name: PyTorch
  executable: python3
  locks:
    - {name: training, devices: [cpu], mpi: openmpi}
    - {name: training-cuda, devices: [gpu], mpi: openmpi, oldest_gpu: 7.0}
  dataset_in_place: true
  format: shakedown
name_order: [model]
