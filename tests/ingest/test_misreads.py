"""Logs that are easy to misread. All are made up, in their programs' layouts."""

import pytest

from shakedown.config.benchmarks import load_benchmarks
from shakedown.core.errors import InputError
from shakedown.measure.external_log import measurement_in
from shakedown.parsers.logs import parse_log
from support.samples import LOGS

STREAM, HPL, LAMMPS = LOGS["stream.txt"], LOGS["hpl.txt"], LOGS["lammps.txt"]
HPL_BANNER = "HPLinpack 2.2  --  High-Performance Linpack benchmark\n"
HPL_ROW = "T/V N NB P Q Time Gflops\n{} 40000 384 1 1 4.00 {}\n"
PASSED = "||Ax-b||_oo/(eps*N)= 0.0001 ...... PASSED\n"
GROMACS = f"""Log file opened on Mon Aug  6 09:10:53 2018
Host: n07  pid: 32  rank ID: 0  number of ranks:  2
   :-) GROMACS - gmx mdrun, 2018.1 (-:
CUDA driver:        12.70
CUDA runtime:       12.40
    Brand:  Made-up CPU @ 2.00GHz
    Number of GPUs detected: 2
    #0: NVIDIA NVIDIA Made-up, compute cap.: 9.0, ECC: yes, stat: compatible
   nsteps = 500
There are: 12000 Atoms
{LOGS["gromacs.txt"]}"""
COLUMNS = "time algbw busbw #wrong"
HEADER = f"# size count type redop root {COLUMNS} {COLUMNS}"
ROWS = [
    "1024 256 float sum -1 20.0 5.25 5.25 0 21.0 5.00 5.00 0",
    "2048 512 float sum -1 25.0 8.75 8.75 0 26.0 8.50 8.50 0",
]
VERDICT = "# Out of bounds values : 0 OK\n# Avg bus bandwidth : 7.0\n"


def nccl(header=HEADER, rows=ROWS, ending=VERDICT, hosts=("a", "b")):
    ranks = [
        f"#  Rank {rank} Group 0 Pid 7 on {host} device 0 [0000:1b:00] Made-up GPU"
        for rank, host in enumerate(hosts)
    ]
    start = [
        "# nccl-tests version 2.17.6 nccl-headers=22807 nccl-library=22807",
        "# nThread 1 nGpus 1 minBytes 1024 maxBytes 2048 step: 2(factor) validation: 1",
    ]
    return "\n".join([*start, *ranks, header, *rows, ending])


def burn(*rates, done=200, start="GPU 0: Made-up GPU (UUID: GPU-0a)\n"):
    lines = [
        f"{10.0 * at}%  proc'd: {done + 100 * at} ({rate} Gflop/s)  errors: 0  temps: {60 + at} C\r"
        for at, rate in enumerate(rates)
    ]
    return f"{start}{''.join(lines)}\nTested 1 GPUs:\n\tGPU 0: OK\n"


def read(text):
    return parse_log(text).measurements


def values(text, metric):
    return [found.figures[metric].value for found in read(text) if metric in found.figures]


def interleaved(*logs):
    lines = zip(*(log.splitlines(keepends=True) for log in logs), strict=True)
    return "".join(line for together in lines for line in together)


@pytest.mark.parametrize(
    ("header", "row", "microseconds"),
    [
        (HEADER, ROWS[0], 20),
        (
            f"# size count type redop root {COLUMNS} i_min i_max {COLUMNS} i_min i_max",
            "1024 256 float sum -1 20.0 5.25 5.25 0 19.5 21.5 21.0 5.00 5.00 0 20.5 22.5",
            20,
        ),
        (f"{HEADER} timestamp", f"{ROWS[0]} 2026-01-02 03:04:05", 20),
        (HEADER, ROWS[0].replace(" sum", ""), 20),
        (HEADER.replace("busbw", "busbw sidebw"), ROWS[0].replace(" 0", " 77.00 0"), 20),
        (
            "# size count type time algbw busbw error time algbw busbw error",
            "1024 256 float 20.0 5.25 5.25 2e-07 21.0 5.00 5.00 2e-07",
            20,
        ),
        (
            "# bytes N type op time algbw busbw res time algbw busbw res",
            "1024 256 float sum 0.020 5.25 5.25 0e+00 0.021 5.00 5.00 0e+00",
            20,
        ),
        (f"# size count type redop root {COLUMNS}", "1024 256 float sum -1 20.0 5.25 5.25 0", 20),
        (HEADER.replace("time", "cputime"), ROWS[0], None),
        (HEADER, ROWS[0].replace("-1 ", "-1a:7:7 [0] NCCL INFO Connected all rings\n "), 20),
    ],
)
def test_nccl_columns_are_read_by_their_header(header, row, microseconds):
    text = nccl(header, [row])
    assert values(text, "busbw") == [5.25]
    assert values(text, "latency") == ([microseconds] if microseconds else [])


