# What an editor shows for each key, by dataclass. `shakedown schema --write` names any that lack one.
# null hides a field that users do not write. A mapping is the key's whole schema, for a field whose
# reader takes other forms than its type suggests.

Study:
  name: The study's name in the results. By default, the file's name.
  question: What the study asks, for its report.
  experiments: What to run, in this order.
  variants: New ways of running a case, by name.
  soak: How long the experiments of the layer soak are repeated, or 0. By default 24 hours at the full size.
  safe_env: &safe_env
    description: >-
      Variables under `env` whose values may be recorded and shared. Of the others, apart from known
      tuning variables, only the names are.
    anyOf:
      - {type: "null"}
      - {type: string, pattern: "^[A-Za-z0-9_, ]*$"}
      - {type: array, items: {type: string, pattern: "^[A-Za-z_][A-Za-z0-9_]*$"}}
  repeats: Launches of each case. By default 2 at smoke, 7 at full, and otherwise 5.
  time_limit: Of one launch, such as 90 s or 10min. By default 2 minutes plus ten times the expected time.
  report: What the authors add to the report, and how it compares.
  file: null

Experiment:
  benchmark: The benchmark's name. `shakedown list` shows them.
  params: >-
    The benchmark's parameters. Each is one value, a list, or a range such as 1..8 or 4KiB..1GiB x16,
    and every combination is run.
  variants: The ways to run each case, launched in turn in one allocation.
  repeats: Launches of each case, if not the study's.
  seconds: Of sampling, for each metric. For burn, the same as duration.
  duration: The time for the whole machine, which all the experiment's cases and launches share.
  time_limit: Of one launch, if not the study's.
  oversubscribe: Run with more ranks than cores or GPUs, flagged, instead of skipping.
  only_with: What the machine must have. Elsewhere the experiment is left out, and not listed as skipped.
  energy: Sample for long enough for the power meters, and list those that are missing.
  profile: Add a launch under the MPI profiler.
  layer: A word. Layers run in the order of their first mention, each without the nodes that failed an earlier one.
  max_repeats: In a layer, the launches of a suspect or of a result close to its limit. By default three times the repeats.
  if_supplied: Leave out, and do not list as skipped, what the site has no program, check or shared folder for.

Variant:
  container: Whether to run in the container. By default, as --runtime has it.
  env: &variables
    description: Environment variables for the launch.
    type: [object, "null"]
    propertyNames: {pattern: "^[A-Za-z_][A-Za-z0-9_]*$"}
    additionalProperties: {type: [string, number, boolean]}
  mpi: The MPI stack. The site's own runs outside the container.
  build: Which build of an outside program, by its name in the site file.
  transport: What carries the messages. A launch that uses another is invalid.
  interface: For tcp. Either ethernet, ipoib, or an interface's own name.
  rails: How many of its nearest RDMA ports each rank uses.
  gpudirect: GPUDirect RDMA, in UCX and in NCCL.
  gpudirect_threshold: Larger messages than this, such as 32KiB, are pipelined through the host.
  gdrcopy: Whether UCX uses gdrcopy, which needs the site's own UCX.
  cuda_aware: Whether MPI is given GPU memory, or a copy on the host.
  title: What reports call it. By default its settings in words, or its name if it has variables.

ReportOptions:
  title: The report's title.
  authors: The names under the title.
  organisation: The authors' organisation.
  text: Markdown that opens a section, by the section's name. It may quote results, as in {{value stream triad device=gpu}}.
  logo: A PNG, JPEG or SVG file, relative to this one.
  photographs: Pictures of the machine.
  word_template: A .docx file whose styles report.docx takes.
  criteria: A file of acceptance criteria, relative to this one, or the word known-good. It gets a section.
  answer: The kind of answer that page 1 gives. By default, the one that suits the results.
  follows: The published evaluation that the study mirrors, in words.
  stand_ins: By benchmark, the programs or benchmarks that it stands in for. The report says so where these have no results.
  chapters: Divides the body into chapters, each with its own question.
  sections: These come first, in this order. The others follow.
  titles: Other headings, by the section's name.
  headline: The section of the body that leads page 1, by its name or its benchmark's.
  hide: Sections, benchmarks and figures to leave out, by their names in report/report.qmd. Page 1 says if a fault is among them.
  names: What the report calls a system, benchmark, variant or dataset, by its name in the results.
  formats: The forms in which the report is written. By default html and pdf.
  group_by: A label of the systems, or a column of an imported table, to group them by.
  baseline: The system that the others are measured against. By default, the first that has the case.
  baseline_variant: The variant that the others are measured against.
  margin: In per cent. A smaller difference counts as none.
  gpu_links: Each GPU's direct links, by system, where no topology was probed or imported.
  systems: What one node costs and takes up, by system, to compare systems by cost and density.
  currency: That of the prices, such as EUR.

