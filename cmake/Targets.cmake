# How a source folder becomes a target.

# Adds every folder directly under `parent` that has a CMakeLists.txt.
function(spillway_add_subdirectories parent)
  file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# The warnings and options of the product's own source.
function(spillway_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${SPILLWAY_WERROR}>:-Werror> ${SPILLWAY_SOURCE_OPTIONS})
endfunction()

# spillway_library(NAME [PUBLIC libs...] [PRIVATE libs...]): the folder's sources, as the target spillway_NAME.
function(spillway_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(spillway_${name} STATIC ${sources})
  target_include_directories(spillway_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(spillway_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  # Fused multiply-add would let the same seed give another result on another processor.
  target_compile_options(spillway_${name} PRIVATE -ffp-contract=off)
  # Position-independent code would otherwise lose inlining.
  target_compile_options(spillway_${name} PRIVATE $<$<BOOL:${CMAKE_POSITION_INDEPENDENT_CODE}>:-fno-semantic-interposition>)
  # These run once for each command, and take longer to optimise than that would save.
  if(name MATCHES "^(report|library|policy|symptoms|planning)$")
    target_compile_options(spillway_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  spillway_warnings(spillway_${name})
  if(name MATCHES "^(sim|memory|operators|partitioning|cluster)$")
    target_compile_options(spillway_${name} PRIVATE ${SPILLWAY_MODEL_OPTIONS})
  endif()
  set_property(GLOBAL APPEND PROPERTY SPILLWAY_LIBRARIES spillway_${name})
endfunction()
