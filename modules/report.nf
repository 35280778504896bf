// Renders the report and prints the summary; fails if any case did.
process REPORT {
    input:
    val run

    output:
    val true, emit: done

    script:
    """
    ${run.stage} report
    """
}
