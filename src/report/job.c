#include "report/job.h"

#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "record/rank.h"
#include "report/finding.h"
#include "report/rank_set.h"
#include "report/value.h"

/* A process is seen alive every 25 ms or so, and the clocks of hosts differ a little. */
#define SLACK_NS 100000000LL
/* A rank that lives longer than this after an error has got over it. */
#define LONGEST_DEATH_NS 60000000000LL

typedef struct {
    const char *name;
    long long size;
    json_t *processes; /* by rank, the one that was seen last */
    json_t *launchers; /* by rank */
    json_t *findings;  /* of the whole report, in order of time */
} job;

void fl_job_set_rank(json_t *entry, fl_rank rank) {
    if (!rank.job)
        return;
    fl_set(entry, "job", fl_textf("%08x", rank.job));
    fl_set_int(entry, "rank", rank.number);
    if (rank.size)
        fl_set_int(entry, "world_size", rank.size);
}

void fl_job_place_finding(json_t *finding, const json_t *process) {
    static const char *const keys[] = {"job", "rank", "host", "pid", "devices"};
    if (!json_object_get(process, "job"))
        return;
    for (size_t i = 0; i < FL_COUNT(keys); i++)
        fl_set(finding, keys[i], fl_get_ref(process, keys[i]));
    fl_ranks_add(fl_array_at(finding, "ranks"), fl_get_int(process, "rank"));
}

static json_t *of_rank(const json_t *by_rank, long long rank) {
    char key[24];
    snprintf(key, sizeof key, "%lld", rank);
    return json_object_get(by_rank, key);
}

/* The entries of an array by job, and then by rank. */
static json_t *index_ranks(const json_t *entries) {
    json_t *jobs = json_object();
    size_t i;
    json_t *entry;
    json_array_foreach (entries, i, entry) {
        if (!*fl_get_text(entry, "job"))
            continue;
        char key[24];
        snprintf(key, sizeof key, "%lld", fl_get_int(entry, "rank"));
        json_t *by_rank = fl_object_at(jobs, fl_get_text(entry, "job"));
        if (fl_get_time(entry, "last_seen") >=
            fl_get_time(json_object_get(by_rank, key), "last_seen"))
            json_object_set(by_rank, key, entry);
    }
    return jobs;
}

/* How a rank ended; -1 if neither it nor its launcher lived to say. */
static long long status_of(const job *j, long long rank) {
    const json_t *status = json_object_get(of_rank(j->launchers, rank), "exit_status");
    if (!status)
        status = json_object_get(of_rank(j->processes, rank), "exit_status");
    return status ? fl_int(status) : -1;
}

static long long last_seen(const job *j, long long rank) {
    return fl_get_time(of_rank(j->processes, rank), "last_seen");
}

static bool is_in(const job *j, const json_t *finding) {
    return !strcmp(fl_get_text(finding, "job"), j->name);
}

static bool is_collective_wait(const json_t *finding) {
    const char *kernel = fl_finding_function(finding);
    return fl_finding_is(finding, FL_KIND_TIMEOUT) &&
           (fl_has_prefix(kernel, "nccl") || strstr(kernel, "nvshmem"));
}

static bool may_be_cause(const job *j, const json_t *finding) {
    return is_in(j, finding) && !fl_finding_is(finding, FL_KIND_VICTIM) &&
           !is_collective_wait(finding);
}

/* Whether the device was lost, or its work never finished. Only such findings list that work. */
static bool is_fatal(const json_t *finding) {
    return fl_finding_is_error(finding) &&
           (json_object_get(finding, "work") || fl_finding_is(finding, FL_KIND_PAGE_FAULT) ||
            fl_finding_is(finding, FL_KIND_DEVICE_LOST) || fl_finding_is(finding, FL_KIND_TIMEOUT));
}

static long long start_of(const json_t *finding) {
    return fl_get_time(finding, "time") - FL_MAX(fl_get_int(finding, "age_ns"), 0);
}

static long long end_of(const json_t *finding) {
    return FL_MAX(fl_get_time(finding, "time"), fl_get_time(finding, "last_time"));
}

/* A rank may make a new device, or be started again. A CUDA process never gets its context back. */
static bool carried_on(const job *j, const json_t *cause) {
    const json_t *last = of_rank(j->processes, fl_get_int(cause, "rank"));
    bool stuck = is_fatal(cause) && fl_get_int(last, "pid") == fl_get_int(cause, "pid") &&
                 !strcmp(fl_get_text(cause, "api"), fl_api_name(FL_API_CUDA));
    return !stuck && fl_get_time(last, "last_seen") - end_of(cause) > LONGEST_DEATH_NS;
}

