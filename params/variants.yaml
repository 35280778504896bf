# The variants that every study can name. A study adds its own under `variants:`.
default: {}
container: {container: true}
bare-metal: {container: false}

openmpi: {mpi: openmpi}
mpich: {mpi: mpich}
site-mpi: {mpi: site}

shm: {transport: shm}
tcp: {transport: tcp, interface: ethernet}
ipoib: {transport: tcp, interface: ipoib}
ucx: {transport: ucx}
one-rail: {rails: 1}
two-rails: {rails: 2}

cuda-aware: {cuda_aware: true}
host-staged: {cuda_aware: false}
gpudirect-on: {gpudirect: true}
gpudirect-off: {gpudirect: false}
gpudirect-to-32k: {gpudirect_threshold: 32KiB}
gdrcopy-on: {gdrcopy: true}
gdrcopy-off: {gdrcopy: false}

# NVIDIA's HPL without NVSHMEM, which needs nvidia_peermem between nodes.
no-nvshmem: {title: NVSHMEM off, env: {HPL_USE_NVSHMEM: 0, HPL_FCT_COMM_POLICY: 1}}

# PyTorch without its compiler, and without our Triton kernels.
eager: {title: PyTorch's eager mode, env: {TORCH_COMPILE_DISABLE: 1}}
