spillway_library(results PUBLIC spillway_symptoms PRIVATE fmt::fmt)
