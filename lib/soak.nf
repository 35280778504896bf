include { readJson } from './request'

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
