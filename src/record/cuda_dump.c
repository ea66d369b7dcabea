/* A dump is an ELF file whose sections are tables. They form a tree: a section's link is its
 * parent's table, and its info the row there. Newer drivers add fields at the ends of rows. */
#include "record/cuda_dump.h"

#include <string.h>

#include "base/cuda_elf.h"

#define SECTION_TYPE(number) (SHT_LOUSER + (number##U))
#define CUBIN SECTION_TYPE(7)
#define CALL_STACK SECTION_TYPE(8)
#define MULTIPROCESSORS SECTION_TYPE(11)
#define GRIDS SECTION_TYPE(12)
#define THREADS SECTION_TYPE(15)

enum { WARP_SIZE = 32 };

typedef struct {
    uint32_t id, padding, exception, error_pc_valid;
    uint64_t error_pc;
} multiprocessor_row;

typedef struct {
    uint64_t id, context, function, entry, module, parent, parameters;
    uint32_t type, origin, status, registers, grid[3], block[3];
} grid_row;

typedef struct {
    uint64_t grid;
    uint32_t index[3];
} block_row;

typedef struct {
    uint64_t error_pc;
    uint32_t id, valid_lanes, active_lanes, broken, error_pc_valid;
} warp_row;

typedef struct {
    uint64_t pc, offset;
    uint32_t lane, index[3], exception, call_depth;
} thread_row;

typedef struct {
    uint64_t offset, address;
} frame_row;

static bool read_row(const fl_elf *elf, const Elf64_Shdr *table, uint64_t index, void *row,
                     size_t size) {
    memset(row, 0, size);
    if (!table->sh_entsize || index >= table->sh_size / table->sh_entsize)
        return false;
    memcpy(row, elf->file.data + table->sh_offset + index * table->sh_entsize,
           FL_MIN(size, table->sh_entsize));
    return true;
}

/* Reads the row that a table hangs from, and moves up to that row's table. */
static bool climb(const fl_elf *elf, Elf64_Shdr *table, void *row, size_t size) {
    uint64_t index = table->sh_info;
    *table = fl_elf_section(elf, table->sh_link);
    return read_row(elf, table, index, row, size);
}

typedef struct {
    fl_elf elf;
    uint64_t grid_tables[64];
    size_t grid_table_count;
} dump_file;

static dump_file open_dump(fl_bytes bytes) {
    dump_file dump = {.elf = fl_elf_open(bytes)};
    for (uint64_t i = 0; i < dump.elf.count; i++)
        if (fl_elf_section(&dump.elf, i).sh_type == GRIDS &&
            dump.grid_table_count < FL_COUNT(dump.grid_tables))
            dump.grid_tables[dump.grid_table_count++] = i;
    return dump;
}

static void add_grid(const dump_file *dump, uint32_t device, uint64_t id, fl_cuda_culprit *c) {
    for (size_t i = 0; i < dump->grid_table_count; i++) {
        Elf64_Shdr table = fl_elf_section(&dump->elf, dump->grid_tables[i]);
        grid_row grid;
        for (uint64_t n = 0;
             table.sh_info == device && read_row(&dump->elf, &table, n, &grid, sizeof grid); n++) {
            if (grid.id == id) {
                c->has_grid = true;
                c->entry = grid.entry;
                memcpy(c->grid, grid.grid, sizeof c->grid);
                memcpy(c->block, grid.block, sizeof c->block);
            }
        }
    }
}

/* A thread's call stack lies among the sections that follow its warp's table of threads. */
static void add_callers(const fl_elf *elf, uint64_t threads, uint64_t row, fl_cuda_culprit *c) {
    for (uint64_t i = threads + 1; c->call_depth && i < elf->count; i++) {
        Elf64_Shdr table = fl_elf_section(elf, i);
        if (table.sh_type == THREADS)
            return;
        if (table.sh_type != CALL_STACK || table.sh_link != threads || table.sh_info != row)
            continue;
        frame_row frame;
        for (int n = 0; n < FL_CUDA_DUMP_CALLERS && read_row(elf, &table, n, &frame, sizeof frame);
             n++)
            c->callers[n] = frame.address;
    }
}

typedef void visitor(const fl_cuda_culprit *, void *);

static bool is_active(const warp_row *warp, const thread_row *thread) {
    return thread->lane < WARP_SIZE && warp->active_lanes >> thread->lane & 1;
}

/* A thread that traps may stop at the very instruction where the rest of its warp waits. */
static bool same_place(const warp_row *warp, const thread_row *a, const thread_row *b) {
    return a->pc == b->pc && a->exception == b->exception &&
           is_active(warp, a) == is_active(warp, b);
}

