#include "ptx/fatbin.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "base/text.h"
#include "ptx/cubin.h"

#define CUBIN_MAGIC "\177ELF"
#define WRAPPER_MAGIC "\xb1\x43\x62\x46"
#define FATBIN_MAGIC "\x50\xed\x55\xba"

enum { LINKED_WRAPPER = 2 };
enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2 };
/* Libraries pack cubins of many megabytes, too slow to unpack on the chance of finding PTX. */
enum { LARGEST_PACKED_CUBIN = 1 << 20 };
enum { LZ4 = 0x2000, ZSTD = 0x8000, ONE_ARCHITECTURE = 0x100000, ONE_FAMILY = 0x200000 };

typedef struct {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *parts; /* in the version for linked code */
} wrapper;

typedef struct {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
} header;

typedef struct {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
    uint32_t packed_size, options, isa_version, architecture, name, name_size;
    uint64_t flags, reserved, unpacked_size;
} entry_header;

typedef struct {
    entry_header h;
    const char *payload; /* NULL for no entry */
} entry;

fl_image fl_image_at(const void *image) {
    bool wrapped = fl_has_prefix(image, WRAPPER_MAGIC);
    const wrapper *outer = image;
    const void *const *parts = wrapped && outer->version == LINKED_WRAPPER ? outer->parts : NULL;
    if (wrapped)
        image = outer->fatbin;
    if (image && fl_has_prefix(image, FATBIN_MAGIC)) {
        header h;
        memcpy(&h, image, sizeof h);
        return (fl_image){image, h.header_size + h.size, wrapped, parts};
    }
    if (wrapped)
        return (fl_image){image};
    return (fl_image){image,
                      fl_has_prefix(image, CUBIN_MAGIC) ? fl_cubin_size(image) : strlen(image)};
}

static bool runs_on(const entry_header *h, uint32_t architecture) {
    if (h->flags & ONE_ARCHITECTURE)
        return h->architecture == architecture;
    bool same_family = h->architecture / 10 == architecture / 10;
    return h->architecture <= architecture &&
           (same_family || (h->kind == ENTRY_PTX && !(h->flags & ONE_FAMILY)));
}

/* The driver prefers the newest code that runs, and among equals the most specific. */
static uint64_t rank(const entry_header *h) {
    return 4ULL * h->architecture + (h->flags & ONE_ARCHITECTURE ? 2 : !!(h->flags & ONE_FAMILY));
}

/* The best entry of a kind, or the one of exactly the rank `only` if that is not 0. */
static bool choose(const fl_image *image, uint16_t kind, uint32_t architecture, uint64_t only,
                   entry *best) {
    header h;
    *best = (entry){0};
    if (image->size < sizeof h)
        return false;
    memcpy(&h, image->data, sizeof h);
    if (h.header_size > image->size || h.size > image->size - h.header_size)
        return false;
    const char *at = (const char *)image->data + h.header_size;
    for (uint64_t left = h.size; left;) {
        entry_header e;
        if (left < sizeof e)
            return false;
        memcpy(&e, at, sizeof e);
        if (e.header_size < sizeof e || e.header_size > left || e.size > left - e.header_size)
            return false;
        if (e.kind == kind && runs_on(&e, architecture) &&
            (only ? rank(&e) == only : !best->payload || rank(&e) > rank(&best->h)))
            *best = (entry){e, at + e.header_size};
        at += e.header_size + e.size;
        left -= e.header_size + e.size;
    }
    return true;
}

static char *unpack(const entry *e, fl_error *err) {
    bool packed = e->h.flags & (LZ4 | ZSTD);
    uint64_t size = packed ? e->h.unpacked_size : e->h.size;
    if (size > FL_PTX_LARGEST_TEXT) {
        fl_error_set(err, "the module's PTX is larger than 1 GiB");
        return NULL;
    }
    char *text = calloc(1, size + 1);
    bool whole = text && (!packed || e->h.packed_size <= e->h.size);
    if (whole && (e->h.flags & ZSTD))
        whole = ZSTD_decompress(text, size, e->payload, e->h.packed_size) == size;
    else if (whole && packed)
        whole =
            LZ4_decompress_safe(e->payload, text, (int)e->h.packed_size, (int)size) == (int)size;
    else if (whole)
        memcpy(text, e->payload, size);
    if (whole)
        return text;
    free(text);
    fl_error_set(err, "the module's PTX cannot be unpacked");
    return NULL;
}

static char *carried_ptx(const entry *cubin) {
    fl_error ignored;
    if (!(cubin->h.flags & (LZ4 | ZSTD)))
        return fl_cubin_ptx(cubin->payload, cubin->h.size, &ignored);
    char *code = cubin->h.unpacked_size <= LARGEST_PACKED_CUBIN ? unpack(cubin, &ignored) : NULL;
    char *text = code ? fl_cubin_ptx(code, cubin->h.unpacked_size, &ignored) : NULL;
    free(code);
    return text;
}

static bool starts_with(const fl_image *image, const char *magic) {
    return image->size >= 4 && !memcmp(image->data, magic, 4);
}

char *fl_image_ptx(const fl_image *image, uint32_t architecture, fl_error *err) {
    if (starts_with(image, CUBIN_MAGIC))
        return fl_cubin_ptx(image->data, image->size, err);
    if (image->size && !starts_with(image, FATBIN_MAGIC))
        return unpack(&(entry){{.size = image->size}, image->data}, err);
    entry cubin = {0};
    entry ptx = {0};
    if (image->size && !(choose(image, ENTRY_CUBIN, architecture, 0, &cubin) &&
                         choose(image, ENTRY_PTX, architecture, 0, &ptx))) {
        fl_error_set(err, "the module's fatbin is damaged");
        return NULL;
    }
    bool any = ptx.payload;
    /* PTX for another __CUDA_ARCH__ than the machine code's may be another program. */
    if (cubin.payload)
        choose(image, ENTRY_PTX, architecture, rank(&cubin.h), &ptx);
    if (ptx.payload)
        return unpack(&ptx, err);
    char *text = cubin.payload ? carried_ptx(&cubin) : NULL;
    if (!text)
        fl_error_set(err, any ? "the module's PTX is for another architecture than its machine code"
                              : "no PTX in this module");
    return text;
}