def test_a_row_that_does_not_fit_its_header_is_named_and_not_guessed():
    outcome = parse_log(nccl(rows=[ROWS[0].replace("20.0 ", ""), ROWS[1]]))
    assert [found.params.get("bytes") for found in outcome.measurements] == [2048, None]
    assert "left out: 1" in outcome.notes[0]


@pytest.mark.parametrize(
    ("text", "flag", "status"),
    [
        (nccl(ending=VERDICT.replace("7.0", "7.0 FAILED")), "missed-own-limit", None),
        (nccl(rows=ROWS[:1], ending=""), "stopped-early", "failed"),
        (nccl(ending=""), "excerpt", None),
        (nccl(rows=[ROWS[0].replace("5.25 0", "0.00 0")], hosts="a"), "ran-alone", None),
        (interleaved(nccl(hosts="a"), nccl(hosts="b")), "ran-alone", "failed"),
    ],
)
def test_nccl_flags(text, flag, status):
    found = read(text)
    assert {(*one.flags, one.problem and one.problem.status) for one in found} == {(flag, status)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HPL_BANNER + HPL_ROW.format("WR11C2R4", 900.5) + PASSED, ("hpl", "HPL", "cpu")),
        (HPL_BANNER + HPL_ROW.format("WC10R2R32", 4e4) + PASSED, ("hpl", "HPL", None)),
        (HPL_ROW.format("WR11C2R4", 900.5) + PASSED, ("hpl", "HPL", None)),
        (
            HPL_BANNER + HPL_ROW.format("WC10R2R32", 9e3) + "Final Score: 9e3 GFLOPS\n" + PASSED,
            ("hpl", "rocHPL", "gpu"),
        ),
        (
            HPL_BANNER + HPL_ROW.format("WC1", 9e4) + "Final Score: 9e4 GFLOPS\n" + PASSED,
            ("hpl-mxp", "rocHPL-MxP", "gpu"),
        ),
        (
            "HPL-AI Mixed-Precision Benchmark -- 2021\n" + HPL_ROW.format("WR11C2R4", 9.5) + PASSED,
            ("hpl-mxp", "HPL-AI", None),
        ),
        (
            "Assigning device 0 to process on node a rank 0\n"
            + (HPL_BANNER + HPL_ROW.format("WR11C2R4", 900.5) + PASSED),
            ("hpl", "HPL-CUDA", "gpu"),
        ),
        (
            "rocHPCG version: 0.8.6 (based on hpcg-3.1)\nProcess domain: 1 x 2 x 1\n"
            "Final  =   612.5 GFlop/s ( 4643.5 GB/s)   306.2 GFlop/s per process\n",
            ("hpcg", "rocHPCG", "gpu"),
        ),
    ],
)
def test_a_build_is_not_taken_for_another(text, expected):
    [found] = read(text)
    assert (found.benchmark, found.program, found.params.get("device")) == expected
    assert found.figures["rate"].value


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("SPARTA (7 Mar 2024)\nLoop time of 2 on 1 procs for 9 steps with 9 particles\n", "SPARTA"),
        (LAMMPS.replace("LAMMPS (", "LIGGGHTS (Version 3.8.0, "), "LIGGGHTS"),
        ("Loop time of 2.5 on 4 procs\n", "another program"),
        (":-) GROMACS - gmx grompp, 2024 (-:\nFatal error:\nNo such file\n", "not recognised"),
        ("HPGMP-Benchmark\nMachine Summary=\nDistributed Processes=4\n", "not recognised"),
    ],
)
def test_another_programs_log_is_no_failed_run(text, said):
    with pytest.raises(InputError, match=said):
        read(text)


def test_a_later_tools_error_does_not_fail_mdrun():
    assert values(GROMACS + ":-) GROMACS - gmx rms, 2018.1 (-:\nFatal error:\nX\n", "rate") == [48]


