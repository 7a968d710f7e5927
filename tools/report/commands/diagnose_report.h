#pragma once

#include "tools/report/commands/reports.h"
