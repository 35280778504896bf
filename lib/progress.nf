include { readJson } from './request'

// Shows what the stages say while they run, and ends the run with their verdict. The workflow sets
// `begun` and `finished` in the map that this returns.
def followRun(given) {
    def progress = new java.util.concurrent.ConcurrentHashMap([begun: false, finished: false, said: []])
    def folder = workflow.workDir.resolve("messages/${UUID.randomUUID()}")
    def shown = new java.util.concurrent.ConcurrentHashMap()
    def metadata = workflow
    folder.mkdirs()
    progress.folder = folder

    // For a trace, Nextflow would run `ps` and walk /proc beside every launch that is being timed.
    workflow.session.statsEnabled = false

    new Timer(true).schedule({ -> relay(folder, shown) } as TimerTask, 0, 200)
    workflow.onComplete { ->
        relay(folder, shown)
        // Now and then Nextflow waits for ever on its trace's writer, when all else is done.
        new Timer(true).schedule({ -> Runtime.getRuntime().exit(progress.said ? 1 : 0) } as TimerTask, 120000)
        conclude(progress, metadata)
    }
    def outdir = workflow.launchDir.resolve(given.containsKey('outdir') ? given.outdir.toString().trim() : 'results')
    Runtime.getRuntime().addShutdownHook(new Thread({ -> leave(progress, metadata, outdir) }))
    return progress
}

// Nextflow shows a task's output only when the task ends, so each stage appends to a file instead.
def relay(folder, shown) {
    filesIn(folder, '.log').each { path ->
        shown.compute(path) { _path, start -> showLines(path, start ?: 0) }
    }
}

def showLines(path, start) {
    try {
        def bytes = path.length() > start ? path.getText('ISO-8859-1') : ''
        def end = bytes.lastIndexOf('\n')
        if (end >= start) {
            log.info(new String(bytes.substring(start, end).getBytes('ISO-8859-1'), 'UTF-8'))
        }
        return Math.max(start, end + 1)
    }
    catch (IOException _error) {
        return start
    }
}

def conclude(progress, metadata) {
    def failures = filesIn(progress.folder, '.failure').collect { path -> readJson(path.toPath()) }
    if (failures || !(progress.finished || metadata.preview)) {
        def ending = metadata.errorMessage ==~ /SIG[A-Z]+/ ? 'was interrupted' : 'did not finish'
        progress.said = failures*.message.unique() ?: ["the run ${ending}; add -resume to go on"]
        progress.badInput = 2 in failures*.status
        metadata.session.abort()
    }
}

// Runs as Nextflow exits, when it has written its timeline and its last line.
def leave(progress, metadata, outdir) {
    def info = outdir.resolve('pipeline_info')
    ['trace', 'timeline'].each { kind ->
        def written = new File(metadata.session.config.get(kind)?.get('file')?.toString() ?: '')
        if (written.name.startsWith('shakedown-') && written.parentFile?.name == 'traces' && written.exists()) {
            def name = written.name.replace('shakedown-', metadata.stubRun ? 'stub-' : '')
            progress.begun || info.isDirectory() ? keep(written.toPath(), info.resolve(name)) : written.delete()
        }
    }
    progress.said.each { text -> System.err.println("\nshakedown: ${text}") }
    // By itself Nextflow exits with 0 or 1.
    if (progress.badInput) {
        Runtime.getRuntime().halt(2)
    }
}

def keep(path, target) {
    try {
        path.moveTo(target)
    }
    catch (IOException error) {
        System.err.println("shakedown: ${path} could not be moved: ${error.message}")
    }
}

def filesIn(folder, suffix) {
    def all = folder.toFile().listFiles()?.toList() ?: []
    def times = all.findAll { path -> path.name.endsWith(suffix) }.collectEntries { path -> [path, path.lastModified()] }
    return times.keySet().sort { path -> times[path] }
}
