#pragma once

#include <spillway/spillway.h>

#include "tools/results/verification.h"

namespace spillway::library {

/// What `verify` finds. A `part` may be without logs. The files that it reads are added to `files`.
results::Verification verify_inputs(const std::vector<std::string>& inputs, Options options, bool part,
                                    std::vector<std::string>& files);

/// Throws InputError if no log could be read.
Verification answer_of(results::Verification found, std::vector<std::string> files);

}  // namespace spillway::library
