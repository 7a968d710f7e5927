#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "model/config/spelling.h"
#include "tests/eventlog/logs.h"
#include "tests/support/catch.h"
#include "tools/eventlog/totals.h"
#include "tools/eventlog/unpack/stream.h"

namespace spillway::eventlog::test {
namespace {

std::vector<std::string> with_each_codec() {
  return {fixture("orders.zstd"), fixture("orders.lz4"), fixture("orders.snappy"), fixture("orders.lzf"),
          gzip(fixture())};
}

struct Unpacked {
  std::string text;
  std::string damage;
};

Unpacked unpack(std::string_view packed) {
  auto stream = open_memory(packed);
  const Packing codec = packing_of(*stream);
  stream = decode(codec, stream, 1_GiB);
  std::string text;
  while (!stream->peek(1).empty()) text += stream->take();
  return {text, stream->damage};
}

/// `orders` in parts of three lines, which makes ten of them.
std::vector<std::string> rolled_parts() {
  const std::string log = fixture();
  std::vector<std::string> parts;
  int number = 0;
  for (const std::string_view line : split(log, '\n')) {
    if (number++ % 3 == 0) parts.emplace_back();
    parts.back().append(line).append("\n");
  }
  return parts;
}

Files rolling_files(const std::string& folder) {
  Files files{{folder + "appstatus_app-1", ""}, {folder + ".events_1_app-1.crc", "crc"}};
  int index = 0;
  for (const std::string& part : rolled_parts()) {
    files.emplace_back(fmt::format("{}events_{}_app-1.gz", folder, ++index), gzip(part));
  }
  std::ranges::sort(files);  // events_10 comes before events_2
  return files;
}

}  // namespace

TEST_CASE("each codec gives back the bytes that Spark packed, also from joined streams") {
  const std::string log = fixture();
  for (const std::string& packed : with_each_codec()) {
    check_is_orders(read_log_bytes(packed, "log"));
    std::string many_packed;
    std::string many_logs;
    while (many_packed.size() < 2 * kChunkBytes) {
      many_packed += packed;
      many_logs += log;
    }
    const Unpacked unpacked = unpack(many_packed);
    CHECK((unpacked.text == many_logs));
    CHECK(unpacked.damage.empty());
  }
}

TEST_CASE("a stream that is cut anywhere gives a beginning of the log") {
  const std::string log = fixture();
  for (const std::string& packed : with_each_codec()) {
    std::size_t longest = 0;
    for (std::size_t size = 8; size < packed.size(); size += 7) {
      const Unpacked unpacked = unpack(packed.substr(0, size));
      REQUIRE(log.starts_with(unpacked.text));
      REQUIRE(unpacked.text.size() >= longest);
      longest = unpacked.text.size();
    }
    const ObservedRun run = read_log_bytes(packed.substr(0, packed.size() - 100), "log");
    CHECK(run.stages.at(0).tasks.size() == 2);
    CHECK(run.outcome == RunOutcome::incomplete);
    CHECK(contains(all_gaps(run), "data is cut short"));
  }
}

TEST_CASE("lz4's checksum stops a changed block from being read") {
  std::string packed = fixture("orders.lz4");
  packed[packed.find("3.5.1")] = '4';
  CHECK(contains(error_of_bytes(packed), "its lz4 data is corrupt"));
}

TEST_CASE("lines that cross the pieces of a stream stay whole") {
  const std::string filler = fmt::format("\n{{\"Event\":\"x\",\"text\":\"{}\"}}\n", std::string(kChunkBytes + 99, 'x'));
  const ObservedRun run = read_log_bytes(replaced(fixture(), "\n", filler), "log");
  check_is_orders(run);
  CHECK(run.gaps.empty());
}

TEST_CASE("a bomb is refused long before it is unpacked") {
  // A zstd frame with a 128 KiB window and 3 million run-length blocks of 128 KiB: 366 GiB.
  std::string bomb{"\x28\xb5\x2f\xfd\x00\x38", 6};
  for (int block = 0; block < 3'000'000; ++block) bomb.append("\x02\x00\x10 ", 4);
  auto stream = decode(Packing::zstd, open_memory(bomb), ReadLimits{}.unpacked);
  const auto drain = [&] {
    while (!stream->take().empty() && stream->position < 1_GiB) continue;
  };
  CHECK_THROWS(drain());
}

TEST_CASE("two levels of packing are read, and three are refused") {
  check_is_orders(read_log_bytes(gzip(fixture("orders.lz4")), "log"));
  check_is_orders(read_log_bytes(zip({{"logs/", ""}, {"logs/app.zstd", fixture("orders.zstd")}}), "log"));
  check_is_orders(read_log_bytes(zip({{"inner.zip", zip({{"app", fixture()}})}}), "log"));
  check_is_orders(read_log_bytes(gzip(tar(rolling_files("eventlog_v2_app-1/"))), "log"));
  CHECK(contains(error_of_bytes(gzip(gzip(gzip(fixture())))), "nested deeper than the limit of two levels"));
  CHECK(contains(error_of_bytes(zip({{"a.gz", gzip(fixture("orders.lzf"))}})), "nested deeper"));
  CHECK(contains(error_of_bytes("BZh91AY&SY"), "bzip2"));
  CHECK(contains(error_of_bytes(zip({{"notes.json", "{}"}})), "no Spark event log"));
}

TEST_CASE("a rolling log is read in the order of its numbers") {
  const ScratchFolder folder{rolling_files("eventlog_v2_app-1/")};
  const std::filesystem::path log = folder.path / "eventlog_v2_app-1";
  ReadProgress progress;
  for (const ObservedRun& run : {read_log(log, {.progress = [&](const ReadProgress& now) { progress = now; }}),
                                 read_log(folder.path), read_log_bytes(zip(rolling_files("données été/")), "log")}) {
    check_is_orders(run);
    CHECK(run.unpersists.at(0).after == run.executions.at(0).end);
    CHECK(run.gaps.empty());
  }
  CHECK(progress.read == progress.total);
  CHECK(is_one_log(log));
  CHECK_FALSE(is_one_log(folder.path));

  std::filesystem::remove(log / "events_2_app-1.gz");
  CHECK(read_log(log).missing_parts);

  std::filesystem::copy(log / "events_9_app-1.gz", log / "events_9_app-1.gz.compact");
  const ObservedRun compacted = read_log(log);
  CHECK(compacted.compacted);
  CHECK_FALSE(compacted.missing_parts);
  CHECK(totals_of(compacted).overall.task_ends == 0);
}

TEST_CASE("Databricks parts are read oldest first, among stray files") {
  const std::vector<std::string> parts = rolled_parts();
  const bool numbered = GENERATE(false, true);
  Files files{{".DS_Store", "x"}, {"cluster.json", R"({"workers": 2})"}, {"__MACOSX/eventlog", fixture()}};
  for (std::size_t i = parts.size(); i-- > 0;) {
    const std::string header =
        fmt::format("{{\"Event\":\"DBCEventLoggingListenerMetadata\",\"Rollover Number\":{}}}\n", i);
    const std::string name =
        numbered ? fmt::format("part {}.gz", 20 - i) : fmt::format("eventlog-2024-05-01--1{}-00.gz", i);
    files.emplace_back(i + 1 == parts.size() ? "eventlog" : name, gzip(numbered ? header + parts[i] : parts[i]));
  }
  const ScratchFolder folder{files};
  CHECK(is_one_log(folder.path));
  for (const ObservedRun& run : {read_log(folder.path), read_log_bytes(zip(files), "log")}) {
    check_is_orders(run);
    CHECK(run.unpersists.at(0).after == run.executions.at(0).end);
    CHECK(run.gaps.empty());
  }
  files.pop_back();
  CHECK(read_log_bytes(zip(files), "log").missing_parts == numbered);
}

TEST_CASE("a Databricks log whose jobs all ended is a whole run, and half a download is not") {
  const std::string elsewhere = without_lines(fixture(), "ApplicationEnd");
  const std::string log = replaced(elsewhere, R"("Spark Properties":{)",
                                   R"("Spark Properties":{"spark.databricks.clusterUsageTags.clusterId":"1",)");
  CHECK(read_log_bytes(log, "log").outcome == RunOutcome::succeeded);
  for (const std::string& part : {elsewhere, log + R"({"Event":"SparkListenerJobSt)", without_lines(log, "JobEnd"),
                                  zip({{"eventlog-2024-05-01--10-00.gz", gzip(log)}})}) {
    CHECK(read_log_bytes(part, "log").outcome == RunOutcome::incomplete);
  }
}

