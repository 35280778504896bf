title: N-body
short_name: N-body
method: >
  Every body of a random cloud attracts every other, with softening, and all are then moved one time
  step. A step counts N² interactions, of 20 operations in fp32 and 30 in fp64, as NVIDIA's sample
  does. Inverse square roots are good to the precision's last places. Several GPUs share the bodies
  and exchange their positions after each step. The accelerations of 64 bodies are checked against
  a reference of more than fp64 precision, and those of all by the conservation of momentum.
devices: [cpu, gpu]
parallel: gpus
params:
  precision: {help: of all the arithmetic, words: [fp64, fp32], default: [fp64, fp32]}
  bodies: {help: in all, kind: count, words: [auto], default: auto, role: size, label: "{} bodies"}
metrics:
  # At least 20N operations a body, whose position and velocity (8 values) are read and written.
  rate: {unit: GFLOP/s, ceiling: vector, intensity: 1.25, intensity_times: size}
  interactions: {unit: interactions/s}
seconds: {smoke: 0.02, standard: 0.5, full: 10}
