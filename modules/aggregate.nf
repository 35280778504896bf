// Puts the journal's launches into the database.
process AGGREGATE {
    input:
    val run
    val jobs

    output:
    val run, emit: run

    script:
    """
    ${run.stage} aggregate
    """
}