TEST_CASE("the last attempt is read unless another is asked for") {
  const std::string first = without_lines(fixture(), "ApplicationEnd");
  const std::string second = replaced(fixture(), R"("App Attempt ID":"1")", R"("App Attempt ID":"2")");
  const std::string attempts = zip({{"application_17_0001_2", second}, {"application_17_0001_1.inprogress", first}});
  const ObservedRun last = read_log_bytes(attempts, "log");
  check_is_orders(last);
  CHECK(contains(all_gaps(last), "Of 2 attempts"));
  CHECK(read_log_bytes(attempts, "log", {.attempt = "1"}).outcome == RunOutcome::incomplete);
  CHECK(contains(error_of_bytes(attempts, {.attempt = "3"}), "no attempt 3"));
  CHECK(contains(error_of_bytes(first, {.attempt = "2"}), "not the log of attempt 2"));
  CHECK(
      contains(error_of_bytes(zip({{"application_17_0001", first}, {"application_17_0002", first}})), "2 event logs"));
}

TEST_CASE("a file that only quotes an event is no log, but one behind a download's warnings is") {
  const std::string prose = "This page explains at some length how Spark writes down what an application does.\n";
  const ScratchFolder folder{{{"notes", prose + prose + R"({"Event":"SparkListenerLogStart"})" + "\n" + prose},
                              {"download", "WARN no native library\nINFO connecting\n" + fixture()}}};
  CHECK_FALSE(is_one_log(folder.path / "notes"));
  check_is_orders(read_log(folder.path));
}