@pytest.mark.parametrize(
    "text",
    [
        GROMACS.replace("= 500", "= 0"),
        GROMACS + "Overriding nsteps with value passed on the command line: 0 steps, 0 ps\n",
        LAMMPS.replace("100 steps", "0 steps"),
        LOGS["amber.txt"].replace("4000,", "0,"),
        LOGS["hoomd.txt"].replace("1250.75", "0"),
        LOGS["lsdyna.txt"].replace("5000", "0"),
        "Info: NAMD 2.14 for Linux\nTCL: Running for 0 steps\nWallClock: 1.5 CPUTime: 1.5\n",
        LOGS["nbody.txt"].replace("for 10 iter", "for 0 iter"),
    ],
)
def test_a_run_of_no_steps_has_no_rate(text):
    [found] = read(text)
    assert (found.problem.status, found.problem.reason) == (
        "skipped",
        "a run of no steps has no rate",
    )


@pytest.mark.parametrize(
    "name",
    ["amber", "babelstream", "bandwidthtest", "hoomd", "lammps", "nbody", "p2p", "specfem3d"],
)
@pytest.mark.parametrize("error", ["Error opening unit 8", "what(): std::bad_alloc", "Bus error"])
def test_an_error_is_quoted_in_place_of_cut_off(name, error):
    start = "".join(LOGS[f"{name}.txt"].splitlines(keepends=True)[:2])
    start = start.partition("Loop time")[0]
    assert {found.problem.reason for found in read(f"{start}{error}\n")} == {error}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (nccl(rows=[], ending="b: Test NCCL failure x.cu:9 'network error'\n"), "network error"),
        ("HPL ERROR from process # 0:\n>>> Need at least 4 processes <<<\n", "at least 4"),
        (GROMACS + "Error in user input:\nNo such option\n", "No such option"),
        (LOGS["openfoam.txt"] + "--> FOAM FATAL ERROR:\ncannot find file\n", "cannot find file"),
        ("*** Error 10 (KEY+10)\nno part\nE r r o r t e r m i n a t i o n\n", "no part"),
        ("Burning for 9 seconds.\nCouldn't init CUDA: no device\n", "no device"),
    ],
)
def test_the_reason_is_the_programs_own_error(text, said):
    [found] = read(text)
    assert said in found.problem.reason
    assert "cut off" not in found.problem.reason


PREFIXES = [
    " 3: ",
    "[1,3]<stdout>:",
    "[prterun-a-7@1,3][a:77]<stdout>: ",
    "Tue Mar  4 14:30:00 2025<stdout>:",
    "Tue Mar  4 14:30:00 2025[1,3]<stdout>:",
    "[Tue Mar  4 14:30:00 2025][1,3]<stdout>: ",
    "[3] ",
    "[rank3]:",
    "nid001 3: ",
    "2025-03-04T14:30:00.123456789Z stdout F ",
    "[pod/job-0/main] ",
    "worker-1  | ",
    "Mar 04 14:30:00 a job[77]: ",
    "\x1b[32m",
    "node01: ",
    "alpha: ",
]


@pytest.mark.parametrize("outer", PREFIXES)
def test_prefixes_in_any_combination_change_no_value(outer):
    text = nccl() + STREAM + GROMACS
    expected = [found.figures for found in read(text)]
    for inner in PREFIXES[:-2] if outer in PREFIXES[-2:] else PREFIXES:
        labelled = "".join(f"{outer}{inner}{line}\n" for line in text.splitlines())
        assert [found.figures for found in read(labelled)] == expected, inner


@pytest.mark.parametrize("label", ["[0] ", "[1,0]<stdout>:"])
def test_a_label_inside_a_row_is_ignored(label):
    text = "".join(f"{label}{line}\n" for line in nccl().splitlines())
    assert values(text.replace(" -1 ", f" -1{label} "), "busbw") == [5.25, 8.75]


def test_lines_with_and_without_a_nodes_name_are_both_read():
    assert values("n1.77hfi_init: trying again\n" * 500 + STREAM, "triad") == [4]
    labelled = [f"n{node}: {line}\n" for node in range(40) for line in STREAM.splitlines()]
    assert len({found.host for found in read("+ a command\n" * 300 + "".join(labelled))}) == 40


