/* Holds the range analysis and the rewriter to brute force, on random kernels. FL_SEEDS sets how
 * many. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "../ptx/machine.h"
#include "../ptx/random_kernel.h"

enum { LARGEST_BUFFER = 512, MOST_SITES = 512, PATIENCE = 4000 };

typedef struct {
    uint64_t pointers[RANDOM_BUFFERS];
    uint32_t scalars[RANDOM_SCALARS];
    uint64_t context[(sizeof(fl_ptx_context) + RANDOM_BUFFERS * sizeof(fl_ptx_argument)) / 8];
} parameters;

typedef struct {
    uint64_t seed;
    char *text;
    fl_ptx_module *module;
    fl_ptx_kernel *kernel;
    const fl_ptx_info *info;
    parameters arguments;
    fl_bounds bounds[RANDOM_BUFFERS + 1]; /* by buffer */
    fl_ptx_launch launch;
    uint8_t needs[MOST_SITES];
    uint64_t failures[MOST_SITES];
    uint64_t rounds[MOST_SITES]; /* of each loop, since it was entered */
    uint64_t iterations;
    uint64_t proved_runs;
} trial;

static machine the_machine;
static _Alignas(16) uint8_t memory[RANDOM_BUFFERS][LARGEST_BUFFER];
static struct {
    uint64_t setup[sizeof(fl_ptx_setup) / 8];
    fl_ptx_channel channel;
    fl_ptx_tally tallies[MOST_SITES];
    fl_ptx_sample samples[FL_SAMPLE_COUNT];
} reports;

#define REQUIRE(t, condition)                                                              \
    do {                                                                                   \
        if (!(condition))                                                                  \
            fail_msg("%s, with seed %llu:\n%s", #condition, (unsigned long long)(t)->seed, \
                     (t)->text);                                                           \
    } while (0)

static uint64_t seed_count(uint64_t usual) {
    const char *text = getenv("FL_SEEDS");
    return text ? strtoull(text, NULL, 10) : usual;
}

static void begin(trial *t, uint64_t number) {
    fl_error err;
    uint64_t seed = number << 32;
    *t = (trial){number, random_kernel(&seed)};
    t->module = fl_ptx_open(t->text, &err);
    t->kernel = t->module ? fl_ptx_analyse(t->module, "k", &err) : NULL;
    if (!t->kernel)
        fail_msg("%s\n%s", err.text, t->text);
    t->info = fl_ptx_kernel_info(t->kernel);
    REQUIRE(t, t->info->sites.count <= MOST_SITES);
    fl_ptx_context *context = (fl_ptx_context *)t->arguments.context;
    fl_bounds by_pointer[RANDOM_BUFFERS];
    for (int i = 0; i < RANDOM_BUFFERS; i++) {
        t->arguments.pointers[i] = (uintptr_t)memory[i];
        uint32_t size = 1 + random_below(&seed, random_below(&seed, 2) ? 48 : LARGEST_BUFFER);
        t->bounds[i] = (fl_bounds){(uintptr_t)memory[i], (uintptr_t)memory[i] + size};
    }
    uint64_t tile = (uintptr_t)the_machine.shared + MACHINE_ARRAY_STRIDE;
    t->bounds[RANDOM_BUFFERS] = (fl_bounds){tile, tile + RANDOM_SHARED_SIZE};
    context->launch = 1;
    for (uint32_t i = 0; i < t->info->pointers.count; i++) {
        by_pointer[i] = t->bounds[t->info->pointers.items[i].parameter];
        context->arguments[i] = (fl_ptx_argument){
            by_pointer[i], FL_RANGE_BINDS_UP | FL_RANGE_BINDS_DOWN, by_pointer[i].start};
    }
    for (int i = 0; i < RANDOM_SCALARS; i++)
        t->arguments.scalars[i] = random_scalar(&seed);
    t->launch = (fl_ptx_launch){{1, 1, 1}, {1, 1, 1}, 0, &t->arguments, by_pointer};
    t->launch.grid[0] += random_below(&seed, 3);
    t->launch.block[0] += random_below(&seed, 8);
    t->launch.block[1] += random_below(&seed, 2);
    uint64_t lowest[RANDOM_BUFFERS];
    fl_ptx_proof proof = {t->needs, lowest};
    fl_ptx_prove(t->kernel, &t->launch, &proof);
    t->iterations = proof.iterations;
    t->launch.bounds = NULL;
}

static void end(trial *t) {
    fl_ptx_kernel_free(t->kernel);
    fl_ptx_close(t->module);
    free(t->text);
}

/* Runs a kernel on the same memory each time, and returns a hash of what it leaves there. */
static uint64_t run(trial *t, const fl_ptx_kernel *kernel, uint64_t patience) {
    machine *m = &the_machine;
    uint64_t seed = t->seed;
    for (size_t i = 0; i < sizeof memory; i += sizeof(uint32_t))
        memcpy((char *)memory + i, &(uint32_t){random_scalar(&seed)}, sizeof(uint32_t));
    memset(m->shared + MACHINE_ARRAY_STRIDE, 1, RANDOM_SHARED_SIZE);
    m->kernel = kernel;
    m->launch = t->launch;
    m->patience = patience;
    m->context = t;
    m->stopped = false;
    machine_run(m);
    return fl_hash(fl_hash(0, memory, sizeof memory), m->shared + MACHINE_ARRAY_STRIDE,
                   RANDOM_SHARED_SIZE);
}

static bool holds(fl_bounds bounds, uint64_t address, uint32_t size) {
    return address >= bounds.start && address < bounds.end && size <= bounds.end - address;
}