TEST_CASE("a log is told from a scenario by its content") {
  const std::string scenario = "\xef\xbb\xbf// from {\"Event\":\"x\"}\n{\"spillway\": 1}";
  const ScratchFolder folder{
      {{"a.zstd", scenario}, {"b.json", fixture().substr(10)}, {"c.json", fixture("orders.zstd")}}};
  CHECK_FALSE(is_one_log(folder.path));
  CHECK_FALSE(is_one_log(folder.path / "a.zstd"));
  CHECK(is_one_log(folder.path / "b.json"));
  CHECK(std::get<std::string>(read_log_or_text(folder.path / "a.zstd", 1_MiB)) == scenario);
  CHECK(std::get<std::string>(read_log_or_text(folder.path / "a.zstd", 4_B)).size() == 5);
  CHECK(contains(error_of_source(folder.path / "absent"), "absent: cannot be opened"));

  REQUIRE(std::freopen((folder.path / "c.json").c_str(), "rb", stdin) != nullptr);
  check_is_orders(std::get<ObservedRun>(read_log_or_text("-", 1_MiB)));
}

TEST_CASE("what a log holds twice counts once", "[eventlog]") {
  const std::string whole = fixture();
  const std::string first_half = whole.substr(0, whole.find('\n', whole.find("StageCompleted")) + 1);
  const std::string from_first_task = whole.substr(whole.rfind('\n', whole.find("SparkListenerTaskEnd")) + 1);
  for (const std::string& content :
       {whole + whole, fixture("orders.zstd") + fixture("orders.zstd"), gzip(whole) + gzip(whole), first_half + whole,
        zip({{"events_1_app", first_half}, {"events_2_app", from_first_task}})}) {
    const ObservedRun run = read_log_bytes(content, "log");
    check_is_orders(run);
    CHECK(contains(all_gaps(run), "count once"));
  }
}

TEST_CASE("a log whose middle breaks off is not whole, though it has an end", "[eventlog]") {
  const std::string whole = fixture();
  const std::size_t middle = whole.find('\n', whole.find("StageCompleted")) + 1;
  const auto in_parts = [&](std::size_t first) {
    return read_log_bytes(zip({{"events_1_app", whole.substr(0, first)}, {"events_2_app", whole.substr(middle)}}),
                          "log");
  };
  CHECK_FALSE(in_parts(middle).missing_parts);
  CHECK(in_parts(middle - 20).missing_parts);
}

TEST_CASE("a log in UTF-16 is refused by that name", "[eventlog]") {
  std::string little;
  for (const char letter : fixture()) little += {letter, '\0'};
  const std::string big = '\0' + little.substr(0, little.size() - 1);
  for (const std::string& text : {little, big, "\xff\xfe" + little, "\xfe\xff" + big}) {
    for (const std::string& content : {text, gzip(text), zip({{"app", text}})}) {
      CHECK(contains(error_of_bytes(content), "UTF-16"));
    }
  }
}

}  // namespace spillway::eventlog::test