def test_interleaved_copies_are_taken_apart_where_any_line_may_be_any_copys():
    assert values(interleaved(STREAM, STREAM.replace("4000.", "3900.")), "triad") == [4, 3.9]
    table, verdict, _ = STREAM.partition("Solution Validates")
    assert values(f"{table}{STREAM}{verdict}\n", "triad") == [4, 4]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (STREAM, STREAM.replace("2000000", "5000000")),
        *((LOGS[f"{name}.txt"],) * 2 for name in ("bandwidthtest", "lammps", "namd", "nbody")),
        (nccl(), nccl()),
    ],
)
def test_other_interleaved_copies_have_no_value_and_say_why(one, other):
    assert all("interleaved" in found.problem.reason for found in read(interleaved(one, other)))


@pytest.mark.parametrize(
    "name",
    ["hoomd", "hpcg", "hpl-mxp", "lsdyna", "shoc", "shoc.table", "intel-linpack", "gpu-burn"],
)
def test_copies_in_step_are_noticed_and_those_in_turn_are_launches(name):
    log = LOGS[f"{name}.txt"]
    log += log.splitlines(keepends=True)[0] if name == "lsdyna" else ""  # it terminates twice
    found = read(interleaved(log, log))
    assert all(one.problem for one in found)
    assert "interleaved" in found[-1].problem.reason
    assert [one.problem for one in read(log + log)] == [None] * 2 * len(read(log))


@pytest.mark.parametrize(
    ("name", "late"),
    [
        ("hoomd", "Average TPS"),
        ("hpcg", "Final Summary"),
        ("hpl-mxp", " GFLOPS"),
        ("shoc", "Running benchmark FFT"),
        ("intel-linpack", "5000"),
    ],
)
def test_a_copy_that_starts_before_another_ends_gets_none_of_its_values(name, late):
    head, *tail = LOGS[f"{name}.txt"].partition(late)
    found = read(head * 2 + "".join(tail) * 2)
    assert "interleaved" in found[-1].problem.reason


@pytest.mark.parametrize("digits", ["\u0663", "\uff11\uff12"])
def test_digits_of_another_script_are_no_number(digits):
    found = read(LOGS["gpu-burn.txt"].replace("71 C", f"{digits} C"))
    assert "temperature" not in found[0].figures


def test_a_crash_before_a_sound_run_is_not_interleaving():
    crashed, sound = read(LAMMPS.partition("Loop")[0] + LAMMPS)
    assert ("lacks" in crashed.problem.reason, sound.problem) == (True, None)
    killed = burn(900, 900, 900).partition("Tested")[0]
    assert values(killed + burn(800, 800), "rate") == [None, 800]


@pytest.mark.parametrize(
    ("name", "first", "last", "metric", "value"),
    [
        ("amber", "| Average", "| Total wall", "rate", 55.3),
        ("babelstream", "Function", "Add", "copy", 2871.500125),
        ("bandwidthtest", " Host to", " Device to Device", "bandwidth", 51.7),
        ("gpu-burn", "100.0%", "Tested", "rate", 6125),
        ("hoomd", "Average", "** run", "rate", 1250.75),
        ("lammps", "Loop", "Total", "rate", 50000),
        ("namd", "Info: Bench", "WallClock", "rate", 32),
        ("nccl-tests", "# size", "# Out", "busbw", 30),
        ("openfoam", "Time = 0.01", "End", "elapsed", 25.25),
        ("p2p", "Unidirectional", "P2P=Enabled Latency", "bandwidth", 1282.5),
        ("stream", "Function", "Solution", "triad", 4),
    ],
)
def test_an_excerpt_gives_its_values_with_a_flag(name, first, last, metric, value):
    whole = "".join(" ".join(line.split()) + "\n" for line in LOGS[f"{name}.txt"].splitlines())
    pasted = whole[whole.index(first.strip()) : whole.index(last.strip())]
    found = read(pasted)[0]
    assert found.figures[metric].value == pytest.approx(value)
    assert "excerpt" in found.flags
    assert not any("excerpt" in found.flags for found in read(whole))
    if found.unfinished:
        assert read(pasted + "Segmentation fault\n")[0].problem


