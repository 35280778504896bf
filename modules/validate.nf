// Checks the options, the study and the site, and begins or resumes a run under --outdir.
process VALIDATE {
    input:
    val request

    output:
    path 'validate.json', emit: run

    script:
    """
    ${request.shakedown} stage ${request.file} validate
    """
}
