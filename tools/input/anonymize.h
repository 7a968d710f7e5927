#pragma once

#include <string>

#include "tools/input/input.h"

namespace spillway::input {

/// The input as a scenario without any of its names, and with what its log measured in each stage.
std::string as_anonymous_scenario(const Input& input);

}  // namespace spillway::input
