include { soakJob } from '../lib/soak'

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