ChapterPlan:
  question: The chapter's heading.
  sections: The benchmarks and sections that answer it.

Photograph:
  file: A PNG, JPEG or SVG file, relative to this one.
  caption: The text under it.
  section: The section that shows it.

DeclaredNode:
  price: Of one node with its GPUs, in the report's currency.
  rack_units: The height of one node. Four nodes in a 2U chassis have 0.5 each.
  hardware: A few words that say what it is, such as "8 × Tesla M1060 server", for the title and the table of systems.

DeclaredLinks:
  links: How many direct links each GPU has.
  link_gbs: GB/s of one link, in one direction.

Site:
  system: The machine's name in the results. By default the host's, or Slurm's cluster and partition.
  labels: What sets this configuration apart. --labels adds to them.
  inventory: What the nodes should have. A node that has less is faulty.
  benchmarks: Folders of the site's own benchmarks, relative to this file.
  env:
    <<: *variables
    description: Environment variables for every launch. They never override what a variant sets.
  safe_env: *safe_env
  container: The container program, and what it mounts.
  modules: Environment modules, loaded wherever Shakedown probes, builds or measures.
  cpu_target: The instructions to compile for, where the nodes' processors differ. Below native, speeds on the CPU may be lower.
  slurm: What to ask Slurm for, under -profile slurm.
  hosts: The nodes, where there is no Slurm. The first is probed for the plan, and compiles.
  remote_shell: How the hosts are reached, without a password. By default ssh -o BatchMode=yes.
  storage: The folders that storage benchmarks load, and how much they may put there.
  checks:
    description: Commands that pass or fail on each node, by name.
    type: [object, "null"]
    additionalProperties:
      anyOf:
        - {type: [string, boolean], minLength: 1}
        - type: object
          required: [command]
          additionalProperties: false
          properties:
            command: {type: [string, boolean], description: For bash. Any exit status but 0 fails the check.}
            seconds: {type: [string, number], description: "Its expected time, which sets its time limit. By default 5 s."}
            folder: {type: string, description: Where it runs. By default in this file's folder.}
  mpi: The MPI stacks, their launchers and the network interfaces.
  programs: The site's own builds of outside programs, by benchmark. The first that suits a case is used.
  datasets: Where each dataset is, by benchmark and then by name. Paths are relative to this file.
  power: How to read a node's wall power.
  declared: What no probe can find. The report shows it as declared.
  known_good: The site's own entries for the catalogue of parts. shakedown known-good writes them.

Part:
  name: The part, as the catalogue or the driver calls it; or a system that names no hardware.
  models: Its other names.
  design: What it is built to have. For a known part, only what differs from the catalogue.
  speeds: What healthy ones deliver. The first that fits a result is used.

Design:
  source: Where these facts are from.
  multiprocessors: The number of SMs.
  clock_mhz: The top SM clock.
  memory_gb: The memory's size.
  memory_gbs: The memory's peak bandwidth.
  ecc: Whether ECC must be on.
  power_w: The default power limit.
  power_cap_w: A power cap that is meant, as declared.gpu_power_limit_w gives it for a run.
  tflops: The peak rate for dense matrices, by precision.
  pcie_generation: Of the whole way to the host.
  pcie_width: The lanes that it must have, if fewer than the card can use.
  coherent_host_link: It reaches its host over NVLink, so its PCIe link is not judged.
  nvlinks: How many NVLinks a GPU has.
  nvlink_board: How they join the GPUs. A bridge is optional, and so never missing.
  port_gbit: Of an adapter, the slowest InfiniBand that it may run.

KnownSpeed:
  healthy: The values that healthy parts gave. Only the least and the most count.
  unit: Of those values.
  benchmark: With metric, the results that it is for.
  metric: One of the benchmark's metrics.
  reference: In place of those two, every metric that declares this reference.
  params: The parameters' values that it holds for.
  at_least: The least sizes that it holds for.
  margin: How many percent beyond the worst healthy value the limit lies.
  source: Where the values are from.

ContainerSettings:
  program: Apptainer or Singularity, if not the one on PATH.
  binds: Folders to mount, such as /opt/ucx or /opt/ucx:/ucx:ro. A launch may load their libraries.

Supplied:
  path: The program, within the image if there is one. A bare name is looked for on PATH. For hpl and hpcg, also the folder of NVIDIA's unpacked archive.
  image: A SIF file, or a sandbox folder.
  pull_from: A registry's host, to pull the makers' image from. Their licence applies to it.
  tag: The tag to pull, if not the one that the benchmark pins.
  name: By which a variant's `build` chooses it.
  device: The device that it serves, if not both.
  mpi: False for a build without MPI.
  launcher: How its ranks are started, if not as for the site's MPI.
  modules: Environment modules, loaded after those of the site's MPI.
  binds: Folders to mount in its image.
  env:
    <<: *variables
    description: Environment variables for its launches, such as its licence server.

SlurmSettings:
  partition: By default, Slurm's default partition.
  account: As sbatch's --account.
  qos: As sbatch's --qos.
  reservation: As sbatch's --reservation.
  constraint: As sbatch's --constraint.
  nodes: Only these nodes, such as "gpu[01-16]".
  max_nodes: The most nodes in one job. Larger cases are skipped.
  time_limit:
    description: Of one job, with a unit or as HH:MM:SS. A study is split to fit.
    type: [string, "null"]
    pattern: '^[.\d][\d.,]*\s*[-:a-zA-Z]'
  extra_time:
    description: Asked for beyond each job's estimate, within time_limit.
    type: [string, "null"]
    pattern: '^[.\d][\d.,]*\s*[-:a-zA-Z]'
  max_wait:
    description: For particular busy nodes, once the rest of the run is done. By default 10min.
    type: [string, "null"]
    pattern: '^[.\d][\d.,]*\s*[-:a-zA-Z]'
  gpu_request: How GPUs are asked for. Use none where Slurm does not manage them.
  gpus_per_node: By default, what most of the partition's nodes have.
  gpu_type: The type in the request for GPUs, such as h100.
  options: Further sbatch options, such as --switches=1.

MpiSettings:
  default: The stack of every case whose variant names none.
  openmpi: Our Open MPI.
  mpich: Our MPICH.
  site: The site's own MPI, which runs outside the container.
  ethernet: The interface for the variant tcp, where a node has several.
  ipoib: The interface for the variant ipoib, where a node has several.
  ports: The RDMA ports of the compute fabric, for UCX, NCCL and the network's ceiling. By default, those beside the GPUs, or else the fastest.
  allow_tcp: Accept that MPI chooses TCP although an RDMA port is active.

StackSettings:
  launcher: How ranks are started under Slurm. `srun --mpi=list` shows what it has; mpirun needs none.
  modules: Environment modules, loaded to build and run with this stack.

StorageSettings:
  local: A folder on each node's own disk; $VARIABLES are the node's. By default Slurm's TmpFS, $TMPDIR or /tmp.
  shared: A folder on a shared file system, for all nodes to load at once. None is loaded unless it is named.
  max_bytes:
    description: The most in one folder at one time, of all nodes together. By default 512GiB.
    type: [string, integer, "null"]
  max_files: The most files, likewise. By default 100,000.

PowerSettings:
  ipmi: The command that reads the node's power by IPMI, as a list of words.
  command: A command, as a list of words, that runs on the node and prints its watts.
  interval: The time between two readings of either.
  stagger: The time between two nodes' starts of a heavy load, or 0. By default 0.5 s, or less so that all start within 30 s.

Inventory:
  nodes: Such as gpu[01-32]. By default every node. Where entries overlap, the later holds.
  gpus: In each node.
  ports: Each node's active RDMA ports on the compute fabric.
  port_gbit: Each of those ports' rate, in Gb/s.

Declared:
  gpu_power_limit_w: A cap on every GPU, in watts, that is there on purpose and so is no fault.
  bios: BIOS settings, under any names.
  dimms: A node's memory modules, all sockets together. They give the memory's ceiling.
  peaks: From the datasheets, for ceilings that cannot be derived.
  notes: Anything else that the report should say of the machine, under any names.

DeclaredDimms:
  count: How many modules a node has.
  channels: The memory channels that the processors have, filled or not.
  speed_mts: The configured speed, in MT/s.
  size_gb: Of one module.
  kind: Such as DDR5.
  ranks: Of one module.

Criteria:
  clauses: The contract's limits. Each holds for every case that it matches.
  title: What the contract is called.

Criterion:
  benchmark: The benchmark's name, as in the results; or inventory, counters, errors, coverage or health.
  metric: The metric's name, which `shakedown list BENCHMARK` shows; or a fact, such as GPUs, driver or link drops.
  min: The least that passes. A number, or one with its unit, such as 2.9 TB/s, 85% of ceiling or 95% of median.
  max: The most that passes, written as min is; or a spread, such as 3% spread between GPUs.
  equals: In place of min and max, such as 8 x H100 SXM, none, all, pass or at least 2 TB.
  unit: Of a min and a max that give none.
  params: Only the cases with these parameters. Each is one value or a list.
  name: What the contract calls the clause.
  note: A remark on the clause.
  min_launches: With fewer launches than this, a case is inconclusive.
  min_devices: How many GPUs, or else nodes, must have a figure.
  min_nodes: How many nodes must pass, such as 31 of 32 or 95%. By default, all.
