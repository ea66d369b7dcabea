#include "probe/common/guest.h"

#include <signal.h>

#include "base/hash.h"
#include "record/settings.h"

void fl_break_on_error(void) {
    static atomic_flag raised = ATOMIC_FLAG_INIT;
    if (!fl_settings_get()->break_on_error || atomic_flag_test_and_set(&raised))
        return;
    sigset_t trap;
    sigset_t before;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    pthread_sigmask(SIG_UNBLOCK, &trap, &before);
    raise(SIGTRAP);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void fl_record_unchecked(const fl_unchecked *unchecked) {
    uint64_t key = fl_hash_string(unchecked->event.shader, unchecked->reason);
    if (fl_record_first_time(fl_hash_string(key, unchecked->function)))
        fl_record(
            &(fl_new_event){FL_EVENT_UNCHECKED, FL_BODY(unchecked->event),
                            .parts = {[FL_UNCHECKED_FUNCTION] = fl_text_part(unchecked->function),
                                      [FL_UNCHECKED_SHADER] = fl_text_part(unchecked->shader_name),
                                      [FL_UNCHECKED_REASON] = fl_text_part(unchecked->reason),
                                      [FL_UNCHECKED_REMEDY] = fl_text_part(unchecked->remedy)}});
}

fl_coverage_event *fl_record_coverage(const fl_coverage_event *coverage) {
    if (!fl_record_first_time(fl_hash_word(coverage->shader, FL_EVENT_COVERAGE)))
        return NULL;
    return fl_record(&(fl_new_event){FL_EVENT_COVERAGE, FL_BODY(*coverage)});
}

fl_tally_event *fl_record_tally(uint64_t site) {
    fl_tally_event tally = {site};
    return fl_record(&(fl_new_event){FL_EVENT_TALLY, .finding = true, FL_BODY(tally)});
}
