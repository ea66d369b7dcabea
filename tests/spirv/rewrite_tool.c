/* rewrite_tool.c: runs the rewriter on a file, for the tests and for reading what it emits.
 *
 * usage: rewrite_tool IN OUT [CHANNEL_OFFSET]
 * Rewrites the first entry point, writes OUT if the module changed, and prints a line of JSON. */
#include <spirv/unified1/spirv.h>
#include <stdio.h>
#include <stdlib.h>

#include "spirv/rewrite.h"

static uint32_t words[FL_SPV_LARGEST_MODULE / 4 + 1];

static void find_entry_point(size_t count, fl_spv_options *options) {
    for (size_t at = 5; at + 3 < count && words[at] >> 16; at += words[at] >> 16) {
        if ((words[at] & 0xffff) == SpvOpEntryPoint) {
            options->model = words[at + 1];
            options->entry_point = (const char *)&words[at + 3];
            return;
        }
    }
}

int main(int argc, char **argv) {
    FILE *in = argc >= 3 ? fopen(argv[1], "rb") : NULL;
    if (!in)
        return 2;
    size_t size = fread(words, 1, sizeof words - 4, in);
    fclose(in);
    fl_spv_options options = {"main",
                              SpvExecutionModelGLCompute,
                              .columns = 1,
                              .allow_early_tests = true,
                              .channel_offset =
                                  argc > 3 ? (uint32_t)strtoul(argv[3], NULL, 10) : 120,
                              .channel_is_shared = argc > 3};
    find_entry_point(size / 4, &options);
    fl_spv_result result;
    fl_spv_rewrite(words, size, &options, &result);

    uint32_t proved = 0;
    FL_EACH (site, result.sites)
        proved += site->proved;
    printf("{\"model\": %u, \"failure\": \"%s\", \"sites\": %u, \"proved\": %u, \"gaps\": {",
           options.model, result.failure ? result.failure : "", result.sites.count, proved);
#define PRINT_GAP(id, reason, remedy) \
    printf("%s\"" #id "\": %u", FL_SPV_GAP_##id ? ", " : "", result.gaps[FL_SPV_GAP_##id]);
    FL_SPV_GAPS(PRINT_GAP)
    puts("}}");
    FILE *out = result.words ? fopen(argv[2], "wb") : NULL;
    bool written = out && fwrite(result.words, 4, result.word_count, out) == result.word_count;
    if (out)
        fclose(out);
    int status = result.words && !written ? 2 : 0;
    free(result.words);
    fl_arena_release(&result.arena);
    return status;
}
