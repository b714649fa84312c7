"""Each rule runs one job of the plan. bss_methods/bench/plan.py decides which jobs are due."""


wildcard_constraints:
    corpus="builtin|sisec",
    batch="[0-9a-f]+",
    experiment="[^/]+",


def job_rule(name, job, outputs):
    rule:
        name:
            name
        input:
            plan.fact(job, "needs"),
        output:
            outputs,
        params:
            spec=plan.fact(job, "spec"),
            label=plan.fact(job, "label"),
        resources:
            local_cores=1,
            mem_mb=plan.fact(job, "mem_mb"),
            runtime=plan.fact(job, "minutes"),
        message:
            "{params.label}"
        shell:
            launch.JOB_COMMAND


def target_rule(name, job, files=()):
    job_rule(name, job, ["results/{corpus}/" + file for file in [f"store/stamps/{job}", *files]])


for kind in "mix", "separate":
    job_rule(kind, kind + "-{batch}", f"{launch.JOBS}/{kind}-" + "{batch}.done")

target_rule("tables", "tables-{experiment}", ["{experiment}/" + file for file in launch.TABLE_FILES])
target_rule("referee", "referee-{experiment}")
target_rule("export", "export-{experiment}")
target_rule("report", "report", ["report.html", "verdicts.md"])
target_rule("status", "status")
target_rule("compare", "regression")
target_rule("refresh", "baselines")
