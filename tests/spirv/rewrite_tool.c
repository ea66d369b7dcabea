/* rewrite_tool.c: runs the rewriter on a file, for the tests and for reading what it emits.
 *
 * usage: rewrite_tool IN OUT [unusual]
 * Rewrites the first entry point, writes OUT if the module changed, and prints a line of JSON. */
#include <stdio.h>
#include <stdlib.h>

#include "pipeline.h"

static uint32_t words[FL_SPV_LARGEST_MODULE / 4 + 1];

/* Those whose every site is proved. */
static void print_proved_lines(const fl_spv_result *result) {
    enum { LINES = 1 << 12, PROVED = 1, CHECKED = 2 };
    static uint8_t lines[LINES];
    FL_EACH (site, result->sites)
        lines[site->place.line % LINES] |= site->proved ? PROVED : CHECKED;
    printf("}, \"proved\": [");
    for (int line = 0, count = 0; line < LINES; line++)
        if (lines[line] == PROVED)
            printf("%s%d", count++ ? ", " : "", line);
    printf("]");
}

int main(int argc, char **argv) {
    FILE *in = argc >= 3 ? fopen(argv[1], "rb") : NULL;
    if (!in)
        return 2;
    size_t size = fread(words, 1, sizeof words - 4, in);
    fclose(in);
    fl_spv_options options = options_for(words, size / 4, argc > 3);
    fl_spv_result result;
    fl_spv_rewrite(words, size, &options, &result);

    uint32_t in_buffers = 0;
    FL_EACH (site, result.sites)
        in_buffers += site->width && site->check <= FL_SPV_CHECK_POINTER;
    printf("{\"failure\": \"%s\", \"sites\": %u, \"in_buffers\": %u, \"gaps\": {",
           result.failure ? result.failure : "", result.sites.count, in_buffers);
#define PRINT_GAP(id, reason, remedy) \
    printf("%s\"" #id "\": %u", FL_SPV_GAP_##id ? ", " : "", result.gaps[FL_SPV_GAP_##id]);
    FL_SPV_GAPS(PRINT_GAP)
    print_proved_lines(&result);
    puts("}");
    FILE *out = result.words ? fopen(argv[2], "wb") : NULL;
    bool written = out && fwrite(result.words, 4, result.word_count, out) == result.word_count;
    if (out)
        fclose(out);
    int status = result.words && !written ? 2 : 0;
    free(result.words);
    fl_arena_release(&result.arena);
    return status;
}
