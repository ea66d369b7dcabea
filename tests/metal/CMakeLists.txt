# On a Mac, the tests run against Metal itself. On Linux they run against a stand-in, under a
# faultline in mac/ that is built with the Mac's launcher and symbolizer.
if(NOT APPLE)
  fl_unit_test(extended_glob fl_base)
  target_sources(test_extended_glob PRIVATE ${platform}/macos/extended_glob.c)
  set(FL_METAL_PREFIX ${CMAKE_CURRENT_BINARY_DIR}/mac)
  # GCC has no blocks.
  find_program(FL_CLANG NAMES clang clang-19)
  find_library(FL_BLOCKS BlocksRuntime)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libobjc.so
    OUTPUT_VARIABLE objc OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
fl_program_tests(metal FL_DEPS=${FL_DEPS} FL_METAL_PREFIX=${FL_METAL_PREFIX})

if(NOT APPLE)
  if(CMAKE_CROSSCOMPILING OR NOT FL_CLANG OR NOT FL_BLOCKS OR NOT IS_ABSOLUTE "${objc}")
    return()
  endif()
  include(stand_in.cmake)
endif()

add_executable(metal_cases cases.m)
# For ../hosted.py, which calls its main function.
add_library(hosted_cases MODULE cases.m)
foreach(program metal_cases hosted_cases)
  target_compile_options(${program} PRIVATE -g -O0)
  target_link_libraries(${program} PRIVATE ${FL_METAL_PROGRAM_LIBRARIES} libfaultline)
endforeach()

add_executable(metal_frames ${PROJECT_SOURCE_DIR}/bench/metal/frames.m)
target_link_libraries(metal_frames PRIVATE ${FL_METAL_PROGRAM_LIBRARIES} fl_record)
