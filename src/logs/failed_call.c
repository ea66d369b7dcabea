#include "logs/failed_call.h"

#include "logs/host_stack.h"
#include "logs/recovery.h"
#include "logs/traceback.h"

enum { OUT_OF_DATE = -1000001004, UNHANDLED_CUDA_ERROR = 1 };

fl_verdict fl_call_verdict(fl_found_code found) {
    fl_verdict verdict = fl_code_verdict(found.family, found.code);
    bool is_library = found.family != &fl_cuda_codes && found.family != &fl_vulkan_codes;
    verdict.firmness = is_library ? FL_VAGUE : FL_PLAIN_VERDICT;
    verdict.follows = verdict.fatal || (is_library && found.code->aftermath == FL_DEPENDS);
    return verdict;
}

/* "CUDA error: " before words that no table knows. */
static bool states_a_failure(const fl_message *m) {
    fl_fields found;
    found.present = 0;
    if (m->parts & CALL_FAILED)
        return true;
    if ((m->parts & ~(PLACE | SOURCE)) != LEAD || !fl_match(m->first_end, " : %sM{@|$}", &found))
        return false;
    fl_slice first = fl_field(&found, FL_WORDS);
    return first.at && first.at < m->sentences[0].end && !fl_is_digit(*first.at) &&
           !fl_is_one_of(*first.at, "{%") &&
           !fl_match(first.at, "{no@|none|not found|ok@|off@|on@|false|true|%s_success|success}",
                     NULL);
}

static bool is_of_library(const fl_message *m, const fl_call_words *words) {
    return fl_mentions(m->sentences[0], "{cublas|cudnn|cufft|cusparse|cusolver|curand}") ||
           (words->call.at && *words->call.at == 'n');
}

static fl_found_code code_numbered(const fl_message *m, const fl_call_words *words,
                                   int64_t number) {
    fl_found_code found = {words->meaning & FL_WORD_VULKAN ? &fl_vulkan_codes : &fl_cuda_codes};
    if (!is_of_library(m, words)) {
        found.code = fl_code_numbered(found.family, number);
        found.code = found.code ? found.code : fl_old_cuda_code(number);
    }
    return found;
}

static void judge_by_number(fl_message *m, const fl_call_words *words) {
    fl_found_code found = code_numbered(m, words, m->number);
    if (m->number == 0 || (found.family == &fl_vulkan_codes) != (m->number < 0))
        return;
    if (found.code ? found.code->aftermath == FL_NOT_AN_ERROR
                   : m->parts & RETURNED && !is_of_library(m, words))
        return;
    m->verdict = found.code ? fl_call_verdict(found) : (fl_verdict){.title = "a call failed"};
}

/* The texts are CUDA's, but others use some of them. */
static void settle_api(fl_message *m, uint32_t meaning) {
    bool is_cuda = meaning & FL_WORD_CUDA || !(meaning & FL_WORD_APIS);
    if (m->verdict.family && m->verdict.family != &fl_vulkan_codes && !is_cuda &&
        !(m->parts & NAME))
        m->verdict = (fl_verdict){m->verdict.kind, m->verdict.code->text, .fatal = m->verdict.fatal,
                                  .follows = m->verdict.follows};
    m->api = m->verdict.family          ? m->verdict.family->api
             : meaning & FL_WORD_VULKAN ? "vulkan"
             : is_cuda                  ? "cuda"
                                        : NULL;
}

static bool is_routine(const fl_message *m, uint32_t meaning) {
    const fl_code *code = m->verdict.code;
    if (code && code->aftermath == FL_NOT_AN_ERROR)
        return !code->number || m->parts & RETURNED || !(m->parts & (LEAD | CALL_FAILED));
    return code && code->number == OUT_OF_DATE &&
           (meaning & FL_WORD_RECOVERS ||
            !fl_mentions(m->sentences[0], "{fail|fatal|panic|what|assert|error@}"));
}

/* As in TensorRT's "Error Code 1: Cuda Runtime (...)", or a logger's "ERROR 4411 CUDA error". */
static bool is_anothers_number(const fl_message *m, fl_slice digits) {
    const fl_code *code = m->verdict.code;
    bool is_led = m->parts & LEAD && !(digits.at && digits.at < m->text.at);
    return code && !is_led && !(m->parts & NUMBER) && code->number != m->number &&
           code != fl_old_cuda_code(m->number);
}

