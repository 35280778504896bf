include { readJson } from '../lib/request'

// The soak's job of this number, or null if there is to be none. It is decided only now, on the
// launch node, from how the last job ended and which nodes are up.
def soakJob(run, number) {
    def folder = java.nio.file.Files.createTempDirectory(workflow.workDir, 'soak-')
    new ProcessBuilder('bash', '-c', "${run.stage} next_soak ${number}".toString())
        .directory(folder.toFile())
        .inheritIO()
        .start()
        .waitFor()
    def answer = folder.resolve('next_soak.json')
    def job = answer.exists() ? readJson(answer) : null
    folder.deleteDir()
    return job
}

// The soak's jobs, one after another. How many it takes depends on the nodes that fail meanwhile,
// so each job that leaves time to soak ends as a failure, and the next is its retry.
process SOAK {
    tag "${task.attempt}"
    label 'compute'
    clusterOptions { soakJob(run, task.attempt).request }
    errorStrategy { soakJob(run, task.attempt + 1) ? 'retry' : 'ignore' }
    maxRetries 100000

    input:
    val run

    output:
    val run, emit: done

    script:
    """
    ${run.stage} soak ${task.attempt}
    """

    stub:
    """
    true
    """
}
