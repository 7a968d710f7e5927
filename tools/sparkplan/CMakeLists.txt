find_package(Boost REQUIRED CONFIG)

spillway_library(sparkplan PUBLIC spillway_workload spillway_eventlog PRIVATE fmt::fmt Boost::headers)