@pytest.mark.parametrize(
    "text",
    [nccl(), GROMACS, HPL_BANNER + HPL]
    + [
        LOGS[f"{name}.txt"]
        for name in ("amber", "babelstream", "bandwidthtest", "gpu-burn", "hoomd", "hpcg")
    ]
    + [LOGS[f"{name}.txt"] for name in ("hpl-mxp", "lammps", "namd", "nbody", "openfoam", "p2p")]
    + [LOGS[f"{name}.txt"] for name in ("shoc", "specfem3d", "stream")],
)
def test_two_runs_in_one_file_are_two_launches(text):
    assert read(text * 2) == read(text) * 2


def test_gpu_burn_shows_a_gpu_that_slows_down():
    [found] = read(burn(1000, 990, 960, 930, 900))
    assert {name: figure.value for name, figure in found.figures.items()} == {
        **{"rate": 900, "first_minute_rate": 1000, "sustained_rate": 900},
        **{"temperature": 64, "peak_temperature": 64, "errors": 0},
    }


def test_gpu_burns_first_batch_does_not_hide_a_loss():
    assert values(burn(400, 1000, 950, 900, done=100), "first_minute_rate") == [1000]


def test_a_gpu_that_stops_working_is_not_given_its_last_rate():
    lines = [
        f"{10.0 * at}% proc'd: {10 * at} (900 Gflop/s) - {min(30, 10 * at)} (900 Gflop/s)"
        " errors: 0 - 0"
        for at in range(1, 11)
    ]
    sound, stalled = read("\n".join([*lines, "Tested 2 GPUs:", "GPU 0: OK", "GPU 1: OK"]))
    assert sound.problem is None
    assert "no work after 30%" in stalled.problem.reason


def test_a_link_that_carries_nothing_has_the_value_zero():
    assert 0 in values(LOGS["p2p.txt"].replace("271.25", "0.00"), "bandwidth")


def test_a_measured_launch_must_have_its_ending_even_without_its_start():
    program, tail = load_benchmarks()["lammps"].program, LAMMPS.partition("\n")[2]
    assert measurement_in(tail, "", program, {}, {}).flags == []
    assert (
        measurement_in(tail.replace("Total wall", "Step "), "", program, {}, {}).status == "failed"
    )


def test_the_work_is_identified():
    assert read(GROMACS)[0].params["atoms"] == 12000
    metal = read(LAMMPS.replace("Loop", "  (1) pair eam/kk, perpetual\nLoop"))
    assert metal[0].params["potential"] == "eam"
    mesher = "Build : v2312\nExec : blockMesh\nCase : /scratch/cavity\n  nCells: 400\nEnd\n"
    assert read(mesher + LOGS["openfoam.txt"])[0].params["cells"] == 400


def test_the_platform_is_what_the_log_names():
    gromacs, pair = read(GROMACS)[0].platform, read(nccl())[0].platform
    assert (gromacs.hosts, gromacs.cpu_model) == (("n07",), "Made-up CPU @ 2.00GHz")
    assert (gromacs.gpu_model, gromacs.gpus_per_host) == ("NVIDIA Made-up", 2)
    assert gromacs.software == {"CUDA": "12.4", "CUDA driver": "12.7"}
    assert (pair.hosts, pair.gpus_per_host, pair.software) == (("a", "b"), 1, {"NCCL": "2.28.7"})


@pytest.mark.parametrize(
    "text",
    [
        *(LOGS[f"{name}.txt"] for name in ("bandwidthtest", "gpu-burn", "namd", "shoc.table")),
        nccl(),
        LOGS["amber.txt"] + "| CUDA Device Name: Made-up GPU\n",
        LOGS["babelstream.txt"] + "Using CUDA device Made-up GPU\n",
        LOGS["hoomd.txt"] + " [0] Made-up GPU  56 SM_6.0 @ 1.44 GHz\n",
        LOGS["hpcg.txt"] + " | GPU Name: 'Made-up GPU'\n",
        LAMMPS + "Device 0: Made-up GPU, 80 CUs, 1.5 GHZ\n",
        LOGS["nbody.txt"] + "> Compute 8.0 CUDA device: [Made-up GPU]\n",
        LOGS["p2p.txt"] + "Device: 0, Made-up GPU, pciBusID: 1\n",
        STREAM + 'Device Selected 0: "Made-up GPU"\n',
        "GPU 0: Made-up GPU (UUID: GPU-0a)\n" + HPL,
    ],
)
def test_the_gpu_model_is_read(text):
    assert {found.platform.gpu_model for found in read(text)} == {"Made-up GPU"}
