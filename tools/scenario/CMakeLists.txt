find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(yaml_cpp REQUIRED IMPORTED_TARGET yaml-cpp)
find_library(CSV_LIBRARY csv REQUIRED)

spillway_library(scenario PUBLIC spillway_json spillway_workload
                          PRIVATE spillway_partitioning nlohmann_json::nlohmann_json PkgConfig::yaml_cpp ${CSV_LIBRARY})
