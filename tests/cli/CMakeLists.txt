find_package(nlohmann_json REQUIRED)

spillway_test(cli spillway_config nlohmann_json::nlohmann_json)
# An exception then ends its test case, and no assertion needs a handler of its own.
target_compile_definitions(cli_test PRIVATE CATCH_CONFIG_FAST_COMPILE)
add_dependencies(cli_test spillway)
set_source_files_properties(program.cpp PROPERTIES COMPILE_DEFINITIONS SPILLWAY_PROGRAM="$<TARGET_FILE:spillway>")

add_test(NAME reports_in_browser COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/browser_test.py $<TARGET_FILE:spillway>
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
# The longest test starts first, so that the others run beside it.
set_tests_properties(cli_test PROPERTIES COST 100)
set_tests_properties(reports_in_browser PROPERTIES SKIP_RETURN_CODE 77 LABELS release_only)
