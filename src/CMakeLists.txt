fl_library(fl_base base pthread)
target_sources(fl_base PRIVATE ${FL_PLATFORM_SOURCES})
fl_library(fl_record record fl_base)
fl_library(fl_codes codes)
fl_library(fl_timer timer fl_khronos)
fl_library(fl_probe_common probe/common fl_codes fl_record ${CMAKE_DL_LIBS})
add_subdirectory(report)
fl_library(fl_logs logs fl_codes fl_report)
fl_library(fl_analysis analysis fl_logs fl_record fl_report fl_platform_analysis)
target_sources(fl_analysis PRIVATE ${FL_PLATFORM_ANALYSIS_SOURCES})
fl_library(fl_survey survey fl_report fl_khronos ${CMAKE_DL_LIBS})

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(faultline ${cli_sources})
target_link_libraries(faultline PRIVATE fl_analysis ZLIB::ZLIB fl_survey)
target_compile_definitions(faultline PRIVATE FL_VERSION="${PROJECT_VERSION}")
target_compile_definitions(faultline PRIVATE FL_HAS_CUDA=${FL_HAS_CUDA}
  FL_HAS_VULKAN=${FL_HAS_VULKAN} FL_HAS_METAL=${FL_HAS_METAL})
set_target_properties(faultline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_subdirectory(lib)

if(APPLE)
  add_subdirectory(probe/metal)
  return()
endif()

fl_library(fl_spirv spirv fl_base fl_khronos)
fl_generate(fl_spirv spirv/generate.py
  INPUTS ${FL_SPIRV_INCLUDE}/spirv/unified1/spirv.core.grammar.json OUTPUTS spirv_opcodes.inc)
fl_probe(faultline_vulkan probe/vulkan fl_spirv fl_timer)
file(GLOB vulkan_timing CONFIGURE_DEPENDS probe/vulkan/time/*.c)
target_sources(faultline_vulkan PRIVATE ${vulkan_timing})
fl_generate(faultline_vulkan probe/vulkan/generate.py
  INPUTS ${FL_VULKAN_REGISTRY} OUTPUTS vk_tables.inc vk_work.inc vk_structs.inc vk_extensions.inc
    vk_actions.inc vk_front.inc vk_features.inc vk_types.inc vk_handles.inc)
# The launcher points the loader at the first manifest. The second is where loaders look by themselves.
# They share no name, or a loader could take another copy's layer for the launcher's own.
configure_file(probe/vulkan/layer.json.in
  ${PROJECT_BINARY_DIR}/share/faultline/vulkan/implicit_layer.d/faultline.json)
configure_file(probe/vulkan/mode_layers.json.in
  ${PROJECT_BINARY_DIR}/share/vulkan/implicit_layer.d/faultline.json)

add_subdirectory(ptx)
if(FL_HAS_CUDA)
  add_subdirectory(probe/cuda)
endif()
