import groovy.json.JsonOutput
import groovy.json.JsonSlurper
import java.nio.charset.StandardCharsets
import java.nio.file.Files
import java.nio.file.Path
import org.slf4j.LoggerFactory

/**
 * The user's end of the pipeline: hands over the request, shows the stages' messages as they come,
 * and sets the exit status.
 */
class Pipeline {
    final Map request

    private final Path folder
    private final Map<Path, Integer> shown = [:]
    private volatile boolean reachedTheEnd = false

    Pipeline(workflow, Map params) {
        folder = Files.createDirectories(workflow.workDir.resolve("messages/${UUID.randomUUID()}"))
        // A stage that fails removes it, so that its message finds room on a full disk.
        folder.resolve('reserve').bytes = new byte[32768]
        def file = folder.resolve('request.json')
        file.text = JsonOutput.toJson(
            params: params.collectEntries { name, value -> [name, value?.toString()] },
            launch_dir: workflow.launchDir.toString(),
            session: workflow.sessionId.toString(),
            resume: workflow.resume,
            profile: workflow.profile,
            nextflow: workflow.nextflow.version.toString(),
        )
        request = [
            file: quote(file),
            log: quote(folder.resolve('tools.log')),
            shakedown: command(workflow, params).collect { quote(it) }.join(' '),
        ]
        Thread.startDaemon { while (true) { relay(); sleep(200) } }
        workflow.onComplete { finish(workflow.errorMessage ==~ /SIG[A-Z]+/) }
    }

    Map read(Path file) {
        new JsonSlurper().parse(file.toFile(), 'UTF-8') as Map
    }

    void succeeded() {
        reachedTheEnd = true
    }

    private List command(workflow, Map params) {
        def cache = System.getenv('SHAKEDOWN_CACHE')
        def host = new File('/proc/sys/kernel/hostname').text.trim()
        def runtime = params.containsKey('runtime') ? params.runtime : ''
        [
            'env',
            "SHAKEDOWN_MESSAGES=${folder}",
            "SHAKEDOWN_NEXTFLOW=${ProcessHandle.current().pid()}@${host}",
            "SHAKEDOWN_RUNTIME=${runtime}",
            "SHAKEDOWN_CACHE=${cache ? workflow.launchDir.resolve(cache) : ''}",
            workflow.projectDir.resolve('bin/shakedown'),
        ]
    }

    private static String quote(word) {
        "'" + word.toString().replace("'", "'\\''") + "'"
    }

    private List<Path> files(String pattern) {
        Files.newDirectoryStream(folder, pattern).withCloseable { it.toList() }
            .sort { Files.getLastModifiedTime(it) }
    }

    private synchronized void relay() {
        files('*.log').each { Path file ->
            int start = shown[file] ?: 0
            if (Files.size(file) <= start) return
            byte[] content = Files.readAllBytes(file)
            int end = content.length
            while (end > start && content[end - 1] != 10) end--  // whole lines only
            if (end == start) return
            shown[file] = end
            def text = new String(content, start, end - 1 - start, StandardCharsets.UTF_8)
            LoggerFactory.getLogger('nextflow.Nextflow').info(text)
        }
    }

    private void finish(boolean interrupted) {
        relay()
        Files.deleteIfExists(folder.resolve('reserve'))
        def failures = files('failure-*.json').collect { read(it) }
        if (reachedTheEnd && !failures) return
        int status = failures*.status.max() ?: 1
        def ending = interrupted ? 'was interrupted' : 'did not finish'
        def said = failures*.message.unique() ?: ["the run ${ending}; add -resume to go on"]
        def tell = { said.each { System.err.println("\nshakedown: ${it}") } }
        // Nextflow only ever exits with 0 or 1. A hook runs after it has closed its own files.
        def exit = {
            tell()
            Runtime.runtime.halt(status)
        }
        try {
            Runtime.runtime.addShutdownHook(new Thread(exit))
        } catch (IllegalStateException ignored) {
            // Interrupted, so Nextflow is in its own hook and has still to cancel its jobs.
            tell()
        }
    }
}
