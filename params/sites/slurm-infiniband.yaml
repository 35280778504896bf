# A Slurm cluster with eight GPUs and eight InfiniBand adapters a node.
#   nextflow run main.nf -profile slurm --study cluster --site params/sites/slurm-infiniband.yaml
# Every key is optional, and the values are examples. `shakedown plan -profile slurm` shows the
# requests that they lead to. The checkout, --outdir, Nextflow's work folder and SHAKEDOWN_CACHE
# must be on file systems that the nodes share.

system: gpu-cluster

slurm:
  partition: gpu # by default, Slurm's default partition
  account: acceptance
  qos: normal
  # reservation: delivery
  # constraint: h100&ndr
  # nodes: ["gpu[001-064]"] # only these
  # max_nodes: 64 # in one job; larger cases are skipped
  time_limit: 4h # of one job; a study is split to fit
  # extra_time: 30min # asked for beyond each job's estimate
  # max_wait: 12h # for particular busy nodes, once the rest is done; by default 10min
  gpu_request: gpus-per-node # or gres, or none where Slurm does not manage the GPUs
  gpus_per_node: 8 # by default, what Slurm lists
  gpu_type: h100
  # options: [--switches=1] # passed on to sbatch

# What the nodes were delivered with. One that has less is faulty, even if all do.
# inventory:
#   - {nodes: "gpu[001-064]", gpus: 8, ports: 8, port_gbit: 400}

# What `storage` loads: each node's own disk, and a shared file system only if it is named here.
# storage:
#   local: /raid/scratch # by default Slurm's TmpFS, $TMPDIR or /tmp
#   shared: /lustre/acceptance
#   max_bytes: 2TiB # in one folder at one time; by default 512GiB

# The study `acceptance` runs these too.
# programs:
#   dcgm: {path: dcgmi}
#   ior: {path: ior, modules: [ior]}
# checks: # each fails a node by its exit status
#   home: mountpoint /home

# Loaded wherever Shakedown probes, builds or measures.
# modules: [apptainer]

mpi:
  default: openmpi # or mpich, or site
  # By default these two, or mpirun where `srun --mpi=list` lacks them.
  openmpi: {launcher: pmix}
  mpich: {launcher: pmi2}
  # The site's own MPI, for the variant site-mpi. It runs outside the container.
  site:
    modules: [hpcx]
    launcher: mpirun
  # For the variants tcp and ipoib, where a node has several interfaces of a kind.
  ethernet: eno1
  ipoib: ib0
  # The compute fabric's RDMA ports, if not those beside the GPUs or else the fastest.
  # ports: [mlx5_0, mlx5_3]
  # A run stops if an RDMA port is active and MPI still chooses TCP, unless this is true.
  allow_tcp: false

# To use the site's own fabric libraries inside the container, bind them and preload them.
# container:
#   binds: [/opt/hpcx/ucx]
# env:
#   LD_PRELOAD: /opt/hpcx/ucx/lib/libucp.so

declared:
  dimms: {count: 32, channels: 16, speed_mts: 4400, size_gb: 64, kind: DDR5}
