#include "logs/call_site.h"

/* "error: 700", "code=2(", "(error 719)", but not "failed 3 times", "error 0x1f" or a date. */
static fl_slice number_after(const char *at, const char *end) {
    for (int signs = 0; signs < 4 && at < end && fl_is_one_of(*at, " :=#(['\""); signs++)
        at++;
    fl_slice number = {at, at + (*at == '-')};
    if (!fl_is_digit(*number.end))
        return (fl_slice){0};
    while (fl_is_digit(*number.end))
        number.end++;
    bool goes_on =
        fl_is_word(*number.end) ||
        (fl_is_one_of(*number.end, "./,:-") && fl_is_digit(number.end[1])) ||
        (*number.end == ' ' &&
         (fl_match(number.end, " {times|bytes|devices|cards|ms@|GPUs|of@|%d_:%d_:}", NULL) ||
          fl_match(number.at, "1 {device|card|GPU}@", NULL)));
    return goes_on ? (fl_slice){0} : number;
}

/* The C++ bindings name a call as vk::Queue::submit. */
static fl_slice qualified_call(fl_slice word) {
    fl_slice call = word;
    fl_slice last = word;
    while (call.end[0] == ':' && call.end[1] == ':' && fl_is_letter(call.end[2]))
        call.end = (last = fl_word_at(call.end + 2)).end;
    return last.at > word.at && !fl_is_upper(*last.at) ? call : (fl_slice){0};
}

static void read_word(fl_slice sentence, fl_slice word, fl_call_words *words) {
    if (fl_is_one_of(word.at[-1], "/\\") || fl_is_one_of(*word.end, "/\\"))
        return;
    uint32_t api = fl_call_meaning(word);
    uint32_t meaning = api ? api : fl_word_meaning(word);
    if (fl_ends_with(word, "Error") && !api)
        meaning |= FL_WORD_FAILURE | FL_WORD_NUMBERS;
    if (fl_starts_with(word, "CUDA") || fl_starts_with(word, "cuda_") ||
        fl_starts_with(word, "ggml_cuda"))
        meaning |= FL_WORD_CUDA;
    words->meaning |= meaning;
    if (!words->call.at && api && !(word.end[0] == '.' && fl_is_letter(word.end[1])))
        words->call = word;
    if (!words->call.at && meaning & FL_WORD_VULKAN && *word.end == ':' && *word.at == 'v')
        words->call = qualified_call(word);
    if (!words->number.at && meaning & FL_WORD_NUMBERS)
        words->number = number_after(word.end, sentence.end);
}

void fl_read_call_words(fl_slice sentence, fl_call_words *words) {
    for (const char *at = sentence.at; at < sentence.end; at++) {
        if (fl_is_word(*at)) {
            fl_slice word = fl_word_at(at);
            if (!fl_is_digit(*at))
                read_word(sentence, word, words);
            at = word.end;
        }
    }
}

fl_slice fl_call_before(fl_slice sentence, const char *end) {
    for (int depth = 0; end > sentence.at; end--) {
        depth += (end[-1] == ')') - (end[-1] == '(');
        if (depth <= 0 && !fl_is_one_of(end[-1], " :`'\"("))
            break;
    }
    fl_slice word = fl_word_before(end);
    return fl_length(word) && fl_call_meaning(word) ? word : (fl_slice){0};
}
