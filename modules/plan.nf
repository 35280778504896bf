// Expands the study for that node, and names the images and the jobs that it needs.
process PLAN {
    input:
    val run

    output:
    val run, emit: run
    path 'plan.json', emit: plan

    script:
    """
    ${run.stage} plan
    """

    stub:
    """
    echo '{"images": ["stub"], "jobs": [{"name": "stub", "request": ""}], "in_turn": []}' >plan.json
    """
}
