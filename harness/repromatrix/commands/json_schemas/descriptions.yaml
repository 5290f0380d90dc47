# What each key means, by model. A key that is not listed here is described by the docstring
# under its field. Editors show the study's sentences; docs/reference/json.md shows the others.

# The study file

WithCells:
  matrix: The axes, each with its values. An axis is `python`, `cuda`, a package, `env:NAME` or `arg:--flag`.
  include: Cells to add, or keys to add to the cells that match, as in GitHub Actions.
  exclude: Cells to remove. A cell is removed if it matches every key of an entry.
axes:
  python: Versions of Python from 3.7 on, such as 3.11 or 3.11.7.
  cuda: "`cpu`, or a version of CUDA such as 12 or 12.4."
StudySpec:
  format: The version of this file's format.
  title: The heading of the reports.
  as_of: The date as of which dependencies are chosen. Write `release`, `today`, a date such as 2024-03-01, or a moment such as 2024-03-01T12:00:00Z.
  cuda_libraries: Whether CUDA's libraries come from a base image or from wheels.
  indexes: Further package indexes for every repro, each as a URL or as `NAME[,NAME]=URL`.
  find_links: Pages or folders of wheels, for every repro.
  repros: The programs to run, by name.
  quick: The values of each axis that `--quick` keeps. List the repros to keep under `repro`.
  settings: Mirrors, base images and the cluster. A `REPROMATRIX_` variable overrides each of them.
  diagnoses: Your own explanations of failures, which are tried before the built-in ones.
ReproSpec:
  description: A sentence about the repro, for the reports.
  script: The Python file or Jupyter notebook to run.
  command: The command to run, as one line or a list of words. No shell runs it.
  resolve_only: Run nothing, and only check that the requirements can be resolved together.
  args: The program's arguments.
  files: Glob patterns of files that must be in the working copy from the start.
  project: The folder of your repository. The program runs in a copy of it, and a package is installed.
  install: How much of the project to install. `alone` leaves out its dependencies.
  extras: The project's extras to install.
  groups: The project's dependency groups to install.
  source: A name for a checkout that you supply with `--source NAME=PATH_OR_GIT_URL[@REV]`.
  conda: Packages to take from conda-forge, each as `NAME==VERSION`.
  requires: Requirements, such as `flax>=0.8`. Git URLs, wheels and folders work too.
  requirements: A file that lists packages, such as requirements.txt or the output of `pip list`.
  constraints: Version ranges that apply only if something else installs the package.
  build_constraints: Version ranges for the tools that build source archives and the project.
  overrides: Requirements that replace whatever other packages ask for.
  excludes: Packages to leave out, even if another package requires them.
  no_deps: Requirements to install without their dependencies.
  wheels_only: Packages that must never be built from a source archive.
  indexes: Further package indexes, each as a URL or as `NAME[,NAME]=URL`.
  find_links: Pages or folders of wheels.
  try_unsupported: Run the cells that are outside the declared bounds too.
  apt: Debian packages. Container backends install them, and `venv` checks that the host has them.
  as_of: The date as of which this repro's dependencies are chosen, in place of the study's.
  cuda_libraries: Where this repro's CUDA libraries come from, in place of the study's choice.
  env: Environment variables and their values.
  pass_env: The names of variables to pass on from your shell.
  mounts: Data to make available without copying it, as `PATH`, `PATH:TARGET` or `PATH:TARGET:rw`.
  network: Whether a container may use the network.
  memory: The memory limit, such as 8G. The default is 80% of the host's memory.
  timeout: The time limit for one attempt, such as 90s or 20m. The default is 600 seconds.
  pass_after: A time, or a text to wait for in the output. A program that gets that far is stopped and passes.
  repeat: The number of attempts in each cell.
  devices: The number of GPUs for each attempt, or of simulated devices in a CPU cell.
  expect: The known failure. A job that fails in this way is `reproduced`.
  bounds: "Limits for the numbers that the program prints as `metric: NAME=VALUE`."
  gpu_only: The known failure needs a GPU, so a pass on the CPU is only a control.
Expect:
  type: The exception's class.
  message: Text in the exception's message.
  signal: The signal that ends the program, such as SIGSEGV.
Bound:
  min: The lowest value allowed.
  max: The highest value allowed.
Entry:
  id: The name of this cause. It replaces a built-in entry of the same name.
  harmless: Report the entry as noise.
  cause: What went wrong, in a sentence.
  remedy: What to do about it.
  source: Where this is documented.
Fix:
  add: Requirements to add.
  drop: Packages to leave out.
  python: The range of Pythons to use.
settings:
  index: The URL of the package index.
  extra_indexes: Further indexes, separated by spaces. Each is a URL or `NAME[,NAME]=URL`.
  jax_archive: The URL of the folder that holds jax's find-links pages.
  jaxlib_index: The URL of an index of old CPU jaxlibs.
  torch_indexes: The URL of the folder that holds torch's own indexes.
  ca_bundle: A file of certificates to trust for downloads.
  base_image: The base image for CPU cells, and for CUDA cells that use wheels. It may hold `{python}`.
  cuda_base_image: The base image for CUDA cells that use an image's libraries. It may hold `{tag}`.
  uv_image: An image that contains `/uv`.
  build_network: The Docker network for builds, and for repros that set `network`.
  gpu_request: How to ask the engine for a GPU. Write `auto`, `classic`, `cdi` or `none`.
  templates: A folder of your own templates for images.
  slurm_partition: The partition to submit to.
  slurm_cpu_partition: The partition for jobs that need no GPU, if it is another.
  slurm_account: The account to charge.
  slurm_gpus: The generic resource to ask for, with no count, such as `gpu:a100`.
  slurm_time: A Slurm job's time limit, such as 30m.
  slurm_setup: Shell lines that each Slurm job runs first.
  slurm_options: Further long options of sbatch, such as `--mem=32G`.