/* Whether `cause` had put its rank out of the job by that time. */
static bool had_stopped(const job *j, const json_t *cause, long long time) {
    long long rank = fl_get_int(cause, "rank");
    long long ended = last_seen(j, rank);
    if (carried_on(j, cause))
        return false;
    if (is_fatal(cause))
        return start_of(cause) <= time + SLACK_NS;
    if (!fl_finding_is_error(cause) || !status_of(j, rank) || !ended)
        return false;
    /* Ranks that were killed together, as by a time limit, did not kill each other. */
    bool exited = json_object_get(of_rank(j->processes, rank), "exit_status");
    return exited ? ended <= time + SLACK_NS : ended + SLACK_NS <= time;
}

static bool kept_waiting(const job *j, const json_t *cause, const json_t *wait) {
    const json_t *ranks = json_object_get(wait, "ranks");
    if (json_array_size(ranks) == 1 && fl_get_int(wait, "rank") == fl_get_int(cause, "rank"))
        return false;
    bool hung_meanwhile = fl_finding_is(cause, FL_KIND_TIMEOUT) &&
                          start_of(cause) <= end_of(wait) && start_of(wait) <= end_of(cause);
    return hung_meanwhile || had_stopped(j, cause, end_of(wait));
}

/* `did` is what the victims did, up to the mention of the guilty rank. */
static void blame(json_t *victim, const json_t *cause, const char *did) {
    json_t *ranks = fl_ranks_text(json_object_get(victim, "ranks"));
    json_t *claim = fl_finding_claim(cause);
    fl_finding_set_kind(victim, FL_KIND_VICTIM);
    if (fl_finding_is_error(cause))
        fl_set_text(victim, "severity", "warning");
    fl_set(victim, "headline",
           fl_textf("%s %s rank %lld", json_string_value(ranks), did, fl_get_int(cause, "rank")));
    fl_set(victim, "cause",
           json_pack("{s:O*, s:O*}", "id", json_object_get(cause, "id"), "rank",
                     json_object_get(cause, "rank")));
    fl_set(
        victim, "hint",
        fl_textf("start with rank %lld: %s", fl_get_int(cause, "rank"), json_string_value(claim)));
    json_decref(claim);
    json_decref(ranks);
}

static void mark_wait(const job *j, json_t *wait, const json_t *causes) {
    size_t i;
    json_t *cause;
    json_array_foreach (causes, i, cause) {
        if (!kept_waiting(j, cause, wait))
            continue;
        fl_set(wait, "message", fl_finding_claim(wait));
        blame(wait, cause, "waited in a collective for");
        return;
    }
}

/* The ranks that are victims already, or that an error of their own may have ended. */
static json_t *accounted_for(const job *j) {
    json_t *ranks = json_array();
    size_t i, k;
    json_t *finding, *rank;
    json_array_foreach (j->findings, i, finding) {
        bool ends_all = fl_finding_is(finding, FL_KIND_VICTIM) || is_fatal(finding);
        if (!is_in(j, finding) || !(ends_all || fl_finding_is_error(finding)))
            continue;
        json_array_foreach (json_object_get(finding, "ranks"), k, rank)
            if (ends_all || fl_get_int(of_rank(j->processes, fl_int(rank)), "exit_status"))
                fl_ranks_add(ranks, fl_int(rank));
    }
    return ranks;
}

static json_t *new_victim(const json_t *cause, const json_t *process) {
    json_t *victim = fl_finding_new(FL_KIND_VICTIM, FL_WARNING, FL_API_COUNT);
    fl_set_text(victim, "api", fl_get_text(cause, "api"));
    fl_set_text(victim, "message",
                "alive at that failure, and not ended by any GPU error seen there");
    fl_set(victim, "id", fl_textf("victims-of-%s", fl_get_text(cause, "id")));
    fl_set_text(victim, "time", fl_get_text(process, "last_seen"));
    fl_job_place_finding(victim, process);
    return victim;
}

