find_package(Catch2 REQUIRED)

# Optimising Catch2's macros costs more time than it saves.
add_compile_options(-O0 -D_GLIBCXX_ASSERTIONS)

if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  add_library(spillway_catch INTERFACE)
  target_link_libraries(spillway_catch INTERFACE Catch2::Catch2WithMain)
else()
  add_library(spillway_catch STATIC support/catch2_main.cpp)
  target_link_libraries(spillway_catch PUBLIC Catch2::Catch2)
endif()

# spillway_test(NAME libs...): the folder's *.cpp files, as the program and CTest test NAME_test.
# Tests run in the project's root, so they open fixtures by relative path.
function(spillway_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_test PRIVATE spillway_catch fmt::fmt ${ARGN})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name}_test COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

spillway_add_subdirectories(.)
