#!/usr/bin/env nextflow

include { helpText } from './lib/help'
include { followRun } from './lib/progress'
include { readJson; writeRequest } from './lib/request'

include { TOOLS     } from './modules/tools'
include { VALIDATE  } from './modules/validate'
include { PROBE     } from './modules/probe'
include { PLAN      } from './modules/plan'
include { IMAGES    } from './modules/images'
include { BUILD     } from './modules/build'
include { MEASURE; MEASURE as MEASURE_LATER } from './modules/measure'
include { LAYERS    } from './modules/layers'
include { SOAK; soakJob } from './modules/soak'
include { AGGREGATE } from './modules/aggregate'
include { REPORT    } from './modules/report'

// `run` is a small map that travels through every stage. The data itself is under --outdir,
// where it survives Nextflow and can be read while the run is still going.
workflow {
    def help = params.containsKey('help') ? helpText() : null
    if (help) {
        println(help)
        return
    }

    def progress = followRun(params)

    TOOLS(writeRequest(params, progress.folder))
    VALIDATE(TOOLS.out.request)
    // There is no run if --retest failed finds nothing to do.
    def validated = VALIDATE.out.run.map { file -> readJson(file) }
    PROBE(validated.filter { begun -> !begun.isEmpty() })
    PLAN(PROBE.out.run)

    def run = PLAN.out.run
    def plan = PLAN.out.plan.map { file -> readJson(file) }

    // One task for each image or prefix that the plan needs, then one for each job.
    IMAGES(run, plan.flatMap { planned -> planned.images })
    BUILD(run, IMAGES.out.done.toList())
    MEASURE(BUILD.out.run, plan.flatMap { planned -> planned.jobs })
    // A node that was busy when the others were measured gets a job of its own.
    MEASURE_LATER(BUILD.out.run, MEASURE.out.later.flatMap { file -> readJson(file) })
    LAYERS(BUILD.out.run, plan.flatMap { planned -> planned.in_turn })

    // These follow however the jobs ended.
    def measured = MEASURE.out.done.mix(MEASURE_LATER.out.done, LAYERS.out.done).toList()
    def soaking = measured.map { _jobs -> 'done' }.combine(plan).combine(BUILD.out.run)
    SOAK(soaking.flatMap { _done, planned, built -> planned.soak && soakJob(built, 1) ? [built] : [] })
    AGGREGATE(run, measured.mix(SOAK.out.done).toList())
    REPORT(AGGREGATE.out.run)

    validated.subscribe { begun -> progress[begun.isEmpty() ? 'finished' : 'begun'] = true }
    REPORT.out.done.subscribe { _done -> progress.finished = true }
    if (workflow.stubRun) {
        REPORT.out.done.view { _done -> 'Every stage is connected. This was a stub run: nothing was built or measured.' }
    }
}