# Runs

Run:
  format: The version of this document's format.
  title: The study's title.
  created: When the run was made.
  interrupted: Whether the run was stopped before every job had finished.
  repros: What the study says of each repro, by name.
  results: One result for each job.
  searches: The stored bisections of these repros.
  texts: The logs, locks and Dockerfiles. Each is stored once, under the key that a result's `files` gives.
Result:
  repro: The repro's name.
  cell: The value of each axis.
  outcome: The verdict.
  reason: Why the job has that outcome.
  error: The failure, if there was one.
  packages: The version of each package.
  backend: The backend that ran it.
  cached: Whether the result came from the store.
  diagnosis: The possible causes of the failure, the likeliest first.
  notes: Remarks, such as where a package came from.
  python: The full version of the Python.
  as_of: The moment as of which the packages were chosen.
  finished: When its attempts ended.
  attempts: The number of attempts.
  failed_attempts: The number of attempts that failed.
  hardware: The machine that ran it.
  loaded_libraries: The versions of NVIDIA's libraries that the process had loaded.
  base_image: The name of the base image.
  base_digest: The digest of the base image, if the job ran in a container.
Failure:
  message: The error's message.
FailedTests:
  type: The exception's class, a signal, or `Failed` where nothing was raised.
  tests: The ids of the tests.
Finding:
  id: The name of the catalogue's entry, or `unknown`.
  cause: What went wrong.
  remedy: What to do about it.
  source: Where this is documented.
  harmless: Whether this is only noise.
Hardware:
  platform: The operating system and the architecture.
  cpu: The processor's model.
  cores: The number of cores.
  driver: The version of NVIDIA's driver.
Preflight:
  ok: Whether every check passed.
  reason: What is wrong with the stack, and the fix.
  backend: The backend that built the environment.
  finished: When the check ended.
ReproInfo:
  description: The study's sentence about the repro.
  expect: The known failure, as text.
  gpu_only: Whether the known failure needs a GPU.
  resolve_only: Whether the repro only resolves its requirements.
  checkouts: The code that it used besides its lock.
CheckoutInfo:
  name: The name of the project or the source.
SearchSummary:
  repro: The repro's name.
  package: What was searched.
  last_good: The last step that passes.
  first_bad: The first step after it that fails.
  exact: Whether no step between those two had to be skipped.
ReproCell:
  repro: The repro's name.
  cell: The value of each axis.
Blamed:
  summary: The answer, in sentences.
  error: The failure that this cause brings.
  notes: Remarks about the search.
SearchProbe:
  version: The release, date or commit.
  outcome: Its outcome.
  control: Whether a repro whose known failure needs a GPU ran on the CPU.
  reason: Why it did not pass.
  samples: What each attempt gave. Searches of earlier releases have none.

# Searches

Answer:
  format: The version of this document's format.
  repro: The repro's name.
  answered: Whether the search found an answer. If not, `summary` says why.
  summary: The answer, in sentences.
  error: The failure that was sought.
  culprits: The changes that bring the failure.
  confirmations: The further attempts that checked the answer, and those that looked for an upgrade.
  probes: Each environment that the search tried.
  notes: Remarks, including each way in which a probe differs from what was asked for.
Upgrade:
  package: The culprit, or a library between it and the program.
  version: Its first later release that cures the failure.
Culprit:
  exact: Whether no release between those two had to be skipped.
  pin: A requirement that avoids the failure.
  link: The address of a page that lists the changes.
Sample:
  outcome: The attempt's outcome.
  error: The failure, if there was one.
  seconds: The attempt's wall time.
  peak_memory: The most resident bytes that any one process had.
  metrics: The numbers that the program printed, as text.
Transition:
  before: The earlier step.
  after: The later step.
  from: The earlier step's outcome.
  to: The later step's outcome.
  reason: Why the later step had that outcome.
NameSpan:
  package: The package that was searched.
  name: The missing module, name or keyword.
  first: The oldest release that has the name, or null if none that was tested has it.
  last: The newest release that has the name. It is null if the newest that could be tested still has it, or if none has.
Reduction:
  good: The side on which the script must pass, if one was given.
  bad: The side on which it must fail.
Revival:
  revived: Whether the command passed in some environment.
  python: The Python of the environment that passed or, without one, of the environment that got furthest.
  as_of: The date as of which that environment's packages were chosen.
  packages: The version of each of its packages.
  changes: How it differs from what the repository declares.
  error: The failure at which the search stopped.
  left_to_do: What you must do before the program can run.
  notes: Remarks about the search.
  tried: Each environment that the search tried.
Departure:
  change: What was changed.
  because: Why that was needed.
Port:
  notes: Remarks about the search.
  as_of: The date as of which that environment's packages were chosen.
  packages: The version of each of its packages.
  start: The environment in which the unedited command ran.
  edits: Each place that the patch changes.
  differences: How the results differ from the old ones, given `switches`.
  attempts: How many combinations of an environment and edits were tried, stored ones included.
  tried: Each of them.
Edit:
  because: What changed, and how the new form is known to be right.
Start:
  python: Its Python.
  as_of: The date as of which its packages were chosen.
  packages: The version of each of its packages.
Left:
  why: What is wrong, with any release and advice.
  package: The package whose release brings it, or `python`.

# The host

Check:
  subject: What was checked.
  status: How it went.
  finding: What was found.
  fix: What to do about it.
Collected:
  removed: What was removed, or would be without `--dry-run`.
  before: The bytes in use before.
  after: The bytes in use afterwards.

# Plans

_Problem:
  kind: The name of this type.
