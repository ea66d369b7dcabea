#include "analysis/host_stack.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "report/value.h"

/* The latest module that was recorded at this address before `event`. */
static const fl_event *find_module(const fl_process *process, const fl_event *event,
                                   uint64_t address, fl_module_event *module) {
    const fl_events *modules = &process->events[FL_EVENT_MODULE];
    for (uint32_t i = modules->count; i--;) {
        fl_event_body(&modules->items[i], module, sizeof *module);
        if (modules->items[i].body < event->body && module->start <= address &&
            address < module->end)
            return &modules->items[i];
    }
    return NULL;
}

/* The ranks of a job share their code, so each address in it is looked up once. */
static json_t *frames_at(const fl_process *process, const fl_binary *binary, uint64_t address) {
    uint64_t key = fl_hash_word(fl_binary_key(binary), address);
    json_t *frames = fl_map_get(process->frames, key);
    if (!frames) {
        frames = fl_symbols_frames(process->symbols, binary, address);
        fl_map_put(process->frames, key, frames);
    }
    return frames;
}

static json_t *resolve_stack(fl_process *process, const fl_event *event, const uint64_t *addresses,
                             size_t depth, bool whole) {
    json_t *frames = json_array();
    for (size_t i = 0; i < depth; i++) {
        /* A return address lies after its call, perhaps on the next line. */
        uint64_t address = addresses[i] - 1;
        fl_module_event module;
        const fl_event *found = find_module(process, event, address, &module);
        if (!found || (module.hidden && !whole))
            continue;
        fl_binary binary = {found->parts[FL_MODULE_PATH], found->parts[FL_MODULE_BUILD_ID],
                            found->part_sizes[FL_MODULE_BUILD_ID]};
        size_t before = json_array_size(frames);
        json_array_extend(frames, frames_at(process, &binary, address - module.bias));
        const char *function = fl_get_text(fl_array_last(frames), "function");
        if (!strcmp(function, "main"))
            break;
        /* A stripped program has no main, and a line of the C library is not its place. */
        if (fl_has_prefix(function, "__libc_start_")) {
            fl_array_truncate(frames, before);
            break;
        }
    }
    return frames;
}

static json_t *stack_of(fl_process *process, const fl_event *event, int part, bool whole) {
    uint64_t key = fl_hash(whole, event->parts[part], event->part_sizes[part]);
    json_t *frames = fl_map_get(&process->cache, key);
    if (!frames) {
        frames = resolve_stack(process, event, (const void *)event->parts[part],
                               event->part_sizes[part] / sizeof(uint64_t), whole);
        fl_map_put(&process->cache, key, frames);
    }
    return json_deep_copy(frames);
}

json_t *fl_process_stack(fl_process *process, const fl_event *event, int part) {
    return stack_of(process, event, part, false);
}

json_t *fl_process_whole_stack(fl_process *process, const fl_event *event, int part) {
    return stack_of(process, event, part, true);
}
