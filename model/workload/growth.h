#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "model/workload/workload.h"

namespace spillway {

/// How many times its rows one table has.
struct TableScale {
  double times = 1;    ///< when the other tables have `others` times theirs
  double others = 1;   ///< growth beyond this multiplies `times` too
  bool fixed = false;  ///< the table never grows

  [[nodiscard]] double at(double scale) const { return fixed ? times : times * scale / others; }
};

/// By the table's name, in any letter case. `sales` names `db.sales` too.
using TableScales = std::map<std::string, TableScale>;

/// The workload that, multiplied by `scale`, has the named tables at their own scales, and keys grown as their
/// KeyGrowth says. Absent when nothing is scaled. A table that it does not read changes nothing.
std::optional<Workload> with_growth(const Workload& workload, double scale, const TableScales& tables);

/// The names of the tables that the workload reads.
std::set<std::string> tables_read(const Workload& workload);

/// Throws InputError for a name in `tables` that is none of those that are `read`.
void require_tables(const TableScales& tables, const std::set<std::string>& read);

}  // namespace spillway
