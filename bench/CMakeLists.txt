find_package(benchmark REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
# A version manager's wrapper would add its own start to the yardstick.
execute_process(COMMAND ${Python3_EXECUTABLE} -c "import sys; print(sys.executable, end='')" OUTPUT_VARIABLE yardstick)
find_program(ZSTD_PROGRAM zstd REQUIRED)

# The recorded query has 110 tasks, so 120 copies make 13,200.
set(recording ${PROJECT_SOURCE_DIR}/tests/truth/runs/skew-join/640m-2c-100p.zstd)
foreach(copies 12 120)
  add_custom_command(
    OUTPUT ${copies}.log
    COMMAND ${ZSTD_PROGRAM} -dc ${recording} | ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/large_log.py ${copies}
            ${copies}.log
    DEPENDS large_log.py ${recording})
endforeach()
# One application that runs many queries.
set(query ${PROJECT_SOURCE_DIR}/tests/truth/runs/orders-report/roomy.zstd)
foreach(copies 100 1000)
  add_custom_command(
    OUTPUT queries_${copies}.log
    COMMAND ${ZSTD_PROGRAM} -dc ${query} | ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/large_log.py ${copies}
            queries_${copies}.log --distinct
    DEPENDS large_log.py ${query})
endforeach()
# A fleet of 200 jobs, each run on five nights.
set(small sort window hash-join aggregate orders-report)
list(TRANSFORM small REPLACE .+ ${PROJECT_SOURCE_DIR}/tests/truth/runs/\\0/roomy.zstd)
add_custom_command(
  OUTPUT fleet/199-4.zstd
  COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/small_logs.py 200 5 fleet ${small}
  DEPENDS small_logs.py ${small})
add_custom_target(bench_logs DEPENDS 12.log 120.log queries_100.log queries_1000.log fleet/199-4.zstd)

add_executable(spillway_bench allocations.cpp jobs.cpp kernel_bench.cpp measure.cpp program_bench.cpp simulate_bench.cpp table.cpp)
target_link_libraries(spillway_bench PRIVATE spillway_planning spillway_scenario spillway_sim benchmark::benchmark fmt::fmt)
target_compile_definitions(
  spillway_bench PRIVATE SPILLWAY_PROGRAM="$<TARGET_FILE:spillway>" PYTHON_PROGRAM="${yardstick}"
                         LOG_FOLDER="${CMAKE_CURRENT_BINARY_DIR}" SCENARIO_FOLDER="${PROJECT_SOURCE_DIR}/scenarios")
add_dependencies(spillway_bench spillway bench_logs)
spillway_warnings(spillway_bench)
