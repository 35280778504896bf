include { readJson } from '../lib/request'

// Once a job has lost its first node, the others ask for the nodes that it still had.
def requestOf(job) {
    def path = java.nio.file.Path.of(job.remaining)
    def nodes = path.exists() ? readJson(path) : null
    return nodes ? "${job.request} --nodes=${nodes.size()} --nodelist=${nodes.join(',')}".toString() : job.request
}

// One job of a study with layers. It holds the whole machine, so they run one at a time.
process LAYERS {
    tag "${job.name}"
    label 'compute'
    clusterOptions { requestOf(job) }
    maxForks 1

    // A job takes up what those before it left, so only the last is submitted again: when it has
    // lost its first node (76) or reached its time limit (140).
    errorStrategy { job.is_last && task.exitStatus in [76, 140] && task.attempt <= 3 ? 'retry' : 'ignore' }
    maxRetries 3

    input:
    val run
    val job

    output:
    val job, emit: done

    script:
    """
    ${run.stage} measure ${job.name}
    """

    stub:
    """
    true
    """
}