/* Returns whether there were any. */
static bool add_deaths(const job *j, const json_t *cause, const json_t *others) {
    json_t *victim = NULL;
    const char *key;
    json_t *process;
    json_object_foreach (j->processes, key, process) {
        long long rank = fl_get_int(process, "rank");
        if (fl_ranks_have(others, rank) || fl_ranks_have(json_object_get(cause, "ranks"), rank) ||
            !status_of(j, rank) || !had_stopped(j, cause, last_seen(j, rank)))
            continue;
        victim = victim ? victim : new_victim(cause, process);
        fl_ranks_add(json_object_get(victim, "ranks"), rank);
    }
    if (!victim)
        return false;
    fl_set_int(victim, "count", (int64_t)json_array_size(json_object_get(victim, "ranks")));
    blame(victim, cause, "did not finish after the failure of");
    json_array_append_new(j->findings, victim);
    return true;
}

/* Only the first few can matter, and each is tried against every rank. */
static json_t *likely_causes(const job *j) {
    enum { MOST_CAUSES = 64 };
    json_t *causes = json_array();
    size_t i;
    json_t *finding;
    for (int fatal = 1; fatal >= 0; fatal--)
        json_array_foreach (j->findings, i, finding)
            if (may_be_cause(j, finding) && is_fatal(finding) == fatal &&
                json_array_size(causes) < MOST_CAUSES)
                json_array_append(causes, finding);
    return causes;
}

static void mark_victims(const job *j, bool succeeded) {
    json_t *causes = likely_causes(j);
    size_t i;
    json_t *finding;
    json_array_foreach (j->findings, i, finding)
        if (is_in(j, finding) && is_collective_wait(finding))
            mark_wait(j, finding, causes);
    json_t *others = accounted_for(j);
    json_array_foreach (causes, i, finding)
        if (succeeded || add_deaths(j, finding, others))
            break;
    json_decref(others);
    json_decref(causes);
}

static long long size_of(const json_t *by_rank) {
    json_t *any = json_object_iter_value(json_object_iter((json_t *)by_rank));
    return FL_MIN(fl_get_int(any, "world_size"), FL_MOST_RANKS);
}

static void add_missing(const job *j, json_t *report) {
    for (long long rank = 0; rank < j->size; rank++)
        if (!of_rank(j->processes, rank) && !of_rank(j->launchers, rank))
            fl_ranks_add(fl_array_at(report, "missing_ranks"), rank);
}

static void forget_conclusions(json_t *report) {
    json_t *findings = json_object_get(report, "findings");
    for (size_t i = json_array_size(findings); i--;)
        if (fl_has_prefix(fl_get_text(json_array_get(findings, i), "id"), "victims-of-"))
            json_array_remove(findings, i);
    json_object_del(report, "missing_ranks");
}

static int standing(const json_t *finding) {
    return fl_finding_is(finding, FL_KIND_VICTIM)              ? 3
           : is_fatal(finding) && !is_collective_wait(finding) ? 0
           : fl_finding_is_error(finding)                      ? 1
                                                               : 2;
}

static void put_faults_first(json_t *report) {
    json_t *ordered = json_array();
    size_t i;
    json_t *finding;
    for (int place = 0; place <= 3; place++)
        json_array_foreach (json_object_get(report, "findings"), i, finding)
            if (standing(finding) == place)
                json_array_append(ordered, finding);
    json_object_set_new(report, "findings", ordered);
}

void fl_job_conclude(json_t *report) {
    json_t *processes = index_ranks(json_object_get(report, "processes"));
    json_t *launchers = index_ranks(json_object_get(report, "launchers"));
    /* Under `srun faultline torchrun`, the ranks that count are torchrun's. */
    json_t *jobs = json_object_size(processes) ? processes : launchers;
    const json_t *status = json_object_get(report, "program_status");
    const char *name;
    json_t *by_rank;
    forget_conclusions(report);
    json_object_foreach (jobs, name, by_rank) {
        job j = {name, size_of(by_rank), json_object_get(processes, name),
                 json_object_get(launchers, name), json_object_get(report, "findings")};
        mark_victims(&j, status && !fl_int(status) && !j.launchers);
        add_missing(&j, report);
    }
    if (json_object_size(jobs))
        put_faults_first(report);
    json_decref(processes);
    json_decref(launchers);
}

void fl_job_end_launch(json_t *report, fl_rank rank, int status) {
    if (status >= 0)
        fl_set_int(report, "program_status", status);
    if (!rank.job) {
        fl_job_conclude(report);
        return;
    }
    json_t *launcher = json_object();
    fl_job_set_rank(launcher, rank);
    if (status >= 0)
        fl_set_int(launcher, "exit_status", status);
    json_array_append_new(fl_array_at(report, "launchers"), launcher);
}