/* "backend.cu:74: CUDA error" closes a fuller message, or is all that there is. */
static bool is_last_word(const fl_message *m, const fl_window *window) {
    enum { NEARBY = 12 };
    const fl_line *from = m->first - window->lines > NEARBY ? m->first - NEARBY : window->lines;
    const fl_line *to = window->end - m->first > NEARBY ? m->first + NEARBY : window->end;
    return m->parts == LEAD && fl_ends_with((fl_slice){m->first->at, m->text.at}, ": ") &&
           fl_match(m->text.at, "CUDA error$", NULL) &&
           !fl_find((fl_slice){from->at, to->at}, "CUDA error:", NULL).at;
}

/* A program that was only warned goes on, but one that could not start the API has no GPU. */
static bool goes_on(const fl_message *m, uint32_t meaning) {
    const fl_code *code = m->verdict.code;
    if (m->verdict.fatal)
        return false;
    for (uint32_t i = 0; meaning & FL_WORD_RECOVERS && i < m->sentence_count; i++)
        if (fl_tells_of_recovery(m->sentences[i], m->text.at))
            return true;
    return meaning & FL_WORD_WARNS && code && code->aftermath != FL_NO_CONTEXT &&
           !fl_mentions(m->sentences[0], "CUDA initialization");
}

static inline fl_call_words words_of(const fl_message *m) {
    fl_call_words words = {.call = fl_field(&m->fields, FL_CALL)};
    for (uint32_t i = 0; i < m->sentence_count; i++)
        fl_read_call_words(m->sentences[i], &words);
    return words;
}

static bool wraps(const fl_verdict *outer, const fl_verdict *inner) {
    return outer->code && outer->family == &fl_nccl_codes &&
           outer->code->number == UNHANDLED_CUDA_ERROR && inner->family == &fl_cuda_codes;
}

/* A later line may repeat the code. It may also give one that is still lacking, if it is close and
 * has no call, exception or API of its own. */
static bool stands_apart(const fl_message *m, const fl_hit *hit) {
    enum { CLOSE = 2 };
    const fl_verdict *later = &hit->verdict;
    if (hit->line == m->last || (later->code && later->code == m->verdict.code) ||
        wraps(&m->verdict, later) || wraps(later, &m->verdict))
        return false;
    fl_call_words words = words_of(m);
    const fl_code *code = m->verdict.code;
    if (!code && (m->numbered || words.number.at))
        code = code_numbered(m, &words, m->numbered ? m->number : fl_number(words.number, 10)).code;
    if (code && code == later->code)
        return false;
    fl_call_words own = {0};
    fl_read_call_words(fl_sentence(hit), &own);
    bool is_vulkan = words.meaning & FL_WORD_VULKAN;
    return m->verdict.firmness >= FL_PLAIN_VERDICT || (code && hit->part == NAME) ||
           hit->line - m->last > CLOSE || fl_exception_in(fl_sentence(hit)) ||
           (own.call.at && !fl_equal(own.call, words.call)) ||
           (later->family && is_vulkan != (later->family == &fl_vulkan_codes));
}

static bool finish(fl_message *m, const fl_window *window) {
    fl_call_words words = words_of(m);
    if (!m->numbered && words.number.at) {
        m->numbered = true;
        m->number = fl_number(words.number, 10);
    }
    if (m->verdict.firmness == FL_NO_VERDICT && m->numbered)
        judge_by_number(m, &words);
    else if (m->verdict.firmness == FL_NO_VERDICT &&
             (states_a_failure(m) || is_last_word(m, window)))
        m->verdict = (fl_verdict){.title = "a call failed"};
    if (m->verdict.firmness == FL_NO_VERDICT || is_routine(m, words.meaning))
        return false;
    m->numbered &= m->number != 0 && !is_anothers_number(m, words.number);
    m->verdict.warning = goes_on(m, words.meaning);
    settle_api(m, words.meaning);
    fl_put(&m->fields, FL_CALL, words.call);
    fl_put(&m->fields, FL_WORDS,
           m->sentences[fl_ends_with(m->sentences[0], ":") ? m->sentence_count - 1 : 0]);
    fl_add_host_stack(m, window);
    return true;
}

const fl_topic fl_failed_call = {
    .reach = 6, .yields = true, .stands_apart = stands_apart, .finish = finish};
