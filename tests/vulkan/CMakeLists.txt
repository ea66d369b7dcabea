file(GLOB player_sources CONFIGURE_DEPENDS player/*.c)
add_executable(player ${player_sources})
target_link_libraries(player PRIVATE example_gpu PkgConfig::jansson)
# Tests look for the lines of its calls, which an optimiser would merge.
set_source_files_properties(player/main.c PROPERTIES COMPILE_OPTIONS "-g;-O0")

add_library(snapshot MODULE snapshot.c)

add_executable(rewrite_tool ../spirv/rewrite_tool.c)
target_link_libraries(rewrite_tool PRIVATE fl_spirv)
add_executable(mutate ../spirv/mutate.c)
target_link_libraries(mutate PRIVATE fl_spirv)

fl_program_tests(spirv FL_DEPS=${FL_DEPS})
fl_program_tests(vulkan FL_DEPS=${FL_DEPS})