static void visit_warp(const dump_file *dump, uint64_t index, visitor *visit, void *context) {
    const fl_elf *elf = &dump->elf;
    Elf64_Shdr threads = fl_elf_section(elf, index);
    Elf64_Shdr table = threads;
    warp_row warp;
    block_row block;
    if (threads.sh_type != THREADS || !climb(elf, &table, &warp, sizeof warp) ||
        !climb(elf, &table, &block, sizeof block))
        return;
    thread_row rows[WARP_SIZE];
    uint32_t count = 0;
    uint32_t visited = 0;
    while (count < WARP_SIZE && read_row(elf, &threads, count, &rows[count], sizeof *rows))
        count++;
    for (uint32_t n = 0; n < count; n++) {
        const thread_row *thread = &rows[n];
        if (visited >> n & 1)
            continue;
        fl_cuda_culprit c = {.exception = thread->exception,
                             .trap = warp.broken && is_active(&warp, thread) && !thread->exception,
                             .has_thread = true,
                             .pc = thread->pc,
                             .call_depth = thread->call_depth};
        /* A warp runs on after most faults, so its threads' own addresses would name a wrong line.
         */
        if (c.exception && (warp.error_pc_valid || c.exception != FL_CUDA_ASSERT))
            c.pc = warp.error_pc_valid ? warp.error_pc : 0;
        else
            c.pc_is_next = c.trap || c.exception;
        for (uint32_t other = n; other < count; other++) {
            uint32_t same = same_place(&warp, thread, &rows[other]);
            c.threads += same;
            visited |= same << other;
        }
        memcpy(c.thread, thread->index, sizeof c.thread);
        memcpy(c.block_index, block.index, sizeof c.block_index);
        add_grid(dump, fl_elf_section(elf, table.sh_link).sh_info, block.grid, &c);
        add_callers(elf, index, n, &c);
        visit(&c, context);
    }
}

void fl_cuda_dump_threads(fl_bytes bytes, visitor *visit, void *context) {
    dump_file dump = open_dump(bytes);
    for (uint64_t i = 0; i < dump.elf.count; i++)
        visit_warp(&dump, i, visit, context);
}

static int weight(const fl_cuda_culprit *c) {
    return c->exception || c->trap ? 1 + (c->pc != 0) : 0;
}

static void keep_guiltiest(const fl_cuda_culprit *warp, void *context) {
    fl_cuda_culprit *best = context;
    if (weight(warp) > weight(best))
        *best = *warp;
}

bool fl_cuda_dump_fault(fl_bytes bytes, fl_cuda_culprit *culprit) {
    *culprit = (fl_cuda_culprit){0};
    fl_cuda_dump_threads(bytes, keep_guiltiest, culprit);
    /* A warp may be gone before its store fails. Its multiprocessor still knows the place. */
    fl_elf elf = fl_elf_open(bytes);
    for (uint64_t i = 0; i < elf.count; i++) {
        Elf64_Shdr table = fl_elf_section(&elf, i);
        multiprocessor_row row;
        for (uint64_t n = 0;
             table.sh_type == MULTIPROCESSORS && read_row(&elf, &table, n, &row, sizeof row); n++)
            keep_guiltiest(&(fl_cuda_culprit){.exception = row.exception,
                                              .pc = row.error_pc_valid ? row.error_pc : 0},
                           culprit);
    }
    return weight(culprit);
}

/* From the address to the end of its section. */
static fl_bytes find_code(fl_bytes cubin, uint64_t address) {
    fl_elf elf = fl_elf_open(cubin);
    for (uint64_t i = 0; i < elf.count; i++) {
        Elf64_Shdr code = fl_elf_section(&elf, i);
        if ((code.sh_flags & SHF_EXECINSTR) && code.sh_addr &&
            address - code.sh_addr < code.sh_size)
            return (fl_bytes){cubin.data + code.sh_offset + (address - code.sh_addr),
                              code.sh_size - (address - code.sh_addr)};
    }
    return (fl_bytes){0};
}

fl_bytes fl_cuda_dump_cubin(fl_bytes dump, uint64_t address) {
    fl_elf elf = fl_elf_open(dump);
    for (uint64_t i = 0; i < elf.count; i++) {
        Elf64_Shdr image = fl_elf_section(&elf, i);
        fl_bytes cubin = fl_elf_contents(&elf, image);
        if (image.sh_type == CUBIN && find_code(cubin, address).size)
            return cubin;
    }
    return (fl_bytes){0};
}

bool fl_cuda_dump_code(fl_bytes dump, uint64_t address, void *out, size_t size) {
    fl_bytes code = find_code(fl_cuda_dump_cubin(dump, address), address);
    if (!code.data || code.size < size)
        return false;
    memcpy(out, code.data, size);
    return true;
}
