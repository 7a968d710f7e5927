cmake_minimum_required(VERSION 3.22)
project(Spillway VERSION 0.3.0 DESCRIPTION "Simulator of Apache Spark executor memory" LANGUAGES CXX)

option(SPILLWAY_TESTS "Build the tests" ON)
option(SPILLWAY_BENCH "Build the benchmarks" OFF)
option(SPILLWAY_PYTHON_MODULE "Build the Python package into python/ under the build folder" OFF)
option(SPILLWAY_FUZZ "Build the libFuzzer targets; the preset fuzz sets the compiler and flags they need" OFF)
set(SPILLWAY_MODEL_OPTIONS "" CACHE STRING "More compiler options for the simulator, where tests spend their time")
option(SPILLWAY_WERROR "Treat compiler warnings in the source as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Targets.cmake)
find_package(fmt REQUIRED)
if(SPILLWAY_PYTHON_MODULE)
  find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()

add_subdirectory(sim)
spillway_add_subdirectories(model)
spillway_add_subdirectories(tools)

include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(SPILLWAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(SPILLWAY_BENCH)
  add_subdirectory(bench)
endif()