/* What a perfect checker does. */
static void *reach_ideally(machine *m, const fl_inst *inst, uint64_t address, uint32_t size) {
    trial *t = m->context;
    uint32_t site = t->kernel->functions.items[0]->accesses.items[inst->first_access].site;
    uint32_t buffer = buffer_of_line(inst->place->line);
    buffer = buffer == RANDOM_EITHER ? t->arguments.scalars[0] & 1 : buffer;
    bool inside = holds(t->bounds[buffer], address, size);
    REQUIRE(t, inside || (t->needs[site] & FL_NEED_BOUNDS));
    REQUIRE(t, address % size == 0 || (t->needs[site] & FL_NEED_ALIGNMENT));
    t->proved_runs += !t->needs[site];
    if (inside && address % size == 0)
        return (void *)address;
    t->failures[site]++;
    return NULL;
}

static void count_rounds(machine *m, uint32_t from, uint32_t block) {
    trial *t = m->context;
    const fl_function *f = t->kernel->functions.items[0];
    const fl_loop *loop = fl_loop_headed_by(f, block);
    if (!loop)
        return;
    t->rounds[loop->site] = fl_ptx_in_loop(f, from, loop) ? t->rounds[loop->site] + 1 : 1;
    REQUIRE(t, t->needs[loop->site] || t->rounds[loop->site] <= t->iterations);
}

static uint64_t run_ideally(trial *t) {
    the_machine.reach = reach_ideally;
    the_machine.enter = count_rounds;
    return run(t, t->kernel, PATIENCE);
}

TEST(a_check_that_was_removed_could_never_have_failed) {
    uint64_t seeds = seed_count(20000);
    uint64_t with_proofs = 0;
    uint64_t with_failures = 0;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        trial t;
        begin(&t, seed);
        run_ideally(&t);
        with_proofs += t.proved_runs > 0;
        with_failures += fl_hash(0, t.failures, sizeof t.failures) !=
                         fl_hash(0, (uint64_t[MOST_SITES]){0}, sizeof t.failures);
        end(&t);
    }
    /* Neither side of the property is empty. */
    assert_true(with_proofs > seeds / 3);
    assert_true(with_failures > seeds / 3);
}

static uint64_t locate(__attribute__((unused)) machine *m, const fl_symbol *variable) {
    return !strcmp(variable->name, FL_PTX_SETUP) ? (uintptr_t)reports.setup
                                                 : (uintptr_t)reports.tallies;
}

static void *reach_safely(machine *m, __attribute__((unused)) const fl_inst *inst, uint64_t address,
                          uint32_t size) {
    const trial *t = m->context;
    bool inside =
        holds((fl_bounds){(uintptr_t)&reports, (uintptr_t)(&reports + 1)}, address, size) ||
        holds((fl_bounds){(uintptr_t)m->local, (uintptr_t)(m + 1)}, address, size);
    for (int i = 0; i <= RANDOM_BUFFERS; i++)
        inside |= holds(t->bounds[i], address, size);
    REQUIRE(t, inside && address % size == 0);
    return (void *)address;
}

/* Copies of one line count together. Without a counter, a thread counts its failures there once. */
static void compare_counts(const trial *t, bool exact) {
    const fl_ptx_site *sites = t->info->sites.items;
    for (uint32_t i = 0; i < t->info->sites.count; i++) {
        uint64_t counted = 0;
        uint64_t failed = 0;
        for (uint32_t j = 0; !sites[i].loop && j < t->info->sites.count; j++) {
            if (!sites[j].loop && sites[j].place->line == sites[i].place->line) {
                counted += reports.tallies[j].count;
                failed += t->failures[j];
            }
        }
        REQUIRE(t, exact ? counted == failed : counted <= failed && !counted == !failed);
    }
}

static void compare_rewritten(trial *t, uint64_t expected) {
    fl_error err;
    char *text =
        fl_ptx_rewrite(t->kernel, t->needs, (fl_ptx_tuning){.hints = t->seed % 2}, &err).text;
    fl_ptx_module *module = text ? fl_ptx_open(text, &err) : NULL;
    fl_ptx_kernel *kernel = module ? fl_ptx_analyse(module, "k", &err) : NULL;
    if (!kernel)
        fail_msg("%s", err.text);
    fl_ptx_setup setup = {(uintptr_t)&reports.channel, (uintptr_t)reports.samples, 1, UINT32_MAX,
                          UINT32_MAX};
    memcpy(reports.setup, &setup, sizeof setup);
    memset(reports.tallies, 0, sizeof reports.tallies);
    the_machine.locate = locate;
    the_machine.reach = reach_safely;
    the_machine.enter = NULL;
    REQUIRE(t, run(t, kernel, 100 * PATIENCE) == expected);
    compare_counts(t, text && !strstr(text, "or.b32 %fl_k"));
    fl_ptx_kernel_free(kernel);
    fl_ptx_close(module);
    free(text);
}

TEST(rewritten_code_blocks_exactly_the_bad_accesses) {
    uint64_t seeds = seed_count(20000) / 8;
    uint64_t compared = 0;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        trial t;
        begin(&t, seed);
        uint64_t expected = run_ideally(&t);
        static const uint8_t spare[] = {0, FL_NEED_BOUNDS, FL_NEED_ALL};
        for (size_t i = 0; i < sizeof t.needs; i++)
            t.needs[i] |= spare[seed % FL_COUNT(spare)];
        if (!the_machine.stopped) {
            compare_rewritten(&t, expected);
            compared++;
        }
        end(&t);
    }
    assert_true(compared > seeds / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_check_that_was_removed_could_never_have_failed),
        cmocka_unit_test(rewritten_code_blocks_exactly_the_bad_accesses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
