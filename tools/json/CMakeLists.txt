find_package(nlohmann_json REQUIRED)

spillway_library(json PUBLIC spillway_config PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
