add_library(steps STATIC steps/steps.c)
target_include_directories(steps PUBLIC steps)
target_link_libraries(steps PUBLIC example_gpu)

file(GLOB player_sources CONFIGURE_DEPENDS player/*.c)
add_executable(player ${player_sources})
target_link_libraries(player PRIVATE steps PkgConfig::jansson)
# Tests look for the lines of its calls, which an optimiser would merge.
set_source_files_properties(player/main.c PROPERTIES COMPILE_OPTIONS "-g;-O0")

add_library(stage STATIC programs/stage.c)
foreach(shader spin.comp busy.comp point.vert)
  string(REPLACE . _ array ${shader})
  add_custom_command(OUTPUT ${array}.h
    COMMAND ${FL_GLSLANG} --quiet -V -g --vn ${array} -o ${CMAKE_CURRENT_BINARY_DIR}/${array}.h ${shader}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/programs DEPENDS programs/${shader} VERBATIM)
  target_sources(stage PRIVATE ${array}.h)
endforeach()
target_include_directories(stage PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(stage PUBLIC steps pthread)
foreach(program frames calls recycled timed rapid)
  add_executable(${program} programs/${program}.c)
  target_link_libraries(${program} PRIVATE stage)
  target_compile_options(${program} PRIVATE -g -O0)
endforeach()

# For ../hosted.py, which calls their main functions.
add_library(hosted_player MODULE ${player_sources})
add_library(hosted_frames MODULE programs/frames.c)
add_library(hosted_calls MODULE programs/calls.c)
foreach(program player frames calls)
  target_link_libraries(hosted_${program} PRIVATE stage PkgConfig::jansson)
  target_compile_options(hosted_${program} PRIVATE -g -O0)
  set_target_properties(hosted_${program} PROPERTIES C_VISIBILITY_PRESET default LINK_FLAGS -Wl,-Bsymbolic)
endforeach()

function(small_layer name description)
  add_library(VkLayer_${name} MODULE small_layer/small_layer.c ${ARGN})
  target_include_directories(VkLayer_${name} PRIVATE small_layer)
  target_link_libraries(VkLayer_${name} PRIVATE fl_khronos)
  # Its exit handler, if it has one, must outlive the instance.
  target_link_options(VkLayer_${name} PRIVATE -Wl,-z,nodelete)
  configure_file(small_layer/layer.json.in layers/${name}.json)
endfunction()
file(GLOB injector_sources CONFIGURE_DEPENDS injector/*.c)
small_layer(injector "Stands in for a GPU that goes wrong" ${injector_sources})
small_layer(ray_driver "Makes deferred and vendor ray tracing pipelines" ray_driver.c)
small_layer(stopwatch "Times each batch" ${PROJECT_SOURCE_DIR}/bench/vulkan/stopwatch.c)
small_layer(switch "Takes faultline out of the way" ${PROJECT_SOURCE_DIR}/bench/vulkan/switch.c)

add_library(snapshot MODULE snapshot.c)

add_executable(rewrite_tool ../spirv/rewrite_tool.c)
target_link_libraries(rewrite_tool PRIVATE fl_spirv)
add_executable(mutate ../spirv/mutate.c)
target_link_libraries(mutate PRIVATE fl_spirv)

fl_program_tests(spirv FL_DEPS=${FL_DEPS})
fl_program_tests(vulkan FL_DEPS=${FL_DEPS})
