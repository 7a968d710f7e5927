#pragma once

#include "tools/input/input.h"
#include "tools/results/answers.h"

namespace spillway::planning {

/// The layout of the input's shape. Where only a node is given, also the sensible ways to cut it.
results::LayoutResult lay_out(const input::Input& input);

}  // namespace spillway::planning
