fl_probe(faultline_cuda . fl_ptx fl_timer)
if(FL_CUPTI_INCLUDE)
  set(tracer cupti)
else()
  set(tracer no_cupti)
endif()
file(GLOB mode_sources CONFIGURE_DEPENDS check/*.c time/*.c time/${tracer}/*.c)
target_sources(faultline_cuda PRIVATE ${mode_sources})
target_include_directories(faultline_cuda SYSTEM PRIVATE ${FL_CUDA_INCLUDE} ${FL_CUPTI_INCLUDE})
# The table of wrappers must hold the probe's own, not those of a library that comes before it.
target_link_options(faultline_cuda PRIVATE LINKER:-Bsymbolic-functions)
# Small variables then share a few cache lines, with no tables between them.
target_link_options(faultline_cuda PRIVATE LINKER:--sort-section=alignment)

set(headers ${CMAKE_CURRENT_BINARY_DIR}/headers.i)
add_custom_command(OUTPUT ${headers} DEPENDS headers.h ${FL_CUDA_INCLUDE}/cuda.h VERBATIM
  COMMAND ${CMAKE_C_COMPILER} -E -P -isystem ${FL_CUDA_INCLUDE} -o ${headers}
          ${CMAKE_CURRENT_SOURCE_DIR}/headers.h)
file(GLOB sources CONFIGURE_DEPENDS *.c)
fl_generate(faultline_cuda generate.py INPUTS ${headers} ${sources} ${mode_sources}
  OUTPUTS cuda_functions.h cuda_wrappers.inc cuda_table.inc)

file(READ check/adapters.py adapters HEX)
string(REGEX REPLACE ".." "'\\\\x\\0'," adapters ${adapters})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/cuda_adapters.inc CONTENT "${adapters}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS check/adapters.py)
# A sanitizer calls dlsym before it can run instrumented code.
set_source_files_properties(lookup.c PROPERTIES
  COMPILE_OPTIONS "$<$<BOOL:${FL_SANITIZE}>:-fno-sanitize=all>")
