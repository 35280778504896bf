import groovy.json.JsonSlurper
import java.nio.file.Path

/** `--help`, from nextflow_schema.json. It needs no plugin, and installs nothing. */
class Help {
    private static final Map PLACEHOLDERS = ['file-path': 'FILE', 'directory-path': 'DIR']

    static String text(Path project) {
        def file = project.resolve('nextflow_schema.json').toFile()
        Map schema = new JsonSlurper().parse(file, 'UTF-8')
        def options = schema.get('properties').findAll { name, option -> !option.hidden }
        [
            "${schema.description}.",
            '',
            'usage: nextflow run main.nf|URL [-profile slurm] [-resume] [options]',
            '',
            *options.collect { name, option -> describe(name, option) },
        ].join('\n')
    }

    private static String describe(String name, Map option) {
        def choices = option.type == 'boolean' ? [true, false] : option.enum
        def value = choices?.join('|') ?: PLACEHOLDERS[option.format] ?: 'TEXT'
        def fallback = option.containsKey('default') ? " (default: ${option.default})" : ''
        def example = option.examples ? "; for example ${option.examples[0]}" : ''
        "  --${name} ${value}\n      ${option.description}${example}${fallback}"
    }
}
