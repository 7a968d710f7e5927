#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tools/scenario/settings/readers.h"

namespace spillway::scenario {
namespace {

/// KEY=VALUE,KEY=VALUE, or with another delimiter between carets in front, as `gcloud topic escaping` describes.
void read_gcloud_properties(const ShellWord& word, WordsByKey& values, Submission& line) {
  std::string_view rest = word.text;
  std::string delimiter = ",";
  if (RE2::PartialMatch(rest, R"(^\^([^^]+)\^)", &delimiter)) rest.remove_prefix(delimiter.size() + 2);
  for (int position = 1; !rest.empty(); ++position) {
    const ShellWord entry{std::string{trim(take_until(rest, delimiter))}, word.defaulted};
    if (entry.name() == entry.text) {
      throw InputError{"", "--properties", fmt::format("entry {} is not KEY=VALUE", position),
                       word.unexpanded() ? "write the settings in the variable's place"
                                         : "for a value with commas, start with ^#^ and separate the entries by #"};
    }
    const std::string key = without_file_prefix(entry.name());
    if (!key.empty()) values[key] = entry.value();
    if (key.empty() && may_size_job(entry.name())) line.unread.push_back(entry.name());
  }
}

/// JSON, a local file or shorthand. An address or a variable gives a null value, and a warning.
ConfigTree aws_value(const std::string& flag, const ShellWord& word, const ReadFile& read, Submission& line) {
  constexpr std::string_view kLocalFile = "file://";
  const std::string text{trim(word.text)};
  const std::string source = "--submit: " + flag;
  return blaming(source, [&] {
    if (text.starts_with('{') || text.starts_with('[')) return parse_yaml(text, source);
    if (text.starts_with(kLocalFile) && !word.unexpanded() && read)
      return parse_yaml(read(text.substr(kLocalFile.size())), source);
    if (text.find('=') < text.find("://")) return parse_shorthand(text);
    line.warnings.push_back(flag +
                            " is an address or a variable, which is not read: give its file as --properties-file.");
    return ConfigTree{};
  });
}

/// What the words of a gcloud command say, beside its flags.
void read_gcloud_verbs(Words arguments, Submission& line) {
  const auto has = [&](std::string_view text) { return std::ranges::count(arguments, text, &ShellWord::text) > 0; };
  line.form = has("clusters") ? SettingsForm::gcloud_cluster : SettingsForm::gcloud;
  if (has("spark") || has("spark-sql")) line.language = Language::jvm;
  if (has("pyspark")) line.language = Language::python;
  if (has("spark-r")) line.language = Language::r;
  if (has("batches")) {
    line.platform.reset();
    line.warnings.emplace_back(
        "The defaults and limits of Dataproc Serverless are not modelled; Spark's own stand in.");
  } else {
    line.environment["spark.master"] = "yarn";
  }
}

}  // namespace

Submission read_cloud_command(Words arguments, const ReadFile& read) {
  static const RE2 kAwsSettings{
      "--(steps|configurations|job-driver|configuration-overrides|runtime-configuration|cli-input-(json|yaml))"};
  const std::string& service = arguments.front().text;
  const bool gcloud = service == "dataproc";
  Submission line{.platform = service == "emr-serverless" ? Platform::emr_serverless : Platform::emr};
  if (gcloud) line.platform = Platform::dataproc;
  WordsByKey properties;
  ConfigTree request{ConfigTree::Kind::map};
  std::string flag;
  bool for_job = false;  // a bare -- passes the rest to the job, and not to Spark
  for (const ShellWord& word : arguments) {
    const bool is_flag = word.text.starts_with("--");
    if (is_flag) flag = word.name();
    for_job = for_job || word.text == "--";
    if (for_job && is_flag && may_size_job(flag)) line.unread.push_back(flag);
    if (for_job || word.text == flag) continue;
    const ShellWord value = is_flag ? word.value() : word;
    const auto workers = worker_count(value.text, gcloud ? 0 : 1);
    // The application's file may follow the properties.
    if (flag == "--properties" && (properties.empty() || value.name() != value.text)) {
      read_gcloud_properties(value, properties, line);
    } else if (flag == "--properties-file" && !line.properties_file) {
      line.properties_file = value.text;
    } else if (RE2::FullMatch(flag, kAwsSettings)) {
      request.children.push_back(aws_value(flag, value, read, line));
    } else if ((flag == "--image-version" || flag == "--release-label") && !line.spark) {
      line.spark = spark_of_release(gcloud ? Platform::dataproc : Platform::emr, value.text);
    } else if ((flag == "--num-workers" || flag == "--instance-count") && workers) {
      line.nodes = workers;
    } else if (may_size_job(flag)) {
      line.unread.push_back(flag);
    }
  }
  line.settings = checked_settings(properties, line.warnings);
  line.lay_over(read_config_tree(request));
  if (gcloud) read_gcloud_verbs(arguments, line);
  if (service == "emr-containers") run_in_pods(line);
  return line;
}

}  // namespace spillway::scenario
