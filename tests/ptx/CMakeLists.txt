add_library(ptx_machine STATIC machine.c)
target_link_libraries(ptx_machine PUBLIC fl_ptx)
add_library(ptx_random STATIC random_kernel.c)

add_executable(ptx_tool tool.c)
target_link_libraries(ptx_tool PRIVATE fl_ptx ptx_random)

fl_unit_test(ptx_properties ptx_machine ptx_random)
fl_program_tests(ptx FL_NVCC=${FL_NVCC})
