/* texels.c: the test that a store or an atomic is inside its image or texel buffer. */
#include "spirv/channel_code.h"

enum { CUBE_FACES = 6 };

static fl_id to_uint32(fl_spv_builder *b, fl_id value, uint32_t index) {
    const fl_spv_inst *type = fl_spv_type_of(b->m, value);
    return fl_spv_as_uint(b, type->op == SpvOpTypeVector
                                 ? fl_spv_op(b, SpvOpCompositeExtract, type->args[0], value, index)
                                 : value);
}

/* Returns how many dimensions there are. */
static uint32_t emit_extent(fl_spv_builder *b, fl_id image, fl_id *extent) {
    fl_spv_module *m = b->m;
    const fl_spv_inst *type = fl_spv_type_of(m, image);
    SpvDim dim = type->args[1];
    uint32_t count = dim == SpvDim3D
                         ? 3
                         : (dim == SpvDim1D || dim == SpvDimBuffer ? 1 : 2) + (type->args[3] != 0);
    fl_spv_add_capability(m, SpvCapabilityImageQuery);
    fl_id size = fl_spv_op(b, SpvOpImageQuerySize, fl_spv_uints(m, count), image);
    for (uint32_t i = 0; i < count; i++)
        extent[i] = to_uint32(b, size, i);
    if (dim != SpvDimCube)
        return count;
    extent[2] =
        fl_spv_math_n(b, SpvOpIMul, count == 3 ? extent[2] : fl_spv_number(m, 1), CUBE_FACES);
    return 3;
}

static fl_id image_type(fl_spv_module *m, const fl_spv_path *path) {
    fl_id type = fl_spv_pointee_of(m, path->root->result);
    return path->indices.count ? fl_spv_def(m, type)->args[0] : type;
}

bool fl_spv_is_texel_buffer(fl_spv_module *m, const fl_spv_address *address) {
    return fl_spv_def(m, image_type(m, &address->path))->args[1] == SpvDimBuffer;
}

/* Programs forget to mark an index as not uniform. lavapipe takes that in a store, but cannot
 * compile it in a query. */
bool fl_spv_can_measure(fl_spv_module *m, const fl_spv_address *address) {
    return !m->options->eager_loads || !fl_spv_path_varies(m, &address->path) ||
           fl_spv_has_capability(m, SpvCapabilityShaderNonUniform);
}

static fl_id load_image(fl_spv_builder *b, const fl_spv_inst *access) {
    fl_spv_module *m = b->m;
    fl_spv_path path = fl_spv_address_of(m, access).path;
    fl_id type = image_type(m, &path);
    path.non_uniform |= m->options->eager_loads && fl_spv_path_varies(m, &path);
    fl_id image =
        fl_spv_load(b, fl_spv_emit_path(b, fl_spv_pointer(m, SpvStorageClassUniformConstant, type),
                                        path.root->result, &path));
    if (path.non_uniform)
        fl_spv_decorate(m, image, SpvDecorationNonUniform);
    return image;
}

fl_id fl_spv_emit_texel_test(fl_spv_builder *b, const fl_spv_inst *access, fl_spv_texel *texel) {
    fl_spv_module *m = b->m;
    const fl_spv_inst *holder =
        access->op == SpvOpImageWrite ? access : fl_spv_origin(m, access->args[0]);
    fl_id coordinates = holder->args[1];
    fl_id image = load_image(b, access);
    texel->dimensions = emit_extent(b, image, texel->extent);
    fl_id ok = fl_spv_truth(m, true);
    for (uint32_t i = 0; i < texel->dimensions; i++) {
        texel->at[i] = to_uint32(b, coordinates, i);
        fl_spv_require(b, &ok, SpvOpULessThan, texel->at[i], texel->extent[i]);
    }
    /* Only a null descriptor has no width. */
    return fl_spv_math(b, SpvOpLogicalOr, ok, fl_spv_math_n(b, SpvOpIEqual, texel->extent[0], 0));
}

static fl_id pack(fl_spv_builder *b, const fl_id *words) {
    fl_id half = fl_spv_number(b->m, 16);
    return fl_spv_op(b, SpvOpBitFieldInsert, fl_spv_uint(b->m), words[0], words[1], half, half);
}

/* A coordinate that does not fit in 16 bits becomes the nearest that does. */
static fl_id narrow(fl_spv_builder *b, fl_id value) {
    fl_id least = fl_spv_number(b->m, (uint32_t)INT16_MIN);
    fl_id most = fl_spv_number(b->m, INT16_MAX);
    value = fl_spv_select(b, fl_spv_math(b, SpvOpSLessThan, value, least), least, value);
    return fl_spv_select(b, fl_spv_math(b, SpvOpSLessThan, most, value), most, value);
}

void fl_spv_report_texel(fl_spv_builder *b, uint32_t site, const fl_spv_texel *texel) {
    fl_id zero = fl_spv_number(b->m, 0);
    fl_spv_failure failure = {
        fl_spv_number(b->m, site), {texel->at[0], zero, texel->extent[0], zero}, texel->at[0]};
    if (texel->dimensions > 1) {
        fl_id at[2];
        for (int i = 0; i < 2; i++)
            at[i] = narrow(b, texel->at[i]);
        failure.beyond = failure.values[0] = pack(b, at);
        failure.values[2] = pack(b, texel->extent);
    }
    if (texel->dimensions > 2) {
        failure.values[1] = texel->at[2];
        failure.values[3] = texel->extent[2];
    }
    failure.beyond = fl_spv_min(b, failure.beyond, fl_spv_number(b->m, FL_CHANNEL_FAR));
    b->m->result->sites.items[site].dimensions = texel->dimensions;
    fl_spv_emit_failure(b, &failure);
}
