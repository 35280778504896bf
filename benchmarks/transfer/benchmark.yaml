title: Transfers to and from the GPU
method: >
  cudaMemcpyAsync copies random bytes from host to device (h2d), from device to host (d2h) and
  within the device (d2d), back to back, timed on the host until the GPU is idle. Host buffers are
  pinned or pageable, and are allocated on the cores that run the copy. The GPU fills the pinned
  ones, so that no core's cache holds them. A copy within the device counts the bytes read and the
  bytes written, and walks through four times the L2 cache. With the engine sm, a kernel copies
  instead. Every byte that arrives is checked.
devices: [gpu]
params:
  direction:
    help: host to device, device to host, or within the device
    words: [h2d, d2h, d2d]
    default: [h2d, d2h, d2d]
    together: true
    labels: {h2d: host to device, d2h: device to host, d2d: within the device}
    traits: {host_link: [h2d, d2h], on_device: [d2d], implies_device: [], own_panel: []}
  memory:
    help: the kind of host memory
    words: [pinned, pageable]
    default: [pinned, pageable]
    together: true
    label: "{}"
    traits: {below_peak: [pageable]}
  engine:
    help: "what copies: the GPU's copy engines, or a kernel on its multiprocessors"
    words: [ce, sm]
    implied: ce
    together: true
    labels: {ce: by copy engines, sm: by a kernel}
    traits: {below_peak: [sm]}
  bytes:
    help: the size of one copy
    kind: bytes
    default: {smoke: [1MiB, 64MiB], standard: 4KiB..256MiB x16, full: 1KiB..1GiB x4}
    together: true
    role: message_size
metrics:
  bandwidth: {unit: GB/s, ceiling: transfer, reference: host_link}
sweep: bytes
seconds: {smoke: 0.02, standard: 0.1, full: 0.5}
name_order: [device, memory, direction]
