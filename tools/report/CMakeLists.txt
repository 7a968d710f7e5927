find_package(PkgConfig REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

spillway_library(report PUBLIC spillway_json spillway_results PRIVATE spillway_cluster fmt::fmt PkgConfig::utf8proc)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS SPILLWAY_VERSION="${PROJECT_VERSION}"
                                                   SKIP_UNITY_BUILD_INCLUSION ON)
