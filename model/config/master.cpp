#include "model/config/master.h"

#include <utility>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway {
namespace {

std::optional<int> positive_int(std::string_view text) {
  const auto number = whole_text_as<std::int64_t>(text);
  return number > 0 && std::in_range<int>(*number) ? std::optional{static_cast<int>(*number)} : std::nullopt;
}

/// `inside` is what stands between the brackets of local[N] or local[N,F].
std::optional<Master> local_master(std::string_view inside) {
  const auto comma = inside.find(',');
  const auto threads = trim(inside.substr(0, comma));
  const auto failures = comma == std::string_view::npos ? 1 : positive_int(trim(inside.substr(comma + 1)));
  if (!failures || (threads != "*" && !positive_int(threads))) return std::nullopt;
  return Master{Manager::local, {}, positive_int(threads), *failures, "local[" + std::string{inside} + "]"};
}

}  // namespace

std::optional<Master> recognize_master(std::string_view text) {
  const std::string url = to_lower(trim(text));
  if (url == "yarn") return Master{.manager = Manager::yarn, .without_address = url};
  if (url == "yarn-client" || url == "yarn-cluster") {
    const auto mode = url == "yarn-client" ? DeployMode::client : DeployMode::cluster;
    return Master{.manager = Manager::yarn, .deploy_mode = mode, .without_address = url};
  }
  if (url.starts_with("k8s://") || url == "k8s" || url == "kubernetes")
    return Master{.manager = Manager::kubernetes, .without_address = "k8s://host"};
  if (url.starts_with("spark://") || url == "standalone" || url.starts_with("local-cluster[")) {
    return Master{.manager = Manager::standalone, .without_address = "spark://host"};
  }
  if (url == "local") return Master{.manager = Manager::local, .threads = 1, .without_address = url};
  constexpr std::string_view kLocal = "local[";
  if (!url.starts_with(kLocal) || !url.ends_with(']')) return std::nullopt;
  return local_master(std::string_view{url}.substr(kLocal.size(), url.size() - kLocal.size() - 1));
}

Master parse_master(std::string_view text) {
  if (auto master = recognize_master(text)) return *master;
  // An address may hold a password.
  const auto shown = text.substr(0, text.find_first_of(":@"));
  throw InputError{"", "spark.master", quote(shown) + " is not a master that Spillway models",
                   "write yarn, k8s://HOST, spark://HOST, local[N] or local[*]"};
}

}  // namespace spillway
