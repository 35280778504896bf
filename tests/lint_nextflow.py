"""`nextflow lint`, which knows the classes in lib/ only if it is given them compiled.

If this version's linter stops at "getWarnings() is null", a file has an error and no warning.
Add an unused variable to the file to see the error.
"""

import subprocess
import sys
import tempfile

from shakedown.environment.nextflow import nextflow_launcher
from shakedown.paths import PROJECT

(*java, jars, launcher), variables = nextflow_launcher()
with tempfile.TemporaryDirectory() as classes:
    compiler = "org.codehaus.groovy.tools.FileSystemCompiler"
    lint = ["-log", f"{classes}/log", "lint", "main.nf", "nextflow.config", "modules"]
    for command in (
        [*java, jars, compiler, "-d", classes, *PROJECT.glob("lib/*.groovy")],
        [*java, f"{jars}:{classes}", launcher, *lint],
    ):
        if status := subprocess.call(command, cwd=PROJECT, env=variables):
            sys.exit(status)
