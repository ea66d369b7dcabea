/* findings.c: joins a shader's sample to the command, the descriptor and the source. */
#include "probe/vulkan/collector.h"
#include "probe/vulkan/commands.h"

static const fl_access_type access_types[] = {[FL_SPV_READ] = FL_ACCESS_READ,
                                              [FL_SPV_WRITE] = FL_ACCESS_WRITE,
                                              [FL_SPV_ATOMIC_ACCESS] = FL_ACCESS_ATOMIC};

static void record_sources(const fl_vk_shader *shader) {
    fl_source_event event = {shader->hash};
    if (!fl_record_first_time(fl_hash_word(shader->hash, FL_EVENT_SOURCE)))
        return;
    FL_EACH (source, shader->info.sources)
        if (source->text)
            fl_record(&(fl_new_event){FL_EVENT_SOURCE, FL_BODY(event),
                                      .parts = {[FL_SOURCE_FILE] = fl_text_part(source->file),
                                                [FL_SOURCE_TEXT] = fl_text_part(source->text)}});
}

/* The shader's arithmetic has 32 bits. The outermost index is taken as signed and scaled again
 * here, which leaves a small signed remainder. */
static void find_offset(const fl_spv_site *site, const fl_channel_sample *sample,
                        fl_access_event *event) {
    int64_t known = site->base + (int64_t)(int32_t)sample->index * site->stride;
    event->offset = known + (int32_t)(sample->end - site->width - (uint32_t)known);
    if (!site->wide_index || sample->index - INT32_MAX > 1)
        event->known |= FL_KNOWN_OFFSET;
}

static const fl_vk_command *find_command(fl_vk_device *device, const fl_channel_sample *sample) {
    VkDeviceAddress record = (uint64_t)sample->record[1] << 32 | sample->record[0];
    const fl_vk_chunk *chunk = fl_vk_chunk_at(device, record);
    const fl_vk_command *command = chunk ? chunk->commands : NULL;
    while (command && command->record != record)
        command = command->next;
    return command;
}

static const fl_vk_buffer *find_buffer(fl_vk_device *device, const fl_vk_bound_set *bound,
                                       fl_access_event *event) {
    fl_vk_set *set = fl_vk_resolve_set(device, bound);
    uint32_t count = 1;
    const fl_vk_descriptor *descriptor =
        fl_vk_descriptors_at(set, event->binding, event->element, &count);
    const fl_vk_binding *binding =
        descriptor ? fl_vk_find_binding(set->layout, event->binding) : NULL;
    if (!binding || event->element >= binding->count)
        return NULL;
    /* The shader's size is rounded down to its narrowest access. A larger difference means that
     * the descriptor has changed since. */
    const fl_vk_buffer *buffer =
        descriptor->size - event->size < 4 ? fl_vk_find(device, BUFFER, descriptor->buffer) : NULL;
    if (!buffer)
        return NULL;
    event->known |= FL_KNOWN_BUFFER;
    event->size = descriptor->size;
    event->buffer_size = buffer->size;
    event->buffer_offset = descriptor->offset;
    if (bound->dynamic_offsets && fl_vk_is_dynamic(binding->type))
        event->buffer_offset += bound->dynamic_offsets[binding->first_dynamic + event->element];
    return buffer;
}

static void add_command(fl_vk_device *device, const fl_vk_shader *shader,
                        const fl_vk_command *command, fl_access_event *event, fl_part *parts) {
    const fl_vk_bound *bound = command->bound;
    const char *owner = fl_vk_name(fl_map_get(&device->objects, bound->owners[shader->stage]));
    if (!shader->untracked && event->set < bound->set_count)
        parts[FL_ACCESS_BUFFER_NAME] =
            fl_text_part(fl_vk_name(find_buffer(device, &bound->sets[event->set], event)));
    if (!shader->name)
        parts[FL_ACCESS_SHADER_NAME] = fl_text_part(owner);
    parts[FL_ACCESS_LABEL] = fl_text_part(fl_vk_label_of(command));
    parts[FL_ACCESS_COMMAND] = fl_text_part(command->name);
    parts[FL_ACCESS_BATCH_NAME] = fl_text_part(fl_vk_name(command->owner));
    parts[FL_ACCESS_STACK] = fl_stack_part(command->stack);
    event->command_index = command->index;
    event->known |= command->has_grid ? FL_KNOWN_GRID : 0;
    memcpy(event->grid, command->grid, sizeof event->grid);
}

void fl_vk_record_sample(fl_vk_device *device, const fl_vk_shader *shader,
                         const fl_channel_sample *sample, uint64_t key) {
    const fl_spv_site *site = &shader->info.sites.items[sample->site];
    const fl_spv_buffer *buffer = &shader->info.buffers.items[site->buffer];
    fl_access_event event = {
        .site = key,
        .shader = shader->hash,
        .size = sample->size,
        .api = FL_API_VULKAN,
        .kind = FL_KIND_OOB_GLOBAL,
        .access = access_types[site->access],
        .stage = shader->stage,
        .known = FL_KNOWN_BINDING | (buffer->arrayed ? FL_KNOWN_ELEMENT : 0) |
                 (shader->info.names_invocation ? FL_KNOWN_INVOCATION : 0),
        .width = site->width,
        .line = site->place.line,
        .column = site->place.column,
        .instruction = site->instruction,
        .set = buffer->set,
        .binding = buffer->binding,
        .element = sample->element,
    };
    memcpy(event.invocation, sample->invocation, sizeof event.invocation);
    find_offset(site, sample, &event);
    fl_new_event record = {
        FL_EVENT_ACCESS, .finding = true, FL_BODY(event),
        .parts = {[FL_ACCESS_FUNCTION] = fl_text_part(site->place.function ? site->place.function
                                                                           : shader->entry_point),
                  [FL_ACCESS_FILE] = fl_text_part(site->place.file),
                  [FL_ACCESS_SHADER_NAME] = fl_text_part(shader->name),
                  [FL_ACCESS_VARIABLE] = fl_text_part(buffer->name)}};
    const fl_vk_command *command = find_command(device, sample);
    if (command)
        add_command(device, shader, command, &event, record.parts);
    record_sources(shader);
    fl_record(&record);
}
