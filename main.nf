#!/usr/bin/env nextflow

include { TOOLS     } from './modules/tools'
include { VALIDATE  } from './modules/validate'
include { PROBE     } from './modules/probe'
include { PLAN      } from './modules/plan'
include { IMAGES    } from './modules/images'
include { BUILD     } from './modules/build'
include { MEASURE   } from './modules/measure'
include { AGGREGATE } from './modules/aggregate'
include { REPORT    } from './modules/report'

// `run` is a small map that travels through every stage. The data itself is under --outdir,
// where it survives Nextflow and can be read while the run is still going.
workflow {
    def help = params.containsKey('help') ? libraryClass('Help').text(workflow.projectDir) : null
    if (help) {
        println(help)
        return
    }

    def pipeline = libraryClass('Pipeline').newInstance(workflow, params)

    TOOLS(pipeline.request)
    VALIDATE(TOOLS.out.request)
    PROBE(VALIDATE.out.run.map { file -> pipeline.read(file) })
    PLAN(PROBE.out.run)

    def run = PLAN.out.run
    def plan = PLAN.out.plan.map { file -> pipeline.read(file) }

    // One task for each image or prefix that the plan needs, then one for each job.
    IMAGES(run, plan.flatMap { planned -> planned.images })
    BUILD(run, IMAGES.out.done.toList())
    MEASURE(BUILD.out.run, plan.flatMap { planned -> planned.jobs })

    // These follow however the jobs ended.
    AGGREGATE(run, MEASURE.out.done.toList())
    REPORT(AGGREGATE.out.run)

    REPORT.out.done.subscribe { _done -> pipeline.succeeded() }
}

// By name, because `nextflow lint` does not see the classes in lib/.
def libraryClass(name) {
    def ofThisScript = { -> name }
    return ofThisScript.getClass().getClassLoader().loadClass(name)
}
